// Local functions, If and Loop.
#include "sim/graph/import/tensor_file.h"
#include "tests/sim/graph/import/onnx_text.h"

namespace swsim::test {
namespace {

std::string function_of(const std::string& name, const std::string& nodes) {
  return "functions {domain: 'own' name: '" + name + "' input: 'i' output: 'o' " + nodes + "} ";
}

std::string call_of(const std::string& name, const std::string& input, const std::string& output,
                    const std::string& rest = "") {
  return onnx_node(name, input, output, "domain: 'own' " + rest);
}

std::string body_of(const std::string& attribute, const std::string& graph) {
  return "attribute {name: '" + attribute + "' g {" + graph + "}} ";
}

std::vector<double> outputs_of(const std::string& bytes, const LoadOptions& options = {}) {
  return first_output(load_onnx(bytes, "m.onnx", options));
}

TEST_CASE("a local function means its body, whatever its name") {
  const std::string name = GENERATE("SiLU", "Relu", "Block");
  const std::string functions = function_of(name, onnx_node("Add", "i i", "x") + onnx_node("Neg", "x", "o"));
  CHECK(outputs_of(onnx_bytes(onnx_float("x", "3") + call_of(name, "x", "t") + call_of(name, "t", "y"),
                              functions)) == std::vector{12.0});
}

TEST_CASE("a call passes its attributes on, or leaves them out") {
  const std::string functions =
      function_of("Inner",
                  onnx_node("LeakyRelu", "i", "o", "attribute {name: 'alpha' ref_attr_name: 'slope'}")) +
      function_of("Outer", call_of("Inner", "i", "o", "attribute {name: 'slope' ref_attr_name: 'leak'}"));
  const auto with = [&](const std::string& attribute) {
    return outputs_of(onnx_bytes(onnx_float("x", "-100") + call_of("Outer", "x", "y", attribute), functions));
  };
  CHECK(with("attribute {name: 'leak' f: 0.5}") == std::vector{-50.0});
  CHECK(with("") == std::vector{-1.0});
}

TEST_CASE("a function has its own defaults, overloads and opset") {
  onnx::ModelProto model = onnx_model(
      onnx_float("x", "-4") + call_of("F", "x", "y"),
      function_of("F", onnx_node("Abs", "i", "o")) +
          function_of("F", "opset_import {version: 6} " +
                               onnx_node("Clip", "i", "o", "attribute {name: 'min' ref_attr_name: 'low'}")));
  onnx::AttributeProto low;
  low.set_name("low");
  low.set_f(-3);
  // By number, since these fields are newer than Debian's ONNX.
  model.mutable_functions(1)->mutable_unknown_fields()->AddLengthDelimited(11, low.SerializeAsString());
  model.mutable_functions(1)->mutable_unknown_fields()->AddLengthDelimited(13, "clipped");
  CHECK(outputs_of(model.SerializeAsString()) == std::vector{4.0});
  model.mutable_graph()->mutable_node(0)->mutable_unknown_fields()->AddLengthDelimited(8, "clipped");
  CHECK(outputs_of(model.SerializeAsString()) == std::vector{-3.0});
}

TEST_CASE("a zero point keeps its type inside a function") {
  const std::string functions =
      function_of("F", "input: 'scale' input: 'zero' " + onnx_node("QuantizeLinear", "i scale zero", "o"));
  CHECK(outputs_of(onnx_bytes(onnx_float("x", "-300") + onnx_float("s", "1") +
                                  "initializer {name: 'z' data_type: 3 int32_data: 0} " +
                                  call_of("F", "x s z", "y"),
                              functions)) == std::vector{-128.0});
}

TEST_CASE("a function that never ends or holds an unknown operator is refused") {
  const auto cause = [](const std::string& functions) {
    return refusal([&] { outputs_of(onnx_bytes(onnx_float("x", "1") + call_of("F", "x", "y"), functions)); });
  };
  CHECK_THAT(cause(function_of("F", call_of("F", "i", "o"))), contains("calls itself"));
  CHECK_THAT(cause(function_of("F", onnx_node("NonZero", "i", "o"))), contains("NonZero"));
  CHECK_THAT(cause(function_of("F", onnx_node("Neg", "x", "o"))), contains("unknown tensor 'x'"));
}

TEST_CASE("If runs the branch that shapes choose, and the other need not be supported") {
  const std::string branches = body_of("then_branch", onnx_node("Neg", "later", "t") + "output {name: 't'}") +
                               body_of("else_branch", onnx_node("NonZero", "x", "t") + "output {name: 't'}");
  const std::string bytes =
      onnx_bytes(onnx_input("x", {"1", "n"}) + onnx_integer("two", "2") + onnx_float("five", "5") +
                 onnx_node("Size", "x", "size") + onnx_node("Equal", "size two", "c") +
                 onnx_node("If", "c", "y", branches) + onnx_node("Abs", "five", "later"));
  CHECK(outputs_of(bytes, {.dims = {{"n", 2}}}) == std::vector{-5.0});
  CHECK_THAT(refusal([&] { outputs_of(bytes, {.dims = {{"n", 3}}}); }), contains("NonZero"));
}

TEST_CASE("a condition that is data must be given") {
  const ImportFolder folder;
  const std::string branches = body_of("then_branch", onnx_float("t", "1") + "output {name: 't'}") +
                               body_of("else_branch", onnx_float("t", "2") + "output {name: 't'}");
  const std::string bytes = onnx_bytes(onnx_input("c", {}, 9) + onnx_node("If", "c", "y", branches));
  CHECK_THAT(refusal([&] { outputs_of(bytes); }), contains("node 'y' (If)") && contains("compile time"));
  const Workload workload = load_onnx(
      bytes, "m.onnx", {.inputs = {{"c", folder.write("c.npy", to_npy({DataType::kBool, {}, {0}}))}}});
  CHECK(first_output(workload) == std::vector{2.0});
  CHECK_THAT(workload.notices.at(0), contains("only the path taken"));
}

TEST_CASE("a Loop is unrolled until its count or its condition ends it") {
  // Doubles a number while the turn is below the limit, and stacks what each turn was given.
  const std::string body =
      body_of("body", "input {name: 'turn'} input {name: 'go'} input {name: 'v'} " +
                          onnx_node("Less", "turn limit", "more") + onnx_node("Add", "v v", "twice") +
                          "output {name: 'more'} output {name: 'twice'} output {name: 'v'}");
  const auto loop = [&](const std::string& inputs, const std::string& outputs, const std::string& count) {
    return outputs_of(onnx_bytes(
        onnx_float("x", "3") + onnx_integer("limit", "2") + onnx_integer("count", count) +
        "initializer {name: 'yes' data_type: 9 int32_data: 1} " + onnx_node("Loop", inputs, outputs, body)));
  };
  CHECK(loop("count ~ x", "y", "5") == std::vector{96.0});
  CHECK(loop("count yes x", "y", "5") == std::vector{24.0});
  CHECK(loop("count yes x", "y", "0") == std::vector{3.0});
  CHECK(loop("~ yes x", "last y", "0") == std::vector{3.0, 6.0, 12.0});
  CHECK_THAT(refusal([&] { loop("~ ~ x", "y", "0"); }), contains("limit"));
}

TEST_CASE("a loop may collect its results in a sequence") {
  const std::string body = body_of("body", "input {name: 'turn'} input {name: 'go'} input {name: 'list'} " +
                                               onnx_node("SequenceAt", "parts turn", "part") +
                                               onnx_node("SequenceInsert", "list part zero", "longer") +
                                               "output {name: 'go'} output {name: 'longer'}");
  const std::string head =
      "initializer {name: 'x' dims: 3 data_type: 1 float_data: [1, 2, 3]} " + onnx_integer("zero", "0") +
      onnx_node("SplitToSequence", "x", "parts", "attribute {name: 'keepdims' i: 0}") +
      onnx_node("SequenceLength", "parts", "count") + onnx_node("SequenceEmpty", "", "empty") +
      onnx_node("Loop", "count ~ empty", "all", body);
  const std::string stacking = "attribute {name: 'axis' i: 0} attribute {name: 'new_axis' i: 1}";
  CHECK(outputs_of(onnx_bytes(head + onnx_node("ConcatFromSequence", "all", "y", stacking))) ==
        std::vector{3.0, 2.0, 1.0});
  const auto cause = [&](const std::string& node) {
    return refusal([&] { outputs_of(onnx_bytes(head + node)); });
  };
  CHECK_THAT(cause(onnx_node("SequenceAt", "all count", "y")), contains("position [3]"));
  CHECK_THAT(cause(onnx_node("Relu", "all", "y")), contains("only a tensor"));
  CHECK_THAT(cause(onnx_node("Identity", "all", "y")), contains("only a tensor"));
}

}  // namespace
}  // namespace swsim::test
