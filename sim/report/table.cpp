#include "sim/report/table.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "sim/host/console.h"

namespace swsim {
namespace {

std::size_t character_count(const std::string& utf8) {
  return std::count_if(utf8.begin(), utf8.end(), [](char c) { return (c & 0xc0) != 0x80; });
}

/// Four digits, in the largest of units that are each 1000 times the one before.
std::string scaled(double value, const std::array<const char*, 4>& units) {
  std::size_t unit = 0;
  for (; unit + 1 < units.size() && std::abs(value) >= 999.95; ++unit) value /= 1000;
  const double size = std::abs(value);
  const int decimals = size == 0 ? 0 : size < 9.9995 ? 3 : size < 99.995 ? 2 : 1;
  return fmt::format("{:.{}f} {}", value, decimals, units[unit]);
}

}  // namespace

void TextTable::add(std::vector<std::string> row) {
  for (std::string& cell : row) cell = printable(cell);
  rows_.push_back(std::move(row));
}

std::string TextTable::text() const {
  std::vector<std::size_t> widths(alignment_.size());
  for (const auto& row : rows_) {
    if (row.size() == 1) continue;
    for (std::size_t c = 0; c < row.size(); ++c)
      widths.at(c) = std::max(widths.at(c), character_count(row[c]));
  }
  std::string out;
  for (const auto& row : rows_) {
    std::string line;
    for (std::size_t c = 0; c < row.size(); ++c) {
      const std::string padding(row.size() == 1 ? 0 : widths[c] - character_count(row[c]), ' ');
      line += (alignment_[c] == 'l' ? row[c] + padding : padding + row[c]) + "   ";
    }
    out += line.substr(0, line.find_last_not_of(' ') + 1) + '\n';
  }
  return out;
}

std::string count_text(std::int64_t count) {
  std::string digits = std::to_string(count);
  for (auto at = std::ssize(digits) - 3; at > (count < 0 ? 1 : 0); at -= 3) digits.insert(at, ",");
  return digits;
}

std::string time_text(double seconds) {
  return scaled(seconds * 1e9, {"ns", "us", "ms", "s"});
}

std::string kibibytes(Bytes bytes) {
  return fmt::format("{:.4g} KiB", static_cast<double>(bytes) / 1024);
}

std::string joules_text(double joules) {
  return scaled(joules * 1e9, {"nJ", "uJ", "mJ", "J"});
}

std::string bytes_text(double bytes) {
  return bytes < 1000 ? fmt::format("{:.0f} B", bytes) : scaled(bytes / 1000, {"kB", "MB", "GB", "TB"});
}

std::string wrapped_text(const std::vector<std::string>& words) {
  constexpr std::size_t kWidth = 100;
  std::string out = " ";
  std::size_t line_start = 0;
  for (const std::string& word : words) {
    if (out.size() - line_start + word.size() >= kWidth) {
      line_start = out.size() + 1;
      out += "\n ";
    }
    out += ' ' + word;
  }
  return out + '\n';
}

std::string share_text(double part, double whole) {
  return whole != 0 ? fmt::format("{:.1f}%", 100 * part / whole + 0.0) : "-";
}

}  // namespace swsim
