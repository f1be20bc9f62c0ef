// A chip that has more of something can leave it idle, so it is no slower.
#include <fmt/format.h>

#include "models/base/error.h"
#include "models/trace/text.h"
#include "tests/sim/compiler/harness.h"
#include "tests/support/catch.h"

namespace swsim::test {
namespace {

const std::vector<std::string> kLargeMesh = {"mesh.rows=16", "mesh.columns=16"};

Trial with_lanes(const std::string& workload, int lanes, const CompileOptions& options = {}) {
  return {workload, options, {fmt::format("cpe.vector_lanes={}", lanes)}};
}

}  // namespace

TEST_CASE("more lanes are no slower") {
  const std::string workload = GENERATE("depthwise-pointwise", "gpt2-decode");
  INFO(workload);
  CHECK(with_lanes(workload, 16).timed().cycles <= with_lanes(workload, 8).timed().cycles);
}

TEST_CASE("a schedule that only names groups may still leave lanes idle") {
  const CompileOptions grouped{.schedule = {{{"depthwise", "relu6", "pointwise"}}}};
  CHECK(with_lanes("depthwise-pointwise", 16, grouped).timed().cycles <=
        with_lanes("depthwise-pointwise", 8).timed().cycles);
}

TEST_CASE("a larger mesh is no slower") {
  const auto ratio = [](const std::string& workload) {
    return static_cast<double>(Trial{workload, {}, kLargeMesh}.timed().cycles) /
           static_cast<double>(Trial{workload}.timed().cycles);
  };
  CHECK(ratio("depthwise-pointwise") <= 1);
  // Idle CPEs still take part in sums and products, and in fetching the code.
  for (const char* workload : {"softmax", "layernorm", "gpt2-decode"}) CHECK(ratio(workload) <= 1.03);
}

TEST_CASE("a plan on part of a chip is right, and its schedule gives it again") {
  for (Trial trial : {with_lanes("depthwise-pointwise", 16), Trial{"depthwise-pointwise", {}, kLargeMesh}}) {
    const Compiled first = trial.checked().compiled;
    const auto& tile = first.kernels.at(0).tile;
    CHECK((tile.contains("lanes") || tile.contains("columns")));
    trial.options.schedule = first.schedule;
    CHECK((write_trace(trial.compiled().program) == write_trace(first.program)));
  }
}

TEST_CASE("a schedule cannot ask for a part that the chip lacks") {
  const auto pinned = [](const char* key, std::int64_t value) {
    return Trial{"depthwise-pointwise", {.schedule = {{{"pointwise"}, {{key, value}}}}}}.compiled();
  };
  CHECK_THROWS_WITH(pinned("rows", 9), contains("rows must be from 1 to 8"));
  CHECK_THROWS_WITH(pinned("columns", 3), contains("columns must divide 8"));
  CHECK_THROWS_WITH(pinned("lanes", 3), contains("power of two"));
  CHECK_THROWS_AS(pinned("lanes", 8), Infeasible);
  const Trial mixed{"depthwise-pointwise",
                    {.schedule = {{{"depthwise"}, {{"lanes", 2}}}, {{"pointwise"}, {{"lanes", 4}}}}}};
  CHECK_THROWS_WITH(mixed.compiled(), contains("an earlier one has 2"));
}

}  // namespace swsim::test
