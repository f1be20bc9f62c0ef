// The kinds of workload that this folder implements.
#pragma once

#include <memory>
#include <string>

#include "sim/workloads/workload.h"

namespace swsim {

std::unique_ptr<Runnable> open_graph(const std::string& name_or_path, const WorkloadOptions& options);
std::unique_ptr<Runnable> open_trace(const std::string& path, const WorkloadOptions& options);

}  // namespace swsim
