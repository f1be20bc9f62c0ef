// What hand-tuned libraries do, and the compiler should find: long contexts, recurrences, placement, no
// cliffs.
#include <fmt/core.h>

#include "tests/sim/compiler/harness.h"
#include "tests/support/catch.h"

namespace swsim::test {
namespace {

/// `mask` holds nodes that make "masked" of "scaled".
std::string attention(int tokens,
                      const std::string& mask = "{op: Identity, inputs: [scaled], output: masked}") {
  return fmt::format(R"(
dims: {{seq: {}}}
constants: {{hidden: -.inf}}
inputs: {{q: [1, 4, seq, 64], k: [1, 4, seq, 64], v: [1, 4, seq, 64]}}
ops: [{{op: Transpose, inputs: [k], output: keys, perm: [0, 1, 3, 2]}},
      {{op: MatMul, inputs: [q, keys], output: scores}},
      {{op: Mul, inputs: [scores, 0.125], output: scaled}},
      {},
      {{op: Softmax, inputs: [masked], output: shares}},
      {{op: MatMul, inputs: [shares, v], output: y}}])",
                     tokens, mask);
}

const char* const kCausal =
    "{op: ConstantOfShape, output: full, shape: [seq, seq], value: -.inf},"
    "{op: Trilu, inputs: [full], output: mask, k: 1}, {op: Add, inputs: [scaled, mask], output: masked}";

Bytes array_bytes(const Compiled& compiled) {
  Bytes bytes = 0;
  for (const Array& array : compiled.program.arrays) bytes += array.bytes;
  return bytes;
}

std::string matrix_node(int rows, int columns, const std::string& node) {
  return fmt::format("inputs: {{x: [{}, {}]}}\nops: [{}]", rows, columns, node);
}

}  // namespace

TEST_CASE("attention is one launch at any length, and a causal mask hides half of it") {
  CHECK(Trial{attention(32768)}.compiled().kernels.size() == 1);
  const Outcome whole = Trial{attention(8192)}.timed();
  const Outcome causal = Trial{attention(8192, kCausal)}.timed();
  CHECK(whole.launches() == 1);
  CHECK(whole.gflops >= 1650);
  CHECK(causal.launches() == 1);
  CHECK(causal.cycles <= 0.65 * whole.cycles);
  CHECK(causal.dram_bytes <= 0.65 * whole.dram_bytes);
}

TEST_CASE("a regular mask takes no memory, however it is written") {
  const std::string window =
      "{op: ConstantOfShape, output: ones, shape: [seq], value: 1.0}, {op: CumSum, inputs: [ones], output: "
      "j, axis: 0},"
      "{op: Unsqueeze, inputs: [j], output: i, axes: [1]}, {op: Sub, inputs: [i, j], output: behind},"
      "{op: Less, inputs: [behind, 100], output: near}, {op: GreaterOrEqual, inputs: [behind, 0], output: "
      "past},"
      "{op: And, inputs: [near, past], output: seen}, {op: Where, inputs: [seen, scaled, hidden], output: "
      "masked}";
  const Bytes tensor = 4 * 16384 * 64 * 4;
  for (const std::string& mask : {std::string(kCausal), window})
    CHECK(array_bytes(Trial{attention(16384, mask)}.compiled()) < 5 * tensor);
  CHECK(Trial{attention(300, window)}.checked().launches() == 1);
  CHECK(Trial{attention(4096, window)}.timed().cycles < Trial{attention(4096)}.timed().cycles / 3);
}

TEST_CASE("what only resembles a softmax keeps its own values") {
  const std::string powers = R"(
inputs: {x: [8, 40], v: [40, 4]}
ops:
  - {op: ReduceMax, inputs: [x], output: top, axes: [1]}
  - {op: Sub, inputs: [x, top], output: below}
  - {op: Exp, inputs: [below], output: e}
  - {op: Mul, inputs: [e, 0.01], output: small}
  - {op: ReduceSum, inputs: [small], output: sum, axes: [1]}
  - {op: Div, inputs: [small, sum], output: p}
  - {op: IsNaN, inputs: [p], output: bad}
  - {op: Where, inputs: [bad, 0, p], output: safe}
  - {op: MatMul, inputs: [safe, v], output: y})";
  // A row whose visible scores are all negative shares its weight with the hidden ones.
  const std::string twice_masked = R"(
