// Adjoints of pools, depthwise convolutions and padding.
#include <algorithm>
#include <cmath>
#include <numeric>

#include "sim/compiler/primitive/gradients/adjoints.h"
#include "sim/compiler/primitive/phases.h"

namespace swsim::lowering {
namespace {

Shape taps_of(const std::vector<WindowAxis>& axes) {
  Shape taps;
  for (const WindowAxis& axis : axes) taps.push_back(axis.taps);
  return taps;
}

/// An order for `transpose` that follows each axis whose count is above 1 by another: a new one, or the one
/// that is `distance` further on.
Axes interleaving(const Shape& counts, int distance = 0) {
  Axes order;
  for (int axis = 0; axis < counts.size(); ++axis) {
    order.push_back(axis);
    if (counts[axis] > 1) order.push_back(distance == 0 ? View::kNone : axis + distance);
  }
  return order;
}

/// What each tap reads for an output of `shape`, with the taps along axes of their own.
struct Unfolding {
  std::vector<WindowAxis> axes;
  Shape shape;

  Term of(Term x, double outside) const {
    Window how{.outside = outside};
    Shape whole;
    for (int axis = 0; axis < axes.size(); ++axis) {
      how.axes.push_back(axes[axis]);
      whole.push_back(shape[axis]);
      if (axes[axis].taps == 1) continue;
      how.axes.emplace_back();
      whole.push_back(axes[axis].taps);
      how.unfolds = true;
    }
    return window(beside(x), std::move(how), whole);
  }

  /// With size 1 along those axes.
  Term beside(Term y) const { return transpose(y, interleaving(taps_of(axes))); }
  /// From the shape of a window's weights.
  Term of_weights(Term weights) const {
    return transpose(weights, interleaving(taps_of(axes), static_cast<int>(axes.size())));
  }

  Term combined(Combine combine, Term x) const {
    const Axes order = interleaving(taps_of(axes));
    Axes taps;
    for (int axis = 0; axis < order.size(); ++axis) {
      if (order[axis] == View::kNone) taps.push_back(axis);
    }
    return reduce(combine, x, taps);
  }
};

/// The window that takes an adjoint back. Where there are several phases, they have an axis of their own.
struct Reversal {
  std::vector<Phases> phases;
  Shape counts;
  std::vector<WindowAxis> axes;
  Shape shape;

  Reversal(const Window& how, const Shape& input) : phases(split_into_phases(how.axes, input)) {
    for (const Phases& along : phases) {
      counts.push_back(along.count);
      axes.push_back(along.window);
      shape.push_back(along.positions);
      if (along.count == 1) continue;
      axes.emplace_back();
      shape.push_back(along.count);
    }
  }

  /// Its input, and the window with that input's padding.
  std::pair<Term, std::vector<WindowAxis>> reading(Term y) const {
    std::vector<WindowAxis> own = axes;
    y = without_negative_pads(transpose(y, interleaving(counts)), own);
    for (int axis = 0; axis < y.rank(); ++axis) {
      if (own[axis] == WindowAxis{} && y.shape()[axis] > shape[axis]) y = slice(y, axis, 0, shape[axis]);
    }
    return {y, own};
  }

  /// With an element for each phase.
  Term repeated(Term y) const {
    Shape whole = y.shape();
    const Axes order = interleaving(counts);
    for (int axis = 0; axis < order.size(); ++axis) {
      if (order[axis] == View::kNone) whole[axis] = shape[axis];
    }
    return expand(y, whole);
  }

  Term weights(Term forwards) const {
    const auto rank = static_cast<int>(phases.size());
    Term split = weights_by_phase(forwards, phases);
    Axes outputs;
    Axes taps;
    for (int axis = 0; axis < rank; ++axis) {
      const int tap_axis = rank + 2 * axis;
      if (split.shape()[axis] > 1 &&
          (phases[axis].window != WindowAxis{} || split.shape()[axis] != phases[axis].positions))
        split = by_position(split, axis, tap_axis);
      outputs.push_back(axis);
      taps.push_back(tap_axis);
      if (counts[axis] == 1) continue;
      outputs.push_back(tap_axis + 1);
      taps.push_back(View::kNone);
    }
    outputs.insert(outputs.end(), taps.begin(), taps.end());
    return transpose(split, outputs);
  }

