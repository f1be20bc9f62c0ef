// ONNX's quantised operators. Each floating step rounds as ONNX Runtime's does, and sums are exact.
#include "sim/graph/ops/quantised.h"

#include <algorithm>
#include <cmath>

#include "models/base/units.h"
#include "sim/graph/ops/loops.h"
#include "sim/graph/reference.h"

namespace swsim {
namespace {

struct QuantisedType {
  std::int64_t number;  ///< ONNX's
  double lowest;
  double highest;
};

constexpr QuantisedType kQuantisedTypes[] = {{2, 0, 255}, {3, -128, 127}, {4, 0, 65535}, {5, -32768, 32767},
                                             {21, 0, 15}, {22, -8, 7},    {25, 0, 3},    {26, -2, 1}};

void set_saturation(Draft& d) {
  const std::int64_t number = d.node.integer("output_dtype");
  const QuantisedType* type =
      number == 0 ? kQuantisedTypes : std::ranges::find(kQuantisedTypes, number, &QuantisedType::number);
  d.set("lowest", type->lowest);
  d.set("highest", type->highest);
}

/// y = f(y, x), rounded to the type of `x`.
void settle_with(Tensor& y, const Tensor& x, loops::BinaryFunction f) {
  loops::combine_into(y, x, f);
  y.type = x.type;
  settle_to_type(y);
}

Tensor less_zero(Tensor x, const Tensor* zero) {
  if (zero != nullptr) loops::combine_into(x, *zero, loops::subtract);
  return x;
}

void round_and_saturate(Tensor& y, const Tensor* zero, double lowest, double highest) {
  y.type = DataType::kInt;
  for (double& item : y.data) item = std::nearbyint(item);
  if (zero != nullptr) loops::combine_into(y, *zero, loops::add);
  for (double& item : y.data) item = std::clamp(item, lowest, highest);
}

/// Lays a list along an axis with so many after it, or makes one number of it.
void lay_along(Draft& d, int slot, int trailing) {
  if (!d.has_input(slot) || d.rank(slot) != 1) return;
  Shape shape(1 + trailing, 1);
  shape[0] = d.shape(slot)[0];
  d.node.inputs[slot] = Expansion(d).reshape(d.node.inputs[slot], shape[0] == 1 ? Shape{} : shape);
}

/// Makes the scale and the zero point broadcast to the data.
void spread_parameters(Draft& d) {
  const Expansion x(d);
  d.expect_type(1, d.builder.graph().dtype);
  d.expect_type(2, DataType::kInt);
  const std::int64_t block = d.node.integer("block_size");
  for (const int slot : {1, 2}) {
    if (!d.has_input(slot)) continue;
    if (element_count(d.shape(slot)) == 1) {
      d.node.inputs[slot] = x.reshape(d.node.inputs[slot], {});
      continue;
    }
    const int axis = d.axis(d.node.integer("axis"), d.rank(0));
    Shape blocks = d.shape(0);
    if (block <= 0) {
      d.expect_shape(slot, {blocks[axis]});
      lay_along(d, slot, d.rank(0) - 1 - axis);
      continue;
    }
    const ValueId block_of = x.op("Div", {x.positions(blocks[axis]), x.whole(block)});
    blocks[axis] = ceil_div(blocks[axis], block);
    d.expect_shape(slot, blocks);
    d.convert_input(slot, "Gather", {{"axis", std::int64_t{axis}}}, {block_of});
  }
}

void prepare_quantize(Draft& d) {
  d.node.op = "QuantizeLinear";
  d.node.inputs[0] = Expansion(d).cast(d.node.inputs[0], "float");
  spread_parameters(d);
  set_saturation(d);
  d.yield(d.shape(0), DataType::kInt);
}

void evaluate_quantize(const Evaluation& e) {
  e.y().data = e.x().data;
  settle_with(e.y(), *e.in[1], loops::divide);
  round_and_saturate(e.y(), e.in[2], e.node.real("lowest"), e.node.real("highest"));
}

void prepare_dequantize(Draft& d) {
  d.node.op = "DequantizeLinear";
  d.expect_type(0, DataType::kInt);
  spread_parameters(d);
  d.yield(d.shape(0), d.type(1));
}

void evaluate_dequantize(const Evaluation& e) {
  e.y().data = less_zero(e.x(), e.in[2]).data;
  settle_to_type(e.y());
  loops::combine_into(e.y(), *e.in[1], loops::multiply);
}

void prepare_dynamic_quantize(Draft& d) {
  d.expect_floating();
  d.yield(d.shape(0), DataType::kInt);
  d.yield({});
  d.yield({}, DataType::kInt);
}

void evaluate_dynamic_quantize(const Evaluation& e) {
  const auto number = [&](double value) { return Tensor{e.x().type, {}, {value}}; };
  const Ints all = loops::sequence(0, std::ssize(e.x().shape));
  const double least = loops::reduce(e.x(), all, 0, loops::minimum).data[0];
  Tensor scale = number(loops::reduce(e.x(), all, 0, loops::maximum).data[0]);
  settle_with(scale, number(least), loops::subtract);
  settle_with(scale, number(255), loops::divide);
  if (scale.data[0] == 0) scale.data[0] = 1;
  Tensor zero = number(-least);
  settle_with(zero, scale, loops::divide);
  round_and_saturate(zero, nullptr, 0, 255);
  e.y() = e.x();
  settle_with(e.y(), scale, loops::divide);
  round_and_saturate(e.y(), &zero, 0, 255);
  e.out[1] = scale;
  e.out[2] = zero;
}

bool convolves(const Node& node) {
  return node.op.find("Conv") != std::string::npos;
}

const Operator& plain_product(const Node& node) {
  return *find_operator(convolves(node) ? "Conv" : "MatMul");
}

void prepare_integer_product(Draft& d) {
  using Slot = ProductSlot;
  std::vector<ValueId> inputs = d.node.inputs;
  const bool rescales = d.node.op.starts_with("QLinear");
  inputs.resize(9, kAbsent);
  if (rescales)
    inputs = {inputs[0], inputs[3], inputs[2], inputs[5], inputs[8],
              inputs[1], inputs[4], inputs[6], inputs[7]};
  d.node.inputs = {inputs[Slot::kLeft], inputs[Slot::kRight]};
  d.expect_type(Slot::kLeft, DataType::kInt);
  plain_product(d.node).prepare(d);
  d.node.inputs = inputs;

  const Shape y = d.outputs[0].shape;
  const int spatial = d.rank(0) - 2;
  const auto parameter = [&](int slot, DataType type, int trailing, const Shape& target) {
    d.expect_type(slot, type);
    lay_along(d, slot, trailing);
    d.expect_broadcasts_to(slot, target);
  };
  const bool conv = convolves(d.node);
  const DataType real = d.builder.graph().dtype;
  parameter(Slot::kLeftZero, DataType::kInt, 1, conv ? Shape{} : d.shape(Slot::kLeft));
  parameter(Slot::kRightZero, DataType::kInt, conv ? spatial + 1 : 0, d.shape(Slot::kRight));
  parameter(Slot::kBias, DataType::kInt, spatial, y);
  parameter(Slot::kLeftScale, real, 1, conv ? Shape{} : y);
  parameter(Slot::kRightScale, real, conv ? spatial : 0, y);
  parameter(Slot::kScale, real, 1, conv ? Shape{} : y);
  parameter(Slot::kZero, DataType::kInt, 1, conv ? Shape{} : y);
  if (rescales) set_saturation(d);
}

void evaluate_integer_product(const Evaluation& e) {
  using Slot = ProductSlot;
  const Tensor left = less_zero(*e.in[Slot::kLeft], e.in[Slot::kLeftZero]);
  const Tensor right = less_zero(*e.in[Slot::kRight], e.in[Slot::kRightZero]);
  plain_product(e.node).evaluate({e.node, {&left, &right, nullptr}, e.out});
  if (e.in[Slot::kScale] == nullptr) return;
  Tensor& y = e.y();
  if (e.in[Slot::kBias] != nullptr) loops::combine_into(y, *e.in[Slot::kBias], loops::add);
  Tensor factor = y;
  loops::broadcast_into(factor, *e.in[Slot::kLeftScale]);
  settle_with(factor, *e.in[Slot::kRightScale], loops::multiply);
  settle_with(factor, *e.in[Slot::kScale], loops::divide);
  y.type = factor.type;
  settle_to_type(y);
  settle_with(y, factor, loops::multiply);
  round_and_saturate(y, e.in[Slot::kZero], e.node.real("lowest"), e.node.real("highest"));
}

void needs_of_integers(const NeedFlow& flow, int slot, int zero_slot) {
  const std::vector<Value>& values = flow.graph.values;
  if (values[flow.node.inputs[slot]].role != Value::Role::kConstant) return;
  const ValueId zero = flow.node.inputs[zero_slot];
  flow.require(slot, {.zero_point = zero == kAbsent ? 0 : values[zero].scalar.value_or(0)});
}

constexpr Need kScaleNeed{Need::Sign::kPositive, 1.0 / 64};

void needs_of_quantize(const NeedFlow& flow) {
  if (flow.node.op == "DequantizeLinear") needs_of_integers(flow, 0, 2);
  flow.require(1, kScaleNeed);
}

void needs_of_integer_product(const NeedFlow& flow) {
  using Slot = ProductSlot;
  needs_of_integers(flow, Slot::kRight, Slot::kRightZero);
  for (const int slot : {Slot::kLeftScale, Slot::kRightScale, Slot::kScale}) flow.require(slot, kScaleNeed);
}

Operator integer_product(const char* name, int min_inputs, int max_inputs, std::vector<AttributeRule> rules) {
  return {name,
          min_inputs,
          max_inputs,
          1,
          std::move(rules),
          prepare_integer_product,
          evaluate_integer_product,
          needs_of_integer_product,
          [](const Graph& graph, const Node& node) { return plain_product(node).macs(graph, node); }};
}

}  // namespace

ValueId dequantised(const Expansion& x, const QuantisedValue& value) {
  return x.op("DequantizeLinear", {value.integers, value.scale, value.zero});
}

ValueId real_product(const Expansion& x, const QuantisedValue& left, const QuantisedValue& right) {
  const ValueId sums = x.op("MatMulInteger", {left.integers, right.integers, left.zero, right.zero});
  return x.op("Mul", {x.cast(sums, "float"), x.op("Mul", {left.scale, right.scale})});
}

ValueId dynamic_product(const Expansion& x, ValueId left, const QuantisedValue& right) {
  const std::vector<ValueId> parts = x.node("DynamicQuantizeLinear", {left}, {}, {true, true, true});
  return real_product(x, {parts[0], parts[1], parts[2]}, right);
}

Operator quantised(Operator op, int zero_slot) {
  op.quantised = true;
  op.zero_slot = zero_slot;
  if (zero_slot < 0) return op;
  AttributeRule& type = op.attributes.emplace_back(rule::integer("output_dtype", 0));
  type.supported = {"0"};
  for (const QuantisedType& known : kQuantisedTypes) type.supported.push_back(std::to_string(known.number));
  return op;
}

void add_quantised_operators(OperatorTable& table) {
  using namespace rule;
  // `saturate` concerns 8-bit floats, and the others choose among floating types.
  const std::vector<AttributeRule> to = {integer("axis", 1), integer("block_size", 0), ignored("saturate"),
                                         ignored("precision")};
  const std::vector<AttributeRule> from = {to[0], to[1], ignored("output_dtype")};
  table.push_back(
      quantised({"QuantizeLinear", 2, 3, 1, to, prepare_quantize, evaluate_quantize, needs_of_quantize}, 2));
  table.push_back(quantised(
      {"DequantizeLinear", 2, 3, 1, from, prepare_dequantize, evaluate_dequantize, needs_of_quantize}));
  table.push_back(quantised({"com.microsoft.QuantizeLinear", 2, 3, 1, to, prepare_quantize}, 2));
  table.push_back(quantised({"com.microsoft.DequantizeLinear", 2, 3, 1, from, prepare_dequantize}));
  table.push_back(
      quantised({"DynamicQuantizeLinear", 1, 1, 3, {}, prepare_dynamic_quantize, evaluate_dynamic_quantize}));
  std::vector<AttributeRule> windows = rules_like(table, "Conv");
  std::erase_if(windows, [](const AttributeRule& rule) { return rule.name.starts_with("schedule"); });
  table.push_back(quantised(integer_product("ConvInteger", 2, 4, windows)));
  table.push_back(quantised(integer_product("MatMulInteger", 2, 4, {})));
  table.push_back(quantised(integer_product("QLinearConv", 8, 9, windows), 7));
  table.push_back(quantised(integer_product("QLinearMatMul", 8, 8, {}), 7));
}

}  // namespace swsim
