// The slopes of element-wise primitives. At a kink they are PyTorch's.
#include <functional>
#include <numbers>

#include "sim/compiler/primitive/gradients/adjoints.h"

namespace swsim::lowering {
namespace {

using Change = std::function<Term(Term)>;

bool is_map_of(Term x, MapOp op) {
  return x.primitive().is<Map>() && x.primitive().as<Map>()->op == op;
}

/// Where a select has made an adjoint zero it stays so, even if the branch not taken has an infinite slope.
Term where_taken(Term adjoint, const Change& change) {
  if (is_map_of(adjoint, MapOp::kSelect) && adjoint.primitive().node == adjoint.draft().node) {
    const auto part = [&](int slot) { return Pullback::operand(adjoint, slot); };
    if (part(2).number() == 0.0) return select(part(0), where_taken(part(1), change), 0.0);
    if (part(1).number() == 0.0) return select(part(0), 0.0, where_taken(part(2), change));
  }
  return change(adjoint);
}

Term power_slope(Term base, Term exponent) {
  if (exponent.number() == 2.0) return base * 2.0;
  return select(equal(exponent, 0.0), 0.0, exponent * map(MapOp::kPow, {base, exponent - 1.0}));
}

/// Two tensors that tie share the adjoint. A fixed bound takes none, as in PyTorch's clamp.
Term share_of_extreme(const Pullback& back, int slot, Term g) {
  const Term own = back.input(slot);
  const Term other = back.input(1 - slot);
  if (other.number()) return select(equal(own, back.y), g, 0.0);
  return select(equal(own, back.y), select(equal(own, other), g * 0.5, g), 0.0);
}

/// The adjoint g times the slope by one input, but for a factor that varies only as that input does.
Term before_sum(MapOp op, const Pullback& back, int slot, Term g) {
  const Term x = back.input(slot);
  const Term y = back.y;
  // clang-format off
  switch (op) {
    case MapOp::kMul: return g * back.input(1 - slot);
    case MapOp::kDiv: return slot == 0 ? g / back.input(1) : g * y;
    case MapOp::kPow:
      return g * (slot == 0 ? power_slope(x, back.input(1))
                            : select(equal(back.input(0), 0.0), 0.0, y * log(back.input(0))));
    case MapOp::kMin:
    case MapOp::kMax: return share_of_extreme(back, slot, g);
    case MapOp::kNeg: return -g;
    case MapOp::kAbs: return select(less(0.0, x), g, select(less(x, 0.0), -g, 0.0));
    case MapOp::kRelu: return select(less(0.0, y), g, 0.0);
    case MapOp::kSqrt: return select(equal(y, 0.0), 0.0, g * 0.5 / y);
    case MapOp::kExp: return g * y;
    case MapOp::kLog: return g / x;
    case MapOp::kErf: return g * (exp(-x * x) * (2 * std::numbers::inv_sqrtpi));
    case MapOp::kTanh: return g * (1.0 - y * y);
    case MapOp::kSin: return g * map(MapOp::kCos, {x});
    case MapOp::kCos: return g * -map(MapOp::kSin, {x});
    case MapOp::kSelect: return slot == 1 ? select(back.input(0), g, 0.0) : select(back.input(0), 0.0, g);
    case MapOp::kRemainder: return slot == 0 ? g : g * ((y - back.input(0)) / x);
    default: return g;
  }
  // clang-format on
}

/// The axes along which `result` combines x, in one stage or more. None if it is something else.
Axes reduced_axes(Term result, Combine combine, Term x) {
  Term inner = result;
  while (inner.primitive().is<Reduce>() && inner.primitive().as<Reduce>()->combine == combine)
    inner = Pullback::operand(inner, 0);
  Axes axes;
  for (int axis = 0; axis < x.rank() && inner.id() == x.id(); ++axis) {
    if (result.shape()[axis] != x.shape()[axis]) axes.push_back(axis);
  }
  return axes;
}

/// x, if `shifted` is x less its maximum and `sum` adds up its exponentials along the same axes.
std::optional<std::pair<Term, Axes>> normalised_logits(Term sum, Term shifted) {
  Term powers = sum;
  while (powers.primitive().is<Reduce>()) powers = Pullback::operand(powers, 0);
  if (!is_map_of(powers, MapOp::kExp) || powers.primitive().inputs[0] != shifted.id() ||
      !is_map_of(shifted, MapOp::kSub)) {
    return std::nullopt;
  }
  const Term x = Pullback::operand(shifted, 0);
  const Axes axes = reduced_axes(sum, Combine::kSum, powers);
  if (axes.empty() || reduced_axes(Pullback::operand(shifted, 1), Combine::kMax, x) != axes)
    return std::nullopt;
  return std::pair(x, axes);
}

/// y = a / (exp(u) + 1)
bool through_logistic(const Pullback& back) {
  if (!is_map_of(back.y, MapOp::kDiv) || !is_map_of(back.input(1), MapOp::kAdd)) return false;
  const Term a = back.input(0);
  const Term sum = back.input(1);
  const Term power = Pullback::operand(sum, 0);
  if (!is_map_of(power, MapOp::kExp) || Pullback::operand(sum, 1).number() != 1.0) return false;
  const Term u = Pullback::operand(power, 0);
  const Term share = a.number() == 1.0 ? back.y : 1.0 / sum;
  const Term y = a.number() == 1.0 ? back.y : a * share;
  back.adjoints.add(a, summed_to(back.adjoint * share, back.y.shape(), a.shape()));
  back.adjoints.add(u, summed_to(back.adjoint * (y * (share - 1.0)), back.y.shape(), u.shape()));
  return true;
}

/// y = exp(x - max x) * (1 / the sum of those)
bool through_softmax(const Pullback& back) {
  if (!is_map_of(back.y, MapOp::kMul) || !is_map_of(back.input(0), MapOp::kExp) ||
      !is_map_of(back.input(1), MapOp::kDiv) || Pullback::operand(back.input(1), 0).number() != 1.0) {
    return false;
  }
  const auto logits =
      normalised_logits(Pullback::operand(back.input(1), 1), Pullback::operand(back.input(0), 0));
  if (!logits) return false;
  const Term mean = reduce(Combine::kSum, back.adjoint * back.y, logits->second);
  back.adjoints.add(logits->first, (back.adjoint - mean) * back.y);
  return true;
}

/// y = x - max x - log(the sum of exp(x - max x))
bool through_log_softmax(const Pullback& back) {
  if (!is_map_of(back.y, MapOp::kSub) || !is_map_of(back.input(1), MapOp::kLog)) return false;
  const auto logits = normalised_logits(Pullback::operand(back.input(1), 0), back.input(0));
  if (!logits) return false;
  const Term total = summed_to(back.adjoint, back.y.shape(), back.input(1).shape());
  back.adjoints.add(logits->first, back.adjoint - exp(back.y) * total);
  return true;
}

}  // namespace

bool takes_shortcut(const Pullback& back) {
  return through_logistic(back) || through_softmax(back) || through_log_softmax(back);
}

void pull_back(const Map& how, const Pullback& back) {
  if (how.op == MapOp::kFloor || how.op == MapOp::kTrunc) return;
  const std::vector<PrimitiveId>& inputs = back.y.primitive().inputs;
  if (how.op == MapOp::kMul && inputs[0] == inputs[1]) {
    return back.adjoints.add(back.input(0),
                             where_taken(back.adjoint, [&](Term g) { return g * 2.0 * back.input(0); }));
  }
  for (int slot = how.op == MapOp::kSelect ? 1 : 0; slot < inputs.size(); ++slot) {
    if (!back.wants(slot)) continue;
    const Term x = back.input(slot);
    Term part = where_taken(back.adjoint, [&](Term g) { return before_sum(how.op, back, slot, g); });
    part = summed_to(part, back.y.shape(), x.shape());
    if (slot == 1 && how.op == MapOp::kSub) part = where_taken(part, [](Term g) { return -g; });
    if (slot == 1 && how.op == MapOp::kDiv) part = where_taken(part, [&](Term g) { return -g / x; });
    back.adjoints.add(x, part);
  }
}

}  // namespace swsim::lowering
