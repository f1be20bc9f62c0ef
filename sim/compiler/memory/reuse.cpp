#include "sim/compiler/memory/reuse.h"

#include <algorithm>
#include <map>

namespace swsim::compiler {

std::vector<int> reuse_arrays(Program& program, const std::vector<bool>& temporary, bool keeps_sizes) {
  std::vector<std::size_t> last_use(program.arrays.size());
  for (std::size_t launch = 0; launch < program.launches.size(); ++launch) {
    for (const Argument& argument : program.launches[launch].arguments) last_use[argument.array] = launch;
  }
  std::vector<Array> arrays;
  std::vector<int> renumbered(program.arrays.size(), -1);
  std::map<int, std::multimap<Bytes, int>> free;  // by home and size

  // The smallest that is large enough, or else the largest, which grows.
  const auto assign = [&](int old) {
    Array& wanted = program.arrays[old];
    std::multimap<Bytes, int>& pool = free[wanted.home];
    if (!temporary[old] || pool.empty() || (keeps_sizes && !pool.contains(wanted.bytes))) {
      renumbered[old] = static_cast<int>(arrays.size());
      arrays.push_back(std::move(wanted));
      return;
    }
    const auto fitting = pool.lower_bound(wanted.bytes);
    renumbered[old] = pool.extract(fitting == pool.end() ? std::prev(fitting) : fitting).mapped();
    Array& shared = arrays[renumbered[old]];
    shared.bytes = std::max(shared.bytes, wanted.bytes);
    shared.name = "temporary." + std::to_string(renumbered[old]);
  };
  for (std::size_t launch = 0; launch < program.launches.size(); ++launch) {
    std::vector<int> dead;
    for (Argument& argument : program.launches[launch].arguments) {
      const int old = argument.array;
      if (renumbered[old] < 0) assign(old);
      argument.array = renumbered[old];
      if (temporary[old] && last_use[old] == launch && std::ranges::count(dead, argument.array) == 0)
        dead.push_back(argument.array);
    }
    for (const int array : dead) free[arrays[array].home].emplace(arrays[array].bytes, array);
  }
  for (int old = 0; old < renumbered.size(); ++old) {
    if (renumbered[old] < 0) assign(old);
  }
  program.arrays = std::move(arrays);
  return renumbered;
}

}  // namespace swsim::compiler
