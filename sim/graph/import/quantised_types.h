// A graph's integers have no width, but an operator that quantises must know where to saturate.
#pragma once

#include <map>
#include <string>

#include "sim/graph/import/model.h"

namespace swsim {

/// Follows ONNX's narrow integer types through a file's nodes.
class QuantisedTypes {
 public:
  /// `type` is ONNX's number for it.
  void declare(const std::string& tensor, std::int64_t type);
  /// Gives a node that quantises its `output_dtype`. Takes the nodes in order, a Cast with its number.
  void visit(ModelNode& node);

  /// That of the first of these that has one; otherwise 0.
  std::int64_t first_type(const std::vector<std::string>& tensors) const;

 private:
  std::map<std::string, std::int64_t> types_;
};

}  // namespace swsim
