// Launches that are reused, launches in several processes, and data that moves without time.
#include <fmt/core.h>

#include "models/trace/text.h"
#include "tests/models/chip/bench.h"
#include "tests/support/catch.h"

namespace swsim::test {
namespace {

/// Each CPE copies `blocks` blocks of 4 KiB from one array to the next, in each of `launches`.
Program chain_of_copies(int launches, int blocks, const std::string& last = "") {
  std::string text;
  for (int array = 0; array <= launches; ++array)
    text += fmt::format("array a{} bytes={}\n", array, 16 * blocks * 4096);
  text += fmt::format(R"(
      kernel copy ldm=8KiB
        row r1
        shl r1, r1, 2
        column r2
        add r1, r1, r2
        mul r1, r1, {1}
        li r3, 4096
        li r4, 1
        loop r31, {0}
          arg r2, 0
          add r2, r2, r1
          dma_get ldm=r0, memory=r2, size=r3, reply=[8000]
          dma_wait [8000], r4
          store r0, [8000]
          arg r2, 1
          add r2, r2, r1
          dma_put ldm=r0, memory=r2, size=r3, reply=[8000]
          dma_wait [8000], r4
          store r0, [8000]
          add r1, r1, r3
        next
      end
      )",
                      blocks, blocks * 4096);
  for (int launch = 0; launch < launches; ++launch)
    text += fmt::format("launch copy(a{}, a{})\n", launch, launch + 1);
  return parse_trace(text + last, "t.trace");
}

LaunchResult sum_of(const std::vector<LaunchResult>& launches) {
  LaunchResult sum;
  for (const LaunchResult& launch : launches) {
    sum.cycles += launch.cycles;
    sum.variance += launch.variance_in_sum;
    sum.statistics.add(launch.statistics);
  }
  return sum;
}

}  // namespace

TEST_CASE("launches of one shape are reused, marked, and counted whole") {
  const Config config = small_chip(4, 4);
  const Program program = chain_of_copies(120, 32);
  const auto exact = simulate(config, program, {.mode = Mode::kExact});
  const auto fast = simulate(config, program);
  CHECK(std::ranges::none_of(exact, &LaunchResult::reused));
  CHECK(sum_of(exact).variance == 0);
  CHECK(std::ranges::count(fast, true, &LaunchResult::reused) > 20);
  for (std::size_t at = 0; at < fast.size(); ++at) {
    CHECK((fast[at].variance > 0) == fast[at].reused);
    CHECK((fast[at].reused || fast[at].cycles == exact[at].cycles));
  }
  CHECK(std::abs(sum_of(fast).cycles - sum_of(exact).cycles) < 3 * std::sqrt(sum_of(fast).variance));
  CHECK(std::sqrt(sum_of(fast).variance) < 0.005 * sum_of(fast).cycles);
  for (const char* name : {"dma.bytes", "dma.transactions", "ldm.dma_bytes_read"})
    CHECK(sum_of(fast).statistics[name] == sum_of(exact).statistics[name]);
}

TEST_CASE("a launch is reused on larger arrays, and faults on one that is too small") {
  const Config config = small_chip(4, 4);
  Program program = chain_of_copies(120, 32);
  for (std::size_t at = 0; at < program.arrays.size(); ++at) program.arrays[at].bytes += 64 * at;
  const auto launches = simulate(config, program);
  REQUIRE(launches[20].reused);
  REQUIRE(launches[21].reused);
  program.arrays[21].bytes = 16 * 32 * 4096 - 4;
  CHECK_THROWS_WITH(simulate(config, program), contains("outside every array") && contains("(in launch 20,"));
}

TEST_CASE("a reused launch faults where a load would leave its array") {
  std::string text = "kernel k ldm=1KiB\narg r1, 0\nglobal_load r2, [r1]\nglobal_load r2, [r1 + 2048]\nend\n";
  for (int at = 0; at < 100; ++at)
    text += fmt::format("array a{0} bytes={1}\nlaunch k(a{0}) warm\n", at, at == 49 ? 64 : 4096);
  CHECK_THROWS_WITH(simulate(small_chip(8, 8, {"core_groups=4"}), parse_trace(text, "t.trace")),
                    contains("array 'a49', which has 64"));
}

