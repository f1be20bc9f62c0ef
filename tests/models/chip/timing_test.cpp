// Hand-computed timings. A kernel lasts until the cycle after its last issue; the first issues at 0.
#include <fmt/core.h>

#include "tests/models/chip/bench.h"
#include "tests/support/catch.h"

namespace swsim::test {
namespace {

std::string fma_of_step(int index) {
  return fmt::format("vfma r{0}, r{1}, r{2}, r{0}\n", 1 + index, 17 + index % 4, 21 + index / 4);
}

/// The cycles that ten more trips add to a loop that compares r25 with its trip count in r26.
Cycles ten_steps(const std::string& step, const Config& config = small_chip(1, 1)) {
  const auto total = [&](int trips) { return cycles_of(fmt::format("li r26, {}\n{}", trips, step), config); };
  return total(30) - total(20);
}

/// Reloads each operand for the next step once the last FMA has read it, and hides the loop control too.
std::string scheduled_step(const std::string& label, const std::string& load_a, const std::string& load_w) {
  std::string code = label + ":\n";
  for (int index = 0; index < 16; ++index) {
    code += fma_of_step(index);
    if (index == 0) code += load_w + " r24, [96]\n";
    if (index == 1) code += "add r25, r25, 1\n";
    if (index == 2) code += "slt r27, r25, r26\n";
    if (index == 3 || index == 7 || index == 11) code += fmt::format("{} r{}, [0]\n", load_w, 21 + index / 4);
    if (index >= 12 && index < 15) code += fmt::format("{} r{}, [0]\n", load_a, 5 + index);
    if (index == 4) code += load_a + " r28, [0]\n";
  }
  return code + "branch_not_zero r27, " + label + "\n";
}

}  // namespace

TEST_CASE("two instructions issue together only on different pipes") {
  CHECK(cycles_of("vadd r1, r0, r0\nvload r2, [0]") == 1);
  CHECK(cycles_of("vload r2, [0]\nvadd r1, r0, r0") == 1);
  CHECK(cycles_of("vadd r1, r0, r0\nvadd r2, r0, r0") == 2);
  CHECK(cycles_of("vload r1, [0]\nvload r2, [0]") == 2);
  CHECK(cycles_of(repeated("nop", 6)) == 3);
  CHECK(cycles_of("mul r1, r0, 2\nmul r2, r0, 2") == 2);
}

TEST_CASE("a scalar instruction leaves its partner the pipe that it needs") {
  CHECK(cycles_of("li r1, 1\nvload r2, [0]") == 1);
  CHECK(cycles_of("li r1, 1\nvadd r2, r0, r0") == 1);
}

TEST_CASE("an instruction waits for results in flight") {
  CHECK(cycles_of("li r1, 1\nadd r2, r1, 1") == 1 + 1);
  CHECK(cycles_of("mul r1, r0, 2\nadd r2, r1, 1") == 5 + 1);
  CHECK(cycles_of("vload r1, [0]\nvadd r2, r1, r1") == 4 + 1);
  CHECK(cycles_of("vfma r1, r0, r0, r1\nvfma r1, r0, r0, r1") == 7 + 1);
  CHECK(cycles_of("vfma r1, r0, r0, r1\nvfma r1, r0, r0, r1", small_chip(1, 1, {"cpe.latency.fma=9"})) ==
        9 + 1);
  CHECK(cycles_of("vadd r1, r0, r0\nvload r1, [0]") == 7 + 1);  // write after write
  CHECK(cycles_of("vadd r2, r1, r1\nvload r1, [0]") == 1);      // write after read
}

TEST_CASE("a blocked instruction blocks the younger ones") {
  // The second add issues at 7 with the first load, and the second load at 8.
  const LaunchResult result =
      run_once(small_chip(1, 1), kernel_of("vadd r1, r0, r0\nvadd r2, r1, r1\nvload r3, [0]\nvload r4, [0]"));
  CHECK(result.cycles == 9);
  CHECK(spent(result, Cause::kCompute) == 2);
  CHECK(spent(result, Cause::kOverhead) == 1);
  CHECK(spent(result, Cause::kDependency) == 6);
}

TEST_CASE("the divider is partly pipelined and an unaligned load takes three instructions") {
  CHECK(cycles_of("vdiv r1, r0, r0\nvadd r2, r1, r1") == 34 + 1);
  CHECK(cycles_of("vdiv r1, r0, r0\nvsqrt r2, r0") == 30 + 1);
  CHECK(cycles_of("vdiv r1, r0, r0\nvadd r2, r0, r0") == 2);
  // The parts at 0 and 1, and at 5 their union beside the next load.
  CHECK(cycles_of("vload_unaligned r1, [8]\nvload r2, [0]") == 5 + 1);
}

TEST_CASE("a counted loop costs a test, an add and a branch, and a wrong guess at its end") {
  // The counter at 0; then the test and the add at 1, 3, ... and the branch at 2, 4, ..., 20.
  const LaunchResult result = run_once(small_chip(1, 1), kernel_of("loop r1, 10\nnext"));
  CHECK(result.cycles == 21 + 5);
  CHECK(result.instructions == 1 + 3 * 10);
  CHECK(cycles_of("loop r1, 10\nnext", small_chip(1, 1, {"cpe.taken_branch=2"})) == 21 + 5 + 9 * 2);
  CHECK(run_once(small_chip(1, 1), kernel_of("loop r1, 0\nnop\nnext\nnop")).instructions == 3);
}

TEST_CASE("a macro costs what its expansion costs") {
  CHECK(cycles_of("li r1, 30000") == 1);
  CHECK(cycles_of("li r1, 0x123456789abcdef") == 5);
  CHECK(cycles_of("and r1, r1, 255") == 1);
  CHECK(cycles_of("and r1, r1, 256") == 2);
  CHECK(run_once(small_chip(1, 1), kernel_of("vload r1, [40000]", "ldm=64KiB")).cycles == 2);
  CHECK(cycles_of("vcmplt r1, r2, r3") == 7 + 2);
}

TEST_CASE("the plain GEMM step takes 26 cycles") {
  // Loads at 0-7. The first FMA needs the load of cycle 4, so they take 8-23, the last one with the add.
  std::string step = "top:\n";
  for (int i = 0; i < 4; ++i) step += fmt::format("vload r{}, [{}]\n", 17 + i, 32 * i);
  for (int i = 0; i < 4; ++i) step += fmt::format("vload_splat r{}, [{}]\n", 21 + i, 8 * i);
  for (int i = 0; i < 16; ++i) step += fma_of_step(i);
  CHECK(ten_steps(step + "add r25, r25, 1\nslt r27, r25, r26\nbranch_not_zero r27, top") == 260);
}

TEST_CASE("the scheduled GEMM step takes 16 cycles, also while it broadcasts") {
  CHECK(ten_steps(scheduled_step("top", "vload", "vload_splat")) == 160);
  // With one CPE on each bus the items have no receiver, but they pass the send FIFOs and the buses.
  CHECK(ten_steps(scheduled_step("top", "load_broadcast.row", "load_splat_broadcast.column")) == 160);
}

TEST_CASE("a row keeps the 16-cycle step while it receives four items in each") {
  std::string receiver = scheduled_step("receive", "get.row", "vload_splat");
  for (std::size_t at = receiver.find("get.row"); at != std::string::npos;
       at = receiver.find("get.row", at + 1)) {
    receiver.erase(receiver.find(',', at), std::string(", [0]").size());
  }
  const std::string sender = scheduled_step("send", "load_broadcast.row", "vload_splat");
  CHECK(ten_steps("column r29\nbranch_not_zero r29, receive\n" + sender + "jump out\n" + receiver + "out:",
                  small_chip(1, 8)) == 160);
}

TEST_CASE("an item takes the bus latency") {
  // The branch issues at 1 and the put at 2, so the get at 13.
  const std::string code =
      "column r1\nbranch_not_zero r1, other\nput.row r0, 1\njump out\nother: get.row r2\nout:";
  CHECK(cycles_of(code, small_chip(1, 2)) == 2 + 11 + 1);
  CHECK(cycles_of(code, small_chip(1, 2, {"mesh.latency=30"})) == 2 + 30 + 1);
  CHECK(cycles_of(
            "row r1\nbranch_not_zero r1, other\nbroadcast.column r0\njump out\nother: get.column r2\nout:",
            small_chip(8, 1)) == 2 + 11 + 1);
}

TEST_CASE("a bus carries one item a cycle") {
  // Seven CPEs put at 2. The items leave at 2-8 and arrive at 13-19.
  const std::string code =
      "column r1\nbranch_zero r1, first\nput.row r0, 0\njump out\nfirst:\n" + repeated("get.row r0", 7);
  CHECK(cycles_of(code + "out:", small_chip(1, 8)) == 19 + 1);
}

TEST_CASE("a full FIFO stalls the bus and then the sender") {
  // The sender puts from cycle 2, and then works for long enough to end last. The receiver's first get is at
  // 7 + 2 x 34 = 75. Until then 4 items fit its FIFO, 11 the bus and 4 the send FIFO.
  const auto sender_stall = [](int items, const Settings& settings = {}) {
    const std::string code =
        "column r1\nbranch_not_zero r1, other\n" + repeated("put.row r0, 1", items) +
        "loop r2, 100\nnext\njump out\nother:\nvdiv r2, r0, r0\nvdiv r2, r2, r2\nget.row r2\n" +
        repeated("get.row r0", items - 1) + "out:";
    const Cycles unstalled = 2 + (items - 1) + 200 + 6 + 1;
    return cycles_of(code, small_chip(1, 2, settings)) - unstalled;
  };
  CHECK(sender_stall(19) == 0);
  // The get frees a slot for cycle 76. An item arrives and another leaves the send FIFO, so the 20th put
  // issues at 77 instead of 21.
  CHECK(sender_stall(20) == 77 - 21);
  CHECK(sender_stall(20, {"mesh.receive_fifo=5"}) == 0);
  CHECK(sender_stall(20, {"mesh.send_fifo=5"}) == 0);
}

TEST_CASE("a barrier ends 14 cycles after the last arrival on its bus") {
  // Column 1 starts its loop at 2 and ends it at 22. After the wrong guess the mask follows at 28.
  const std::string late = "column r1\nbranch_zero r1, meet\nloop r2, 10\nnext\nmeet:\n";
  CHECK(cycles_of(late + "barrier.row", small_chip(1, 2)) == 29 + 14);
  CHECK(cycles_of("barrier.row\nbarrier.column", small_chip(8, 8)) == 2 * (1 + 14));
  const LaunchResult columns = run_once(small_chip(2, 2), kernel_of(late + "barrier.column"));
  CHECK(spent(columns, Cause::kBarrier) == 13);
}

TEST_CASE("launch and join are paid once a launch, by all groups together") {
  const Config config = small_chip(2, 2, {"core_groups=4", "mpe.launch=1000", "mpe.join=200"});
  Program program = kernel_of("loop r1, 10\nvadd r2, r0, r0\nnext");
  program.launches.push_back(program.launches[0]);
  program.launches[1].groups = 1;
  const std::vector<LaunchResult> results = simulate(config, program);
  // Each add waits 7 cycles for the one before, and the last branch follows the add of cycle 63.
  CHECK(results[0].cycles == 1000 + 65 + 5 + 200);
  CHECK(spent(results[0], Cause::kLaunch) == 1200);
  CHECK(results[1].cycles == results[0].cycles);
  CHECK(results[1].instructions * 4 == results[0].instructions);
  CHECK(results[1].compute_cycles.at(3) == 10);
  CHECK(results[1].compute_cycles.at(4) == 0);
}

TEST_CASE("the fourth request waits for room in the DMA queue") {
  const auto stall = [](int requests) {
    std::string code = "arg r1, 0\nli r2, 128\n";
    code += repeated("dma_put ldm=r0, memory=r1, size=r2, reply=[1024]", requests);
    return spent(run_once(small_chip(1, 1), kernel_of(code)), Cause::kDma);
  };
  CHECK(stall(3) == 0);
  CHECK(stall(4) > 200);
}

TEST_CASE("work between a request and its wait is hidden") {
  const std::string get =
      "arg r1, 0\nli r2, 1024\nli r3, 1\ndma_get ldm=r0, memory=r1, size=r2, reply=[1024]\n";
  const Cycles alone = cycles_of(get + "dma_wait [1024], r3");
  // A poll takes six cycles, and the work shifts their phase.
  CHECK(std::abs(cycles_of(get + "loop r4, 50\nnext\ndma_wait [1024], r3") - alone) < 6);
  // The wait's load, compare and branch, and the wrong guess that ends it.
  const std::string work = get + "loop r4, 5000\nnext\n";
  CHECK(cycles_of(work + "dma_wait [1024], r3") == cycles_of(work) + 4 + 1 + 1 + 5);
}

TEST_CASE("the MPE pays for a line once, in the cache that holds it") {
  const Config config = small_chip(1, 1, {"mpe.l1.latency=4", "mpe.l2.latency=13", "mpe.launch=1000"});
  const auto walk = [&](int lines, int passes) {
    Program program =
        kernel_of(fmt::format("loop r1, {}\narg r2, 0\nloop r3, {}\nglobal_load r4, [r2]\nadd r2, r2, r4\n"
                              "add r2, r2, 128\nnext\nnext",
                              passes, lines),
                  "mpe");
    program.arrays[0].index = true;
    return run_once(config, program);
  };
  // An iteration is the load's latency, then the two adds and the branch.
  const auto per_line = [&](int lines) { return (walk(lines, 3).cycles - walk(lines, 2).cycles) / lines; };
  CHECK(per_line(256) == 4 + 3);
  CHECK(per_line(1024) == 13 + 3);
  CHECK(per_line(4096) > 100);
  const LaunchResult cached = walk(1024, 3);
  CHECK(cached.dram_read_bytes == 1024 * 128);
  CHECK(cached.dram_write_bytes == 0);
  CHECK(spent(cached, Cause::kMpe) == cached.cycles);
}

TEST_CASE("the MPE writes each dirty line back once") {
  const std::string code = "arg r2, 0\nloop r3, 65536\nglobal_store r3, [r2]\nadd r2, r2, 8\nnext";
  const LaunchResult result = run_once(small_chip(1, 1), kernel_of(code, "mpe"));
  CHECK(result.dram_read_bytes == 65536 * 8);
  CHECK(result.dram_write_bytes == 65536 * 8);
  CHECK(run_once(small_chip(1, 1, {"mpe.misses=1"}), kernel_of(code, "mpe")).cycles > 2 * result.cycles);
}

}  // namespace swsim::test
