#include <fmt/core.h>

#include <algorithm>

#include "models/base/error.h"
#include "models/base/text.h"
#include "sim/workloads/collective/topology.h"

namespace swsim::collective {
namespace {

constexpr Bytes kMaxTopologyBytes = Bytes{8} << 20;
constexpr int kMaxBondedLinks = 1000;

struct TableRow {
  std::string place;
  std::vector<std::string> cells;
};

/// In lower case, without comments and without the terminal codes that underline nvidia-smi's header.
std::vector<std::string> cells_of(std::string_view line) {
  std::vector<std::string> cells(1);
  bool in_code = false;
  for (const char c : line.substr(0, line.find('#'))) {
    if (in_code || c == '\x1b') {
      in_code = c != 'm';
    } else if (std::string_view(" \t,;|\"").find(c) == std::string_view::npos) {
      cells.back() += c;
    } else if (!cells.back().empty()) {
      cells.emplace_back();
    }
  }
  if (cells.back().empty()) cells.pop_back();
  for (std::string& cell : cells) cell = lower_case(cell);
  return cells;
}

bool is_gpu_name(const std::string& cell) {
  return cell.starts_with("gpu") && parse_integer(cell.substr(3)).has_value();
}

bool is_count(const std::string& cell) {
  return cell == "x" || parse_real(cell).has_value();
}

/// The rows named GPU0, GPU1 and so on, without their names; or else the rows that start with a number.
std::vector<TableRow> node_rows(std::string_view text, const std::string& place, bool& named) {
  std::vector<TableRow> gpus;
  std::vector<TableRow> numbers;
  std::size_t header_gpus = 0;
  int line = 0;
  for (const std::string_view content : split(text, '\n')) {
    ++line;
    TableRow row{{}, cells_of(content)};
    if (row.cells.empty()) continue;
    row.place = fmt::format("{}:{}", place, line);
    const auto names =
        static_cast<std::size_t>(std::count_if(row.cells.begin(), row.cells.end(), is_gpu_name));
    if (names > 1) {
      header_gpus = names;
    } else if (is_gpu_name(row.cells[0]) && row.cells.size() > 1 && row.cells[1] != "cpu") {
      if (row.cells[0] != fmt::format("gpu{}", gpus.size())) {
        throw InputError(row.place, fmt::format("expected the row of GPU{}", gpus.size()));
      }
      row.cells.erase(row.cells.begin());
      gpus.push_back(std::move(row));
    } else if (is_count(row.cells[0])) {
      numbers.push_back(std::move(row));
    }
    if (gpus.size() > kMaxNodes || numbers.size() > kMaxNodes) {
      throw InputError(place, fmt::format("more than {} nodes", kMaxNodes));
    }
  }
  named = !gpus.empty();
  std::vector<TableRow>& rows = named ? gpus : numbers;
  if (header_gpus > 0 && header_gpus != rows.size()) {
    throw InputError(place,
                     fmt::format("the header names {} GPUs, and {} have a row", header_gpus, rows.size()));
  }
  return std::move(rows);
}

/// Bytes a second; 0 for no link.
double link_speed(const std::string& cell, const LinkSpeeds& speeds, const std::string& place) {
  for (const char* pcie : {"sys", "node", "phb", "pxb", "pix", "soc"}) {
    if (cell == pcie) return speeds.pcie_bytes_per_second.value_or(0);
  }
  const std::optional<double> links = parse_real(cell.starts_with("nv") ? cell.substr(2) : cell);
  if (!links || *links > kMaxBondedLinks || (*links != 0 && *links * kMaxBondedLinks < 1)) {
    throw InputError(place,
                     fmt::format("{} is no link; expected NV and a number, a PCIe path such as SYS, or a "
                                 "number of links up to {}",
                                 quoted_text(cell), kMaxBondedLinks));
  }
  return *links * speeds.bytes_per_second;
}

}  // namespace

Topology parse_topology(std::string_view text, const std::string& place, const LinkSpeeds& speeds) {
  bool named = false;
  const std::vector<TableRow> rows = node_rows(text, place, named);
  if (rows.empty())
    throw InputError(place, "expected the output of `nvidia-smi topo -m`, or a table of link counts");
  Topology topology{.name = place, .nodes = static_cast<int>(rows.size()), .latency = speeds.latency};
  for (int from = 0; from < topology.nodes; ++from) {
    const TableRow& row = rows[from];
    if (row.cells.size() < rows.size() || (!named && row.cells.size() > rows.size())) {
      throw InputError(row.place,
                       fmt::format("the row has {} entries for {} nodes", row.cells.size(), rows.size()));
    }
    if (!is_count(row.cells[from])) throw InputError(row.place, fmt::format("expected X in column {}", from));
    for (int to = 0; to < topology.nodes; ++to) {
      const double speed = to == from ? 0 : link_speed(row.cells[to], speeds, row.place);
      if (speed > 0) topology.links.push_back({from, {to}, {{topology.resources++, 1 / speed}}});
    }
  }
  std::stable_sort(topology.links.begin(), topology.links.end(), [](const Link& a, const Link& b) {
    return a.demands[0].seconds_per_byte < b.demands[0].seconds_per_byte;
  });
  return topology;
}

Topology read_topology(const std::string& path, const LinkSpeeds& speeds) {
  return parse_topology(read_text_file(path, kMaxTopologyBytes), path, speeds);
}

}  // namespace swsim::collective
