// The cost model against the simulator, and the strength of the unfused baseline.
#include <algorithm>
#include <cmath>

#include "models/base/error.h"
#include "tests/sim/compiler/harness.h"
#include "tests/support/catch.h"

namespace swsim::test {
namespace {

/// A chain whose nodes are named a, b, c...
struct Chain {
  int nodes;
  std::string yaml;
};

const std::vector<Chain>& chains() {
  static const std::vector<Chain> all = {{4, R"(
inputs: {x: [1, 96, 28, 28]}
weights: {dw: [96, 1, 3, 3], pw: [32, 96, 1, 1]}
ops:
  - {op: Conv, inputs: [x, dw], output: a, group: 96, pads: [1, 1, 1, 1]}
  - {op: Relu, inputs: [a], output: b}
  - {op: Conv, inputs: [b, pw], output: c}
  - {op: MaxPool, inputs: [c], output: d, kernel_shape: [2, 2], strides: [2, 2]})"},
                                         {4, R"(
inputs: {x: [256, 128]}
weights: {up: [128, 512], down: [512, 128]}
ops:
  - {op: MatMul, inputs: [x, up], output: a}
  - {op: Gelu, inputs: [a], output: b}
  - {op: MatMul, inputs: [b, down], output: c}
  - {op: Softmax, inputs: [c], output: d, axis: 1})"},
                                         {3, R"(
inputs: {x: [1, 64, 28, 28]}
weights: {v: [64, 64, 3, 3], w: [64, 64, 3, 3]}
ops:
  - {op: Conv, inputs: [x, v], output: a, pads: [1, 1, 1, 1]}
  - {op: Relu, inputs: [a], output: b}
  - {op: Conv, inputs: [b, w], output: c, pads: [1, 1, 1, 1]})"}};
  return all;
}

/// The least cycles among the schedules that can be obeyed.
Cycles best_of(const std::string& workload, const std::vector<std::vector<ScheduledGroup>>& schedules) {
  std::vector<Cycles> cycles;
  for (const std::vector<ScheduledGroup>& schedule : schedules) {
    try {
      cycles.push_back(Trial{workload, {.schedule = schedule}}.timed().cycles);
    } catch (const InputError& refusal) {
      UNSCOPED_INFO(refusal.what());
    }
  }
  REQUIRE(cycles.size() > schedules.size() / 3);
  return *std::min_element(cycles.begin(), cycles.end());
}

}  // namespace

TEST_CASE("predictions are within 10% on average, even without the launch cost") {
  const Config config = load_config();
  const Cycles launch = config.mpe.launch + config.mpe.join;
  for (const std::string workload : {"resnet50", "mobilenetv2", "gpt2-prefill"}) {
    for (const Fusion level : {Fusion::kNone, Fusion::kPrimitive}) {
      const Outcome outcome = Trial{workload, {level}}.timed();
      double error = 0;
      for (std::size_t i = 0; i < outcome.launches(); ++i) {
        const auto simulated = static_cast<double>(outcome.kernel_cycles[i]);
        error += std::abs(outcome.compiled.kernels[i].predicted_cycles - simulated) / (simulated - launch);
      }
      INFO(workload << ", level " << static_cast<int>(level));
      CHECK(error / outcome.launches() < 0.10);
    }
  }
}

TEST_CASE("the chosen groups are within 5% of the best that simulating every grouping finds") {
  for (const Chain& chain : chains()) {
    std::vector<std::vector<ScheduledGroup>> schedules;
    for (int cuts = 0; cuts < 1 << (chain.nodes - 1); ++cuts) {
      std::vector<ScheduledGroup>& groups = schedules.emplace_back(1);
      for (int node = 0; node < chain.nodes; ++node) {
        groups.back().nodes.emplace_back(1, static_cast<char>('a' + node));
        if ((cuts >> node & 1) != 0) groups.emplace_back();
      }
    }
    INFO(chain.yaml);
    CHECK(Trial{chain.yaml}.timed().cycles <= 1.05 * best_of(chain.yaml, schedules));
  }
}

TEST_CASE("the chosen tile is within 5% of the best that simulating a grid of tiles finds") {
  const std::string workload = R"(
inputs: {x: [256, 256]}
weights: {w: [256, 256]}
ops:
  - {op: MatMul, inputs: [x, w], output: y})";
  std::vector<std::vector<ScheduledGroup>> schedules;
  for (const std::int64_t rows : {4, 8, 16, 32}) {
    for (const std::int64_t columns : {4, 8, 16, 32}) {
      for (const std::int64_t depth : {8, 16, 32, 64})
        schedules.push_back({{{"y"}, {{"d0", rows}, {"d1", columns}, {"k0", depth}}}});
    }
  }
  CHECK(Trial{workload}.timed().cycles <= 1.05 * best_of(workload, schedules));
}

TEST_CASE("an unfused 3 x 3 convolution is as fast as tuned code on silicon") {
  const std::string operators = R"(
inputs: {x: [1, 256, 56, 56]}
weights: {w: [256, 256, 3, 3]}
ops:
  - {op: Conv, inputs: [x, w], output: y, pads: [1, 1, 1, 1]})";
  for (const auto& [batch, least] : {std::pair(1, 1800), std::pair(32, 2000)}) {
    const double gflops = Trial{"dtype: f64" + operators, {Fusion::kNone}, {}, batch}.timed().gflops;
    CHECK(gflops >= least);
    CHECK(Trial{"dtype: f32" + operators, {Fusion::kNone}, {}, batch}.timed().gflops >= 0.8 * gflops);
  }
}

TEST_CASE("primitive fusion gains at least 10% over operator fusion where it should") {
  for (const std::string workload :
       {"attention", "softmax-nodes", "layernorm-nodes", "depthwise-pointwise"}) {
    const Outcome by_operator = Trial{workload, {Fusion::kOperator}}.timed();
    const Outcome by_primitive = Trial{workload, {Fusion::kPrimitive}}.timed();
    INFO(workload);
    CHECK(by_operator.cycles >= 1.1 * by_primitive.cycles);
    CHECK(by_operator.dram_bytes > by_primitive.dram_bytes);
  }
}

}  // namespace swsim::test
