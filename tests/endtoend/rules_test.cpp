// Seeded graphs for each fusion rule, on seeded chips. SWSIM_SEEDS widens the search.
#include <fmt/format.h>

#include <map>

#include "models/base/error.h"
#include "sim/graph/import/workload.h"
#include "sim/run/run.h"
#include "tests/support/catch.h"
#include "tests/support/samples/random_graph.h"
#include "tests/support/samples/rule_graphs.h"

namespace swsim::test {

TEST_CASE("each rule is right when a schedule forces its graph into one kernel") {
  std::map<std::string, int> forced;
  for (const unsigned seed : seeds(4 * rule_graph_kinds())) {
    const RuleGraph sample = rule_graph(seed);
    const std::vector<std::string> chip = random_chip(seed);
    INFO(fmt::format("seed {} with --set {}\n{}", seed, fmt::join(chip, " --set "), sample.yaml));
    const Graph graph = load_yaml_workload(sample.yaml, "rule.yaml").graph;
    ScheduledGroup all{.tile = {{"spread", 0}}};
    for (const Node& node : graph.nodes) all.nodes.push_back(node.name);
    if (sample.kind == "recurrence") all.tile["persistent"] = 1;
    RunRequest request{.config = load_config("sw26010", chip), .compile = {.schedule = {all}}, .check = true};
    forced.try_emplace(sample.kind);
    const auto check = [&] {
      const RunResult result = run(*graph_workload(graph), request);
      INFO(result.check->worst);
      CHECK(result.check->passed);
      return result.kernels.size();
    };
    try {
      const std::size_t launches = check();
      CHECK(launches == 1);
      ++forced[sample.kind];
    } catch (const InputError& refusal) {
      INFO(refusal.what());
      CHECK(request.config.cpe.ldm < 64 << 10);
      request.compile.schedule.clear();
      check();
    }
  }
  for (const auto& [kind, count] : forced) {
    INFO(kind);
    CHECK(count > 0);
  }
}

TEST_CASE("kernels are right on any part of the mesh and of the lanes") {
  const Config config =
      load_config("sw26010", {"mesh.rows=6", "mesh.columns=6", "cpe.vector_lanes=8", "core_groups=2"});
  int checked = 0;
  const std::vector<unsigned> all = seeds(4 * rule_graph_kinds());
  for (const unsigned seed : all) {
    const std::string yaml = seed % 2 == 0 ? rule_graph(seed / 2).yaml : random_graph(6'000'000 + seed);
    INFO(fmt::format("seed {}\n{}", seed, yaml));
    const auto workload = graph_workload(load_yaml_workload(yaml, "part.yaml").graph);
    std::vector<ScheduledGroup> schedule = workload->compile(config, {}).schedule;
    for (ScheduledGroup& group : schedule) {
      const bool is_tiled = group.tile.contains("k0") || group.tile.contains("buffers");
      std::erase_if(group.tile,
                    [](const auto& pin) { return pin.first != "persistent" && pin.first != "lanes"; });
      if (is_tiled) group.tile["rows"] = 1 + seed / 2 % 5;
      if (is_tiled) group.tile["columns"] = std::array{3, 6, 2, 1}[seed / 3 % 4];
    }
    try {
      const RunResult result =
          run(*workload, {.config = config, .compile = {.schedule = schedule}, .check = true});
      INFO(result.check->worst);
      CHECK(result.check->passed);
      ++checked;
    } catch (const Infeasible& refusal) {
      UNSCOPED_INFO(refusal.what());
    }
  }
  CHECK(checked >= 0.8 * all.size());
}

TEST_CASE("on odd chips no level is over 2% slower than the one below") {
  for (const unsigned seed : seeds(16)) {
    const std::string yaml =
        seed % 4 == 0 ? rule_graph(seed / 4).yaml : random_graph(5'000'000 + seed, kAllSteps, 1 + seed % 3);
    const std::vector<std::string> chip = random_chip(seed);
    INFO(fmt::format("seed {} with --set {}\n{}", seed, fmt::join(chip, " --set "), yaml));
    const auto workload = graph_workload(load_yaml_workload(yaml, "random.yaml").graph);
    Cycles below = 0;
    for (const Fusion fusion : kFusionLevels) {
      const Cycles cycles =
          run(*workload, {.config = load_config("sw26010", chip), .compile = {fusion}}).total.cycles;
      if (fusion != Fusion::kNone) CHECK(cycles <= below + below / 50);
      below = cycles;
    }
  }
}

}  // namespace swsim::test
