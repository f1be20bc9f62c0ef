// Finds the rows of a mesh that are alike in every place, and the columns.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace swsim::cores {

/// A mesh is described by a value for each member of its Team: the CPEs by rows, the row buses, and the
/// column buses. The reduced mesh has one row and one column of each kind, and its members are numbered
/// likewise.
class Twins {
 public:
  Twins(int rows, int columns);

  /// The order of the kinds follows from their values, so that meshes which differ only in the order or the
  /// number of their rows and columns usually get the same reduced one.
  void find(std::span<const std::int64_t> values);

  /// Of the reduced mesh, in the whole one.
  const std::vector<int>& rows() const { return lines_[0].kept; }
  const std::vector<int>& columns() const { return lines_[1].kept; }
  const std::vector<int>& members() const { return members_; }
  /// For each member of the whole mesh, the one of the reduced mesh that is like it.
  const std::vector<int>& stand_ins() const { return stand_ins_; }

 private:
  /// The rows, or the columns.
  struct Lines {
    int count = 0;
    int first_cpe = 0;  ///< times the line's number
    int first_bus = 0;
    std::vector<int> kept;
    std::vector<int> twin;  ///< by line: a kept one
    std::vector<std::uint64_t> rank;
  };

  static void keep_one_of_each(std::span<const std::int64_t> values, Lines& lines, const Lines& across);
  static void sort_kept(std::span<const std::int64_t> values, Lines& lines, const Lines& across);

  Lines lines_[2];
  std::vector<int> members_;
  std::vector<int> stand_ins_;
};

}  // namespace swsim::cores
