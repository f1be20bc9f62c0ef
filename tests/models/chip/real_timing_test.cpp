// Hand-computed timings of real code: branches, fetch, polls, and DMA's claim on the LDM.
#include <fmt/core.h>

#include "tests/models/chip/bench.h"
#include "tests/support/catch.h"

namespace swsim::test {
namespace {

LaunchResult run_cold(const std::string& code, const Config& config) {
  Program program = assembly_of(code);
  program.launches[0].warm = false;
  return run_once(config, program);
}

Config fetching_chip(int columns, Settings more = {}) {
  more.insert(more.begin(),
              {"cpe.fetch.line=128", "cpe.fetch.shared_latency=20", "cpe.fetch.memory_latency=200"});
  return small_chip(1, columns, more);
}

Cycles real_cycles(const std::string& code, const Config& config = small_chip(1, 1)) {
  return run_once(config, assembly_of(code)).cycles;
}

/// One instruction a cycle.
std::string straight(int instructions) {
  return repeated("vaddd $31,$31,$31", instructions);
}

std::string counted(int trips, const std::string& body) {
  return fmt::format("ldi $20,{}\ntop:\nsubl $20,1,$20\n{}bne $20,top\n", trips, body);
}

}  // namespace

TEST_CASE("a branch ends its cycle, and a wrong guess costs five more") {
  CHECK(real_cycles("bne $31,out\nvaddd $31,$31,$1\nout:") == 2);
  CHECK(real_cycles("beq $31,out\nnop\nout: nop") == 1 + 5 + 1);
  CHECK(real_cycles("br out\nnop\nout: nop") == 2);
  CHECK(real_cycles("beq $31,out\nnop\nout: nop", small_chip(1, 1, {"cpe.mispredict=9"})) == 1 + 9 + 1);

  // The count at 0, then a subtraction and a branch in turn until 20. Only the last guess is wrong.
  const LaunchResult loop = run_once(small_chip(1, 1), assembly_of(counted(10, "")));
  CHECK(loop.cycles == 21 + 5);
  CHECK(loop.statistics["cpe.wrong_guesses"] == 1);
}

TEST_CASE("a call is free, and a return costs a wrong guess") {
  // The call at 0, the return at 1, the jump at 7.
  const LaunchResult result = run_once(small_chip(1, 1), assembly_of("bsr $26,f\nbr out\nf: ret\nout:"));
  CHECK(result.cycles == 8);
  CHECK(result.instructions == 3);
}

TEST_CASE("cold code waits for memory at each line") {
  const LaunchResult result = run_cold(straight(96), fetching_chip(1));
  CHECK(result.cycles == 3 * 200 + 96);
  CHECK(spent(result, Cause::kFetch) == 3 * 200);
  CHECK(result.statistics["icache.misses"] == 3);
  CHECK(result.statistics["icache.shared_misses"] == 3);
  CHECK(run_cold("br out\n" + straight(94) + "out: nop", fetching_chip(1)).cycles == 2 * 200 + 2);
}

TEST_CASE("the CPEs of a group share the second level") {
  // After the first line, column 0 goes on at 202 and has the second at 232 + 200. Column 1 first waits for a
  // chain of divides, each of 34 cycles.
  const auto late_by = [](int divides) {
    const std::string code = "rcsr $1,2\nbeq $1,on\n" + repeated("vdivd $2,$2,$2", divides) +
                             "on: vfmov $2,$3\n" + straight(29 - divides) + straight(1);
    return run_cold(code, fetching_chip(2));
  };
  // It asks at 202 + 2 x 34 + 28, while the line is on its way, and gets it with column 0.
  CHECK(late_by(2).cycles == 207 + 28 + 200 + 1);
  CHECK(late_by(2).statistics["icache.shared_misses"] == 2);
  CHECK(late_by(2).statistics["icache.misses"] == 4);
  // It asks at 202 + 10 x 34 + 20, long after, and hits.
  CHECK(late_by(10).cycles == 562 + 20 + 1);
}

TEST_CASE("a loop that is larger than a cache misses in it on every trip") {
  // With the subtraction beside the first add and the branch beside the last, a trip has 16 lines.
  const auto trip = [](const Settings& settings) {
    const auto total = [&](int trips) {
      return run_cold(counted(trips, straight(509)), fetching_chip(1, settings)).cycles;
    };
    return total(4) - total(3);
  };
  CHECK(trip({}) == 509);
  CHECK(trip({"cpe.icache=2KiB"}) == 509);
  CHECK(trip({"cpe.icache=1KiB"}) == 509 + 16 * 20);
  CHECK(trip({"cpe.icache=1KiB", "cpe.fetch.shared=1KiB"}) == 509 + 16 * 200);
}

TEST_CASE("only the same kernel launched again finds the caches warm") {
  Program program = assembly_of(straight(32));
  program.kernels.push_back(assembly_of(straight(31)).kernels[0]);
  program.launches[0].warm = false;
  program.launches.resize(4, program.launches[0]);
  program.launches[2].kernel = 1;
  for (const Mode mode : {Mode::kExact, Mode::kFast}) {
    std::vector<Cycles> cycles;
    for (const LaunchResult& result : simulate(fetching_chip(1), program, {.mode = mode}))
      cycles.push_back(result.cycles);
    CHECK(cycles == std::vector<Cycles>{232, 32, 231, 232});
  }
}

TEST_CASE("sleeping through a poll keeps its phase") {
  // The same loop with a counter in it is no poll, and runs iteration by iteration.
  const std::string start = real_get(1024) + straight(GENERATE(range(0, 7)));
  const LaunchResult asleep =
      run_once(small_chip(1, 1), assembly_of(start + "poll: ldw $4,8192($31)\nnop\nbeq $4,poll"));
  const LaunchResult awake =
      run_once(small_chip(1, 1), assembly_of(start + "poll: ldw $4,8192($31)\naddl $5,1,$5\nbeq $4,poll"),
               Mode::kExact);
  CHECK(asleep.statistics["cpe.polls"] > 50);
  CHECK(awake.statistics["cpe.polls"] == 0);
  CHECK(asleep.instructions + 3 * asleep.statistics["cpe.polls"] == awake.instructions);
  // Only the loads of the loop that stays awake compete with the transfer.
  CHECK(asleep.cycles == awake.cycles - awake.statistics["ldm.conflict_cycles"]);
}

TEST_CASE("DMA takes the LDM from a pipeline that wants it") {
  const std::string wait = "poll: ldw $4,8192($31)\nbeq $4,poll";
  const auto lost = [&](const std::string& instructions, const Settings& settings = {}) {
    const std::string work = counted(100, repeated(instructions, 100));
    const Config config = small_chip(1, 1, settings);
    const LaunchResult result = run_once(config, assembly_of(real_get(4096) + work + wait));
    CHECK(result.cycles - real_cycles(real_get(0) + work + wait, config) ==
          result.statistics["ldm.conflict_cycles"]);
    return result.statistics["ldm.conflict_cycles"];
  };
  // 4096 bytes take the port for 128 cycles. The loop stores in 100 of each 101 cycles, or in 100 of 200.
  CHECK(lost("vstd $31,4096($31)") == 127);
  CHECK(lost("vstd $31,4096($31)", {"cpe.ldm_port=8"}) == 507);
  CHECK(lost("vstd $31,4096($31)\nvaddd $31,$31,$31\nvaddd $31,$31,$31") == 64);
  CHECK(lost("vaddd $31,$31,$31") == 0);
}

TEST_CASE("a narrow LDM port limits a transfer") {
  const auto cycles = [](int bytes) {
    return real_cycles(real_get(bytes) + "poll: ldw $4,8192($31)\nbeq $4,poll",
                       small_chip(1, 1, {"cpe.ldm_port=1"}));
  };
  CHECK(std::abs(cycles(8192) - cycles(4096) - 4096) < 6);
}

TEST_CASE("a poll that straddles a cold line fetches it while it waits") {
  const auto cycles = [](int before) {
    return run_cold(real_get(4096) + straight(before) + "poll: ldw $4,8192($31)\nbeq $4,poll",
                    fetching_chip(1))
        .cycles;
  };
  CHECK(std::abs(cycles(24) - cycles(23)) < 6);
}

TEST_CASE("a barrier joins only the CPEs in its mask") {
  // Columns 0 and 1 meet at 8. Column 2 waits for a divide until 36 and meets nobody.
  const std::string code =
      "rcsr $1,2\ncmplt $1,2,$1\nbeq $1,alone\nldi $2,3\nsynr $2\nbr out\nalone: vdivd $3,$3,$3\nvfmov "
      "$3,$3\nout:";
  const LaunchResult result = run_once(small_chip(1, 3), assembly_of(code));
  CHECK(result.statistics["stall.barrier"] == 2 * 13);
  CHECK(result.cycles == 8 + 34 + 1);
}

TEST_CASE("statistics count each instruction once, by class and by pipe") {
  const std::string body =
      "vldr $1,0($31)\nvmad $1,$1,$2,$2\nvstd $2,32($31)\nmull $5,3,$6\nbeq $31,over\nvdivd "
      "$1,$1,$1\nover:\n";
  const LaunchResult result = run_once(small_chip(1, 1, {"core_groups=2"}), assembly_of(counted(7, body)));
  const auto each = [&](const char* name) { return result.statistics[name] / 2; };
  CHECK(each("instructions.all") == 1 + 7 * 7);
  CHECK(each("instructions.integer") == 1 + 7);
  CHECK(each("instructions.floating") == 7);
  CHECK(each("instructions.multiply") == 7);
  CHECK(each("instructions.divide") == 0);
  CHECK(run_once(small_chip(1, 1), assembly_of(repeated("vdivd $1,$1,$31", 3)))
            .statistics["cpe.divider_cycles"] == 90);
  CHECK(each("instructions.branch") == 14);
  CHECK(each("ldm.reads") == 7);
  CHECK(each("ldm.writes") == 7);
  CHECK(each("row_bus.items") == 7);
  CHECK(each("row_bus.busy_cycles") == 7);
  CHECK(each("column_bus.items") == 0);
  CHECK(each("cpe.wrong_guesses") == 7 + 1);
  // Each subtraction leaves P1 to the load.
  CHECK(each("cpe.p0_cycles") == 7 * 3);
  CHECK(each("cpe.p1_cycles") == 1 + 7 * 4);
}

TEST_CASE("the LDM's peak is what was touched") {
  const auto peak = [](const std::string& code) {
    return run_once(small_chip(1, 1), kernel_of(code, "ldm=60000")).ldm_peak_bytes;
  };
  CHECK(peak("nop") == 0);
  CHECK(peak("vload r1, [64]\nstore r0, [8]") == 96);
  CHECK(peak("arg r1, 0\nli r2, 512\nli r3, 1024\ndma_get ldm=r3, memory=r1, size=r2, reply=[8]") == 1536);
}

}  // namespace swsim::test
