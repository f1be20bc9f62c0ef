// The three dialects share their body, a line of indices and a value for each non-zero:
//   FROSTT          no header
//   ParTI           the order; the sizes
//   Tensor Toolbox  "sptensor"; the order; the sizes; the number of non-zeros
#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <optional>

#include "models/base/error.h"
#include "models/base/text.h"
#include "sim/workloads/sparse/sparse_tensor.h"

namespace swsim::sparse {
namespace {

constexpr std::size_t kMaxTensorLine = 4096;
constexpr int kMaxTitleLines = 10;

bool is_blank(char c) {
  return c == ' ' || c == '\t' || c == '\r' || c == '"';
}

std::optional<double> to_number(std::string_view field) {
  if (field.size() > 1 && field[0] == '+') field.remove_prefix(1);
  double value = 0;
  const auto [end, error] = std::from_chars(field.data(), field.data() + field.size(), value);
  if (error != std::errc() || end != field.data() + field.size()) return std::nullopt;
  return value;
}

/// The lines that hold something, cut into fields.
class TensorLines {
 public:
  TensorLines(std::string_view text, std::string place) : rest_(text), place_(std::move(place)) {}

  bool next() {
    fields_.clear();
    while (fields_.empty() && !rest_.empty()) {
      const std::size_t end = std::min(rest_.find('\n'), rest_.size());
      std::string_view line = rest_.substr(0, end);
      rest_.remove_prefix(std::min(end + 1, rest_.size()));
      ++line_;
      if (line.starts_with('%')) continue;
      line = line.substr(0, line.find('#'));
      if (line.size() > kMaxTensorLine) fail(fmt::format("the line is longer than {} bytes", kMaxTensorLine));
      split(line);
    }
    return !fields_.empty();
  }

  const std::vector<std::string_view>& fields() const { return fields_; }
  /// Whether cells are parted by more than spaces, so that an empty one would show.
  bool has_cells() const { return has_cells_; }
  bool ends_in_empty_cell() const { return ends_in_empty_cell_; }
  std::int64_t line() const { return line_; }
  std::string place(std::int64_t line) const { return fmt::format("{}:{}", place_, line); }
  [[noreturn]] void fail(const std::string& cause) const { throw InputError(place(line_), cause); }

  std::int64_t integer(std::size_t index, const char* what, std::int64_t least, std::int64_t most) const {
    const std::string_view field = fields_[index];
    if (field.empty())
      fail(fmt::format("{} must be a whole number, but column {} is empty", what, index + 1));
    std::int64_t value = 0;
    const auto [end, error] = std::from_chars(field.data(), field.data() + field.size(), value);
    if (error != std::errc() || end != field.data() + field.size()) {
      const std::optional<double> number = to_number(field);  // NumPy's savetxt writes 1.000e+00
      if (!number || *number != std::floor(*number)) {
        fail(fmt::format("{} must be a whole number, not {}", what, quoted_text(field)));
      }
      value = static_cast<std::int64_t>(std::clamp(*number, -1e18, 1e18));
    }
    if (value < least || value > most) {
      fail(fmt::format("{} must be from {} to {}, not {:.40}", what, least, most, field));
    }
    return value;
  }

  double value() const {
    const std::optional<double> number = to_number(fields_.back());
    if (number && std::isfinite(*number)) return *number;
    const bool comma = fields_.back().find(',') != std::string_view::npos;
    fail(fmt::format("the value must be a finite number, not {}{}", quoted_text(fields_.back()),
                     comma ? "; write it with a decimal point and no thousands separator" : ""));
  }

 private:
  /// A comma separates fields only if nothing else does, so that "1 1 2,5" is never read as four fields.
  void split(std::string_view line) {
    const bool commas = line.find(',') != std::string_view::npos && line.find(';') == std::string_view::npos;
    if (!commas || !split_at(line, ',')) {
      // Tabs part cells only where they stand between all fields; otherwise they are padding.
      const bool tabs = line.find('\t') != std::string_view::npos && line.find(';') == std::string_view::npos;
      if (!tabs || !split_at(line, '\t')) split_at(line, ';');
    }
    if (fields_.empty()) return;
    const std::size_t end = fields_.back().data() + fields_.back().size() - line.data();
    has_cells_ = line.substr(0, end).find_first_of(",;\t") != std::string_view::npos;
    ends_in_empty_cell_ = has_cells_ && line.find_first_of(",;\t", end) != std::string_view::npos;
  }

