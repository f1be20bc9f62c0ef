// Each kind of fusion gives the reference's numbers, in the number of launches that it should take.
#include "tests/sim/compiler/harness.h"
#include "tests/support/catch.h"

namespace swsim::test {
namespace {

struct FusionCase {
  std::string name;
  std::array<std::size_t, 3> launches;  ///< by level
  std::string yaml;
};

const std::vector<FusionCase>& fusion_cases() {
  static const std::vector<FusionCase> cases = {
      {"element-wise chain with broadcasts", {3, 1, 1}, R"(
inputs: {x: [3, 37, 53], y: [37, 1]}
ops:
  - {op: Mul, inputs: [x, y], output: a}
  - {op: Sigmoid, inputs: [a], output: b}
  - {op: Mul, inputs: [a, b], output: c})"},
      {"matrix product with awkward sizes", {1, 1, 1}, R"(
dtype: f64
inputs: {x: [67, 131]}
weights: {w: [131, 45], b: [45]}
ops:
  - {op: Gemm, inputs: [x, w, b], output: y})"},
      {"convolution, normalisation, residual and activation", {4, 1, 1}, R"(
inputs: {x: [2, 24, 13, 11]}
weights: {w: [24, 24, 3, 3], s: [24], b: [24], m: [24], v: [24]}
ops:
  - {op: Conv, inputs: [x, w], output: c, pads: [1, 1, 1, 1]}
  - {op: BatchNormalization, inputs: [c, s, b, m, v], output: n}
  - {op: Add, inputs: [n, x], output: r}
  - {op: Relu, inputs: [r], output: y})"},
      {"element-wise work before a strided, dilated, grouped convolution", {2, 2, 1}, R"(
inputs: {x: [1, 6, 19, 17]}
weights: {w: [9, 2, 3, 2], b: [9]}
ops:
  - {op: Sigmoid, inputs: [x], output: s}
  - {op: Conv, inputs: [s, w, b], output: y, group: 3, strides: [2, 1], dilations: [1, 2], pads: [2, 0, 1, 3]})"},
      {"depthwise then pointwise", {3, 2, 1}, R"(
inputs: {x: [1, 32, 15, 14]}
weights: {d: [32, 1, 3, 3], p: [20, 32, 1, 1]}
ops:
  - {op: Conv, inputs: [x, d], output: a, group: 32, pads: [1, 1, 1, 1]}
  - {op: Relu, inputs: [a], output: b}
  - {op: Conv, inputs: [b, p], output: y})"},
      {"convolution then pooling", {2, 2, 1}, R"(
inputs: {x: [1, 3, 21, 22]}
weights: {w: [16, 3, 3, 3]}
ops:
  - {op: Conv, inputs: [x, w], output: c, pads: [1, 1, 1, 1]}
  - {op: MaxPool, inputs: [c], output: y, kernel_shape: [3, 3], strides: [2, 2], pads: [1, 1, 1, 1]})"},
      {"convolution then global pooling", {2, 2, 1}, R"(
inputs: {x: [1, 16, 7, 7]}
weights: {w: [40, 16, 1, 1]}
ops:
  - {op: Conv, inputs: [x, w], output: c}
  - {op: GlobalAveragePool, inputs: [c], output: y})"},
      {"softmax as separate nodes, over a row that needs a mesh row", {5, 4, 1}, R"(
inputs: {x: [3, 5001]}
ops:
  - {op: ReduceMax, inputs: [x], output: m, axes: [1]}
  - {op: Sub, inputs: [x, m], output: d}
  - {op: Exp, inputs: [d], output: e}
  - {op: ReduceSum, inputs: [e], output: s, axes: [1]}
  - {op: Div, inputs: [e, s], output: y})"},
      {"attention", {4, 4, 1}, R"(
inputs: {q: [3, 21, 18], k: [3, 35, 18], v: [3, 35, 10]}
ops:
  - {op: Transpose, inputs: [k], output: t, perm: [0, 2, 1]}
  - {op: MatMul, inputs: [q, t], output: s}
  - {op: Softmax, inputs: [s], output: p, axis: -1}
  - {op: MatMul, inputs: [p, v], output: y})"},
      {"gated MLP: siblings inside a chain", {5, 3, 1}, R"(
inputs: {x: [19, 40]}
weights: {g: [40, 70], u: [40, 70], d: [70, 33]}
ops:
  - {op: MatMul, inputs: [x, g], output: a}
  - {op: MatMul, inputs: [x, u], output: b}
  - {op: Silu, inputs: [a], output: s}
  - {op: Mul, inputs: [s, b], output: h}
  - {op: MatMul, inputs: [h, d], output: y})"},
      {"siblings with separate outputs", {2, 2, 1}, R"(
inputs: {x: [30, 48]}
weights: {g: [48, 32], u: [48, 32]}
ops:
  - {op: MatMul, inputs: [x, g], output: a}
  - {op: MatMul, inputs: [x, u], output: b})"},
      {"a transpose folded into the put", {2, 2, 1}, R"(
inputs: {x: [4, 9, 24]}
weights: {w: [24, 16]}
ops:
  - {op: MatMul, inputs: [x, w], output: a}
  - {op: Transpose, inputs: [a], output: y, perm: [1, 0, 2]})"},
      {"producers write into a concatenation, and share a launch", {3, 3, 1}, R"(
inputs: {x: [2, 8, 9, 9]}
weights: {v: [8, 8, 1, 1], w: [12, 8, 3, 3]}
ops:
  - {op: Conv, inputs: [x, v], output: a}
  - {op: Conv, inputs: [x, w], output: b, pads: [1, 1, 1, 1]}
  - {op: Concat, inputs: [a, b], output: y, axis: 1})"},
      {"element-wise work after a regrouping", {2, 2, 1}, R"(
inputs: {x: [1, 12, 9, 10]}
ops:
  - {op: DepthToSpace, inputs: [x], output: d, blocksize: 2, mode: CRD}
  - {op: Clip, inputs: [d, 0, 1], output: y})"},
      {"a group norm whose groups are no whole vectors, then SiLU", {2, 1, 1}, R"(
inputs: {x: [2, 20, 8, 8]}
weights: {s: [20], b: [20]}
ops:
  - {op: GroupNormalization, inputs: [x, s, b], output: n, num_groups: 2}
  - {op: Silu, inputs: [n], output: y})"},
      {"a token is appended to its cache in place", {2, 2, 1}, R"(
inputs: {cache: [3, 50, 16], x: [3, 1, 16]}
ops:
  - {op: Tanh, inputs: [x], output: t}
  - {op: Concat, inputs: [cache, t], output: y, axis: 1})"},
      {"rotary embedding after its projection", {2, 1, 1}, R"(
inputs: {x: [1, 6, 40]}
weights: {w: [40, 64], cos: [1, 6, 8], sin: [1, 6, 8]}
ops:
  - {op: MatMul, inputs: [x, w], output: q}
  - {op: RotaryEmbedding, inputs: [q, cos, sin], output: y, num_heads: 4})"},
      {"linear resizing", {1, 1, 1}, R"(
inputs: {x: [1, 8, 14, 15]}
ops:
  - {op: Resize, inputs: [x], output: y, scales: [1, 1, 2, 2], mode: linear})"},
      {"reflecting padding", {1, 1, 1}, R"(
inputs: {x: [1, 3, 14, 15]}
ops:
  - {op: Pad, inputs: [x], output: y, pads: [0, 0, 3, 3, 0, 0, 3, 3], mode: reflect})"},
      {"a transposed convolution with padding", {1, 1, 1}, R"(
inputs: {x: [1, 16, 9, 9]}
weights: {w: [16, 8, 4, 4], b: [8]}
ops:
  - {op: ConvTranspose, inputs: [x, w, b], output: y, strides: [2, 2], pads: [1, 1, 1, 1]})"},
      {"a persistent recurrence in both directions", {4, 4, 1}, R"(
inputs: {x: [5, 3, 7]}
weights: {w: [2, 10, 7], r: [2, 10, 10]}
ops:
  - {op: RNN, inputs: [x, w, r], output: y, direction: bidirectional})"},
  };
  return cases;
}

}  // namespace

TEST_CASE("every kind of fusion is right and saves its launches") {
  for (const FusionCase& example : fusion_cases()) {
    for (const Fusion level : {Fusion::kNone, Fusion::kOperator, Fusion::kPrimitive}) {
      INFO(example.name << ", level " << static_cast<int>(level));
      CHECK(Trial{example.yaml, {level}}.checked().launches() == example.launches[static_cast<int>(level)]);
    }
  }
}

TEST_CASE("a widely dilated convolution fits a small LDM") {
  const std::string workload = R"(
inputs: {x: [1, 8, 33, 37]}
weights: {w: [8, 8, 3, 3]}
ops:
  - {op: Conv, inputs: [x, w], output: y, dilations: [24, 36], pads: [24, 36, 24, 36]})";
  CHECK(Trial{workload, {}, {"cpe.ldm=8KiB"}}.checked().launches() == 1);
}

