// Measurements in CSV files, known by the names of their columns.
#include <fmt/format.h>

#include <algorithm>

#include "models/base/csv.h"
#include "models/base/error.h"
#include "models/base/text.h"
#include "sim/studies/validate/experiments.h"

namespace swsim::validation {
namespace {

constexpr Bytes kLargestRequest = Bytes{1} << 24;

class Record {
 public:
  Record(const std::vector<std::string>& header, const CsvRow& row, const std::string& file)
      : header_(header), row_(row), file_(file) {}

  [[noreturn]] void fail(const std::string& cause) const {
    throw InputError(fmt::format("{}:{}", file_, row_.line), cause);
  }

  std::int64_t whole(const std::string& column, std::int64_t least, std::int64_t most,
                     std::int64_t multiple = 1) const {
    const std::optional<std::int64_t> value = parse_integer(cell(column));
    if (!value || *value < least || *value > most || *value % multiple != 0) {
      refuse(column, fmt::format("{} from {} to {}",
                                 multiple == 1 ? "a whole number" : fmt::format("a multiple of {}", multiple),
                                 least, most));
    }
    return *value;
  }

  Bytes bytes(const std::string& column, Bytes least = 4) const {
    return whole(column, least, kLargestRequest, 4);
  }

  double positive(const std::string& column) const {
    const double value = parse_real(cell(column)).value_or(0);
    if (value <= 0) refuse(column, "a positive number");
    return value;
  }

  /// Whether the cell holds `yes` and not `no`.
  bool is(const std::string& column, const char* yes, const char* no) const {
    const std::string word = lower_case(cell(column));
    if (word != yes && word != no) refuse(column, fmt::format("{} or {}", no, yes));
    return word == yes;
  }

 private:
  std::string_view cell(const std::string& column) const {
    const std::size_t index = std::find(header_.begin(), header_.end(), column) - header_.begin();
    return index < row_.cells.size() ? std::string_view(row_.cells[index]) : "";
  }

  [[noreturn]] void refuse(const std::string& column, const std::string& wanted) const {
    fail(fmt::format("{} must be {}, not {}", column, wanted, quoted_text(cell(column))));
  }

