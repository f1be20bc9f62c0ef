#include <fmt/format.h>

#include <random>

#include "sim/host/processes.h"
#include "sim/studies/sweep/results_table.h"
#include "sim/studies/sweep/slurm.h"
#include "sim/studies/sweep/sweep_file.h"
#include "tests/support/catch.h"

namespace swsim::test {

TEST_CASE("workloads and fusion vary slowest, and the last key fastest") {
  const SweepFile sweep =
      parse_sweep("batch: [1, 2, 3]\nset: {cpe.ldm: [8 KiB, 1 MiB]}\nworkloads: [a, b]", "s.yaml");
  REQUIRE(sweep.point_count() == 12);
  CHECK(sweep.coordinates(9) == std::vector<std::size_t>{1, 0, 1, 1});
  const auto last = sweep.assignments(11);
  CHECK(last[0]->text == "b");
  CHECK(last[1]->text == "primitive");
  CHECK(last[3]->value == Setting::Value(std::int64_t{1} << 20));
}

TEST_CASE("several lists move together, each on its own") {
  const SweepFile sweep = parse_sweep(R"(
together:
  - [{workload: a, dims: {N: 1}}, {workload: b, batch: 4}]
  - [{mesh: {rows: 4, columns: 4}}, {mesh.rows: 8}, {clock: 1 GHz}])",
                                      "s.yaml");
  CHECK(sweep.point_count() == 6);
  CHECK(sweep.assignments(0).size() == 5);
}

TEST_CASE("a range is the list that one would have typed") {
  const auto texts = [](const std::string& rest) {
    const SweepFile sweep = parse_sweep("workloads: [a]\n" + rest, "s.yaml");
    std::vector<std::string> all;
    for (const Choice& choice : sweep.axes.back()) all.push_back(choice[0].text);
    return fmt::format("{}", fmt::join(all, ", "));
  };
  CHECK(texts("set: {cpe.ldm: {from: 256 KiB, to: 1 MiB, times: 2}}") == "256 KiB, 512 KiB, 1 MiB");
  CHECK(texts("set: {cpe: {LDM: {From: 16KB, To: 50 KiB, Step: 16 KiB}}}") == "16 KiB, 32 KiB, 48 KiB");
  CHECK(texts("set: {memory.timing.cl: {from: 0.1 ns, to: 0.3 ns, step: 0.1 ns}}") ==
        "0.1 ns, 0.2 ns, 0.3 ns");
  CHECK(texts("batch: {from: 1, to: 1000, times: 10}") == "1, 10, 100, 1000");
  CHECK(texts("batch: {from: 8, to: 2, times: 0.5}") == "8, 4, 2");
  CHECK(texts("dims: {n: {from: 4, to: 0, step: -2}}") == "4, 2, 0");
  CHECK(texts("dims: {from: {from: 3, to: 3, step: 1}}") == "3");
}

TEST_CASE("a limit may have its unit") {
  const SweepFile sweep = parse_sweep(
      "workloads: a\nlimits: {watts: 350 W, area_mm2: 600 mm2, joules: 2 mJ, seconds: 5 ms, ldm_peak_bytes: "
      "1 KiB}",
      "s.yaml");
  std::vector<double> values;
  for (const Limit& limit : sweep.limits) values.push_back(limit.most);
  CHECK(values == std::vector<double>{350, 600, 0.002, 0.005, 1024});
}

TEST_CASE("the Pareto front is the points that no other beats") {
  std::mt19937 random(1);
  for (int trial = 0; trial < 200; ++trial) {
    std::vector costs(random() % 30, std::vector<double>(1 + trial % 4));
    for (auto& point : costs) std::generate(point.begin(), point.end(), [&] { return random() % 5; });
    std::vector<bool> expected(costs.size());
    std::transform(costs.begin(), costs.end(), expected.begin(), [&](const auto& own) {
      return std::none_of(costs.begin(), costs.end(), [&](const auto& other) {
        return other != own && std::equal(other.begin(), other.end(), own.begin(), std::less_equal());
      });
    });
    CHECK(pareto_front(costs) == expected);
  }
}

