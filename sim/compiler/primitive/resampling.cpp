// Resizing and padding as windows. If every `phases` outputs move on by about `stride` inputs, a window of
// that stride reaches all that they need, and weights that vary with the position pick from it.
#include <algorithm>
#include <numeric>

#include "sim/compiler/primitive/terms.h"

namespace swsim::lowering {
namespace {

constexpr std::int64_t kMostPhases = 64;
/// With more, the instructions cost more than a gather's second trip through memory.
constexpr std::int64_t kMostTapsPerElement = 32;

struct Period {
  std::int64_t phases = 1;
  std::int64_t positions = 1;
  WindowAxis window;

  std::int64_t work() const { return positions * phases * window.taps; }
};

Period with_phases(const Resampling& along, std::int64_t phases, std::int64_t stride) {
  std::int64_t first = INT64_MAX;
  std::int64_t last = INT64_MIN;
  const auto each_offset = [&](const auto& visit) {
    for (std::int64_t output = 0; output < along.outputs.size(); ++output) {
      for (const Resampling::Tap& tap : along.outputs[output]) {
        if (tap.weight != 0) visit(tap.index - output / phases * stride);
      }
    }
  };
  each_offset([&](std::int64_t offset) { first = std::min(first, offset), last = std::max(last, offset); });
  first = std::min<std::int64_t>(first, 0);
  std::int64_t dilation = 0;
  each_offset([&](std::int64_t offset) { dilation = std::gcd(dilation, offset - first); });
  dilation = std::max<std::int64_t>(dilation, 1);
  const auto outputs = static_cast<std::int64_t>(along.outputs.size());
  return {phases, (outputs + phases - 1) / phases, {(last - first) / dilation + 1, stride, dilation, -first}};
}

Period best_period(const Resampling& along, std::int64_t inputs) {
  const auto outputs = static_cast<std::int64_t>(along.outputs.size());
  Period best = with_phases(along, 1, 1);
  for (std::int64_t phases = 1; phases <= std::min(outputs, kMostPhases); ++phases) {
    const std::int64_t stride = std::max<std::int64_t>(1, (2 * phases * inputs + outputs) / (2 * outputs));
    const Period period = with_phases(along, phases, stride);
    if (period.work() < best.work()) best = period;
  }
  return best;
}

/// [positions, phases, taps]
std::vector<double> weights_of(const Resampling& along, const Period& period) {
  const WindowAxis& window = period.window;
  std::vector<double> weights(period.work());
  for (std::int64_t output = 0; output < along.outputs.size(); ++output) {
    for (const Resampling::Tap& tap : along.outputs[output]) {
      const std::int64_t offset = tap.index - output / period.phases * window.stride + window.pad;
      if (tap.weight != 0) weights[output * window.taps + offset / window.dilation] += tap.weight;
    }
  }
  return weights;
}

}  // namespace

std::optional<Term> resample_by_windows(Term x, const std::vector<Resampling>& axes) {
  Draft& draft = x.draft();
  if (!draft.options.sparse_windows) return std::nullopt;
  std::vector<Period> periods;
  std::vector<WindowAxis> windows;
  for (const Resampling& along : axes) {
    const std::int64_t inputs = x.shape()[along.axis];
    periods.push_back(best_period(along, inputs));
    windows.push_back(periods.back().window);
    if (periods.back().work() >
        kMostTapsPerElement * std::max<std::int64_t>(inputs, std::ssize(along.outputs)))
      return std::nullopt;
  }
  if (is_too_wide(draft, windows)) return std::nullopt;

  // Each axis keeps its phases as one more, until all windows are done. `axes` come innermost first.
  Shape woven = x.shape();
  for (int i = 0; i < axes.size(); ++i) {
    const int axis = axes[i].axis;
    const Period& period = periods[i];
    woven[axis] = period.positions * period.phases;
    Axes order(x.rank());
    std::iota(order.begin(), order.end(), 0);
    order.insert(order.begin() + axis + 1, View::kNone);
    x = transpose(x, order);
    Shape shape = x.shape();
    shape[axis + 1] = period.phases;
    x = expand(x, shape);
    shape[axis] = period.positions;
    Window how{.axes = std::vector<WindowAxis>(x.rank()), .sparse = true};
    how.axes[axis] = period.window;
    Shape weights(2 * shape.size(), 1);
    std::copy_n(shape.begin() + axis, 2, weights.begin() + axis);
    weights[shape.size() + axis] = period.window.taps;
    x = window(x, std::move(how), shape, table(draft, weights, draft.type, [along = axes[i], period] {
                 return weights_of(along, period);
               }));
  }
  x = reshape(x, woven);
  for (const Resampling& along : axes) x = slice(x, along.axis, 0, std::ssize(along.outputs));
  return x;
}

}  // namespace swsim::lowering
