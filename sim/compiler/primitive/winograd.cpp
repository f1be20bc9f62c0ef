// Winograd's F(2 x 2, 3 x 3): Y = At [(G g Gt) * (Bt d B)] A, summed over the input channels. The matrices
// are those of Lavin and Gray, "Fast Algorithms for Convolutional Neural Networks", CVPR 2016.
#include <array>

#include "models/base/error.h"
#include "sim/compiler/primitive/rules.h"

namespace swsim {

bool pins_winograd(const Node& node) {
  return node.has("schedule.plan") && node.text("schedule.plan") == "winograd";
}

namespace lowering {
namespace {

template <std::size_t kRows, std::size_t kColumns>
using Small = std::array<std::array<double, kColumns>, kRows>;

constexpr Small<4, 4> kInput{{{1, 0, -1, 0}, {0, 1, 1, 0}, {0, -1, 1, 0}, {0, 1, 0, -1}}};
constexpr Small<4, 3> kFilter{{{1, 0, 0}, {0.5, 0.5, 0.5}, {0.5, -0.5, 0.5}, {0, 0, 1}}};
constexpr Small<2, 4> kOutput{{{1, 1, 1, 0}, {0, 1, -1, -1}}};
constexpr std::int64_t kPoints = 16;

/// A transform along both axes of an image at once: [rows, rows, columns, columns], in `shape`.
template <std::size_t kRows, std::size_t kColumns>
Term on_both_axes(Draft& draft, const Small<kRows, kColumns>& matrix, const Shape& shape) {
  return table(draft, shape, draft.type, [matrix] {
    std::vector<double> elements;
    for (const auto& vertical : matrix) {
      for (const auto& horizontal : matrix) {
        for (const double down : vertical) {
          for (const double across : horizontal) elements.push_back(down * across);
        }
      }
    }
    return elements;
  });
}

}  // namespace

Term winograd(const Call& call) {
  const Node& node = call.node;
  const Axes ones(2, 1);
  if (node.integers("kernel_shape") != Axes(2, 3) || node.integers("strides") != ones ||
      node.integers("dilations") != ones || node.integer("group") != 1) {
    throw InputError(node.place,
                     "the plan winograd needs a 3 x 3 filter, with strides, dilations and a group of 1");
  }
  Draft& draft = call[0].draft();
  const Shape& in = call[0].shape();
  const Shape& out = call.shape();
  constexpr int kNew = View::kNone;

  // [filters, channels, points]. The host transforms constant weights.
  const Term taps = reshape(call[1], {out[1], in[1], 1, 9}) * on_both_axes(draft, kFilter, {kPoints, 9});
  const Term filters = reshape(reduce(Combine::kSum, taps, {3}), {out[1], in[1], kPoints});

  Shape tiles{in[0], in[1], kPoints, (out[2] + 1) / 2, (out[3] + 1) / 2};
  std::vector<WindowAxis> axes(3);
  for (int axis = 0; axis < 2; ++axis)
    axes.push_back({.taps = 4, .stride = 2, .pad = node.integers("pads")[axis]});
  const Term repeated = expand(transpose(call[0], {0, 1, kNew, 2, 3}), {in[0], in[1], kPoints, in[2], in[3]});
  const Term inputs = window(repeated, {.axes = axes}, tiles,
                             on_both_axes(draft, kInput, {1, 1, kPoints, 1, 1, 1, 1, 1, 4, 4}));

  tiles[1] = out[1];
  const Term weights = transpose(filters, {kNew, 0, 2, kNew, kNew, kNew, 1, kNew, kNew, kNew});
  const Term products =
      emit(draft, Contraction{1, std::vector<WindowAxis>(5)}, {inputs, weights}, tiles, draft.type);

  const Term terms =
      transpose(products, {0, 1, 3, kNew, 4, kNew, 2}) * on_both_axes(draft, kOutput, {2, 1, 2, kPoints});
  const Shape sums{out[0], out[1], tiles[3], 2, tiles[4], 2, 1};
  Term y = emit(draft, Reduce{Combine::kSum}, {terms}, sums, draft.type);
  if (call.has(2)) y = y + along_channels(call[2], y.rank());
  y = reshape(y, {out[0], out[1], 2 * tiles[3], 2 * tiles[4]});
  return slice(slice(y, 2, 0, out[2]), 3, 0, out[3]);
}

}  // namespace lowering
}  // namespace swsim
