// The YAML workloads `stream`, `mttkrp` and `cp_als`; docs/sparse.md has their keys.
#pragma once

#include <memory>

#include "sim/workloads/workload.h"

namespace swsim {

std::unique_ptr<Runnable> load_stream(const WorkloadText& text, const WorkloadOptions& options);
std::unique_ptr<Runnable> load_mttkrp(const WorkloadText& text, const WorkloadOptions& options);
std::unique_ptr<Runnable> load_cp_als(const WorkloadText& text, const WorkloadOptions& options);

}  // namespace swsim
