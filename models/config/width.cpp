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
  const auto scale = [](int& count, double factor) {
    count = std::max(1, static_cast<int>(std::lround(count * factor)));
  };
  scale(dma.grant, width);
  scale(dma.outstanding, width);
  // Each channel has queues of its own, and sees only its share of the traffic.
  const double of_channel = std::max(width / memory.channels, std::min(width, 1.0));
  scale(memory.window, of_channel);
  scale(memory.write_queue, of_channel);
  return config;
}

}  // namespace swsim
