// Chooses which launches `fast` mode simulates, and takes the results of the others from those.
//
// A launch that neither reads nor writes index data starts from reset and depends on no other. With the same
// code on the same addresses it takes the same time. On other arrays of the same shape it meets other banks
// and controllers, which moves its time by a percent or two. So one of each shape is simulated first, and
// then more of those shapes whose error matters to the sum, as far as that is cheap.
#pragma once

#include <optional>
#include <vector>

#include "models/chip/launch_key.h"
#include "models/chip/simulate.h"
#include "models/cpe/main_memory.h"

namespace swsim::cores {

struct Sample {
  std::size_t launch = 0;
  LaunchResult result;
  std::int64_t effort = 0;            ///< see Job::effort
  std::vector<MainMemory::Use> uses;  ///< for each argument
};

class LaunchSamples {
 public:
  /// Without `reuse`, every launch that is independent of the others is a sample of its own.
  /// For `refine`, see SimulationOptions.
  LaunchSamples(const Program& program, const LaunchKeys& keys, bool reuse, bool refine);

  /// The launches to simulate next, in the program's order; none once there are enough. The choice depends
  /// only on the samples so far, so they may be simulated in any order, or at once.
  std::vector<std::size_t> next_round();
  void add(Sample sample);
  /// What SteadyLoops may spend in a launch of this round, or in a dependent one.
  std::int64_t loop_effort(std::size_t launch) const;
  /// A guess of how many launches are simulated after this round, the dependent ones included.
  std::size_t later_launches() const { return dependent_ + std::min(unsampled_, shapes_.size()); }

  /// After the last round: for each launch its own sample or one that stands for it, with its estimated
  /// error. Nothing for a launch that depends on others.
  std::vector<std::optional<Sample>> results() const;

 private:
  /// Launches on the same addresses.
  struct Placement {
    std::vector<std::size_t> launches;
    std::optional<Sample> sample;
  };
  struct Shape {
    std::vector<Placement> placements;  ///< the first `chosen` are simulated
    std::size_t chosen = 0;
    double share = 0;  ///< of the program's time, if that has made it worth refining

    /// Of all its launches, by its first sample.
    double cycles() const;
    /// Of one launch's cycles from placement to placement.
    double variance() const;
    /// What reuse adds to the variance of the program's cycles, if the first `samples` are simulated.
    double weight(std::size_t samples) const;
  };

  void refine(std::vector<std::size_t>& round);
  void add_placements(std::vector<std::size_t>& round);
  void choose(Shape& shape, std::vector<std::size_t>& round);

  std::size_t launches_;
  bool refines_;
  std::vector<Shape> shapes_;
  std::vector<std::optional<std::pair<std::size_t, std::size_t>>>
      places_;  ///< by launch: its shape and its placement
  std::size_t dependent_ = 0;
  std::size_t unsampled_ = 0;
  int rounds_ = 0;
  std::int64_t first_effort_ = 0;
  std::int64_t later_effort_ = 0;
};

}  // namespace swsim::cores
