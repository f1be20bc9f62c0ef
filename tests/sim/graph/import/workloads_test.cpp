// Built-in and shared workloads.
#include <cmath>

#include "sim/graph/tensor_error.h"
#include "tests/sim/graph/import/helpers.h"
#include "tests/support/paths.h"

namespace swsim::test {
namespace {

using Counts = std::vector<std::pair<std::string, std::int64_t>>;

TEST_CASE("built-in workloads have the networks' MACs, at any batch") {
  const std::int64_t block = 12 * 768 * 768;  // a transformer block's weights
  const Counts counts = {{"resnet50", 4'089'184'256},
                         {"resnet50-folded", 4'089'184'256},
                         {"vgg16", 15'470'264'320},
                         {"mobilenetv2", 300'774'272},
                         {"bert-base", std::int64_t{12} * 128 * (block + 2 * 128 * 768)},
                         {"gpt2-prefill", 512 * (block + 2 * 512 * 768)},
                         {"gpt2-decode", block + 2 * 512 * 768},
                         {"lstm", 32 * 4 * 512 * 1024},
                         {"attention", 2 * 512 * 512 * 768},
                         {"gelu-mlp", std::int64_t{512} * 8 * 768 * 768},
                         {"depthwise-pointwise", 56 * 56 * 144 * (9 + 24)},
                         {"conv3x3", 56 * 56 * 256 * 256 * 9},
                         {"conv-relu", 16 * 16 * 32 * 16 * 9},
                         {"softmax", 0},
                         {"softmax-nodes", 0},
                         {"layernorm", 0},
                         {"layernorm-nodes", 0}};
  for (const auto& count : counts) {
    INFO(count.first);
    CHECK(graph_macs(load_workload(count.first).graph) == count.second);
    const Workload batched = load_workload(count.first, {.batch = 320});
    CHECK(graph_macs(batched.graph) == 320 * count.second);
    CHECK(batched.batch == 320);
    CHECK(batched.notices.empty());
  }
}

TEST_CASE("every built-in has a description and no files") {
  for (const BuiltinWorkload& builtin : builtin_workloads()) {
    INFO(builtin.name);
    CHECK_FALSE(builtin.description.empty());
    CHECK(workload_files(builtin.name).empty());
  }
  CHECK_THAT(refusal([] { load_workload("resnet5"); }), contains("'resnet50'"));
  CHECK_THAT(refusal([] { load_workload("absent.onnx"); }), contains("absent.onnx: cannot open"));
}

TEST_CASE("an operator written as separate nodes gives the same result") {
  for (const std::string name : {"softmax", "layernorm"}) {
    const LoadOptions options{.dims = {{"seq", 9}}, .dtype = DataType::kF64};
    Workload whole = load_workload(name, options);
    Workload parts = load_workload(name + "-nodes", options);
    const ValueSource values = make_value_source(whole.graph);
    const auto same_values = [&](ValueId id) {
      const ValueId shared = whole.graph.find(parts.graph.values[id].name);
      if (shared != kAbsent) return values(shared);
      // An attribute, such as epsilon, is FP32 whatever the graph's type.
      Tensor number = *make_value_source(parts.graph)(id);
      for (double& item : number.data) item = static_cast<float>(item);
      return std::make_shared<const Tensor>(number);
    };
    const Tensor expected = evaluate_reference(whole.graph, values)[0];
    const Tensor actual = evaluate_reference(parts.graph, same_values)[0];
    CHECK(std::ranges::all_of(expected.data, [](double x) { return std::isfinite(x); }));
    CHECK(tensor_error(actual, expected).absolute < 1e-12);
  }
}

TEST_CASE("random weights leave a deep network neither saturated nor flat") {
  const std::vector<double> probabilities = first_output(load_workload("mobilenetv2"));
  const auto range = std::minmax_element(probabilities.begin(), probabilities.end());
  CHECK(*range.second < 0.5);
  CHECK(*range.second > 2 * *range.first);
}

TEST_CASE("shared ONNX models have their stated MACs") {
  const auto folder = shared_path("workloads/onnx/");
  if (!folder) return;
  const Counts counts = {
      {"onnx/light_resnet50", 4'089'184'256},        {"onnx/light_vgg19", 19'632'062'464},
      {"onnx/light_bvlc_alexnet", 654'560'384},      {"onnx/light_squeezenet", 349'151'936},
      {"onnx/light_inception_v1", 1'431'556'352},    {"onnx/light_densenet121", 2'834'161'664},
      {"zigzag/alexnet_int8_inferred", 654'560'384}, {"zigzag/resnet18", 1'814'073'344},
      {"zigzag/mobilenetv2", 300'774'272},           {"zigzag/mobilenetv2_fp32_inferred", 300'774'272}};
  for (const auto& count : counts) {
    INFO(count.first);
    const std::string path = *folder + "/" + count.first + ".onnx";
    CHECK(graph_macs(load_workload(path).graph) == count.second);
    CHECK(graph_macs(load_workload(path, {.batch = 7}).graph) == 7 * count.second);
  }
  for (const std::string name : {"fsrcnn", "attention_head", "gemm_256_8192_2048", "swiglu_256_512_2048"}) {
    const Workload workload = load_workload(*folder + "/stream/" + name + ".onnx");
    CHECK(workload.graph.type(workload.graph.outputs[0]) == DataType::kF32);
    CHECK_THAT(workload.notices.at(0), contains("runs as FP32"));
  }
}

TEST_CASE("shared topology tables load, except the template") {
  const auto folder = shared_path("workloads/topologies/");
  if (!folder) return;
  const std::map<std::string, std::size_t> layers = {{"GEMM_mnk/gpt2", 6},
                                                     {"GEMM_mnk/vit_s", 5},
                                                     {"conv_nets/Resnet50", 54},
                                                     {"conv_nets/UNet_maestro", 23},
                                                     {"conv_nets/alexnet", 5},
                                                     {"conv_nets/mobilenet", 27},
                                                     {"conv_nets/mobilnet_paper", 28},
                                                     {"llama/llama3b", 51},
                                                     {"mlperf/NCF_recommendation", 8},
                                                     {"mlperf/Resnet50", 54},
                                                     {"sparsity/gemm", 2},
                                                     {"transformer/transformer_fwd", 54},
                                                     {"translation/gpt2", 6}};
  const auto load = [&](const std::string& name) {
    return load_workload(*folder + "/" + name + ".csv").graph;
  };
  for (const auto& table : layers) CHECK(load(table.first).nodes.size() == table.second);
  // The same layers, once as convolutions and once as matrix products.
  CHECK(graph_macs(load("translation/gpt2")) == graph_macs(load("GEMM_mnk/gpt2")));
  CHECK_THAT(refusal([&] { load("CSV/LSTM"); }), contains("LSTM.csv:2") && contains("'B'"));
}

}  // namespace
}  // namespace swsim::test
