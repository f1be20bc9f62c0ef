// ONNX Runtime's attention operators, as its CPU kernels compute them.
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "sim/graph/ops/attention.h"
#include "sim/graph/ops/quantised.h"

namespace swsim {
namespace {

/// A mask is 1 for each key that counts, or each sequence's length, or their ends and then their starts.
ValueId padding_bias(const Expansion& x, int slot, std::int64_t batch, std::int64_t keys) {
  const Draft& d = x.draft;
  if (!d.has_input(slot)) return kAbsent;
  const ValueId mask = x.cast(x.input(slot), "int");
  const Shape shape = d.shape(slot);
  const auto per_sequence = [&](std::int64_t first) {
    return x.reshape(x.slice(mask, 0, first, batch), {batch, 1, 1, 1});
  };
  ValueId visible = kAbsent;
  if (shape == Shape{batch} || shape == Shape{2 * batch}) {
    const ValueId positions = x.positions(keys);
    visible = x.op("Less", {positions, per_sequence(0)});
    if (shape[0] != batch)
      visible = x.op("And", {visible, x.op("GreaterOrEqual", {positions, per_sequence(batch)})});
  } else if (shape.size() == 2 || shape.size() == 3) {
    const ValueId rows = x.reshape(mask, {shape[0], 1, shape.size() == 2 ? 1 : shape[1], shape.back()});
    visible = x.op("Greater", {rows, x.whole(0)});
  } else {
    d.fail("not supported: a mask of the shape of " + d.describe(slot));
  }
  return mask_bias(x, visible, d.node.real("mask_filter_value"));
}

/// The last `fresh_keys` follow those of the past.
void attend_padded(const Expansion& x, AttentionParts parts, std::int64_t fresh_keys, int mask_slot) {
  const Shape query = x.shape(parts.query);
  const std::int64_t keys = x.shape(parts.key)[2];
  parts.bias = x.add(padding_bias(x, mask_slot, query[0], keys), parts.bias);
  if (x.draft.node.integer("unidirectional") != 0 && query[2] > 1) {
    if (fresh_keys != query[2])
      x.draft.fail("not supported: unidirectional, with more or fewer new keys than queries");
    parts.bias = x.add(parts.bias, window_bias(x, query[2], keys, x.whole(keys - fresh_keys), -1, 0));
  }
  parts.scale = x.draft.node.real("scale");
  x.define(0, join_heads(x, attend(x, parts).result));
}

/// `projected` has each token's query, key and value side by side. The past holds keys and then values.
void attend_projected(const Expansion& x, ValueId projected, int mask_slot, int past_slot, ValueId bias) {
  const Draft& d = x.draft;
  const Shape shape = x.shape(projected);
  const Ints sizes =
      d.node.has("qkv_hidden_sizes") ? d.node.integers("qkv_hidden_sizes") : Ints(3, shape[2] / 3);
  if (sizes.size() != 3 || std::ranges::min(sizes) < 1 || sizes[0] + sizes[1] + sizes[2] != shape[2])
    d.fail("mismatched shapes: " + d.describe(1) + " does not split into queries, keys and values");
  const auto part = [&](std::int64_t start, std::int64_t size) {
    return split_heads(x, x.slice(projected, 2, start, size), x.count("num_heads"));
  };
  const auto past = [&](std::int64_t half) {
    if (!d.has_input(past_slot)) return kAbsent;
    d.expect_rank(past_slot, 5, 5);
    const Shape both = d.shape(past_slot);
    return x.reshape(x.slice(x.input(past_slot), 0, half, 1), Shape(both.begin() + 1, both.end()));
  };
  const AttentionParts parts{part(0, sizes[0]), x.concat({past(0), part(sizes[0], sizes[1])}, 2),
                             x.concat({past(1), part(sizes[0] + sizes[1], sizes[2])}, 2), bias};
  attend_padded(x, parts, shape[1], mask_slot);
  if (!d.wants_output(1)) return;
  const Attributes stacked = {{"axes", Ints{0}}};
  x.define(1,
           x.concat({x.op("Unsqueeze", {parts.key}, stacked), x.op("Unsqueeze", {parts.value}, stacked)}, 0));
}

void expand_projecting_attention(const Expansion& x) {
  x.draft.expect_rank(0, 3, 3);
  x.draft.expect_rank(1, 2, 2);
  x.refuse_input(6, "past_sequence_length");
  attend_projected(x, x.add(x.op("MatMul", {x.input(0), x.input(1)}), x.input(2)), 3, 4, x.input(5));
}

void expand_quantised_attention(const Expansion& x) {
  x.draft.expect_rank(0, 3, 3);
  x.draft.expect_rank(1, 2, 2);
  const ValueId product =
      real_product(x, {x.input(0), x.input(3), x.input(6)}, {x.input(1), x.input(4), x.input(7)});
  attend_projected(x, x.add(product, x.input(2)), 5, 8, kAbsent);
}

/// Queries, keys and values as [batch, tokens, hidden], out of the forms that pack them by heads.
std::array<ValueId, 3> unpacked_inputs(const Expansion& x) {
  const Draft& d = x.draft;
  std::array<ValueId, 3> inputs{x.input(0), x.input(1), x.input(2)};
  const int packed = !d.has_input(1) ? 0 : !d.has_input(2) ? 1 : 3;
  if (packed == 3) return inputs;
  d.expect_rank(packed, 5, 5);
  const Shape shape = d.shape(packed);
  d.expect_shape(packed, {shape[0], shape[1], x.count("num_heads"), 3 - packed, shape[4]});
  for (int slot = packed; slot < 3; ++slot) {
    inputs[slot] =
        x.reshape(x.slice(x.input(packed), 3, slot - packed, 1), {shape[0], shape[1], shape[2] * shape[4]});
  }
  return inputs;
}

void expand_multi_head_attention(const Expansion& x) {
  const Draft& d = x.draft;
  x.refuse_input(8, "past_sequence_length");
  x.refuse_input(9, "cache_indirection");
  std::array<ValueId, 3> inputs = unpacked_inputs(x);
  if (d.has_input(3)) d.expect_rank(3, 1, 1);
  std::int64_t start = 0;
  for (ValueId& input : inputs) {
    const Shape shape = x.shape(input);
    // Keys and values that come by heads are a cache, and have their bias already.
    if (shape.size() == 4 && &input != inputs.data()) continue;
    const std::int64_t hidden = shape.empty() ? 1 : shape.back();
    input = split_heads(x, x.add(input, x.slice(x.input(3), 0, start, hidden)), x.count("num_heads"));
    start += hidden;
  }
  const AttentionParts parts{inputs[0], x.concat({x.input(6), inputs[1]}, 2),
                             x.concat({x.input(7), inputs[2]}, 2), x.input(5)};
  attend_padded(x, parts, x.shape(inputs[1])[2], 4);
  x.define(1, parts.key);
  x.define(2, parts.value);
}

std::int64_t cached_pairs(const Draft& d, int cosine_slot) {
  if (!d.has_input(cosine_slot) || !d.has_input(cosine_slot + 1)) d.fail("it needs cos_cache and sin_cache");
  d.expect_rank(cosine_slot, 2, 2);
  d.expect_shape(cosine_slot + 1, d.shape(cosine_slot));
  if (d.shape(cosine_slot)[1] == 0) d.fail(d.describe(cosine_slot) + " is empty");
  return d.shape(cosine_slot)[1];
}

void expand_runtime_rotary(const Expansion& x) {
  const Draft& d = x.draft;
  d.expect_rank(0, 3, 4);
  if (d.node.real("scale") != 1) d.fail("not supported: a scale other than 1");
  const Shape shape = d.shape(0);
  const std::int64_t given = d.node.integer("rotary_embedding_dim");
  const std::int64_t columns = cached_pairs(d, 2);
  Attributes attributes = x.attributes_for("RotaryEmbedding");
  if (d.node.integer("num_heads") == 0) attributes["num_heads"] = shape.back() / (2 * columns);
  // A single position is that of the first token.
  ValueId positions = x.input(1);
  if (d.rank(1) < 2) positions = x.add(x.reshape(positions, {1, 1}), x.positions(shape[shape.size() - 2]));
  // The caches may have more columns than the rotation reads.
  const auto cache = [&](int slot) { return x.slice(x.input(slot), 1, 0, given > 0 ? given / 2 : columns); };
  x.define(0, x.op("RotaryEmbedding", {x.input(0), cache(2), cache(3), positions}, attributes));
}

/// Each sequence's new keys and values go into a cache, right after the `seqlens_k` + 1 - tokens that it has.
class GroupQueryExpansion {
 public:
  explicit GroupQueryExpansion(const Expansion& x) : x_(x), draft_(x.draft) {
    draft_.expect_rank(0, 3, 3);
    if (!draft_.has_input(kLastKeys) || !draft_.has_input(kTotal))
      draft_.fail("it needs seqlens_k and total_sequence_length");
    batch_ = draft_.shape(0)[0];
    tokens_ = draft_.shape(0)[1];
    draft_.expect_single(kTotal);
    const std::int64_t total = draft_.take_required_integers("total_sequence_length", kTotal)[0];
    if (total < tokens_) draft_.fail("total_sequence_length is less than the number of tokens");
    if (draft_.has_input(kPastKeys)) draft_.expect_rank(kPastKeys, 4, 4);
    capacity_ = std::max(total, draft_.has_input(kPastKeys) ? draft_.shape(kPastKeys)[2] : 0);
    // A prompt's padding follows its tokens, where the causal mask hides it.
    if (total == tokens_) return;
    const ValueId first = x.add(x.reshape(x.input(kLastKeys), {batch_, 1, 1, 1}), x.whole(1 - tokens_));
    first_ = x.op("Clip", {first, x.whole(0), x.whole(total - tokens_)});
  }

