// Convolutions and matrix products.
#include <algorithm>
#include <numeric>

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

/// One axis of a transposed convolution as an ordinary one that computes `stride` phases side by side:
/// output o is phase (o + shift) % stride at position (o + shift) / stride.
struct Phases {
  WindowAxis window;
  std::int64_t shift = 0;
  Axes taps;  ///< for each phase and each tap of `window`, the original tap; one past the last for none
};

Phases split_into_phases(const WindowAxis& axis, std::int64_t shift) {
  // A tap serves one phase, and there reads the input at a fixed offset from the position.
  Axes phases;
  Axes offsets;
  for (std::int64_t tap = 0; tap < axis.taps; ++tap) {
    const std::int64_t reach = tap * axis.dilation - axis.pad + shift;
    phases.push_back((reach % axis.stride + axis.stride) % axis.stride);
    offsets.push_back((phases.back() - reach) / axis.stride);
  }
  const std::int64_t first = std::min<std::int64_t>(0, offsets.back());
  std::int64_t dilation = 0;
  for (const std::int64_t offset : offsets) dilation = std::gcd(dilation, offset - first);
  dilation = std::max<std::int64_t>(dilation, 1);
  const std::int64_t taps = (offsets.front() - first) / dilation + 1;
  Phases result{{taps, 1, dilation, -first}, shift, Axes(axis.stride * taps, axis.taps)};
  for (std::int64_t tap = 0; tap < axis.taps; ++tap) {
    result.taps[phases[tap] * taps + (offsets[tap] - first) / dilation] = tap;
  }
  return result;
}

/// A shift costs a crop of the output, so it is taken only where it saves taps.
Phases best_phases(const WindowAxis& axis) {
  Phases plain = split_into_phases(axis, 0);
  Phases shifted = split_into_phases(axis, (axis.pad % axis.stride + axis.stride) % axis.stride);
  return shifted.window.taps < plain.window.taps ? shifted : plain;
}

/// From [C, M / groups, taps...] to [M * phases, C / groups, taps of a phase...].
Term phase_weights(Term weights, const std::vector<Phases>& phases, std::int64_t groups) {
  const int rank = weights.rank();
  Shape split{groups, weights.shape()[0] / groups, weights.shape()[1]};
  Shape merged{groups * weights.shape()[1], split[1]};
  Axes outputs{0, 2};
  Axes inputs{1};
  for (int axis = 2; axis < rank; ++axis) {
    const Phases& along = phases[axis - 2];
    Shape padded = weights.shape();
    padded[axis] = std::max(padded[axis], *std::max_element(along.taps.begin(), along.taps.end()) + 1);
    weights = take(pad(weights, Axes(rank, 0), padded, 0), axis, along.taps);
    const std::int64_t count = static_cast<std::int64_t>(along.taps.size()) / along.window.taps;
    outputs.push_back(static_cast<int>(split.size()));
    inputs.push_back(outputs.back() + 1);
    split.insert(split.end(), {count, along.window.taps});
    merged[0] *= count;
    merged.push_back(along.window.taps);
  }
  outputs.insert(outputs.end(), inputs.begin(), inputs.end());
  return reshape(transpose(reshape(weights, split), outputs), merged);
}

Term conv_transpose(const Call& call) {
  const Shape& shape = call.shape();
  const int rank = call[0].rank();
  const std::vector<WindowAxis> original = spatial_window(call.node);
  std::vector<Phases> phases;
  std::vector<WindowAxis> axes(2);
  Shape positions{shape[0], shape[1]};  // [N, M * phases, positions...]
  Shape split = positions;              // [N, M, phases..., positions...]
  Shape woven = positions;              // [N, M, positions * phases...]
  Axes order{0, 1};
  for (int axis = 2; axis < rank; ++axis) {
    const std::int64_t stride = original[axis].stride;
    phases.push_back(best_phases(original[axis]));
    axes.push_back(phases.back().window);
    positions[1] *= stride;
    positions.push_back((shape[axis] + phases.back().shift + stride - 1) / stride);
    split.push_back(stride);
    woven.push_back(positions.back() * stride);
    order.insert(order.end(), {axis + rank - 2, axis});
  }
  split.insert(split.end(), positions.begin() + 2, positions.end());

  const std::int64_t groups = call.node.integer("group");
  Term y = convolve(call[0], phase_weights(call[1], phases, groups), axes, groups, positions);
  if (call.has(2)) y = y + along_channels(repeat_each(call[2], 0, positions[1] / shape[1]), rank);
  y = reshape(transpose(reshape(y, split), order), woven);
  for (int axis = 2; axis < rank; ++axis) y = slice(y, axis, phases[axis - 2].shift, shape[axis]);
  return y;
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
