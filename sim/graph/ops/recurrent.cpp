// LSTM, GRU and RNN.
#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "models/base/error.h"
#include "sim/graph/ops/loops.h"
#include "sim/graph/registry.h"

namespace swsim {
namespace {

/// The inputs of a canonical node.
enum RecurrentSlot {
  kSequence,
  kWeights,
  kRecurrence,
  kBiases,
  kInitialHidden,
  kInitialCell,
  kPeepholes,
  kLengths
};
constexpr int kLengthsSlot = 4;  ///< in ONNX

std::int64_t gate_count(const Node& node) {
  return node.op == "LSTM" ? 4 : node.op == "GRU" ? 3 : 1;
}

/// Runs a batch-first node as a time-first one between transposes.
void replace_batch_first(Draft& d) {
  const Attributes swap_leading = {{"perm", Ints{1, 0, 2}}};
  for (const int slot : {0, kInitialHidden + 1, kInitialCell + 1}) {
    if (d.has_input(slot)) d.convert_input(slot, "Transpose", swap_leading);
  }
  NodeSpec inner = d.spec;
  inner.inputs = d.node.inputs;
  inner.attributes.erase("layout");
  for (std::string& name : inner.outputs) {
    if (!name.empty()) name = d.builder.fresh_name(name.append("/time_first"));
  }
  d.replacement = d.builder.add(inner);
  for (std::size_t i = 0; i < d.replacement.size(); ++i) {
    if (d.replacement[i] == kAbsent) continue;
    const Attributes back = i == 0 ? Attributes{{"perm", Ints{2, 0, 1, 3}}} : swap_leading;
    d.replacement[i] =
        d.builder.add({"Transpose", {d.replacement[i]}, {d.spec.outputs[i]}, back, "", d.spec.place})[0];
  }
}

void check_lengths(const Node& node, const Tensor& lengths, std::int64_t steps) {
  for (const double length : lengths.data) {
    if (length >= 0 && length <= static_cast<double>(steps)) continue;
    throw InputError(node.place, fmt::format("sequence_lens holds {}; the range is 0 to {}", length, steps));
  }
}

/// Removes the lengths, and returns them unless every sequence is known to be whole.
ValueId take_sequence_lengths(Draft& d) {
  const Shape x = d.shape(kSequence);
  d.expect_type(kLengthsSlot, DataType::kInt);
  d.expect_shape(kLengthsSlot, {x[1]});
  const ValueId lengths = d.node.inputs[kLengthsSlot];
  d.node.inputs.erase(d.node.inputs.begin() + kLengthsSlot);
  const auto known = lengths == kAbsent ? nullptr : d.builder.known(lengths);
  if (!known) return lengths;
  check_lengths(d.node, *known, x[0]);
  return std::ranges::count(known->data, static_cast<double>(x[0])) == x[1] ? kAbsent : lengths;
}

void spell_out_activations(Draft& d, std::int64_t directions) {
  std::vector<std::string> defaults;
  for (std::int64_t direction = 0; direction < directions; ++direction) {
    if (d.node.op != "RNN") defaults.emplace_back("Sigmoid");
    defaults.insert(defaults.end(), d.node.op == "LSTM" ? 2 : 1, "Tanh");
  }
  std::vector<std::string> given = d.node.has("activations") ? d.node.texts("activations") : defaults;
  // RNN's own default lists two, whatever the direction.
  if (d.node.op == "RNN" && given.size() == 2) given.resize(directions);
  if (given.size() != defaults.size()) d.fail(fmt::format("'activations' needs {} entries", defaults.size()));
  d.set("activations", given);
}

void prepare_recurrent(Draft& d) {
  d.expect_rank(kSequence, 3, 3);
  if (d.node.integer("layout") != 0) return replace_batch_first(d);
  const ValueId lengths = take_sequence_lengths(d);
  d.expect_floating();
  if (lengths != kAbsent) {
    d.node.inputs.resize(kLengths, kAbsent);
    d.node.inputs.push_back(lengths);
  }
  d.expect_rank(kRecurrence, 3, 3);
  const Shape x = d.shape(kSequence);
  const std::int64_t directions = d.node.text("direction") == "bidirectional" ? 2 : 1;
  const std::int64_t hidden = d.shape(kRecurrence)[2];
  if (d.node.has("hidden_size") && d.node.integer("hidden_size") != hidden) {
    d.fail("mismatched shapes: hidden_size differs from the last axis of " + d.describe(kRecurrence));
  }
  const std::int64_t rows = gate_count(d.node) * hidden;
  const Shape state = {directions, x[1], hidden};
  d.expect_shape(kWeights, {directions, rows, x[2]});
  d.expect_shape(kRecurrence, {directions, rows, hidden});
  d.expect_shape(kBiases, {directions, 2 * rows});
  d.expect_shape(kInitialHidden, state);
  d.expect_shape(kInitialCell, state);
  d.expect_shape(kPeepholes, {directions, 3 * hidden});
  if (element_count(x) == 0) d.fail(d.describe(kSequence) + " is empty");
  d.set("hidden_size", hidden);
  spell_out_activations(d, directions);
  d.yield({x[0], directions, x[1], hidden});
  d.yield(state);
  if (d.node.op == "LSTM") d.yield(state);
}

/// One direction of one sequence.
class RecurrentCell {
 public:
  RecurrentCell(const Evaluation& e, std::int64_t direction, std::int64_t sequence)
      : e_(e),
        direction_(direction),
        size_(e.node.integer("hidden_size")),
        rows_(gate_count(e.node) * size_) {
    const std::int64_t start = (direction * e.x().shape[1] + sequence) * size_;
    for (std::int64_t j = 0; j < size_; ++j) {
      hidden.push_back(optional(kInitialHidden, start + j));
      cell.push_back(optional(kInitialCell, start + j));
    }
    const std::vector<std::string>& names = e.node.texts("activations");
    const std::int64_t count = std::ssize(names) / e.in[kWeights]->shape[0];
    for (std::int64_t i = 0; i < count; ++i)
      activations_.push_back(activation_named(names[direction * count + i]));
  }