  const std::vector<std::string>& header_;
  const CsvRow& row_;
  const std::string& file_;
};

Experiment copy_row(const Record& row) {
  const Bytes request = row.bytes("request_bytes");
  const Bytes block = row.bytes("block_bytes");
  if (request % block != 0) row.fail("request_bytes must be a multiple of block_bytes");
  const Bytes gap = row.bytes("gap_bytes", 0);
  const std::int64_t rounds = row.whole("rounds", 1, 1'000'000);
  if (static_cast<double>(request) / block * (block + gap) * rounds > 0x1p32)
    row.fail("each CPE's slice would be over 4 GiB");
  return swcandle_copy(request, block, gap, rounds);
}

Experiment relu_row(const Record& row) {
  return swcaffe_relu(row.whole("elements", 1, std::int64_t{1} << 34));
}

Experiment dma_row(const Record& row) {
  return swcaffe_dma(row.is("pattern", "strided", "contiguous"), row.is("direction", "put", "get"),
                     static_cast<int>(row.whole("cpes", 1, 1024)), row.bytes("bytes"));
}

Experiment gemm_row(const Record& row) {
  constexpr std::int64_t kLargest = 1 << 16;
  return ldm_gemm(row.whole("m", 1, kLargest), row.whole("k", 1, kLargest), row.whole("n", 1, kLargest));
}

Experiment groups_row(const Record& row) {
  constexpr std::int64_t kLargest = 4096;
  const swdnn::Conv conv{.batch = row.whole("batch", 1, kLargest),
                         .in_channels = row.whole("in_channels", 1, kLargest),
                         .out_channels = row.whole("out_channels", 1, kLargest),
                         .out_rows = row.whole("out_rows", 1, kLargest),
                         .out_columns = row.whole("out_columns", 1, kLargest),
                         .column_block = row.whole("column_block", 1, kLargest),
                         .groups = static_cast<int>(row.whole("groups", 1, 64))};
  return swdnn_groups(
      conv, row.is("memory", "private", "interleaved") ? Placement::kPrivate : Placement::kInterleaved);
}

Experiment broadcast_row(const Record& row) {
  return swcandle_broadcast(row.bytes("request_bytes"), row.whole("rounds", 1, 10'000));
}

Experiment stencil_row(const Record& row) {
  Stencil stencil{.dims = row.whole("dims", 2, 3), .points = row.whole("points", 1, 4096)};
  const bool solid = stencil.dims == 3;
  stencil.side = row.whole("array_side", 2, solid ? 1 << 11 : 1 << 16);
  stencil.halo = row.whole("halo", 0, stencil.side - 1);
  const std::int64_t region = stencil.side - stencil.halo;
  for (int axis = 0; axis < 3; ++axis) {
    const std::string name(1, "zyx"[axis]);
    const bool absent = axis == 0 && !solid;
    stencil.origin[axis] = row.whole("out_" + name, 0, absent ? 0 : stencil.halo);
    stencil.tile[axis] = row.whole("tile_" + name, 1, absent ? 1 : region);
    if (region % stencil.tile[axis] != 0)
      row.fail(fmt::format("tile_{} must divide array_side - halo", name));
  }
  return swstendsl_stencil(stencil);
}

Experiment strided_row(const Record& row) {
  return thesis_strided_dma(row.bytes("block_bytes"), row.bytes("gap_bytes", 0),
                            row.whole("blocks", 1, 1 << 14));
}

Experiment swatop_row(const Record& row) {
  return swatop_conv(row.whole("batch", 1, 4096), row.whole("in_channels", 1, 4096),
                     row.whole("out_channels", 1, 4096), row.whole("side", 1, 1024));
}

Experiment sgemm_row(const Record& row) {
  constexpr std::int64_t kLargest = 1 << 15;
  return swgemm_sgemm(row.whole("m", 1, kLargest), row.whole("k", 1, kLargest), row.whole("n", 1, kLargest));
}

Experiment lstm_row(const Record& row) {
  return thesis_lstm_fusion(row.whole("steps", 1, 1 << 20), row.whole("batch", 1, 4096),
                            row.whole("hidden", 1, 4096));
}

struct TableKind {
  const char* set;
  const char* unit;
  std::vector<std::string> columns;  ///< the measured one last
  Experiment (*experiment)(const Record&);
  bool reference = false;
};

const std::vector<TableKind>& table_kinds() {
  static const std::vector<TableKind> kinds = {
      {"swcandle_copy", "s", {"request_bytes", "block_bytes", "gap_bytes", "rounds", "seconds"}, copy_row},
      {"swcandle_broadcast", "s", {"request_bytes", "rounds", "mean_seconds", "seconds"}, broadcast_row},
      {"swcaffe_relu", "s", {"elements", "median_seconds"}, relu_row},
      {"swcaffe_dma", "GB/s", {"pattern", "direction", "cpes", "bytes", "gb_per_s"}, dma_row},
      {"ldm_gemm", "GFLOPS", {"m", "k", "n", "gflops"}, gemm_row},
      {"swdnn_groups",
       "s",
       {"groups", "memory", "batch", "in_channels", "out_channels", "out_rows", "out_columns", "column_block",
        "seconds_per_launch"},
       groups_row},
      {"swstendsl_stencil",
       "s",
       {"dims", "points", "array_side", "halo", "out_z", "out_y", "out_x", "tile_z", "tile_y", "tile_x",
        "seconds_per_launch"},
       stencil_row},
      {"thesis_strided_dma", "GB/s", {"block_bytes", "gap_bytes", "blocks", "gb_per_s"}, strided_row},
      {"swatop_conv", "GFLOPS", {"batch", "in_channels", "out_channels", "side", "gflops"}, swatop_row, true},
      {"swgemm_sgemm", "GFLOPS", {"m", "k", "n", "swgemm_gflops"}, sgemm_row, true},
      {"thesis_lstm_fusion", "x unfused", {"steps", "batch", "hidden", "speedup"}, lstm_row, true}};
  return kinds;
}

std::vector<std::string> lower_cells(const CsvRow& row) {
  std::vector<std::string> cells;
  cells.reserve(row.cells.size());
  for (const std::string& cell : row.cells) cells.push_back(lower_case(cell));
  return cells;
}

MeasurementSet read_rows(const TableKind& kind, const std::vector<CsvRow>& rows, std::size_t header_row,
                         const std::string& file) {
  const std::vector<std::string> header = lower_cells(rows[header_row]);
  MeasurementSet set{kind.set, file, kind.unit, {}, kind.reference};
  for (std::size_t index = header_row + 1; index < rows.size(); ++index) {
    const CsvRow& row = rows[index];
    // Joined files repeat their header, and a lone cell without digits is a title.
    const bool title = row.cells.size() == 1 && row.cells[0].find_first_of("0123456789") == std::string::npos;
    if (title || lower_cells(row) == header) continue;
    const Record record(header, row, file);
    if (row.cells.size() > header.size()) record.fail("this row has more cells than the header");
    set.measurements.push_back({kind.experiment(record), record.positive(kind.columns.back())});
  }
  if (set.measurements.empty()) throw InputError(file, "the table has a header but no rows");
  return set;
}

}  // namespace

std::vector<MeasurementSet> read_table(const std::string& text, const std::string& file) {
  const std::vector<CsvRow> rows = parse_csv(text, file);
  for (std::size_t index = 0; index < rows.size(); ++index) {
    const std::vector<std::string> cells = lower_cells(rows[index]);
    std::string near_miss;
    for (const TableKind& kind : table_kinds()) {
      std::vector<std::string> missing;
      for (const std::string& column : kind.columns) {
        if (std::find(cells.begin(), cells.end(), column) == cells.end()) missing.push_back(column);
      }
      if (missing.empty()) return {read_rows(kind, rows, index, file)};
      if (missing.size() == 1 && kind.columns.size() > 2 && near_miss.empty())
        near_miss = fmt::format("a {} table needs a column '{}'", kind.set, missing[0]);
    }
    if (!near_miss.empty()) Record(cells, rows[index], file).fail(near_miss);
  }
  return {};
}

std::string table_headers() {
  std::vector<std::string> headers;
  for (const TableKind& kind : table_kinds())
    headers.push_back(fmt::format("'{}'", fmt::join(kind.columns, ",")));
  return fmt::format("{}", fmt::join(headers, ", "));
}

}  // namespace swsim::validation