  void run() const {
    const Node& node = draft_.node;
    AttentionParts parts = heads();
    if (node.integer("do_rotary") != 0) rotate(parts);
    parts.key = appended(kPastKeys, parts.key);
    parts.value = appended(kPastValues, parts.value);
    const std::int64_t window = node.integer("local_window_size");
    if (window == 0) draft_.fail("not supported: local_window_size = 0");
    parts.bias = window_bias(x_, tokens_, capacity_, first_ == kAbsent ? x_.whole(0) : first_, window - 1, 0);
    if (draft_.has_input(kScoreBias)) {
      draft_.expect_rank(kScoreBias, 4, 4);
      parts.bias = x_.add(parts.bias, x_.pad_end(x_.input(kScoreBias), 3, capacity_));
    }
    parts.scale = node.real("scale");
    parts.softcap = node.real("softcap");
    parts.sink = x_.input(kSink);
    if (parts.sink == kAbsent && node.integer("smooth_softmax") == 1)
      parts.sink = x_.op("ConstantOfShape", {}, {{"shape", Ints{x_.count("num_heads")}}});
    x_.define(0, join_heads(x_, attend(x_, parts).result));
    x_.define(1, parts.key);
    x_.define(2, parts.value);
  }

 private:
  enum Slot { kPastKeys = 3, kPastValues, kLastKeys, kTotal, kCosines, kPositions = 9, kScoreBias, kSink };

