// Error bars for results. docs/uncertainty.md says what they cover.
//
//     RunResult result = run(*workload, request);
//     add_uncertainty(*workload, {&result, 1}, load_ensemble());
//     const auto [low, high] = seconds_range(*result.uncertainty);
#pragma once

#include <span>

#include "sim/run/ranges.h"
#include "sim/run/run.h"
#include "sim/studies/uncertainty/ensemble.h"
#include "sim/studies/uncertainty/variants.h"

namespace swsim {

/// Runs each result's programs again on every member, and fills in its `uncertainty`. The results are of one
/// configuration, as from run_every_level.
void add_uncertainty(Runnable& workload, std::span<RunResult> results, const Ensemble& ensemble,
                     const StudyOptions& options = {});

/// Compiles and runs each result's request again with free launches, and fills in its `free_launch_cycles`.
void add_free_launches(Runnable& workload, std::span<RunResult> results, const StudyOptions& options = {});

}  // namespace swsim
