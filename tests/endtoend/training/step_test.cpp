// Whole steps: against PyTorch, by hand, and over time.
#include <fmt/format.h>

#include <cmath>

#include "sim/graph/tensor_error.h"
#include "tests/endtoend/training/steps.h"
#include "tests/support/catch.h"

namespace swsim::test {
namespace {

using Numbers = std::vector<double>;

Tensor reals(const Shape& shape, const Numbers& data) {
  return {DataType::kF32, shape, data};
}

/// The gradient by the weight `a` of the sum of a node's output.
Numbers slopes_at(const std::string& node, const Tensor& a) {
  StepFiles step("slopes", fmt::format("weights: {{a: [{}]}}\nops:\n  - {{op: {}, inputs: [a], output: y}}\n"
                                       "  - {{op: ReduceSum, inputs: [y], output: sum, keepdims: 0}}\n",
                                       fmt::join(a.shape, ", "), node));
  step.training().loss.reset();
  step.give("a", a);
  return outputs_by_name(run(step.request)).at("gradients/a").data;
}

void take_next(StepFiles& step, const Tensors& outputs) {
  for (const auto& [name, tensor] : outputs) {
    if (name.starts_with("next/")) step.give(name.substr(5), tensor);
  }
  ++step.training().step;
}

std::vector<std::string> launches_of(const RunResult& result) {
  std::vector<std::string> launches;
  launches.reserve(result.kernels.size());
  for (const KernelResult& kernel : result.kernels)
    launches.push_back(fmt::format("{} {}", kernel.report.phase, fmt::join(kernel.report.ops, "+")));
  return launches;
}

const char* const kTwoLayers = R"(
dims: {batch: 2, channels: 8, size: 8}
inputs: {x: [batch, channels, size, size]}
weights: {w1: [channels, channels, 3, 3], w2: [channels, channels, 3, 3]}
ops:
  - {op: Conv, inputs: [x, w1], output: h, pads: [1, 1, 1, 1]}
  - {op: Relu, inputs: [h], output: r}
  - {op: Conv, inputs: [r, w2], output: y, pads: [1, 1, 1, 1]}
)";

}  // namespace

TEST_CASE("the shared steps give PyTorch's loss and gradients at every level") {
  const std::string name = GENERATE("resnet", "gpt", "lstm");
  const auto folder = shared_path("workloads/training/" + name);
  if (!folder) return;
  RunRequest request{.workload = *folder + "/model.onnx", .config = load_config(), .keep_outputs = true};
  request.shape.training = {.loss = name == "lstm" ? Loss::kMeanSquaredError : Loss::kCrossEntropy};
  Tensors expected = {{"loss", read_tensor_file(*folder + "/loss.npy")}};
  for (const auto& file : std::filesystem::recursive_directory_iterator(*folder)) {
    const std::string stem = file.path().stem();
    if (file.path().parent_path().filename() == "gradients")
      expected["gradients/" + stem] = read_tensor_file(file.path());
    if (stem.starts_with("input_")) request.shape.inputs[stem.substr(6)] = file.path();
  }
  for (const Fusion fusion : kFusionLevels) {
    request.compile.fusion = fusion;
    Tensors outputs = outputs_by_name(run(request));
    std::erase_if(outputs, [](const auto& entry) { return entry.first.starts_with("next/"); });
    CHECK(outputs.size() == expected.size());
    double worst = 0;
    for (const auto& [file, tensor] : expected) {
      const TensorError error = tensor_error(outputs.at(file), tensor);
      worst = std::max(worst, error.absolute / error.scale);
      INFO(name << " at " << name_of(fusion) << ": " << file);
      CHECK(error.absolute <= 1e-4 * error.scale);
    }
    fmt::print("{} at {}: at most {:.1e} of a gradient's largest value\n", name, name_of(fusion), worst);
  }
}

