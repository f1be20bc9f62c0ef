// SCALE-Sim's topology tables: independent, unpadded convolutions or matrix products, one a row.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "models/base/csv.h"
#include "models/base/error.h"
#include "models/base/text.h"
#include "models/base/units.h"
#include "sim/graph/import/model.h"
#include "sim/graph/limits.h"
#include "sim/graph/name_pool.h"

namespace swsim {
namespace {

using Titles = std::vector<std::string>;

const Titles kConvTitles = {"input height", "input width", "filter height", "filter width",
                            "channels",     "filters",     "stride"};
const Titles kGemmTitles = {"M", "N", "K"};

constexpr std::size_t kNoColumn = std::string::npos;
constexpr std::size_t kMostRoundedShown = 12;

/// Where a table keeps what.
struct TableLayout {
  const Titles* titles = &kConvTitles;
  std::vector<std::size_t> columns;  ///< one for each title
  std::size_t name = 0;
  std::size_t batch = kNoColumn;
  std::size_t width_stride = kNoColumn;
  std::string missing;  ///< a title whose column can be told neither by the header nor by the usual order
  Titles header;

  explicit TableLayout(const Titles& kind) : titles(&kind), columns(kind.size()) {
    std::iota(columns.begin(), columns.end(), 1);
  }
};

bool mentions(const std::string& title, const char* word) {
  return title.find(word) != std::string::npos;
}

/// One of kConvTitles or kGemmTitles, or empty.
std::string standard_title(const std::string& title) {
  if (title == "m" || title == "n" || title == "k")
    return std::string(1, static_cast<char>(std::toupper(title[0])));
  if (mentions(title, "stride")) return "stride";
  if (mentions(title, "channel")) return "channels";
  const std::string side = mentions(title, "height") ? " height" : mentions(title, "width") ? " width" : "";
  if (mentions(title, "filter")) return side.empty() ? "filters" : "filter" + side;
  return !side.empty() && (mentions(title, "ifmap") || mentions(title, "input")) ? "input" + side : "";
}

/// A spreadsheet saves a formatted number as it shows it: "1,024" in quotes.
std::optional<double> parse_cell(const std::string& cell) {
  const std::vector<std::string_view> groups = split(trim(cell), ',');
  const bool thousands = !groups[0].empty() && groups[0].size() <= 3 && groups[0][0] != '0' &&
                         std::all_of(groups.begin() + 1, groups.end(), [](std::string_view group) {
                           return group.substr(0, group.find('.')).size() == 3;
                         });
  return parse_real(thousands ? fmt::format("{}", fmt::join(groups, "")) : cell);
}

int count_numbers(const CsvRow& row) {
  return static_cast<int>(std::count_if(row.cells.begin() + 1, row.cells.end(), [](const std::string& cell) {
    return parse_cell(cell).has_value();
  }));
}

/// Titles decide the order of the columns if each is there. Real files repeat or misspell some, and then the
/// usual order holds.
std::optional<TableLayout> read_header(const CsvRow& row) {
  if (row.cells.size() < 3 || count_numbers(row) > 0) return {};
  Titles lower;
  Titles standard;
  for (const std::string& cell : row.cells) {
    lower.push_back(lower_case(cell));
    standard.push_back(standard_title(lower.back()));
  }
  for (const Titles* kind : {&kConvTitles, &kGemmTitles}) {
    TableLayout layout(*kind);
    std::vector<std::size_t> found;
    bool usual_order = true;
    for (std::size_t i = 0; i < kind->size(); ++i) {
      const auto column = std::find(standard.begin(), standard.end(), (*kind)[i]);
      if (column == standard.end()) {
        layout.missing = (*kind)[i];
        continue;
      }
      found.push_back(column - standard.begin());
      usual_order = usual_order && (found.back() == i + 1 || std::count(column, standard.end(), *column) > 1);
    }
    if (found.size() < 3) continue;
    if (layout.missing.empty()) layout.columns = found;
    if (usual_order) layout.missing.clear();
    for (std::size_t column = lower.size(); column-- > 0;) {
      if (std::count(layout.columns.begin(), layout.columns.end(), column) != 0) continue;
      if (mentions(lower[column], "batch")) layout.batch = column;
      if (standard[column] == "stride") layout.width_stride = column;
      if (mentions(lower[column], "name") || mentions(lower[column], "layer")) layout.name = column;
    }
    if (std::count(layout.columns.begin(), layout.columns.end(), layout.name) != 0) layout.name = kNoColumn;
    layout.header = lower;
    return layout;
  }
  return {};
}

bool is_sparsity(const std::string& cell) {
  const std::vector<std::string_view> parts = split(cell, ':');
  return parts.size() == 2 && parse_integer(parts[0]) && parse_integer(parts[1]);
}

bool is_total(const std::string& name) {
  const std::string lower = lower_case(name);
  return lower == "total" || lower == "totals" || lower == "total:" || lower == "subtotal" ||
         lower == "grand total";
}

class TopologyReader {
 public:
  explicit TopologyReader(const std::string& file) : model_{file} {}

