#include "sim/graph/builder.h"
#include "sim/studies/uncertainty/uncertainty.h"
#include "tests/support/catch.h"

namespace swsim::test {
namespace {

Setting setting(const std::string& key, const std::string& value) {
  Config config = load_config();
  return apply_setting(config, key, value, "test");
}

TEST_CASE("ranges span the members and are widened both ways") {
  const Uncertainty base{.seconds = {4, 3, 6}, .widening = 2, .speedup_widening = 1.25};
  const Uncertainty fused{.seconds = {2, 2, 2.5}, .widening = 2, .speedup_widening = 1.25};
  CHECK(seconds_range(base).low == 1.5);
  CHECK(seconds_range(base).high == 12);
  CHECK(speedup_range(base, fused).low == Approx(1.5 / 1.25));
  CHECK(speedup_range(base, fused).high == Approx(2.4 * 1.25));
  CHECK(speedup_range(base, base).low == 1);
  CHECK(speedup_range(base, base).high == 1);
}

TEST_CASE("a member gives way to a value that it contradicts") {
  const Config config = load_config("sw26010", {"dma.transaction=512"});
  const Config varied =
      varied_config(config, {setting("memory.interleave", "256"), setting("mpe.launch", "7")}, {});
  CHECK(varied.memory.interleave == config.memory.interleave);
  CHECK(varied.mpe.launch == 7);
}

TEST_CASE("a parameter that is changed or named in C++ is not varied") {
  GraphBuilder b("relu");
  b.op("Relu", {b.input("x", {64})});
  const std::unique_ptr<Runnable> workload = graph_workload(b.finish());
  const Ensemble ensemble{.members = {{setting("mpe.join", "1000000")}}};
  const auto extra_cycles = [&](const Config& config, const StudyOptions& options) {
    RunResult result = run(*workload, {.config = config});
    add_uncertainty(*workload, {&result, 1}, ensemble, options);
    return (seconds_range(result.uncertainty.value()).high - result.seconds()) * config.clock;
  };
  Config config = load_config();
  CHECK(extra_cycles(config, {}) == Approx(1000000 - config.mpe.join));
  CHECK(extra_cycles(config, {.held = {"mpe.join"}}) == 0);
  CHECK_THROWS_WITH(extra_cycles(config, {.held = {"mpe.joint"}}), Catch::Contains("mpe.join'"));
  ++config.mpe.join;
  CHECK(extra_cycles(config, {}) == 0);
}

}  // namespace
}  // namespace swsim::test