TEST_CASE("twenty steps through the chip lower the loss") {
  StepFiles step("twenty", R"(
inputs: {x: [8, 4, 6, 6]}
weights: {w: [8, 4, 3, 3], scale: [8], bias: [8], mean: [8], variance: [8], fc: [32, 5]}
ops:
  - {op: Conv, inputs: [x, w], output: c}
  - {op: BatchNormalization, inputs: [c, scale, bias, mean, variance], output: n}
  - {op: Relu, inputs: [n], output: r}
  - {op: MaxPool, inputs: [r], output: p, kernel_shape: [2, 2], strides: [2, 2]}
  - {op: Flatten, inputs: [p], output: f}
  - {op: MatMul, inputs: [f, fc], output: y}
)");
  step.request.config = load_config("sw26010", {"core_groups=2", "mesh.rows=2", "mesh.columns=2"});
  step.request.compile.fusion = Fusion::kOperator;
  const Optimizer optimizer = GENERATE(Optimizer::kSgd, Optimizer::kMomentum, Optimizer::kAdam);
  step.training() = {.optimizer = optimizer, .rate = optimizer == Optimizer::kSgd ? 0.1 : 0.02};
  Numbers losses;
  while (losses.size() < 20) {
    const Tensors outputs = outputs_by_name(run(step.request));
    losses.push_back(outputs.at("loss").data[0]);
    take_next(step, outputs);
  }
  fmt::print("the loss falls from {:.3f} to {:.3f}\n", losses.front(), losses.back());
  CHECK(losses.back() < losses.front() / 4);
}

TEST_CASE("two steps of each optimizer move a weight as worked out by hand") {
  // The loss is w squared, so the gradient is 2 w. At a rate of 0.1, from 1:
  const auto [optimizer, second] = GENERATE(table<Optimizer, double>(
      {{Optimizer::kSgd, 0.8 - 0.16},
       {Optimizer::kMomentum, 0.8 - 0.1 * (0.9 * 2 + 1.6)},
       {Optimizer::kAdam, 0.9 - 0.1 * (0.36 / 0.19) / std::sqrt((0.999 * 0.004 + 0.00324) / 0.001999)}}));
  StepFiles step("optimizers",
                 "weights: {w: [1]}\nops: [{op: Identity, inputs: [w], output: v}, {op: Neg, inputs: [w], "
                 "output: y}]\noutputs: [y]");
  step.training() = {.loss = Loss::kMeanSquaredError, .optimizer = optimizer, .rate = 0.1};
  step.give("w", reals({1}, {1}));
  step.give("target", reals({1}, {0}));
  take_next(step, outputs_by_name(run(step.request)));
  CHECK(outputs_by_name(run(step.request)).at("next/w").data[0] == Approx(second).epsilon(1e-6));
}

TEST_CASE(
    "BatchNormalization uses the batch's statistics, even far from zero, and updates the running ones") {
  StepFiles step("statistics", R"(
inputs: {x: [4, 1]}
weights: {scale: [1], bias: [1], mean: [1], variance: [1]}
ops: [{op: BatchNormalization, inputs: [x, scale, bias, mean, variance], output: y, epsilon: 0, momentum: 0.75}]
)");
  step.give("x", reals({4, 1}, {4094, 4094, 4098, 4098}));
  step.give("target", reals({4, 1}, {0, 0, 0, 0}));
  for (const char* name : {"scale", "variance"}) step.give(name, reals({1}, {1}));
  for (const char* name : {"bias", "mean"}) step.give(name, reals({1}, {0}));
  const Tensors outputs = outputs_by_name(run(step.request));
  CHECK(outputs.at("loss").data == Numbers{1});
  CHECK(outputs.at("next/mean").data == Numbers{1024});
  CHECK(outputs.at("next/variance").data == Numbers{1.75});
  CHECK(outputs.at("gradients/scale").data[0] == Approx(2));
  CHECK(!outputs.contains("gradients/mean"));
}

TEST_CASE("Dropout drops its share of each row and column, and others in each step") {
  constexpr int kSize = 200;
  StepFiles step("dropout", R"(
weights: {a: [200, 200]}
ops:
  - {op: Dropout, inputs: [a], output: y, ratio: 0.2}
  - {op: ReduceSum, inputs: [y], output: sum, keepdims: 0}
)");
  step.training().loss.reset();
  const Numbers first = outputs_by_name(run(step.request)).at("gradients/a").data;
  ++step.training().step;
  const Numbers second = outputs_by_name(run(step.request)).at("gradients/a").data;
  Numbers rows(kSize);
  Numbers columns(kSize);
  double both = 0;
  for (int i = 0; i < kSize * kSize; ++i) {
    REQUIRE((first[i] == 0 || first[i] == 1.25));
    rows[i / kSize] += first[i] == 0 ? 1 : 0;
    columns[i % kSize] += first[i] == 0 ? 1 : 0;
    both += first[i] == 0 && second[i] == 0 ? 1 : 0;
  }
  // Four standard deviations.
  for (const Numbers& counts : {rows, columns}) {
    for (const double count : counts) CHECK(count == Approx(40).margin(23));
  }
  CHECK(both == Approx(0.04 * kSize * kSize).margin(160));
}

