// A sweep file, as axes whose product is the points.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "models/config/settings.h"
#include "sim/run/result.h"
#include "sim/studies/sweep/goals.h"

namespace swsim {

inline constexpr std::int64_t kMaxSweepPoints = 100'000;

/// One swept key with one of its values.
struct Assignment {
  enum class Kind {
    kWorkload,
    kFusion,
    kConfig,
    kBatch,
    kDtype,
    kMode,
    kSchedule,
    kDimension,
    kParameter,
    kTrain,
    kLoss,
    kOptimizer
  };

  Kind kind = Kind::kParameter;
  std::string key;       ///< "batch", "cpe.ldm", or a dimension's name
  std::string text;      ///< as written; empty for no schedule
  Setting::Value value;  ///< for the table: a quantity is in base units
  std::string place;
};

/// The values that one list offers. Each sets one key, several that move together, or none.
using Choice = std::vector<Assignment>;
using Axis = std::vector<Choice>;

struct SweepFile {
  std::string path;
  std::vector<Axis> axes;  ///< workloads, fusion levels, then in file order; the last varies fastest
  bool check = false;
  std::optional<std::string> ensemble;  ///< as in SweepOptions
  std::vector<Limit> limits;
  std::vector<Objective> pareto;

  std::size_t point_count() const;
  /// Which choice a point takes on each axis.
  std::vector<std::size_t> coordinates(std::size_t point) const;
  std::vector<const Assignment*> assignments(std::size_t point) const;
  /// The folder in which the file's relative paths start: empty, or ending in '/'.
  std::string folder() const { return path.substr(0, path.rfind('/') + 1); }
};

/// Checks keys, values and the number of points, but opens no file that the sweep names. Throws InputError.
SweepFile parse_sweep(const std::string& text, const std::string& path);

}  // namespace swsim
