#include "sim/compiler/lanes.h"

#include <fmt/core.h>

#include <bit>

#include "models/base/error.h"
#include "models/isa/instruction_set.h"
#include "sim/graph/operators.h"

namespace swsim::compiler {
namespace {

constexpr const char* kLanesKey = "lanes";

}  // namespace

int take_scheduled_lanes(std::vector<ScheduledGroup>& schedule, const Config& config) {
  std::int64_t lanes = 0;
  for (ScheduledGroup& entry : schedule) {
    const auto pin = entry.tile.extract(kLanesKey);
    if (!pin) continue;
    if (lanes > 0 && pin.mapped() != lanes)
      throw InputError(entry.place,
                       fmt::format("lanes holds for all kernels, and an earlier one has {}", lanes));
    lanes = pin.mapped();
    if (lanes < 1 || !std::has_single_bit<std::uint64_t>(lanes))
      throw InputError(entry.place, "lanes must be a power of two");
    if (lanes > config.cpe.vector_lanes)
      throw Infeasible(entry.place, fmt::format("lanes is {}, but cpe.vector_lanes is {}", lanes,
                                                config.cpe.vector_lanes));
  }
  return lanes > 0 ? static_cast<int>(lanes) : config.cpe.vector_lanes;
}

bool is_worth_halving(int lanes, double cycles, const Graph& graph, const Config& config) {
  const int half = lanes / 2;
  return register_lanes(half) == half &&
         static_cast<double>(graph_macs(graph)) < cycles * half * config.cpes();
}

void restrict_lanes(Compiled& compiled, int lanes) {
  for (Kernel& kernel : compiled.program.kernels) kernel.lanes = lanes;
  for (KernelReport& report : compiled.kernels) report.tile[kLanesKey] = lanes;
  for (ScheduledGroup& entry : compiled.schedule) entry.tile[kLanesKey] = lanes;
}

}  // namespace swsim::compiler
