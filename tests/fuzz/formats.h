#pragma once

#include <string>
#include <vector>

#include "tests/fuzz/mutate.h"

namespace swsim::fuzz {

struct Format {
  std::string name;
  std::string extension;
  /// Shell patterns for the samples to start from, relative to the source tree.
  std::vector<std::string> samples;
  void (*mutate)(std::string&, const std::string&, Dice&);
  /// Returns or throws InputError; anything else is a fault.
  void (*read)(const std::string& path);
  int weight = 1;  ///< how many shares of the runs it gets
  /// More samples, as the program itself writes them.
  std::vector<std::string> (*written_samples)() = nullptr;
};

std::vector<Format> all_formats();

}  // namespace swsim::fuzz
