// The probes that are traces, in the folder `traces`, with a point's sizes filled in. Each is one launch on
// core group 0. They throw Infeasible if their buffers do not fit.
#pragma once

#include <array>

#include "models/config/config.h"
#include "models/trace/program.h"

namespace swsim {

Program broadcast_probe(const Config& config, Bytes request, std::int64_t rounds);

Program strided_probe(const Config& config, Bytes block, Bytes gap, std::int64_t blocks,
                      std::int64_t repeats);

/// Over two FP64 arrays of `side` along each axis. The tiles divide `side - halo`.
struct Stencil {
  using Axes = std::array<std::int64_t, 3>;  ///< z, y and x; z is left at 0 or 1 in two dimensions

  std::int64_t dims;
  std::int64_t points;
  std::int64_t side;
  std::int64_t halo;  ///< both sides together
  Axes origin;        ///< of the output
  Axes tile;
};
Program stencil_probe(const Config& config, const Stencil& stencil);

}  // namespace swsim
