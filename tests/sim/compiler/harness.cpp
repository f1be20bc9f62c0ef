#include "tests/sim/compiler/harness.h"

#include <algorithm>
#include <cmath>

#include "models/chip/simulate.h"
#include "sim/graph/import/workload.h"
#include "sim/graph/operators.h"
#include "sim/graph/reference.h"
#include "sim/graph/values.h"
#include "sim/run/stopwatch.h"
#include "tests/support/catch.h"
#include "tests/support/move_data.h"

namespace swsim::test {
namespace {

Graph graph_of(const Trial& trial) {
  LoadOptions options;
  if (trial.batch > 0) options.batch = trial.batch;
  const bool is_text = trial.workload.find('\n') != std::string::npos;
  return (is_text ? load_yaml_workload(trial.workload, "test.yaml", options)
                  : load_workload(trial.workload, options))
      .graph;
}

Outcome run_trial(const Trial& trial, bool with_data) {
  const Graph graph = graph_of(trial);
  const Config config = load_config("sw26010", trial.settings);
  const ValueSource values = make_value_source(graph);
  Outcome outcome{compile(graph, values, config, trial.options, stopwatch_for(config))};
  std::optional<HostMemory> memory;
  if (with_data) outcome.compiled.pack(memory.emplace(outcome.compiled.program));
  for (const LaunchResult& launch :
       simulate(config, outcome.compiled.program, {.data = memory ? &*memory : nullptr})) {
    outcome.cycles += launch.cycles;
    outcome.kernel_cycles.push_back(launch.cycles);
    outcome.dram_bytes += launch.dram_read_bytes + launch.dram_write_bytes;
  }
  outcome.gflops = 2e-9 * graph_macs(graph) * config.clock / outcome.cycles;
  if (!memory) return outcome;
  const std::vector<Tensor> outputs = outcome.compiled.unpack(*memory);
  const std::vector<Tensor> reference = evaluate_reference(graph, values);
  for (std::size_t i = 0; i < outputs.size(); ++i)
    outcome.error = std::max(outcome.error, relative_error(outputs[i], reference[i]));
  CHECK(outcome.error < (graph.dtype == DataType::kF32 ? 1e-4 : 1e-10));
  return outcome;
}

}  // namespace

Compiled Trial::compiled() const {
  const Graph graph = graph_of(*this);
  const Config config = load_config("sw26010", settings);
  return compile(graph, make_value_source(graph), config, options, stopwatch_for(config));
}

Outcome Trial::timed() const {
  return run_trial(*this, false);
}

Outcome Trial::checked() const {
  return run_trial(*this, true);
}

}  // namespace swsim::test
