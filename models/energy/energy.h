// The energy of the chip and its DRAM, from a result's statistics. docs/energy.md gives the method.
#pragma once

#include <array>
#include <string_view>

#include "models/chip/simulate.h"

namespace swsim {

enum class EnergyPart {
  kCompute,  ///< instructions and their arithmetic
  kLdm,
  kBus,
  kDma,  ///< the wires between controllers and CPEs
  kDram,
  kStatic,     ///< SRAM's leakage, and the share of the fitted remainder that idle logic draws
  kRemainder,  ///< its other share, which only busy CPEs draw
};
inline constexpr std::array<std::string_view, 7> kEnergyPartNames = {"compute", "ldm",    "bus",      "dma",
                                                                     "dram",    "static", "remainder"};

/// In joules.
struct Energy {
  std::array<double, kEnergyPartNames.size()> parts{};

  double operator[](EnergyPart part) const { return parts[static_cast<std::size_t>(part)]; }
  double total() const;
};

/// Of a launch, or of a sum of launches. What is drawn all the time counts for `share` of the chip and its
/// DRAM, which is less than all if other launches ran beside this one.
Energy energy_of(const Config& config, const LaunchResult& result, double share = 1);

}  // namespace swsim
