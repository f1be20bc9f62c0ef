// The table of operators. Each is one entry in a file under ops/.
#pragma once

#include <functional>
#include <set>
#include <string>
#include <vector>

#include "sim/graph/attributes.h"
#include "sim/graph/draft.h"
#include "sim/graph/needs.h"

namespace swsim {

/// One node's reference evaluation. Outputs come filled with zeros; an absent one has no data.
struct Evaluation {
  const Node& node;
  const std::vector<const Tensor*>& in;
  std::vector<Tensor>& out;

  const Tensor& x() const { return *in[0]; }
  Tensor& y() const { return out[0]; }
  /// Whether a chain of sums rounds at each step, as it does when a runtime folds FP32 constants.
  bool rounds_each_step() const { return node.has("stepwise"); }
};

inline constexpr int kMany = 1 << 16;

struct Operator {
  std::string name;
  int min_inputs = 1;
  int max_inputs = 1;  ///< unless it is kMany, a node's inputs are padded to this many
  int max_outputs = 1;
  std::vector<AttributeRule> attributes;
  /// Checks a node, puts it in canonical form and gives its outputs their shapes.
  std::function<void(Draft&)> prepare;
  std::function<void(const Evaluation&)> evaluate;
  /// What random inputs must be like; unset if anything will do.
  void (*needs)(const NeedFlow&) = nullptr;
  std::int64_t (*macs)(const Graph&, const Node&) = nullptr;
  bool expands = false;    ///< it runs as other nodes, and has no evaluation or lowering of its own
  bool quantised = false;  ///< its integers stand for real numbers
  /// If it rounds to integers, the input with their zero point. Their type is the attribute `output_dtype`.
  int zero_slot = -1;
};

/// Null if there is none of that name.
const Operator* find_operator(const std::string& name);

/// That of a node in a graph. A gradient's has no evaluation.
const Operator& operator_of(const Node& node);

/// What a user should know about how a workload with these operators runs.
std::vector<std::string> operator_notices(const std::set<std::string>& names);

using OperatorTable = std::vector<Operator>;
OperatorTable step_operators();
void add_attention_operators(OperatorTable& table);
void add_constant_operators(OperatorTable& table);
void add_dropout_operator(OperatorTable& table);
void add_einsum_operator(OperatorTable& table);
void add_elementwise_operators(OperatorTable& table);
void add_gather_operators(OperatorTable& table);
void add_grid_sample_operator(OperatorTable& table);
void add_indexing_operators(OperatorTable& table);
void add_layout_operators(OperatorTable& table);
void add_matrix_operators(OperatorTable& table);
void add_normalization_operators(OperatorTable& table);
void add_ranking_operators(OperatorTable& table);
void add_recurrent_operators(OperatorTable& table);
void add_reduction_operators(OperatorTable& table);
void add_resize_operators(OperatorTable& table);
void add_window_operators(OperatorTable& table);
// These take attribute rules from those above, and from each other in this order.
void add_composite_operators(OperatorTable& table);
void add_quantised_operators(OperatorTable& table);
void add_runtime_attention_operators(OperatorTable& table);
void add_runtime_fused_operators(OperatorTable& table);
void add_runtime_lstm_operator(OperatorTable& table);
void add_runtime_quantised_operators(OperatorTable& table);

}  // namespace swsim
