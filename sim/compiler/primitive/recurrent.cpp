// RNN, GRU and LSTM, step by step or as one Recurrence. The inputs of all steps are projected at once. In a
// step each gate is its own contraction of the same state, so that the gates can fuse as siblings with the
// maps after them.
#include <optional>

#include "models/base/error.h"
#include "sim/compiler/primitive/rules.h"
#include "sim/graph/training/step.h"

namespace swsim::lowering {
namespace {

constexpr std::int64_t kMostSteps = 16384;

enum RecurrentInput {
  kSequence,
  kInputWeights,
  kStateWeights,
  kBiases,
  kFirstHidden,
  kFirstCell,
  kPeepholes,
  kLengths
};

/// In place of one step's time.
constexpr std::int64_t kEveryStep = -1;

/// Each is [batch, hidden], or absent while it is zero. For every step at once it is [steps, batch, hidden].
struct RecurrentState {
  std::optional<Term> hidden;
  std::optional<Term> cell;
};

/// The weights of one direction.
class Direction {
 public:
  Direction(const Call& call, int index)
      : call_(call),
        index_(index),
        hidden_(call.node.integer("hidden_size")),
        gates_(static_cast<int>(call[kStateWeights].shape()[1] / hidden_)),
        resets_late_(call.node.op == "GRU" && call.node.integer("linear_before_reset") != 0),
        projected_(project()) {
    for (int gate = 0; gate < gates_; ++gate) {
      weights_.push_back(transpose(part(kStateWeights, gate), {1, 0}));
    }
  }

  RecurrentState first_state() const {
    const auto given = [&](int input) { return call_.has(input) ? std::optional(own(input)) : std::nullopt; };
    return {given(kFirstHidden), given(kFirstCell)};
  }

  RecurrentState step(std::int64_t time, const RecurrentState& state) const {
    if (gates_ == 4) return lstm_step(time, state);
    return {gates_ == 3 ? gru_step(time, state.hidden) : activate(0, gate_input(time, 0, state.hidden))};
  }

  /// The state after each step.
  RecurrentState every_step(bool backwards) const {
    Draft& draft = projected_.draft();
    const Shape shape{projected_.shape()[0], projected_.shape()[1], hidden_};
    const auto found = [&](const std::optional<Term>& first) {
      const Term start = first ? with_rank(*first, 3) : emit(draft, Scalar{0}, {}, {1, 1, 1}, draft.type);
      const Term state = emit(draft, State{}, {start}, shape, draft.type);
      draft[state.id()].constant = false;
      return state;
    };
    const auto closed = [&](const std::vector<Term>& pairs) {
      return emit(draft, Recurrence{backwards}, pairs, shape, draft.type);
    };
    const Term hidden = found(first_state().hidden);
    if (gates_ != 4) return {closed({hidden, step(kEveryStep, {hidden}).hidden.value_or(hidden)})};
    const Term cell = found(first_state().cell);
    const RecurrentState next = step(kEveryStep, {hidden, cell});
    const Term next_hidden = next.hidden.value_or(hidden);
    const Term next_cell = next.cell.value_or(cell);
    return {closed({hidden, next_hidden, cell, next_cell}), closed({cell, next_cell, hidden, next_hidden})};
  }

 private:
  /// This direction's share of an input.
  Term own(int input) const {
    const Shape& shape = call_[input].shape();
    return reshape(slice(call_[input], 0, index_, 1), Shape(shape.begin() + 1, shape.end()));
  }

  Term part(int input, int first, int gates = 1) const {
    return slice(own(input), 0, first * hidden_, gates * hidden_);
  }

  Term project() const {
    const Term products = matrix_product(call_[kSequence], transpose(own(kInputWeights), {1, 0}));
    if (!call_.has(kBiases)) return products;
    // The last gate's bias on the state is added by itself if the reset gate multiplies it.
    const Term on_state = part(kBiases, gates_, resets_late_ ? gates_ - 1 : gates_);
    return products + (part(kBiases, 0, gates_) + pad(on_state, {0}, {gates_ * hidden_}, 0));
  }

  Term gate_input(std::int64_t time, int gate, const std::optional<Term>& hidden) const {
    const Term all = slice(projected_, 2, gate * hidden_, hidden_);
    const Term input = time == kEveryStep ? all : reshape(slice(all, 0, time, 1), {all.shape()[1], hidden_});
    return hidden ? matrix_product(*hidden, weights_[gate]) + input : input;
  }

  Term activate(int function, Term x) const {
    const std::string& name = call_.node.texts("activations")[index_ * std::max(1, gates_ - 1) + function];
    if (name == "Sigmoid") return sigmoid(x);
    return name == "Tanh" ? tanh(x) : relu(x);
  }

  RecurrentState lstm_step(std::int64_t time, const RecurrentState& state) const {
    enum { kIn, kOut, kForget, kCandidate };
    const auto gate = [&](int which, const std::optional<Term>& cell) {
      const Term input = gate_input(time, which, state.hidden);
      return activate(0, cell && call_.has(kPeepholes) ? input + *cell * part(kPeepholes, which) : input);
    };
    Term cell = gate(kIn, state.cell) * activate(1, gate_input(time, kCandidate, state.hidden));
    if (state.cell) cell = cell + gate(kForget, state.cell) * *state.cell;
    return {gate(kOut, cell) * activate(2, cell), cell};
  }