  /// Weights that differ from output to output, as those of a Resize do, move with the element that they
  /// meet.
  Term by_position(Term split, int axis, int tap_axis) const {
    const Phases& along = phases[axis];
    std::vector<Term> parts;
    for (std::int64_t tap = 0; tap < along.window.taps; ++tap) {
      std::vector<WindowAxis> shift(split.rank());
      shift[axis].pad = along.window.pad - tap * along.window.dilation;
      const Term own = without_negative_pads(slice(split, tap_axis, tap, 1), shift);
      Shape moved = own.shape();
      moved[axis] = along.positions;
      parts.push_back(window(own, {.axes = shift}, moved));
    }
    return concat(parts, tap_axis);
  }
};

/// In the shape of a window's weights, the numbers that `of_tap` gives for 1, 2...
Term tap_table(Draft& draft, const Window& how, double (*of_tap)(double)) {
  Shape shape = taps_of(how.axes);
  shape.insert(shape.begin(), shape.size(), 1);
  return table(draft, shape, draft.type, [count = element_count(shape), of_tap] {
    std::vector<double> numbers(count);
    for (std::int64_t tap = 0; tap < count; ++tap) numbers[tap] = of_tap(static_cast<double>(tap + 1));
    return numbers;
  });
}

Term spread_by_weights(const Window& how, const Pullback& back) {
  const Reversal reversal(how, back.input(0).shape());
  std::optional<Term> weights;
  const auto has_gaps = [](const Phases& along) {
    return along.window.taps * along.count != along.forwards.taps;
  };
  if (back.y.primitive().inputs.size() > 1) {
    weights = reversal.weights(back.input(1));
  } else if (std::ranges::any_of(reversal.phases, has_gaps)) {
    weights = reversal.weights(tap_table(back.y.draft(), how, [](double) { return 1.0; }));
  }
  const auto [g, axes] = reversal.reading(back.whole_adjoint());
  return woven(window(reversal.repeated(g), {.axes = axes, .sparse = how.sparse}, reversal.shape, weights),
               reversal.phases);
}

/// The first tap that reaches a maximum or a minimum gets its adjoint, as in PyTorch.
Term give_to_extremes(const Window& how, const Pullback& back) {
  const Term x = back.input(0);
  const Term numbers = tap_table(x.draft(), how, [](double tap) { return tap; });
  const Unfolding forwards{how.axes, back.y.shape()};
  const Term reaches = equal(forwards.of(x, how.outside), forwards.beside(back.y));
  const Term first =
      reshape(forwards.combined(Combine::kMin, select(reaches, forwards.of_weights(numbers), HUGE_VAL)),
              back.y.shape());

  const Reversal reversal(how, x.shape());
  const Axes order = interleaving(reversal.counts);
  Unfolding backwards{reversal.axes, reversal.shape};
  for (int axis = 0; axis < order.size(); ++axis) {
    if (order[axis] == View::kNone) backwards.shape[axis] = 1;
  }
  const auto at_taps = [&](Term y, double outside) {
    const auto [input, axes] = reversal.reading(y);
    return Unfolding{axes, backwards.shape}.of(input, outside);
  };
  const Term is_first = equal(at_taps(first, -1), backwards.of_weights(reversal.weights(numbers)));
  return woven(backwards.combined(Combine::kSum, select(is_first, at_taps(back.whole_adjoint(), 0), 0.0)),
               reversal.phases);
}

}  // namespace

void pull_back(const Window& how, const Pullback& back) {
  const Term x = back.input(0);
  const bool sums = how.combine == Combine::kSum || element_count(taps_of(how.axes)) == 1;
  if (back.wants(0)) back.adjoints.add(x, sums ? spread_by_weights(how, back) : give_to_extremes(how, back));
  if (back.y.primitive().inputs.size() == 1 || !back.wants(1)) return;
  const Unfolding unfolding{how.axes, back.y.shape()};
  const Term weights = back.input(1);
  const Term products = unfolding.of(x, how.outside) * unfolding.beside(back.adjoint);
  const Term sum = summed_to(products, products.shape(), unfolding.of_weights(weights).shape());
  Axes order(weights.rank(), View::kNone);
  const Axes forwards = interleaving(taps_of(how.axes), x.rank());
  for (int axis = 0; axis < forwards.size(); ++axis) order[forwards[axis]] = axis;
  back.adjoints.add(weights, transpose(sum, order));
}

}  // namespace swsim::lowering
