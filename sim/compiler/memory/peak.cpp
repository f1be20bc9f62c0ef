#include "sim/compiler/memory/peak.h"

#include <algorithm>
#include <numeric>

namespace swsim::compiler {

Bytes peak_bytes(const Program& program, const std::vector<Lifetime>& lifetimes) {
  const std::size_t launches = program.launches.size();
  std::vector<std::size_t> first(lifetimes.size(), launches);
  std::vector<std::size_t> last(lifetimes.size());
  for (std::size_t launch = 0; launch < launches; ++launch) {
    for (const Argument& argument : program.launches[launch].arguments) {
      first[argument.array] = std::min(first[argument.array], launch);
      last[argument.array] = launch;
    }
  }
  std::vector<Bytes> live(launches + 2);
  for (std::size_t array = 0; array < lifetimes.size(); ++array) {
    live[lifetimes[array].from_start ? 0 : first[array]] += program.arrays[array].bytes;
    live[(lifetimes[array].to_end ? launches : last[array]) + 1] -= program.arrays[array].bytes;
  }
  std::partial_sum(live.begin(), live.end(), live.begin());
  return *std::ranges::max_element(live);
}

}  // namespace swsim::compiler