TEST_CASE("kinks, ties and large inputs have PyTorch's slopes") {
  const Tensor line = reals({3}, {-2, 0, 2});
  CHECK(slopes_at("Relu", line) == Numbers{0, 0, 1});
  CHECK(slopes_at("Clip, min: 0, max: 1", line) == Numbers{0, 1, 0});
  CHECK(slopes_at("Abs", line) == Numbers{-1, 0, 1});
  CHECK(slopes_at("LeakyRelu, alpha: 0.25", line) == Numbers{0.25, 0.25, 1});
  CHECK(slopes_at("Softplus", line)[1] == Approx(0.5));
  CHECK(slopes_at("ReduceL2", reals({2}, {0, 0})) == Numbers{0, 0});
  CHECK(slopes_at("ReduceMax", reals({3}, {5, 1, 5})) == Numbers{0.5, 0, 0.5});
  CHECK(slopes_at("ReduceProd", reals({3}, {5, 0, 3})) == Numbers{0, 15, 0});
  CHECK(slopes_at("CumProd, axis: 0", reals({4}, {2, 0, 3, 0})) == Numbers{1, 8, 0, 0});
  CHECK(slopes_at("MaxPool, kernel_shape: [3]", reals({1, 1, 5}, {1, 7, 7, 7, 7})) == Numbers{0, 2, 1, 0, 0});
  for (const char* op :
       {"Sigmoid", "Tanh", "Silu", "Gelu", "Gelu, approximate: tanh", "Elu", "Mish", "Softplus"}) {
    const Numbers slopes = slopes_at(op, reals({2}, {-1000, 1000}));
    const bool saturates = op == std::string("Sigmoid") || op == std::string("Tanh");
    CAPTURE(op);
    CHECK(slopes[0] == Approx(0).margin(1e-6));
    CHECK(slopes[1] == Approx(saturates ? 0 : 1).margin(1e-6));
  }
}

TEST_CASE("none has a launch for each gradient, and operator joins element-wise work and the update") {
  using Launches = std::vector<std::string>;
  StepFiles step("launches", kTwoLayers);
  step.request.compile.fusion = Fusion::kNone;
  const RunResult unfused = run(step.request);
  CHECK(launches_of(unfused) == Launches{"forward Conv", "forward Relu", "forward Conv",
                                         "forward MeanSquaredError", "backward MeanSquaredErrorGrad",
                                         "backward ConvGrad", "backward ConvGrad", "update Sgd",
                                         "backward ReluGrad", "backward ConvGrad", "update Sgd"});
  CHECK(unfused.macs == 5 * (2 * 8 * 8 * 8) * (8 * 9));
  step.request.compile.fusion = Fusion::kOperator;
  const Launches fused = launches_of(run(step.request));
  CHECK(std::ranges::count(fused, "update ConvGrad+Sgd") == 2);
  CHECK(std::ranges::count(fused, "backward ConvGrad+ReluGrad") == 1);

  step.training().frozen = {"*1"};
  CHECK(run(step.request).macs == 3 * unfused.macs / 5);
}

TEST_CASE("a recurrence's steps share one product for the gradient of each gate's weights") {
  StepFiles step("recurrence", R"(
inputs: {x: [12, 4, 8]}
weights: {w: [1, 64, 8], r: [1, 64, 16]}
ops: [{op: LSTM, inputs: [x, w, r], output: y}]
)");
  step.request.compile.fusion = Fusion::kNone;
  // Two for each step, and a few for the weights.
  CHECK(std::ranges::count(launches_of(run(step.request)), "backward LSTMGrad") <= 2 * 12 + 7);
}

