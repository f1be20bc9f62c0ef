// Each core group keeps its messages in its private memory. For a hop, the sender's CPEs copy the chunks into
// a mailbox in interleaved memory, and the receiver's read them in the next launch: a join is the only way in
// which core groups wait for each other.
#include <algorithm>
#include <map>

#include "models/base/error.h"
#include "sim/codegen/all_reduce.h"
#include "sim/codegen/dma.h"
#include "sim/workloads/collective/slots.h"
#include "sim/workloads/handwritten.h"

namespace swsim::collective {
namespace {

using codegen::Expr;

/// Several sources are combined. Array numbers serve as argument numbers.
struct GroupCopy {
  std::vector<Argument> sources;
  Argument target;
  Bytes bytes;
};

/// The parts of a launch, with a barrier of the core group between them.
enum Stage { kForward, kCombine, kShare, kStages };
using GroupWork = std::array<std::vector<GroupCopy>, kStages>;

class CopyKernel {
 public:
  CopyKernel(const Config& config, const Collective& collective, Bytes unit, int arguments)
      : config_(config),
        collective_(collective),
        unit_(unit),
        code_(config, 0, arguments),
        channel_(code_),
        buffer_(round_up(code_.words_end(), kMaxLanes * 8)),
        largest_block_(std::min<Bytes>(8192, (config.cpe.ldm - buffer_) / 2) / unit * unit) {
    if (largest_block_ <= 0)
      throw Infeasible(std::string(name_of(collective.kind)), "LDM does not hold two transactions");
  }

  Kernel build(const std::string& name, const std::vector<GroupWork>& groups) {
    code_.holding(kRegisters - kCpe, [&](std::span<const Reg>) {
      code_.assign(kCpe, code_.row() * config_.mesh.columns + code_.column());
      code_.cases(code_.group(), static_cast<int>(groups.size()),
                  [&](int group) { emit_work(groups[group]); });
    });
    return {.name = name,
            .ldm_bytes = buffer_ + 2 * largest_block_,
            .code = code_.finish(),
            .parameters = code_.parameters()};
  }

 private:
  enum : Reg { kCpe = kRegisters - 4, kRound, kOffset, kSize };

  void emit_work(const GroupWork& work) {
    for (int stage = kForward; stage < kStages; ++stage) {
      if (stage != kForward && !work[stage].empty()) {
        for (const Bus bus : {Bus::kRow, Bus::kColumn}) code_.out().barrier(bus, code_.spare());
      }
      for (const GroupCopy& copy : work[stage]) emit_copy(copy);
    }
  }

  /// The CPEs take blocks in turn. Their numbers then move on, so that short copies go to different CPEs.
  void emit_copy(const GroupCopy& copy) {
    const int cpes = config_.cpes_per_group();
    const Bytes block = std::min(largest_block_, round_up(ceil_div(copy.bytes, cpes), unit_));
    const std::int64_t blocks = ceil_div(copy.bytes, block);
    const std::int64_t rounds = ceil_div(blocks, cpes);
    const Expr cpe = code_.contents(kCpe, 0, cpes - 1);
    const Expr number = code_.contents(kRound, 0, rounds - 1) * cpes + cpe;
    const auto round = [&] {
      code_.when(less(number, blocks), [&] {
        const Bytes last = copy.bytes - (blocks - 1) * block;
        code_.assign(kOffset, number * block);
        if (last != block)
          code_.assign(kSize, select(less(number, blocks - 1), code_.number(block), code_.number(last)));
        emit_block(copy, code_.contents(kSize, last, block));
      });
    };
    // Code::loop would spend a word of LDM on the address of every copy.
    rounds == 1 ? round() : code_.out().loop(kRound, rounds, code_.spare(), round);
    code_.assign(kCpe, (cpe + (cpes - blocks % cpes) % cpes) % cpes);
  }

  void emit_block(const GroupCopy& copy, Expr size) {
    move(DmaDescriptor::kGet, buffer_, copy.sources[0], size);
    for (std::size_t s = 1; s < copy.sources.size(); ++s) {
      move(DmaDescriptor::kGet, buffer_ + largest_block_, copy.sources[s], size);
      combine_buffers(size);
    }
    move(DmaDescriptor::kPut, buffer_, copy.target, size);
  }

  void move(DmaDescriptor::Direction direction, Bytes local, Argument where, Expr size) {
    const Expr offset = code_.contents(kOffset, 0, codegen::kAnyAddress);
    channel_.expect(1);
    channel_.send(direction, code_.number(local), code_.argument(where.array) + offset + where.offset, size);
    channel_.wait();
  }

  void combine_buffers(Expr size) {
    enum : Reg { kCounter = 1, kLocal, kSum, kOperand, kTest };
    const Bytes vector = vector_bytes(config_, collective_);
    const Element type = lane_type(collective_);
    const FloatOpcodes opcodes = float_opcodes(type);
    code_.evaluate(std::array{size / vector, code_.number(buffer_)});
    Emitter& out = code_.out();
    out.count_down(kCounter, [&] {
      out.load(opcodes.load, kSum, kLocal, 0);
      out.load(opcodes.load, kOperand, kLocal, largest_block_);
      emit_combine(out, collective_.combine, kSum, kOperand, kTest, type);
      out.store(opcodes.store, kSum, kLocal, 0);
      out.add(kLocal, kLocal, vector);
    });
  }

