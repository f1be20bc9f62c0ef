// The notices of a sweep's points, each once.
#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

namespace swsim {

class SweepNotices {
 public:
  /// Adds the next point that has a result. Notices that differ only in their percentages count as one.
  void add(const std::string& label, const std::vector<std::string>& notices);

  /// In the order of their first points, in those points' words. One that not every point gave in these words
  /// names that point.
  std::vector<std::string> texts(const std::set<std::string>& except) const;

 private:
  struct Kind {
    std::string text;
    std::string label;
    std::size_t points = 0;
    bool varies = false;
  };

  std::size_t points_ = 0;
  std::vector<Kind> kinds_;
  std::map<std::string, std::size_t> kind_of_;
};

}  // namespace swsim
