// Aligned columns and quantities for a terminal.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "models/base/units.h"

namespace swsim {

class TextTable {
 public:
  /// One letter a column: 'l' aligns it to the left and 'r' to the right.
  explicit TextTable(std::string alignment) : alignment_(std::move(alignment)) {}

  /// A row may be short. A row of one cell is a heading, which widens no column.
  void add(std::vector<std::string> row);
  std::string text() const;

 private:
  std::string alignment_;
  std::vector<std::vector<std::string>> rows_;
};

std::string count_text(std::int64_t count);  ///< 4,089,184,256
std::string time_text(double seconds);       ///< 12.34 ms
std::string bytes_text(double bytes);        ///< 102.4 MB, in powers of 1000 as bandwidths are
std::string kibibytes(Bytes bytes);          ///< 64 KiB
std::string joules_text(double joules);      ///< 12.34 mJ
std::string share_text(double part, double whole);
/// Indented lines of as many words as fit.
std::string wrapped_text(const std::vector<std::string>& words);

}  // namespace swsim
