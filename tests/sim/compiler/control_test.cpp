// Cuts, schedules, explanations and refusals.
#include <algorithm>

#include "models/base/error.h"
#include "models/trace/text.h"
#include "tests/sim/compiler/harness.h"
#include "tests/support/catch.h"

namespace swsim::test {
namespace {

const char* const kBlock = R"(
inputs: {x: [1, 16, 12, 12]}
weights: {w: [16, 16, 3, 3], s: [16], b: [16], m: [16], v: [16], p: [8, 16, 1, 1]}
ops:
  - {op: Conv, inputs: [x, w], output: conv, pads: [1, 1, 1, 1]}
  - {op: BatchNormalization, inputs: [conv, s, b, m, v], output: norm}
  - {op: Relu, inputs: [norm], output: relu}
  - {op: Conv, inputs: [relu, p], output: point}
  - {op: Concat, inputs: [point, x], output: both, axis: 1}
  - {op: Reshape, inputs: [both], output: flat, shape: [24, 144]}
  - {op: Softmax, inputs: [flat], output: soft, axis: 1})";

const char* const kSmallLstm = R"(
inputs: {x: [6, 4, 16]}
weights: {w: [1, 64, 16], r: [1, 64, 16]}
ops:
  - {op: LSTM, inputs: [x, w, r], output: y})";

Trial scheduled(std::vector<ScheduledGroup> schedule) {
  return {kBlock, {.schedule = std::move(schedule)}};
}

std::string reason_at(const Compiled& compiled, const std::string& tensor) {
  const auto found = std::find_if(compiled.boundaries.begin(), compiled.boundaries.end(),
                                  [&](const Boundary& b) { return b.tensor == tensor; });
  return found == compiled.boundaries.end() ? "fused" : found->reason;
}

}  // namespace

TEST_CASE("every boundary has its reason") {
  CHECK_THAT(reason_at(Trial{kBlock, {Fusion::kNone}}.compiled(), "conv"), contains("level none"));
  CHECK_THAT(reason_at(Trial{kBlock, {Fusion::kOperator}}.compiled(), "relu"), contains("level operator"));
  const Compiled compiled = Trial{kBlock}.compiled();
  CHECK(reason_at(compiled, "conv") == "fused");
  const std::string flattened = R"(
inputs: {x: [2, 6, 5]}
weights: {w: [30, 8]}
ops:
  - {op: Tanh, inputs: [x], output: t}
  - {op: Flatten, inputs: [t], output: flat}
  - {op: MatMul, inputs: [flat, w], output: y})";
  CHECK_THAT(reason_at(Trial{flattened}.compiled(), "t"), contains("reshape"));
  CHECK(compiled.folded == std::vector<std::string>{"norm"});
}

TEST_CASE("a cut stops fusion and folding") {
  const Outcome outcome = Trial{kBlock, {.cuts = {"conv"}}}.checked();
  CHECK(reason_at(outcome.compiled, "conv") == "the user cut it");
  CHECK(outcome.compiled.folded.empty());
  CHECK_THROWS_WITH((Trial{kBlock, {.cuts = {"rleu"}}}.compiled()), contains("'relu'"));
}

TEST_CASE("the program is the same on any number of threads") {
  const auto trace = [](int jobs) {
    return write_trace(Trial{"mobilenetv2", {.jobs = jobs}}.compiled().program);
  };
  CHECK((trace(3) == trace(1)));
}

TEST_CASE("a saved schedule gives the same program") {
  for (const std::string workload : {kBlock, kSmallLstm, "lstm", "gpt2-decode"}) {
    for (const Fusion level : {Fusion::kNone, Fusion::kOperator, Fusion::kPrimitive}) {
      const Compiled first = Trial{workload, {level}}.compiled();
      const Compiled again = Trial{workload, {level, {}, first.schedule}}.compiled();
      REQUIRE(again.program.launches.size() == first.program.launches.size());
      REQUIRE(again.program.kernels.size() == first.program.kernels.size());
      for (std::size_t i = 0; i < first.program.kernels.size(); ++i)
        CHECK((again.program.kernels[i].code == first.program.kernels[i].code));
    }
  }
}

TEST_CASE("a schedule of format 1 may name the parts that a node had then") {
  const std::string resize = R"(
inputs: {x: [1, 4, 6, 6]}
ops:
  - {op: Resize, inputs: [x], output: y, scales: [1, 1, 2, 2], mode: linear})";
  CHECK(Trial{resize, {.schedule = {{{"y#0"}}, {{"y#4"}}}}}.checked().launches() == 4);
}

TEST_CASE("a partial schedule is obeyed even if it is slower") {
  const Outcome outcome = scheduled({{{"conv"}, {{"d2", 5}, {"d3", 1}, {"k0", 4}, {"t0", 1}}}}).checked();
  const KernelReport& kernel = outcome.compiled.kernels.at(0);
  CHECK(kernel.nodes == std::vector<std::string>{"conv"});
  CHECK(kernel.tile.at("d2") == 5);
  CHECK(kernel.tile.at("t0") == 1);
  CHECK(outcome.cycles > Trial{kBlock}.timed().cycles);
}

TEST_CASE("a schedule that cannot be obeyed is refused with the reason") {
  const auto refusal = [](ScheduledGroup group) {
    group.place = "s.yaml:3";
    return scheduled({std::move(group)}).compiled();
  };
  CHECK_THROWS_WITH(refusal({{"cnov"}}), contains("s.yaml:3") && contains("'conv'"));
  CHECK_THROWS_WITH(refusal({{"conv", "conv"}}), contains("twice"));
  CHECK_THROWS_WITH(refusal({{"conv", "point"}}), contains("must run between"));
  CHECK_THROWS_WITH(refusal({{"conv"}, {{"d2", 13}}}), contains("from 1 to 12"));
  CHECK_THROWS_WITH(refusal({{"conv"}, {{"d1", 6}}}), contains("multiple of 4"));
  CHECK_THROWS_WITH(refusal({{"conv"}, {{"height", 2}}}), contains("no 'height'"));
  CHECK_THROWS_MATCHES(refusal({{"conv"}, {{"cpe.ldm", 2}}}), InputError,
                       Catch::Matchers::Predicate<InputError>(
                           [](const InputError& error) { return typeid(error) != typeid(Infeasible); }));
  CHECK_THROWS_AS(refusal({{"conv"}, {{"d1", 16}, {"d2", 12}, {"d3", 12}, {"k0", 16}, {"t0", 3}, {"t1", 3}}}),
                  Infeasible);
}

TEST_CASE("an LDM too small for any tile is infeasible, and names the node") {
  const Trial trial{kBlock, {}, {"cpe.ldm=512"}};
  CHECK_THROWS_AS(trial.compiled(), Infeasible);
  CHECK_THROWS_WITH(trial.compiled(), contains("'conv'") && contains("cpe.ldm"));
}

}  // namespace swsim::test
