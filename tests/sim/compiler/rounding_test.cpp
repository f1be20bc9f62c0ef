// FP32 operators round their results, whether those go to memory or stay in a register.
#include <fmt/format.h>

#include <bit>
#include <cmath>
#include <random>

#include "models/chip/simulate.h"
#include "sim/compiler/compile.h"
#include "sim/graph/import/workload.h"
#include "sim/graph/reference.h"
#include "tests/support/catch.h"
#include "tests/support/samples/random_graph.h"

namespace swsim::test {
namespace {

using Floats = std::vector<float>;

bool same_bits(const Tensor& tensor, const Floats& wanted) {
  return std::ranges::equal(tensor.data, wanted, [](double a, double b) {
    return std::bit_cast<std::uint64_t>(a) == std::bit_cast<std::uint64_t>(b) ||
           (std::isnan(a) && std::isnan(b));
  });
}

/// The chip at each level, and the reference, must all give `wanted`.
void check_everywhere(const std::string& yaml, const std::map<std::string, Floats>& inputs,
                      const Floats& wanted) {
  INFO(yaml);
  const Config config = load_config("sw26010", {"core_groups=1", "mesh.rows=2", "mesh.columns=2"});
  const Graph graph = load_yaml_workload(yaml, "rounding.yaml").graph;
  const ValueSource values = [&](ValueId id) {
    const Value& value = graph.values[id];
    const Floats data = value.scalar ? Floats{static_cast<float>(*value.scalar)} : inputs.at(value.name);
    return std::make_shared<const Tensor>(Tensor{value.type, value.shape, {data.begin(), data.end()}});
  };
  CHECK(same_bits(evaluate_reference(graph, values).at(0), wanted));
  for (const Fusion level : {Fusion::kNone, Fusion::kOperator, Fusion::kPrimitive}) {
    const Compiled compiled = compile(graph, values, config, {level});
    HostMemory memory(compiled.program);
    compiled.pack(memory);
    simulate(config, compiled.program, {.data = &memory});
    INFO("level " << static_cast<int>(level));
    CHECK(same_bits(compiled.unpack(memory).at(0), wanted));
  }
}

struct ExactOperator {
  const char* name;
  int inputs;
  float (*compute)(float, float);
};

constexpr ExactOperator kExactOperators[] = {{"Add", 2, [](float a, float b) { return a + b; }},
                                             {"Sub", 2, [](float a, float b) { return a - b; }},
                                             {"Mul", 2, [](float a, float b) { return a * b; }},
                                             {"Div", 2, [](float a, float b) { return a / b; }},
                                             {"Sqrt", 1, [](float a, float) { return std::sqrt(a); }},
                                             {"Reciprocal", 1, [](float a, float) { return 1 / a; }},
                                             {"Floor", 1, [](float a, float) { return std::floor(a); }},
                                             {"Ceil", 1, [](float a, float) { return std::ceil(a); }},
                                             {"Neg", 1, [](float a, float) { return -a; }},
                                             {"Abs", 1, [](float a, float) { return std::fabs(a); }}};

}  // namespace

TEST_CASE("a product is rounded before its floor is taken") {
  check_everywhere(
      "inputs: {x: [4]}\nops: [{op: Mul, inputs: [x, 10], output: e}, {op: Floor, inputs: [e], output: y}]\n",
      {{"x", {0.7F, 0.9F, 0.1F, 1.3F}}}, {7, 9, 1, 13});
}

TEST_CASE("a sum is rounded before it is compared") {
  check_everywhere(R"(
inputs: {x: [2, 2], limit: [2, 1]}
ops:
  - {op: ReduceSum, inputs: [x], output: sum, axes: [1]}
  - {op: Greater, inputs: [sum, limit], output: above}
  - {op: Where, inputs: [above, 5, 3], output: y})",
                   {{"x", {1, 0x1p-30F, 1, 0x1p-23F}}, {"limit", {1, 1}}}, {3, 5});
}

TEST_CASE("an integer is rounded when it becomes FP32") {
  check_everywhere(R"(
inputs: {x: [2], y: [2]}
ops:
  - {op: Cast, inputs: [x], output: i, to: int}
  - {op: Cast, inputs: [y], output: j, to: int}
  - {op: Add, inputs: [i, j], output: sum}
  - {op: Cast, inputs: [sum], output: real, to: float}
  - {op: Sub, inputs: [real, x], output: rest})",
                   {{"x", {0x1p24F, 0x1p24F}}, {"y", {1, 3}}}, {0, 4});
}

TEST_CASE("chains of exactly rounded operators give FP32's bits at every level") {
  constexpr int kRows = 6;
  constexpr int kColumns = 37;
  for (const unsigned seed : seeds(40)) {
    std::mt19937 random(seed);
    // Tenths fall near whole numbers and ties, and the tiny ones are subnormal.
    const auto number = [&] {
      const auto whole = static_cast<float>(static_cast<int>(random() % 400) - 100);
      return random() % 8 == 0 ? whole * 0x1p-149F : random() % 3 == 0 ? whole : whole / 10;
    };
    Floats x(kRows * kColumns);
    Floats row(kRows);
    std::ranges::generate(x, number);
    std::ranges::generate(row, number);
    Floats value = x;
    std::string last = "x";
    std::string yaml = fmt::format("inputs: {{x: [{0}, {1}], row: [{0}, 1]}}\nops:\n", kRows, kColumns);
    for (int step = 0; step < 5; ++step) {
      const ExactOperator& op = kExactOperators[random() % (step % 2 == 0 ? 4 : std::size(kExactOperators))];
      const std::array constants{0.1F, 98.0F, 10.0F, 3.0F, 0.0F, -6.0F};
      const float constant = constants[random() % constants.size()];
      const std::array<std::string, 3> seconds{", x", ", row", fmt::format(", {}", constant)};
      const std::size_t second = random() % seconds.size();
      for (std::size_t i = 0; i < value.size(); ++i)
        value[i] = op.compute(value[i], std::array{x[i], row[i / kColumns], constant}[second]);
      yaml += fmt::format("  - {{op: {}, inputs: [{}{}], output: v{}}}\n", op.name, last,
                          op.inputs == 2 ? seconds[second] : "", step);
      last = fmt::format("v{}", step);
    }
    check_everywhere(yaml, {{"x", x}, {"row", row}}, value);
  }
}

}  // namespace swsim::test