  AttentionParts heads() const {
    const std::int64_t queries = x_.count("num_heads");
    const std::int64_t keys = x_.count("kv_num_heads");
    if (draft_.has_input(1) != draft_.has_input(2)) draft_.fail("key and value go together");
    if (draft_.has_input(1)) {
      return {split_heads(x_, x_.input(0), queries), split_heads(x_, x_.input(1), keys),
              split_heads(x_, x_.input(2), keys)};
    }
    const std::int64_t size = draft_.shape(0)[2] / (queries + 2 * keys);
    draft_.expect_shape(0, {batch_, tokens_, size * (queries + 2 * keys)});
    const auto part = [&](std::int64_t first, std::int64_t count) {
      return split_heads(x_, x_.slice(x_.input(0), 2, first * size, count * size), count);
    };
    return {part(0, queries), part(queries, keys), part(queries + keys, keys)};
  }

  void rotate(AttentionParts& parts) const {
    ValueId positions = x_.input(kPositions);
    if (positions == kAbsent)
      positions = x_.add(x_.reshape(x_.positions(tokens_), {1, tokens_}), x_.reshape(first_, {batch_, 1}));
    const std::int64_t pairs = cached_pairs(draft_, kCosines);
    const ValueId cosines = x_.op("Gather", {x_.input(kCosines), positions});
    const ValueId sines = x_.op("Gather", {x_.input(kCosines + 1), positions});
    for (ValueId* heads : {&parts.query, &parts.key}) {
      *heads = x_.op(
          "RotaryEmbedding", {*heads, cosines, sines},
          {{"interleaved", draft_.node.integer("rotary_interleaved")}, {"rotary_embedding_dim", 2 * pairs}});
    }
  }

