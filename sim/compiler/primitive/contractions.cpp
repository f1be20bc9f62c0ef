// Convolutions and matrix products.
#include <algorithm>
#include <numeric>

#include "sim/compiler/primitive/phases.h"
#include "sim/compiler/primitive/rules.h"

namespace swsim::lowering {
namespace {

/// Repeats each index of an axis `times` times.
Term repeat_each(Term x, int axis, std::int64_t times) {
  Axes repeats(x.rank(), 1);
  repeats[axis] = times;
  return repeat(x, repeats, true);
}

Term conv(const Call& call) {
  if (pins_winograd(call.node)) return winograd(call);
  const Term y =
      convolve(call[0], call[1], spatial_window(call.node), call.node.integer("group"), call.shape());
  return call.has(2) ? y + along_channels(call[2], y.rank()) : y;
}

/// From [C, M / groups, taps...] to [M * phases, C / groups, taps of a phase...].
Term phase_filters(Term weights, const std::vector<Phases>& phases, std::int64_t groups) {
  weights = weights_by_phase(weights, phases);
  Shape split = weights.shape();
  split[0] /= groups;
  split.insert(split.begin(), groups);
  Shape merged{groups * split[2], split[1]};
  Axes outputs{0, 2};
  Axes inputs{1};
  for (int axis = 3; axis < split.size(); axis += 2) {
    inputs.push_back(axis);
    outputs.push_back(axis + 1);
    merged[0] *= split[axis + 1];
    merged.push_back(split[axis]);
  }
  outputs.insert(outputs.end(), inputs.begin(), inputs.end());
  return reshape(transpose(reshape(weights, split), outputs), merged);
}

Term conv_transpose(const Call& call) {
  return convolve_backwards(call[0], call[1], call.has(2) ? std::optional(call[2]) : std::nullopt,
                            spatial_window(call.node), call.node.integer("group"), call.shape());
}

Term gemm(const Call& call) {
  const auto operand = [&](int input, const char* transposed) {
    return call.node.integer(transposed) != 0 ? transpose(call[input], {1, 0}) : call[input];
  };
  const Term y = matrix_product(operand(0, "transA"), operand(1, "transB")) * call.node.real("alpha");
  return call.has(2) ? y + with_rank(call[2], 2) * call.node.real("beta") : y;
}

}  // namespace

Term convolve(Term x, Term weights, std::vector<WindowAxis> axes, std::int64_t groups, const Shape& shape) {
  const int rank = x.rank();
  Axes order(2 * rank, View::kNone);
  order[1] = 0;
  std::iota(order.begin() + rank + 1, order.end(), 1);
  weights = transpose(weights, order);
  if (groups > 1 && groups == x.shape()[1] && !is_too_wide(x.draft(), axes)) {
    return window(repeat_each(x, 1, shape[1] / groups), {.axes = std::move(axes)}, shape, weights);
  }
  for (int axis = 2; axis < rank; ++axis) axes[axis] = normalised(axes[axis], x.shape()[axis], shape[axis]);
  return emit(x.draft(), Contraction{1, std::move(axes), groups}, {x, weights}, shape, x.draft().type);
}

/// One ordinary convolution computes the phases side by side, as output channels.
Term convolve_backwards(Term y, Term weights, std::optional<Term> bias, const std::vector<WindowAxis>& axes,
                        std::int64_t groups, const Shape& shape) {
  const int rank = y.rank();
  std::vector<Phases> phases = split_into_phases(axes, shape);
  std::vector<WindowAxis> windows(2);
  Shape positions{shape[0], shape[1]};  // [N, M * phases, positions...]
  Shape split = positions;              // [N, M, phases..., positions...]
  Axes order{0, 1};
  for (int axis = 2; axis < rank; ++axis) {
    Phases& along = phases[axis];
    // The phases that no tap serves still have the bias.
    if (bias) along.count = along.forwards.stride;
    windows.push_back(along.window);
    positions[1] *= along.count;
    positions.push_back(along.positions);
    split.push_back(along.count);
    order.insert(order.end(), {axis + rank - 2, axis});
  }
  split.insert(split.end(), positions.begin() + 2, positions.end());
  y = without_negative_pads(y, windows);
  Term x = convolve(y, phase_filters(weights, {phases.begin() + 2, phases.end()}, groups), windows, groups,
                    positions);
  if (bias) x = x + along_channels(repeat_each(*bias, 0, positions[1] / shape[1]), rank);
  return woven(transpose(reshape(x, split), order), phases);
}

Term matrix_product(Term a, Term b) {
  const int rank = std::max(a.rank(), b.rank());
  const int rows = rank - 2;
  const int columns = rank - 1;
  a = with_rank(a, rank);
  b = with_rank(b, rank);
  Shape shape(rank);
  for (int axis = 0; axis < rows; ++axis) shape[axis] = std::max(a.shape()[axis], b.shape()[axis]);
  shape[rows] = a.shape()[rows];
  shape[columns] = b.shape()[columns];

  // The host packs constant weights, so a constant takes that role on whichever side it stands.
  const bool a_weighs = a.primitive().constant && !b.primitive().constant;
  if (shape[rows] == 1 && shape[columns] == 1) {
    // The mesh shares out a contraction's rows and columns, and a dot product has one of each.
    Shape row = b.shape();
    std::swap(row[rows], row[columns]);
    return reduce(Combine::kSum, a * reshape(b, row), {columns});
  }
  const int channels = a_weighs ? rows : columns;
  Axes order(2 * rank, View::kNone);
  std::iota(order.begin(), order.begin() + rows, 0);
  order[channels] = channels;
  order[rank + channels] = a_weighs ? columns : rows;
  return emit(a.draft(), Contraction{channels, std::vector<WindowAxis>(rank)},
              {a_weighs ? b : a, transpose(a_weighs ? a : b, order)}, shape, a.draft().type);
}

Term matrix_or_vector_product(Term a, Term b) {
  return matrix_product(a.rank() == 1 ? with_rank(a, 2) : a,
                        b.rank() == 1 ? transpose(b, {0, View::kNone}) : b);
}

Rules contraction_rules() {
  const Rule matmul = [](const Call& call) { return matrix_or_vector_product(call[0], call[1]); };
  return {{"Conv", conv}, {"ConvTranspose", conv_transpose}, {"Gemm", gemm}, {"MatMul", matmul}};
}

}  // namespace swsim::lowering
