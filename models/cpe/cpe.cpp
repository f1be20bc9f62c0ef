// The instructions that involve the rest of the chip.
#include "models/cpe/cpe.h"

#include <fmt/core.h>

#include "models/cpe/integer_unit.h"
#include "models/cpe/vector_unit.h"

namespace swsim::cores {

namespace {

constexpr std::int64_t kEffortOfTransaction = 16;

bool is_direct_store(const Op& op) {
  return op.opcode == Opcode::kGlobalStore || op.opcode == Opcode::kGlobalVStore ||
         op.opcode == Opcode::kGlobalVStoreLane;
}

}  // namespace

Cpe::Cpe(const Config& config, Position position, CorePort& port, RegisterBus* row_bus,
         RegisterBus* column_bus)
    : buses_{row_bus, column_bus},
      ldm_(config.cpe.ldm),
      config_(config),
      position_(position),
      index_(position.row * config.mesh.columns + position.column),
      port_(port),
      vectors_(kDecodedRegisters * config.cpe.vector_lanes),
      queue_(config.dma.queue_depth) {
  if (row_bus != nullptr) bus_ports_ = {&row_bus->port(position.column), &column_bus->port(position.row)};
}

void Cpe::start(Job& job, Cycles time) {
  job_ = &job;
  state_ = {.pc = job.ops.data(), .pipeline = {.now = time - 1, .p0 = time, .p1 = time}};
  state_.integers[kGroupRegister] = position_.group;
  state_.integers[kRowRegister] = position_.row;
  state_.integers[kColumnRegister] = position_.column;
  if (job.computes_vectors) std::fill(vectors_.begin(), vectors_.end(), 0.0);
  std::fill(queue_.begin(), queue_.end(), 0);
  ldm_.reset(job.kernel->ldm_bytes);
  requests_ = replies_ = open_work_ = reported_work_ = 0;
  footprint_ = nullptr;
  accessed_ = nullptr;
  entry_ = Entry::kAsk;
  in_barrier_ = false;
}

Stop Cpe::run(Cycles chip_time) {
  chip_time_ = chip_time;
  const std::int64_t instructions = state_.counters[Counters::kInstructions];
  std::optional<Stop> stop;
  while (!stop) {
    const Op& op = *state_.pc;
    // clang-format off
    switch (op.action) {
      case Action::kBarrier: stop = barrier(op); break;
      case Action::kDma: stop = dma(op); break;
      case Action::kDmaWait: stop = dma_wait(op); break;
      case Action::kDirect: stop = direct(op); break;
      case Action::kEnd: stop = Stop::kFinished; break;
      default: stop = interpret();
    }
    // clang-format on
  }
  state_.counters[Counters::kActive] = state_.pipeline.active;
  job_->effort += state_.counters[Counters::kInstructions] - instructions;
  if (bus_ports_[0] != nullptr) {
    for (const int bus : {0, 1})
      bus_ports_[bus]->quiet_until = *stop == Stop::kFinished ? kNever : quiet_until(bus);
  }
  return *stop;
}

void Cpe::retire() {
  ++state_.counters[Counters::kInstructions];
  ++state_.pc;
}

void Cpe::stall(Counters::Index cause, Cycles until) {
  if (until <= elapsed()) return;
  state_.counters[Counters::kActive] = state_.pipeline.active;
  port_.sample(*this);
  state_.counters[cause] += until - elapsed();
  state_.pipeline.hold(until);
  port_.sample(*this);
}

std::optional<Stop> Cpe::barrier(const Op& op) {
  RegisterBus& bus = *buses_[op.bus];
  in_barrier_ = !in_barrier_;
  if (in_barrier_) {
    const bool on_row = op.bus == static_cast<int>(Bus::kRow);
    bus.arrive(on_row ? position_.column : position_.row, state_.pipeline.issue_either(0, false));
    return Stop::kBus;
  }
  stall(Counters::kBarrierStall, bus.barrier_end());
  retire();
  return std::nullopt;
}

Bytes Cpe::reply_word(const Op& op) const {
  const Bytes word = wrapping_add(state_.integers[op.c], op.imm);
  if (!ldm_.contains(word, Ldm::kReplyBytes)) fault_bounds(op, word, Ldm::kReplyBytes);
  if (word % Ldm::kReplyBytes != 0)
    fault(op, fmt::format("the reply word at {} is not aligned to 8 bytes", word));
  return word;
}

DmaRequest Cpe::checked_request(const Op& op, const DmaOperands& operands, Bytes buffer) {
  using Kind = DmaRequest::Kind;
  const auto& integers = state_.integers;
  DmaRequest request{.kind = op.opcode == Opcode::kDmaGet ? Kind::kGet : Kind::kPut,
                     .group = position_.group,
                     .cpe = index_,
                     .address = integers[op.b],
                     .size = integers[operands.size],
                     .block = integers[operands.block],
                     .gap = integers[operands.gap],
                     .tag = static_cast<std::uint64_t>(buffer)};
  if (op.opcode == Opcode::kDmaBroadcast) {
    request.kind = Kind::kBroadcast;
    request.rows = integers[operands.rows] & ((std::uint64_t{1} << config_.mesh.rows) - 1);
    if (request.rows == 0) fault(op, "the broadcast's mask holds no row of the mesh");
  }
  if (request.size == 0) return request;
  if (request.block == 0 || request.block >= request.size) request.block = request.gap = 0;
  if (std::min({request.size, request.block, request.gap}) < 0 ||
      ((request.size | request.block | request.gap) & 3) != 0) {
    fault(op, fmt::format("a DMA request's size, block and gap must be 0, 4, 8, ... bytes, not {}, {} and {}",
                          request.size, request.block, request.gap));
  }
  if (((buffer | request.address) & 3) != 0)
    fault(op, "a DMA request's addresses must be aligned to 4 bytes");
  if (!ldm_.contains(buffer, request.size)) fault_bounds(op, buffer, request.size);
  const MainMemory::Extent* extent = job_->memory->find(request.address, span_of(request));
  if (extent == nullptr) fault(op, job_->memory->describe_stray(request.address, span_of(request)));
  state_.counters[request.kind == Kind::kPut ? Counters::kBytesWritten : Counters::kBytesRead] +=
      request.size;
  state_.counters[Counters::kIndexAccesses] += extent->array->index ? 1 : 0;
  return request;
}

std::optional<Stop> Cpe::dma(const Op& op) {
  const int instruction = static_cast<int>(&op - job_->ops.data());
  DmaOperands operands = job_->kernel->code[instruction].dma;
  if (op.opcode != Opcode::kDmaBroadcast) operands.rows = kZero;
  Cycles& slot = queue_[requests_ % queue_.size()];
  if (state_.integers[operands.size] != 0) {
    if (slot == kNever) return Stop::kReply;
    stall(Counters::kDmaStall, slot);
  }
  Cycles ready = 0;
  for (const Reg reg : {op.a, op.b, op.c, operands.size, operands.block, operands.gap, operands.rows}) {
    ready = std::max(ready, state_.ready[reg]);
  }
  const Bytes buffer = state_.integers[op.a];
  DmaRequest request = checked_request(op, operands, buffer);
  request.time = state_.pipeline.issue_p1(ready);
  const Transfer transfer{.begin = buffer,
                          .end = buffer + request.size,
                          .reply = reply_word(op),
                          .incoming = op.opcode != Opcode::kDmaPut,
                          .requester = index_,
                          .instruction = instruction,
                          .issued = request.time,
                          .done = request.size == 0 ? request.time : kNever};
  if (request.size != 0) {
    if (op.opcode != Opcode::kDmaBroadcast || (request.rows >> position_.row & 1) != 0) {
      check_clash(op, transfer.begin, transfer.end, transfer.incoming, request.time);
    }
    slot = kNever;
    ++requests_;
    const Bytes piece =
        request.block == 0 ? config_.dma.transaction : std::min(request.block, config_.dma.transaction);
    const std::int64_t transactions = ceil_div(request.size, piece);
    open_work_ += transactions;
    job_->effort += transactions * kEffortOfTransaction;
  }
  port_.request(request, transfer);
  retire();
  return std::nullopt;
}

void Cpe::finish_request(Cycles time) {
  queue_[replies_++ % queue_.size()] = time;
}

std::optional<Stop> Cpe::dma_wait(const Op& op) {
  const Cycles reply = ldm_.await(reply_word(op), state_.integers[op.a]);
  if (reply == kNever) return Stop::kReply;
  stall(Counters::kDmaStall, reply);
  // The poll that succeeds is a load, and what follows depends on it.
  const Cycles time = state_.pipeline.issue_p1(std::max(state_.ready[op.a], state_.ready[op.c]));
  state_.pipeline.hold(time + config_.cpe.latency.load);
  retire();
  return std::nullopt;
}

bool Cpe::reply_is_current(Bytes address, Cycles time) {
  const Bytes word = address / Ldm::kReplyBytes * Ldm::kReplyBytes;
  if (time > chip_time_ && !ldm_.answered(word)) {
    wake_time_ = time;
    return false;
  }
  ldm_.settle(word, time);
  return true;
}

std::optional<Stop> Cpe::direct(const Op& op) {
  const Address address = wrapping_add(state_.integers[op.a], op.imm);
  if (accessed_ == nullptr || address < accessed_->begin || address > accessed_->end - op.size) {
    accessed_ = job_->memory->find(address, op.size);
    if (accessed_ == nullptr) fault(op, job_->memory->describe_stray(address, op.size));
  }
  if ((address & op.misaligned) != 0)
    fault(op, fmt::format("the address is not aligned to {} bytes", op.misaligned + 1));
  const bool write = is_direct_store(op);
  job_->effort += kEffortOfTransaction;
  state_.counters[write ? Counters::kBytesWritten : Counters::kBytesRead] += op.size;
  state_.counters[Counters::kIndexAccesses] += accessed_->array->index ? 1 : 0;
  const auto& ready = state_.ready;
  const Cycles time = state_.pipeline.issue_p1(std::max({ready[op.a], ready[op.b], ready[op.d]}));
  const auto completion = port_.access({.write = write,
                                        .group = position_.group,
                                        .cpe = index_,
                                        .time = time,
                                        .address = address,
                                        .size = op.size});
  if (!completion) return Stop::kAccess;
  complete_access(*completion);
  return std::nullopt;
}

void Cpe::finish_access(Cycles time) {
  complete_access({time, time});
}

void Cpe::complete_access(const CorePort::Completion& completion) {
  static constexpr std::array<std::byte, kMaxLanes * sizeof(double)> kZeros{};
  const Op& op = *state_.pc;
  const Address address = state_.integers[op.a] + op.imm;
  const bool has_bytes = accessed_->kept || (job_->computes_vectors && accessed_->bytes != nullptr);
  std::byte* const bytes = has_bytes ? accessed_->bytes + (address - accessed_->begin) : nullptr;
  const VectorUnit<0> vectors(vectors_.data(), config_.cpe.vector_lanes);
  if (!is_direct_store(op)) {
    const std::byte* from = has_bytes ? bytes : kZeros.data();
    if (op.opcode == Opcode::kGlobalLoad) {
      state_.integers[op.d] = read_integer(op.type, from);
    } else if (job_->computes_vectors) {
      vectors.load(op, from);
    }
    if (op.d != kSinkRegister) state_.ready[op.d] = completion.ready;
  } else if (has_bytes && accessed_->kept) {
    if (op.opcode == Opcode::kGlobalStore) {
      std::memcpy(bytes, &state_.integers[op.b],
                  op.size);  // the low bytes come first on every supported host
    } else if (job_->computes_vectors) {
      vectors.store(op, bytes);
    }
  }
  stall(Counters::kMemoryStall, completion.resume);
  retire();
}

}  // namespace swsim::cores
