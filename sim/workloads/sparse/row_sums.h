// The kernel behind MTTKRP: each row of the output is a sum of terms, and a term is a value times the
// element-wise product of one row from each table.
#pragma once

#include "sim/codegen/compiled.h"
#include "sim/workloads/sparse/mapping.h"

namespace swsim::sparse {

/// What the launches of one program share. A matrix has `rank` columns, padded to whole windows.
struct MatrixTarget {
  Config config;
  MappingKind mapping;
  DataType dtype;
  int rank;

  Element type() const;
  Bytes vector_bytes() const { return Bytes{config.cpe.vector_lanes} * bytes_of(type()); }
  /// A row is worked on in `windows` parts of `window_vectors` vectors, so that its sums stay in registers.
  int windows() const;
  int window_vectors() const;
  Bytes window_bytes() const { return window_vectors() * vector_bytes(); }
  Bytes row_bytes() const { return windows() * window_bytes(); }

  void write(HostMemory& memory, int array, const Tensor& matrix) const;
  Tensor read(const HostMemory& memory, int array, std::int64_t rows) const;
};

inline constexpr int kMaxWindowVectors = 8;

struct MatrixRows {
  Argument start;
  std::int64_t rows;
};

struct RowSums {
  std::string name;
  std::string op;
  std::vector<MatrixRows> tables;
  /// For each term, its output row and then its row in each table; sorted by output row.
  std::vector<std::int32_t> keys;
  int values = 0;  ///< the array with a value for each term
  int output = 0;  ///< an array of zeros, which gets spare rows at its end
  std::int64_t macs = 0;
};

/// Shares the terms evenly among the workers. If that splits a row, a second launch adds up its parts.
void add_row_sums(Compiled& compiled, const MatrixTarget& target, RowSums sums);

/// Adds rows of `parts` into rows of `output`. `keys` holds pairs of an output row and a part, sorted.
void add_merge(Compiled& compiled, const MatrixTarget& target, const std::string& name,
               const MatrixRows& parts, std::vector<std::int32_t> keys, int output);

}  // namespace swsim::sparse
