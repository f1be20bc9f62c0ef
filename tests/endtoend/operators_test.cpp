// Operators with indices, ranks, heads or quantised values through the chip, at every level and on three
// chips.
#include <fmt/format.h>

#include <cmath>

#include "models/base/error.h"
#include "sim/graph/import/workload.h"
#include "sim/run/run.h"
#include "tests/support/catch.h"

namespace swsim::test {
namespace {

using Numbers = std::vector<double>;

const std::vector<std::string> kOperatorChips[] = {
    {},
    {"mesh.rows=4", "mesh.columns=4", "cpe.ldm=16KiB", "core_groups=1"},
    {"mesh.rows=2", "mesh.columns=8", "cpe.vector_lanes=8", "core_groups=3"}};

RunResult run_checked(Graph graph, Fusion fusion, const Config& config = load_config()) {
  RunResult result = run(*graph_workload(std::move(graph)),
                         {.config = config, .compile = {fusion}, .check = true, .keep_outputs = true});
  INFO(name_of(fusion) << ": " << result.check->worst);
  CHECK(result.check->passed);
  return result;
}

/// With random values, against the reference. Each chip takes one level.
void check_graph(const std::string& yaml) {
  INFO(yaml);
  static int turn = 0;
  ++turn;
  for (int chip = 0; chip < 3; ++chip) {
    run_checked(load_yaml_workload(yaml, "test.yaml").graph, kFusionLevels[(turn + chip) % 3],
                load_config("sw26010", kOperatorChips[chip]));
  }
}

Tensor real_input(const Shape& shape, const Numbers& data) {
  return {DataType::kF32, shape, data};
}

Tensor whole_input(const Shape& shape, const Numbers& data) {
  return {DataType::kInt, shape, data};
}

/// The outputs of one node on the chip. Its inputs are a, b, c and so on, and are given at run time.
std::vector<Numbers> on_chip(const std::string& op, const std::vector<Tensor>& inputs,
                             const std::string& rest = "output: y") {
  std::vector<std::string> declared;
  std::vector<std::string> names;
  for (const Tensor& input : inputs) {
    names.emplace_back(input.data.empty() ? "~" : std::string(1, static_cast<char>('a' + names.size())));
    if (input.data.empty()) continue;
    declared.push_back(fmt::format("{}: {{shape: [{}], type: {}}}", names.back(),
                                   fmt::join(input.shape, ", "), is_floating(input.type) ? "float" : "int"));
  }
  const std::string yaml = fmt::format("inputs: {{{}}}\nops: [{{op: {}, inputs: [{}], {}}}]",
                                       fmt::join(declared, ", "), op, fmt::join(names, ", "), rest);
  INFO(yaml);
  Graph graph = load_yaml_workload(yaml, "test.yaml").graph;
  for (const ValueId id : graph.inputs) {
    Value& value = graph.values[id];
    value.read = [input = inputs[value.name[0] - 'a']] { return std::make_shared<Tensor>(input); };
  }
  std::vector<Numbers> outputs;
  for (const Tensor& output : run_checked(graph, Fusion::kPrimitive).outputs) outputs.push_back(output.data);
  return outputs;
}

auto close_to(const Numbers& expected) {
  return Catch::Matchers::Approx(expected).margin(1e-6);
}

}  // namespace

TEST_CASE("gathers and scatters take negative and repeated indices") {
  const Tensor x = real_input({2, 3}, {1, 2, 3, 4, 5, 6});
  const Tensor indices = whole_input({2, 2}, {-1, 2, 0, 1});
  const Tensor updates = real_input({2, 2}, {10, 20, 30, -40});
  CHECK(on_chip("GatherElements", {x, indices}, "output: y, axis: 1")[0] == Numbers{3, 3, 4, 5});
  CHECK(on_chip("GatherND", {x, indices})[0] == Numbers{6, 2});
  const auto scattered = [&](const std::string& reduction) {
    return on_chip("ScatterElements", {x, indices, updates},
                   "output: y, axis: 1, reduction: " + reduction)[0];
  };
  CHECK(scattered("none") == Numbers{1, 2, 20, 30, -40, 6});
  CHECK(scattered("add") == Numbers{1, 2, 33, 34, -35, 6});
  CHECK(scattered("mul") == Numbers{1, 2, 600, 120, -200, 6});
  CHECK(scattered("min") == Numbers{1, 2, 3, 4, -40, 6});
  CHECK(on_chip("ScatterND", {x, indices, real_input({2}, {7, 8})})[0] == Numbers{1, 8, 3, 4, 5, 7});
  CHECK(on_chip("TensorScatter", {x, updates, whole_input({2}, {0, 5})},
                "output: y, axis: 1, mode: circular")[0] == Numbers{10, 20, 3, -40, 5, 30});
}

TEST_CASE("indexed operators pass the check on every chip") {
  const std::string reduction = GENERATE("none", "add");
  check_graph(
      "inputs: {x: [3, 37, 6], i: {shape: [3, 21, 5], type: int}, u: [3, 21, 5]}\n"
      "ops: [{op: ScatterElements, inputs: [x, i, u], output: s, axis: 1, reduction: " +
      reduction +
      "},\n"
      "      {op: GatherElements, inputs: [s, i], output: y, axis: 1}]\noutputs: [s, y]");
  // More indices than LDM holds, and then rows that are longer than it.
  for (const auto& [count, row] : {std::pair(2501, 1), {40, 33}, {3, 5003}}) {
    check_graph(
        fmt::format("inputs: {{x: [5, 7, {1}], i: {{shape: [{0}, 2], type: int}}, u: [{0}, {1}]}}\n"
                    "ops: [{{op: ScatterND, inputs: [x, i, u], output: y, reduction: {2}}}]",
                    count, row, reduction));
  }
}

TEST_CASE("computed indices pick and place values") {
  check_graph(R"(
inputs: {x: [2, 4, 9, 8]}
weights: {w: [4, 4, 1, 1]}
constants: {depth: {value: 9, type: int}, levels: [0.5, 2]}
ops:
  - {op: Conv, inputs: [x, w], output: c}
  - {op: TopK, inputs: [c], outputs: [best, at], axis: 2, k: 3}
  - {op: GatherElements, inputs: [x, at], output: picked, axis: 2}
  - {op: ScatterElements, inputs: [c, at, picked], output: placed, axis: 2}
  - {op: OneHot, inputs: [at, depth, levels], output: hot, axis: 1}
)");
}

TEST_CASE("ranking keeps the order of equal values, and puts NaN first") {
  const Tensor x = real_input({2, 4}, {3, 7, 7, -HUGE_VAL, 2, 1, 5, 1});
  CHECK(on_chip("ArgMax", {x}, "output: y, axis: 1")[0] == Numbers{1, 2});
  CHECK(on_chip("ArgMin", {x}, "output: y, axis: 1, select_last_index: 1")[0] == Numbers{3, 3});
  CHECK(on_chip("ArgMax", {real_input({3}, {1, NAN, 2})})[0] == Numbers{1});
  CHECK(on_chip("TopK", {x}, "outputs: [y, z], k: 2") == std::vector<Numbers>{{7, 7, 5, 2}, {1, 2, 2, 0}});
  CHECK(on_chip("TopK", {x}, "outputs: [y, z], k: 2, largest: 0") ==
        std::vector<Numbers>{{-HUGE_VAL, 3, 1, 1}, {3, 0, 1, 3}});
}

TEST_CASE("long lines are ranked in parts") {
  check_graph(R"(
inputs: {x: [2, 701], z: [17000]}
ops:
  - {op: Mul, inputs: [x, 40], output: wide}
  - {op: Round, inputs: [wide], output: tied}
  - {op: TopK, inputs: [tied], outputs: [a, b], k: 11}
  - {op: TopK, inputs: [tied], outputs: [c, d], k: 2, largest: 0}
  - {op: Round, inputs: [z], output: level}
  - {op: ArgMin, inputs: [level], output: e, select_last_index: 1}
)");
}

TEST_CASE("Einsum takes diagonals, sums, ellipses and chains") {
  const Tensor m = real_input({2, 2}, {1, 2, 3, 4});
  CHECK(on_chip("Einsum", {m}, "output: y, equation: ii")[0] == Numbers{5});
  CHECK(on_chip("Einsum", {m, m, m}, "output: y, equation: 'ij,jk,kl->li'")[0] == Numbers{37, 81, 54, 118});
  for (const char* equation : {"bsd,dhe->bhse", "...d,dhe->e...", "bsd,dhe->s", "bsd,xyz->zb"}) {
    check_graph(
        fmt::format("inputs: {{a: [2, 5, 8]}}\nweights: {{b: [8, 3, 4]}}\n"
                    "ops: [{{op: Einsum, inputs: [a, b], output: y, equation: '{}'}}]",
                    equation));
  }
}

TEST_CASE("attention is causal after its past, and shares keys between heads") {
  // Zero queries weigh all visible values alike.
  const Tensor queries = real_input({1, 2, 2, 1}, {0, 0, 0, 0});
  const Tensor fresh = real_input({1, 1, 2, 1}, {3, 8});
  const Tensor past = real_input({1, 1, 1, 1}, {1});
  const auto outputs =
      on_chip("Attention", {queries, fresh, fresh, {}, past, past}, "outputs: [y, k], is_causal: 1");
  CHECK_THAT(outputs[0], close_to({2, 4, 2, 4}));
  CHECK(outputs[1] == Numbers{1, 3, 8});
  const Tensor hides_a_row = real_input({2, 2}, {-HUGE_VAL, -HUGE_VAL, 0, std::log(4)});
  CHECK_THAT(on_chip("Attention", {queries, fresh, fresh, hides_a_row})[0], close_to({0, 7, 0, 7}));
}

TEST_CASE("the batch is followed through heads and labels") {
  const Workload workload = load_yaml_workload(R"(
inputs: {x: [1, 2, 3, 4]}
weights: {cos: [1, 3, 2], sin: [1, 3, 2], w: [2, 4, 5]}
ops:
  - {op: RotaryEmbedding, inputs: [x, cos, sin], output: q}
  - {op: Attention, inputs: [q, q, x], output: a, is_causal: 1}
  - {op: Einsum, inputs: [a, w], output: y, equation: 'bhsd,hde->bse'}
)",
                                               "test.yaml", {.batch = 3});
  CHECK(run_checked(workload.graph, Fusion::kPrimitive).outputs[0].shape == Shape{3, 3, 5});
}

