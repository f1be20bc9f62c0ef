// The YAML workload `collective` and the command `swsim plan`; docs/collectives.md describes both.
#pragma once

#include <memory>

#include "sim/workloads/command.h"
#include "sim/workloads/workload.h"

namespace swsim {

std::unique_ptr<Runnable> load_collective(const WorkloadText& text, const WorkloadOptions& options);

Command plan_command();

}  // namespace swsim
