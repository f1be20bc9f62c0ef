// Reductions along a product's summed channels, which would need a whole row in LDM, as running values.
//
// Two identities make that possible. A factor that is the same for a whole row can follow the product instead
// of preceding it. And whatever is proportional to exp(x - max x) can use the maximum so far, if it is
// rescaled each time that grows. Together they give online softmax; the first alone, RMS norm before a
// product.
#pragma once

#include <map>
#include <memory>
#include <optional>

#include "sim/compiler/kernel/hidden.h"

namespace swsim::compiler {

class RunningSums {
 public:
  /// Rewrites the left scope of a product that has no branches yet. Null, with nothing changed, if the scope
  /// has no such reduction or if the identities do not reach all of them.
  static std::shared_ptr<RunningSums> of(Structure& structure, int product, const std::vector<Edge>& edges,
                                         DataType precision);

  RunningSums(Structure& structure, int product, DataType precision);

  /// The true result of a branch whose sum over the chunks is `sum`.
  TermId finish(TermId sum);

 private:
  struct Factor {
    MapOp op = MapOp::kMul;
    TermId term = kNone;
  };

  bool analyse();
  bool is_reduction(TermId id) const;
  bool waits(TermId id);
  TermId without_guard(TermId id);
  TermId without_factors(TermId id);
  std::optional<int> degree(TermId id);
  bool can_follow(TermId id);
  TermId summand_of_divisor(const Factor& factor);

  void rewrite();
  TermId running(TermId id);
  TermId carry(TermId reduction);
  void update(TermId target, TermId value);
  TermId afterwards(TermId id);

  Structure& k_;
  int product_;
  int left_;
  DimId depth_;
  DataType precision_;
  TermId operand_ = kNone;  ///< what is left for the mesh
  std::vector<Factor> factors_;
  bool guarded_ = false;   ///< a row of NaN is to be zero
  TermId top_ = kNone;     ///< the maximum that exponents subtract
  bool rescales_ = false;  ///< the operand is proportional to such an exponential
  bool all_rescale_ = true;
  TermId shrink_ = kNone;     ///< by how much a chunk's maximum makes earlier ones count less
  std::vector<Term> before_;  ///< the terms as they were
  std::map<TermId, bool> waits_;
  std::map<TermId, TermId> running_;
  std::map<TermId, TermId> totals_;  ///< the carried term of each reduction
  std::map<TermId, TermId> afterwards_;
};

}  // namespace swsim::compiler
