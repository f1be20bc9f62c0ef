// How each operator is written in primitives. A new operator is one more entry in one of these tables.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "sim/compiler/primitive/terms.h"

namespace swsim::lowering {

/// A node with its inputs as terms.
class Call {
 public:
  Call(const Graph& graph, const Node& node, Draft& draft, std::vector<PrimitiveId> operands,
       std::vector<PrimitiveId>& of_value)
      : node(node), graph_(graph), draft_(draft), operands_(std::move(operands)), of_value_(of_value) {}

  bool has(int input) const { return input < node.inputs.size() && node.inputs[input] != kAbsent; }
  Term operator[](int input) const { return {draft_, operands_[input]}; }
  std::vector<Term> inputs() const;
  DataType input_type(int input) const { return graph_.type(node.inputs[input]); }
  DataType floating_type() const { return graph_.dtype; }

  bool wants(int output) const { return output < node.outputs.size() && node.outputs[output] != kAbsent; }
  const Shape& shape(int output = 0) const { return graph_.shape(node.outputs[output]); }
  /// Defines an output, if it is wanted, as the elements of `term` in the output's own shape.
  void define(int output, Term term) const;

  const Node& node;

 private:
  const Graph& graph_;
  Draft& draft_;
  std::vector<PrimitiveId> operands_;
  std::vector<PrimitiveId>& of_value_;
};

/// Returns the first output's elements, and defines any other output itself. It may return a literal when
/// the first output is not wanted.
using Rule = Term (*)(const Call&);
using Rules = std::map<std::string, Rule>;

Rules elementwise_rules();
Rules contraction_rules();
Rules pooling_rules();
Rules reduction_rules();
Rules movement_rules();
Rules recurrent_rules();
Rules indexing_rules();
Rules ranking_rules();
Rules quantised_rules();
Rules resize_rules();
Rules einsum_rules();
Rules step_rules();
const Rules& all_rules();

/// The window of a convolution or a pooling, for every axis of its input.
std::vector<WindowAxis> spatial_window(const Node& node);

/// Slices of x along an axis, one for each element of `indices`.
Term gather_along(Term x, int axis, Term indices);

/// `weights` are laid out as ONNX's: output channels, a group's input channels, taps.
Term convolve(Term x, Term weights, std::vector<WindowAxis> axes, std::int64_t groups, const Shape& shape);

/// What such a convolution's transpose makes of its output y. `shape` is that of its input.
Term convolve_backwards(Term y, Term weights, std::optional<Term> bias, const std::vector<WindowAxis>& axes,
                        std::int64_t groups, const Shape& shape);

Term log_softmax(Term x, const Axes& axes);
Term scan(Combine combine, Term x, int axis, bool exclusive);

/// [..., M, K] by [..., K, N], with the leading axes broadcast.
Term matrix_product(Term a, Term b);
/// The same, where a vector is a row on the left and a column on the right.
Term matrix_or_vector_product(Term a, Term b);

/// F(2 x 2, 3 x 3). Throws InputError for any other kind of Conv.
Term winograd(const Call& call);

/// The large constants that element-wise nodes read and that are bands.
std::map<ValueId, Band> find_bands(const Graph& graph);

/// Folds constant scales and shifts into the weights before them. `kept` primitives keep their values, and
/// `of_value` follows the changes. Returns pairs of a node that lost a primitive and the node that took it.
std::vector<std::pair<int, int>> fold_scales(Draft& draft, const std::vector<PrimitiveId>& kept,
                                             std::vector<PrimitiveId>& of_value);

}  // namespace swsim::lowering
