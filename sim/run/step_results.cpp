#include "sim/run/step_results.h"

#include <fmt/core.h>

#include "sim/graph/training/differences.h"

namespace swsim {
namespace {

std::string as_file_name(const std::string& name) {
  std::string encoded;
  for (const char letter : name) {
    const bool special = letter == '/' || letter == '%' || letter == '\0';
    encoded += special ? fmt::format("%{:02X}", int{letter}) : std::string(1, letter);
  }
  return encoded;
}

}  // namespace

std::vector<std::string> step_output_names(const Graph& graph, const TrainingStep& step) {
  std::vector<std::string> names = {"loss"};
  for (const ValueId id : step.weights) names.push_back("gradients/" + as_file_name(graph.values[id].name));
  for (const ValueId id : step.replaced) names.push_back("next/" + as_file_name(graph.values[id].name));
  return names;
}

Cycles phase_cycles(const RunResult& result, std::string_view phase) {
  Cycles cycles = 0;
  for (const KernelResult& kernel : result.kernels)
    cycles += kernel.report.phase == phase ? kernel.simulated.cycles : 0;
  return cycles;
}

GradientCheck check_gradients(const Graph& graph, const TrainingStep& step, const ValueSource& values,
                              const std::vector<Tensor>& outputs) {
  // In FP32 an element may lie on the other side of a ReLU's kink than in FP64, and then its whole part
  // differs.
  const double limit = graph.storage ? 0.25 : graph.dtype == DataType::kF64 ? 1e-5 : 1e-2;
  const SlopeError found = check_slopes(graph, step, values, outputs, limit / 100);
  return {found.error, limit, found.where};
}

}  // namespace swsim
