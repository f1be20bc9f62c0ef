#include "sim/workloads/workload.h"

#include "models/base/error.h"

namespace swsim {

std::vector<Tensor> Runnable::run(Machine& machine) {
  return machine.execute(compile(machine.config(), machine.compile_options()), false);
}

void refuse_graph_options(const WorkloadOptions& options, const std::string& place, const std::string& kind) {
  const auto refuse = [&](const std::string& option) {
    throw InputError(place, option + " does not apply to " + kind);
  };
  if (options.batch) refuse("--batch");
  if (!options.dims.empty()) refuse("--dim");
  if (!options.inputs.empty()) refuse("--input");
}

}  // namespace swsim
