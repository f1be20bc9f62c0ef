#include "models/cpe/flow.h"

#include <algorithm>
#include <bitset>
#include <map>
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

bool has_rounds(const Op* loop) {
  if (loop->action != Action::kLoop || loop->steady || loop->a == kZero) return false;
  const Op* const end = loop + loop->jump;
  const auto fits = [&](const Op& op) {
    if (op.branches()) return op.d == kSinkRegister && &op + op.jump > loop && &op + op.jump < end;
    if (op.accesses_vector() && op.lanes == Lanes::kOne) return false;
    return !op.writes_memory() &&
           (op.computes_integer() || op.accesses_vector() || op.action == Action::kVector ||
            op.action == Action::kGet || op.action == Action::kFetch);
  };
  return std::all_of(loop + 1, end, fits) &&
         std::any_of(loop, end, [](const Op& op) { return op.action == Action::kLoadSend; });
}

/// What a counted block that ends in `branch` adds to its counter, or 0 if it is none. Its integers and its
/// vectors must keep to registers of their own.
std::int64_t step_of_block(const Op* branch) {
  if (branch->action != Action::kBranch || branch->opcode != Opcode::bne || branch->jump >= 0) return 0;
  const auto bit = [](Reg reg) { return std::uint64_t{1} << reg; };
  std::uint64_t integers = 0;
  std::uint64_t vectors = 0;
  std::int64_t step = 0;
  for (const Op* op = branch - 1; op >= branch + branch->jump; --op) {
    if (op->d == branch->a) {
      if (step != 0 || op->action != Action::kAdd || op->a != op->d || op->b != kZero || op->imm == 0)
        return 0;
      step = op->imm;
    }
    if (op->computes_integer()) {
      integers |= bit(op->a) | bit(op->b) | bit(op->c) | bit(op->d);
    } else if (op->accesses_vector() || op->action == Action::kVector || op->action == Action::kGet) {
      integers |= op->accesses_vector() ? bit(op->a) : 0;
      vectors |= bit(op->d);
    } else if (op->action != Action::kFetch) {
      return 0;
    }
  }
  return (integers & vectors & ~bit(kSinkRegister)) == 0 && step >= INT16_MIN && step <= INT16_MAX ? step : 0;
}

/// Follows which registers, and which words at fixed addresses, can differ between a loop's iterations.
class UniformityProof {
 public:
  explicit UniformityProof(const Op* loop) : loop_(loop), states_(loop->jump + 1) {}

  bool holds() {
    State& entry = states_[1];
    for (const Op* op = loop_; op != loop_ + loop_->jump; ++op) {
      if (op->action == Action::kStore && (op->a != kZero || op->size != 8 || words_.size() == kMostWords))
        return false;
      if (op->action == Action::kStore)
        entry.carried.set(words_.try_emplace(op->imm / 8, kDecodedRegisters + words_.size()).first->second);
      entry.carried.set(op->d);
    }
    entry.carried.reset(loop_->a);
    entry.counted.set(loop_->a);
    do {
      again_ = false;
      // The last op is the branch that closes the loop.
      for (int at = 1; at < loop_->jump - 1; ++at) {
        if (!step(at)) return false;
      }
    } while (again_);
    return true;
  }

 private:
  static constexpr int kMostWords = 64;
  using Places = std::bitset<kDecodedRegisters + kMostWords>;
  struct State {
    Places counted;  ///< follows from the loop's counter
    Places carried;  ///< from an earlier iteration, or from who knows where
  };

  bool step(int at) {
    const Op& op = loop_[at];
    State state = states_[at];
    const auto varies = [&](Reg reg) { return state.counted[reg] || state.carried[reg]; };
    const bool accesses =
        op.action >= Action::kLoad && op.action <= Action::kLoadSend && op.action != Action::kSend;
    if (op.action >= Action::kIndirectJump && op.action != Action::kBarrier && op.action != Action::kFetch &&
        op.action != Action::kLoop && op.action != Action::kLeave)
      return false;
    if ((accesses && state.carried[op.a]) || (op.action == Action::kSend && varies(op.b))) return false;
    if ((op.branches() || op.action == Action::kBarrier || op.action == Action::kLoop) &&
        (varies(op.a) || varies(op.b)))
      return false;

    const auto word = op.a == kZero ? words_.find(op.imm / 8) : words_.end();
    const bool stores = op.action == Action::kStore;
    const std::size_t from = op.action == Action::kLoad && word != words_.end() ? word->second : op.b;
    const std::size_t to = stores ? word->second : op.d;
    state.counted[to] = state.counted[op.a] || state.counted[from] || state.counted[op.c];
    state.carried[to] =
        !op.computes_integer() || state.carried[op.a] || state.carried[from] || state.carried[op.c];
    if (op.action != Action::kJump) merge(state, at + 1);
    if (!op.branches()) return true;
    if (at + op.jump < 1 || at + op.jump >= loop_->jump) return false;
    again_ = (merge(state, at + op.jump) && op.jump <= 0) || again_;
    return true;
  }

  /// Returns whether that added anything.
  bool merge(const State& state, int at) {
    const State before = states_[at];
    states_[at] = {before.counted | state.counted, before.carried | state.carried};
    return states_[at].counted != before.counted || states_[at].carried != before.carried;
  }

  const Op* loop_;
  std::vector<State> states_;                  ///< before each op
  std::map<std::int64_t, std::size_t> words_;  ///< those that the loop stores to, and their places
  bool again_ = false;
};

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

LoopFacts study_loop(const Op* loop) {
  std::uint64_t written = 0;
  for (const Op* op = loop; op != loop + loop->jump; ++op) written |= std::uint64_t{1} << op->d;
  LoopFacts facts{.stepped = written};
  const Op* skippable_until = loop;
  for (const Op* op = loop; op != loop + loop->jump; ++op) {
    const bool steps = (op->action == Action::kAdd || op->opcode == Opcode::subl) && op->a == op->d &&
                       (written >> op->b & 1) == 0;
    if (op->branches() && op->action != Action::kNext)
      skippable_until = std::max(skippable_until, op + op->jump);
    if (!steps || op < skippable_until) facts.stepped &= ~(std::uint64_t{1} << op->d);
    facts.stores = facts.stores || (op->writes_memory() && op->space != Space::kMemory);
  }
  return facts;
}

std::vector<const Op*> integer_work(const Op* branch) {
  std::vector<const Op*> work;
  for (const Op* op = branch + branch->jump; op != branch; ++op) {
    if (op->computes_integer() || op->accesses_vector()) work.push_back(op);
  }
  return work;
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
  for (Op& op : ops) {
    op.in_rounds = has_rounds(&op);
    const std::int64_t step = step_of_block(&op);
    if (step != 0) op.latency = static_cast<std::int16_t>(step);
    op.uniform = step != 0 ||
                 (op.action == Action::kLoop && op.steady && op.a != kZero && UniformityProof(&op).holds());
  }
}

}  // namespace swsim::cores