  /// Splits at blanks and at `separator`. Returns whether there is a separator between all fields.
  bool split_at(std::string_view line, char separator) {
    fields_.clear();
    bool always = true;
    int separators = 0;
    for (std::size_t at = 0; at < line.size();) {
      if (line[at] == separator || is_blank(line[at])) {
        separators += line[at++] == separator ? 1 : 0;
        continue;
      }
      if (!fields_.empty() && separators > 1) fields_.emplace_back();  // an empty cell
      if (!fields_.empty() && separators == 0) always = false;
      const std::size_t start = at;
      const bool quoted = start > 0 && line[start - 1] == '"';
      while (at < line.size() && (quoted || line[at] != separator) && !is_blank(line[at])) ++at;
      fields_.push_back(line.substr(start, at - start));
      separators = 0;
    }
    return always;
  }

  std::string_view rest_;
  std::string place_;
  std::int64_t line_ = 0;
  std::vector<std::string_view> fields_;
  bool has_cells_ = false;
  bool ends_in_empty_cell_ = false;
};

/// The smallest and largest index of a mode as written, and where each first stands.
struct IndexRange {
  std::int64_t least = kMaxModeSize + 1;
  std::int64_t most = -1;
  std::int64_t least_line = 0;
  std::int64_t most_line = 0;
};

class TensorParser {
 public:
  TensorParser(std::string_view text, const std::string& place) : lines_(text, place), place_(place) {}

  TensorFile parse(const std::vector<int>& first_index) {
    skip_titles();
    read_header();
    const std::int64_t first_line = lines_.line();
    bool lacks_values = may_lack_values();
    do {
      read_nonzero();
      lacks_values =
          lacks_values && lines_.fields().back().find_first_not_of("0123456789") == std::string_view::npos;
    } while (lines_.next());
    if (lacks_values) {
      throw InputError(
          lines_.place(first_line),
          fmt::format("column {0} is empty, so column {1} may hold indices or values; fill in the "
                      "values, or remove column {0} and its separators",
                      order() + 2, order() + 1));
    }
    if (count_ && *count_ != file_.tensor.nonzeros()) {
      throw InputError(lines_.place(count_line_),
                       fmt::format("the header promises {} non-zeros, and the file has {}", *count_,
                                   file_.tensor.nonzeros()));
    }
    count_from_zero(first_indices(first_index));
    return std::move(file_);
  }

 private:
  int order() const { return static_cast<int>(ranges_.size()); }

  void advance(const char* expected) {
    if (!lines_.next()) throw InputError(place_, fmt::format("the file ends before {}", expected));
  }

  /// A title or a row of column names is mostly words; a damaged non-zero is mostly numbers.
  void skip_titles() {
    for (int titles = 0;; ++titles) {
      advance("the first non-zero");
      const auto& fields = lines_.fields();
      const std::string word = lower_case(fields[0]);
      const bool starts_with_number = to_number(fields[0].substr(0, fields[0].find(','))).has_value();
      const auto numbers =
          std::count_if(fields.begin(), fields.end(), [](auto f) { return to_number(f).has_value(); });
      if (word == "sptensor" || starts_with_number || 2 * static_cast<std::size_t>(numbers) > fields.size())
        return;
      if (fields.size() == 1 && (word == "tensor" || word == "ktensor" || word == "matrix")) {
        lines_.fail(
            fmt::format("this is a Tensor Toolbox '{}'; only 'sptensor' files hold a sparse tensor", word));
      }
      if (titles == kMaxTitleLines) lines_.fail("expected a sparse tensor: lines of indices and a value");
      file_.notices.push_back(lines_.place(lines_.line()) + ": skipped as a title");
      titled_columns_ =
          lines_.has_cells() || lower_case(fields.back()).starts_with("val") ? fields.size() : 0;
    }
  }

  /// Without sizes in a header, only the titles or the separators show a column that has been left empty.
  bool may_lack_values() const {
    const std::size_t filled = lines_.fields().size();
    if (!sizes_.empty() || titled_columns_ == filled) return false;
    return titled_columns_ == filled + 1 || lines_.ends_in_empty_cell();
  }

  /// Stops at the first non-zero.
  void read_header() {
    const bool toolbox = lower_case(lines_.fields()[0]) == "sptensor";
    if (toolbox) {
      for (std::size_t f = 1; f < lines_.fields().size(); ++f) {
        declared_zero_ = lower_case(lines_.fields()[f]) == "indices-start-at-zero";
        if (!declared_zero_) lines_.fail("only 'indices-start-at-zero' may follow 'sptensor'");
      }
      advance("the order");
    } else if (lines_.fields().size() > 1) {
      const std::size_t order = lines_.fields().size() - 1;
      if (order < 2 || order > kMaxOrder) {
        lines_.fail(fmt::format("a non-zero must have from 2 to {} indices and a value", kMaxOrder));
      }
      ranges_.resize(order);
      return;
    }
    expect_fields(1, "the order");
    ranges_.resize(lines_.integer(0, "the order", 2, kMaxOrder));
    advance("the sizes");
    expect_fields(order(), "a size for each mode");
    for (int mode = 0; mode < order(); ++mode)
      sizes_.push_back(lines_.integer(mode, "a size", 1, kMaxModeSize));
    if (toolbox) {
      advance("the number of non-zeros");
      expect_fields(1, "the number of non-zeros");
      count_ = lines_.integer(0, "the number of non-zeros", 1, kMaxNonzeros);
      count_line_ = lines_.line();
    }
    advance("the first non-zero");
  }

