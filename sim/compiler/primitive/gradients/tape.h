// Lowers the gradient nodes of a training step, from the primitives that their forward nodes became.
#pragma once

#include <map>
#include <set>

#include "sim/compiler/primitive/terms.h"

namespace swsim::lowering {

class Tape {
 public:
  Tape(const Graph& graph, Draft& draft, std::vector<PrimitiveId>& of_value);

  /// What a node is to read. An input that gets a gradient is marked by a copy, so that the node's primitives
  /// end there, whatever else holds the same elements.
  std::vector<PrimitiveId> operands_of(int node);
  /// Call it once the node's own primitives are there.
  void close(int node);

  void add_gradient(int node);

  bool has_repeated_results() const { return has_repeated_results_; }
  /// Takes the marks out again.
  void finish();

 private:
  struct Record {
    std::map<int, PrimitiveId> marks;  ///< by slot
    PrimitiveId end = 0;
    std::map<int, Term> gradients;  ///< by slot, in primitives that belong to no node yet
  };

  void differentiate(int forward, const Node& first_gradient);
  /// Where a node has a product, its maps are kept for the way back. Other nodes' are computed again.
  bool keeps_maps(int node) const { return with_products_.contains(node); }
  bool is_repeated(PrimitiveId id, int forward) const;
  bool is_worth_repeating(PrimitiveId id) const;
  PrimitiveId adopt(PrimitiveId root, int forward);

  const Graph& graph_;
  Draft& draft_;
  std::vector<PrimitiveId>& of_value_;
  std::map<int, Record> records_;
  std::set<int> with_products_;
  std::set<PrimitiveId> marks_;
  std::set<PrimitiveId> results_;  ///< of forward nodes
  std::map<PrimitiveId, PrimitiveId> adopted_;
  bool has_repeated_results_ = false;
};

}  // namespace swsim::lowering