TEST_CASE("a model's own loss is one node, with the value that it has in inference") {
  const std::string loss = GENERATE("SoftmaxCrossEntropyLoss, inputs: [z, labels]",
                                    "SoftmaxCrossEntropyLoss, inputs: [z, labels, classes], ignore_index: 2",
                                    "NegativeLogLikelihoodLoss, inputs: [z, labels, classes], reduction: sum",
                                    "ReduceMean, inputs: [z], keepdims: 0");
  CAPTURE(loss);
  StepFiles step("own",
                 "inputs: {x: [8, 6], labels: {shape: [8], type: int}}\nweights: {w: [6, 5], classes: [5]}\n"
                 "ops: [{op: MatMul, inputs: [x, w], output: z}, {output: y, op: " +
                     loss + "}]\n");
  step.give("classes", reals({5}, {1, 2, 3, 4, 5}));
  step.training().loss.reset();
  step.request.compile.fusion = Fusion::kNone;
  step.request.check = true;
  const RunResult result = run(step.request);
  CHECK(!result.check_failed());
  CHECK(result.batch == 8);
  CHECK(result.kernels.size() <= 5);
  CHECK(result.output_names == std::vector<std::string>{"loss", "gradients/w", "next/w"});
  step.request.shape.batch = 24;
  CHECK(run(step.request).macs == 3 * result.macs);
  step.request.shape.batch.reset();
  step.request.shape.training.reset();
  CHECK(run(step.request).outputs[0].data[0] == Approx(result.outputs[0].data[0]).epsilon(1e-6));
}

TEST_CASE("a final Softmax is not applied twice, even behind a reshape") {
  const auto loss_of = [](const std::string& ending) {
    StepFiles step(
        "softmax",
        "inputs: {x: [4, 6]}\nweights: {w: [6, 5]}\nops: [{op: MatMul, inputs: [x, w], output: z}" + ending +
            "]\n");
    step.training().loss.reset();
    return run(step.request).outputs[0].data[0];
  };
  CHECK(loss_of(", {op: Softmax, inputs: [z], output: p}, {op: Flatten, inputs: [p], output: y}") ==
        loss_of(""));
  CHECK(loss_of(
            ", {op: Transpose, inputs: [z], output: t}, {op: LogSoftmax, axis: 0, inputs: [t], output: y}") ==
        Approx(loss_of("")));
}

TEST_CASE("both gradients of a convolution reach 80% of its forward rate") {
  StepFiles step("rates", kTwoLayers);
  step.request.keep_outputs = false;
  step.request.compile.fusion = Fusion::kNone;
  step.request.shape.dims = {{"batch", 32}, {"channels", 256}, {"size", 56}};
  step.request.shape.dtype = DataType::kF64;
  std::map<std::string, double> cycles;
  for (const KernelResult& kernel : run(step.request).kernels)
    cycles[kernel.name] += static_cast<double>(kernel.simulated.cycles);
  CHECK(cycles.at("y") / cycles.at("r.grad") >= 0.8);
  CHECK(cycles.at("y") / cycles.at("w2.grad") >= 0.8);
}

TEST_CASE("primitive computes a cheap value again instead of saving it") {
  StepFiles step("again", R"(
inputs: {x: [2048, 32]}
weights: {w1: [32, 512], a: [512], w2: [512, 32]}
ops:
  - {op: MatMul, inputs: [x, w1], output: h}
  - {op: Mul, inputs: [h, a], output: s}
  - {op: Relu, inputs: [s], output: r}
  - {op: MatMul, inputs: [r, w2], output: y}
)");
  step.request.check = true;
  const RunResult free = run(step.request);
  CHECK(!free.check_failed());
  Bytes written = 0;
  for (const KernelResult& kernel : free.kernels)
    written += kernel.report.phase == "forward" ? kernel.simulated.dram_write_bytes : 0;
  // Of h, s and r, 4 MiB each, only the first.
  CHECK(written / (4 << 20) == 1);
  step.request.check = step.request.keep_outputs = false;
  step.request.compile.schedule = free.schedule;
  CHECK(run(step.request).total.cycles == free.total.cycles);
}

TEST_CASE("a step keeps its forward values, and inference does not") {
  std::string yaml =
      "inputs: {x0: [1024, 1024]}\nweights: {w: [1024]}\nops:\n  - {op: Add, inputs: [x0, w], output: x1}\n";
  for (int layer = 1; layer <= 8; ++layer)
    yaml += fmt::format("  - {{op: Tanh, inputs: [x{}], output: x{}}}\n", layer, layer + 1);
  StepFiles step("memory", yaml);
  step.request.keep_outputs = false;
  step.request.compile.fusion = Fusion::kNone;
  constexpr Bytes kTensor = 4 << 20;
  // Eight results, the target and the first gradient, with the weight.
  CHECK(run(step.request).memory_peak_bytes / kTensor == 10);
  step.request.shape.training.reset();
  // The input, and one kernel's operand and result.
  CHECK(run(step.request).memory_peak_bytes == 3 * kTensor + 4096);
}

}  // namespace swsim::test
