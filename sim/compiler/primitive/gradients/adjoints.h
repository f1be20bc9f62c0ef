// Reverse-mode differentiation of primitives. An adjoint is the loss's gradient by a primitive's elements. It
// has the primitive's rank, and may have size 1 along an axis where it does not vary.
#pragma once

#include <map>
#include <set>
#include <utility>

#include "sim/compiler/primitive/terms.h"

namespace swsim::lowering {

/// One product's part in the gradient of its weights.
struct Factors {
  Contraction how;
  Term x;
  Term adjoint;  ///< of the product, in its whole shape
};

/// What has come back to each primitive from its readers.
class Adjoints {
 public:
  /// Only these primitives have one.
  Adjoints(Draft& draft, std::set<PrimitiveId> varying);

  bool wants(Term x) const { return varying_.contains(x.id()); }
  void add(Term x, Term part);
  /// A part for the elements from `start` on, in its own whole shape. Slices that tile x become one Concat.
  void add_box(Term x, Shape start, Term part);
  /// Products with the same weights, such as a recurrence's steps, become one with a longer sum.
  void add_factors(Term weights, Factors factors);

  /// The sum of the parts, if there are any.
  std::optional<Term> total(Term x);

 private:
  struct Box {
    Shape start;
    Term part;
  };
  Term assembled(std::vector<Box> boxes, const Shape& origin, const Shape& shape);
  Term weight_gradient(const std::vector<Factors>& all, const Shape& shape);

  std::set<PrimitiveId> varying_;
  std::map<PrimitiveId, PrimitiveId> first_views_;  ///< for each view, the earliest that equals it
  std::map<PrimitiveId, Term> sums_;
  std::map<PrimitiveId, std::vector<Box>> boxes_;
  std::map<PrimitiveId, std::vector<Factors>> factors_;
  std::map<std::vector<PrimitiveId>, Term> stacked_;  ///< first operands that were joined
};

/// One primitive on the way back.
struct Pullback {
  Term y;
  Term adjoint;
  Adjoints& adjoints;

  Term input(int slot) const { return operand(y, slot); }
  bool wants(int slot) const { return adjoints.wants(input(slot)); }
  Term whole_adjoint() const { return expand(adjoint, y.shape()); }
  static Term operand(Term x, int slot) { return {x.draft(), x.primitive().inputs[slot]}; }
};

// Each kind of primitive hands its adjoint on to its inputs.
void pull_back(const Map& how, const Pullback& back);
void pull_back(const View& how, const Pullback& back);
void pull_back(const Reshape& how, const Pullback& back);
void pull_back(const Concat& how, const Pullback& back);
void pull_back(const Gather& how, const Pullback& back);
void pull_back(const Scatter& how, const Pullback& back);
void pull_back(const Reduce& how, const Pullback& back);
void pull_back(const Scan& how, const Pullback& back);
void pull_back(const Window& how, const Pullback& back);
void pull_back(const Contraction& how, const Pullback& back);

/// Takes a few maps and reductions in one step, where their result alone gives the gradient. Step by step
/// they would keep more tensors, and multiply zero by infinity. Returns whether it applies.
bool takes_shortcut(const Pullback& back);

/// The axis without a window along which a product sums most of its weights' gradient, or -1.
int longest_summed_axis(const Factors& factors, const Shape& weights);
/// The gradient of weights of that shape.
Term correlation(const Factors& factors, const Shape& weights);

/// Sums `part`, which stands for a tensor of shape `from`, along the axes where `to` has size 1.
Term summed_to(Term part, const Shape& from, const Shape& to);
Term scattered(Term data, Term indices, Term updates, std::optional<Combine> combine);
Term zeros(Draft& draft, const Shape& shape);

/// The gradient of an element x of a product, given the product of the factors that are not zero and the
/// number of those that are.
Term cofactor(Term x, Term others, Term zero_count);

}  // namespace swsim::lowering