  void expect_fields(std::size_t count, const char* what) const {
    if (lines_.fields().size() == count) return;
    lines_.fail(fmt::format("expected {} field{} ({}), and found {}", count, count == 1 ? "" : "s", what,
                            lines_.fields().size()));
  }

  void read_nonzero() {
    expect_fields(order() + 1, "the indices and a value");
    if (file_.tensor.nonzeros() == kMaxNonzeros)
      lines_.fail(fmt::format("more than {} non-zeros", kMaxNonzeros));
    for (int mode = 0; mode < order(); ++mode) {
      const std::int64_t index =
          lines_.integer(mode, "an index", 0, sizes_.empty() ? kMaxModeSize : sizes_[mode]);
      IndexRange& range = ranges_[mode];
      if (index < range.least) range = {index, range.most, lines_.line(), range.most_line};
      if (index > range.most) range = {range.least, index, range.least_line, lines_.line()};
      file_.tensor.indices.push_back(static_cast<std::int32_t>(index));
    }
    file_.tensor.values.push_back(lines_.value());
  }

  std::vector<int> first_indices(const std::vector<int>& given) {
    if (given.size() == 1 || (given.empty() && declared_zero_)) {
      return std::vector<int>(order(), given.empty() ? 0 : given[0]);
    }
    if (given.empty()) return infer_first_indices();
    if (given.size() != ranges_.size()) {
      throw InputError(place_, fmt::format("first_index has {} entries, and the tensor has {} modes",
                                           given.size(), order()));
    }
    return given;
  }

  /// An index 0 proves that a mode counts from 0, and an index equal to its size that it counts from 1.
  std::vector<int> infer_first_indices() {
    const auto has_zero = [&](int mode) { return ranges_[mode].least == 0; };
    const auto has_size = [&](int mode) { return !sizes_.empty() && ranges_[mode].most == sizes_[mode]; };
    bool any_zero = false;
    bool any_size = false;
    for (int mode = 0; mode < order(); ++mode) {
      any_zero = any_zero || has_zero(mode);
      any_size = any_size || has_size(mode);
    }
    // Files with a header use one convention throughout; files without one may mix them.
    const int otherwise = !sizes_.empty() && any_zero && !any_size ? 0 : 1;
    std::vector<int> first(order());
    for (int mode = 0; mode < order(); ++mode) first[mode] = has_zero(mode) ? 0 : otherwise;
    if (any_zero || !any_size) {
      file_.notices.push_back(fmt::format(
          "{}: the file does not say where its indices start; assumed first_index: [{}], because {}. Set "
          "first_index to choose",
          place_, fmt::join(first, ", "), any_zero ? "an index is 0" : "no index is 0"));
    }
    return first;
  }

  void count_from_zero(const std::vector<int>& first) {
    SparseTensor& tensor = file_.tensor;
    for (int mode = 0; mode < order(); ++mode) {
      const IndexRange& range = ranges_[mode];
      if (range.least < first[mode]) {
        throw InputError(lines_.place(range.least_line),
                         fmt::format("index 0 in mode {}, which counts from 1", mode));
      }
      const std::int64_t used = range.most - first[mode] + 1;
      if (!sizes_.empty() && used > sizes_[mode]) {
        throw InputError(lines_.place(range.most_line),
                         fmt::format("index {} is outside mode {}, which has size {} and counts from 0",
                                     range.most, mode, sizes_[mode]));
      }
      tensor.shape.push_back(sizes_.empty() ? used : sizes_[mode]);
    }
    for (std::int64_t n = 0; n < tensor.nonzeros(); ++n) {
      for (int mode = 0; mode < order(); ++mode) tensor.indices[n * order() + mode] -= first[mode];
    }
  }

  TensorLines lines_;
  std::string place_;
  TensorFile file_;
  Shape sizes_;  ///< from the header, if there is one
  std::vector<IndexRange> ranges_;
  std::optional<std::int64_t> count_;
  std::int64_t count_line_ = 0;
  std::size_t titled_columns_ = 0;
  bool declared_zero_ = false;
};

}  // namespace

TensorFile parse_tensor(std::string_view text, const std::string& place,
                        const std::vector<int>& first_index) {
  return TensorParser(text, place).parse(first_index);
}

}  // namespace swsim::sparse
