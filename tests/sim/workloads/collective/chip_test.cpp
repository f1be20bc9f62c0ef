#include <random>

#include "sim/workloads/collective/collective.h"
#include "sim/workloads/collective/planner.h"
#include "sim/workloads/collective/workload.h"
#include "tests/support/catch.h"
#include "tests/support/move_data.h"
#include "tests/support/paths.h"

namespace swsim::collective {
namespace {

double delivery_error(const Config& config, const Collective& collective) {
  return test::relative_error(test::move_data(config, compile_collective(config, collective))[0],
                              collective_reference(config, collective));
}

/// Cuts each message at random, and sends each part on a random walk before it heads for its destination.
Plan wandering_plan(Kind kind, const Topology& topology, std::mt19937& random) {
  const int root = static_cast<int>(random() % topology.nodes);
  const Plan direct = direct_plan(Kind::kAllToAll, topology, 0);
  Plan plan{kind, topology.nodes, kind == Kind::kAllToAll ? 0 : root, static_cast<int>(1 + random() % 5)};
  const auto route = [&](int from, int to) { return direct.paths[from * topology.nodes + to].nodes; };
  for (const Message message : messages_of(kind, topology.nodes, root)) {
    for (int done = 0; done < plan.chunks;) {
      const int count = kind == Kind::kBroadcast ? 1 : static_cast<int>(1 + random() % (plan.chunks - done));
      std::vector<int> nodes = route(message.source, static_cast<int>(random() % topology.nodes));
      for (const int node : route(nodes.back(), message.destination)) nodes.push_back(node);
      plan.paths.push_back({nodes, kind == Kind::kBroadcast ? done : count});
      done += count;
    }
  }
  return plan;
}

TEST_CASE("random plans deliver on random chips") {
  std::mt19937 random(1);
  for (int trial = 0; trial < 200; ++trial) {
    Config config = load_config();
    config.core_groups = static_cast<int>(1 + random() % 5);
    config.mesh.rows = static_cast<int>(1 + random() % 4);
    config.mesh.columns = static_cast<int>(1 + random() % 5);
    config.mesh.send_fifo = static_cast<int>(1 + random() % 4);
    config.mesh.receive_fifo = static_cast<int>(1 + random() % 4);
    config.cpe.vector_lanes = 2 << random() % 2;
    config.cpe.ldm = 16384;
    Collective collective{static_cast<Kind>(trial % 5), static_cast<Scope>(trial / 5 % 4),
                          static_cast<Bytes>(1 + random() % (trial % 3 == 0 ? 20000 : 300))};
    const bool reduces = collective.kind == Kind::kAllReduce;
    if (reduces) {
      collective.bytes = round_up(collective.bytes, 8);
      collective.combine = static_cast<Combine>(random() % 4);
      collective.dtype = random() % 2 == 0 ? DataType::kF32 : DataType::kF64;
    }
    const Topology topology = chip_topology(config, collective.scope);
    const Kind kind = reduces ? Kind::kAllToAll : collective.kind;
    const auto style = random() % 4;
    collective.plan = style == 0   ? direct_plan(kind, topology, 0)
                      : style == 1 ? ring_plan(kind, topology, topology.nodes - 1)
                                   : wandering_plan(kind, topology, random);
    check_delivery(*collective.plan, "plan");
    check_links(*collective.plan, topology, "plan");
    if (reduces && style == 3 && collective.scope != Scope::kGroups) collective.plan.reset();
    CAPTURE(trial, config.mesh.rows, config.mesh.columns, config.core_groups, collective.bytes, style);
    REQUIRE(delivery_error(config, collective) <= (!reduces                             ? 0
                                                   : collective.dtype == DataType::kF32 ? 1e-5
                                                                                        : 1e-13));
  }
}

TEST_CASE("every valid plan of Kobus et al. delivers on the buses and through memory") {
  const auto folder = test::shared_path("workloads/gossip");
  if (!folder) return;
  const Config config = load_config("sw26010", {"core_groups=8", "mesh.rows=2"});
  for (const std::string set : {"dgx1_opt", "dgx1_opt_1chunk", "dgx1_rings", "dgx1_symm", "p100_quad_opt"}) {
    for (const std::string kind : {"all2all", "scatter", "gather", "broadcast"}) {
      if (kind == "broadcast" && !set.starts_with("dgx1_opt")) continue;
      const Plan plan = read_plan(
          std::string(*folder).append("/").append(set).append("/").append(kind).append("_plan.json"));
      CAPTURE(set, kind);
      CHECK(delivery_error(config, {plan.kind, Scope::kRow, 1000, plan}) == 0);
      CHECK(delivery_error(config, {plan.kind, Scope::kGroups, 1000, plan}) == 0);
    }
  }
}

TEST_CASE("slots in the upper half of LDM are reached") {
  const Config config = load_config("sw26010", {"mesh.rows=1", "mesh.columns=3"});
  const Plan plan = direct_plan(Kind::kAllToAll, chip_topology(config, Scope::kRow), 0);
  for (const Bytes bytes : {8168, 10920, 16400, 32680, 65000}) {
    CAPTURE(bytes);
    CHECK(delivery_error(config, {Kind::kAllToAll, Scope::kRow, bytes, plan}) == 0);
    CHECK(delivery_error(config, {Kind::kAllReduce, Scope::kRow, bytes, plan}) < 1e-5);
    CHECK(delivery_error(config, {Kind::kAllReduce, Scope::kRow, bytes}) < 1e-5);
  }
}

TEST_CASE("a put to the wrong CPE's slot fails the check") {
  const Config config = load_config();
  const Collective scatter{Kind::kScatter, Scope::kRow, 64,
                           direct_plan(Kind::kScatter, chip_topology(config, Scope::kRow), 0)};
  Compiled compiled = compile_collective(config, scatter);
  auto& code = compiled.program.kernels[0].code;
  std::find_if(code.begin(), code.end(), [](const Instruction& i) { return i.op == Opcode::vldd; })->imm +=
      32;
  CHECK(test::relative_error(test::move_data(config, compiled)[0], collective_reference(config, scatter)) >
        0.1);
}

TEST_CASE("exchange times are near what the buses and P1 allow") {
  const Config config = load_config();
  const Topology row = chip_topology(config, Scope::kRow);
  constexpr Cycles kVectors = 120;
  const auto cycles = [&](Kind kind) {
    return exchange_cycles(config, {kind, Scope::kRow, kVectors * 32, direct_plan(kind, row, 0)});
  };
  // A load and a put for each item; one broadcast serves all seven; the bus carries an item a cycle.
  for (const auto& [kind, least] :
       {std::pair(Kind::kScatter, kVectors * 7 * 2), std::pair(Kind::kBroadcast, kVectors * 2),
        std::pair(Kind::kAllToAll, kVectors * 56)}) {
    CHECK(cycles(kind) >= least);
    CHECK(cycles(kind) < least * 3 / 2);
  }
}

TEST_CASE("a faulty collective is refused with its line") {
  const auto [keys, cause] = GENERATE(table<std::string, std::string>({
      {"kind: all3all, over: row, bytes: 8", "c:1: kind must be one of"},
      {"kind: gather, over: row, bytes: 0", "bytes must be from 1"},
      {"kind: gather, over: row, bytes: N", "bind it with --dim"},
      {"kind: gather, over: row, bytes: 8, plan: rings", "direct, ring, optimal"},
      {"kind: gather, over: row, bytes: 8, plan: none.json", "no file"},
      {"kind: gather, over: row, bytes: 8, root: 8", "nodes 0 to 7"},
      {"kind: allreduce, over: row, bytes: 12", "multiple of 8"},
      {"kind: all2all, over: mesh, bytes: 1 GiB", "limit"},
  }));
  const WorkloadText text{"c", "", "collective: {" + keys + "}"};
  CHECK_THROWS_WITH(load_collective(text, {})->compile(load_config(), {}), test::contains(cause));
}

}  // namespace
}  // namespace swsim::collective