  Model read(const std::vector<CsvRow>& rows) {
    const auto first_header = std::find_if(rows.begin(), rows.end(),
                                           [](const CsvRow& row) { return read_header(row).has_value(); });
    for (auto row = rows.begin(); row != rows.end(); ++row) {
      place_ = fmt::format("{}:{}", model_.name, row->line);
      const bool in_preamble = first_header != rows.end() && row < first_header;
      if (auto header = read_header(*row)) {
        if (!header->missing.empty()) throw InputError(place_, "no column is titled " + header->missing);
        layout_ = std::move(header);
      } else if (in_preamble ? count_numbers(*row) >= 3 : !is_title(*row)) {
        add_layer(*row);
      }
    }
    if (model_.nodes.empty()) throw InputError(model_.name, "the table has no layers");
    if (sparse_) model_.notices.emplace_back("the table gives N:M sparsity, which this chip runs dense");
    if (!rounded_.empty()) {
      const std::size_t shown = std::min(rounded_.size(), kMostRoundedShown);
      model_.notices.push_back(fmt::format(
          "output sizes round down, as in ONNX and PyTorch, and SCALE-Sim rounds them up: {}{}",
          fmt::join(rounded_.begin(), rounded_.begin() + shown, "; "),
          shown < rounded_.size() ? fmt::format("; and {} more rows", rounded_.size() - shown) : ""));
    }
    return std::move(model_);
  }

 private:
  /// A row of words. One that may be a layer with another separator or with letters for sizes is not.
  bool is_title(const CsvRow& row) const {
    if (count_numbers(row) > 0 || (layout_ && row.cells.size() > layout_->titles->size())) return false;
    std::string words = row.cells[0];
    std::replace_if(
        words.begin(), words.end(), [](char c) { return c == ',' || c == ';' || c == '\t' || c == '|'; },
        ' ');
    const std::vector<std::string_view> parts = split(words, ' ');
    if (std::count_if(parts.begin(), parts.end(),
                      [](std::string_view part) { return parse_integer(part).has_value(); }) >= 3) {
      throw InputError(place_, "this row does not separate its cells as the others do");
    }
    return true;
  }

  TableLayout layout_without_header(const CsvRow& row) const {
    if (row.cells.size() > kConvTitles.size()) return TableLayout(kConvTitles);
    if (row.cells.size() == 4 || (row.cells.size() == 5 && is_sparsity(row.cells[4])))
      return TableLayout(kGemmTitles);
    throw InputError(place_, fmt::format("a row needs a name and then 7 sizes for a convolution or 3 for a "
                                         "matrix product; this has {} cells",
                                         row.cells.size()));
  }

  std::int64_t size_at(const CsvRow& row, std::size_t column, const std::string& title) const {
    if (column >= row.cells.size() || row.cells[column].empty()) {
      throw InputError(place_, fmt::format("column {} ({}) is empty", column + 1, title));
    }
    const std::optional<double> size = parse_cell(row.cells[column]);
    if (!size || *size < 1 || *size > static_cast<double>(kMaxElements) || *size != std::floor(*size)) {
      throw InputError(place_, fmt::format("column {} ({}) is {}, which is not a whole number from 1 to 2^40",
                                           column + 1, title, quoted_text(row.cells[column])));
    }
    const std::string& cell = row.cells[column];
    if (cell.size() <= 7 && cell.ends_with(".000")) {
      throw InputError(place_,
                       fmt::format("column {} ({}) is {}, which may mean thousands; write it in digits only",
                                   column + 1, title, quoted_text(cell)));
    }
    return static_cast<std::int64_t>(*size);
  }

  std::int64_t optional_size(const CsvRow& row, std::size_t column, const std::string& title,
                             std::int64_t fallback) const {
    const bool given =
        column < row.cells.size() && !row.cells[column].empty() && !is_sparsity(row.cells[column]);
    return given ? size_at(row, column, title) : fallback;
  }