  Term gru_step(std::int64_t time, const std::optional<Term>& hidden) const {
    enum { kUpdate, kReset, kCandidate };
    const Term update = activate(0, gate_input(time, kUpdate, hidden));
    const Term reset = activate(0, gate_input(time, kReset, hidden));
    Term input =
        gate_input(time, kCandidate, hidden && !resets_late_ ? std::optional(reset * *hidden) : std::nullopt);
    if (resets_late_ && (hidden || call_.has(kBiases))) {
      const Term product = hidden ? matrix_product(*hidden, weights_[kCandidate]) : 0.0;
      input = input + reset * (product + (call_.has(kBiases) ? part(kBiases, gates_ + kCandidate) : 0.0));
    }
    const Term candidate = activate(1, input);
    return hidden ? candidate + update * (*hidden - candidate) : candidate - update * candidate;
  }

  const Call& call_;
  int index_;
  std::int64_t hidden_;
  int gates_;
  bool resets_late_;
  Term projected_;             ///< [steps, batch, gates * hidden]
  std::vector<Term> weights_;  ///< on the state, for each gate
};

/// `fresh` in the sequences that reach `time`, and `old` in the others.
std::optional<Term> where_reached(const Call& call, std::int64_t time, const std::optional<Term>& fresh,
                                  const std::optional<Term>& old = {}) {
  if (!fresh || !call.has(kLengths)) return fresh;
  const Term lengths = transpose(call[kLengths], {0, View::kNone});
  return select(less(static_cast<double>(time), lengths), *fresh, old.value_or(0.0));
}

bool runs_backwards(const Node& node, int direction) {
  return direction == 1 || node.text("direction") == "reverse";
}

Term rolled(const Call& call) {
  std::vector<Term> sequences;
  std::vector<Term> last_hidden;
  std::vector<Term> last_cell;
  for (int index = 0; index < call[kInputWeights].shape()[0]; ++index) {
    const bool backwards = runs_backwards(call.node, index);
    const RecurrentState states = Direction(call, index).every_step(backwards);
    const std::int64_t last = backwards ? 0 : call[kSequence].shape()[0] - 1;
    if (states.hidden) sequences.push_back(transpose(*states.hidden, {0, View::kNone, 1, 2}));
    if (states.hidden) last_hidden.push_back(slice(*states.hidden, 0, last, 1));
    if (states.cell) last_cell.push_back(slice(*states.cell, 0, last, 1));
  }
  call.define(1, concat(last_hidden, 0));
  if (!last_cell.empty()) call.define(2, concat(last_cell, 0));
  return concat(sequences, 1);
}

Term recurrent(const Call& call) {
  if (const Draft& draft = call[kSequence].draft(); draft.options.rolled.contains(draft.node))
    return rolled(call);
  const std::int64_t steps = call[kSequence].shape()[0];
  const int directions = static_cast<int>(call[kInputWeights].shape()[0]);
  if (steps > kMostSteps) {
    throw InputError(call.node.place, call.node.op + " has " + std::to_string(steps) +
                                          " steps; the limit is " + std::to_string(kMostSteps));
  }
  std::vector<Term> sequence(steps * directions, 0.0);
  std::vector<Term> last_hidden;
  std::vector<Term> last_cell;
  for (int index = 0; index < directions; ++index) {
    const Direction direction(call, index);
    const bool backwards = runs_backwards(call.node, index);
    RecurrentState state = direction.first_state();
    for (std::int64_t step = 0; step < steps; ++step) {
      const std::int64_t time = backwards ? steps - 1 - step : step;
      const RecurrentState next = direction.step(time, state);
      state = {where_reached(call, time, next.hidden, state.hidden),
               where_reached(call, time, next.cell, state.cell)};
      sequence[time * directions + index] = with_rank(*where_reached(call, time, next.hidden), 3);
    }
    // An empty sequence ends in zeros.
    last_hidden.push_back(with_rank(*where_reached(call, 0, state.hidden), 3));
    if (state.cell) last_cell.push_back(with_rank(*where_reached(call, 0, state.cell), 3));
  }
  call.define(1, concat(last_hidden, 0));
  if (!last_cell.empty()) call.define(2, concat(last_cell, 0));
  return concat(sequence, 0);
}

}  // namespace

Rules recurrent_rules() {
  return {{"GRU", recurrent}, {"LSTM", recurrent}, {"RNN", recurrent}};
}

}  // namespace swsim::lowering

namespace swsim {

bool can_roll(const Graph& graph, const Node& node) {
  if (node.op != "LSTM" && node.op != "GRU" && node.op != "RNN") return false;
  const bool has_lengths =
      lowering::kLengths < node.inputs.size() && node.inputs[lowering::kLengths] != kAbsent;
  return !is_step(graph) && !has_lengths && graph.shape(node.inputs[0])[0] > 1 &&
         node.integer("hidden_size") > 1;
}

}  // namespace swsim
