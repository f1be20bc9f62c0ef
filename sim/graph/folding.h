// Evaluates values on demand, through the nodes that define them.
#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "sim/graph/graph.h"

namespace swsim {

class Folder {
 public:
  /// `definition` gives the node that computes a value, or null; then `leaf` gives its contents.
  /// Results of up to `kept_elements` are kept for later calls.
  Folder(const Graph& graph, std::function<const Node*(ValueId)> definition, ValueSource leaf,
         std::int64_t kept_elements);

  std::shared_ptr<const Tensor> get(ValueId id);

 private:
  void evaluate(const Node& node);

  const Graph& graph_;
  std::function<const Node*(ValueId)> definition_;
  ValueSource leaf_;
  std::int64_t kept_elements_;
  std::vector<std::shared_ptr<const Tensor>> contents_;
};

}  // namespace swsim
