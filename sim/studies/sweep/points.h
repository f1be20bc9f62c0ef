// From a sweep file to the runs that it asks for.
#pragma once

#include <functional>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "sim/studies/sweep/digest.h"
#include "sim/studies/sweep/sweep_file.h"

namespace swsim {

/// All that another process needs to run one point.
struct Point {
  /// The name of its result, which holds a digest of the request, of every file read, and of this program.
  std::string file;
  std::string label;   ///< for messages: the values of the swept keys
  std::string folder;  ///< absolute; the request's paths start here
  RunRequest request;
  std::vector<FileStamp> inputs;        ///< as they were when the digest was taken
  std::optional<std::string> ensemble;  ///< for ranges: an absolute path, or empty for the built-in one
  std::vector<std::string> held;        ///< keys that it may not vary
};

/// Points that are made when they are asked for. A sweep forks for each one, and that takes the longer the
/// more memory it holds.
struct Points {
  std::size_t count = 0;
  std::function<Point(std::size_t)> at;
  std::set<std::string> told = {};  ///< the notices that checking them has printed

  std::vector<Point> all() const;
};

/// Opens every workload, configuration and schedule in every combination that the sweep uses, so that bad
/// input is found before anything runs. Throws InputError.
Points check_points(const SweepFile& sweep);

/// The same, all at once.
std::vector<Point> plan_points(const SweepFile& sweep);

}  // namespace swsim
