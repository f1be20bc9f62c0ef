// A core's DMA requests, and how it comes to see their replies.
#include <fmt/core.h>

#include <algorithm>

#include "models/cpe/core.h"
#include "models/isa/meaning.h"

namespace swsim::cores {
namespace {

constexpr std::int64_t kEffortOfDmaTransaction = 16;
/// A program need never look at its replies. Letting go of old ones keeps every search short.
constexpr std::size_t kMostRemembered = 64;

const CoreStatistic kPolls("cpe.polls", "iterations", "Of loops that found no reply yet");
const CoreStatistic kDmaBytesIn("ldm.dma_bytes_written", "B",
                                "Written to an LDM by DMA, in each that a broadcast reaches");
const CoreStatistic kDmaBytesOut("ldm.dma_bytes_read", "B", "Read from LDM by DMA");
const CoreStatistic kConflicts("ldm.conflict_cycles", "cycles",
                               "That a pipeline lost because DMA held its LDM");

/// What the next iteration of a poll would do.
struct Look {
  enum class Outcome { kLeaves, kRepeats, kIsNoPoll };
  Outcome outcome = Outcome::kRepeats;
  Bytes word = -1;                  ///< that it loads first
  const Transfer* reply = nullptr;  ///< the next one to any word that it loads, if its time is known
};

/// A loop that is about to fault is no poll: the interpreter must run it. Nor is one that reads main memory,
/// unless the job has a supervisor; `watched` then gets the words that the iteration reads.
Look look_ahead(const Op& poll, const Core& core, std::vector<Watched>& watched) {
  const Registers& registers = core.state().registers;
  const LdmStore& ldm = core.ldm();
  const bool supervised = core.job().supervisor != nullptr;
  bool reads_memory = false;
  bool awaits_reply = false;
  watched.clear();
  std::array<std::int64_t, kDecodedRegisters> values;
  values[kZero] = 0;
  std::uint64_t written = std::uint64_t{1} << kZero;
  const auto fetch = [&](Reg reg) {
    if ((written >> reg & 1) != 0) return true;
    values[reg] = registers[reg];
    return registers.knows(reg);
  };
  Look look;
  for (const Op* op = &poll + 1; op <= &poll + poll.jump; ++op) {
    if (!op->is_instruction() || op->action == Action::kJump) continue;
    if (!fetch(op->a) || !fetch(op->b) || !fetch(op->c)) return {Look::Outcome::kIsNoPoll};
    std::int64_t result = wrapping_add(wrapping_add(values[op->a], values[op->b]), op->imm);
    if (op->action == Action::kLoad && supervised && result >= ldm.limit()) {
      const MainMemory::Extent* extent = core.job().memory->find(result, op->size, core.number());
      if (extent == nullptr || (result & op->misaligned) != 0) return {Look::Outcome::kIsNoPoll};
      reads_memory = true;
      if (look.word < 0) look.word = result;
      const std::byte* bytes = extent->bytes + (result - extent->begin);
      result = watched.emplace_back(Watched{bytes, op->stored, read_element(op->stored, bytes)}).value;
    } else if (op->action == Action::kLoad) {
      const Bytes address = result;
      if (!ldm.contains(address, op->size) || (address & op->misaligned) != 0 ||
          !ldm.shadow.knows_access(address, op->size))
        return {Look::Outcome::kIsNoPoll};
      if (look.word < 0) look.word = address;
      const Transfer* reply = ldm.first_reply(address, address + op->size);
      if (reply != nullptr && (look.reply == nullptr || reply->done < look.reply->done)) look.reply = reply;
      result = read_element(op->stored, ldm.at(address));
      if (supervised) {
        watched.push_back({ldm.at(address), op->stored, result});
        awaits_reply = awaits_reply || ldm.expects_reply(address, address + op->size);
      }
    } else if (op->action != Action::kAdd && op->opcode != Opcode::memb) {
      result = isa::scalar_result(op->opcode, {&values[op->a], &values[op->b], &values[op->c], op->imm});
    }
    // The time of its iterations would then depend on the memory system.
    if (reads_memory && awaits_reply) return {Look::Outcome::kIsNoPoll};
    if (op->branches() && (result != 0) == (op->jump > 0)) return {Look::Outcome::kLeaves};
    values[op->d] = result;
    written |= std::uint64_t{1} << op->d;
  }
  return look;
}

}  // namespace

LdmUse Core::ldm_use() const {
  return {elapsed(), state_.counters[Counters::kLdmReads] + state_.counters[Counters::kLdmWrites] +
                         job_->code.ldm_accesses_before(state_.pc)};
}

DmaRequest Core::checked_request(const Op& op, const DmaDescriptor& descriptor) {
  using Kind = DmaRequest::Kind;
  const bool put = descriptor.direction == DmaDescriptor::kPut;
  const Bytes buffer = steering(op, op.c, "an address");
  DmaRequest request{.kind = put ? Kind::kPut : Kind::kGet,
                     .group = position_.group,
                     .cpe = index_,
                     .address = steering(op, op.b, "an address"),
                     .size = descriptor.size,
                     .block = descriptor.block,
                     .gap = descriptor.gap,
                     .tag = static_cast<std::uint64_t>(buffer)};
  if (descriptor.direction > DmaDescriptor::kGet)
    fault(op,
          fmt::format("the descriptor's operation is {}, but a put is 0 and a get 1", descriptor.direction));
  if (descriptor.mode > DmaDescriptor::kBroadcast) {
    fault(op, fmt::format(
                  "DMA mode {} is not modelled: what ROW_MODE, BROW_MODE and RANK_MODE do is not published",
                  descriptor.mode));
  }
  if (descriptor.mode == DmaDescriptor::kBroadcast) {
    if (put) fault(op, "only a get can be broadcast");
    request.kind = Kind::kBroadcast;
    request.rows = descriptor.rows & ((std::uint64_t{1} << config_.mesh.rows) - 1);
    if (request.rows == 0) fault(op, "the broadcast's mask holds no row of the mesh");
  }
  if (request.size == 0) return request;
  if (request.block == 0 || request.block >= request.size || (request.gap == 0 && !op.format1))
    request.block = request.gap = 0;
  const int unit = config_.cpe.half_loads ? 2 : 4;
  if (std::min({request.size, request.block, request.gap}) < 0 ||
      ((request.size | request.block | request.gap) & (unit - 1)) != 0) {
    fault(op,
          fmt::format("a DMA request's size, block and gap must be 0, {}, {}, ... bytes, not {}, {} and {}",
                      unit, 2 * unit, request.size, request.block, request.gap));
  }
  if (((buffer | request.address) & (unit - 1)) != 0)
    fault(op, fmt::format("a DMA request's addresses must be aligned to {} bytes", unit));
  if (!ldm_->contains(buffer, request.size)) fault_bounds(op, buffer, request.size);
  const MainMemory::Extent* extent = job_->memory->find(request.address, span_of(request), number());
  if (extent == nullptr) fault(op, job_->memory->describe_stray(request.address, span_of(request)));
  if (put && extent->read_only) fault_read_only(op, request.address);
  request.address += extent->shift;
  state_.counters[put ? Counters::kBytesWritten : Counters::kBytesRead] += request.size;
  state_.counters[Counters::kIndexAccesses] += extent->array->index ? 1 : 0;
  return request;
}

Stop Core::dma(const Op& op) {
  const Registers& registers = state_.registers;
  DmaDescriptor descriptor = DmaDescriptor::of(registers.vector(op.a), config_.cpe.ldm, config_.mesh.rows);
  const bool has_third_lane =
      descriptor.mode == DmaDescriptor::kBroadcast && config_.mesh.rows > DmaDescriptor::kRowsInMask;
  if ((registers.doubts[op.a] & (has_third_lane ? 7 : 3)) != 0)
    fault_guess(op, registers.doubts[op.a], "a DMA request");
  if (op.format1) {
    const DmaOperands& fields = job_->code.instruction_of(&op).dma;
    descriptor.size = registers[fields.size];
    descriptor.block = registers[fields.block];
    descriptor.gap = registers[fields.gap];
    descriptor.rows = registers[fields.rows];
    descriptor.reply = registers.vector(op.a)[1] & ((1 << DmaDescriptor::kMaskShift) - 1);
  }
  Cycles& slot = queue_[requests_ % queue_.size()];
  if (descriptor.size != 0) {
    if (slot == kNever) return Stop::kReply;
    stall(Counters::kDmaStall, slot);
  }
  while (ldm_->transfers().size() >= kMostRemembered && ldm_->transfers().front().done <= elapsed())
    see_reply(ldm_->transfers().data());

  const bool here =
      descriptor.mode != DmaDescriptor::kBroadcast || (descriptor.rows >> position_.row & 1) != 0;
  if (job_->supervisor != nullptr && here &&
      !meet_transfers(op, registers[op.c], wrapping_add(registers[op.c], descriptor.size),
                      descriptor.direction != DmaDescriptor::kPut))
    return Stop::kReply;
  DmaRequest request = checked_request(op, descriptor);
  const int reply_bytes = op.format1 ? 8 : 4;
  if (!ldm_->contains(descriptor.reply, reply_bytes)) fault_bounds(op, descriptor.reply, reply_bytes);
  if (descriptor.reply % reply_bytes != 0)
    fault(op, fmt::format("the reply word at {} is not aligned to {} bytes", descriptor.reply, reply_bytes));
  request.time = state_.pipeline.issue_p1(operands_ready(op));
  const Transfer transfer{.begin = registers[op.c],
                          .end = registers[op.c] + request.size,
                          .reply = descriptor.reply,
                          .reply_bytes = reply_bytes,
                          .incoming = request.kind != DmaRequest::Kind::kPut,
                          .requester = index_,
                          .instruction = job_->code.index_of(&site(op)),
                          .issued = {request.time, ldm_use().accesses},
                          .done = request.size == 0 ? request.time : kNever};
  if (request.size != 0) {
    if (job_->supervisor == nullptr && here) {
      check_clash(op, transfer.begin, transfer.end, transfer.incoming, request.time);
    }
    slot = kNever;
    ++requests_;
    const Bytes piece =
        request.block == 0 ? config_.dma.transaction : std::min(request.block, config_.dma.transaction);
    const std::int64_t transactions = ceil_div(request.size, piece);
    open_work_ += transactions;
    job_->effort += transactions * kEffortOfDmaTransaction;
  }
  port_.request(request, transfer);
  retire();
  return Stop::kNot;
}

void Core::expect(const Transfer& transfer) {
  while (transfer.requester != index_ && ldm_->transfers().size() >= kMostRemembered &&
         ldm_->transfers().front().done <= transfer.issued.time)
    ldm_->retire(ldm_->transfers().data());
  ldm_->expect(transfer);
  const Bytes bytes = transfer.end - transfer.begin;
  Counters& counts = transfer.requester == index_ ? state_.counters : received_;
  counts[transfer.incoming ? kDmaBytesIn : kDmaBytesOut] += bytes;
  counts[Counters::kLdmBusy] += ceil_div(bytes, config_.cpe.ldm_port);
}

void Core::finish_request(Cycles time) {
  queue_[replies_++ % queue_.size()] = time;
  last_reply_ = std::max(last_reply_, time);
}

/// DMA has the LDM first. The core has run ahead without knowing when, so it pays here for the cycles in
/// which both wanted it: the transfer's bytes are taken to flow evenly, and the pipeline's accesses to be
/// spread evenly since the request. For another CPE's broadcast, that is since this one's last poll.
void Core::see_reply(const Transfer* transfer) {
  const LdmUse now = ldm_use();
  const LdmUse since = transfer->requester == index_ ? transfer->issued : last_poll_;
  const Cycles begin = transfer->issued.time + config_.dma.startup;
  const Cycles end = std::max(transfer->done - config_.dma.reply, begin + 1);
  const Cycles shared = std::min(now.time, end) - std::max(since.time, begin);
  const Bytes bytes = transfer->end - transfer->begin;
  ldm_->retire(transfer);
  if (shared <= 0 || bytes == 0 || now.accesses == since.accesses) return;
  const Cycles lost = port_.ldm_conflicts(
      {.bytes = static_cast<double>(bytes) * static_cast<double>(shared) / static_cast<double>(end - begin),
       .density =
           static_cast<double>(now.accesses - since.accesses) / static_cast<double>(now.time - since.time)});
  state_.counters[kConflicts] += lost;
  stall(Counters::kDmaStall, elapsed() + lost);
}

/// Sleeps through the iterations that would fail, and leaves the last one to the interpreter.
Stop Core::poll(const Op& op) {
  // An iteration of its own brings the rest of the loop into the cache.
  const bool cached = cache_.holds(line_of(&op + op.jump)) || !cache_.holds_it_all();
  Look look = cached ? look_ahead(op, *this, watched_) : Look{Look::Outcome::kIsNoPoll};
  for (; look.outcome == Look::Outcome::kRepeats; look = look_ahead(op, *this, watched_)) {
    polled_word_ = look.word;
    if (look.reply == nullptr && shared_cache_ == nullptr)
      fault(op, "endless loop: nothing can change the word that it polls");
    if (look.reply == nullptr) return Stop::kReply;
    awaited_reply_ = std::max(awaited_reply_, look.reply->done);
    see_reply(look.reply);
  }
  watched_.clear();
  poll_settled_ = look.outcome == Look::Outcome::kLeaves;
  last_poll_ = ldm_use();
  retire();
  const Op& first = *state_.pc;
  const Cycles start = first.fits_only_p1() ? state_.pipeline.earliest_p1(operands_ready(first))
                                            : state_.pipeline.earliest_on_either(operands_ready(first));
  const Cycles early = std::exchange(awaited_reply_, 0) - (start + op.latency);
  if (early <= 0) return Stop::kNot;
  const std::int64_t failures = ceil_div(early, op.detail);
  state_.counters[kPolls] += failures;
  stall(Counters::kDmaStall, start + failures * op.detail);
  return Stop::kNot;
}

/// A load or a store, outside a poll, of a word that replies are due at.
Stop Core::meet_replies(const Op& op) {
  const Bytes begin = address_of(op);
  const Cycles time = state_.pipeline.earliest_p1(operands_ready(op));
  if (time > chip_time_ && !ldm_->answered(begin, begin + op.size)) {
    wake_time_ = time;
    return Stop::kClock;
  }
  for (const Transfer* next;
       (next = ldm_->first_reply(begin, begin + op.size)) != nullptr && next->done <= time;)
    see_reply(next);
  if (footprint_ != nullptr) ++footprint_->interruptions;
  errand_ = Errand::kNone;
  replies_met_ = true;
  return Stop::kNot;
}

}  // namespace swsim::cores