  void step(const double* x) {
    const std::vector<double> from_input = project(kWeights, x);
    std::vector<double> sum = project(kRecurrence, hidden.data());
    if (e_.node.op == "GRU") return step_gru(from_input, sum);
    for (std::int64_t row = 0; row < rows_; ++row) sum[row] += from_input[row];
    if (e_.node.op == "LSTM") return step_lstm(sum);
    std::transform(sum.begin(), sum.end(), hidden.begin(), activations_[0]);
  }

  std::vector<double> hidden;
  std::vector<double> cell;

 private:
  using Activation = double (*)(double);

  static Activation activation_named(const std::string& name) {
    if (name == "Sigmoid") return loops::sigmoid;
    if (name == "Tanh") return [](double x) { return std::tanh(x); };
    return [](double x) { return loops::maximum(x, 0); };
  }

  double optional(std::size_t slot, std::int64_t index) const {
    return slot < e_.in.size() && e_.in[slot] != nullptr ? e_.in[slot]->data[index] : 0;
  }

  /// W v or R v, with its bias.
  std::vector<double> project(int slot, const double* vector) const {
    const Tensor& matrix = *e_.in[slot];
    const std::int64_t depth = matrix.shape[2];
    std::vector<double> result(rows_);
    for (std::int64_t row = 0; row < rows_; ++row) {
      const double* weights = &matrix.data[(direction_ * rows_ + row) * depth];
      double sum = optional(kBiases, (2 * direction_ + slot - kWeights) * rows_ + row);
      for (std::int64_t i = 0; i < depth; ++i) sum += weights[i] * vector[i];
      result[row] = sum;
    }
    return result;
  }

  void step_lstm(const std::vector<double>& sum) {
    for (std::int64_t j = 0; j < size_; ++j) {
      const auto gate = [&](int index) {
        return activations_[0](sum[index * size_ + j] +
                               optional(kPeepholes, (3 * direction_ + index) * size_ + j) * cell[j]);
      };
      cell[j] = gate(2) * cell[j] + gate(0) * activations_[1](sum[3 * size_ + j]);
      hidden[j] = gate(1) * activations_[2](cell[j]);
    }
  }