TEST_CASE("a few cheap launches are all simulated") {
  CHECK(std::ranges::none_of(simulate(small_chip(4, 4), chain_of_copies(6, 8)), &LaunchResult::reused));
}

TEST_CASE("any number of jobs gives the same results, and the same fault") {
  const Mode mode = GENERATE(Mode::kFast, Mode::kExact);
  const Config config = small_chip(4, 4);
  const Program program = chain_of_copies(mode == Mode::kFast ? 80 : 8, 32);
  const auto alone = simulate(config, program, {.mode = mode});
  const auto shared = simulate(config, program, {.mode = mode, .jobs = 3});
  for (std::size_t at = 0; at < alone.size(); ++at) {
    CHECK(shared[at].cycles == alone[at].cycles);
    CHECK(shared[at].reused == alone[at].reused);
    CHECK(shared[at].statistics.memory.values == alone[at].statistics.memory.values);
  }
  const Program faulty = chain_of_copies(3, 4, "launch copy(a0, a1 + 4096)\nlaunch copy(a0 + 8192, a1)\n");
  CHECK_THROWS_WITH(simulate(config, faulty, {.mode = mode, .jobs = 3}), contains("(in launch 3,"));
}

TEST_CASE("FMAs read the items that they would have got, and registers keep the last ones") {
  // The second CPE gets 1, 2, ... 6, and then the same again.
  const Program program = kernel_of(R"(
      arg r1, 0
      li r2, 192
      li r4, 1
      dma_get ldm=r0, memory=r1, size=r2, reply=[16000]
      dma_wait [16000], r4
      column r3
      branch_not_zero r3, gets
      loop r5, 2
        loop r6, 6
          shl r7, r6, 5
          load_broadcast.row r10, [r7]
        next
      next
      jump done
      gets: loop r5, 2
        get.row r10
        get.row r11
        vfma r20, r10, r11, r20
        get.row r10
        vfma r20, r10, r11, r20
        get.row r12
        vfma r12, r10, r10, r20
        get.row r11
        vfma r21, r12, r11, r21
        get.row r13
        vfma r21, r11, r10, r21
      next
      vstore r21, [0]
      vstore r13, [32]
      vstore r12, [64]
      arg r1, 1
      li r4, 2
      dma_put ldm=r0, memory=r1, size=r2, reply=[16000]
      dma_wait [16000], r4
      done:)");
  HostMemory memory(program);
  for (int item = 0; item < 6; ++item) std::fill_n(&memory.as<double>(0)[4 * item], 4, item + 1);
  simulate(small_chip(1, 2), program, {.data = &memory, .untimed_data = true});
  // r20 is 1 x 2 + 3 x 2 = 8 and then 16, so r12 is 17 and then 25.
  CHECK(memory.as<double>(1)[3] == 17 * 5 + 5 * 3 + 25 * 5 + 5 * 3);
  CHECK(memory.as<double>(1)[4] == 6);
  CHECK(memory.as<double>(1)[8] == 25);
}

TEST_CASE("data moves without time as it does with it") {
  Program program = kernel_of(R"(
      arg r1, 0
      row r2
      column r3
      li r4, 1
      or r5, r2, r3
      branch_not_zero r5, wait
      li r5, 4096
      li r6, 3
      dma_broadcast ldm=r0, memory=r1, size=r5, rows=r6, reply=[16000]
      wait: dma_wait [16000], r4
      barrier.row
      barrier.column
      li r30, 0
      )" + mesh_gemm(3, 2, 100) +
                              R"(
      row r2
      column r3
      shl r2, r2, 2
      add r2, r2, r3
      shl r2, r2, 14
      arg r1, 1
      add r1, r1, r2
      li r5, 16000
      li r4, 2
      dma_put ldm=r0, memory=r1, size=r5, reply=[16000]
      dma_wait [16000], r4)");
  std::vector<std::vector<double>> outputs;
  for (const bool untimed : {false, true}) {
    HostMemory memory(program);
    for (int at = 0; at < 512; ++at) memory.as<double>(0)[at] = at % 7 - 2;
    simulate(small_chip(2, 4), program, {.data = &memory, .untimed_data = untimed});
    outputs.emplace_back(memory.as<double>(1).begin(), memory.as<double>(1).end());
  }
  CHECK(outputs[0] == outputs[1]);
  CHECK(std::ranges::max(outputs[0]) > 4);
}

}  // namespace swsim::test
