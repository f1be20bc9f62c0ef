// The forms that the back end relies on.
#include <stdexcept>

#include "sim/compiler/primitive/primitive.h"
#include "sim/graph/builder.h"
#include "tests/support/catch.h"

namespace swsim::test {
namespace {

/// The kinds of the primitives that the chip has to compute or address.
std::string kinds_of(const PrimitiveGraph& graph) {
  const std::vector<std::string> names{"",     "",       "Map",         "View",   "Reshape", "Reduce",
                                       "Scan", "Window", "Contraction", "Concat", "Gather"};
  std::string kinds;
  for (const Primitive& primitive : graph.primitives) {
    if (primitive.constant || primitive.is<Source>()) continue;
    kinds += (kinds.empty() ? "" : " ") + names[primitive.kind.index()];
  }
  return kinds;
}

std::string kinds_of(const std::string& op, const Shape& shape, const std::vector<Shape>& weights = {},
                     const Attributes& attributes = {}) {
  GraphBuilder b("one");
  std::vector inputs{b.input("x", shape)};
  for (const Shape& weight : weights) inputs.push_back(b.weight(b.fresh_name("w"), weight));
  b.op(op, inputs, attributes);
  return kinds_of(lower(b.finish(), {}));
}

/// Conv "c", BatchNormalization "n", Mul "m" by `scale`, and Relu. No weight can be read.
Graph normalised_conv(bool constant_scale = true, const Shape& scale = {8, 1, 1}) {
  GraphBuilder b("block");
  const auto weight = [&](const Shape& shape) {
    const ValueId id = b.weight(b.fresh_name("w"), shape);
    b.set_contents(id,
                   []() -> std::shared_ptr<const Tensor> { throw std::logic_error("a weight was read"); });
    return id;
  };
  const ValueId c = b.op("Conv", {b.input("x", {1, 4, 6, 6}), weight({8, 4, 3, 3}), weight({8})}, {}, "c");
  const ValueId n =
      b.op("BatchNormalization", {c, weight({8}), weight({8}), weight({8}), weight({8})}, {}, "n");
  b.op("Relu", {b.op("Mul", {n, constant_scale ? weight(scale) : b.input("s", scale)}, {}, "m")});
  return b.finish();
}

}  // namespace

TEST_CASE("operators lower to the cheapest kind that fits") {
  const Shape image{2, 8, 6, 6};
  CHECK(kinds_of("Conv", image, {{4, 8, 3, 3}, {4}}) == "Contraction Map");
  CHECK(kinds_of("Conv", image, {{8, 1, 3, 3}}, {{"group", std::int64_t{8}}}) == "Window");
  CHECK(kinds_of("MatMul", image, {{6, 5}}) == "Contraction");
  CHECK(kinds_of("MatMul", {1, 6}, {{6, 1}}) == "Map Reduce");
  CHECK(kinds_of("BatchNormalization", image, {{8}, {8}, {8}, {8}}) == "Map Map");
  CHECK(kinds_of("AveragePool", image, {}, {{"kernel_shape", Ints{2, 2}}}) == "Window Map");
  CHECK(kinds_of("AveragePool", image, {}, {{"kernel_shape", Ints{6, 6}}}) == "Reduce Map");
  CHECK(kinds_of("Softmax", image) == "Reduce Map Map Reduce Map Map");
  CHECK(kinds_of("Resize", image, {}, {{"sizes", Ints{2, 8, 12, 12}}}) == "View Reshape");
  CHECK(kinds_of("Unsqueeze", image, {}, {{"axes", Ints{1}}}) == "View");
  CHECK(kinds_of("Flatten", image) == "Reshape");
  CHECK(kinds_of("Identity", image).empty());
  CHECK(kinds_of("ReduceSum", {1 << 22}) == "Reshape Reduce Reduce View");
}

TEST_CASE("a transposed convolution multiplies no inserted zero") {
  GraphBuilder b("up");
  b.op("ConvTranspose", {b.input("x", {1, 8, 10, 10}), b.weight("w", {8, 3, 4, 4})},
       {{"strides", Ints{2, 2}}, {"pads", Ints{1, 1, 1, 1}}});
  const PrimitiveGraph lowered = lower(b.finish(), {});
  std::int64_t weights = 0;
  for (const Primitive& primitive : lowered.primitives) {
    if (primitive.is<Contraction>()) weights += element_count(lowered[primitive.inputs[1]].shape);
  }
  CHECK(weights == 8 * 3 * 4 * 4);
}

TEST_CASE("constant scales and shifts fold into the weights, without reading them") {
  const Graph graph = normalised_conv();
  CHECK(kinds_of(lower(graph, {})) == "Contraction Map Map Map Map Map");
  const PrimitiveGraph folded = lower(graph, {.fold_scales = true});
  CHECK(kinds_of(folded) == "Contraction Map Map");
  CHECK(folded.folded == std::vector<std::pair<int, int>>{{1, 0}, {2, 0}});
  CHECK(folded.of_value[graph.find("n")] == -1);
}

TEST_CASE("folding stops at a cut, at a run-time scale and at one that varies over the image") {
  const Graph graph = normalised_conv();
  const std::vector<std::pair<int, int>> only_normalisation{{1, 0}};
  CHECK(lower(graph, {true, {graph.find("c")}}).folded.empty());
  CHECK(lower(graph, {true, {graph.find("n")}}).folded == only_normalisation);
  CHECK(lower(normalised_conv(false), {true}).folded == only_normalisation);
  CHECK(lower(normalised_conv(true, {4, 4}), {true}).folded == only_normalisation);
}

}  // namespace swsim::test
