// The operators that ONNX Runtime's quantiser adds to ONNX's, written in those.
#include <algorithm>

#include "models/base/units.h"
#include "sim/graph/ops/loops.h"
#include "sim/graph/ops/quantised.h"

namespace swsim {
namespace {

/// The integers at `slot`, with the scale and the zero point that follow them.
ValueId real_input(const Expansion& x, int slot) {
  return dequantised(x, {x.input(slot), x.input(slot + 1), x.input(slot + 2)});
}

ValueId requantised(const Expansion& x, ValueId real, ValueId scale, ValueId zero) {
  return x.op("QuantizeLinear", {real, scale, zero},
              {{"output_dtype", x.draft.node.integer("output_dtype")}});
}

/// Runs `op` on its first input with the channels second, wherever the node has them.
ValueId on_channels(const Expansion& x, const std::string& op, std::vector<ValueId> inputs) {
  const Node& node = x.draft.node;
  if (node.has("channels_last") && node.integer("channels_last") == 0)
    return x.op(op, inputs, x.attributes_for(op));
  x.draft.expect_rank(0, 3, 5);
  Ints there = loops::sequence(0, x.draft.rank(0));
  Ints back = there;
  std::rotate(there.begin() + 1, there.end() - 1, there.end());
  std::rotate(back.begin() + 1, back.begin() + 2, back.end());
  inputs[0] = x.transpose(inputs[0], there);
  return x.transpose(x.op(op, inputs, x.attributes_for(op)), back);
}

/// `op` between DequantizeLinear and QuantizeLinear nodes.
Operator on_reals(const std::string& op, int operands, const std::vector<AttributeRule>& rules) {
  const int scale_slot = 3 * operands;
  const auto expand = [=](const Expansion& x) {
    std::vector<ValueId> inputs;
    for (int slot = 0; slot < scale_slot; slot += 3) inputs.push_back(real_input(x, slot));
    const ValueId real = x.draft.node.has("channels_last") ? on_channels(x, op, inputs)
                                                           : x.op(op, inputs, x.attributes_for(op));
    x.define(0, requantised(x, real, x.input(scale_slot), x.input(scale_slot + 1)));
  };
  return quantised(expanded("com.microsoft.QLinear" + op, 2, scale_slot + 2, 1, rules, expand),
                   scale_slot + 1);
}

void expand_quantised_softmax(const Expansion& x) {
  const Draft& d = x.draft;
  ValueId real = real_input(x, 0);
  const bool as_matrix = d.node.integer("opset") < 13;
  if (as_matrix) real = x.op("Flatten", {real}, x.attributes_for("Flatten"));
  real = x.op("Softmax", {real}, as_matrix ? Attributes{} : x.attributes_for("Softmax"));
  x.define(0, x.reshape(requantised(x, real, x.input(3), x.input(4)), d.shape(0)));
}

void expand_quantised_concat(const Expansion& x) {
  std::vector<ValueId> parts;
  for (int slot = 2; slot < x.draft.input_count(); slot += 3)
    parts.push_back(requantised(x, real_input(x, slot), x.input(0), x.input(1)));
  x.define(0, x.concat(parts, x.draft.node.integer("axis")));
}

void expand_quantised_where(const Expansion& x) {
  const ValueId real = x.op("Where", {x.input(0), real_input(x, 1), real_input(x, 4)});
  x.define(0, requantised(x, real, x.input(7), x.input(8)));
}

void expand_quantised_gemm(const Expansion& x) {
  const Draft& d = x.draft;
  const auto operand = [&](int slot, const char* transposed) {
    d.expect_rank(slot, 2, 2);
    return d.node.integer(transposed) != 0 ? x.transpose(x.input(slot), {1, 0}) : x.input(slot);
  };
  const ValueId sums =
      x.op("MatMulInteger", {operand(0, "transA"), operand(3, "transB"), x.input(2), x.input(5)});
  ValueId factor = x.op("Mul", {x.scaled(x.input(1), d.node.real("alpha")), x.input(4)});
  if (d.has_input(7)) factor = x.op("Div", {factor, x.input(7)});
  const ValueId real = x.op("Mul", {x.cast(x.add(sums, x.input(6)), "float"), factor});
  x.define(0, d.has_input(7) ? requantised(x, real, x.real(1), x.input(8)) : real);
}

void expand_integer_to_float(const Expansion& x) {
  const ValueId product =
      real_product(x, {x.input(0), x.input(2), x.input(4)}, {x.input(1), x.input(3), x.input(5)});
  x.define(0, x.add(product, x.input(6)));
}

void expand_dynamic_matmul(const Expansion& x) {
  x.define(0, x.add(dynamic_product(x, x.input(0), {x.input(1), x.input(2), x.input(3)}), x.input(4)));
}

/// The first `count` numbers in each of `rows` rows of bytes, which hold them from their low bits up.
ValueId unpacked_bits(const Expansion& x, ValueId bytes, std::int64_t rows, std::int64_t count) {
  const std::int64_t bits = x.draft.node.integer("bits");
  Ints weights;
  for (std::int64_t shift = 0; shift < 8; shift += bits) weights.push_back(std::int64_t{1} << shift);
  const std::int64_t length = ceil_div(count, std::ssize(weights));
  const ValueId shifted =
      x.op("Div", {x.reshape(bytes, {rows, length, 1}), x.draft.builder.integers(weights)});
  const ValueId fields = x.op("Mod", {shifted, x.whole(std::int64_t{1} << bits)});
  return x.slice(x.reshape(fields, {rows, length * std::ssize(weights)}), 1, 0, count);
}

/// The weights are [N, blocks of K, bytes], with a scale and a zero point for each block.
void expand_packed_matmul(const Expansion& x) {
  const Draft& d = x.draft;
  x.refuse_input(4, "g_idx");
  const std::int64_t rows = x.count("N");
  const std::int64_t block = x.count("block_size");
  const std::int64_t blocks = ceil_div(x.count("K"), block);
  ValueId zero = x.input(3);
  if (zero == kAbsent) {
    zero = x.whole(std::int64_t{1} << (d.node.integer("bits") - 1));
  } else {
    zero = x.reshape(is_floating(d.type(3)) ? zero : unpacked_bits(x, zero, rows, blocks), {rows, blocks, 1});
  }
  ValueId weights = x.reshape(unpacked_bits(x, x.input(1), rows, blocks * block), {rows, blocks, block});
  weights = x.op("Sub", {x.cast(weights, "float"), x.cast(zero, "float")});
  weights = x.op("Mul", {weights, x.reshape(x.input(2), {rows, blocks, 1})});
  weights = x.slice(x.reshape(weights, {rows, blocks * block}), 1, 0, x.count("K"));
  x.define(0, x.add(x.op("MatMul", {x.input(0), x.transpose(weights, {1, 0})}), x.input(5)));
}

}  // namespace

void add_runtime_quantised_operators(OperatorTable& table) {
  using namespace rule;
  const AttributeRule channels_last = flag("channels_last");
  table.push_back(on_reals("Add", 2, {}));
  table.push_back(on_reals("Mul", 2, {}));
  table.push_back(on_reals("Sigmoid", 1, {}));
  table.push_back(on_reals("LeakyRelu", 1, rules_like(table, "LeakyRelu")));
  table.push_back(on_reals("ReduceMean", 1, rules_like(table, "ReduceMean")));
  table.push_back(on_reals("AveragePool", 1, rules_like(table, "AveragePool", {channels_last})));
  table.push_back(on_reals("GlobalAveragePool", 1, {channels_last}));

  const auto add = [&](const std::string& name, int min_inputs, int max_inputs,
                       const std::vector<AttributeRule>& rules, void (*expand)(const Expansion&),
                       int zero_slot) {
    table.push_back(
        quantised(expanded("com.microsoft." + name, min_inputs, max_inputs, 1, rules, expand), zero_slot));
  };
  add("QLinearSoftmax", 2, 5, {integer("axis", -1), required(integer("opset"))}, expand_quantised_softmax, 4);
  add("QLinearConcat", 5, kMany, {required(integer("axis"))}, expand_quantised_concat, 1);
  add("QLinearWhere", 9, 9, {}, expand_quantised_where, 8);
  add("QGemm", 6, 9, {real("alpha", 1), flag("transA"), flag("transB")}, expand_quantised_gemm, 8);
  add(
      "QLinearConv", 8, 9, rules_like(table, "ConvInteger", {channels_last}),
      [](const Expansion& x) { x.define(0, on_channels(x, "QLinearConv", x.draft.node.inputs)); }, 7);
  add(
      "NhwcMaxPool", 1, 1, rules_like(table, "MaxPool"),
      [](const Expansion& x) { x.define(0, on_channels(x, "MaxPool", {x.input(0)})); }, -1);
  add("MatMulIntegerToFloat", 4, 7, {}, expand_integer_to_float, -1);
  add("DynamicQuantizeMatMul", 3, 5, {}, expand_dynamic_matmul, -1);
  AttributeRule bits = integer("bits", 4);
  bits.supported = {"2", "4", "8"};
  // `accuracy_level` allows a kernel to be less exact.
  add("MatMulNBits", 3, 6,
      {integer("K"), integer("N"), bits, integer("block_size"), ignored("accuracy_level")},
      expand_packed_matmul, -1);
}

}  // namespace swsim
