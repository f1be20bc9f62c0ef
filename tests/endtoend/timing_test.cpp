// Graphs too large to move their data.
#include "sim/graph/import/workload.h"
#include "sim/run/run.h"
#include "tests/support/catch.h"
#include "tests/support/paths.h"

namespace swsim::test {

TEST_CASE("a CPE that has no tile in some iterations keeps its reply word when others are left out") {
  const char* const yaml = R"(
inputs: {a: [32, 2048, 64], k: [32, 64, 2048]}
ops: [{op: Neg, inputs: [k], output: b}, {op: MatMul, inputs: [a, b], output: y}]
)";
  // 94 tiles of 22 rows leave two of every 96 places empty.
  const ScheduledGroup product{{"y"}, {{"d0", 1}, {"d1", 22}, {"d2", 128}, {"k0", 16}, {"vector", 2}}};
  const RunResult result =
      run(*graph_workload(load_yaml_workload(yaml, "test.yaml").graph),
          {.config = load_config(), .compile = {.fusion = Fusion::kNone, .schedule = {product}}},
          {.notice = [](const std::string& notice) { FAIL(notice); }});
  CHECK(result.kernels.size() == 2);
}

TEST_CASE("a Llama block's prefill takes at most 8 launches") {
  const auto path = shared_path("workloads/llm/prefill.yaml");
  if (path) CHECK(open_workload(*path)->compile(load_config(), {}).kernels.size() <= 8);
}

}  // namespace swsim::test
