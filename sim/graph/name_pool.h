#pragma once

#include <string>
#include <unordered_map>
#include <unordered_set>

namespace swsim {

/// Names that differ from each other.
class NamePool {
 public:
  void reserve(const std::string& name) { taken_.insert(name); }

  /// `stem` the first time, then `stem_2`, `stem_3` and so on.
  std::string fresh(const std::string& stem) {
    std::string name = stem;
    while (!taken_.insert(name).second) name = stem + "_" + std::to_string(++repeats_[stem] + 1);
    return name;
  }

 private:
  std::unordered_set<std::string> taken_;
  std::unordered_map<std::string, int> repeats_;
};

}  // namespace swsim
