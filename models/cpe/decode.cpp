#include "models/cpe/decode.h"

#include <fmt/core.h>

#include <algorithm>

#include "models/base/error.h"
#include "models/trace/assembler.h"
#include "models/trace/opcodes.h"
#include "models/trace/validate.h"

namespace swsim::cores {
namespace {

bool within(Opcode op, Opcode first, Opcode last) {
  return op >= first && op <= last;
}

Action action_of(Opcode op) {
  using enum Opcode;
  if (op == kMul) return Action::kMultiply;
  if (op == kAdd || within(op, kLi, kNop)) return Action::kAdd;
  if (within(op, kSub, kSel)) return Action::kScalar;
  if (op == kVDiv || op == kVSqrt) return Action::kDivide;
  if (within(op, kVAdd, kVecToInt)) return Action::kVector;
  if (op == kLoad) return Action::kLoad;
  if (op == kStore) return Action::kStore;
  if (op == kVLoad || op == kVLoadUnaligned || op == kVLoadSplat) return Action::kVectorLoad;
  if (op == kVStore || op == kVStoreUnaligned || op == kVStoreLane) return Action::kVectorStore;
  if (is_direct_access(op)) return Action::kDirect;
  if (op == kPut || op == kBroadcast) return Action::kSend;
  if (op == kGet) return Action::kGet;
  if (op == kLoadBroadcast || op == kLoadSplatBroadcast) return Action::kLoadSend;
  if (op == kBarrier) return Action::kBarrier;
  if (op == kDmaWait) return Action::kDmaWait;
  if (is_dma(op)) return Action::kDma;
  if (is_branch(op)) return Action::kBranch;
  return op == kLoop ? Action::kLoop : Action::kNext;
}

Cycles latency_of(Opcode op, const Latencies& latency) {
  using enum Opcode;
  if (op == kMul) return latency.multiply;
  if (within(op, kVAdd, kVFnma)) return latency.fma;
  if (within(op, kVDiv, kVSqrt)) return latency.divide;
  if (within(op, kVCmpEq, kVCmpLe)) return latency.compare;
  if (within(op, kVSelEq, kVSelLt)) return latency.select;
  if (op == kVRoundF32 || op == kIntToVec || op == kVecToInt) return latency.convert;
  if (within(op, kVAnd, kVShuffle)) return latency.vector_integer;
  if (within(op, kLoad, kVStoreLane) || op == kLoadBroadcast || op == kLoadSplatBroadcast)
    return latency.load;
  if (op == kGet) return latency.get;
  return latency.integer;
}

bool fits_only_p1(const Op& op) {
  return (op.action >= Action::kLoad && op.action <= Action::kBranch) ||
         (op.action >= Action::kDma && op.action <= Action::kDirect);
}

void decode_access(Op& op, int lanes) {
  using enum Opcode;
  const Opcode code = op.opcode;
  op.two_cycles = code == kVLoadUnaligned || code == kVStoreUnaligned;
  const bool aligned_vector = code == kVLoad || code == kVStore || code == kLoadBroadcast;
  const bool vector = aligned_vector || op.two_cycles || code == kGlobalVLoad || code == kGlobalVStore;
  op.size = bytes_of(op.type) * (vector ? lanes : 1);
  op.misaligned = (aligned_vector ? op.size : bytes_of(op.type)) - 1;
}

Op decode_one(const Instruction& in, const CpeConfig& cpe, std::span<const Address> arguments) {
  Op op{.action = action_of(in.op),
        .d = in.d == kZero ? kSinkRegister : in.d,
        .a = in.a,
        .b = in.b == kImmediate ? kZero : in.b,
        .c = in.c,
        .opcode = in.op,
        .type = in.type,
        .bus = static_cast<std::uint8_t>(in.bus),
        .steady = in.steady,
        .imm = in.imm};
  // A result that goes nowhere keeps nothing waiting.
  if (in.d != kZero || in.op == Opcode::kNext) op.latency = latency_of(in.op, cpe.latency);
  if (in.op == Opcode::kGroup) op.a = kGroupRegister;
  if (in.op == Opcode::kRow) op.a = kRowRegister;
  if (in.op == Opcode::kColumn) op.a = kColumnRegister;
  if (in.op == Opcode::kArg) op.imm = arguments[in.imm];
  if (info_of(in.op).has('m')) decode_access(op, cpe.vector_lanes);
  return op;
}

void link_jumps(std::vector<Op>& ops) {
  std::vector<int> open;
  for (int at = 0; at < static_cast<int>(ops.size()); ++at) {
    Op& op = ops[at];
    if (op.action == Action::kBranch) {
      op.jump = static_cast<int>(op.imm) - at;
      op.imm = 0;
    } else if (op.action == Action::kLoop) {
      open.push_back(at);
    } else if (op.action == Action::kNext) {
      Op& loop = ops[open.back()];
      loop.jump = at - open.back();
      op.jump = -loop.jump;
      op.d = loop.d;
      open.pop_back();
    }
  }
}

/// Whether nothing in the code that a backward branch repeats leaves it or changes the branch's condition.
bool repeats_for_ever(const Op* branch) {
  constexpr int kLongestSearch = 1000;
  if (branch->jump > 0 || branch->jump < -kLongestSearch) return false;
  const Op* const first = branch + branch->jump;
  for (const Op* op = first; op != branch; ++op) {
    if (op->d == branch->a) return false;
    if (op->action == Action::kBranch && (op + op->jump < first || op + op->jump > branch)) return false;
  }
  return true;
}

/// Each pass can only raise the bounds, and they are valid after any number of passes.
void bound_next_puts(std::vector<Op>& ops) {
  constexpr int kPasses = 3;
  constexpr int kLongest = UINT8_MAX;
  ops.back().quiet = {kLongest, kLongest};
  for (int pass = 0; pass < kPasses; ++pass) {
    for (int at = static_cast<int>(ops.size()) - 2; at >= 0; --at) {
      Op& op = ops[at];
      const bool sends = op.action == Action::kSend || op.action == Action::kLoadSend;
      const int other = at + op.jump + (op.action == Action::kBranch ? 0 : 1);
      const int cycles = fits_only_p1(op) || op.action == Action::kNext ? 1 : 0;
      for (const int bus : {0, 1}) {
        const int after = std::min(ops[at + 1].quiet[bus], ops[other].quiet[bus]);
        op.quiet[bus] = sends && op.bus == bus ? 0 : std::min(after + cycles, kLongest);
      }
    }
  }
}

}  // namespace

std::vector<Op> decode(const Config& config, const Program& program, const Kernel& kernel,
                       std::span<const Address> arguments) {
  const int lanes = config.cpe.vector_lanes;
  std::vector<Op> ops;
  ops.reserve(kernel.code.size() + 1);
  for (const Instruction& instruction : kernel.code) {
    if (within(instruction.op, Opcode::kVInsert, Opcode::kVShuffle) &&
        (instruction.imm < 0 || instruction.imm >= lanes)) {
      throw InputError(place_of(program, kernel, ops.size()),
                       fmt::format("there is no lane {}: cpe.vector_lanes is {}", instruction.imm, lanes));
    }
    ops.push_back(decode_one(normalised(instruction), config.cpe, arguments));
  }
  ops.emplace_back();
  link_jumps(ops);
  for (std::size_t at = 0; at + 1 < ops.size(); ++at) {
    ops[at].leave_p1 = fits_only_p1(ops[at + 1]);
    ops[at].endless = ops[at].action == Action::kBranch && repeats_for_ever(&ops[at]);
  }
  bound_next_puts(ops);
  return ops;
}

}  // namespace swsim::cores
