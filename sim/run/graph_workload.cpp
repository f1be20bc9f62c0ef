#include "models/base/error.h"
#include "models/base/text.h"
#include "sim/compiler/compile.h"
#include "sim/graph/disturbed.h"
#include "sim/graph/import/workload.h"
#include "sim/graph/operators.h"
#include "sim/graph/reference.h"
#include "sim/graph/training/differences.h"
#include "sim/graph/values.h"
#include "sim/run/kinds.h"
#include "sim/run/run.h"
#include "sim/run/step_results.h"
#include "sim/run/stopwatch.h"
#include "sim/workloads/swdnn/swdnn.h"

namespace swsim {
namespace {

class RunnableGraph final : public Runnable {
 public:
  /// `source` is empty for a graph that was built in C++.
  RunnableGraph(Workload loaded, std::string source)
      : loaded_(std::move(loaded)),
        source_(std::move(source)),
        values_(make_value_source(loaded_.graph, {.notice = [this](const std::string& text) {
                                    loaded_.notices.push_back(text);
                                  }})) {
    for (const ValueId output : loaded_.graph.outputs) {
      const Value& value = loaded_.graph.values[output];
      if (value.role != Value::Role::kConstant || element_count(value.shape) == 0) continue;
      loaded_.notices.push_back(
          "the output " + quoted_text(value.name) +
          " is folded: it depends on no input's data, so the host computes it, and it is "
          "neither timed nor checked");
    }
  }

  WorkloadInfo info() const override {
    WorkloadInfo info{.batch = loaded_.batch,
                      .dtype = loaded_.graph.storage.value_or(loaded_.graph.dtype),
                      .macs = graph_macs(loaded_.graph)};
    if (loaded_.step) info.output_names = step_output_names(loaded_.graph, *loaded_.step);
    return info;
  }

  std::vector<std::string> files() const override {
    return source_.empty() ? std::vector<std::string>{} : workload_files(source_);
  }

  std::vector<std::string> notices() const override { return loaded_.notices; }

  Compiled compile(const Config& config, const CompileOptions& options) override {
    if (loaded_.graph.storage && !config.cpe.half_loads) {
      throw Infeasible("--dtype " + name_of(*loaded_.graph.storage) +
                       " needs cpe.half_loads, which this chip lacks: add --set cpe.half_loads=true, or "
                       "--config pro-like");
    }
    for (const Node& node : loaded_.graph.nodes) {
      if (!pins_swdnn_plan(node)) continue;
      if (loaded_.step) throw InputError(node.place, "this Conv pins a plan that has no gradients");
      if (!options.schedule.empty()) {
        throw InputError(node.place, "this Conv pins a plan, so a schedule file cannot apply to it");
      }
      return compile_swdnn(loaded_.graph, node, values_, config);
    }
    return swsim::compile(loaded_.graph, values_, config, options,
                          stopwatch_for(config, {.jobs = options.jobs}));
  }

  std::vector<Tensor> run(Machine& machine) override {
    std::vector<Tensor> outputs = Runnable::run(machine);
    const auto report_rate = [&](const char* key, std::int64_t count) {
      machine.report(
          key, static_cast<double>(count) * machine.config().clock / static_cast<double>(machine.cycles()));
    };
    if (loaded_.tokens > 0) report_rate("tokens_per_second", loaded_.tokens);
    if (!loaded_.step) return outputs;
    report_rate("samples_per_second", loaded_.batch);
    std::int64_t parameters = 0;
    for (const ValueId weight : loaded_.step->weights)
      parameters += element_count(loaded_.graph.shape(weight));
    machine.report("trained_parameters", parameters);
    if (!outputs.empty()) machine.report("loss_value", outputs[0].data[0]);
    step_outputs_ = outputs;
    return outputs;
  }

  std::optional<GradientCheck> check_gradients() override {
    if (!loaded_.step) return std::nullopt;
    return swsim::check_gradients(loaded_.graph, *loaded_.step, values_, step_outputs_);
  }

  std::vector<Tensor> reference(const Config&) override {
    return on_checked_graph(
        [](const Graph& graph, const ValueSource& values) { return evaluate_reference(graph, values); });
  }

  std::vector<Tensor> disturbed_reference(int trial) override {
    try {
      return on_checked_graph([&](const Graph& graph, const ValueSource& values) {
        return evaluate_disturbed(graph, values, trial);
      });
    } catch (const InputError&) {
      return {};  // an error has pushed a computed index out of range
    }
  }

 private:
  template <class Evaluate>
  std::vector<Tensor> on_checked_graph(Evaluate evaluate) const {
    if (!loaded_.step) return evaluate(loaded_.graph, values_);
    const auto [graph, values] = around_gradients(loaded_.graph, *loaded_.step, values_, step_outputs_);
    return evaluate(graph, values);
  }

  Workload loaded_;
  std::string source_;
  ValueSource values_;
  std::vector<Tensor> step_outputs_;  ///< of the latest run
};

}  // namespace

std::unique_ptr<Runnable> open_graph(const std::string& name_or_path, const WorkloadOptions& options) {
  const LoadOptions load{.batch = options.batch,
                         .dims = options.dims,
                         .dtype = options.dtype,
                         .inputs = options.inputs,
                         .training = options.training};
  return std::make_unique<RunnableGraph>(load_workload(name_or_path, load), name_or_path);
}

std::unique_ptr<Runnable> graph_workload(Graph graph) {
  Workload loaded{.graph = std::move(graph)};
  const Graph& built = loaded.graph;
  if (!built.inputs.empty() && built.shape(built.inputs[0]).size() > 1)
    loaded.batch = built.shape(built.inputs[0])[0];
  return std::make_unique<RunnableGraph>(std::move(loaded), "");
}

}  // namespace swsim
