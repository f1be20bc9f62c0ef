// The ways in which independent samples can pass through one node.
#pragma once

#include <compare>
#include <cstdint>
#include <optional>
#include <vector>

#include "sim/graph/samples/lanes.h"

namespace swsim {

/// Where a tensor holds the samples. The axis may be several merged into one: [outer, samples, inner].
struct SampleAxis {
  int axis = kNoAxis;  ///< kNoAxis in a tensor that all samples share
  std::int64_t inner = 1;

  bool shared() const { return axis == kNoAxis; }
  bool operator==(const SampleAxis&) const = default;
};

struct Passage {
  /// An input that has an axis here holds the samples on it, or else is repeated along it.
  std::vector<SampleAxis> inputs;
  std::vector<SampleAxis> outputs;
  bool broadcasts = false;
  /// The node gathers or scatters along the samples, with indices by which each reaches only itself.
  bool indexes_own = false;

  bool operator==(const Passage&) const = default;
};

/// The passages for `count` samples that enter at one input. `constants` may be empty; then it is assumed
/// that they treat all samples alike, and that no sample's indices point into another.
std::vector<Passage> find_passages(const Graph& graph, const Node& node, int slot, SampleAxis entry,
                                   std::int64_t count, const ValueSource& constants);

/// Whether a tensor that is not computed from the samples is the same for each along that axis.
bool is_alike_for_all(const Graph& graph, ValueId id, SampleAxis along, std::int64_t count,
                      const ValueSource& constants);

/// For a passage that indexes its own: the first sample's indices, moved to each of `count` samples.
Tensor own_indices(const Graph& graph, const Node& node, SampleAxis entry, const Tensor& indices,
                   std::int64_t count);

}  // namespace swsim
