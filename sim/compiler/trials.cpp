#include "sim/compiler/trials.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "models/base/error.h"

namespace swsim::compiler {
namespace {

/// Launches of one kind have the same code, and all find it in the instruction caches or none does. The first
/// of them is simulated, once for all plans.
class Trials {
 public:
  explicit Trials(const Stopwatch& stopwatch) : stopwatch_(stopwatch) {}

  /// The cycles of each in the launches that the other does not have.
  std::pair<Cycles, Cycles> compare(const Program& first, const Program& second) {
    const std::vector<Kind> of_first = kinds_of(first);
    const std::vector<Kind> of_second = kinds_of(second);
    return {cycles_apart(first, of_first, of_second), cycles_apart(second, of_second, of_first)};
  }

 private:
  using Kind = std::pair<std::size_t, bool>;  ///< in `kernels_`, and whether it is warm

  /// By launch.
  std::vector<Kind> kinds_of(const Program& program) {
    std::vector<std::size_t> numbers;
    for (const Kernel& kernel : program.kernels) {
      const auto same = [&](const Kernel& other) {
        return other.lanes == kernel.lanes && other.code == kernel.code;
      };
      numbers.push_back(std::ranges::find_if(kernels_, same) - kernels_.begin());
      if (numbers.back() == kernels_.size()) kernels_.push_back(kernel);
    }
    std::vector<Kind> kinds;
    for (const Launch& launch : program.launches)
      kinds.emplace_back(numbers[launch.kernel],
                         !kinds.empty() && kinds.back().first == numbers[launch.kernel]);
    return kinds;
  }

  Cycles cycles_apart(const Program& program, const std::vector<Kind>& kinds,
                      const std::vector<Kind>& others) {
    std::map<Kind, int> surplus;
    for (const Kind& kind : kinds) ++surplus[kind];
    for (const Kind& kind : others) --surplus[kind];
    std::erase_if(surplus, [](const auto& entry) { return entry.second <= 0; });
    simulate(program, kinds, surplus);
    Cycles cycles = 0;
    for (const auto& [kind, count] : surplus) cycles += count * cycles_.at(kind);
    return cycles;
  }

  void simulate(const Program& program, const std::vector<Kind>& kinds, const std::map<Kind, int>& wanted) {
    Program trial{.arrays = program.arrays, .kernels = program.kernels};
    std::map<Kind, std::size_t> launch_of;
    for (std::size_t i = 0; i < kinds.size(); ++i) {
      const bool is_new = wanted.contains(kinds[i]) && !cycles_.contains(kinds[i]) &&
                          launch_of.emplace(kinds[i], trial.launches.size()).second;
      // Later launches may need the indices that it computes.
      if (!is_new && !program.kernels[program.launches[i].kernel].computes_indices) continue;
      trial.launches.emplace_back(program.launches[i]).warm = kinds[i].second;
    }
    if (launch_of.empty()) return;
    const std::vector<Cycles> cycles = stopwatch_(trial);
    for (const auto& [kind, launch] : launch_of) cycles_[kind] = cycles[launch];
  }

  const Stopwatch& stopwatch_;
  std::vector<Kernel> kernels_;
  std::map<Kind, Cycles> cycles_;
};

}  // namespace

Compiled fastest(std::vector<Contender> contenders, const Stopwatch& stopwatch) {
  std::ranges::stable_sort(contenders, {}, [](const Contender& each) { return each.forecast.cycles; });
  Trials trials(stopwatch);
  Compiled best = contenders[0].write();
  for (auto next = contenders.begin() + 1; next != contenders.end() && stopwatch; ++next) {
    const auto is_alike = [&](const Contender& earlier) {
      return are_alike(earlier.forecast, next->forecast);
    };
    if (std::any_of(contenders.begin(), next, is_alike) ||
        is_surely_faster(contenders[0].forecast, next->forecast))
      continue;
    Compiled rival;
    try {
      rival = next->write();
    } catch (const Infeasible&) {
      continue;  // its constants and spills take more LDM than any tile leaves
    }
    const auto [own, its] = trials.compare(best.program, rival.program);
    if (its < own) best = std::move(rival);
    if (best.kernels.empty()) break;
    best.kernels[0].reasons.push_back(fmt::format(
        "the cost model could not tell this plan from another, so the kernels that differ were simulated: "
        "{} cycles against {}",
        std::min(own, its), std::max(own, its)));
  }
  return best;
}

}  // namespace swsim::compiler
