// A sweep's results, a row a point.
#pragma once

#include <boost/json/object.hpp>
#include <string>
#include <string_view>
#include <vector>

#include "sim/run/ranges.h"
#include "sim/studies/sweep/notices.h"
#include "sim/studies/sweep/points.h"

namespace swsim {

class ResultsTable {
 public:
  /// Throws InputError if `limits` or `pareto` names a key that no point could have.
  explicit ResultsTable(const SweepFile& sweep);

  /// Adds the next point, with what read_point gave for it.
  void add(const Point& point, const boost::json::object& scalars);

  /// Call after the last point. Compares each with the same point at fusion level none, where that was run.
  void add_speedups();
  /// Then gives the points that pass a limit their status, and returns how many they are.
  std::size_t apply_limits();
  /// Then marks the best of the others, within each workload.
  void add_pareto();

  /// The table's own, and then those of the points.
  std::vector<std::string> notices(const std::set<std::string>& except = {}) const;
  std::string csv() const;
  /// The axes, and each row with its place on them and its file.
  std::string json() const;

 private:
  std::string column_of(const Assignment& assignment) const;
  void add_column(std::string_view name);
  /// The column of numbers that a user's word means.
  std::string numeric_column(const std::string& word, const std::string& place) const;
  void notice_if_empty(const std::string& column);
  /// Puts a range in a row both whole, for JSON, and as two columns.
  void add_range(boost::json::object& row, const std::string& key, const Bounds& range);

  const SweepFile& sweep_;
  boost::json::object reserved_;  ///< a result's keys, which a dimension's column may not take
  std::vector<std::string> columns_;
  std::vector<std::string> parameters_;  ///< swept ones
  std::vector<Limit> limits_;
  std::vector<Objective> objectives_;
  std::vector<boost::json::object> rows_;
  std::vector<std::string> files_;
  std::vector<std::string> unfused_;  ///< for each row, a digest of all but its fusion level and schedule
  std::vector<std::optional<Uncertainty>> uncertainties_;
  SweepNotices of_points_;
  std::vector<std::string> notices_;
};

/// Quoted as RFC 4180 says. Text that a spreadsheet would take for a formula gets a leading apostrophe.
std::string csv_text(std::string_view text);

}  // namespace swsim