  const Config& config_;
  const Collective& collective_;
  Bytes unit_;
  codegen::Code code_;
  codegen::Channel channel_;
  Bytes buffer_;
  Bytes largest_block_;
};

class MailboxSchedule {
 public:
  MailboxSchedule(const Config& config, const Collective& collective)
      : config_(config),
        collective_(collective),
        slots_(config, collective),
        unit_(std::max(config.dma.transaction, vector_bytes(config, collective))),
        slot_bytes_(round_up(collective.message_bytes(slots_.nodes()), unit_)) {}

  SlicedProgram build(const Plan& plan) {
    const std::vector<Hop> hops = hops_of(plan);
    add_hops(hops, plan.chunks, 0, false);
    if (collective_.kind == Kind::kAllReduce && !hops.empty()) {
      const int last = launches_.rbegin()->first;
      for (int node = 0; node < slots_.nodes(); ++node) add_combine(last, node);
      add_hops(hops, plan.chunks, last, true);
    }
    if (launches_.empty()) work(0, 0);

    SlicedProgram program{.slice_bytes = slot_bytes_};
    std::vector<Argument> arguments;
    for (int node = 0; node < slots_.nodes(); ++node) {
      const Array array{
          .name = "group" + std::to_string(node), .bytes = slots_.count(node) * slot_bytes_, .home = node};
      arguments.push_back({add_array(program.compiled, array)});
    }
    const Array mailboxes{
        .name = "mailboxes", .bytes = std::max(mailbox_bytes_, unit_), .home = Array::kInterleaved};
    arguments.push_back({add_array(program.compiled, mailboxes)});
    for (const auto& launch : launches_) {
      const std::string name = std::string(name_of(collective_.kind)) + "_" + std::to_string(launch.first);
      add_launch(program.compiled,
                 CopyKernel(config_, collective_, unit_, static_cast<int>(arguments.size()))
                     .build(name, launch.second),
                 arguments, "Collective", 0, slots_.nodes());
    }
    program.input = program.output = [bytes = slot_bytes_](int node, int slot, std::int64_t) {
      return Argument{node, slot * bytes};
    };
    return program;
  }

 private:
  GroupWork& work(int launch, int node) {
    return launches_.try_emplace(launch, slots_.nodes()).first->second[node];
  }

  /// With `from_own_slot`, every message starts as a copy of its source's own.
  void add_hops(const std::vector<Hop>& hops, int chunks, int first_launch, bool from_own_slot) {
    const auto chunk_start = [&](int chunk) { return slot_bytes_ / unit_ * chunk / chunks * unit_; };
    std::vector<Argument> mailbox_of;
    for (const Hop& hop : hops) {
      const Bytes offset = chunk_start(hop.first_chunk);
      const Bytes bytes = chunk_start(hop.first_chunk + hop.chunks) - offset;
      const int slot = slots_.start(from_own_slot ? Message{hop.from, hop.from} : hop.message);
      const Argument source =
          hop.previous < 0 ? Argument{hop.from, slot * slot_bytes_ + offset} : mailbox_of[hop.previous];
      const int launch = first_launch + hop.step;
      const Stage stage = from_own_slot && hop.step == 0 ? kShare : kForward;
      mailbox_of.push_back(bytes == 0 ? source : post(work(launch, hop.from)[stage], source, bytes));
      if (!hop.keep || bytes == 0) continue;
      const Argument target{hop.to, slots_.end(hop.message) * slot_bytes_ + offset};
      work(launch + 1, hop.to)[kForward].push_back({{mailbox_of.back()}, target, bytes});
    }
  }

  /// Returns the mailbox. Any number of receivers can read the same one.
  Argument post(std::vector<GroupCopy>& copies, Argument source, Bytes bytes) {
    const int mailboxes = slots_.nodes();
    for (const GroupCopy& copy : copies) {
      const bool same = copy.sources[0].array == source.array && copy.sources[0].offset == source.offset;
      if (same && copy.bytes == bytes && copy.target.array == mailboxes) return copy.target;
    }
    copies.push_back({{source}, {mailboxes, mailbox_bytes_}, bytes});
    mailbox_bytes_ += bytes;
    return copies.back().target;
  }

  void add_combine(int launch, int node) {
    GroupCopy combine{{}, {node, slots_.sent(node) * slot_bytes_}, slot_bytes_};
    for (int slot = slots_.sent(node); slot < slots_.count(node); ++slot)
      combine.sources.push_back({node, slot * slot_bytes_});
    work(launch, node)[kCombine].push_back(std::move(combine));
  }

  const Config& config_;
  const Collective& collective_;
  Slots slots_;
  Bytes unit_;  ///< that chunks are cut at
  Bytes slot_bytes_;
  Bytes mailbox_bytes_ = 0;
  std::map<int, std::vector<GroupWork>> launches_;
};

}  // namespace

SlicedProgram memory_program(const Config& config, const Collective& collective) {
  if (!collective.plan) throw std::logic_error("a collective between core groups needs a plan");
  return MailboxSchedule(config, collective).build(*collective.plan);
}

}  // namespace swsim::collective
