// Follows independent samples from an axis of an input through a graph, and changes their number.
#pragma once

#include <map>
#include <vector>

#include "sim/graph/samples/passages.h"

namespace swsim {

struct SampleSearch {
  ValueId input = kAbsent;
  int axis = 0;
  /// The axes of other inputs that may hold the samples too. Each must be of the same size.
  std::map<ValueId, std::vector<int>> others;
  /// Whether to check that constants treat all samples alike, which may take long. Only then may the
  /// result go to `with_sample_count`.
  bool reads_constants = false;
};

struct Samples {
  std::int64_t count = 0;
  /// The node that the samples cannot pass apart from each other, if any. Then the lists are empty.
  const Node* obstacle = nullptr;
  std::vector<SampleAxis> axes;   ///< for each value
  std::vector<Passage> passages;  ///< for each node; an empty one where no samples pass

  /// The shape of a value with another number of samples.
  Shape shape_at(const Graph& graph, ValueId id, std::int64_t new_count) const;
};

Samples follow_samples(const Graph& graph, const SampleSearch& search);

/// The graph that does the same to each of `count` samples. Throws InputError past a limit.
Graph with_sample_count(const Graph& graph, const Samples& samples, std::int64_t count);

}  // namespace swsim
