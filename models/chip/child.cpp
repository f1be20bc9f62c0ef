#include "models/chip/child.h"

#include <unistd.h>

#include "models/base/error.h"
#include "models/process/archive.h"

namespace swsim {

std::vector<LaunchResult> run_in_child(const Simulation& simulation, const ProgressCallback& progress) {
  struct Outcome {
    std::vector<LaunchResult> results;
    std::string uncomputed;
  } outcome;
  run_tasks(
      {.count = 1,
       .work =
           [&](std::size_t, const ProgressCallback& share) {
             dup2(STDERR_FILENO, STDOUT_FILENO);  // SystemC reports on standard output
             try {
               return to_bytes(Outcome{simulation(share)});
             } catch (const UncomputedValue& fault) {
               return to_bytes(Outcome{.uncomputed = fault.what()});
             }
           },
       .finish = [&](std::size_t, const TaskOutcome& task) { outcome = from_bytes<Outcome>(task.value()); },
       .progress = progress});
  if (!outcome.uncomputed.empty()) throw UncomputedValue(outcome.uncomputed);
  return std::move(outcome.results);
}

}  // namespace swsim
