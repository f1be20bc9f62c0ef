// Lowered graphs, evaluated on the host, against the reference evaluation and other people's answers.
#include "sim/graph/values.h"
#include "models/base/error.h"
#include "sim/compiler/primitive/rules.h"
#include "sim/graph/builder.h"
#include "sim/graph/operators.h"
#include "sim/graph/reference.h"
#include "sim/graph/registry.h"
#include "tests/support/catch.h"
#include "tests/support/paths.h"
#include "tests/support/samples/known_answers.h"
#include "tests/support/samples/random_graph.h"

namespace swsim::test {
namespace {

std::vector<Tensor> lowered_outputs(const Graph& graph, bool fold_scales) {
  const ValueSource values = make_value_source(graph);
  const PrimitiveGraph lowered =
      lower(graph, {.fold_scales = fold_scales, .widest_reach = fold_scales ? 3 : 0});
  std::vector<Tensor> outputs;
  for (const ValueId output : graph.outputs) {
    const PrimitiveId id = lowered.of_value[output];
    outputs.push_back(id < 0 ? Tensor{graph.type(output), graph.shape(output)}
                             : *evaluate(lowered, id, values));
  }
  return outputs;
}

std::string difference_from_reference(const Graph& graph, bool fold_scales) {
  const std::vector<Tensor> reference = evaluate_reference(graph, make_value_source(graph));
  return difference(lowered_outputs(graph, fold_scales), reference, 0, 1e-11);
}

}  // namespace

TEST_CASE("every operator that can reach the chip has a rule") {
  std::vector<std::string> missing = supported_operators();
  for (const auto& entry : lowering::all_rules()) std::erase(missing, entry.first);
  std::erase_if(missing, [](const std::string& name) { return find_operator(name)->expands; });
  // These are folded or renamed on import.
  CHECK(missing == std::vector<std::string>{"CastLike", "Constant", "ConstantOfShape", "Range", "Scatter",
                                            "Shape", "Size", "Upsample", "com.microsoft.DequantizeLinear",
                                            "com.microsoft.QuantizeLinear"});
}

TEST_CASE("random graphs keep their values when lowered") {
  for (const unsigned seed : seeds(240)) {
    const std::string yaml = random_graph(seed);
    CAPTURE(seed);
    INFO(yaml);
    // In FP32, a last digit that differs could round either way, and folding a scale leaves a rounding out.
    const Graph graph = load_yaml_workload(yaml, "random", {.dtype = DataType::kF64}).graph;
    CHECK(difference_from_reference(graph, seed % 5 != 0).empty());
  }
}

TEST_CASE("a transposed convolution is right for every stride, dilation and padding") {
  for (int code = 0; code < 4 * 4 * 3 * 5 * 2; ++code) {
    const std::int64_t taps = 1 + code % 4;
    const std::int64_t stride = 1 + code / 4 % 4;
    const std::int64_t dilation = 1 + code / 16 % 3;
    const std::int64_t pad = code / 48 % 5;
    const std::int64_t extra = code / 240 * (stride - 1);
    GraphBuilder b("transposed");
    b.op("ConvTranspose", {b.input("x", {1, 2, 6}), b.weight("w", {2, 3, taps}), b.weight("b", {3})},
         {{"strides", Ints{stride}},
          {"dilations", Ints{dilation}},
          {"pads", Ints{pad, 1}},
          {"output_padding", Ints{extra}}});
    CAPTURE(taps, stride, dilation, pad, extra);
    REQUIRE(difference_from_reference(b.finish(), false).empty());
  }
}

TEST_CASE("long reductions keep their values in two stages") {
  const Shape shape = GENERATE(Shape{300000}, Shape{2, 280000}, Shape{600, 500}, Shape{300007});
  GraphBuilder b("long");
  const ValueId x = b.input("x", shape);
  b.op("ReduceL2", {x});
  b.op("Softmax", {x});
  CHECK(difference_from_reference(b.finish(), false).empty());
}

/// Returns how many were not refused.
static int check_lowered(const std::vector<KnownAnswer>& answers) {
  int checked = 0;
  for (const KnownAnswer& answer : answers) {
    Workload workload;
    try {
      workload = load_workload(answer.model, answer.options);
    } catch (const InputError&) {
      continue;
    }
    const std::string difference = answer.difference(lowered_outputs(workload.graph, true));
    INFO(answer.name << ": " << difference);
    CHECK(difference.empty());
    ++checked;
  }
  return checked;
}

TEST_CASE("ONNX's tests give their outputs when lowered") {
  if (!onnx_test_data()) return;
  int checked = 0;
  for (const char* suite : {"node", "pytorch-converted", "pytorch-operator", "simple"})
    checked += check_lowered(onnx_tests(suite));
  CHECK(checked >= 741);
}

TEST_CASE("the PyTorch exports give their outputs when lowered") {
  if (!shared_path("workloads/pytorch")) return;
  CHECK(check_lowered(pytorch_exports()) >= 4);
}

}  // namespace swsim::test
