// The front end and the reference evaluation against outputs that other people computed.
#include <filesystem>
#include <set>

#include "models/base/error.h"
#include "sim/graph/import/onnx_file.h"
#include "sim/graph/import/tensor_file.h"
#include "sim/graph/reference.h"
#include "sim/graph/samples/samples.h"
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

/// A test's graph with its inputs, or nothing if it is refused.
std::optional<Graph> load_onnx_test(const std::string& folder) {
  try {
    const std::string model = folder + "/model.onnx";
    LoadOptions options;
    for (const ModelTensor& tensor : read_onnx_model(map_file(model, kMaxOnnxBytes), model).tensors) {
      const std::string file =
          folder + "/test_data_set_0/input_" + std::to_string(options.inputs.size()) + ".pb";
      if (tensor.is_input) options.inputs[tensor.name] = file;
    }
    return load_workload(model, options).graph;
  } catch (const InputError&) {
    return {};
  }
}

std::optional<std::vector<Tensor>> run_onnx_test(const std::string& folder) {
  const std::optional<Graph> graph = load_onnx_test(folder);
  if (!graph) return {};
  return evaluate_reference(*graph, make_value_source(*graph));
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

/// How many elements lie side by side for all the samples of a value.
std::int64_t samples_span(const Graph& graph, const Samples& samples, ValueId id) {
  const Shape& shape = graph.shape(id);
  const SampleAxis at = samples.axes[id];
  return samples.count * at.inner * element_count({shape.begin() + at.axis + 1, shape.end()});
}

/// Puts as many other samples before the test's own, and checks that these still get their results.
void check_second_half(const Graph& graph, const Samples& samples) {
  const ValueSource values = make_value_source(graph);
  Graph doubled = with_sample_count(graph, samples, 2 * samples.count);
  for (const ValueId input : graph.inputs) {
    if (samples.axes[input].shared()) continue;
    const auto own = values(input);
    auto both = std::make_shared<Tensor>(Tensor{own->type, doubled.shape(input), {}});
    const std::int64_t span = samples_span(graph, samples, input);
    for (std::int64_t i = 0; i < 2 * std::ssize(own->data); ++i) {
      const double item = own->data[i / (2 * span) * span + i % span];
      const bool other = i / span % 2 == 0 && is_floating(own->type);
      both->data.push_back(other ? item / 2 + 1 : item);
    }
    doubled.values[input].read = [both] { return both; };
  }
  const std::vector<Tensor> expected = evaluate_reference(graph, values);
  const std::vector<Tensor> actual = evaluate_reference(doubled, make_value_source(doubled));
  for (std::size_t output = 0; output < expected.size(); ++output) {
    if (samples.axes[graph.outputs[output]].shared()) continue;
    const std::int64_t span = samples_span(graph, samples, graph.outputs[output]);
    Tensor half = expected[output];
    for (std::int64_t i = 0; i < std::ssize(half.data); ++i)
      half.data[i] = actual[output].data[i + (i / span + 1) * span];
    check_close(half, expected[output], 1e-6);
  }
}

TEST_CASE("in ONNX's own tests, samples that can be followed are independent") {
  const auto data = test::onnx_test_data();
  if (!data) return;
  std::set<std::string> passed;
  std::set<std::string> met;
  for (const auto& entry : std::filesystem::directory_iterator(*data + "node")) {
    const std::optional<Graph> graph = load_onnx_test(entry.path().string());
    // DynamicQuantizeLinear has one scale for all.
    if (!graph || graph->nodes.empty() || graph->nodes[0].op == "DynamicQuantizeLinear") continue;
    for (const Node& node : graph->nodes) met.insert(node.op);
    const ValueId first = graph->inputs[0];
    if (element_count(graph->shape(first)) == 0) continue;
    for (int axis = 0; axis < std::ssize(graph->shape(first)); ++axis) {
      INFO(entry.path() << " axis " << axis);
      SampleSearch search{first, axis, {}, true};
      for (const ValueId input : graph->inputs) {
        for (int other = 0; other < std::ssize(graph->shape(input)); ++other) {
          if (graph->shape(input)[other] == graph->shape(first)[axis] &&
              element_count(graph->shape(input)) > 0)
            search.others[input].push_back(other);
        }
      }
      const Samples samples = follow_samples(*graph, search);
      if (samples.obstacle != nullptr) continue;
      check_second_half(*graph, samples);
      for (const Node& node : graph->nodes) passed.insert(node.op);
    }
  }
  met.erase("Tile");  // its tests repeat every axis
  CHECK(passed == met);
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
