// --batch must do to each sample what the file does to one.
#include "sim/graph/import/tensor_file.h"
#include "sim/graph/ops/loops.h"
#include "tests/sim/graph/import/helpers.h"

namespace swsim::test {
namespace {

/// A graph from x to y. Each node is "OP INPUTS OUTPUT" and then its attributes, in YAML.
std::string chain(const std::string& x, const std::vector<std::string>& nodes, const std::string& more = "") {
  std::string text = "inputs: {x: " + x + "}\n" + more + "\nops:\n";
  for (const std::string& node : nodes) {
    const std::size_t inputs = node.find(" [");
    text += "  - {op: " + node.substr(0, inputs) +
            ", inputs:" + node.substr(inputs, node.find(']') + 1 - inputs) +
            ", output:" + node.substr(node.find(']') + 1) + "}\n";
  }
  return text;
}

Workload at_batch(const std::string& text, std::optional<std::int64_t> batch) {
  return load_yaml_workload(text, "w.yaml", {.batch = batch});
}

struct BatchCase {
  std::string text;
  Shape output;  ///< at batch 4
  int input_axis = 0;
  int output_axis = 0;
};

const std::string kRecurrentWeights = "weights: {w: [1, 2, 3], r: [1, 2, 2], h: [1, 1, 2]}";

std::vector<BatchCase> batch_cases() {
  return {
      {chain("[1, 2, 3]", {"Reshape [x] y, shape: [1, 6]"}), {4, 6}},
      {chain("[batch, 2, 3]", {"Reshape [x] r, shape: [1, -1]", "Softmax [r] y"}), {4, 6}},
      {chain("[N, 2, 3]", {"Reshape [x] y, shape: [1, 6]"}, "dims: {N: 1}"), {4, 6}},
      {chain("[2, 2, 3]", {"Reshape [x] y, shape: [2, 6]"}), {4, 6}},
      {chain("[1, 6]", {"Reshape [x] r, shape: [2, -1]", "Softmax [r] y"}), {8, 3}},
      {chain("[1, 6]", {"Slice [x] y, starts: [0, 0], ends: [1, 3]"}), {4, 3}},
      {chain("[1, 1, 2, 2]", {"Resize [x] y, sizes: [1, 1, 4, 4]"}), {4, 1, 4, 4}},
      {chain("[1, 3]", {"Unsqueeze [x] y, axes: [0]"}), {1, 4, 3}, 0, 1},
      // A class token, as one sample and as two have it.
      {chain("[1, 2, 3]", {"Concat [t, x] y, axis: 1"}, "weights: {t: [1, 1, 3]}"), {4, 3, 3}},
      {chain("[2, 2, 3]", {"Expand [t] e, shape: [2, 1, 3]", "Concat [e, x] y, axis: 1"},
             "weights: {t: [3]}"),
       {4, 3, 3}},
      // Time comes first.
      {chain("[5, 1, 3]", {"RNN [x, w, r, ~, ~, h] y"}, kRecurrentWeights), {5, 1, 4, 2}, 1, 2},
      {chain("[steps, n, 3]", {"Tanh [x] t", "RNN [t, w, r] y"},
             kRecurrentWeights + "\ndims: {steps: 5, n: 1}"),
       {5, 1, 4, 2},
       1,
       2},
      {chain("[2, 1, 3]", {"Gather [x, 0] a", "Gather [x, 1] b", "Sub [a, b] y"}), {4, 3}, 1, 0},
      // PyTorch's attention merges the batch with the heads, and then with time.
      {chain("[5, 1, 4]",
             {"Reshape [x] h, shape: [5, 2, 2]", "Transpose [h] q, perm: [1, 0, 2]",
              "Transpose [h] k, perm: [1, 2, 0]", "MatMul [q, k] s", "Add [s, bias] b", "MatMul [b, q] a",
              "Transpose [a] t, perm: [1, 0, 2]", "Reshape [t] m, shape: [5, 4]", "Gemm [m, w] o",
              "Reshape [o] y, shape: [5, 1, 4]"},
             "weights: {bias: [2, 5, 5], w: [4, 4]}"),
       {5, 4, 4},
       1,
       1},
      {chain("[1, 2, 3]", {"Einsum [x, x] y, equation: 'bid,bjd->ibj'"}), {2, 4, 2}, 0, 1},
      // x[:, 1] = u
      {chain("[2, 3]", {"Expand [u] e, shape: [2]", "ScatterND [x, i, e] y"},
             "constants: {u: 5, i: {value: [[0, 1], [1, 1]], type: int}}"),
       {4, 3}},
      // Each sample indexes itself in the flattened batch.
      {chain("[2, 3]", {"Reshape [x] f, shape: [6]", "Gather [f, i] y"},
             "constants: {i: {value: [[2, 0], [5, 3]], type: int}}"),
       {4, 2}},
  };
}

TEST_CASE("a vector that comes first is not taken for the batch") {
  const std::string text = "inputs: {t: [4], x: [8, 4]}\nops: [{op: Mul, inputs: [x, t], output: y}]";
  CHECK(output_shape(at_batch(text, 2)) == Shape{2, 4});
}

TEST_CASE("every sample of a batch gets what the file does to the first") {
  const BatchCase one = GENERATE(from_range(batch_cases()));
  INFO(one.text);
  const Workload batched = at_batch(one.text, 4);
  REQUIRE(output_shape(batched) == one.output);
  CHECK(batched.batch == 4);
  const ValueSource values = make_value_source(batched.graph);
  const Tensor all = evaluate_reference(batched.graph, values)[0];

  const ImportFolder folder;
  const std::int64_t stated = at_batch(one.text, {}).batch;
  const std::int64_t each = all.shape[one.output_axis] / 4;
  for (std::int64_t sample = 0; sample < 4; ++sample) {
    const Tensor x = loops::take(*values(0), one.input_axis, Ints(stated, sample));
    const Graph alone =
        load_yaml_workload(one.text, "w.yaml", {.inputs = {{"x", folder.write("x.npy", to_npy(x))}}}).graph;
    const Tensor y = evaluate_reference(alone, make_value_source(alone))[0];
    CHECK(loops::take(y, one.output_axis, loops::sequence(0, each)).data ==
          loops::take(all, one.output_axis, loops::sequence(sample * each, (sample + 1) * each)).data);
  }
}

TEST_CASE("the option --batch is refused where samples would meet, and the node is named") {
  const std::string text =
      GENERATE(chain("[2, 3]", {"Softmax [x] y, axis: 0"}), chain("[1, 3]", {"ReduceSum [x] y, axes: [0]"}),
               chain("[3, 2]", {"Reshape [x] y, shape: [2, 3]"}), chain("[1, 6]", {"Squeeze [x] y"}),
               chain("[3, 2]", {"Slice [x] y, starts: [-1], ends: [-9], steps: [-1]"}),
               chain("[3, 2]", {"Transpose [x] t", "MatMul [x, t] y"}),
               chain("[3, 2]", {"Add [x, position] y"}, "weights: {position: [3, 2]}"),
               chain("[2, 3]", {"Gather [x, i] y"}, "constants: {i: {value: [1, 0], type: int}}"),
               chain("[2, 3], later: [2, 3]", {"Softmax [x] y, axis: 0", "Relu [later] z"}),
               chain("[batch, 1, 3]", {"RNN [x, w, r] y"}, kRecurrentWeights));
  INFO(text);
  CHECK_THAT(refusal([&] { at_batch(text, 4); }), contains("node 'y'") && contains("--batch"));
}

TEST_CASE("samples that meet keep their number") {
  const std::string text = chain("[2, 3]", {"Softmax [x] y, axis: 0"});
  CHECK(at_batch(text, {}).batch == 1);
  CHECK(at_batch(text, 2).batch == 2);
  CHECK_THAT(refusal([&] { at_batch(text, 1); }), contains("node 'y'"));
}

TEST_CASE("an input that might have been batched is named if it is not") {
  const Workload pairs = at_batch(chain("[1, 3], image: [1, 3]", {"Gemm [x, image] y, transB: 1"}), 4);
  CHECK(output_shape(pairs) == Shape{4, 1});
  CHECK_THAT(pairs.notices.at(0), contains("'image'"));
}

TEST_CASE("a size that is called the batch may be summed over, with a notice") {
  const Workload workload = at_batch(chain("[batch, 3]", {"ReduceSum [x] y, axes: [0]"}), 4);
  CHECK(workload.graph.shape(0) == Shape{4, 3});
  CHECK(output_shape(workload) == Shape{1, 3});
  CHECK_THAT(workload.notices.at(0), contains("node 'y'"));
}

TEST_CASE("inputs that serve as weights keep their shape") {
  const Graph graph =
      at_batch(chain("[3, 3], w: [3, 3], b: [3], z: [3, 3]", {"MatMul [x, w] p", "Sum [p, b, z] y"}), 4)
          .graph;
  CHECK(graph.shape(graph.find("w")) == Shape{3, 3});
  CHECK(graph.shape(graph.find("b")) == Shape{3});
  CHECK(graph.shape(graph.find("z")) == Shape{4, 3});
  CHECK(output_shape(at_batch(chain("[3, 5], data: [2, 3]", {"MatMul [data, x] y"}), 4)) == Shape{4, 5});
}

TEST_CASE("the batch of a sequence is not its length") {
  const std::string text = chain("[5, 2, 3]", {"Tanh [x] t", "RNN [t, w, r] y"}, kRecurrentWeights);
  CHECK(at_batch(text, {}).batch == 2);
  CHECK_THAT(at_batch(text, 4).notices.at(0), contains("axis 1 of 'x'"));
  CHECK_THAT(refusal([] { at_batch(chain("[steps, 2, 3]", {"RNN [x, w, r] y"}, kRecurrentWeights), 4); }),
             contains("--dim steps=N"));
}

}  // namespace
}  // namespace swsim::test
