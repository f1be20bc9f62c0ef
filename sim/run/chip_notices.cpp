#include "sim/run/chip_notices.h"

#include <fmt/core.h>

#include <cmath>

#include "models/config/chips.h"

namespace swsim {

double burst_use(const Config& config) {
  const MemoryConfig& memory = config.memory;
  const double transfers = std::round(config.burst_seconds() * memory.data_rate);
  return static_cast<double>(config.dma.transaction * memory.channels) /
         (transfers * static_cast<double>(memory.bus_width));
}

std::vector<std::string> chip_notices(const Config& config) {
  std::vector<std::string> notices;
  if (nearest_chip(config).name == "pro-like") {
    notices.emplace_back(
        "pro-like has the SW26010-Pro's sizes and rates, but register buses in place of its RMA, so it is no "
        "model of that chip");
  }
  if (const double used = burst_use(config); used < 1) {
    const MemoryConfig& memory = config.memory;
    const double burst = static_cast<double>(memory.bus_width * memory.burst_length) / memory.channels;
    notices.push_back(fmt::format(
        "a burst of {:g} B {} a transaction of {} B, so at most {:.3g}% of the pins' peak can be reached; "
        "the "
        "rest costs energy and counts as dram busy. A burst is memory.bus_width x memory.burst_length / "
        "memory.channels, and should divide dma.transaction",
        burst, burst > static_cast<double>(config.dma.transaction) ? "exceeds" : "does not divide",
        config.dma.transaction, 100 * used));
  }
  return notices;
}

}  // namespace swsim
