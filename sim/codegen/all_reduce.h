// The all-reduce on one register bus. Fused reductions and the `allreduce` workload both use it.
#pragma once

#include <span>

#include "models/config/config.h"
#include "models/trace/emitter.h"
#include "sim/graph/arithmetic.h"
#include "sim/graph/tensor.h"

namespace swsim {

inline constexpr int kMaxAllReduceVectors = 8;

/// Every CPE on the bus runs the emitted code. Afterwards each register in `values` holds the lane-wise
/// combination over the bus, bit for bit the same on all of them. The order of combination is unspecified,
/// and so is whether kMax and kMin keep a NaN. With kF32, each sum or product is rounded to it.
///
/// It overwrites `temporaries`: at least values.size() + 3 of them, and up to 11 can make it quicker.
/// It may directly follow or precede broadcasts and other all-reduces. After point-to-point traffic on the
/// same bus it needs a barrier first, because items do not name their sender.
void emit_all_reduce(Emitter& code, const Config& config, Bus bus, Combine combine,
                     std::span<const Reg> values, std::span<const Reg> temporaries,
                     Element type = Element::kF64);

/// From a common start until the last CPE has the result, with the fewest temporaries.
Cycles all_reduce_cycles(const Config& config, Bus bus, Combine combine, int vectors);

/// Lane-wise `accumulator` = `accumulator` combined with `operand`. kMax and kMin overwrite `scratch`.
void emit_combine(Emitter& code, Combine combine, Reg accumulator, Reg operand, Reg scratch,
                  Element type = Element::kF64);

}  // namespace swsim
