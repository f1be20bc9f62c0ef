#include "models/cpe/decode.h"

#include <algorithm>
#include <stdexcept>
#include <utility>

#include "models/cpe/flow.h"

namespace swsim::cores {
namespace {

Action action_of_access(const InstructionInfo& info) {
  const bool loads = info.role == Role::kLoad;
  if (info.lanes == Lanes::kLow || info.lanes == Lanes::kHigh)
    return loads ? Action::kPartLoad : Action::kPartStore;
  if (info.lanes == Lanes::kOne && info.stored < Stored::kSingle)
    return loads ? Action::kLoad : Action::kStore;
  return loads ? Action::kVectorLoad : Action::kVectorStore;
}

Action action_of_operation(const InstructionInfo& info) {
  using enum Opcode;
  const Opcode op = info.op;
  if (info.unit == ExecutionUnit::kDivide) return Action::kDivide;
  if (op == vinsf || op == vinsw || op == vextf || op == vextw || op == vfmov) return Action::kMoveLanes;
  if (info.role == Role::kVector) return Action::kVector;
  return info.pipe == Pipe::kP0 ? Action::kScalarOnP0 : Action::kScalar;
}

Action action_of(const InstructionInfo& info) {
  // clang-format off
  switch (info.role) {
    case Role::kScalar: case Role::kVector: return action_of_operation(info);
    case Role::kLoad: case Role::kStore: return action_of_access(info);
    case Role::kLoadAndSend: return Action::kLoadSend;
    case Role::kFetchAndAdd: return Action::kFetchAndAdd;
    case Role::kPut: return Action::kSend;
    case Role::kGet: return Action::kGet;
    case Role::kBarrier: return Action::kBarrier;
    case Role::kDma: return Action::kDma;
    case Role::kReadControl: return Action::kReadControl;
    case Role::kNothing: return Action::kMoveOnP1;
    case Role::kBranch: return Action::kBranch;
    case Role::kJump: return Action::kJump;
    case Role::kIndirectJump: return Action::kIndirectJump;
  }
  // clang-format on
  throw std::logic_error("an instruction has a role that no core knows");
}

/// The many spellings of d = a + b + imm become one, whose addresses `fast` mode can follow.
void decode_addition(Op& op, const Instruction& in) {
  using enum Opcode;
  const bool subtracts = in.op == subl && in.b == kImmediate;
  const bool moves = in.op == mov || ((in.op == bis || in.op == or_) && in.a == kZero);
  if (in.op != addl && in.op != ldi && in.op != ldih && in.op != nop && !subtracts && !moves) return;
  op.action = Action::kAdd;
  op.imm = in.op == ldih ? in.imm * 65536 : subtracts ? -in.imm : in.imm;
}

void decode_access(Op& op, int lanes) {
  const int element = bytes_of(op.stored);
  const bool one = op.lanes == Lanes::kOne || op.lanes == Lanes::kEvery;
  op.size = one ? element : lanes * lane_bytes(op.stored);
  op.misaligned = (op.lanes == Lanes::kWhole ? op.size : element) - 1;
}

Op decode_one(const Instruction& in, const CpeConfig& cpe, int lanes, std::span<const Address> arguments) {
  Op op{.d = in.d == kZero ? kSinkRegister : in.d,
        .a = in.a,
        .b = in.b == kImmediate ? kZero : in.b,
        .c = in.c == kImmediate ? kZero : in.c,
        .opcode = in.op,
        .space = in.space,
        .format1 = in.format1,
        .steady = in.steady,
        .detail = in.step,
        .imm = in.imm};
  if (!is_real(in.op)) {
    op.action = in.op == Opcode::kLoopNote ? Action::kLoop : Action::kLeave;
    return op;
  }
  const InstructionInfo& info = instruction_info(in.op);
  op.action = action_of(info);
  op.bus = static_cast<std::uint8_t>(info.bus);
  op.stored = info.stored;
  op.lanes = info.lanes;
  // A result that goes nowhere keeps nothing waiting.
  if (in.d != kZero) op.latency = static_cast<std::int16_t>(cpe.latency_of(in.op));
  if (info.accesses()) decode_access(op, lanes);
  decode_addition(op, in);
  if (in.op == Opcode::rcsr && in.imm <= kColumnCsr) {
    op.action = Action::kMoveOnP1;
    op.a = kPositionRegisters + std::exchange(op.imm, 0);
  }
  if (in.op == Opcode::ldl && in.a == kArgumentsRegister) {
    op.action = Action::kMoveOnP1;
    op.imm = arguments[in.imm / 8];
  }
  return op;
}

}  // namespace

DecodedKernel::DecodedKernel(const Config& config, const Program& program, const Kernel& kernel,
                             std::span<const Address> arguments, std::span<const int> hooks)
    : machine_(expand_macros(config, program, kernel)), written_size_(kernel.code.size()) {
  lay_out(config, arguments, hooks);
  study_flow(ops);
  tally();
  for (const Op& op : ops) {
    if (op.action == Action::kLoop && op.steady) facts_[index_of(&op)] = study_loop(&op);
  }
}

void DecodedKernel::lay_out(const Config& config, std::span<const Address> arguments,
                            std::span<const int> hooks) {
  const std::vector<Instruction>& code = machine_.code;
  std::vector<Op> plain;
  plain.reserve(code.size());
  for (const Instruction& instruction : code)
    plain.push_back(decode_one(instruction, config.cpe, lanes(), arguments));
  const std::vector<Poll> polls = find_polls(plain, config.cpe);
  auto poll = polls.begin();

  const int in_line = static_cast<int>(config.cpe.fetch.line / kInstructionBytes);
  std::vector<int> firsts;  // by instruction or note
  ops.reserve(code.size() + code.size() / in_line + hooks.size() + polls.size() + 2);
  int number = 0;
  const auto add = [&](Op op) {
    op.number = number;
    op.mark = static_cast<std::uint16_t>(std::min<std::size_t>(ops.size(), UINT16_MAX));
    ops.push_back(op);
    origins_.push_back(static_cast<int>(firsts.size()) - 1);
  };
  for (int at = 0; at <= std::ssize(code); ++at) {
    firsts.push_back(static_cast<int>(ops.size()));
    if (std::ssize(entries_) == number) entries_.push_back(firsts.back());
    if (at == std::ssize(code)) break;
    const Op& op = plain[at];
    // Only a return ends a loop that lies just before its target.
    if (op.action == Action::kLeave && code[at - 1].op != Opcode::bsr && code[at - 1].op != Opcode::call)
      entries_.pop_back();
    if (op.is_instruction() && number % in_line == 0) add(Op{.action = Action::kFetch});
    if (std::ranges::binary_search(hooks, at)) add(Op{.action = Action::kHook});
    if (poll != polls.end() && poll->first == at) {
      add(Op{.action = Action::kPoll, .latency = poll->lead, .detail = poll->period, .imm = poll->last});
      ++poll;
    }
    add(op);
    number += op.is_instruction() ? 1 : 0;
    registers_ = std::max(registers_, code[at].d + 1);
  }
  add(Op{});
  firsts.push_back(static_cast<int>(ops.size()));

  for (int at = 0; at < std::ssize(ops); ++at) {
    Op& op = ops[at];
    if (op.branches()) op.jump = firsts[std::exchange(op.imm, 0)] - at;
    if (op.action != Action::kPoll) continue;
    op.jump = firsts[std::exchange(op.imm, 0) + 1] - 1 - at;
    for (int inside = at + 1; inside < at + op.jump; ++inside)
      ops[inside].polled = ops[inside].d >= kRegisters;
  }
}

void DecodedKernel::tally() {
  Counters counts;
  for (const Op& op : ops) {
    if (index_of(&op) % kCheckpointEvery == 0) checkpoints_.push_back(counts);
    accesses_before_.push_back(static_cast<std::int32_t>(counts[Counters::kLdmBusy]));
    if (op.is_instruction()) count_issue(instruction_info(op.opcode), counts);
  }
  for (Op& op : ops) {
    if (!op.branches()) continue;
    Counters skipped;
    count_before(&op + 1, skipped);
    count_before(&op + op.jump, skipped, -1);
    op.detail = static_cast<std::int32_t>(skips_.size());
    for (int slot = 0; slot < kMostStatistics; ++slot) {
      if (skipped.values[slot] != 0)
        skips_.push_back({slot, static_cast<std::int32_t>(skipped.values[slot])});
    }
    skips_.emplace_back();
  }
}

void DecodedKernel::count_before(const Op* op, Counters& counts, int times) const {
  const int checkpoint = index_of(op) / kCheckpointEvery;
  Counters before = checkpoints_[checkpoint];
  for (const Op* earlier = &ops[checkpoint * kCheckpointEvery]; earlier != op; ++earlier) {
    if (earlier->is_instruction()) count_issue(instruction_info(earlier->opcode), before);
  }
  counts.add(before, times);
}

std::size_t DecodedKernel::source_of(const Op* op) const {
  const std::size_t origin = origins_[index_of(op)];
  return origin < machine_.sources.size() ? machine_.sources[origin] : written_size_;
}

const Op* DecodedKernel::op_at(Address address) const {
  if (address < base || address % kInstructionBytes != 0 || address > base + bytes()) return nullptr;
  return &ops[entries_[(address - base) / kInstructionBytes]];
}

}  // namespace swsim::cores
