#include "sim/compiler/fusion/doubt.h"

#include <algorithm>
#include <cmath>

namespace swsim::compiler {
namespace {

/// For each predicted time, how many more kernels have it in one division than in the other.
std::map<double, int> differences(Fuser& first, Fuser& second) {
  std::map<double, int> counts;
  for (const double cycles : first.kernel_cycles()) ++counts[cycles];
  for (const double cycles : second.kernel_cycles()) --counts[cycles];
  std::erase_if(counts, [](const auto& entry) { return entry.second == 0; });
  return counts;
}

}  // namespace

bool are_alike(Fuser& first, Fuser& second) {
  return differences(first, second).empty();
}

double differing_share(Fuser& first, Fuser& second) {
  double own = 0;
  for (const auto& [cycles, count] : differences(first, second)) own += cycles * std::max(count, 0);
  return own / first.predicted_cycles();
}

Program launches_apart(const Compiled& compiled, const Compiled& other) {
  std::multimap<std::vector<std::string>, const Kernel*> others;
  for (std::size_t i = 0; i < other.kernels.size(); ++i)
    others.emplace(other.kernels[i].nodes, &other.program.kernels[other.program.launches[i].kernel]);
  Program program = compiled.program;
  program.launches.clear();
  for (std::size_t i = 0; i < compiled.kernels.size(); ++i) {
    const Launch& launch = compiled.program.launches[i];
    const Kernel& kernel = program.kernels[launch.kernel];
    const auto [first, last] = others.equal_range(compiled.kernels[i].nodes);
    const auto same =
        std::find_if(first, last, [&](const auto& entry) { return entry.second->code == kernel.code; });
    // Later launches may need the indices that it computes.
    if (same == last || kernel.computes_indices) program.launches.push_back(launch);
    if (same != last) others.erase(same);
  }
  return program;
}

bool is_surely_faster(Fuser& first, Fuser& second) {
  // About the model's worst error for one kernel on an odd chip. Equal kernels err alike, others
  // independently.
  constexpr double kDoubt = 0.35;
  double squares = 0;
  for (const auto& [cycles, count] : differences(first, second)) squares += std::pow(cycles * count, 2);
  return second.predicted_cycles() - first.predicted_cycles() > kDoubt * std::sqrt(squares);
}

}  // namespace swsim::compiler
