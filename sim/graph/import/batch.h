// --batch: which axes hold the batch, and what changes with them.
#pragma once

#include <string>
#include <unordered_set>
#include <vector>

#include "sim/graph/import/model.h"

namespace swsim {

struct BatchAxis {
  int tensor = 0;  ///< in the model's tensors
  int axis = 0;
};

bool is_batch_name(const std::string& name);

/// The axes of the inputs that hold the batch; the first decides its size. That is a size named after the
/// batch, or else the leading axis of the inputs that are data rather than weights or shapes.
std::vector<BatchAxis> find_batch_axes(const Model& model);

/// Follows a graph as it is built at a new batch size, beside the same graph at the size it was written for.
class Rebatcher {
 public:
  Rebatcher(GraphBuilder& original, std::int64_t original_batch, GraphBuilder& changed, std::int64_t batch);

  /// Adds `spec` to the changed graph, where `original` is the same node in the original one. A constant
  /// shape that provably starts with the batch gets the new size. Throws InputError where a constant would
  /// mix or drop samples.
  void add(NodeSpec spec, const NodeSpec& original);

 private:
  const Shape& original_shape(ValueId id) const;
  bool starts_with_batch(ValueId id) const;
  /// Returns whether the node's target shape is a constant that stays as it was.
  bool update_target(NodeSpec& spec, const NodeSpec& original);
  void check_result(const NodeSpec& spec, bool constant_target, ValueId output) const;
  void note_layout(const NodeSpec& spec, ValueId output);
  [[noreturn]] void refuse(const NodeSpec& spec, const std::string& cause) const;

  GraphBuilder& original_;
  GraphBuilder& changed_;
  std::int64_t original_batch_;
  std::int64_t batch_;
  std::unordered_set<ValueId> merged_;  ///< values whose first axis is the batch merged with later axes
};

}  // namespace swsim
