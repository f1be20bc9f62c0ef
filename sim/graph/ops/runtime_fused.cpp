// The operators that ONNX Runtime's optimiser fuses, written as the nodes that it fused.
#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "sim/graph/ops/expansion.h"
#include "sim/graph/ops/loops.h"
#include "sim/graph/ops/quantised.h"

namespace swsim {
namespace {

constexpr const char* kNoActivation = "";

void expand_fused_conv(const Expansion& x) {
  const Node& node = x.draft.node;
  const ValueId conv = x.op("Conv", {x.input(0), x.input(1), x.input(2)}, x.attributes_for("Conv"));
  const ValueId sum = x.add(conv, x.input(3));
  const std::string& activation = node.text("activation");
  if (activation == kNoActivation) return x.define(0, sum);
  const std::vector<std::string> names = attribute_names(activation);
  const std::vector<double> given =
      node.has("activation_params") ? node.reals("activation_params") : std::vector<double>{};
  if (given.size() < names.size())
    x.draft.fail(fmt::format("{} needs {} activation_params", activation, names.size()));
  Attributes attributes;
  for (std::size_t i = 0; i < names.size(); ++i) attributes[names[i]] = given[i];
  x.define(0, x.op(activation, {sum}, attributes));
}

void expand_fused_gemm(const Expansion& x) {
  const Node& node = x.draft.node;
  const ValueId product = x.op("Gemm", {x.input(0), x.input(1), x.input(2)}, x.attributes_for("Gemm"));
  const std::string& activation = node.text("activation");
  if (activation == kNoActivation) return x.define(0, product);
  Attributes attributes;
  for (const std::string& name : attribute_names(activation)) {
    if (node.has("activation_" + name)) attributes[name] = node.real("activation_" + name);
  }
  x.define(0, x.op(activation, {product}, attributes));
}

void expand_fused_matmul(const Expansion& x) {
  const Node& node = x.draft.node;
  const auto operand = [&](int slot, const std::string& letter) {
    Ints order = loops::sequence(0, x.draft.rank(slot));
    if (order.size() < 2) return x.input(slot);
    if (node.integer("transBatch" + letter) != 0)
      std::rotate(order.begin(), order.begin() + 1, order.end() - 1);
    if (node.integer("trans" + letter) != 0) std::iter_swap(order.end() - 2, order.end() - 1);
    return x.transpose(x.input(slot), order);
  };
  x.define(0, x.scaled(x.op("MatMul", {operand(0, "A"), operand(1, "B")}), node.real("alpha")));
}

void expand_fast_gelu(const Expansion& x) {
  x.define(0, x.op("Gelu", {x.add(x.input(0), x.input(1))}, {{"approximate", std::string("tanh")}}));
}

void expand_quick_gelu(const Expansion& x) {
  const ValueId gate = x.op("Sigmoid", {x.scaled(x.input(0), x.draft.node.real("alpha"))});
  x.define(0, x.op("Mul", {x.input(0), gate}));
}

void expand_split_gelu(const Expansion& x) {
  const std::vector<ValueId> halves =
      x.node("Split", {x.add(x.input(0), x.input(1))}, {{"axis", std::int64_t{-1}}}, {true, true});
  x.define(0, x.op("Mul", {halves[0], x.op("Gelu", {halves[1]})}));
}

void expand_group_norm(const Expansion& x) {
  const Node& node = x.draft.node;
  x.draft.expect_rank(0, 4, 4);
  const bool channels_last = node.integer("channels_last") != 0;
  ValueId y = channels_last ? x.transpose(x.input(0), {0, 3, 1, 2}) : x.input(0);
  y = x.op("GroupNormalization", {y, x.input(1), x.input(2)},
           {{"epsilon", node.real("epsilon")}, {"num_groups", node.integer("groups")}});
  if (node.integer("activation") != 0) y = x.op("Silu", {y});
  x.define(0, channels_last ? x.transpose(y, {0, 2, 3, 1}) : y);
}

/// Defines the first output, and the inverse of the root mean square as output `inverse`.
void define_rms_norm(const Expansion& x, ValueId data, ValueId scale, std::int64_t axis,
                     std::size_t inverse) {
  const double epsilon = x.draft.node.real("epsilon");
  x.define(0, x.op("RMSNormalization", {data, scale}, {{"axis", axis}, {"epsilon", epsilon}}));
  if (!x.draft.wants_output(inverse)) return;
  const auto rank = static_cast<int>(x.shape(data).size());
  const ValueId mean = x.op("ReduceMean", {x.op("Mul", {data, data})},
                            {{"axes", loops::sequence(x.draft.axis(axis, rank), rank)}});
  x.define(inverse, x.op("Reciprocal", {x.op("Sqrt", {x.add(mean, x.real(epsilon))})}));
}

void expand_skip_layer_norm(const Expansion& x) {
  const Draft& d = x.draft;
  const ValueId sum = x.add(x.add(x.input(0), x.input(4)), x.input(1));
  const std::vector<ValueId> outputs =
      x.node("LayerNormalization", {sum, x.input(2), x.input(3)}, x.attributes_for("LayerNormalization"),
             {true, d.wants_output(1), d.wants_output(2)});
  for (std::size_t i = 0; i < outputs.size(); ++i) x.define(i, outputs[i]);
  x.define(3, sum);
}

void expand_skip_rms_norm(const Expansion& x) {
  if (x.draft.wants_output(1)) x.draft.fail("not supported: the output mean");
  const ValueId sum = x.add(x.add(x.input(0), x.input(3)), x.input(1));
  define_rms_norm(x, sum, x.input(2), -1, 2);
  x.define(3, sum);
}

/// `parameters` are the embeddings of words, positions and segments, then the scale and the bias.
void define_embedding(const Expansion& x, const std::array<ValueId, 5>& parameters, ValueId positions) {
  const Draft& d = x.draft;
  d.expect_rank(0, 2, 2);
  const auto [words, places, segments, scale, bias] = parameters;
  if (words == kAbsent || places == kAbsent) d.fail("it needs word_embedding and position_embedding");
  if (d.has_input(1) != (segments != kAbsent)) d.fail("segment_ids and segment_embedding go together");
  if (positions == kAbsent) positions = x.positions(d.shape(0)[1]);
  ValueId sum = x.op("Gather", {words, x.input(0)});
  sum = x.add(sum, x.op("Gather", {places, positions}));
  if (segments != kAbsent) sum = x.add(sum, x.op("Gather", {segments, x.input(1)}));
  x.define(0, x.op("LayerNormalization", {sum, scale, bias}, x.attributes_for("LayerNormalization")));
  x.define(2, sum);
  if (!d.wants_output(1)) return;
  const Attributes each_sequence = {{"axes", Ints{1}}, {"keepdims", std::int64_t{0}}};
  x.define(1, d.has_input(7) ? x.op("ReduceSum", {x.cast(x.input(7), "int")}, each_sequence)
                             : x.op("Expand", {x.whole(0)}, {{"shape", Ints{d.shape(0)[0]}}}));
}

void expand_embedding(const Expansion& x) {
  define_embedding(x, {x.input(2), x.input(3), x.input(4), x.input(5), x.input(6)}, x.input(8));
}

void expand_quantised_embedding(const Expansion& x) {
  std::array<ValueId, 5> parameters{};
  for (int i = 0; i < 5; ++i) {
    parameters[i] = x.draft.has_input(2 + i)
                        ? dequantised(x, {x.input(2 + i), x.input(8 + i), x.input(13 + i)})
                        : kAbsent;
  }
  define_embedding(x, parameters, kAbsent);
}

}  // namespace

void add_runtime_fused_operators(OperatorTable& table) {
  using namespace rule;
  const auto add = [&](const std::string& name, int min_inputs, int max_inputs, int max_outputs,
                       const std::vector<AttributeRule>& rules, void (*expand)(const Expansion&)) {
    table.push_back(expanded("com.microsoft." + name, min_inputs, max_inputs, max_outputs, rules, expand));
  };
  std::vector<std::string> activations = {kNoActivation, "Relu",        "Tanh",      "Sigmoid",
                                          "LeakyRelu",   "HardSigmoid", "HardSwish", "Clip"};
  add("FusedConv", 2, 4, 1,
      rules_like(table, "Conv", {choice("activation", activations), reals("activation_params")}),
      expand_fused_conv);
  activations.pop_back();
  activations.insert(activations.end(), {"Elu", "Selu", "Softplus", "Softsign", "ThresholdedRelu"});
  add("FusedGemm", 2, 3, 1,
      rules_like(table, "Gemm",
                 {choice("activation", activations), real("activation_alpha"), real("activation_beta"),
                  real("activation_gamma")}),
      expand_fused_gemm);
  add("FusedMatMul", 2, 2, 1,
      {real("alpha", 1), flag("transA"), flag("transB"), flag("transBatchA"), flag("transBatchB")},
      expand_fused_matmul);

  add("BiasGelu", 2, 2, 1, {},
      [](const Expansion& x) { x.define(0, x.op("Gelu", {x.add(x.input(0), x.input(1))})); });
  add("FastGelu", 1, 2, 1, {}, expand_fast_gelu);
  add("QuickGelu", 1, 1, 1, {real("alpha", 1.702F)}, expand_quick_gelu);
  add("BiasSplitGelu", 2, 2, 1, {}, expand_split_gelu);
  add("BiasAdd", 3, 3, 1, {},
      [](const Expansion& x) { x.define(0, x.add(x.add(x.input(0), x.input(1)), x.input(2))); });

  const AttributeRule epsilon = real("epsilon", 1e-12F);
  add("SkipLayerNormalization", 3, 5, 4, {epsilon}, expand_skip_layer_norm);
  add("SkipSimplifiedLayerNormalization", 3, 4, 4, {epsilon}, expand_skip_rms_norm);
  add("EmbedLayerNormalization", 1, 9, 3, {epsilon, flag("mask_index_type", true)}, expand_embedding);
  add("QEmbedLayerNormalization", 1, 18, 2, {epsilon}, expand_quantised_embedding);
  table.back().quantised = true;
  add("GroupNorm", 3, 3, 1,
      {real("epsilon", 1e-5F), required(integer("groups")), flag("activation"), flag("channels_last", true)},
      expand_group_norm);
  // ONNX Runtime writes this one in ONNX's own domain.
  table.push_back(expanded("SimplifiedLayerNormalization", 2, 2, 2, rules_like(table, "RMSNormalization"),
                           [](const Expansion& x) {
                             define_rms_norm(x, x.input(0), x.input(1), x.draft.node.integer("axis"), 1);
                           }));
}

}  // namespace swsim