inputs: {q: [90, 4], k: [4, 90], v: [90, 4]}
constants: {lowest: -3.4028234663852886e38}
ops:
  - {op: MatMul, inputs: [q, k], output: s}
  - {op: Less, inputs: [s, 0], output: negative}
  - {op: Where, inputs: [negative, lowest, s], output: kept}
  - {op: ConstantOfShape, output: full, shape: [90, 90], value: -3.4028234663852886e38}
  - {op: Trilu, inputs: [full], output: mask, k: 1}
  - {op: Add, inputs: [kept, mask], output: masked}
  - {op: Softmax, inputs: [masked], output: p}
  - {op: MatMul, inputs: [p, v], output: y})";
  for (const std::string& workload : {powers, twice_masked}) CHECK(Trial{workload}.checked().error < 1e-5);
}

TEST_CASE("a recurrence that fits keeps its weights in LDM") {
  const std::string lstm = R"(
inputs: {x: [16, 64, 256]}
weights: {w: [1, 1024, 256], r: [1, 1024, 256], b: [1, 2048]}
ops:
  - {op: LSTM, inputs: [x, w, r, b], output: y})";
  const Outcome fused = Trial{lstm}.timed();
  const Outcome unfused = Trial{lstm, {Fusion::kNone}}.timed();
  CHECK(fused.launches() <= 2);
  CHECK(unfused.launches() >= 16);
  CHECK(unfused.cycles >= 1.4 * fused.cycles);
}

TEST_CASE("each core group holds the weights that only it reads, at every level and placement") {
  const std::string product =
      "inputs: {x: [1, 2048]}\nweights: {w: [2048, 4096]}\nops: [{op: MatMul, inputs: [x, w], output: y}]";
  const Fusion level = GENERATE(Fusion::kNone, Fusion::kPrimitive);
  const Trial trial{product, {level}, {GENERATE("memory.placement=interleaved", "memory.placement=private")}};
  std::vector<Bytes> held(4);
  for (const Array& array : trial.compiled().program.arrays) {
    if (array.home >= 0 && array.bytes > 1 << 20) held.at(array.home) += array.bytes;
  }
  CHECK(held == std::vector<Bytes>(4, 2048 * 4096));
}

TEST_CASE("a dead tensor's memory is used again") {
  std::string chain = "{op: Tanh, inputs: [x], output: t0}";
  for (int i = 0; i < 8; ++i) chain += fmt::format(", {{op: Tanh, inputs: [t{}], output: t{}}}", i, i + 1);
  const Outcome outcome = Trial{matrix_node(64, 512, chain), {Fusion::kNone}}.checked();
  // The input, the output, and two that take turns.
  CHECK(array_bytes(outcome.compiled) == 4 * 64 * 512 * 4);
}

TEST_CASE("a size just short of a whole transaction costs no more than 15%") {
  for (const auto& [columns, node] : {std::pair(128, "{op: ReduceSum, inputs: [x], output: y, axes: [0]}"),
                                      std::pair(768, "{op: Softmax, inputs: [x], output: y}")}) {
    const int rows = (1 << 20) / columns;
    CHECK(Trial{matrix_node(rows, columns - 1, node)}.checked().cycles <=
          1.15 * Trial{matrix_node(rows, columns, node)}.timed().cycles);
  }
}

TEST_CASE("a depthwise filter too large for LDM costs in proportion") {
  const auto cycles = [](int size) {
    return Trial{
        fmt::format("inputs: {{x: [1, 128, 56, 56]}}\nweights: {{w: [128, 1, {0}, {0}]}}\n"
                    "ops: [{{op: Conv, inputs: [x, w], output: y, group: 128, pads: [{1}, {1}, {1}, {1}]}}]",
                    size, size / 2)}
        .timed()
        .cycles;
  };
  CHECK(cycles(21) <= 2.0 * 21 * 21 / (15 * 15) * cycles(15));
}

}  // namespace swsim::test