TEST_CASE("rotary embedding turns halves or neighbours") {
  const std::vector<Tensor> quarter_turn = {real_input({1, 1, 1, 5}, {1, 2, 3, 4, 5}),
                                            real_input({1, 1, 2}, {0, 0}), real_input({1, 1, 2}, {1, 1})};
  CHECK(on_chip("RotaryEmbedding", quarter_turn, "output: y, rotary_embedding_dim: 4")[0] ==
        Numbers{-3, -4, 1, 2, 5});
  CHECK(on_chip("RotaryEmbedding", quarter_turn, "output: y, rotary_embedding_dim: 4, interleaved: 1")[0] ==
        Numbers{-2, 1, -4, 3, 5});
}

TEST_CASE("ONNX Runtime's attention appends to each sequence's own cache") {
  const std::string yaml = R"(
inputs: {q: [2, 1, 32], k: [2, 1, 16], v: [2, 1, 16], keys: [2, 2, 6, 8], values: [2, 2, 6, 8], last: {shape: [2], type: int}}
weights: {cos: [7, 4], sin: [7, 4]}
constants: {total: {value: 7, type: int}}
ops:
  - {op: com.microsoft.GroupQueryAttention, inputs: [q, k, v, keys, values, last, total, cos, sin], outputs: [y, pk, pv],
     num_heads: 4, kv_num_heads: 2, do_rotary: 1}
)";
  check_graph(yaml);
  const Tensor projection = real_input({1, 3}, {0, 1, 2});
  const std::vector<Tensor> padded = {real_input({1, 3, 1}, {1, 2, 50}), projection,
                                      real_input({3}, {0, 0, 1}), whole_input({1}, {2})};
  CHECK_THAT(on_chip("com.microsoft.Attention", padded, "output: y, num_heads: 1")[0], close_to({4, 4, 4}));
}

