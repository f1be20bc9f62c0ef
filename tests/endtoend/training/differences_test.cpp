// Gradients from the chip against finite differences of the reference evaluation, in FP64.
#include <fmt/format.h>

#include "sim/graph/import/workload.h"
#include "sim/graph/training/differences.h"
#include "sim/graph/values.h"
#include "tests/endtoend/training/steps.h"
#include "tests/support/catch.h"
#include "tests/support/samples/random_graph.h"

namespace swsim::test {
namespace {

const std::vector<std::string> kChips[] = {
    {"mesh.rows=4", "mesh.columns=4", "cpe.ldm=16KiB", "core_groups=2"},
    {},
    {"mesh.rows=2", "mesh.columns=8", "cpe.vector_lanes=8", "core_groups=3"}};

/// Why the check fails, or nothing. `turn` chooses the chip, the level and the optimizer.
std::string fault_of(const std::string& folder, const std::string& yaml, unsigned turn) {
  StepFiles step(folder, yaml);
  step.request.shape.dtype = DataType::kF64;
  step.request.config = load_config("sw26010", kChips[turn / 3 % 3]);
  step.request.compile.fusion = kFusionLevels[turn % 3];
  step.request.check = true;
  step.training().optimizer = static_cast<Optimizer>(turn % 4);
  try {
    const CheckResult check = run(step.request).check.value_or(CheckResult{.passed = false});
    return check.passed && check.gradients ? "" : "the check fails: " + check.worst;
  } catch (const std::exception& error) {
    return error.what();
  }
}

/// Each case has the shapes of its weights a, b, c..., which are the node's inputs unless it lists others.
void check_operators(const std::string& folder,
                     const std::vector<std::pair<std::string, std::string>>& cases) {
  unsigned turn = seeds(1)[0];
  for (const auto& [shapes, node] : cases) {
    std::vector<std::string> names;
    std::vector<std::string> weights;
    for (std::size_t at = shapes.find('['); at != std::string::npos; at = shapes.find('[', at + 1)) {
      names.emplace_back(1, static_cast<char>('a' + names.size()));
      weights.push_back(names.back() + ": " + shapes.substr(at, shapes.find(']', at) + 1 - at));
    }
    const bool lists = node.find("inputs:") != std::string::npos;
    const bool names_outputs = node.find("outputs:") != std::string::npos;
    const std::string yaml = fmt::format(
        "inputs: {{i: {{shape: [3, 4], type: int}}}}\nweights: {{{}}}\n"
        "constants: {{rows: {{value: [[2], [0], [2]], type: int}}, lengths: {{value: [2, 4, 1], type: "
        "int}},\n"
        "            zeros: [[1, 0, 1, 1], [0, 1, 0, 1], [1, 1, 1, 1]]}}\n"
        "ops: [{{op: {}{}{}}}]\noutputs: [y]\n",
        fmt::join(weights, ", "), node, lists ? "" : fmt::format(", inputs: [{}]", fmt::join(names, ", ")),
        names_outputs ? "" : ", output: y");
    const std::string fault = fault_of(folder, yaml, turn++);
    CAPTURE(shapes, node, turn, fault);
    CHECK(fault.empty());
  }
}

}  // namespace

TEST_CASE("element-wise operators have the slopes of their reference") {
  std::vector<std::pair<std::string, std::string>> cases;
  for (const char* op : {"Abs",
                         "Acos",
                         "Asin",
                         "Asinh",
                         "Atan",
                         "Atanh",
                         "Celu",
                         "Cos",
                         "Cosh",
                         "Elu",
                         "Erf",
                         "Exp",
                         "Floor",
                         "Gelu",
                         "HardSigmoid",
                         "HardSwish",
                         "LeakyRelu",
                         "Log",
                         "Mish",
                         "Neg",
                         "Reciprocal",
                         "Relu",
                         "Selu",
                         "Sigmoid",
                         "Sign",
                         "Silu",
                         "Sin",
                         "Sinh",
                         "Softplus",
                         "Softsign",
                         "Sqrt",
                         "Swish",
                         "Tan",
                         "Tanh",
                         "Shrink",
                         "Identity",
                         "Gelu, approximate: tanh",
                         "Clip, min: -0.3, max: 0.4",
                         "ThresholdedRelu, alpha: 0.1",
                         "Dropout, ratio: 0.3",
                         "Mul, inputs: [a, a]",
                         "Pow, inputs: [a, 3]",
                         "Pow, inputs: [a, 2]"}) {
    cases.emplace_back("[5, 7]", op);
  }
  for (const char* op : {"Add", "Sub", "Mul", "Div", "Pow", "Max", "Min", "Mean", "PRelu", "Mod, fmod: 1"})
    cases.emplace_back("[3, 5, 7] [5, 1]", op);
  check_operators("maps", cases);
}

TEST_CASE("reductions, scans and normalisations have the slopes of their reference") {
  std::vector<std::pair<std::string, std::string>> cases = {
      {"[4, 8, 5, 6] [8] [8] [8] [8]", "BatchNormalization"},
      {"[9, 5] [5] [5] [5] [5]", "BatchNormalization"},
      {"[2, 8, 5, 6] [8] [8]", "InstanceNormalization"},
      {"[2, 12, 5, 3] [12] [12]", "GroupNormalization, num_groups: 2"},
      {"[2, 5, 18] [18] [18]", "LayerNormalization"},
      {"[2, 5, 18] [18]", "RMSNormalization"},
      {"[2, 7, 3, 4]", "LRN, size: 4, alpha: 0.5"},
      {"[2, 4, 3, 4]", "MeanVarianceNormalization"},
      {"[2, 4, 3, 4]", "GlobalMaxPool"},
      {"[2, 4, 3, 4]", "GlobalAveragePool"},
      {"[3, 4]", "Mul, inputs: [a, zeros], output: z}, {op: ReduceProd, axes: [1], inputs: [z]"},
      {"[3, 4]", "Mul, inputs: [a, zeros], output: z}, {op: CumProd, axis: 1, inputs: [z]"},
      {"[3, 9, 5]", "CumSum, axis: 1, exclusive: 1, reverse: 1"},
      {"[3, 9, 5]", "CumMax, axis: 1"},
      {"[3, 20]", "TopK, k: 4, outputs: [y, where]"},
      {"[3, 20]", "LpNormalization"},
      {"[3, 9, 5]", "Softmax, axis: 1"},
      {"[3, 9, 5]", "LogSoftmax"},
      {"[3, 5, 4] [5]", "SoftmaxCrossEntropyLoss, ignore_index: 1, inputs: [a, i, b]"},
      {"[3, 5, 4]", "NegativeLogLikelihoodLoss, reduction: none, inputs: [a, i]"}};
  for (const char* op : {"Sum", "Mean", "Max", "Min", "Prod", "L1", "L2", "LogSum", "LogSumExp", "SumSquare"})
    cases.emplace_back("[3, 4, 5]", fmt::format("Reduce{}, axes: [0, 2]", op));
  check_operators("sums", cases);
}

TEST_CASE("convolutions, pools and products have the slopes of their reference") {
  check_operators(
      "windows",
      {{"[3, 8, 9, 7] [12, 8, 3, 3] [12]", "Conv, pads: [1, 1, 1, 1]"},
       {"[2, 8, 10, 9] [8, 8, 3, 3]", "Conv, pads: [1, 1, 1, 1], strides: [2, 2]"},
       {"[2, 8, 10, 9] [16, 8, 1, 1]", "Conv, strides: [2, 2]"},
       {"[1, 3, 17, 16] [5, 3, 3, 2]", "Conv, strides: [2, 3], dilations: [3, 2], pads: [4, 0, 1, 2]"},
       {"[2, 4, 6, 6] [4, 4, 2, 1]", "Conv, pads: [3, 2, 3, 2]"},
       {"[2, 12, 7, 7] [6, 4, 3, 3]", "Conv, group: 3, strides: [1, 2]"},
       {"[2, 8, 9, 9] [8, 1, 3, 3] [8]", "Conv, group: 8, pads: [1, 1, 1, 1]"},
       {"[2, 4, 9, 10] [8, 1, 3, 3]", "Conv, group: 4, pads: [1, 1, 1, 1], strides: [2, 2]"},
       {"[2, 3, 8, 8] [8, 3, 4, 4]", "Conv, strides: [4, 4]"},
       {"[2, 3, 21] [4, 3, 5]", "Conv, dilations: [2]"},
       {"[2, 2, 5, 6, 5] [3, 2, 3, 2, 3]", "Conv, strides: [2, 2, 1]"},
       {"[8, 8, 64, 64] [4, 8, 3, 3]", "Conv, pads: [1, 1, 1, 1]"},
       {"[2, 8, 6, 6] [8, 8, 3, 3]", "Conv, pads: [1, 1, 1, 1], schedule: {plan: winograd}"},
       {"[2, 4, 5, 4] [4, 3, 3, 4] [6]", "ConvTranspose, strides: [2, 2], pads: [1, 1, 0, 1], group: 2"},
       {"[2, 8, 8, 8]", "MaxPool, kernel_shape: [2, 2], strides: [2, 2]"},
       {"[2, 8, 9, 10]", "MaxPool, kernel_shape: [3, 3], strides: [2, 2], pads: [1, 1, 1, 1]"},
       {"[2, 3, 9, 10]", "MaxPool, kernel_shape: [3, 2], strides: [1, 3], dilations: [2, 1], ceil_mode: 1"},
       {"[1, 4, 7, 7]",
        "MaxPool, kernel_shape: [3, 3], inputs: [a], output: p}, {op: MaxPool, kernel_shape: [3, 3], inputs: "
        "[p]"},
       {"[2, 8, 9, 10]", "AveragePool, kernel_shape: [3, 3], strides: [2, 2], pads: [1, 1, 1, 1]"},
       {"[2, 4, 8, 9]", "AveragePool, kernel_shape: [2, 2], strides: [2, 2]"},
       {"[2, 4, 8, 9]", "LpPool, kernel_shape: [2, 3]"},
       {"[7, 9] [9, 5]", "MatMul"},
       {"[2, 3, 7, 9] [9, 5]", "MatMul"},
       {"[2, 1, 7, 9] [3, 9, 5]", "MatMul"},
       {"[9] [2, 9, 5]", "MatMul"},
       {"[7, 9] [9]", "MatMul"},
       {"[9, 7] [5, 9] [5]", "Gemm, transA: 1, transB: 1, alpha: 0.5, beta: 2"},
       {"[2, 5, 3, 4] [2, 6, 3, 4]", "Einsum, equation: 'bqhd,bkhd->bhqk'"},
       {"[4, 4, 3]", "Einsum, equation: 'iij->ji'"},
       {"[2, 4, 6, 8] [2, 2, 6, 8] [2, 2, 6, 8]", "Attention, is_causal: 1"},
       {"[4, 3, 5] [2, 24, 5] [2, 24, 6] [2, 48]", "LSTM, direction: bidirectional"},
       {"[4, 3, 5] [1, 24, 5] [1, 24, 6] [1, 3, 6] [1, 3, 6] [1, 18]",
        "LSTM, inputs: [a, b, c, ~, lengths, d, e, f], outputs: [~, ~, y]"},
       {"[4, 3, 5] [1, 18, 5] [1, 18, 6] [1, 36]", "GRU, linear_before_reset: 1"},
       {"[4, 3, 5] [1, 18, 5] [1, 18, 6]", "GRU, direction: reverse"},
       {"[4, 3, 5] [1, 6, 5] [1, 6, 6]", "RNN"}});
}

TEST_CASE("operators that move data have the slopes of their reference") {
  std::vector<std::pair<std::string, std::string>> cases = {
      {"[3, 4, 5]", "Transpose, perm: [2, 0, 1]"},
      {"[9, 11]", "Slice, starts: [7, 1], ends: [0, 10], steps: [-3, 2]"},
      {"[3, 1, 5]", "Expand, shape: [2, 3, 4, 5]"},
      {"[3, 5]", "Tile, repeats: [2, 3]"},
      {"[3, 5] [3, 2]", "Concat, axis: 1"},
      {"[3, 9]",
       "Split, axis: 1, split: [2, 3, 4], inputs: [a], outputs: [p, q, r]}, {op: Concat, axis: 1, inputs: "
       "[r, p], output: "
       "y"},
      {"[2, 8, 3, 3]", "DepthToSpace, blocksize: 2"},
      {"[2, 2, 4, 6]", "SpaceToDepth, blocksize: 2"},
      {"[2, 5, 5]", "Trilu"},
      {"[2, 2, 5, 8] [1, 5, 3] [1, 5, 3]", "RotaryEmbedding, rotary_embedding_dim: 6"},
      {"[3, 4] [1]", "Pad, pads: [1, 2, 0, 1], inputs: [a, ~, b]"},
      {"[7, 6]", "Gather, inputs: [a, i]"},
      {"[2, 7, 3]", "Gather, axis: 1, inputs: [a, i]"},
      {"[3, 6]", "GatherElements, axis: 1, inputs: [a, i]"},
      {"[4, 6]", "GatherND, inputs: [a, rows]"},
      {"[3, 6] [3, 4]", "ScatterElements, axis: 1, reduction: add, inputs: [a, i, b]"},
      {"[3, 6] [3, 1]", "ScatterElements, axis: 1, inputs: [a, rows, b]"},
      {"[3, 6] [3, 4]", "ScatterElements, axis: 1, reduction: max, inputs: [a, i, b]"},
      {"[4, 6] [3, 6]", "ScatterND, reduction: mul, inputs: [a, rows, b]"},
      {"[2, 3, 5, 6] [2, 4, 3, 2]", "GridSample"},
      {"[1, 4, 5, 6]", "Resize, sizes: [1, 4, 10, 12]"},
      {"[1, 4, 5, 6]", "Resize, sizes: [1, 4, 10, 15], mode: linear"},
      {"[1, 2, 9, 11]",
       "Resize, sizes: [1, 2, 4, 13], mode: cubic, coordinate_transformation_mode: align_corners"}};
  for (const char* mode : {"constant", "reflect", "edge", "wrap"})
    cases.emplace_back("[2, 4, 5, 6]", fmt::format("Pad, pads: [0, 0, 2, 1, 0, 0, 1, 3], mode: {}", mode));
  check_operators("moves", cases);
}

TEST_CASE("random graphs have the slopes of their reference") {
  unsigned trained = 0;
  const std::vector<unsigned> numbers = seeds(24);
  for (const unsigned seed : numbers) {
    const auto graph = [&](int steps) { return random_graph(5'000'000 + seed, steps); };
    const auto fault_within = [&](int steps) {
      const std::string fault = fault_of("random", graph(steps), seed);
      const bool untrainable =
          fault.ends_with("no floating weight") || fault.ends_with("so it has no gradient");
      trained += fault.empty() && steps == kAllSteps ? 1 : 0;
      return untrainable ? "" : fault;
    };
    if (fault_within(kAllSteps).empty()) continue;
    int steps = 1;
    while (fault_within(steps).empty()) ++steps;
    FAIL_CHECK("seed " << seed << ": " << fault_within(steps) << "\n" << graph(steps));
  }
  CHECK(2 * trained >= numbers.size());
}

TEST_CASE("finite differences catch a gradient with one wrong element") {
  const std::string yaml =
      "dtype: f64\ninputs: {x: [4, 6]}\nweights: {w: [6, 5]}\nops: [{op: MatMul, inputs: [x, w], output: y}]";
  StepFiles files("wrong", yaml);
  std::vector<Tensor> outputs = run(files.request).outputs;
  const Workload step = load_yaml_workload(yaml, "model.yaml", {.training = files.training()});
  const auto error = [&] {
    return check_slopes(step.graph, step.step.value_or(TrainingStep{}), make_value_source(step.graph),
                        outputs, 1e-7)
        .error;
  };
  CHECK(error() < 1e-7);
  outputs[1].data[7] *= 1.01;
  CHECK(error() > 1e-5);
}

}  // namespace swsim::test
