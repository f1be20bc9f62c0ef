// Hand-computed results for what the installed ONNX tests lack: old opsets, new ones and corner cases.
#include "sim/graph/operators.h"

#include <cmath>

#include "sim/graph/builder.h"
#include "sim/graph/reference.h"
#include "sim/graph/values.h"
#include "tests/support/catch.h"

namespace swsim {
namespace {

using Numbers = std::vector<double>;
using namespace std::string_literals;

Tensor reals(const Shape& shape, const Numbers& data) {
  return {DataType::kF64, shape, data};
}

std::vector<Tensor> apply_node(const std::string& op, const std::vector<Tensor>& inputs,
                               const Attributes& attributes = {}, int opset = kAnyOpset,
                               const std::vector<std::string>& outputs = {"y"}) {
  GraphBuilder builder("test", DataType::kF64);
  NodeSpec spec{op, {}, outputs, attributes, "", "", opset};
  for (const Tensor& input : inputs) {
    spec.inputs.push_back(builder.input(builder.fresh_name("x"), input.shape, input.type));
    builder.set_contents(spec.inputs.back(), [input] { return std::make_shared<Tensor>(input); });
  }
  builder.add(spec);
  const Graph graph = builder.finish();
  return evaluate_reference(graph, make_value_source(graph));
}

Numbers result_of(const std::string& op, const std::vector<Tensor>& inputs, const Attributes& attributes = {},
                  int opset = kAnyOpset) {
  return apply_node(op, inputs, attributes, opset)[0].data;
}

auto near(const Numbers& expected) {
  return Catch::Matchers::Approx(expected).margin(1e-6).epsilon(1e-6);
}

TEST_CASE("activations of new opsets") {
  const Tensor x = reals({2}, {-1, 2});
  CHECK_THAT(result_of("Gelu", {x}), near({-0.1586553, 1.9544997}));
  CHECK_THAT(result_of("Gelu", {x}, {{"approximate", "tanh"s}}), near({-0.1588080, 1.9545977}));
  CHECK_THAT(result_of("Silu", {x}), near({-0.2689414, 1.7615942}));
  CHECK_THAT(result_of("Swish", {x}, {{"alpha", 2.0}}), near({-0.1192029, 1.9640276}));
  CHECK_THAT(result_of("Mish", {x}), near({-0.3034015, 1.9439590}));
}

TEST_CASE("normalisations of new opsets") {
  const Attributes exact = {{"epsilon", 0.0}};
  CHECK_THAT(result_of("RMSNormalization", {reals({2}, {1, 7}), reals({2}, {1, 10})}, exact),
             near({0.2, 14}));
  const Tensor x = reals({1, 4, 1}, {0, 2, 30, 10});
  const Attributes groups = {{"epsilon", 0.0}, {"num_groups", 2}};
  CHECK_THAT(
      result_of("GroupNormalization", {x, reals({4}, {1, 2, 3, 4}), reals({4}, {0, 0, 0, 1})}, groups, 21),
      near({-1, 2, 3, -3}));
  CHECK_THAT(result_of("GroupNormalization", {x, reals({2}, {2, 3}), reals({2}, {0, 1})}, groups, 18),
             near({-2, 2, 4, -2}));
}

TEST_CASE("old opsets keep their meaning") {
  const Tensor zeros = reals({1, 2, 2}, {0, 0, 0, 0});
  CHECK_THAT(result_of("Softmax", {zeros}, {{"axis", 1}}, 11), near({0.25, 0.25, 0.25, 0.25}));
  CHECK_THAT(result_of("Softmax", {zeros}, {{"axis", 1}}, 13), near({0.5, 0.5, 0.5, 0.5}));
  CHECK(result_of("Add", {zeros, reals({2}, {1, 2})}, {{"broadcast", 1}, {"axis", 1}}, 6) ==
        Numbers{1, 1, 2, 2});
  CHECK(result_of("Add", {zeros, reals({2}, {1, 2})}) == Numbers{1, 2, 1, 2});
  CHECK(result_of("Upsample", {reals({2}, {0, 2})}, {{"scales", Numbers{2}}, {"mode", "linear"s}}, 7) ==
        Numbers{0, 1, 2, 2});
}

TEST_CASE("windows at the edges") {
  const Tensor x = reals({1, 1, 4}, {1, 2, 3, 4});
  const Attributes overhang = {{"kernel_shape", Ints{3}},
                               {"strides", Ints{2}},
                               {"pads", Ints{1, 1}},
                               {"ceil_mode", 1},
                               {"count_include_pad", 1}};
  CHECK(result_of("AveragePool", {x}, overhang) == Numbers{1, 3, 2});
  CHECK(result_of("MaxPool", {x}, {{"kernel_shape", Ints{1}}, {"strides", Ints{2}}, {"ceil_mode", 1}}) ==
        Numbers{1, 3});
  const Tensor w = reals({1, 1, 2}, {1, 10});
  CHECK(result_of("Conv", {x, w}, {{"auto_pad", "SAME_UPPER"s}}) == Numbers{21, 32, 43, 4});
  CHECK(result_of("Conv", {x, w}, {{"auto_pad", "SAME_LOWER"s}}) == Numbers{10, 21, 32, 43});
  CHECK(result_of("ConvTranspose", {reals({2, 2, 1}, {1, 2, 3, 4}), reals({2, 1, 2}, {1, 10, 100, 1000})},
                  {{"group", 2}}) == Numbers{1, 10, 200, 2000, 3, 30, 400, 4000});
}

TEST_CASE("movement at the edges") {
  const Tensor x = reals({3}, {1, 2, 3});
  CHECK(result_of("Pad", {x}, {{"pads", Ints{-1, 2}}, {"value", 9.0}}) == Numbers{2, 3, 9, 9});
  CHECK(result_of("Pad", {x}, {{"pads", Ints{4, 0}}, {"mode", "reflect"s}}) == Numbers{1, 2, 3, 2, 1, 2, 3});
  CHECK(result_of("Slice", {x}, {{"starts", Ints{-1}}, {"ends", Ints{INT64_MIN}}, {"steps", Ints{-2}}}) ==
        Numbers{3, 1});
  CHECK(apply_node("Split", {x}, {{"num_outputs", 2}}, 18, {"a", "b"})[1].data == Numbers{3});
  CHECK(result_of("Concat", {reals({0}, {}), x}, {{"axis", 0}}) == x.data);
  CHECK_THROWS_WITH(result_of("Gather", {x, {DataType::kInt, {}, {3}}}),
                    test::contains("index 3 is out of range"));
}

TEST_CASE("recurrences run backwards and reset where they are told to") {
  const Tensor one = reals({1, 1, 1}, {1});
  CHECK(result_of("RNN", {reals({3, 1, 1}, {1, 2, 4}), one, one},
                  {{"direction", "reverse"s}, {"activations", "Relu"s}}) == Numbers{7, 6, 4});
  // Both gates are 0.5 and the candidate's recurrent term is 1 * h + 2, from h = 4.
  const std::vector<Tensor> gru = {reals({1, 1, 1}, {0}),       reals({1, 3, 1}, {0, 0, 0}),
                                   reals({1, 3, 1}, {0, 0, 1}), reals({1, 6}, {0, 0, 0, 0, 0, 2}),
                                   {DataType::kInt, {1}, {1}},  reals({1, 1, 1}, {4})};
  CHECK_THAT(result_of("GRU", gru), near({2 + std::tanh(4.0) / 2}));
  CHECK_THAT(result_of("GRU", gru, {{"linear_before_reset", 1}}), near({2 + std::tanh(3.0) / 2}));
}

TEST_CASE("MACs come from shapes") {
  GraphBuilder b("test");
  const ValueId x = b.input("x", {2, 6, 5, 5});
  b.op("Conv", {x, b.weight("w", {4, 3, 3, 3}), b.weight("b", {4})}, {{"group", 2}});
  b.op("ConvTranspose", {x, b.weight("t", {6, 7, 2, 2})}, {{"strides", Ints{2, 2}}});
  b.op("MatMul", {x, b.weight("v", {5})});
  b.op("Gemm", {b.input("a", {3, 2}), b.weight("m", {3, 7})}, {{"transA", 1}});
  const Graph graph = b.finish();
  CHECK(node_macs(graph, graph.nodes[0]) == 2 * 4 * 3 * 3 * 27);
  CHECK(node_macs(graph, graph.nodes[1]) == 300 * 7 * 4);
  CHECK(node_macs(graph, graph.nodes[2]) == 300);
  CHECK(node_macs(graph, graph.nodes[3]) == 42);
}

}  // namespace
}  // namespace swsim
