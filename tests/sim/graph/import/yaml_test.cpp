// YAML graphs, and the options that every format shares.
#include "sim/graph/import/tensor_file.h"
#include "tests/sim/graph/import/helpers.h"

namespace swsim::test {
namespace {

Workload from_yaml(const std::string& text, const LoadOptions& options = {}) {
  return load_yaml_workload(text, "w.yaml", options);
}

std::string yaml_refusal(const std::string& text, const LoadOptions& options = {}) {
  return refusal([&] { from_yaml(text, options); });
}

/// A graph on x that ends in y.
std::string on_input(const std::string& shape, const std::string& ops) {
  return "inputs: {x: " + shape + "}\nops: [" + ops + "]";
}

std::string reshape_to(const std::string& shape, const std::string& from = "x", const std::string& to = "y") {
  return "{op: Reshape, inputs: [" + from + "], output: " + to + ", shape: " + shape + "}";
}

TEST_CASE("a YAML graph has default names and outputs, and may pin a plan") {
  const Graph graph = from_yaml(R"(
DTYPE: F64
inputs:  {x: [32, 128, 34, 34]}
weights: {w: [128, 128, 3, 3], b: [128]}
ops:
  - {op: relu, inputs: [c], output: y}
  - {op: Conv, inputs: [x, w, b], output: c, Strides: [1, 1], auto_pad: valid,
     schedule: {plan: swdnn-batch-rows, column_block: 17}}
)")
                          .graph;
  CHECK(graph.dtype == DataType::kF64);
  CHECK(graph.nodes[0].name == "c");
  CHECK(graph.nodes[0].text("schedule.plan") == "swdnn-batch-rows");
  CHECK(graph.nodes[0].integer("schedule.column_block") == 17);
  CHECK(graph.outputs == std::vector{graph.find("y")});
  CHECK(graph.shape(graph.outputs[0]) == Shape{32, 128, 32, 32});
}

TEST_CASE("constants and numbers give values") {
  CHECK(first_output(from_yaml(R"(
constants: {table: [[1, 2], [3, 4], [5, 6]], rows: {value: [-1, 0], type: int}}
ops: [{op: Gather, inputs: [table, rows], output: g}, {op: Clip, inputs: [g, ~, 5.5], output: y}]
)")) == std::vector<double>{5, 5.5, 1, 2});
}

TEST_CASE("mistakes in YAML are refused with their line") {
  const std::string head = "inputs: {x: [1, 2, 5, 5]}\nweights: {w: [4, 3, 3, 3]}\nops:\n  - ";
  CHECK_THAT(yaml_refusal(head + "{op: Conv, inputs: [x, w], output: y, stride: [1, 1]}"),
             contains("w.yaml:4") && contains("'strides'"));
  CHECK_THAT(yaml_refusal(head + "{op: Conv, inputs: [x, w], output: y, schedule: {plam: a}}"),
             contains("'plan'"));
  CHECK_THAT(yaml_refusal(head + "{op: Conv, inputs: [x, w], output: y}"),
             contains("w.yaml:4: node 'y'") && contains("2 channels"));
  CHECK_THAT(yaml_refusal(head + "{op: Rellu, inputs: [x], output: y}"),
             contains("w.yaml:4") && contains("'Relu'"));
  CHECK_THAT(yaml_refusal(head + "{op: Relu, inputs: [xx], output: y}"),
             contains("w.yaml:4") && contains("'xx'"));
  CHECK_THAT(yaml_refusal(head + "{op: Relu, inputs: [y], output: y}"), contains("cycle"));
  CHECK_THAT(yaml_refusal(head + "{op: Relu, inputs: [x], output: w}"), contains("defined twice"));
  CHECK_THAT(yaml_refusal(head + "{op: Relu, inputs: [x, w], output: y}"), contains("takes 1 input, not 2"));
  CHECK_THAT(yaml_refusal("input: {x: [1]}"), contains("w.yaml:1") && contains("'inputs'"));
  CHECK_THAT(yaml_refusal(on_input("[0]", "")), contains("at least 1"));
  CHECK_THAT(yaml_refusal(on_input("[1.5]", "")), contains("'1.5'"));
  CHECK_THAT(yaml_refusal(on_input("[9999999, 9999999]", "{op: Relu, inputs: x, output: y}")),
             contains("w.yaml:1") && contains("2^40"));
}

TEST_CASE("everything unsupported is named in one message") {
  CHECK_THAT(yaml_refusal(on_input(
                 "[1, 1, 4, 4]",
                 "{op: Unique, inputs: x, output: a}, {op: LSTM, inputs: a, output: b, input_forget: 1},"
                 "{op: NonZero, inputs: b, output: c}")),
             contains("Unique") && contains("input_forget = 1") && contains("NonZero"));
}

TEST_CASE("the option --dim binds named sizes") {
  const std::string text = on_input("[N, 2*C]", reshape_to("[N, C, 2]"));
  CHECK(output_shape(from_yaml(text, {.dims = {{"N", 3}, {"C", 5}}})) == Shape{3, 5, 2});
  CHECK(output_shape(from_yaml("dims: {C: 4}\n" + text, {.batch = 6})) == Shape{6, 4, 2});
  CHECK_THAT(yaml_refusal(text, {.dims = {{"N", 3}}}), contains("--dim C="));
  CHECK_THAT(yaml_refusal(text, {.dims = {{"n", 3}}}), contains("'N'"));
  CHECK_THAT(yaml_refusal(text, {.batch = 2, .dims = {{"N", 3}, {"C", 5}}}), contains("disagree"));
}

TEST_CASE("a size that nothing uses gets a notice, and a cache may be empty") {
  const Workload workload =
      from_yaml("dims: {n: 2, hidden: 64}\n" + on_input("[n, n + 1]", reshape_to("[-1]")));
  CHECK(output_shape(workload) == Shape{6});
  CHECK_THAT(workload.notices.at(0), contains("w.yaml:1") && contains("'hidden'"));
  CHECK(graph_macs(load_workload("gpt2-decode", {.dims = {{"past", 0}}}).graph) == 12 * 768 * 768 + 2 * 768);
}

TEST_CASE("a whole number takes the type of the integers beside it") {
  const std::string head = "constants: {i: {value: [7, -7], type: int}, big: 16777217}\nops: ";
  const auto result = [&](const std::string& node) {
    return first_output(from_yaml(head + "[{output: y, " + node + "}]"));
  };
  CHECK(result("op: Div, inputs: [i, 2]") == std::vector{3.0, -3.0});
  CHECK(result("op: Sub, inputs: [big, i]") == std::vector{16777210.0, 16777224.0});
  CHECK(result("op: Clip, inputs: [i, 0, 5]") == std::vector{5.0, 0.0});
  CHECK(result("op: Gather, inputs: [i, 1]") == std::vector{-7.0});
  CHECK(result("op: Div, inputs: [7, 2]") == std::vector{3.5});
  CHECK_THAT(yaml_refusal(head + "[{op: Mul, inputs: [i, 0.5], output: y}]"), contains("mismatched types"));
}

TEST_CASE("a size follows from constants as they are in the graph's type") {
  // 1.00000001 is 1 in FP32.
  const std::string text =
      on_input("[1]",
               "{op: Ceil, inputs: [1.00000001], output: c}, {op: Cast, inputs: c, output: n, to: int},"
               "{op: Tile, inputs: [x, n], output: y}");
  CHECK(output_shape(from_yaml(text)) == Shape{1});
  CHECK(output_shape(from_yaml(text, {.dtype = DataType::kF64})) == Shape{2});
}

TEST_CASE("an unknown operator gets a suggestion only if one is near") {
  const auto cause = [](const std::string& op) {
    return yaml_refusal(on_input("[1]", "{op: " + op + ", inputs: x, output: y}"));
  };
  CHECK_THAT(cause("Rleu"), contains("'Relu'"));
  CHECK_THAT(cause("conv2d"), contains("'Conv'"));
  CHECK_THAT(cause("LayerNorm"), contains("'LayerNormalization'"));
  for (const std::string op : {"Foo", "NonZero", "Unique", "FlashAttention"})
    CHECK_THAT(cause(op), !contains("nearest"));
}

TEST_CASE("the option --input gives data at run time and shapes at compile time") {
  const ImportFolder folder;
  const std::string x = folder.write("x.npy", to_npy({DataType::kF32, {2, 2}, {1, -2, 3, -4}}));
  const std::string s = folder.write("s.npy", to_npy({DataType::kInt, {2}, {4, 1}}));
  const std::string text =
      "inputs: {x: [n, 2], s: {shape: [2], type: int}}\n"
      "ops: [{op: Relu, inputs: x, output: r}, {op: Reshape, inputs: [r, s], output: y}]";
  const Workload workload = from_yaml(text, {.inputs = {{"x", x}, {"s", s}}});
  CHECK(workload.graph.nodes.size() == 2);
  CHECK(workload.batch == 2);
  CHECK(output_shape(workload) == Shape{4, 1});
  CHECK(first_output(workload) == std::vector<double>{1, 0, 3, 0});
  CHECK_THAT(yaml_refusal(text, {.inputs = {{"x", x}}}), contains("compile time"));
  CHECK_THAT(yaml_refusal(text, {.batch = 3, .inputs = {{"x", x}, {"s", s}}}),
             contains("x.npy") && contains("[3, 2]"));
  CHECK_THAT(yaml_refusal(text, {.inputs = {{"x", s}}}), contains("holds int"));
  CHECK_THAT(yaml_refusal(text, {.inputs = {{"X", x}}}), contains("'x'"));
}

}  // namespace
}  // namespace swsim::test
