#include "models/energy/area.h"

namespace swsim {
namespace {

/// `area.remainder` is given for a CPE with so many.
constexpr double kRatedLanes = 4;

double sram_area(const Config& config, Bytes bytes) {
  return config.area.sram * static_cast<double>(bytes) / kRatedSram;
}

}  // namespace

std::array<std::pair<std::string_view, double>, 7> Area::parts() const {
  return {{{"ldm", ldm},
           {"caches", caches},
           {"lanes", lanes},
           {"mpe", mpe},
           {"dma", dma},
           {"pins", pins},
           {"remainder", remainder}}};
}

Bytes sram_bytes(const Config& config) {
  return config.cpes() * (config.cpe.ldm + config.cpe.icache) +
         config.core_groups * (config.cpe.fetch.shared + config.mpe.l1.size + config.mpe.l2.size);
}

CpeArea cpe_area_of(const Config& config) {
  const AreaConfig& area = config.area;
  return {.sram = sram_area(config, config.cpe.ldm + config.cpe.icache),
          .scalar = area.remainder * (1 - area.lane_share),
          .vector = config.cpe.vector_lanes * (area.lane + area.remainder * area.lane_share / kRatedLanes)};
}

Area area_of(const Config& config) {
  const AreaConfig& area = config.area;
  const CpeArea cpe = cpe_area_of(config);
  const Bytes ldm = config.cpes() * config.cpe.ldm;
  const double lanes = area.lane * config.cpes() * config.cpe.vector_lanes;
  return {.ldm = sram_area(config, ldm),
          .caches = sram_area(config, sram_bytes(config) - ldm),
          .lanes = lanes,
          .mpe = area.mpe * config.core_groups,
          .dma = area.dma * config.core_groups * config.dma.width,
          .pins = area.pins * config.core_groups * static_cast<double>(config.memory.bus_width),
          .remainder = config.cpes() * (cpe.scalar + cpe.vector) - lanes};
}

}  // namespace swsim
