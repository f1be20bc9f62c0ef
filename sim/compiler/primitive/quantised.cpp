// Quantised operators. Integers of up to 16 bits are held in the graph's floating type, and sums in FP64.
#include "sim/graph/ops/quantised.h"

#include <numeric>

#include "sim/compiler/primitive/rules.h"

namespace swsim::lowering {
namespace {

/// Floating arithmetic in which every step is rounded, as ONNX defines these operators.
class Quantiser {
 public:
  explicit Quantiser(const Call& call) : call_(call), type_(call.floating_type()) {}

  Term step(MapOp op, Term a, Term b) const {
    // A floating division may multiply by the reciprocal, which only FP32's rounding makes up for.
    return rounded(map(op, {a, b}, op == MapOp::kDiv && type_ == DataType::kF64 ? DataType::kInt : type_));
  }

  Term optional(int input) const { return call_.has(input) ? call_[input] : 0.0; }

  /// An operand of a product. The difference of two small integers needs no rounding.
  Term centred(int input, int zero_input) const {
    const Term x = call_[input];
    const bool as_it_is = optional(zero_input).number() == 0.0 && !x.primitive().constant;
    return as_it_is ? x : map(MapOp::kSub, {x, optional(zero_input)}, type_);
  }

  /// Rounds to the nearest integer, or the even one, adds `zero` and saturates.
  Term integers(Term x, Term zero, double lowest, double highest) const {
    x.draft().entries[x.id()].exact = true;
    return map(MapOp::kMin, {map(MapOp::kMax, {nearest_whole(x, zero), lowest}, type_), highest}, type_);
  }

  Term integers(Term x, int zero_input) const {
    return integers(x, optional(zero_input), call_.node.real("lowest"), call_.node.real("highest"));
  }

 private:
  const Call& call_;
  DataType type_;
};

Term quantise(const Call& call) {
  const Quantiser q(call);
  return q.integers(q.step(MapOp::kDiv, call[0], call[1]), 2);
}

Term dequantise(const Call& call) {
  const Quantiser q(call);
  const bool is_small = is_floating(call[0].primitive().type);
  return (is_small ? q.centred(0, 2) : q.step(MapOp::kSub, call[0], q.optional(2))) * call[1];
}

Term quantise_dynamically(const Call& call) {
  const Quantiser q(call);
  const Term x = call[0];
  Axes all(x.rank());
  std::iota(all.begin(), all.end(), 0);
  x.draft().type = call.floating_type();
  const Term least = min(reduce(Combine::kMin, x, all), 0.0);
  const Term range = q.step(MapOp::kSub, relu(reduce(Combine::kMax, x, all)), least);
  const Term spacing = q.step(MapOp::kDiv, range, 255.0);
  const Term scale = select(spacing, spacing, 1.0);
  const Term zero = q.integers(q.step(MapOp::kDiv, -least, scale), 0.0, 0, 255);
  call.define(1, scale);
  call.define(2, zero);
  return q.integers(q.step(MapOp::kDiv, x, scale), zero, 0, 255);
}

template <bool convolves>
Term integer_product(const Call& call) {
  using Slot = ProductSlot;
  const Quantiser q(call);
  const Term left = q.centred(Slot::kLeft, Slot::kLeftZero);
  const Term right = q.centred(Slot::kRight, Slot::kRightZero);
  const Term sums =
      convolves ? convolve(left, right, spatial_window(call.node), call.node.integer("group"), call.shape())
                : reshape(matrix_or_vector_product(left, right), call.shape());
  if (!call.has(Slot::kScale)) return sums;
  const Term scales = q.step(MapOp::kMul, call[Slot::kLeftScale], call[Slot::kRightScale]);
  const Term total =
      call.has(Slot::kBias) ? q.step(MapOp::kAdd, sums, call[Slot::kBias]) : q.step(MapOp::kSub, sums, 0.0);
  return q.integers(q.step(MapOp::kMul, total, q.step(MapOp::kDiv, scales, call[Slot::kScale])), Slot::kZero);
}

}  // namespace

Rules quantised_rules() {
  return {{"ConvInteger", integer_product<true>},
          {"DequantizeLinear", dequantise},
          {"DynamicQuantizeLinear", quantise_dynamically},
          {"MatMulInteger", integer_product<false>},
          {"QLinearConv", integer_product<true>},
          {"QLinearMatMul", integer_product<false>},
          {"QuantizeLinear", quantise}};
}

}  // namespace swsim::lowering