TEST_CASE("ONNX Runtime's fused operators are unfused at the level none") {
  const Workload workload = load_yaml_workload(R"(
inputs: {x: [1, 4, 6, 6], z: [1, 8, 4, 4]}
weights: {w: [8, 4, 3, 3], b: [8]}
ops: [{op: com.microsoft.FusedConv, inputs: [x, w, b, z], output: y, activation: Clip, activation_params: [0, 0.5]}]
)",
                                               "test.yaml");
  CHECK_THAT(workload.notices.at(0), contains("expanded") && contains("FusedConv"));
  const RunResult unfused = run_checked(workload.graph, Fusion::kNone);
  CHECK(unfused.kernels.size() == 3);
  CHECK(std::ranges::min(unfused.outputs[0].data) == 0);
  CHECK(std::ranges::max(unfused.outputs[0].data) == 0.5);
  CHECK(run_checked(workload.graph, Fusion::kOperator).kernels.size() == 1);
}

TEST_CASE("quantising rounds FP32 quotients to even, and saturates") {
  // In FP32, 0.35 / 0.1 is exactly 3.5 and 0.85 / 0.1 is 8.5, which they are not in FP64.
  const Tensor x = real_input({6}, {0.35, 0.85, -0.25, 0.26, 99, -99});
  CHECK(on_chip("QuantizeLinear", {x, real_input({}, {0.1}), whole_input({}, {5})},
                "output: y, output_dtype: 3")[0] == Numbers{9, 13, 3, 8, 127, -128});
  CHECK(on_chip("DynamicQuantizeLinear", {real_input({3}, {-10, 1, 500})}, "outputs: [y, s, z]") ==
        std::vector<Numbers>{{0, 5, 255}, {2}, {5}});
}

