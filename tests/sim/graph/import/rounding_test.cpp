// Where rounding decides a size or an index. The right values are ONNX Runtime's.
#include "tests/sim/graph/import/onnx_text.h"

namespace swsim::test {
namespace {

Workload rounding_model(const std::string& graph) {
  return load_onnx(onnx_bytes(graph), "m.onnx");
}

}  // namespace

TEST_CASE("a range of floats has as many elements as ONNX infers") {
  const std::string bounds =
      onnx_float("start", "0") + onnx_float("limit", "1") + onnx_float("delta", "0.04");
  CHECK(output_shape(rounding_model(bounds + onnx_node("Range", "start limit delta", "y"))) == Shape{26});
}

TEST_CASE("a folded sum rounds at each step") {
  const std::string terms = onnx_float("a", "1e8") + onnx_float("b", "1") + onnx_float("c", "-1e8");
  CHECK(first_output(rounding_model(terms + onnx_node("Sum", "a b c", "y"))) == std::vector{0.0});
}

TEST_CASE("the nearest element follows from an FP32 quotient") {
  const Workload resized = load_yaml_workload(
      "constants: {x: [0, 1, 2, 3, 4, 5, 6, 7, 8, 9], s: [1.2]}\n"
      "ops: [{op: Resize, inputs: [x, ~, s], output: y, nearest_mode: floor,"
      " coordinate_transformation_mode: asymmetric}]",
      "w.yaml");
  CHECK(first_output(resized).at(6) == 5);
}

TEST_CASE("a cast that would wrap gets a notice") {
  const Workload cast = rounding_model(onnx_input("x", {"3"}) +
                                       onnx_node("Cast", "x", "y", "attribute {name: 'to' type: INT i: 2}"));
  REQUIRE(cast.notices.size() == 1);
  CHECK_THAT(cast.notices[0], contains("UINT8 does not wrap"));
}

TEST_CASE("a 16-bit graph gets a notice unless it runs as it is declared") {
  const auto notices = [](std::optional<DataType> dtype) {
    const std::string graph = onnx_input("x", {"3"}, 10) + onnx_node("Relu", "x", "y");
    return load_onnx(onnx_bytes(graph), "m.onnx", {.dtype = dtype}).notices;
  };
  CHECK_THAT(notices({}).at(0), contains("FLOAT16, but runs as FP32; --dtype f16"));
  CHECK_THAT(notices(DataType::kBF16).at(0), contains("runs as BF16") && !contains("--dtype"));
  CHECK(notices(DataType::kF16).empty());
}

}  // namespace swsim::test
