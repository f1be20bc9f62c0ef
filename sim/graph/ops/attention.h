// Attention as standard nodes, for the several operators that hold it.
#pragma once

#include "sim/graph/ops/expansion.h"

namespace swsim {

struct AttentionParts {
  ValueId query = kAbsent;  ///< [batch, heads, queries, size]
  ValueId key = kAbsent;    ///< [batch, a divisor of the heads, keys, size]
  ValueId value = kAbsent;
  ValueId bias = kAbsent;     ///< added to the scores, [batch, heads, queries, keys], to which it broadcasts
  bool may_hide_all = false;  ///< the bias may hide every key from a query, which then gives zeros
  double scale = 0;           ///< 0 for one over the root of the size
  double softcap = 0;         ///< 0 for none
  ValueId sink = kAbsent;     ///< [heads]: one more score in each softmax, which has no value
};

/// The scores are [batch, heads, queries, keys], perhaps with the heads' axis split in two.
struct AttentionSteps {
  ValueId scaled = kAbsent;
  ValueId capped = kAbsent;
  ValueId biased = kAbsent;
  ValueId weights = kAbsent;
  ValueId result = kAbsent;  ///< [batch, heads, queries, size]
};

AttentionSteps attend(const Expansion& x, const AttentionParts& parts);

/// From [batch, tokens, heads * size] to [batch, heads, tokens, size], and back.
ValueId split_heads(const Expansion& x, ValueId tokens, std::int64_t heads);
ValueId join_heads(const Expansion& x, ValueId heads);

/// A bias of 0 where `visible` holds, and `hidden` elsewhere.
ValueId mask_bias(const Expansion& x, ValueId visible, double hidden);

/// Hides the keys more than `before` behind or `after` ahead of a query; -1 sets no bound. The first query
/// stands at `offset`, one number or [batch, 1, 1, 1]. kAbsent if it would hide nothing.
ValueId window_bias(const Expansion& x, std::int64_t queries, std::int64_t keys, ValueId offset,
                    std::int64_t before, std::int64_t after);

}  // namespace swsim
