// ONNX's Attention and RotaryEmbedding.
#include "sim/graph/ops/attention.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "sim/graph/ops/loops.h"

namespace swsim {
namespace {

/// The query heads that share a key get an axis of their own, along which the key broadcasts.
ValueId group_heads(const Expansion& x, ValueId tensor, std::int64_t groups) {
  Shape shape = x.shape(tensor);
  if (shape.size() < 3) return tensor;
  const auto heads = shape.end() - 3;
  const std::int64_t own = *heads == 1 ? 1 : groups;
  *heads /= own;
  shape.insert(heads, own);
  return x.reshape(tensor, shape);
}

/// Returns the shape of the scores.
Shape check_heads(const Expansion& x, const AttentionParts& parts) {
  const Shape query = x.shape(parts.query);
  const Shape key = x.shape(parts.key);
  const Shape value = x.shape(parts.value);
  if (key[1] == 0 || query[1] % key[1] != 0 || key[0] != query[0] || key[3] != query[3] ||
      !std::equal(key.begin(), key.end() - 1, value.begin())) {
    x.draft.fail(fmt::format("mismatched shapes: by heads, the queries are {}, the keys {} and the values {}",
                             shape_text(query), shape_text(key), shape_text(value)));
  }
  Shape scores = {query[0], query[1], query[2], key[2]};
  if (parts.bias != kAbsent && x.draft.broadcast(x.shape(parts.bias), scores) != scores) {
    x.draft.fail(fmt::format("mismatched shapes: the mask {} does not broadcast to the scores {}",
                             shape_text(x.shape(parts.bias)), shape_text(scores)));
  }
  return scores;
}

ValueId zero_hidden_rows(const Expansion& x, ValueId rows, ValueId bias) {
  const ValueId top = x.shape(bias).empty() ? bias : x.op("ReduceMax", {bias}, {{"axes", Ints{-1}}});
  const bool constant = x.draft.builder.graph().values[top].role == Value::Role::kConstant;
  const auto known = constant ? x.draft.builder.known(top) : nullptr;
  if (known && std::ranges::count(known->data, -HUGE_VAL) == 0) return rows;
  return x.op("Where", {x.op("Equal", {top, x.real(-HUGE_VAL)}), x.real(0), rows});
}

ValueId weigh_scores(const Expansion& x, ValueId scores, ValueId sink) {
  if (sink == kAbsent) return x.op("Softmax", {scores});
  Shape column = x.shape(scores);
  const std::int64_t keys = std::exchange(column.back(), 1);
  const std::int64_t last = std::ssize(column) - 1;
  const ValueId all = x.concat({scores, x.op("Expand", {sink}, {{"shape", column}})}, last);
  return x.slice(x.op("Softmax", {all}), last, 0, keys);
}

enum AttentionSlot { kQuery, kKey, kValue, kMask, kPastKey, kPastValue, kKeyCounts };

ValueId given_mask_bias(const Expansion& x, std::int64_t keys) {
  ValueId bias = x.input(kMask);
  if (bias == kAbsent) return bias;
  bias = x.type(bias) == DataType::kBool ? mask_bias(x, bias, -HUGE_VAL) : x.cast(bias, "float");
  // From opset 24 a short mask hides the remaining keys. Before, an axis of size 1 broadcast.
  const Shape shape = x.shape(bias);
  if (shape.empty() || shape.back() >= keys || (shape.back() == 1 && x.draft.spec.opset < 24)) return bias;
  return x.pad_end(bias, std::ssize(shape) - 1, keys, x.real(-HUGE_VAL));
}

void define_scores(const Expansion& x, const AttentionParts& parts, const AttentionSteps& steps) {
  const std::int64_t mode = x.draft.node.integer("qk_matmul_output_mode");
  const bool capped = parts.softcap > 0;
  const bool biased = parts.bias != kAbsent;
  // Up to ONNX 1.21 the mask came before the cap, and so did its mode.
  if (mode == 2 && capped && biased)
    x.draft.fail(
        "not supported: qk_matmul_output_mode = 2 with a mask and softcap, on which ONNX's releases "
        "disagree");
  ValueId scores = mode == 0             ? steps.scaled
                   : mode == 3           ? steps.weights
                   : mode == 1 && capped ? steps.capped
                                         : steps.biased;
  scores = x.reshape(scores, check_heads(x, parts));
  x.define(3, mode == 3 && parts.may_hide_all ? zero_hidden_rows(x, scores, parts.bias) : scores);
}

void expand_attention(const Expansion& x) {
  Draft& d = x.draft;
  d.expect_rank(kQuery, 3, 4);
  const auto by_heads = [&](int slot, const char* heads) {
    d.expect_rank(slot, d.rank(kQuery), d.rank(kQuery));
    return d.rank(slot) == 4 ? x.input(slot) : split_heads(x, x.input(slot), x.count(heads));
  };
  if (d.has_input(kPastKey) != d.has_input(kPastValue)) d.fail("past_key and past_value go together");
  if (d.has_input(kPastKey) && d.has_input(kKeyCounts)) d.fail("nonpad_kv_seqlen cannot go with past_key");
  AttentionParts parts{by_heads(kQuery, "q_num_heads"),
                       x.concat({x.input(kPastKey), by_heads(kKey, "kv_num_heads")}, 2),
                       x.concat({x.input(kPastValue), by_heads(kValue, "kv_num_heads")}, 2)};
  const Shape scores = check_heads(x, parts);
  const std::int64_t before = d.node.integer("left_window_size");
  const std::int64_t after = d.node.integer("is_causal") != 0 ? 0 : d.node.integer("right_window_size");
  parts.bias = given_mask_bias(x, scores[3]);
  parts.may_hide_all = parts.bias != kAbsent || d.has_input(kKeyCounts) || before >= 0;
  ValueId offset = x.whole(d.has_input(kPastKey) ? d.shape(kPastKey)[2] : 0);
  if (d.has_input(kKeyCounts)) {
    const ValueId counts = x.reshape(x.input(kKeyCounts), {scores[0], 1, 1, 1});
    parts.bias = x.add(parts.bias, mask_bias(x, x.op("Less", {x.positions(scores[3]), counts}), -HUGE_VAL));
    if (before >= 0 || after >= 0) offset = x.op("Sub", {counts, x.whole(scores[2])});
  }
  parts.bias = x.add(parts.bias, window_bias(x, scores[2], scores[3], offset, before, after));
  parts.scale = d.node.has("scale") ? d.node.real("scale") : 0;
  if (d.node.has("scale") && parts.scale == 0) d.fail("not supported: a scale of 0");
  parts.softcap = d.node.real("softcap");

  const AttentionSteps steps = attend(x, parts);
  x.define(0, d.rank(kQuery) == 4 ? steps.result : join_heads(x, steps.result));
  x.define(1, parts.key);
  x.define(2, parts.value);
  if (d.wants_output(3)) define_scores(x, parts, steps);
}

/// The canonical node has a cosine and a sine for each token and pair: [batch or 1, tokens, pairs].
void prepare_rotary(Draft& d) {
  d.expect_rank(0, 3, 4);
  const Shape x = d.shape(0);
  const std::int64_t heads = d.rank(0) == 4 ? 1 : Expansion(d).count("num_heads");
  const std::int64_t size = x.back() / heads;
  const std::int64_t given = d.node.integer("rotary_embedding_dim");
  const std::int64_t rotated = given == 0 ? size : given;
  if (x.back() % heads != 0 || rotated < 2 || rotated > size || rotated % 2 != 0) {
    d.fail(fmt::format("mismatched shapes: the heads of {} do not hold {} elements in pairs", d.describe(0),
                       rotated));
  }
  for (const int slot : {1, 2}) {
    if (d.has_input(3)) d.convert_input(slot, "Gather", {}, {d.node.inputs[3]});
    d.expect_rank(slot, 3, 3);
    d.expect_shape(slot, {d.shape(slot)[0] == 1 ? 1 : x[0], x[x.size() - 2], rotated / 2});
  }
  d.node.inputs.resize(3);
  d.expect_floating();
  d.node.attributes = {{"head_size", size}, {"interleaved", d.node.integer("interleaved")}};
  d.yield(x);
}

void evaluate_rotary(const Evaluation& e) {
  const Tensor& x = e.x();
  const std::int64_t size = e.node.integer("head_size");
  const std::int64_t pairs = e.in[1]->shape[2];
  const std::int64_t tokens = e.in[1]->shape[1];
  const bool interleaved = e.node.integer("interleaved") != 0;
  e.y().data = x.data;
  for (std::int64_t head = 0; head < std::ssize(x.data); head += size) {
    const std::int64_t token = head / loops::size_from(x.shape, 1) * tokens + head / x.shape.back() % tokens;
    for (std::int64_t pair = 0; pair < pairs; ++pair) {
      const auto of_pair = [&](const Tensor& table) {
        return table.data[(token * pairs + pair) % table.data.size()];
      };
      const std::int64_t first = head + (interleaved ? 2 * pair : pair);
      const std::int64_t second = first + (interleaved ? 1 : pairs);
      e.y().data[first] = x.data[first] * of_pair(*e.in[1]) - x.data[second] * of_pair(*e.in[2]);
      e.y().data[second] = x.data[first] * of_pair(*e.in[2]) + x.data[second] * of_pair(*e.in[1]);
    }
  }
}

}  // namespace

AttentionSteps attend(const Expansion& x, const AttentionParts& parts) {
  const Shape scores = check_heads(x, parts);
  const std::int64_t groups = x.shape(parts.key)[1];
  const auto grouped = [&](ValueId tensor) {
    return tensor == kAbsent || groups == scores[1] || groups == 1 ? tensor : group_heads(x, tensor, groups);
  };
  const auto size = static_cast<double>(x.shape(parts.query)[3]);
  const ValueId bias = grouped(parts.bias);
  const ValueId key = grouped(x.transpose(parts.key, {0, 1, 3, 2}));
  AttentionSteps steps;
  steps.scaled = x.scaled(x.op("MatMul", {grouped(parts.query), key}),
                          parts.scale != 0 ? parts.scale : 1 / std::sqrt(size));
  steps.capped =
      parts.softcap > 0
          ? x.scaled(x.op("Tanh", {x.op("Div", {steps.scaled, x.real(parts.softcap)})}), parts.softcap)
          : steps.scaled;
  steps.biased = x.add(steps.capped, bias);
  steps.weights = weigh_scores(x, steps.biased, grouped(x.reshape(parts.sink, {scores[1], 1, 1})));
  ValueId result = x.op("MatMul", {steps.weights, grouped(parts.value)});
  if (parts.may_hide_all) result = zero_hidden_rows(x, result, bias);
  steps.result = x.reshape(result, {scores[0], scores[1], scores[2], x.shape(parts.value)[3]});
  return steps;
}

ValueId split_heads(const Expansion& x, ValueId tokens, std::int64_t heads) {
  const Shape shape = x.shape(tokens);
  if (shape.size() != 3 || shape[2] % heads != 0)
    x.draft.fail(fmt::format("mismatched shapes: {} does not split into {} heads", shape_text(shape), heads));
  return x.transpose(x.reshape(tokens, {shape[0], shape[1], heads, shape[2] / heads}), {0, 2, 1, 3});
}

ValueId join_heads(const Expansion& x, ValueId heads) {
  const Shape shape = x.shape(heads);
  return x.reshape(x.transpose(heads, {0, 2, 1, 3}), {shape[0], shape[2], shape[1] * shape[3]});
}

ValueId mask_bias(const Expansion& x, ValueId visible, double hidden) {
  return x.op("Where", {x.cast(visible, "bool"), x.real(0), x.real(hidden)});
}

ValueId window_bias(const Expansion& x, std::int64_t queries, std::int64_t keys, ValueId offset,
                    std::int64_t before, std::int64_t after) {
  const std::optional<double> first = x.draft.builder.graph().values[offset].scalar;
  if (first && *first + static_cast<double>(after) >= static_cast<double>(keys - 1)) after = -1;
  if (before < 0 && after < 0) return kAbsent;
  const ValueId ahead = x.op("Sub", {x.op("Sub", {x.positions(keys), x.positions(queries, 1)}), offset});
  ValueId visible = after < 0 ? kAbsent : x.op("LessOrEqual", {ahead, x.whole(after)});
  if (before >= 0) {
    const ValueId recent = x.op("GreaterOrEqual", {ahead, x.whole(-before)});
    visible = visible == kAbsent ? recent : x.op("And", {visible, recent});
  }
  return mask_bias(x, visible, -HUGE_VAL);
}

void add_attention_operators(OperatorTable& table) {
  using namespace rule;
  AttributeRule mode = integer("qk_matmul_output_mode", 0);
  mode.supported = {"0", "1", "2", "3"};
  table.push_back(expanded("Attention", 3, 7, 4,
                           {flag("is_causal"), integer("q_num_heads"), integer("kv_num_heads"), mode,
                            real("scale"), real("softcap", 0), ignored("softmax_precision"),
                            integer("left_window_size", -1), integer("right_window_size", -1)},
                           expand_attention));
  const std::vector<AttributeRule> rotary = {flag("interleaved"), integer("num_heads"),
                                             integer("rotary_embedding_dim", 0)};
  table.push_back({"RotaryEmbedding", 3, 4, 1, rotary, prepare_rotary, evaluate_rotary});
}

}  // namespace swsim
