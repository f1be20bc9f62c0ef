#pragma once

#include <vector>

#include "sim/compiler/primitive/primitive.h"

namespace swsim::compiler {

/// The axis that images are blocked along: their channels.
inline constexpr int kChannelAxis = 1;

/// Chooses the tensors to store as [N][C / lanes][H][W][lanes]. A CPE's share of such an image is a few long
/// runs, and a vector holds neighbouring channels of one pixel whatever the window's stride. They are the
/// tensors around convolutions and pools, unless a reader or writer needs row-major order. The choice is the
/// same at every fusion level.
std::vector<bool> choose_blocked(const PrimitiveGraph& graph, int lanes, bool through_reshapes = true);

}  // namespace swsim::compiler
