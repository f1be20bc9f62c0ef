#include "sim/workloads/sparse/row_sums.h"

#include <algorithm>
#include <numeric>

#include "sim/workloads/handwritten.h"

namespace swsim::sparse {
namespace {

/// In place of the output row, in every term but the last of a worker's run on that row.
constexpr std::int32_t kRowGoesOn = -1;
/// A shorter row is never split: that would save less than the second launch costs.
constexpr std::int64_t kShortestSplitRow = 512;

/// A view of RowSums::keys.
class Terms {
 public:
  explicit Terms(RowSums& sums) : keys_(sums.keys), width_(sums.tables.size() + 1) {}
  std::int64_t size() const { return static_cast<std::int64_t>(keys_.size() / width_); }
  std::int32_t& row(std::int64_t term) const { return keys_[term * width_]; }

  /// The end of the run of terms that have the row of `term`.
  std::int64_t row_end(std::int64_t term) const {
    std::int64_t end = term + 1;
    while (end < size() && row(end) == row(term)) ++end;
    return end;
  }

 private:
  std::vector<std::int32_t>& keys_;
  std::size_t width_;
};

/// Each worker's first term, and the end. A cut inside a short row moves to the row's end.
std::vector<std::int32_t> cut_terms(const Terms& terms, int workers, bool may_split) {
  const std::int64_t longest_whole = std::max(kShortestSplitRow, terms.size() / workers / 8);
  std::vector<std::int32_t> bounds = {0};
  const auto next_cut = [&] { return terms.size() * static_cast<std::int64_t>(bounds.size()) / workers; };
  for (std::int64_t start = 0, end = 0; start < terms.size(); start = end) {
    end = terms.row_end(start);
    const bool split = may_split && end - start > longest_whole;
    while (next_cut() <= end && bounds.size() <= static_cast<std::size_t>(workers)) {
      bounds.push_back(static_cast<std::int32_t>(split ? next_cut() : end));
    }
  }
  return bounds;
}

/// Leaves an output row only in the term that ends a run. A run that is part of a row goes to a spare row,
/// from `first_spare` on. Returns the pairs of a row and a part.
std::vector<std::int32_t> mark_runs(const Terms& terms, const std::vector<std::int32_t>& bounds,
                                    std::int64_t first_spare) {
  std::vector<std::int32_t> parts;
  for (std::int64_t start = 0, end = 0; start < terms.size(); start = end) {
    end = terms.row_end(start);
    const std::int32_t row = terms.row(start);
    for (std::int64_t term = start; term < end; ++term) terms.row(term) = kRowGoesOn;
    for (std::int64_t first = start; first < end;) {
      const std::int64_t last =
          std::min<std::int64_t>(end, *std::upper_bound(bounds.begin(), bounds.end(), first));
      if (first == start && last == end) {
        terms.row(last - 1) = row;
      } else {
        const auto part = static_cast<std::int32_t>(parts.size() / 2);
        terms.row(last - 1) = static_cast<std::int32_t>(first_spare + part);
        parts.insert(parts.end(), {row, part});
      }
      first = last;
    }
  }
  return parts;
}

enum RowSumArgument { kBoundsArgument, kKeysArgument, kValuesArgument, kOutputArgument, kFirstTableArgument };

class RowSumKernel {
 public:
  RowSumKernel(Mapping& mapping, const MatrixTarget& target, int tables)
      : mapping_(mapping),
        out_(mapping.out()),
        target_(target),
        opcodes_(float_opcodes(target.type())),
        tables_(tables),
        sums_(target.window_vectors()) {
    std::iota(sums_.begin(), sums_.end(), kSums);
  }

  void emit() {
    clear_sums();
    out_.constant(Mapping::kWindowStart, 0);
    out_.repeat(kWindow, target_.windows(), [&] {
      mapping_.for_range(kBoundsArgument, [&] { term(); });
      out_.add(Mapping::kWindowStart, Mapping::kWindowStart, target_.window_bytes());
    });
  }

 private:
  static constexpr int kBatch = 4;
  static constexpr Reg kWindow = Mapping::kWindowStart + 1;
  static constexpr Reg kValue = kWindow + 1;
  static constexpr Reg kSums = kValue + 1;
  static constexpr Reg kProducts = kSums + kMaxWindowVectors;
  static constexpr Reg kLoaded = kProducts + kBatch;
  static_assert(kLoaded + kBatch <= kRegisters);

  void clear_sums() {
    for (const Reg sum : sums_) out_.op(Opcode::vfmov, sum);
  }

  void term() {
    mapping_.load(opcodes_.load_every, kValue, mapping_.item(1));
    for (int first = 0; first < target_.window_vectors(); first += kBatch) {
      for (int table = 0; table < tables_; ++table) multiply_by_row(table, first);
    }
    const Reg row = Mapping::kTemporary[0];
    mapping_.load(Opcode::ldw, row, mapping_.item(0));
    out_.unless(Opcode::blt, row, [&] {
      mapping_.store_row(kOutputArgument, target_.row_bytes(), target_.type(), sums_);
      clear_sums();
    });
  }

