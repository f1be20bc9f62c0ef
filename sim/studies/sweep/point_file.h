// A point's file in DIR/points: the run's result, with `status` and `error`.
#pragma once

#include <boost/json/object.hpp>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "sim/studies/sweep/points.h"

namespace swsim {

/// Runs each point in a process of its own, and saves its file in `folder` whatever becomes of it.
/// `progress` is told how many are done. Throws OutputError at the first file that cannot be written.
void run_points(const Points& points, const std::string& folder, int jobs,
                const std::function<void(double)>& progress);
void run_points(const std::vector<Point>& points, const std::string& folder, int jobs,
                const std::function<void(double)>& progress);

/// The scalar keys of a point's file, with those of its check; nothing if the file is missing or damaged.
std::optional<boost::json::object> read_point(const std::string& path);

/// What a result gives to its row: its scalar keys, and `check.KEY`, `utilisation.NAME` and
/// `statistics.NAME`. `seconds_range`, `uncertainty` and `notices` are kept whole.
boost::json::object scalars_of(const boost::json::object& result);

}  // namespace swsim