TEST_CASE("interpolation between integers truncates, and keeps a flat stretch") {
  const auto resized =
      on_chip("Resize", {whole_input({3}, {7, 7, 11})},
              "output: y, mode: linear, sizes: [7], coordinate_transformation_mode: align_corners");
  CHECK(resized[0] == Numbers{7, 7, 7, 7, 8, 9, 11});
}

TEST_CASE("a quantised LSTM is the real one where quantising loses nothing") {
  const Tensor x = real_input({2, 1, 1}, {1, -0.5});
  const Numbers weights{1, 2, -1, 1};
  const Tensor one = real_input({1}, {1});
  const Tensor matrix = whole_input({1, 1, 4}, weights);
  const auto quantised =
      on_chip("com.microsoft.DynamicQuantizeLSTM", {x, matrix, matrix, {}, {}, {}, {}, {}, one, {}, one},
              "output: y, hidden_size: 1");
  const auto real = on_chip("LSTM", {x, real_input({1, 4, 1}, weights), real_input({1, 4, 1}, weights)});
  CHECK_THAT(quantised[0], close_to(real[0]));
}

TEST_CASE("sums of integers are exact past FP32's range") {
  const Tensor all = whole_input({1001}, Numbers(1001, 255));
  CHECK(on_chip("MatMulInteger", {all, all, whole_input({}, {2})})[0] == Numbers{1001 * 253 * 255});
}

TEST_CASE("a quantised network keeps every integer at every level") {
  check_graph(R"(
inputs: {x: [1, 4, 12, 12]}
weights: {w: {shape: [8, 4, 3, 3], type: int}, scales: [8], v: [8, 8, 1, 1], gain: [8, 1, 1]}
constants: {zero: {value: 120, type: int}, none: {value: 0, type: int}}
ops:
  - {op: QuantizeLinear, inputs: [x, 0.01, zero], output: q}
  - {op: QLinearConv, inputs: [q, 0.01, zero, w, scales, none, 0.05, zero], output: c, pads: [1, 1, 1, 1]}
  - {op: MaxPool, inputs: [c], output: p, kernel_shape: [2, 2]}
  - {op: DequantizeLinear, inputs: [p, 0.05, zero], output: d}
  - {op: Conv, inputs: [d, v], output: e}
  - {op: Mul, inputs: [e, gain], output: f}
  - {op: Sigmoid, inputs: [f], output: g}
  - {op: QuantizeLinear, inputs: [g, 0.00002, none], output: y, output_dtype: 4}
)");
}

TEST_CASE("a short sequence ends early, and starts late in reverse") {
  const std::vector<Tensor> running_sum = {real_input({3, 2, 1}, {1, 10, 2, 20, 4, 40}),
                                           real_input({1, 1, 1}, {1}),
                                           real_input({1, 1, 1}, {1}),
                                           {},
                                           whole_input({2}, {3, 2})};
  CHECK(on_chip("RNN", running_sum, "outputs: [y, h], activations: [Relu]") ==
        std::vector<Numbers>{{1, 10, 3, 30, 7, 0}, {7, 30}});
  CHECK(on_chip("RNN", running_sum, "outputs: [y, h], activations: [Relu], direction: reverse") ==
        std::vector<Numbers>{{7, 30, 6, 20, 4, 0}, {7, 30}});
  check_graph(
      "inputs: {x: [3, 5, 4], n: {shape: [5], type: int}, h: [2, 5, 6]}\nweights: {w: [2, 24, 4], r: [2, 24, "
      "6]}\n"
      "ops: [{op: LSTM, inputs: [x, w, r, ~, n, h], outputs: [y, last, cell], direction: bidirectional}]");
}

TEST_CASE("filters and grids sample between pixels") {
  // Half way between pixels, the cubic's weights are -3/32, 19/32, 19/32 and -3/32.
  CHECK_THAT(on_chip("Resize", {real_input({4}, {0, 32, 0, 0})}, "output: y, mode: cubic, sizes: [2]")[0],
             close_to({19, -3}));
  for (const char* form : {"mode: cubic, antialias: 1", "mode: linear, antialias: 1, exclude_outside: 1"})
    check_graph(
        fmt::format("inputs: {{x: [1, 4, 19, 9]}}\nops: [{{op: Resize, inputs: [x], output: y, sizes: [1, 4, "
                    "7, 14], {}}}]",
                    form));
  for (const char* form : {"mode: cubic, padding_mode: reflection", "mode: nearest, align_corners: 1"}) {
    check_graph(fmt::format(
        "inputs: {{x: [2, 3, 5, 4], g: [2, 3, 6, 2]}}\nops: [{{op: Mul, inputs: [g, 3], output: far}},\n"
        "  {{op: GridSample, inputs: [x, far], output: y, {}}}]",
        form));
  }
}

}  // namespace swsim::test
