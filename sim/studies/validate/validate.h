// Simulated beside measured.
#pragma once

#include <functional>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "models/chip/simulate.h"

namespace swsim {

using PointParameters = std::vector<std::pair<std::string, std::variant<std::int64_t, std::string>>>;

struct ValidationPoint {
  std::string label;
  PointParameters parameters;
  double measured = 0;
  double simulated = 0;
  bool scored = true;  ///< counts towards the set's errors

  double error() const { return simulated / measured - 1; }
};

struct ValidationSet {
  std::string name;
  std::string source;
  std::string unit;
  double mean_error = 0;  ///< of |error()|, so 0.05 is 5%
  double worst_error = 0;
  std::vector<ValidationPoint> points;  ///< in file order
  /// Why points are missing, which happens when a changed chip cannot run them.
  std::vector<std::string> skipped;
  /// Our compiler's code beside other people's, so that a difference is no error of the chip's model.
  bool reference = false;
};

struct ValidationOptions {
  Mode mode = Mode::kFast;
  int jobs = 0;  ///< simulations at once; 0 for one on each core
  /// Which points to run, by their set's name and their number in it. Empty for all.
  std::function<bool(const std::string& set, std::size_t point)> choose;
  std::function<void(double)> progress;
  std::vector<std::string> only;  ///< the sets to run; empty for all
};

/// Each path is a file of measurements, known by its content, or a folder of them. Without any, the published
/// figures that the program carries. All are read before anything runs; throws InputError for a bad one.
std::vector<ValidationSet> validate_chip(const std::vector<std::string>& paths, const Config& config,
                                         const ValidationOptions& options = {});

}  // namespace swsim
