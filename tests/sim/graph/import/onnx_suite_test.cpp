// The front end and the reference evaluation against outputs that other people computed.
#include <filesystem>

#include "models/base/error.h"
#include "sim/graph/import/onnx_file.h"
#include "sim/graph/import/tensor_file.h"
#include "sim/graph/reference.h"
#include "sim/graph/tensor_error.h"
#include "sim/graph/values.h"
#include "tests/support/catch.h"
#include "tests/support/paths.h"

namespace swsim {
namespace {

void check_close(const Tensor& actual, const Tensor& expected, double limit) {
  CHECK(is_floating(actual.type) == is_floating(expected.type));
  const TensorError error = tensor_error(actual, expected);
  CHECK(error.absolute <= limit * error.scale);
}

std::vector<Tensor> reference_outputs(const std::string& model, const LoadOptions& options) {
  const Graph graph = load_workload(model, options).graph;
  return evaluate_reference(graph, make_value_source(graph));
}

/// The outputs for a test's inputs, or nothing if it is refused.
std::optional<std::vector<Tensor>> run_onnx_test(const std::string& folder) {
  try {
    const std::string model = folder + "/model.onnx";
    LoadOptions options;
    for (const ModelTensor& tensor : read_onnx_model(map_file(model, kMaxOnnxBytes), model).tensors) {
      const std::string file =
          folder + "/test_data_set_0/input_" + std::to_string(options.inputs.size()) + ".pb";
      if (tensor.is_input) options.inputs[tensor.name] = file;
    }
    return reference_outputs(model, options);
  } catch (const InputError&) {
    return {};
  }
}

/// Checks that no test of the suite is wrong, and counts the right ones whose outputs are all floating.
int count_right(const std::string& suite) {
  int right = 0;
  for (const auto& entry : std::filesystem::directory_iterator(suite)) {
    const std::string folder = entry.path().string();
    const auto outputs = run_onnx_test(folder);
    if (!outputs) continue;
    bool floating = true;
    for (std::size_t i = 0; i < outputs->size(); ++i) {
      const Tensor expected =
          read_tensor_file(folder + "/test_data_set_0/output_" + std::to_string(i) + ".pb");
      INFO(folder << " output " << i);
      check_close((*outputs)[i], expected, 1e-4);
      floating = floating && is_floating(expected.type);
    }
    right += floating;
  }
  return right;
}

TEST_CASE("ONNX's own tests are right or refused") {
  const auto data = test::onnx_test_data();
  if (!data) return;
  CHECK(count_right(*data + "node") >= 460);
  CHECK(count_right(*data + "pytorch-converted") >= 82);
  CHECK(count_right(*data + "pytorch-operator") >= 34);
  CHECK(count_right(*data + "simple") >= 7);
}

TEST_CASE("PyTorch's exports give PyTorch's outputs") {
  const std::string name = GENERATE("llama", "vit", "lstm", "unet");
  const auto folder = test::shared_path("workloads/pytorch/" + name);
  if (!folder) return;
  LoadOptions options;
  for (const std::string input : {"x", "ids", "positions"}) {
    const std::string file = *folder + "/input_" + input + ".npy";
    if (std::filesystem::exists(file)) options.inputs[input] = file;
  }
  INFO(name);
  check_close(reference_outputs(*folder + "/model.onnx", options)[0],
              read_tensor_file(*folder + "/output_0.npy"), 1e-5);
}

}  // namespace
}  // namespace swsim
