// The chip's area, from its configuration alone. docs/energy.md gives the method.
#pragma once

#include <array>
#include <string_view>
#include <utility>

#include "models/config/config.h"

namespace swsim {

/// The size of SRAM for which `area.sram` and the `energy` parameters are given.
inline constexpr double kRatedSram = 64 << 10;

/// In square millimetres.
struct Area {
  double ldm = 0;
  double caches = 0;
  double lanes = 0;
  double mpe = 0;
  double dma = 0;
  double pins = 0;
  double remainder = 0;  ///< fitted

  double logic() const { return lanes + mpe + dma + pins + remainder; }
  double total() const { return ldm + caches + logic(); }
  std::array<std::pair<std::string_view, double>, 7> parts() const;
};

Area area_of(const Config& config);

/// Of one CPE, in square millimetres.
struct CpeArea {
  double sram = 0;
  double scalar = 0;  ///< the logic that does not grow with the lanes
  double vector = 0;

  double total() const { return sram + scalar + vector; }
};

CpeArea cpe_area_of(const Config& config);

/// All the LDMs and caches.
Bytes sram_bytes(const Config& config);

}  // namespace swsim
