// Issues the oldest ready step on each pipe, cycle by cycle. A step may overtake older ones only if they
// could still run in their given order afterwards without more registers, as in the banker's algorithm.
// So the oldest step can always issue, and scheduling never adds a spill.
#include <algorithm>
#include <limits>
#include <numeric>

#include "sim/codegen/pipes.h"
#include "sim/codegen/steps.h"

namespace swsim::codegen {
namespace {

/// How many waiting steps are looked at, which keeps the time linear in the block's size.
constexpr int kWindow = 96;
/// A load further ahead than this leaves a few registers for computations that could start sooner.
constexpr int kNearLoad = 12;
constexpr int kLeftByFarLoads = 2;

class ListScheduler {
 public:
  ListScheduler(const std::vector<Step>& steps, int registers, const CpeConfig& cpe)
      : steps_(steps), cpe_(cpe), registers_(registers), states_(steps.size()), waiting_(steps.size()) {
    std::iota(waiting_.begin(), waiting_.end(), 0);
    edges_.reserve(3 * steps.size());
    for (int step = 0; step < steps.size(); ++step) describe(step);
    for (int step = 0; step < steps.size(); ++step) {
      if (steps[step].takes_register()) note_last_reader(step);
    }
    order_fixed_registers();
  }

  std::vector<int> run() {
    while (issued_ < waiting_.size()) {
      wake_ = kNotYet;
      const int before = issued_;
      for (const int pipe : {0, 1}) {
        if (const int at = pick(pipe); at != kNoStep) issue(at);
      }
      now_ = issued_ > before ? now_ + 1 : wake_;
    }
    return std::move(waiting_);
  }

 private:
  static constexpr Cycles kNotYet = std::numeric_limits<Cycles>::max();

  struct Edge {
    int to;
    int next;  ///< the same step's edge to an older one
  };

  struct State {
    Cycles ready = 0;
    int blockers = 0;
    int edges = kNoStep;         ///< to the youngest of its readers
    int last_reader = kNoStep;   ///< the edge to the youngest that still waits
    int readers = 0;             ///< that still wait
    std::int8_t growth = 0;      ///< in live temporaries, if it runs after all older steps
    std::int8_t growth_now = 0;  ///< the same if it runs next
    std::int8_t pipe = 0;
    bool divides = false;
    bool loads = false;
    bool done = false;
  };

  template <class Visit>
  void for_each_source(int step, Visit visit) const {
    const auto& [a, b, c] = steps_[step].sources;
    if (a != kNoStep) visit(a);
    if (b != kNoStep && b != a) visit(b);
    if (c != kNoStep && c != a && c != b) visit(c);
  }

  void link(int from, int to) {
    edges_.push_back({to, states_[from].edges});
    states_[from].edges = static_cast<int>(edges_.size()) - 1;
    ++states_[to].blockers;
  }

  void describe(int step) {
    const Opcode op = steps_[step].instruction.op;
    State& state = states_[step];
    state.pipe = static_cast<std::int8_t>(pipe_of(op));
    state.divides = uses_divider(op);
    state.loads = instruction_info(op).role == Role::kLoad;
    state.growth = state.growth_now = steps_[step].takes_register() ? 1 : 0;
    for_each_source(step, [&](int source) {
      link(source, step);
      ++states_[source].readers;
    });
  }

  /// Credits the register of a value to the youngest step that reads it.
  void note_last_reader(int value) {
    State& state = states_[value];
    int edge = state.last_reader == kNoStep ? state.edges : state.last_reader;
    while (states_[edges_[edge].to].done) edge = edges_[edge].next;
    State& reader = states_[edges_[edge].to];
    if (edge != state.last_reader) --reader.growth;
    if (state.readers == 1) --reader.growth_now;
    state.last_reader = edge;
  }

  /// A write to an assigned register follows the reads of what it held.
  void order_fixed_registers() {
    std::array<int, kRegisters> writer{};
    writer.fill(kNoStep);
    for (int step = static_cast<int>(steps_.size()) - 1; step >= 0; --step) {
      const Instruction& instruction = steps_[step].instruction;
      for (const Reg reg : {instruction.a, instruction.b, instruction.c}) {
        if (reg == kTemporary || reg == kImmediate || reg == instruction.d || writer[reg] == kNoStep)
          continue;
        followers_.emplace_back(step, writer[reg]);
        ++states_[writer[reg]].blockers;
      }
      if (instruction.d != kTemporary && instruction.d != kZero) writer[instruction.d] = step;
    }
    std::reverse(followers_.begin(), followers_.end());
  }

  /// A position in `waiting_`. Loads go before stores, which can fill the end of the block.
  int pick(int pipe) {
    const int end = std::min(static_cast<int>(waiting_.size()), issued_ + kWindow);
    int store = kNoStep;
    int live = live_;
    int peak = live_;
    for (int at = issued_; at < end; ++at) {
      const State& state = states_[waiting_[at]];
      if (state.pipe == pipe && state.blockers == 0) {
        const Cycles ready = state.divides ? std::max(state.ready, divider_free_) : state.ready;
        const int reserve = state.loads && at - issued_ > kNearLoad ? kLeftByFarLoads : 0;
        if (ready > now_) {
          wake_ = std::min(wake_, ready);
        } else if (peak + state.growth_now + reserve <= registers_) {
          if (pipe == 0 || state.loads) return at;
          if (store == kNoStep) store = at;
        }
      }
      live += state.growth;
      peak = std::max(peak, live);
      if (store != kNoStep && peak >= registers_) break;
    }
    return store;
  }

  void issue(int at) {
    const int step = waiting_[at];
    std::rotate(waiting_.begin() + issued_, waiting_.begin() + at, waiting_.begin() + at + 1);
    ++issued_;
    State& state = states_[step];
    const Opcode op = steps_[step].instruction.op;
    state.done = true;
    live_ += state.growth_now;
    if (state.divides) divider_free_ = now_ + cpe_.divide_interval;
    for_each_source(step, [&](int source) {
      if (--states_[source].readers > 0 && steps_[source].takes_register()) note_last_reader(source);
    });
    const Cycles result = now_ + cpe_.latency_of(op);
    for (int edge = state.edges; edge != kNoStep; edge = edges_[edge].next) {
      State& successor = states_[edges_[edge].to];
      --successor.blockers;
      successor.ready = std::max(successor.ready, result);
    }
    for (auto follower = std::lower_bound(followers_.begin(), followers_.end(), std::pair(step, 0));
         follower != followers_.end() && follower->first == step; ++follower) {
      --states_[follower->second].blockers;
    }
  }

  const std::vector<Step>& steps_;
  const CpeConfig& cpe_;
  int registers_;
  std::vector<State> states_;
  std::vector<Edge> edges_;
  std::vector<std::pair<int, int>> followers_;  ///< a step, and one that overwrites what it reads
  std::vector<int> waiting_;                    ///< the issued steps, then the rest from the oldest on
  int issued_ = 0;
  int live_ = 0;
  Cycles now_ = 0;
  Cycles wake_ = 0;  ///< when a step that was passed over becomes ready
  Cycles divider_free_ = 0;
};

}  // namespace

std::vector<int> list_schedule(const std::vector<Step>& steps, int registers, const CpeConfig& cpe) {
  return ListScheduler(steps, registers, cpe).run();
}

}  // namespace swsim::codegen