  void multiply_by_row(int table, int first) {
    const int count = std::min(kBatch, target_.window_vectors() - first);
    const Pointer row = mapping_.row(table);
    for (int v = 0; v < count; ++v) {
      mapping_.load(opcodes_.load, kLoaded + v, row, (first + v) * target_.vector_bytes());
    }
    for (int v = 0; v < count; ++v) {
      const Reg product = table == 0 ? kValue : kProducts + v;
      if (table + 1 < tables_) {
        out_.op(opcodes_.multiply, kProducts + v, product, kLoaded + v);
      } else {
        out_.op(opcodes_.fma, sums_[first + v], product, kLoaded + v, sums_[first + v]);
      }
    }
  }

  Mapping& mapping_;
  Emitter& out_;
  const MatrixTarget& target_;
  FloatOpcodes opcodes_;
  int tables_;
  std::vector<Reg> sums_;
};

int add_index_array(Compiled& compiled, const std::string& name, const std::vector<std::int32_t>& values) {
  return add_array(compiled, {.name = name,
                              .bytes = static_cast<Bytes>(values.size() * sizeof(std::int32_t)),
                              .index = true,
                              .contents = to_contents(values)});
}

/// Returns the pairs of a row and a part that are left to merge. The parts follow the output's rows.
std::vector<std::int32_t> launch_row_sums(Compiled& compiled, const MatrixTarget& target, RowSums& sums,
                                          bool may_split) {
  const Terms terms(sums);
  const auto workers =
      static_cast<int>(std::min<std::int64_t>(worker_count(target.config, target.mapping), terms.size()));
  const std::vector<std::int32_t> bounds = cut_terms(terms, workers, may_split);
  const std::int64_t rows = compiled.program.arrays[sums.output].bytes / target.row_bytes();
  std::vector<std::int32_t> parts = mark_runs(terms, bounds, rows);
  compiled.program.arrays[sums.output].bytes += static_cast<Bytes>(parts.size() / 2) * target.row_bytes();

  const auto tables = static_cast<int>(sums.tables.size());
  KernelData data{
      .name = sums.name,
      .workers = workers,
      .items = ceil_div(terms.size(), workers),
      .streams = {{kKeysArgument, Bytes{4} * (tables + 1)}, {kValuesArgument, bytes_of(target.type())}},
      .window = target.window_bytes(),
      .arguments = kFirstTableArgument + tables};
  std::vector<Argument> arguments = {{add_index_array(compiled, sums.name + "_bounds", bounds)},
                                     {add_index_array(compiled, sums.name + "_keys", sums.keys)},
                                     {sums.values},
                                     {sums.output}};
  for (int t = 0; t < tables; ++t) {
    data.tables.push_back(
        {kFirstTableArgument + t, sums.tables[t].rows, target.row_bytes(), Bytes{4} * (t + 1)});
    arguments.push_back(sums.tables[t].start);
  }
  const auto mapping = Mapping::make(target.mapping, target.config, data);
  add_launch(compiled, mapping->build([&] { RowSumKernel(*mapping, target, tables).emit(); }), arguments,
             sums.op, sums.macs);
  return parts;
}

}  // namespace

Element MatrixTarget::type() const {
  return element_of(dtype);
}

int MatrixTarget::windows() const {
  return static_cast<int>(ceil_div(rank, config.cpe.vector_lanes * kMaxWindowVectors));
}

int MatrixTarget::window_vectors() const {
  return static_cast<int>(ceil_div(rank, config.cpe.vector_lanes * windows()));
}

void MatrixTarget::write(HostMemory& memory, int array, const Tensor& matrix) const {
  for (std::int64_t row = 0; row < matrix.shape[0]; ++row) {
    write_elements(memory.bytes(array).subspan(row * row_bytes()), type(),
                   std::span(matrix.data).subspan(row * rank, rank));
  }
}

Tensor MatrixTarget::read(const HostMemory& memory, int array, std::int64_t rows) const {
  Tensor matrix{dtype, {rows, rank}, std::vector<double>(rows * rank)};
  for (std::int64_t row = 0; row < rows; ++row) {
    read_elements(memory.bytes(array).subspan(row * row_bytes()), type(),
                  std::span(matrix.data).subspan(row * rank, rank));
  }
  return matrix;
}

void add_row_sums(Compiled& compiled, const MatrixTarget& target, RowSums sums) {
  const Bytes whole_rows = compiled.program.arrays[sums.output].bytes;
  std::vector<std::int32_t> parts = launch_row_sums(compiled, target, sums, true);
  if (parts.empty()) return;
  const MatrixRows spare{{sums.output, whole_rows}, static_cast<std::int64_t>(parts.size() / 2)};
  add_merge(compiled, target, sums.name + "_merge", spare, std::move(parts), sums.output);
}

void add_merge(Compiled& compiled, const MatrixTarget& target, const std::string& name,
               const MatrixRows& parts, std::vector<std::int32_t> keys, int output) {
  Array ones{.name = name + "_ones", .bytes = static_cast<Bytes>(keys.size() / 2) * bytes_of(target.type())};
  ones.contents.resize(ones.bytes);
  write_elements(ones.contents, target.type(), std::vector<double>(keys.size() / 2, 1.0));
  RowSums sums{name, "Merge", {parts}, std::move(keys), add_array(compiled, std::move(ones)), output};
  launch_row_sums(compiled, target, sums, false);
}

}  // namespace swsim::sparse