  void step_gru(const std::vector<double>& from_input, const std::vector<double>& from_hidden) {
    const auto gate = [&](std::int64_t row) { return activations_[0](from_input[row] + from_hidden[row]); };
    std::vector<double> after_reset = from_hidden;
    if (e_.node.integer("linear_before_reset") != 0) {
      for (std::int64_t j = 0; j < size_; ++j) after_reset[2 * size_ + j] *= gate(size_ + j);
    } else {
      std::vector<double> reset = hidden;
      for (std::int64_t j = 0; j < size_; ++j) reset[j] *= gate(size_ + j);
      after_reset = project(kRecurrence, reset.data());
    }
    for (std::int64_t j = 0; j < size_; ++j) {
      const double candidate = activations_[1](from_input[2 * size_ + j] + after_reset[2 * size_ + j]);
      hidden[j] = (1 - gate(j)) * candidate + gate(j) * hidden[j];
    }
  }

  const Evaluation& e_;
  std::int64_t direction_;
  std::int64_t size_;
  std::int64_t rows_;
  std::vector<Activation> activations_;
};

void evaluate_recurrent(const Evaluation& e) {
  const std::int64_t steps = e.x().shape[0];
  const std::int64_t batch = e.x().shape[1];
  const std::int64_t directions = e.in[kWeights]->shape[0];
  const auto store = [&](std::size_t output, std::int64_t row, const std::vector<double>& state) {
    if (output >= e.out.size() || e.out[output].data.empty()) return;
    std::copy(state.begin(), state.end(), e.out[output].data.begin() + row * std::ssize(state));
  };
  const Tensor* lengths = e.in.size() > kLengths ? e.in[kLengths] : nullptr;
  if (lengths != nullptr) check_lengths(e.node, *lengths, steps);
  for (std::int64_t direction = 0; direction < directions; ++direction) {
    const bool backwards = direction == 1 || e.node.text("direction") == "reverse";
    for (std::int64_t sequence = 0; sequence < batch; ++sequence) {
      const auto length = lengths == nullptr ? steps : static_cast<std::int64_t>(lengths->data[sequence]);
      // An empty sequence ends in zeros and not in its initial state, as in ONNX Runtime's LSTM and GRU.
      if (length == 0) continue;
      RecurrentCell unit(e, direction, sequence);
      for (std::int64_t step = 0; step < length; ++step) {
        const std::int64_t time = backwards ? length - 1 - step : step;
        unit.step(&e.x().data[(time * batch + sequence) * e.x().shape[2]]);
        store(0, (time * directions + direction) * batch + sequence, unit.hidden);
      }
      store(1, direction * batch + sequence, unit.hidden);
      store(2, direction * batch + sequence, unit.cell);
    }
  }
}

std::int64_t macs_of_recurrent(const Graph& graph, const Node& node) {
  const Shape& x = graph.shape(node.inputs[kSequence]);
  return capped_product(x[0] * x[1], element_count(graph.shape(node.inputs[kWeights])) +
                                         element_count(graph.shape(node.inputs[kRecurrence])));
}

void needs_of_recurrent(const NeedFlow& flow) {
  flow.require(kWeights, {.magnitude = 1, .fan_in = flow.graph.shape(flow.node.inputs[kSequence])[2]});
  // A contracting recurrence forgets rounding errors.
  flow.require(kRecurrence, {.magnitude = 0.5, .fan_in = flow.node.integer("hidden_size")});
  flow.require(kBiases, kSmallNeed);
  flow.require(kPeepholes, kSmallNeed);
  flow.require(kLengths, {.index_limit = flow.graph.shape(flow.node.inputs[kSequence])[0] + 1});
}

Operator recurrent(const char* name, int max_inputs, int max_outputs, std::vector<AttributeRule> rules) {
  using namespace rule;
  rules.insert(rules.end(),
               {integer("hidden_size"), choice("direction", {"forward", "reverse", "bidirectional"}),
                flag("layout"), choices("activations", {"Sigmoid", "Tanh", "Relu"}), refused("clip"),
                ignored("activation_alpha"), ignored("activation_beta"), ignored("output_sequence")});
  return {name,
          3,
          max_inputs,
          max_outputs,
          rules,
          prepare_recurrent,
          evaluate_recurrent,
          needs_of_recurrent,
          macs_of_recurrent};
}

}  // namespace

void add_recurrent_operators(OperatorTable& table) {
  table.push_back(recurrent("LSTM", 8, 3, {rule::only("input_forget", 0)}));
  table.push_back(recurrent("GRU", 6, 2, {rule::flag("linear_before_reset")}));
  table.push_back(recurrent("RNN", 6, 2, {}));
}

}  // namespace swsim
