#pragma once

#include <functional>
#include <vector>

#include "models/chip/statistics.h"

namespace swsim::cores {

/// Samples running totals during one launch, ever more sparsely, so that it keeps few spans however long the
/// launch turns out to be.
class Timeline {
 public:
  using MemoryProbe = std::function<MemoryStatistics(int group)>;

  /// Keeps about `spans` spans in all, and at least one a track.
  Timeline(const Config& config, std::int64_t spans, Cycles started, MemoryProbe probe);

  void sample_cpe(int number, const Core& cpe);
  void sample_memory(Cycles now);

  /// Ends the tracks of `cpes`, and opens each up at the gaps that `fast` left out.
  std::vector<Span> finish(std::span<const Core* const> cpes, const LaunchTimes& times,
                           const std::vector<Skipped::Gap>& gaps);

 private:
  /// The totals are cycles by cause, or bytes through the DMA engine and over the memory pins.
  struct Sample {
    Cycles time = 0;
    Breakdown totals{};
  };

  struct Track {
    std::vector<Sample> samples;
    Cycles step = 1;

    bool wants(Cycles time) const { return time - samples.back().time >= step; }
    void add(const Sample& sample, std::size_t most);
    void end(const Sample& sample);
  };

  Sample cpe_sample(const Core& cpe) const;
  Sample memory_sample(int group, Cycles time) const;

  Cycles started_;
  std::size_t most_samples_;
  MemoryProbe probe_;
  std::vector<Track> cpes_;
  std::vector<Track> groups_;
};

}  // namespace swsim::cores