  /// A number right after the sizes may be a batch size, or show that "1,024" was cut in two.
  void note_spare_column(const CsvRow& row, const TableLayout& layout) {
    const std::size_t next = layout.columns.size() + 1;
    if (told_spare_column_ || next >= row.cells.size() || !parse_real(row.cells[next])) return;
    if (next < layout.header.size() && !layout.header[next].empty()) return;
    told_spare_column_ = true;
    model_.notices.push_back(
        fmt::format("{}: column {} is ignored, because no header calls it the batch size", place_, next + 1));
  }

  /// One named size for each batch size in the table.
  Size batch_size(std::int64_t count) {
    auto [name, is_new] =
        batch_names_.emplace(count, batch_names_.empty() ? "batch" : fmt::format("batch.{}", count));
    if (is_new) {
      model_.default_dims[name->second] = count;
      model_.batch_names.push_back(name->second);
    }
    return {1, {name->second}};
  }

  void note_rounding(const std::string& name, const Ints& sizes, const Ints& strides) {
    Ints down;
    Ints up;
    for (const int axis : {0, 1}) {
      const std::int64_t room = std::max<std::int64_t>(sizes[axis] - sizes[2 + axis], 0);
      down.push_back(room / strides[axis] + 1);
      up.push_back(ceil_div(room, strides[axis]) + 1);
    }
    if (down == up) return;
    rounded_.push_back(fmt::format("{} gives {} here and {} there", quoted_text(name), fmt::join(down, " x "),
                                   fmt::join(up, " x ")));
  }

  void add_layer(const CsvRow& row) {
    if (model_.nodes.size() >= kMaxNodes)
      throw InputError(place_, fmt::format("the table is past the limit of {} layers", kMaxNodes));
    const TableLayout layout = layout_ ? *layout_ : layout_without_header(row);
    const std::string given = layout.name < row.cells.size() ? row.cells[layout.name] : "";
    if (is_total(given)) {
      model_.notices.push_back(place_ + ": the row " + quoted_text(given) +
                               " is taken for a sum, not a layer");
      return;
    }
    Ints sizes;
    for (std::size_t i = 0; i < layout.columns.size(); ++i)
      sizes.push_back(size_at(row, layout.columns[i], (*layout.titles)[i]));
    const Size batch = batch_size(optional_size(row, layout.batch, "batch size", 1));
    sparse_ = sparse_ || std::any_of(row.cells.begin() + 1, row.cells.end(), is_sparsity);
    note_spare_column(row, layout);

    const std::string name =
        names_.fresh(given.empty() ? fmt::format("layer{}", model_.nodes.size() + 1) : given);
    ModelNode node{{"MatMul", {}, {name}, {}, name, place_}, {name + "/input", name + "/weights"}};
    std::vector<Size> input = {batch, {sizes[0]}, {sizes[2]}};
    Shape weights = {sizes[2], sizes[1]};
    if (layout.titles == &kConvTitles) {
      // SCALE-Sim gives each channel of a row with DP in its name all the row's filters for itself.
      const std::int64_t groups = mentions(given, "DP") ? sizes[4] : 1;
      const Ints strides = {sizes[6], optional_size(row, layout.width_stride, "stride", sizes[6])};
      input = {batch, {sizes[4]}, {sizes[0]}, {sizes[1]}};
      weights = {capped_product(groups, sizes[5]), sizes[4] / groups, sizes[2], sizes[3]};
      node.spec.op = "Conv";
      node.spec.attributes = {{"strides", strides}, {"group", groups}};
      note_rounding(name, sizes, strides);
    }
    model_.tensors.push_back({node.inputs[0], input, true, DataType::kF32, {}, place_});
    model_.tensors.push_back({node.inputs[1], fixed_sizes(weights), false, DataType::kF32, {}, place_});
    model_.nodes.push_back(std::move(node));
  }

  Model model_;
  std::optional<TableLayout> layout_;
  std::string place_;
  NamePool names_;
  std::map<std::int64_t, std::string> batch_names_;
  std::vector<std::string> rounded_;
  bool sparse_ = false;
  bool told_spare_column_ = false;
};

}  // namespace

Model read_topology(const std::string& text, const std::string& place, std::optional<std::int64_t> batch) {
  Model model = TopologyReader(place).read(parse_csv(clean_text(text, place), place));
  for (const std::string& name : model.batch_names)
    model.default_dims[name] = batch.value_or(model.default_dims[name]);
  return model;
}

}  // namespace swsim
