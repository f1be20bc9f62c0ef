#include "sim/workloads/skeleton/runnable.h"

#include "models/base/error.h"
#include "sim/compiler/compile.h"
#include "sim/graph/reference.h"
#include "sim/graph/values.h"

namespace swsim::skeleton {
namespace {

std::vector<Tensor> without_padding(std::vector<Tensor> outputs, const std::vector<std::int64_t>& elements) {
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    outputs[i].shape = {elements[i]};
    outputs[i].data.resize(elements[i]);
  }
  return outputs;
}

class RunnableChain final : public Runnable {
 public:
  explicit RunnableChain(ChainGraph chain)
      : chain_(std::move(chain)),
        values_(make_value_source(
            chain_.graph, {.notice = [this](const std::string& text) { notices_.push_back(text); }})) {}

  WorkloadInfo info() const override { return {.dtype = chain_.graph.dtype}; }
  std::vector<std::string> notices() const override { return notices_; }

  Compiled compile(const Config& config, const CompileOptions& options) override {
    const bool as_library = options.fusion == Fusion::kNone && options.schedule.empty();
    Compiled compiled = as_library ? compile_as_library(config, options)
                                   : swsim::compile(chain_.graph, values_, config, options);
    compiled.unpack = [padded = std::move(compiled.unpack), elements = chain_.output_elements](
                          const HostMemory& memory) { return without_padding(padded(memory), elements); };
    return compiled;
  }

  std::vector<Tensor> reference(const Config&) override {
    return without_padding(evaluate_reference(chain_.graph, values_), chain_.output_elements);
  }

 private:
  /// A library runs a whole formula in one launch, so a launch for each of its operators would be no fair
  /// baseline.
  Compiled compile_as_library(const Config& config, const CompileOptions& options) {
    CompileOptions grouped = options;
    for (const auto& nodes : chain_.library_kernels) grouped.schedule.push_back({nodes, {}, nodes.back()});
    try {
      return swsim::compile(chain_.graph, values_, config, grouped);
    } catch (const InputError&) {
      Compiled apart = swsim::compile(chain_.graph, values_, config, options);
      notices_.emplace_back(
          "a skeleton call does not fit one kernel, so at `none` each operator is a launch");
      return apart;
    }
  }

  ChainGraph chain_;
  std::vector<std::string> notices_;
  ValueSource values_;
};

}  // namespace

std::unique_ptr<Runnable> make_runnable(ChainGraph chain) {
  return std::make_unique<RunnableChain>(std::move(chain));
}

}  // namespace swsim::skeleton