TEST_CASE("folding data movement never makes the primitive level slower") {
  const std::string split = R"(
inputs: {x: [1, 16, 768]}
ops:
  - {op: Split, inputs: [x], outputs: [q, k, v], axis: 2, split: [512, 128, 128]})";
  const std::string transposed = R"(
inputs: {x: [3, 28, 128, 96]}
ops:
  - {op: Transpose, inputs: [x], output: t, perm: [3, 2, 0, 1]}
  - {op: Softmax, inputs: [t], output: y, axis: 1})";
  for (const std::string& workload : {split, transposed}) {
    const Outcome fused = Trial{workload}.checked();
    CHECK(fused.cycles <= 1.01 * Trial{workload, {Fusion::kOperator}}.timed().cycles);
    CHECK(Trial{workload, {.schedule = fused.compiled.schedule}}.timed().cycles == fused.cycles);
  }
}

TEST_CASE("fused kernels are right on other chips") {
  const std::vector<std::vector<std::string>> chips = {
      {"mesh.rows=4", "mesh.columns=4", "cpe.ldm=16KiB", "core_groups=1"},
      {"mesh.rows=3", "mesh.columns=5", "cpe.vector_lanes=8", "core_groups=2"},
      {"mesh.rows=2", "mesh.columns=1", "cpe.ldm=8KiB", "cpe.vector_lanes=2", "core_groups=1"}};
  for (const FusionCase& example : fusion_cases()) {
    for (const std::vector<std::string>& chip : chips) {
      INFO(example.name << " with " << chip[0]);
      CHECK(Trial{example.yaml, {}, chip}.checked().cycles > 0);
    }
  }
}

}  // namespace swsim::test
