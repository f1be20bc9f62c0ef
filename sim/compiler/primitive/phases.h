// A strided window run backwards. Its outputs fall into `stride` phases, each of which is an ordinary window.
#pragma once

#include "sim/compiler/primitive/terms.h"

namespace swsim::lowering {

/// Along one axis, output o is phase (o + shift) % stride at position (o + shift) / stride.
struct Phases {
  WindowAxis forwards;
  WindowAxis window;       ///< of each phase; its padding may be negative
  std::int64_t count = 1;  ///< the first phases, beyond which all are zero
  std::int64_t shift = 0;
  std::int64_t before = 0;     ///< taps of zero, ahead of those of `forwards`
  std::int64_t size = 1;       ///< of the output
  std::int64_t positions = 1;  ///< in each phase
};

/// One for each axis of `shape`, which is what the windows read when they run forwards.
std::vector<Phases> split_into_phases(const std::vector<WindowAxis>& axes, const Shape& shape);

/// Replaces each of the last axes of `weights`, its taps, by two: the taps of a phase, and the phases.
Term weights_by_phase(Term weights, const std::vector<Phases>& phases);

/// Crops x where a window's padding is negative, and makes that 0.
Term without_negative_pads(Term x, std::vector<WindowAxis>& axes);

/// From an axis of positions and one of phases for each of `phases`, to the output.
Term woven(Term y, const std::vector<Phases>& phases);

/// Puts step - 1 zeros between neighbours along each axis.
Term spaced(Term x, const Axes& steps);

}  // namespace swsim::lowering
