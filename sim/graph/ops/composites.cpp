// ONNX's operators that are a few others.
#include <algorithm>
#include <cmath>

#include "sim/graph/ops/expansion.h"
#include "sim/graph/ops/loops.h"

namespace swsim {
namespace {

/// The classes lie along axis 1, and the targets and the classes' weights are the node's later inputs.
void define_loss(const Expansion& x, ValueId log_probabilities) {
  const Draft& d = x.draft;
  d.expect_rank(0, 2, kMaxRank);
  Shape samples = d.shape(0);
  d.expect_shape(2, {samples[1]});
  Shape column = samples;
  column[1] = 1;
  samples.erase(samples.begin() + 1);
  d.expect_shape(1, samples);
  d.expect_type(1, DataType::kInt);
  const ValueId ignored = d.node.has("ignore_index")
                              ? x.op("Equal", {x.input(1), x.whole(d.node.integer("ignore_index"))})
                              : kAbsent;
  const auto unless_ignored = [&](ValueId value, ValueId zero) {
    return ignored == kAbsent ? value : x.op("Where", {ignored, zero, value});
  };
  const ValueId targets = unless_ignored(x.input(1), x.whole(0));
  const ValueId picked =
      x.op("GatherElements", {log_probabilities, x.reshape(targets, column)}, {{"axis", std::int64_t{1}}});
  const ValueId weights = d.has_input(2) ? x.op("Gather", {x.input(2), targets}) : x.real(1);
  ValueId losses = x.op("Neg", {x.reshape(picked, samples)});
  if (d.has_input(2)) losses = x.op("Mul", {losses, weights});
  losses = unless_ignored(losses, x.real(0));
  const std::string& reduction = d.node.text("reduction");
  if (reduction == "none") return x.define(0, losses);
  const Attributes whole = {{"keepdims", std::int64_t{0}}};
  const bool averages = reduction == "mean";
  if (averages && ignored == kAbsent && !d.has_input(2))
    return x.define(0, x.op("ReduceMean", {losses}, whole));
  const ValueId sum = x.op("ReduceSum", {losses}, whole);
  x.define(
      0, averages ? x.op("Div", {sum, x.op("ReduceSum", {unless_ignored(weights, x.real(0))}, whole)}) : sum);
}

void expand_cross_entropy(const Expansion& x) {
  x.draft.expect_rank(0, 2, kMaxRank);
  const ValueId log_probabilities = x.op("LogSoftmax", {x.input(0)}, {{"axis", std::int64_t{1}}});
  define_loss(x, log_probabilities);
  x.define(1, log_probabilities);
}

void expand_lp_normalization(const Expansion& x) {
  const Node& node = x.draft.node;
  const ValueId norm = x.op(node.integer("p") == 1 ? "ReduceL1" : "ReduceL2", {x.input(0)},
                            {{"axes", Ints{node.integer("axis")}}});
  x.define(0, x.op("Div", {x.input(0), x.op("Where", {x.op("Equal", {norm, x.real(0)}), x.real(1), norm})}));
}

void expand_lp_pool(const Expansion& x) {
  const Draft& d = x.draft;
  const double p = d.node.real("p");
  if (!(p > 0)) d.fail("'p' must be positive");
  d.expect_rank(0, 3, kMaxRank);
  const ValueId powers = x.op("Pow", {x.op("Abs", {x.input(0)}), x.real(p)});
  ValueId sum = kAbsent;
  if (d.node.has("kernel_shape")) {
    Attributes window = x.attributes_for("AveragePool");
    window["count_include_pad"] = std::int64_t{1};
    sum = x.op("AveragePool", {powers}, window);
    sum = x.scaled(sum, static_cast<double>(element_count(d.node.integers("kernel_shape"))));
  } else {
    sum = x.op("ReduceSum", {powers}, {{"axes", loops::sequence(2, d.rank(0))}});
  }
  x.define(0, x.op("Pow", {sum, x.real(1 / p)}));
}

void expand_centre_crop(const Expansion& x) {
  Draft& d = x.draft;
  const Ints sizes = d.take_required_integers("shape", 1);
  const Ints axes =
      d.node.has("axes") ? d.axes(d.node.integers("axes"), d.rank(0)) : loops::sequence(0, d.rank(0));
  if (sizes.size() != axes.size()) d.fail("'shape' needs one entry for each axis");
  check_shape(sizes, d.node.place);
  Ints pads(2 * axes.size());
  for (std::size_t i = 0; i < axes.size(); ++i) {
    const std::int64_t growth = sizes[i] - d.shape(0)[axes[i]];
    pads[i] = growth / 2;
    pads[axes.size() + i] = growth - pads[i];
  }
  x.define(0, x.op("Pad", {x.input(0)}, {{"pads", pads}, {"axes", axes}}));
}

void expand_eye(const Expansion& x) {
  const Draft& d = x.draft;
  d.expect_rank(0, 2, 2);
  const ValueId diagonals = x.op("Sub", {x.positions(d.shape(0)[1]), x.positions(d.shape(0)[0], 1)});
  std::string type = is_floating(d.type(0)) ? "float" : type_text(d.type(0));
  if (d.node.has("dtype")) {
    // ONNX's numbers for FLOAT, FLOAT16, DOUBLE and BFLOAT16, and for BOOL.
    const std::int64_t number = d.node.integer("dtype");
    type = number == 1 || number == 10 || number == 11 || number == 16 ? "float"
           : number == 9                                               ? "bool"
                                                                       : "int";
  }
  x.define(0, x.cast(x.op("Equal", {diagonals, x.whole(d.node.integer("k"))}), type));
}

void expand_reverse_sequence(const Expansion& x) {
  const Draft& d = x.draft;
  d.expect_rank(0, 2, kMaxRank);
  const std::int64_t time = d.node.integer("time_axis");
  if (time == d.node.integer("batch_axis")) d.fail("'time_axis' and 'batch_axis' must differ");
  const Shape shape = d.shape(0);
  d.expect_shape(1, {shape[1 - time]});
  const auto along = [&](ValueId list, std::int64_t axis) {
    Shape sizes(3, 1);
    sizes[axis] = shape[axis];
    return x.reshape(list, sizes);
  };
  const ValueId steps = along(x.positions(shape[time]), time);
  const ValueId lengths = along(x.input(1), 1 - time);
  const ValueId mirrored = x.op("Sub", {x.op("Sub", {lengths, x.whole(1)}), steps});
  const ValueId source = x.op("Where", {x.op("Less", {steps, lengths}), mirrored, steps});
  const ValueId sequence =
      x.op("Expand", {along(x.positions(shape[1 - time]), 1 - time)}, {{"shape", x.shape(source)}});
  x.define(0, x.op("GatherND", {x.input(0), time == 0 ? x.concat({source, sequence}, 2)
                                                      : x.concat({sequence, source}, 2)}));
}

void expand_is_inf(const Expansion& x) {
  const auto is = [&](const char* detects, double infinity) {
    return x.op("Equal", {x.input(0), x.real(x.draft.node.integer(detects) != 0 ? infinity : NAN)});
  };
  x.define(0, x.op("Or", {is("detect_positive", HUGE_VAL), is("detect_negative", -HUGE_VAL)}));
}

}  // namespace

void add_composite_operators(OperatorTable& table) {
  using namespace rule;
  const std::vector<AttributeRule> loss = {choice("reduction", {"mean", "sum", "none"}),
                                           integer("ignore_index")};
  table.push_back(expanded("NegativeLogLikelihoodLoss", 2, 3, 1, loss,
                           [](const Expansion& x) { define_loss(x, x.input(0)); }));
  table.push_back(expanded("SoftmaxCrossEntropyLoss", 2, 3, 2, loss, expand_cross_entropy));
  AttributeRule order = integer("p", 2);
  order.supported = {"1", "2"};
  table.push_back(
      expanded("LpNormalization", 1, 1, 1, {integer("axis", -1), order}, expand_lp_normalization));
  table.push_back(expanded("GlobalLpPool", 1, 1, 1, {real("p", 2)}, expand_lp_pool));
  std::vector<AttributeRule> pool = rules_like(table, "AveragePool", {real("p", 2)});
  // A window that rounding adds would have a smaller count.
  *std::ranges::find(pool, "ceil_mode", &AttributeRule::name) = only("ceil_mode", 0);
  table.push_back(expanded("LpPool", 1, 1, 1, pool, expand_lp_pool));
  table.push_back(
      expanded("CenterCropPad", 1, 2, 1, {integers("axes"), integers("shape")}, expand_centre_crop));
  table.push_back(expanded("EyeLike", 1, 1, 1, {integer("dtype"), integer("k", 0)}, expand_eye));
  table.push_back(expanded("ReverseSequence", 2, 2, 1, {flag("batch_axis", true), flag("time_axis")},
                           expand_reverse_sequence));
  table.push_back(expanded("IsInf", 1, 1, 1, {flag("detect_negative", true), flag("detect_positive", true)},
                           expand_is_inf));
}

}  // namespace swsim
