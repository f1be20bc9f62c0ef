#include "models/base/error.h"
#include "models/base/half.h"
#include "models/trace/text.h"
#include "sim/run/kinds.h"

namespace swsim {
namespace {

template <class Number>
Tensor array_tensor(const HostMemory& memory, int array, DataType type) {
  const std::span<Number> numbers = memory.as<Number>(array);
  return {type, {std::ssize(numbers)}, {numbers.begin(), numbers.end()}};
}

Tensor array_as(const HostMemory& memory, int array, DataType dtype) {
  if (dtype == DataType::kF64) return array_tensor<double>(memory, array, dtype);
  if (dtype == DataType::kF32) return array_tensor<float>(memory, array, dtype);
  Tensor tensor = array_tensor<std::uint16_t>(memory, array, DataType::kF32);
  const auto value = dtype == DataType::kF16 ? f16_value : bf16_value;
  for (double& item : tensor.data) item = value(static_cast<std::uint16_t>(item));
  return tensor;
}

/// A trace names neither outputs nor types, so its outputs are all of its arrays, in the type of --dtype.
class RunnableTrace final : public Runnable {
 public:
  RunnableTrace(Program program, DataType dtype) : program_(std::move(program)), dtype_(dtype) {}

  WorkloadInfo info() const override { return {.dtype = dtype_, .has_reference = false}; }

  Compiled compile(const Config&, const CompileOptions& options) override {
    if (!options.cuts.empty() || !options.schedule.empty()) {
      throw InputError(program_.source, "a trace is already compiled, so --cut and --schedule do not apply");
    }
    Compiled compiled{.program = program_};
    compiled.unpack = [arrays = static_cast<int>(program_.arrays.size()),
                       dtype = dtype_](const HostMemory& memory) {
      std::vector<Tensor> outputs(arrays);
      for (int array = 0; array < arrays; ++array) outputs[array] = array_as(memory, array, dtype);
      return outputs;
    };
    return compiled;
  }

  std::vector<Tensor> reference(const Config&) override { return {}; }

 private:
  Program program_;
  DataType dtype_;
};

}  // namespace

std::unique_ptr<Runnable> open_trace(const std::string& path, const WorkloadOptions& options) {
  refuse_graph_options(options, path, "a trace");
  return std::make_unique<RunnableTrace>(load_trace(path), options.dtype.value_or(DataType::kF64));
}

}  // namespace swsim
