#include "sim/run/bottleneck_notice.h"

#include <fmt/format.h>

#include <algorithm>

#include "models/config/chips.h"
#include "sim/run/chip_notices.h"
#include "sim/run/utilisation.h"

namespace swsim {
namespace {

/// A resource is no limit while its share is below this much of the bottleneck's.
constexpr double kSlack = 0.8;
/// With no resource this busy, the chip mostly waits.
constexpr double kBusy = 0.5;

/// A parameter, and the resources that have less to do as it moves the better way.
struct Lever {
  std::string_view key;
  bool higher_is_better;
  std::vector<std::string_view> resources;
};

/// The most useful come first.
const std::vector<Lever>& levers() {
  constexpr bool kHigher = true;
  constexpr bool kLower = false;
  // clang-format off
  static const std::vector<Lever> table = {
    {"memory.burst_length", kLower, {"dram"}},
    {"dma.transaction", kHigher, {"dram"}},
    {"memory.data_rate", kHigher, {"dram"}},
    {"memory.bus_width", kHigher, {"dram"}},
    {"memory.channels", kHigher, {"dram"}},
    {"memory.banks", kHigher, {"dram"}},
    {"memory.window", kHigher, {"dram"}},
    {"dma.width", kHigher, {"dma_engine", "dma_link", "dma_bus", "dma_port", "crossbar"}},
    {"dma.issue_cycles", kLower, {"dma_engine"}},
    {"dma.request_cycles", kLower, {"dma_engine"}},
    {"dma.merge_cycles", kLower, {"dma_engine"}},
    {"dma.link_cycles", kLower, {"dma_link"}},
    {"dma.buses_per_link", kLower, {"dma_link"}},
    {"dma.bus_cycles", kLower, {"dma_bus"}},
    {"dma.buses", kHigher, {"dma_bus", "dma_link"}},
    {"dma.port_cycles", kLower, {"dma_port"}},
    {"memory.remote_cycles", kLower, {"crossbar"}},
    {"cpe.divide_interval", kLower, {"divider"}},
    {"cpe.ldm_port", kHigher, {"ldm"}},
    {"cpe.vector_lanes", kHigher, {"p0", "p1", "ldm", "divider", "row_bus", "column_bus"}},
    {"mesh.rows", kHigher, {"p0", "p1", "ldm", "divider", "dma_port", "row_bus"}},
    {"mesh.columns", kHigher, {"p0", "p1", "ldm", "divider", "dma_port", "column_bus"}},
    {"cpe.ldm", kHigher, {"dram", "dma_engine", "dma_link", "dma_bus", "dma_port", "crossbar"}},
    {"mpe.launch", kLower, {"launch"}},
    {"mpe.join", kLower, {"launch"}},
    {"mpe.misses", kHigher, {"mpe"}},
    {"core_groups", kHigher, {"p0", "p1", "ldm", "divider", "row_bus", "column_bus", "dram", "dma_engine",
                              "dma_link", "dma_bus", "dma_port"}},
    {"clock", kHigher, {"p0", "p1", "ldm", "divider", "row_bus", "column_bus", "dma_engine", "dma_link",
                        "dma_bus", "dma_port", "crossbar", "launch", "mpe"}},
  };
  // clang-format on
  return table;
}

bool relieves(const Lever& lever, std::string_view resource) {
  return std::ranges::count(lever.resources, resource) > 0;
}

/// How to name a key as advice; empty if it would not help, since a transaction takes whole bursts.
std::string_view advice(std::string_view key, const Config& config) {
  const bool wasteful = burst_use(config) < 1;
  if (key == "memory.burst_length" || key == "dma.transaction" || key == "memory.channels")
    return wasteful ? key : "";
  if (key != "memory.bus_width") return key;
  if (wasteful) return "";
  Config wider = config;
  wider.memory.bus_width *= 2;
  return burst_use(wider) < 1 ? "memory.bus_width with memory.channels" : key;
}

const Setting::Value& value_in(const std::vector<Setting>& settings, std::string_view key) {
  return std::ranges::find(settings, key, &Setting::key)->value;
}

}  // namespace

std::optional<std::string> bottleneck_notice(const Config& base, const Config& config,
                                             const LaunchResult& total) {
  const std::vector<Utilisation> busy = busiest(config, total);
  if (busy.empty()) return std::nullopt;
  const Utilisation& limit = busy.front();
  const std::vector<Setting> before = list_settings(base);
  const std::vector<Setting> after = list_settings(config);
  std::vector<std::string> idle;
  std::vector<std::string_view> keys;
  for (const Lever& lever : levers()) {
    if (const std::string_view key = advice(lever.key, config);
        !key.empty() && relieves(lever, limit.resource))
      keys.push_back(key);
    const Setting::Value& from = value_in(before, lever.key);
    const Setting::Value& to = value_in(after, lever.key);
    if (from == to || (to > from) != lever.higher_is_better) continue;
    const auto own =
        std::ranges::find_if(busy, [&](const Utilisation& one) { return relieves(lever, one.resource); });
    const Utilisation served = own != busy.end() ? *own : Utilisation{lever.resources.front()};
    if (served.share < kSlack * limit.share)
      idle.push_back(
          fmt::format("{} ({} is busy {:.0f}% of the time)", lever.key, served.resource, 100 * served.share));
  }
  if (idle.empty()) return std::nullopt;
  std::string notice = fmt::format("little is left to gain from {}: the bottleneck is {} ({:.0f}%)",
                                   fmt::join(idle, " or "), limit.resource, 100 * limit.share);
  if (!keys.empty()) notice += fmt::format(", whose keys are {}", fmt::join(keys, ", "));
  if (limit.share < kBusy)
    notice +=
        ". It idles too, so see the latencies: dma.startup, dma.reply, dma.outstanding, memory.timing and "
        "cpe.latency";
  return notice;
}

std::optional<std::string> bottleneck_notice(const Config& config, const LaunchResult& total) {
  return bottleneck_notice(nearest_chip(config).config, config, total);
}

std::optional<std::string> add_bottleneck_notice(RunResult& result) {
  std::optional<std::string> notice = bottleneck_notice(result.request.config, result.total);
  if (notice) result.notices.push_back(*notice);
  return notice;
}

}  // namespace swsim
