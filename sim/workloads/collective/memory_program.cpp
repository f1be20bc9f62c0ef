// Each core group keeps its messages in its private memory. For a hop, the sender's CPEs copy the chunks into
// a mailbox in interleaved memory, and the receiver's read them in the next launch: a join is the only way in
// which core groups wait for each other.
#include <algorithm>
#include <bit>
#include <map>

#include "models/base/error.h"
#include "sim/codegen/all_reduce.h"
#include "sim/workloads/collective/slots.h"
#include "sim/workloads/handwritten.h"

namespace swsim::collective {
namespace {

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
  CopyKernel(const Config& config, const Collective& collective, Bytes unit)
      : config_(config), collective_(collective), unit_(unit) {
    largest_block_ = std::min<Bytes>(8192, (config.cpe.ldm - kBuffer) / 2) / unit * unit;
    if (largest_block_ <= 0)
      throw Infeasible(std::string(name_of(collective.kind)), "LDM does not hold two transactions");
  }

  Kernel build(const std::string& name, const std::vector<GroupWork>& groups) {
    code_.op(Opcode::kRow, kCpe);
    code_.op(Opcode::kColumn, kTest);
    code_.opi(Opcode::kMul, kCpe, kCpe, config_.mesh.columns);
    code_.op(Opcode::kAdd, kCpe, kCpe, kTest);
    code_.op(Opcode::kGroup, kOffset);
    emit_switch(code_, kOffset, kTest, static_cast<int>(groups.size()), [&](int group) {
      for (int stage = kForward; stage < kStages; ++stage) {
        if (stage != kForward && !groups[group][stage].empty()) {
          code_.barrier(Bus::kRow);
          code_.barrier(Bus::kColumn);
        }
        for (const GroupCopy& copy : groups[group][stage]) emit_copy(copy);
      }
    });
    return {.name = name, .ldm_bytes = kBuffer + 2 * largest_block_, .code = code_.take()};
  }

 private:
  enum : Reg { kCpe = 1, kRound, kOffset, kSize, kTest, kLocal, kMemory, kCounter, kSum, kOperand };
  static constexpr Bytes kBuffer = kMaxLanes * 8;  ///< after the reply word

  /// The CPEs take blocks in turn. Their numbers then move on, so that short copies go to different CPEs.
  void emit_copy(const GroupCopy& copy) {
    const int cpes = config_.cpes_per_group();
    const Bytes block = std::min(largest_block_, round_up(ceil_div(copy.bytes, cpes), unit_));
    const std::int64_t blocks = ceil_div(copy.bytes, block);
    code_.loop(kRound, ceil_div(blocks, cpes), [&] {
      code_.opi(Opcode::kMul, kOffset, kRound, cpes);
      code_.op(Opcode::kAdd, kOffset, kOffset, kCpe);
      code_.opi(Opcode::kSlt, kTest, kOffset, blocks);
      code_.unless(Opcode::kBranchZero, kTest, [&] { emit_block(copy, block, blocks); });
    });
    code_.opi(Opcode::kSub, kCpe, kCpe, blocks % cpes);
    code_.unless(Opcode::kBranchNotNegative, kCpe, [&] { code_.opi(Opcode::kAdd, kCpe, kCpe, cpes); });
  }

  void emit_block(const GroupCopy& copy, Bytes block, std::int64_t blocks) {
    code_.li(kSize, block);
    code_.opi(Opcode::kSub, kTest, kOffset, blocks - 1);
    code_.unless(Opcode::kBranchNotZero, kTest, [&] { code_.li(kSize, copy.bytes - (blocks - 1) * block); });
    code_.opi(Opcode::kMul, kOffset, kOffset, block);
    move(Opcode::kDmaGet, kBuffer, copy.sources[0]);
    for (std::size_t s = 1; s < copy.sources.size(); ++s) {
      move(Opcode::kDmaGet, kBuffer + largest_block_, copy.sources[s]);
      combine_buffers();
    }
    move(Opcode::kDmaPut, kBuffer, copy.target);
  }

  void move(Opcode op, Bytes local, Argument where) {
    code_.store(Opcode::kStore, Element::kI64, kZero, kZero, 0);
    code_.arg(kMemory, where.array);
    code_.op(Opcode::kAdd, kMemory, kMemory, kOffset);
    code_.opi(Opcode::kAdd, kMemory, kMemory, where.offset);
    code_.li(kLocal, local);
    code_.emit({.op = op, .a = kLocal, .b = kMemory, .dma = {.size = kSize}});
    code_.li(kTest, 1);
    code_.emit({.op = Opcode::kDmaWait, .a = kTest});
  }

  void combine_buffers() {
    const Bytes vector = vector_bytes(config_, collective_);
    const Element type = lane_type(collective_);
    code_.opi(Opcode::kShr, kMemory, kSize, std::countr_zero(static_cast<std::uint64_t>(vector)));
    code_.loop_by_register(kCounter, kMemory, [&] {
      code_.load(Opcode::kVLoad, type, kSum, kLocal, -largest_block_);
      code_.load(Opcode::kVLoad, type, kOperand, kLocal, 0);
      emit_combine(code_, collective_.combine, kSum, kOperand, kTest);
      code_.store(Opcode::kVStore, type, kSum, kLocal, -largest_block_);
      code_.opi(Opcode::kAdd, kLocal, kLocal, vector);
    });
  }

  const Config& config_;
  const Collective& collective_;
  Bytes unit_;
  Bytes largest_block_;
  Assembler code_;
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
      add_launch(program.compiled, CopyKernel(config_, collective_, unit_).build(name, launch.second),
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
