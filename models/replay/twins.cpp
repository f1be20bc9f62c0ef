#include "models/replay/twins.h"

#include <algorithm>

#include "models/memory/address.h"

namespace swsim::cores {

Twins::Twins(int rows, int columns)
    : lines_{{.count = rows, .first_cpe = columns, .first_bus = rows * columns},
             {.count = columns, .first_cpe = 1, .first_bus = rows * columns + rows}} {}

void Twins::keep_one_of_each(std::span<const std::int64_t> values, Lines& lines, const Lines& across) {
  lines.kept.clear();
  lines.twin.clear();
  for (int line = 0; line < lines.count; ++line) {
    const auto twin = std::ranges::find_if(lines.kept, [&](int other) {
      for (int at = 0; at < across.count * across.first_cpe; at += across.first_cpe) {
        if (values[line * lines.first_cpe + at] != values[other * lines.first_cpe + at]) return false;
      }
      return values[lines.first_bus + line] == values[lines.first_bus + other];
    });
    lines.twin.push_back(twin != lines.kept.end() ? *twin : lines.kept.emplace_back(line));
  }
}

void Twins::sort_kept(std::span<const std::int64_t> values, Lines& lines, const Lines& across) {
  lines.rank.resize(lines.count);
  for (const int line : lines.kept) {
    lines.rank[line] = values[lines.first_bus + line];
    for (const int other : across.kept)
      lines.rank[line] += scatter(values[line * lines.first_cpe + other * across.first_cpe], UINT32_MAX);
  }
  std::ranges::sort(lines.kept, {}, [&](int line) { return std::pair(lines.rank[line], line); });
  for (std::size_t place = 0; place < lines.kept.size(); ++place) lines.rank[lines.kept[place]] = place;
}

void Twins::find(std::span<const std::int64_t> values) {
  for (const int axis : {0, 1}) keep_one_of_each(values, lines_[axis], lines_[1 - axis]);
  for (const int axis : {0, 1}) sort_kept(values, lines_[axis], lines_[1 - axis]);
  const auto kind = [](const Lines& lines, int line) {
    return static_cast<int>(lines.rank[lines.twin[line]]);
  };
  members_.clear();
  stand_ins_.clear();
  for (const int row : rows()) {
    for (const int column : columns()) members_.push_back(row * lines_[1].count + column);
  }
  for (int row = 0; row < lines_[0].count; ++row) {
    for (int column = 0; column < lines_[1].count; ++column)
      stand_ins_.push_back(kind(lines_[0], row) * static_cast<int>(columns().size()) +
                           kind(lines_[1], column));
  }
  for (const Lines& lines : lines_) {
    for (int line = 0; line < lines.count; ++line)
      stand_ins_.push_back(static_cast<int>(members_.size()) + kind(lines, line));
    for (const int line : lines.kept) members_.push_back(lines.first_bus + line);
  }
}

}  // namespace swsim::cores
