#include "models/chip/child.h"

#include <unistd.h>

#include "models/process/archive.h"

namespace swsim {

std::vector<LaunchResult> run_in_child(const Simulation& simulation, const ProgressCallback& progress) {
  std::vector<LaunchResult> results;
  run_tasks({.count = 1,
             .work =
                 [&](std::size_t, const ProgressCallback& share) {
                   dup2(STDERR_FILENO, STDOUT_FILENO);  // SystemC reports on standard output
                   return to_bytes(simulation(share));
                 },
             .finish =
                 [&](std::size_t, const TaskOutcome& outcome) {
                   results = from_bytes<std::vector<LaunchResult>>(outcome.value());
                 },
             .progress = progress});
  return results;
}

}  // namespace swsim
