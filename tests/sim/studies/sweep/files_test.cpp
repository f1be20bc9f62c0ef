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

TEST_CASE("a bad sweep file is refused with its line") {
  const auto parse = [](const std::string& rest) { return parse_sweep("workloads: [a]\n" + rest, "s.yaml"); };
  CHECK_THROWS_WITH(parse("fuson: [none]"), contains("s.yaml:2") && contains("'fusion'"));
  CHECK_THROWS_WITH(parse("fusion: []"), contains("s.yaml:2") && contains("empty"));
  CHECK_THROWS_WITH(parse("fusion: [most]"), contains("s.yaml:2") && contains("'most'"));
  CHECK_THROWS_WITH(parse("batch: [0]"), contains("s.yaml:2") && contains("at least 1"));
  CHECK_THROWS_WITH(parse("batch: {a: 1}"), contains("s.yaml:2"));
  CHECK_THROWS_WITH(parse("set: {mesh.rows: [4]}\ntogether: [{mesh: {rows: 8}}]"),
                    contains("s.yaml:3") && contains("twice"));
  CHECK_THROWS_WITH(parse("together: [{}]"), contains("sets nothing"));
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
