#include "models/cpe/flow.h"

#include <algorithm>
#include <utility>

#include "models/cpe/pipeline.h"

namespace swsim::cores {
namespace {

bool only_waits(const std::vector<Op>& ops, int first, int last) {
  std::uint64_t written = 0;
  std::uint64_t read_first = 0;
  bool loads = false;
  for (int at = first; at <= last; ++at) {
    const Op& op = ops[at];
    const bool leaves = op.action == Action::kBranch && op.imm > last;
    if (at < last && !leaves && op.action != Action::kAdd && op.action != Action::kScalar &&
        op.action != Action::kLoad && op.opcode != Opcode::memb)
      return false;
    for (const Reg reg : {op.a, op.b, op.c}) read_first |= (std::uint64_t{1} << reg) & ~written;
    written |= std::uint64_t{1} << op.d;
    loads = loads || op.action == Action::kLoad;
  }
  return loads && (read_first & written) == 0;
}

/// Issues a few iterations that go round again.
void time_poll(const std::vector<Op>& ops, const CpeConfig& cpe, Poll& poll) {
  constexpr int kIterations = 3;
  Pipeline pipeline;
  std::array<Cycles, kDecodedRegisters> ready{};
  Cycles start = 0;
  for (int iteration = 0; iteration < kIterations; ++iteration) {
    const Cycles previous = start;
    bool loaded = false;
    for (int at = poll.first; at <= poll.last; ++at) {
      const Op& op = ops[at];
      const Cycles operands = std::max({ready[op.a], ready[op.b], ready[op.c], ready[op.d]});
      const Cycles time = op.fits_only_p1() ? pipeline.issue_p1(operands)
                                            : pipeline.issue_either(operands, ops[at + 1].fits_only_p1());
      ready[op.d] = time + op.latency;
      if (at == poll.first) start = time;
      if (op.action == Action::kLoad && !std::exchange(loaded, true))
        poll.lead = static_cast<std::int16_t>(time - start);
      if (op.branches()) pipeline.hold(time + 1 + (at == poll.last ? cpe.taken_branch : 0));
    }
    poll.period = static_cast<std::int32_t>(start - previous);
  }
}

void link_loops(std::vector<Op>& ops) {
  std::vector<int> open;
  for (int at = 0; at < std::ssize(ops); ++at) {
    if (ops[at].action == Action::kLoop) open.push_back(at);
    if (ops[at].action != Action::kLeave) continue;
    Op& loop = ops[open.back()];
    loop.jump = at - open.back();
    ops[at].jump = -loop.jump;
    if (loop.a != kZero) ops[at - 1].action = Action::kNext;
    open.pop_back();
  }
}

/// Whether nothing in the code that a backward branch repeats leaves it or changes the branch's condition.
bool repeats_for_ever(const Op* branch) {
  constexpr int kLongestSearch = 1000;
  if (branch->jump > 0 || branch->jump < -kLongestSearch || branch->opcode == Opcode::bsr) return false;
  const Op* const first = branch + branch->jump;
  return std::none_of(first, branch, [&](const Op& op) {
    return op.d == branch->a || op.action == Action::kIndirectJump ||
           (op.branches() && (&op + op.jump < first || &op + op.jump > branch));
  });
}

/// Each pass can only raise the bounds, and they are valid after any number of passes.
void bound_next_puts(std::vector<Op>& ops) {
  constexpr int kPasses = 3;
  constexpr int kLongest = UINT8_MAX;
  ops.back().quiet = {kLongest, kLongest};
  for (int pass = 0; pass < kPasses; ++pass) {
    for (int at = static_cast<int>(ops.size()) - 2; at >= 0; --at) {
      Op& op = ops[at];
      if (op.action == Action::kIndirectJump) continue;
      const bool sends = op.action == Action::kSend || op.action == Action::kLoadSend;
      const int other = at + (op.branches() ? op.jump : 1);
      for (const int bus : {0, 1}) {
        const int after = std::min(ops[at + 1].quiet[bus], ops[other].quiet[bus]);
        op.quiet[bus] = sends && op.bus == bus ? 0 : std::min(after + (op.fits_only_p1() ? 1 : 0), kLongest);
      }
    }
  }
}

}  // namespace

std::vector<Poll> find_polls(const std::vector<Op>& ops, const CpeConfig& cpe) {
  constexpr int kLongest = 16;
  std::vector<Poll> polls;
  for (int last = 0; last < std::ssize(ops); ++last) {
    const Op& branch = ops[last];
    if (!branch.branches() || branch.opcode == Opcode::bsr || branch.imm >= last ||
        branch.imm < last - kLongest)
      continue;
    Poll poll{static_cast<int>(branch.imm), last};
    if (!only_waits(ops, poll.first, last)) continue;
    time_poll(ops, cpe, poll);
    polls.push_back(poll);
  }
  return polls;
}

void study_flow(std::vector<Op>& ops) {
  link_loops(ops);
  bool next_needs_p1 = false;
  for (auto op = ops.rbegin(); op != ops.rend(); ++op) {
    if (!op->is_instruction()) continue;
    op->leave_p1 = std::exchange(next_needs_p1, op->fits_only_p1());
    op->endless = op->branches() && repeats_for_ever(&*op);
  }
  bound_next_puts(ops);
}

}  // namespace swsim::cores
