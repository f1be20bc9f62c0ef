// A kernel in the form that the interpreter runs: everything that does not depend on a register's value is
// worked out once for all CPEs.
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <span>
#include <vector>

#include "models/config/config.h"
#include "models/cpe/counters.h"
#include "models/memory/address.h"
#include "models/trace/macros.h"

namespace swsim::cores {

/// Takes what is written to the zero register.
inline constexpr Reg kSinkRegister = kAllRegisters;
inline constexpr int kDecodedRegisters = kAllRegisters + 1;

/// The address of a kernel's first instruction. A return to address 0 ends the kernel.
inline constexpr Address kCodeBase = Address{1} << 28;

/// Instructions that the interpreter treats alike.
enum class Action : std::uint8_t {
  kVector,
  kMoveLanes,
  kDivide,
  kScalarOnP0,
  kAdd,
  kScalar,

  kLoad,  ///< of an integer, which a timing run computes
  kStore,
  kVectorLoad,  ///< or of a floating scalar
  kVectorStore,
  kPartLoad,  ///< of one part of an unaligned vector
  kPartStore,
  kSend,
  kLoadSend,
  kGet,
  kMoveOnP1,  ///< d = a + imm: a CPE's position, an argument's address, or a fence
  kBranch,
  kNext,  ///< the branch that closes a noted loop
  kJump,
  kIndirectJump,
  kBarrier,
  kDma,
  kFetchAndAdd,
  kReadControl,

  // These are no instructions, and take no time.
  kFetch,  ///< a cache line begins
  kHook,   ///< the job's supervisor has something to do
  kPoll,   ///< a loop begins that only waits for LDM to change
  kLoop,
  kLeave,  ///< the end of a noted loop
  kEnd,
};

/// An unused source is the zero register, and so is a literal's.
struct Op {
  Action action = Action::kEnd;
  Reg d = kSinkRegister;
  Reg a = kZero;
  Reg b = kZero;
  Reg c = kZero;
  std::uint8_t bus = 0;
  Opcode opcode = Opcode::nop;
  Stored stored = Stored::kBits64;
  Lanes lanes = Lanes::kOne;
  std::uint8_t size = 0;        ///< bytes that an access moves; of the whole vector for a part of one
  std::uint8_t misaligned = 0;  ///< address bits that must be zero
  bool leave_p1 = false;        ///< the next instruction fits only P1
  Space space : 2 = Space::kAny;
  bool format1 : 1 = false;
  bool steady : 1 = false;
  bool endless : 1 = false;  ///< a branch that, once taken, is taken for ever
  bool polled : 1 = false;   ///< the load of a `dma_wait`, which sees only the replies that it needs
  /// A steady loop whose iterations provably take one path, and pass nothing on that steers the next. Or the
  /// branch of a counted block: straight code without a note, which steps a register by `latency` until it is
  /// 0.
  bool uniform : 1 = false;
  /// A loop of rounds: it is not steady, holds no noted loop, stores nothing, and uses the buses for
  /// broadcasts alone.
  bool in_rounds : 1 = false;
  /// For each bus, cycles that pass at least from here to the next put.
  std::array<std::uint8_t, 2> quiet{};
  std::int16_t latency = 0;  ///< kPoll: from the loop's start to its first load
  std::uint16_t mark = 0;    ///< stands for this op in a register that it leaves uncomputed
  /// Ops from here to a branch's target, to a loop's other end, or to a poll's last.
  std::int32_t jump = 0;
  std::int32_t number = 0;  ///< of this real instruction or the next, in the kernel
  /// kLoop: the counter's step. kPoll: the cycles of an iteration. A branch: its place in the table of skips.
  /// An FMA: see find_product_runs.
  std::int32_t detail = 0;
  std::int64_t imm = 0;

  bool is_instruction() const { return action < Action::kFetch; }
  bool fits_only_p1() const { return action >= Action::kLoad && is_instruction(); }
  bool branches() const { return action >= Action::kBranch && action <= Action::kJump; }
  bool computes_integer() const {
    return action == Action::kAdd || action == Action::kScalar || action == Action::kScalarOnP0 ||
           action == Action::kLoad || action == Action::kStore || action == Action::kMoveOnP1;
  }
  bool accesses_vector() const {
    return action == Action::kVectorLoad || action == Action::kVectorStore || action == Action::kLoadSend;
  }
  bool writes_memory() const {
    return action == Action::kStore || action == Action::kVectorStore || action == Action::kPartStore;
  }
};

struct LoopFacts {
  /// A bit for each register that the loop changes only by adding what is the same in every iteration.
  std::uint64_t stepped = 0;
  bool stores = false;  ///< to LDM
};

/// A core counts instructions by where it is and by the jumps that took it there: its true counts are its own
/// plus those of all the code before it, and each jump makes up for what it goes round or repeats.
class DecodedKernel {
 public:
  /// `arguments` are the launch's addresses. A kHook comes before each instruction whose number is in
  /// `hooks`, which is sorted. Throws InputError for code that this chip cannot run.
  DecodedKernel(const Config& config, const Program& program, const Kernel& kernel,
                std::span<const Address> arguments, std::span<const int> hooks = {});

  /// They end with a kEnd.
  std::vector<Op> ops;
  Address base = kCodeBase;  ///< of the first instruction

  int index_of(const Op* op) const { return static_cast<int>(op - ops.data()); }
  /// The real instruction or note behind an op, and its number in the kernel as that was written.
  const Instruction& instruction_of(const Op* op) const { return machine_.code[origins_[index_of(op)]]; }
  std::size_t source_of(const Op* op) const;
  /// Where a jump to this address goes, or null.
  const Op* op_at(Address address) const;
  Address address_after(const Op& op) const { return base + Address{op.number + 1} * kInstructionBytes; }
  Bytes bytes() const { return Bytes{ops.back().number} * kInstructionBytes; }
  int lanes() const { return machine_.lanes; }
  /// One more than the highest register that it writes.
  int registers() const { return registers_; }
  /// Of a steady loop.
  const LoopFacts& facts_of(const Op* loop) const { return facts_.at(index_of(loop)); }

  /// Adds `times` the counts of the code before `op`.
  void count_before(const Op* op, Counters& counts, int times = 1) const;
  std::int64_t ldm_accesses_before(const Op* op) const { return accesses_before_[index_of(op)]; }
  void count_jump(const Op& branch, Counters& counts) const {
    for (const Skip* skip = &skips_[branch.detail]; skip->amount != 0; ++skip)
      counts.values[skip->slot] += skip->amount;
  }

 private:
  struct Skip {
    std::int32_t slot = 0;
    std::int32_t amount = 0;  ///< 0 ends a branch's list
  };
  static constexpr int kCheckpointEvery = 32;

  void lay_out(const Config& config, std::span<const Address> arguments, std::span<const int> hooks);
  void tally();

  MachineCode machine_;
  std::vector<int> origins_;  ///< by op, in machine_; the kEnd's lies past it
  std::vector<int> entries_;  ///< by instruction number, the first op that leads to it
  std::vector<Counters> checkpoints_;
  std::vector<std::int32_t> accesses_before_;
  std::vector<Skip> skips_;
  std::map<int, LoopFacts> facts_;
  std::size_t written_size_;
  int registers_ = kRegisters;
};

}  // namespace swsim::cores
