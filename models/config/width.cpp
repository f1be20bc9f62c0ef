#include <algorithm>
#include <cmath>
#include <utility>

#include "models/config/config.h"

namespace swsim {

Config widened(Config config) {
  DmaConfig& dma = config.dma;
  MemoryConfig& memory = config.memory;
  const double width = std::exchange(dma.width, 1);
  for (double* cycles :
       {&dma.request_cycles, &dma.issue_cycles, &dma.small_block_cycles, &dma.merge_cycles, &dma.port_cycles,
        &dma.bus_cycles, &dma.link_cycles, &memory.remote_cycles, &memory.merge})
    *cycles /= width;
  for (int* count : {&dma.grant, &dma.outstanding, &memory.window, &memory.write_queue})
    *count = std::max(1, static_cast<int>(std::lround(*count * width)));
  return config;
}

}  // namespace swsim
