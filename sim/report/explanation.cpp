// The text of --explain.
#include <fmt/format.h>

#include <algorithm>

#include "sim/host/console.h"
#include "sim/report/table.h"
#include "sim/report/text.h"
#include "sim/run/utilisation.h"

namespace swsim {
namespace {

std::string statistics_table(const Statistics& statistics) {
  TextTable table("lrll");
  table.add({"Statistics"});
  for (const StatisticInfo& info : statistics_registry()) {
    table.add({fmt::format("  {}", info.name), count_text(statistics[info]), std::string(info.unit),
               std::string(info.description)});
  }
  return table.text();
}

std::string explain_kernel(const Config& config, const KernelResult& kernel, std::size_t number) {
  const KernelReport& report = kernel.report;
  const Cycles simulated = kernel.simulated.cycles;
  std::vector<std::string> nodes;
  for (std::size_t n = 0; n < report.nodes.size(); ++n) {
    nodes.push_back(n < report.ops.size() ? fmt::format("{} ({})", report.nodes[n], report.ops[n])
                                          : report.nodes[n]);
  }
  std::vector<std::string> tile;
  tile.reserve(report.tile.size());
  for (const auto& [name, size] : report.tile) tile.push_back(fmt::format("{} {}", name, size));
  std::vector<std::string> cycles;
  if (simulated > 0) cycles.push_back(count_text(simulated) + " simulated");
  if (report.predicted_cycles > 0) cycles.push_back(count_text(report.predicted_cycles) + " predicted");
  if (cycles.size() == 2)
    cycles.back() += fmt::format(" ({:+.1f}%)", 100.0 * report.predicted_cycles / simulated - 100);

  TextTable table("ll");
  table.add({fmt::format("Kernel {}: {}", number, fmt::join(nodes, ", "))});
  if (!tile.empty()) table.add({"  tile", fmt::format("{}", fmt::join(tile, ", "))});
  table.add({"  LDM", kibibytes(std::max(report.ldm_bytes, kernel.simulated.ldm_peak_bytes))});
  if (!report.bound.empty()) table.add({"  predicted bound", report.bound});
  if (!cycles.empty()) table.add({"  cycles", fmt::format("{}", fmt::join(cycles, ", "))});
  if (simulated > 0) table.add({"  busiest", busiest_text(config, kernel.simulated, 4)});
  for (const std::string& reason : report.reasons)
    table.add({&reason == &report.reasons[0] ? "  why" : "", reason});
  return table.text() + '\n';
}

}  // namespace

std::string busiest_text(const Config& config, const LaunchResult& result, std::size_t most) {
  std::vector<std::string> parts;
  for (const Utilisation& one : busiest(config, result)) {
    if (parts.size() < most) parts.push_back(fmt::format("{} {}", one.resource, share_text(one.share, 1)));
  }
  return fmt::format("{}", fmt::join(parts, ", "));
}

std::string explain_text(const RunResult& result) {
  std::string out;
  for (std::size_t k = 0; k < result.kernels.size(); ++k)
    out += explain_kernel(result.request.config, result.kernels[k], k + 1);
  if (!result.folded.empty()) {
    out += printable(fmt::format("Folded into weights: {}\n\n", fmt::join(result.folded, ", ")));
  }
  if (!result.boundaries.empty()) out += "Not fused\n";
  for (const Boundary& b : result.boundaries) {
    out += printable(fmt::format("  {} ({} -> {}): {}\n", b.tensor, b.producer, b.consumer, b.reason));
  }
  if (!result.boundaries.empty()) out += '\n';
  return result.total.cycles > 0 ? out + statistics_table(result.total.statistics) + '\n' : out;
}

}  // namespace swsim
