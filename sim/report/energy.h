// Energy and area, for JSON and for the terminal.
#pragma once

#include <boost/json/object.hpp>
#include <string>

#include "models/energy/energy.h"
#include "sim/run/result.h"

namespace swsim {

Energy energy_of(const RunResult& result);
/// The mean over the run, or 0 if that took no time.
double watts_of(const RunResult& result);

/// Adds `joules`, `watts` and each `joules_PART`.
void add_energy(boost::json::object& out, const Config& config, const KernelResult& kernel);
/// The same for a run, and `area_mm2` and `area_parts`.
void add_energy(boost::json::object& out, const RunResult& result);
/// Adds `saved_joules`, and `saved_joules_split` by part.
void add_saved_energy(boost::json::object& out, const RunResult& base, const RunResult& fused);

/// Where the energy went.
std::string energy_table(const RunResult& result);

}  // namespace swsim
