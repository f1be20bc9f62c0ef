#include "sim/compiler/primitive/terms.h"

#include <algorithm>
#include <array>
#include <numeric>

namespace swsim::lowering {

Term emit(Draft& draft, PrimitiveKind kind, const std::vector<Term>& inputs, Shape shape, DataType type) {
  Primitive primitive{std::move(kind), {}, std::move(shape), type, true, draft.node};
  for (const Term& input : inputs) {
    primitive.inputs.push_back(input.id());
    primitive.constant = primitive.constant && input.primitive().constant;
  }
  std::optional<double> number;
  if (const auto* scalar = primitive.as<Scalar>()) number = scalar->value;
  if (inputs.size() == 1 && element_count(primitive.shape) == 1 && primitive.is<View>()) {
    number = inputs[0].number();
  }
  draft.entries.push_back({std::move(primitive), number});
  return {draft, draft.size() - 1};
}

Term table(Draft& draft, const Shape& shape, DataType type, std::function<std::vector<double>()> elements) {
  Source source{.table = [=, make = std::move(elements)] { return Tensor{type, shape, make()}; }};
  return emit(draft, std::move(source), {}, shape, type);
}

Term list_along(Draft& draft, int rank, int axis, const Axes& items) {
  Shape shape(rank, 1);
  shape[axis] = std::ssize(items);
  if (std::ranges::count(items, items[0]) == std::ssize(items))
    return emit(draft, Scalar{static_cast<double>(items[0])}, {}, Shape(rank, 1), DataType::kInt);
  return table(draft, shape, DataType::kInt,
               [items] { return std::vector<double>(items.begin(), items.end()); });
}

Term positions_along(Draft& draft, int rank, int axis, std::int64_t size) {
  Shape shape(rank, 1);
  shape[axis] = size;
  return table(draft, shape, DataType::kInt, [size] {
    std::vector<double> positions(size);
    std::iota(positions.begin(), positions.end(), 0);
    return positions;
  });
}

Term map(MapOp op, std::initializer_list<Term> operands, std::optional<DataType> type) {
  Draft& draft =
      std::find_if(operands.begin(), operands.end(), [](Term x) { return !x.is_literal(); })->draft();
  const bool compares = op == MapOp::kEqual || op == MapOp::kLess || op == MapOp::kLessOrEqual;
  const DataType result = type.value_or(compares ? DataType::kBool : draft.type);
  int rank = 0;
  for (const Term& operand : operands) rank = std::max(rank, operand.is_literal() ? 0 : operand.rank());

  Shape shape(rank, 1);
  std::vector<Term> inputs;
  std::array<double, 3> numbers{};
  bool all_known = true;
  for (const Term& operand : operands) {
    const auto number = operand.number();
    all_known = all_known && number;
    numbers[inputs.size()] = number.value_or(0);
    inputs.push_back(number ? emit(draft, Scalar{*number}, {}, Shape(rank, 1), draft.type)
                            : with_rank(operand, rank));
    for (int axis = 0; axis < rank; ++axis) shape[axis] = std::max(shape[axis], inputs.back().shape()[axis]);
  }
  if (all_known)
    return emit(draft, Scalar{compute(op, numbers[0], numbers[1], numbers[2])}, {}, shape, result);
  return emit(draft, Map{op}, inputs, shape, result);
}

Term operator+(Term a, Term b) {
  if (a.is_literal() && a.number() == 0.0) return b;
  return b.is_literal() && b.number() == 0.0 ? a : map(MapOp::kAdd, {a, b});
}

Term operator-(Term a, Term b) {
  return map(MapOp::kSub, {a, b});
}

Term operator*(Term a, Term b) {
  return b.is_literal() && b.number() == 1.0 ? a : map(MapOp::kMul, {a, b});
}

Term operator/(Term a, Term b) {
  return b.is_literal() && b.number() == 1.0 ? a : map(MapOp::kDiv, {a, b});
}

Term operator-(Term x) {
  return map(MapOp::kNeg, {x});
}

Term min(Term a, Term b) {
  return map(MapOp::kMin, {a, b});
}

Term max(Term a, Term b) {
  return map(MapOp::kMax, {a, b});
}

Term less(Term a, Term b) {
  return map(MapOp::kLess, {a, b});
}

Term equal(Term a, Term b) {
  return map(MapOp::kEqual, {a, b});
}

Term select(Term test, Term then, Term otherwise) {
  return map(MapOp::kSelect, {test, then, otherwise});
}

Term abs(Term x) {
  return map(MapOp::kAbs, {x});
}

Term relu(Term x) {
  return map(MapOp::kRelu, {x});
}

Term sqrt(Term x) {
  return map(MapOp::kSqrt, {x});
}

Term exp(Term x) {
  return map(MapOp::kExp, {x});
}

Term log(Term x) {
  return map(MapOp::kLog, {x});
}

Term tanh(Term x) {
  return map(MapOp::kTanh, {x});
}

Term floor(Term x) {
  return map(MapOp::kFloor, {x});
}

Term sigmoid(Term x) {
  return 1.0 / (exp(-x) + 1.0);
}

Term rounded(Term x) {
  Draft::Entry& entry = x.draft().entries[x.id()];
  entry.primitive.rounds = entry.primitive.type == DataType::kF32;
  if (entry.number && entry.primitive.rounds)
    entry.primitive.kind = Scalar{*(entry.number = static_cast<float>(*entry.number))};
  return x;
}

Term nearest_whole(Term x, Term offset) {
  // FP64 has no bits for a fraction beside this.
  constexpr double kWhole = 0x1.8p52;
  const auto in_integers = [](MapOp op, Term a, Term b) { return map(op, {a, b}, DataType::kInt); };
  const Term back =
      offset.is_literal() ? kWhole - *offset.number() : in_integers(MapOp::kSub, kWhole, offset);
  return in_integers(MapOp::kSub, in_integers(MapOp::kAdd, x, kWhole), back);
}

Term quotient(Term a, Term b) {
  return is_floating(a.draft().type) ? a / b : map(MapOp::kTrunc, {a / b});
}

WindowAxis normalised(WindowAxis axis, std::int64_t input, std::int64_t output) {
  if (axis.taps == 1) axis.dilation = 1;
  if (output == 1) axis.stride = 1;
  // One tap has no use for its dilation, so that tells padding or cropping at the end from no window.
  if (axis == WindowAxis{} && input != output) axis.dilation = 2;
  return axis;
}

std::int64_t reach_of(const std::vector<WindowAxis>& axes) {
  double reach = 1;
  for (const WindowAxis& axis : axes) reach *= static_cast<double>((axis.taps - 1) * axis.dilation + 1);
  return static_cast<std::int64_t>(std::min(reach, 1e18));
}

bool is_too_wide(const Draft& draft, const std::vector<WindowAxis>& axes) {
  return draft.options.widest_reach > 0 && reach_of(axes) > draft.options.widest_reach;
}

Term window(Term x, Window how, const Shape& shape, std::optional<Term> weights) {
  for (int axis = 0; axis < x.rank(); ++axis) {
    how.axes[axis] = normalised(how.axes[axis], x.shape()[axis], shape[axis]);
  }
  if (how.axes == std::vector<WindowAxis>(x.rank())) {
    if (!weights) return x;
    return x * reshape(*weights, Shape(weights->shape().begin(), weights->shape().begin() + x.rank()));
  }
  return emit(x.draft(), std::move(how), weights ? std::vector{x, *weights} : std::vector{x}, shape,
              x.draft().type);
}

Term pad(Term x, const Axes& before, const Shape& shape, double value) {
  Window how{.outside = value};
  for (const std::int64_t count : before) how.axes.push_back({.pad = count});
  return window(x, std::move(how), shape);
}

Term concat(const std::vector<Term>& parts, int axis) {
  if (parts.size() == 1) return parts[0];
  Shape shape = parts[0].shape();
  shape[axis] = 0;
  for (const Term& part : parts) shape[axis] += part.shape()[axis];
  return emit(parts[0].draft(), Concat{axis}, parts, shape, parts[0].draft().type);
}

}  // namespace swsim::lowering
