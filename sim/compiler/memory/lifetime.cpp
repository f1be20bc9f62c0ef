#include "sim/compiler/memory/lifetime.h"

#include <algorithm>
#include <map>
#include <numeric>

namespace swsim::compiler {
namespace {

/// The launches that name an array.
struct Uses {
  std::size_t first = 0;
  std::size_t last = 0;
};

std::vector<Uses> uses_of_arrays(const Program& program) {
  std::vector<Uses> uses(program.arrays.size(), {.first = program.launches.size()});
  for (std::size_t launch = 0; launch < program.launches.size(); ++launch) {
    for (const Argument& argument : program.launches[launch].arguments)
      uses[argument.array] = {std::min(uses[argument.array].first, launch), launch};
  }
  return uses;
}

}  // namespace

Bytes peak_bytes(const Program& program, const std::vector<Lifetime>& lifetimes) {
  const std::size_t launches = program.launches.size();
  const std::vector<Uses> uses = uses_of_arrays(program);
  std::vector<Bytes> live(launches + 2);
  for (std::size_t array = 0; array < lifetimes.size(); ++array) {
    live[lifetimes[array].from_start ? 0 : uses[array].first] += program.arrays[array].bytes;
    live[(lifetimes[array].to_end ? launches : uses[array].last) + 1] -= program.arrays[array].bytes;
  }
  std::partial_sum(live.begin(), live.end(), live.begin());
  return *std::ranges::max_element(live);
}

std::vector<int> reuse_arrays(Program& program, const std::vector<Lifetime>& lifetimes) {
  const std::vector<Uses> uses = uses_of_arrays(program);
  std::vector<Array> arrays;
  std::vector<int> renumbered(program.arrays.size(), -1);
  std::map<int, std::multimap<Bytes, int>> free;  // by home and size

  // The smallest that is large enough, or else the largest, which grows.
  const auto assign = [&](int old) {
    Array& wanted = program.arrays[old];
    std::multimap<Bytes, int>& pool = free[wanted.home];
    if (!lifetimes[old].is_temporary() || pool.empty()) {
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
      if (lifetimes[old].is_temporary() && uses[old].last == launch &&
          std::ranges::count(dead, argument.array) == 0)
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
