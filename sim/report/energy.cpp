#include "sim/report/energy.h"

#include <fmt/core.h>

#include "models/energy/area.h"
#include "sim/report/table.h"

namespace swsim {
namespace {

double mean_watts(const Energy& energy, const Config& config, Cycles cycles) {
  return cycles > 0 ? energy.total() * config.clock / static_cast<double>(cycles) : 0;
}

void add_joules(boost::json::object& out, const Energy& energy, const Config& config, Cycles cycles) {
  out["joules"] = energy.total();
  out["watts"] = mean_watts(energy, config, cycles);
  for (std::size_t part = 0; part < kEnergyPartNames.size(); ++part)
    out[fmt::format("joules_{}", kEnergyPartNames[part])] = energy.parts[part];
}

}  // namespace

Energy energy_of(const RunResult& result) {
  return energy_of(result.request.config, result.total);
}

double watts_of(const RunResult& result) {
  return mean_watts(energy_of(result), result.request.config, result.total.cycles);
}

void add_energy(boost::json::object& out, const Config& config, const KernelResult& kernel) {
  // An athread program's spawns may run side by side, so each bears its own core group's idle power only.
  const double share = kernel.start ? 1.0 / config.core_groups : 1;
  add_joules(out, energy_of(config, kernel.simulated, share), config, kernel.simulated.cycles);
}

void add_energy(boost::json::object& out, const RunResult& result) {
  add_joules(out, energy_of(result), result.request.config, result.total.cycles);
  const Area area = area_of(result.request.config);
  out["area_mm2"] = area.total();
  boost::json::object& parts = out["area_parts"].emplace_object();
  for (const auto& [name, size] : area.parts()) parts[name] = size;
}

void add_saved_energy(boost::json::object& out, const RunResult& base, const RunResult& fused) {
  const Energy before = energy_of(base);
  const Energy after = energy_of(fused);
  out["saved_joules"] = before.total() - after.total();
  boost::json::object& split = out["saved_joules_split"].emplace_object();
  for (std::size_t part = 0; part < kEnergyPartNames.size(); ++part)
    split[kEnergyPartNames[part]] = before.parts[part] - after.parts[part];
}

std::string energy_table(const RunResult& result) {
  const Energy energy = energy_of(result);
  TextTable table("lrr");
  table.add({"Where the energy went"});
  for (std::size_t part = 0; part < kEnergyPartNames.size(); ++part) {
    const double joules = energy.parts[part];
    if (joules > 0)
      table.add({fmt::format("  {}", kEnergyPartNames[part]), joules_text(joules),
                 share_text(joules, energy.total())});
  }
  return table.text();
}

}  // namespace swsim
