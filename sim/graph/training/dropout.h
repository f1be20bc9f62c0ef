// How a Dropout in a training step draws its mask, which the reference and the chip must agree on.
#pragma once

#include <cstdint>

#include "sim/graph/graph.h"

namespace swsim {

/// The inputs of such a node. Each row along the last axis has a key, and each column.
enum DropoutSlot { kDropoutData, kDropoutSeed, kDropoutRows, kDropoutColumns };

/// A row's number is the middle digits of (its key + the seed) squared. An element stays if that number times
/// its column's key, modulo the period, is at least the ratio's share of the period: the hash of
/// Dietzfelbinger et al., "A Reliable Randomized Algorithm for the Closest-Pair Problem", 1997. FP64 holds
/// both products exactly.
inline constexpr std::int64_t kDropoutPeriod = 1 << 26;
inline constexpr std::int64_t kDropoutLowDigits = 1 << 13;  ///< that the square loses

/// Throws InputError for one that is in training mode outside a step.
void check_dropout(const Node& dropout);
/// Whether it drops anything. It checks it first.
bool draws_mask(const Node& dropout);

}  // namespace swsim