  /// What follows a sequence in its cache is zero.
  ValueId appended(int past_slot, ValueId fresh) const {
    if (first_ == kAbsent) return x_.pad_end(fresh, 2, capacity_);
    if (!draft_.has_input(past_slot)) draft_.fail("total_sequence_length counts a past, but there is none");
    draft_.expect_rank(past_slot, 4, 4);
    const ValueId held = x_.op("Less", {x_.positions(capacity_, 1), first_});
    const ValueId cache = x_.op("Where", {held, x_.pad_end(x_.input(past_slot), 2, capacity_), x_.real(0)});
    return x_.op("TensorScatter", {cache, fresh, x_.reshape(first_, {batch_})});
  }

  const Expansion& x_;
  Draft& draft_;
  std::int64_t batch_ = 0;
  std::int64_t tokens_ = 0;
  std::int64_t capacity_ = 0;
  ValueId first_ =
      kAbsent;  ///< [batch, 1, 1, 1]: where each sequence's new tokens start; absent for a prompt
};

}  // namespace

void add_runtime_attention_operators(OperatorTable& table) {
  using namespace rule;
  std::vector<AttributeRule> rules = {required(integer("num_heads")), flag("unidirectional"),
                                      real("scale", 0), real("mask_filter_value", -10000)};
  table.push_back(expanded("com.microsoft.MultiHeadAttention", 1, 10, 3, rules, expand_multi_head_attention));
  rules.insert(rules.end(), {only("do_rotary", 0), only("past_present_share_buffer", 0)});
  table.push_back(
      quantised(expanded("com.microsoft.QAttention", 5, 9, 2, rules, expand_quantised_attention)));
  rules.insert(rules.end(), {integers("qkv_hidden_sizes"), ignored("rotary_embedding_dim")});
  table.push_back(expanded("com.microsoft.Attention", 2, 7, 2, rules, expand_projecting_attention));
  table.push_back(
      expanded("com.microsoft.GroupQueryAttention", 1, 12, 3,
               {required(integer("num_heads")), required(integer("kv_num_heads")), real("scale", 0),
                real("softcap", 0), integer("local_window_size", -1), flag("do_rotary"),
                flag("rotary_interleaved"), integer("smooth_softmax", -1), only("qk_output", 0)},
               [](const Expansion& x) { GroupQueryExpansion(x).run(); }));
  table.push_back(expanded("com.microsoft.RotaryEmbedding", 4, 4, 1,
                           {flag("interleaved"), integer("num_heads", 0), integer("rotary_embedding_dim", 0),
                            real("scale", 1), only("is_packed_batching", 0)},
                           expand_runtime_rotary));
}

}  // namespace swsim