TEST_CASE("a bad sweep file is refused with its line") {
  const auto parse = [](const std::string& rest) { return parse_sweep("workloads: [a]\n" + rest, "s.yaml"); };
  CHECK_THROWS_WITH(parse("fuson: [none]"), contains("s.yaml:2") && contains("'fusion'"));
  CHECK_THROWS_WITH(parse("fusion: []"), contains("s.yaml:2") && contains("empty"));
  CHECK_THROWS_WITH(parse("fusion: [most]"), contains("s.yaml:2") && contains("'most'"));
  CHECK_THROWS_WITH(parse("batch: [0]"), contains("s.yaml:2") && contains("at least 1"));
  CHECK_THROWS_WITH(parse("batch: {a: 1}"), contains("s.yaml:2"));
  CHECK_THROWS_WITH(parse("set: {mesh.rows: [4]}\ntogether: [{mesh: {rows: 8}}]"),
                    contains("s.yaml:3") && contains("twice"));
  CHECK_THROWS_WITH(parse("together: [{batch: 2}, null]"), contains("write {}"));
  CHECK_THROWS_WITH(parse("batch: {from: 1, to: 4}"), contains("s.yaml:2") && contains("'step' or 'times'"));
  CHECK_THROWS_WITH(parse("batch: {from: 1, to: 4, step: 1, times: 2}"), contains("'step' or 'times'"));
  CHECK_THROWS_WITH(parse("batch: {from: 1, to: 4, stop: 1}"), contains("'step'"));
  for (const std::string by : {"step: 0", "step: -1", "times: 1", "times: 0.5", "times: 0", "times: -2"})
    CHECK_THROWS_WITH(parse(fmt::format("batch: {{from: 1, to: 4, {}}}", by)), contains("never leads"));
  CHECK_THROWS_WITH(parse("batch: {from: 1, to: 1e15, step: 1}"), contains("limit is 100000"));
  CHECK_THROWS_WITH(parse("batch: {from: 1, to: 4, times: 1.5}"), contains("'1.5'") && contains("whole"));
  CHECK_THROWS_WITH(parse("set: {cpe.ldm: {from: 1 KiB, to: 2 GHz, times: 2}}"), contains("'2 GHz'"));
  CHECK_THROWS_WITH(parse("set: {cpe.lmd: {from: 1 KiB, to: 2 KiB, times: 2}}"), contains("'cpe.ldm'"));
  CHECK_THROWS_WITH(parse("fusion: {from: none, to: primitive, step: 1}"), contains("not a range"));
  CHECK_THROWS_WITH(parse("together: [{batch: {from: 1, to: 2, step: 1}}]"), contains("not a range"));
  CHECK_THROWS_WITH(parse("limits: {seconds: 3 W}"), contains("s.yaml:2") && contains("in s, not '3 W'"));
  CHECK_THROWS_WITH(parse("limits: {peak_dram_bytes_per_second: 100 GB/s}"), contains("bytes per second"));
  CHECK_THROWS_WITH(parse("limits: {tokens_per_second: 1k}"), contains("number of tokens per second"));
  CHECK_THROWS_WITH(parse("pareto: []"), contains("s.yaml:2"));
  CHECK_THROWS_WITH(parse("pareto: {seconds: least}"), contains("min or max"));
  CHECK_THROWS_WITH(parse_sweep("together: [{workload: a}, {}]", "s.yaml"), contains("no workload"));
  CHECK_THROWS_WITH(parse_sweep("fusion: [none]", "s.yaml"), contains("workloads"));
  CHECK_THROWS_WITH(parse_sweep("together: [{workload: a}, {batch: 2}]", "s.yaml"), contains("no workload"));
}

TEST_CASE("text stays text in a spreadsheet") {
  CHECK(csv_text("conv1") == "conv1");
  CHECK(csv_text("a,b \"c\"\n") == "\"a,b \"\"c\"\"\n\"");
  for (const std::string formula : {"=1+1", "+1", "-1", "@SUM(A1)", "  =1"})
    CHECK(csv_text(formula) == "'" + formula);
}

TEST_CASE("the batch script passes any folder as one word") {
  const std::string folder = "a 'b' \"c\" $(echo d) `echo e`\n#SBATCH --wrap; f\\";
  const ProgramOutput output =
      run_program({"env", "SLURM_ARRAY_TASK_ID=7", "bash", "-c", slurm_script("echo", folder)});
  CHECK(output.text == "sweep-task " + folder + " 7\n");
}

TEST_CASE("an array keeps within each of the site's limits") {
  CHECK(slurm_array_limit("MaxArraySize            = 40\nMaxJobCount             = 10000\n") == 40);
  CHECK(slurm_array_limit(
            "MaxArraySize = 90000\nSchedulerParameters = bf_continue,max_array_tasks=30,defer\n") == 30);
  CHECK(slurm_array_limit("MaxArraySize = 1001\nMaxJobCount = 50\n") == 25);
  CHECK(slurm_array_limit("MaxArraySize = 0") == 0);
}

}  // namespace swsim::test
