// ONNX Runtime's DynamicQuantizeLSTM, step by step. It quantises the whole input once, and each state anew.
#include "sim/graph/ops/quantised.h"

namespace swsim {
namespace {

class QuantisedLstm {
 public:
  enum Slot { kSequence, kWeights, kRecurrence, kBiases, kLengths, kHidden, kCell, kPeepholes, kScales };

  QuantisedLstm(const Expansion& x, std::int64_t direction)
      : x_(x), direction_(direction), size_(x.count("hidden_size")) {
    const Shape state{x.draft.shape(kSequence)[1], size_};
    const auto initial = [&](int slot) {
      return x.draft.has_input(slot) ? own(slot) : x.op("ConstantOfShape", {}, {{"shape", state}});
    };
    hidden = x.reshape(initial(kHidden), state);
    cell = x.reshape(initial(kCell), state);
    recurrence_ = matrix(kRecurrence);
    const ValueId biases = own(kBiases);
    projected_ = x.add(dynamic_product(x, x.input(kSequence), matrix(kWeights)),
                       x.add(x.slice(biases, 0, 0, 4 * size_), x.slice(biases, 0, 4 * size_, 4 * size_)));
  }

  void step(std::int64_t time) {
    enum { kIn, kOut, kForget, kCandidate };
    const ValueId now = x_.reshape(x_.slice(projected_, 0, time, 1), {x_.shape(cell)[0], 4 * size_});
    const ValueId sums = x_.add(now, dynamic_product(x_, hidden, recurrence_));
    const auto gate = [&](int which) {
      return x_.op(which == kCandidate ? "Tanh" : "Sigmoid", {x_.slice(sums, 1, which * size_, size_)});
    };
    const ValueId kept = x_.op("Mul", {gate(kForget), cell});
    cell = x_.add(kept, x_.op("Mul", {gate(kIn), gate(kCandidate)}));
    hidden = x_.op("Mul", {gate(kOut), x_.op("Tanh", {cell})});
  }

  ValueId hidden = kAbsent;
  ValueId cell = kAbsent;

 private:
  /// This direction's share of an input.
  ValueId own(int slot) const {
    if (!x_.draft.has_input(slot)) return kAbsent;
    x_.draft.expect_rank(slot, slot == kBiases ? 2 : 1, 3);
    const Shape shape = x_.draft.shape(slot);
    return x_.reshape(x_.slice(x_.input(slot), 0, direction_, 1), Shape(shape.begin() + 1, shape.end()));
  }

  QuantisedValue matrix(int slot) const {
    const int scale = kScales + 2 * (slot - kWeights);
    return {own(slot), own(scale), own(scale + 1)};
  }

  const Expansion& x_;
  std::int64_t direction_;
  std::int64_t size_;
  QuantisedValue recurrence_;
  ValueId projected_ = kAbsent;  ///< [steps, batch, 4 * size]
};

void expand_quantised_lstm(const Expansion& x) {
  const Draft& d = x.draft;
  x.refuse_input(QuantisedLstm::kLengths, "sequence_lens");
  x.refuse_input(QuantisedLstm::kPeepholes, "P");
  d.expect_rank(0, 3, 3);
  const Shape shape = d.shape(0);
  if (shape[0] == 0 || shape[0] > kMaxNodes) d.fail(d.describe(0) + " has no steps, or too many to unroll");
  const std::int64_t directions = d.node.text("direction") == "bidirectional" ? 2 : 1;
  const Shape state{1, shape[1], x.count("hidden_size")};
  std::vector<ValueId> sequence(shape[0] * directions);
  std::vector<ValueId> last_hidden;
  std::vector<ValueId> last_cell;
  for (std::int64_t direction = 0; direction < directions; ++direction) {
    QuantisedLstm unit(x, direction);
    for (std::int64_t step = 0; step < shape[0]; ++step) {
      const std::int64_t time =
          direction == 1 || d.node.text("direction") == "reverse" ? shape[0] - 1 - step : step;
      unit.step(time);
      sequence[time * directions + direction] = x.reshape(unit.hidden, state);
    }
    last_hidden.push_back(x.reshape(unit.hidden, state));
    last_cell.push_back(x.reshape(unit.cell, state));
  }
  x.define(0, x.reshape(x.concat(sequence, 0), {shape[0], directions, state[1], state[2]}));
  x.define(1, x.concat(last_hidden, 0));
  x.define(2, x.concat(last_cell, 0));
}

}  // namespace

void add_runtime_lstm_operator(OperatorTable& table) {
  using namespace rule;
  table.push_back(quantised(
      expanded("com.microsoft.DynamicQuantizeLSTM", 3, 12, 3,
               {integer("hidden_size"), choice("direction", {"forward", "reverse", "bidirectional"}),
                only("input_forget", 0), refused("clip"), refused("activations")},
               expand_quantised_lstm)));
}

}  // namespace swsim
