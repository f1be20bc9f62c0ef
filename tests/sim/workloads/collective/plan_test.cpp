#include "models/base/error.h"
#include "models/base/text.h"
#include "sim/workloads/collective/planner.h"
#include "tests/support/catch.h"
#include "tests/support/paths.h"

namespace swsim::collective {
namespace {

using test::contains;

/// A ring of four with a double link between 0 and 1, at 1 GB/s and 1 ms a hop.
Topology square() {
  return parse_topology("0 2 0 1\n2 0 1 0\n0 1 0 1\n1 0 1 0\n", "square", {1e9, 1e-3});
}

FoundPlan optimal(Kind kind, const Topology& topology, double bytes, SearchLimits limits = {}) {
  const auto seconds = [&](const Plan& plan) { return queued_seconds(plan, topology, bytes); };
  FoundPlan found = make_plan(Method::kOptimal, topology, {kind, 0, bytes, limits, seconds});
  check_delivery(found.plan, "found");
  check_links(found.plan, topology, "found");
  return found;
}

TEST_CASE("a faulty plan is refused with its cause") {
  const auto [body, cause] = GENERATE(table<std::string, std::string>({
      {R"("plan": [[0,0],[0,1]])", "no path goes from 0 to 2"},
      {R"("plan": [[0,0],[0,1],[0,2],[0,2]])", "from 0 to 2 carry 2 chunks"},
      {"\"plan\": [[0,0],\n[0,1],\n[0,3]]", "p:3: this path visits node 3"},
      {R"("plan": [[0,0],[0,1],[0,1,2]])", "equally long"},
      {R"("plan": [[0,0],[0,1],[1,2]])", "path 2 starts at 1, and the root is 0"},
      {R"("plan": [[0,0],[0,1],[0,2]], "chunks": [1,1])", "2 entries for 3 paths"},
      {R"("plan": [[0,0],[0,1],[0,2]], "chunk": [1,1,1])", "'chunks'"},
      {R"("plan": [])", "no paths"},
  }));
  CHECK_THROWS_WITH(parse_plan(R"({"type": "scatter", "num_gpus": 3, )" + body + "}", "p"), contains(cause));
}

TEST_CASE("a broadcast must bring every piece to every node") {
  const char* text =
      R"({"type":"broadcast","num_gpus":2,"num_chunks":2,"plan":[[0,0],[0,0],[0,1]],"chunks":[0,1,0]})";
  CHECK_THROWS_WITH(parse_plan(text, "p"), contains("piece 1 from 0 to 1"));
}

TEST_CASE("a written plan reads back the same") {
  const Kind kind = GENERATE(Kind::kBroadcast, Kind::kScatter, Kind::kGather, Kind::kAllToAll);
  for (const Plan& plan : {direct_plan(kind, square(), 2), ring_plan(kind, square(), 2)}) {
    CHECK(parse_plan(to_json(plan), "p") == plan);
    CHECK_NOTHROW(check_links(plan, square(), "p"));
  }
}

TEST_CASE("hops queue for their link and are forwarded whole") {
  // 0 to 1 takes 1 + 5 ms for each of two messages, and the second goes on to 2 in 1 + 10 ms.
  const Plan plan{Kind::kScatter, 4, 0, 1, {{{0, 0, 0}}, {{0, 1, 1}}, {{0, 1, 2}}, {{0, 3, 3}}}};
  CHECK(queued_seconds(plan, square(), 1e7) == Approx(23e-3));
  const Plan across{Kind::kScatter, 4, 0, 1, {{{0, 2}}}};
  CHECK_THROWS_WITH(check_links(across, square(), "p"), contains("from 0 to 2"));
}

TEST_CASE("nvidia-smi's table is read as a terminal shows it") {
  const char* text =
      "\t\x1b[4mGPU0\tGPU1\tGPU2\tNIC0\tCPU Affinity\x1b[0m\nGPU0\t X \tNV2\tSYS\tPIX\t0-9\n"
      "GPU1\tNV2\t X \tNV1\tPIX\t0-9\nGPU2\tSYS\tNV1\t X \tSYS\t10-19\nNIC0\tPIX\tPIX\tSYS\t X \n\nLegend:\n"
      "  X    = Self\n  NV#  = Connection traversing a bonded set of # NVLinks\n";
  CHECK(parse_topology(text, "t").links.size() == 4);
  CHECK(parse_topology(text, "t", {.pcie_bytes_per_second = 1e9}).links.size() == 6);
  CHECK_THROWS_WITH(parse_topology("0 1\n1 0 1\n", "t"), contains("t:2: the row has 3 entries"));
  CHECK_THROWS_WITH(parse_topology("GPU0 X NVX\nGPU1 NV1 X\n", "t"), contains("t:1: 'nvx' is no link"));
  CHECK_THROWS_WITH(direct_plan(Kind::kScatter, parse_topology("0 0\n0 0", "t"), 0),
                    contains("no links lead"));
}

TEST_CASE("the integer program reaches the bound of the root's links, repeatably") {
  // Three messages of 1 s leave or enter node 0 over three links, so 1 s is the least.
  const Kind kind = GENERATE(Kind::kScatter, Kind::kGather);
  const Topology topology = parse_topology("0 2 0 1\n2 0 4 0\n0 4 0 1\n1 0 1 0\n", "t", {1e9, 0});
  const FoundPlan found = optimal(kind, topology, 1e9);
  CHECK(queued_seconds(found.plan, topology, 1e9) == Approx(1.0));
  CHECK(optimal(kind, topology, 1e9).plan == found.plan);
}

TEST_CASE("a planned broadcast pipelines its pieces") {
  const FoundPlan found = optimal(Kind::kBroadcast, square(), 1e9);
  CHECK(queued_seconds(found.plan, square(), 1e9) <
        0.6 * queued_seconds(ring_plan(Kind::kBroadcast, square(), 0), square(), 1e9));
}

TEST_CASE("past the time limit the best plan so far is kept, with a notice") {
  const FoundPlan found = optimal(Kind::kAllToAll, square(), 1e9, {.seconds = 0});
  CHECK(found.timed_out);
  CHECK_THAT(found.notice, contains("time limit"));
}

TEST_CASE("the DGX-1 times of Kobus et al. are predicted within 5%") {
  const auto folder = test::shared_path("workloads/gossip");
  if (!folder) return;
  const Topology dgx1 = read_topology(*folder + "/dgx1_topology.txt");
  const std::string measured = read_text_file(*folder + "/dgx1_measured.csv", 1 << 20);
  int points = 0;
  for (const std::string_view line : split(measured, '\n')) {
    const auto cells = split(line, ',');
    if (cells.size() != 4 || !parse_real(cells[2])) continue;
    const Plan plan =
        read_plan(*folder + "/" + std::string(cells[1]) + "/" + std::string(cells[0]) + "_plan.json");
    const double bytes = *parse_real(cells[2]) / static_cast<double>(messages_of(plan.kind, 8, 0).size());
    CAPTURE(line);
    CHECK(queued_seconds(plan, dgx1, bytes) * 1e3 == Approx(*parse_real(cells[3])).epsilon(0.04));
    ++points;
  }
  CHECK(points == 12);
  CHECK_THROWS_WITH(read_plan(*folder + "/dgx2_opt/all2all_plan.json"),
                    contains("no path goes from") && contains("240 of 256"));

  const double bytes = 512 << 20;
  CHECK(queued_seconds(optimal(Kind::kAllToAll, dgx1, bytes).plan, dgx1, bytes) <=
        queued_seconds(read_plan(*folder + "/dgx1_opt/all2all_plan.json"), dgx1, bytes));
}

}  // namespace
}  // namespace swsim::collective
