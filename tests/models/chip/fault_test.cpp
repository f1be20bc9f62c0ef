#include <csignal>

#include "models/base/error.h"
#include "models/chip/child.h"
#include "tests/models/chip/bench.h"
#include "tests/support/catch.h"

namespace swsim::test {
namespace {

/// Lines 1 to 4. The request covers LDM bytes 256 to 383, and r3 is 1.
std::string requested(const std::string& request) {
  return "arg r1, 0\nli r2, 128\nli r4, 256\n" + request +
         " ldm=r4, memory=r1, size=r2, reply=[1024]\nli r3, 1\n";
}

}  // namespace

TEST_CASE("a fault names the line, the CPE, the cause and the launch") {
  CHECK(fault_of("row r1\ncolumn r2\nand r1, r1, r2\nshl r1, r1, 14\nvload r2, [r1]", small_chip(2, 2)) ==
        "t.trace:5: CPE 3 (group 0, row 1, column 1): LDM overrun: 32 bytes at address 16384, but the kernel "
        "declares 16384 bytes of LDM (in launch 0, 'k')");
  Program built = kernel_of("nop\nvstore r0, [-32]");
  for (Instruction& instruction : built.kernels[0].code) instruction.line = 0;
  CHECK_THROWS_WITH(run_once(small_chip(1, 1), built), contains("kernel 'k', instruction 1: CPE 0"));
}

TEST_CASE("LDM accesses must be inside and aligned") {
  CHECK(fault_of("vload r1, [16352]").empty());
  CHECK_THAT(fault_of("vload_unaligned r1, [16360]"), contains("LDM overrun"));
  CHECK_THAT(fault_of("li r1, 0x7fffffffffffffff\nload r1, [r1 + 1]"), contains("LDM overrun"));
  CHECK_THAT(fault_of("vload r1, [8]"), contains("not aligned to 32 bytes"));
  CHECK_THAT(fault_of("store.i32 r1, [2]"), contains("not aligned to 4 bytes"));
  CHECK_THAT(fault_of("dma_wait [4], r0"), contains("address 4 is not aligned to 8"));
  CHECK_THAT(fault_of("arg r1, 0\nli r2, 16388\ndma_get ldm=r0, memory=r1, size=r2, reply=[0]"),
             contains("LDM overrun"));
}

TEST_CASE("a buffer belongs to its request until a wait has seen the reply") {
  const std::string get = requested("dma_get");
  CHECK_THAT(fault_of(get + "vload r5, [352]"),
             contains("t.trace:6: CPE 0 (group 0, row 0, column 0): reads a DMA buffer before its reply"));
  CHECK_THAT(fault_of(get + "vload_unaligned r5, [232]"), contains("belong to the get at t.trace:4"));
  CHECK_THAT(fault_of(get + "store r5, [256]"), contains("overwrites"));
  CHECK_THAT(fault_of(get + "loop r6, 9999\nnext\nvload r5, [256]"), contains("before its reply"));
  CHECK_THAT(fault_of(get + "dma_put ldm=r4, memory=r1, size=r2, reply=[1032]"),
             contains("reads a DMA buffer"));
  CHECK(fault_of(get + "vload r5, [224]\nvload r5, [384]\ndma_wait [1024], r3\nvload r5, [256]").empty());

  const std::string put = requested("dma_put");
  CHECK(fault_of(put + "vload r5, [256]").empty());
  CHECK_THAT(fault_of(put + "vstore r5, [256]"), contains("belong to the put"));
  CHECK_THAT(fault_of(put + "dma_get ldm=r4, memory=r1, size=r2, reply=[1032]"), contains("overwrites"));
}

TEST_CASE("a wait for one reply of two frees one buffer") {
  const std::string two =
      requested("dma_get") + "dma_get ldm=r0, memory=r1, size=r2, reply=[1024]\ndma_wait [1024], r3\n";
  CHECK(fault_of(two + "vload r5, [256]").empty());
  CHECK_THAT(fault_of(two + "vload r5, [0]"), contains("before its reply"));
}

TEST_CASE("a loop that fast mode has seen still faults on another buffer") {
  const auto second_pass_at = [](const std::string& address) {
    return fault_of(requested("dma_get") + "li r7, 2048\njump go\nagain: li r7, " + address +
                    "\nli r3, 0\ngo: loop r6, 40\nvload r5, [r7]\nadd r7, r7, 32\nnext\n" +
                    repeated("nop", 9) + "branch_not_zero r3, again");
  };
  CHECK(second_pass_at("4096").empty());
  CHECK_THAT(second_pass_at("0"), contains("before its reply"));
  CHECK_THAT(second_pass_at("15360"), contains("LDM overrun"));
  CHECK_THAT(second_pass_at("4104"), contains("not aligned"));
}

TEST_CASE("main memory ends with each array") {
  CHECK_THAT(fault_of("arg r1, 1\nglobal_load r2, [r1 + 1048576]"),
             contains("bytes 1048576 to 1048583 of array 'y'"));
  CHECK_THAT(fault_of("arg r1, 1\nglobal_load r2, [r1 - 8]"), contains("bytes -8 to -1 of array 'y'"));
  CHECK_THAT(fault_of("global_store r2, [0]"), contains("outside every array"));
  const auto strided = [](const std::string& gap) {
    return fault_of("arg r1, 0\nli r2, 16\nli r3, 8\nli r4, " + gap +
                    "\ndma_get ldm=r0, memory=r1, size=r2, block=r3, gap=r4, reply=[64]");
  };
  CHECK(strided("1048560").empty());
  CHECK_THAT(strided("1048564"), contains("outside every array"));
  CHECK_THAT(strided("0x7ffffffffffffffc"), contains("outside every array"));
  CHECK_THAT(strided("-8"), contains("size, block and gap"));
}

TEST_CASE("a deadlock says who waits for what") {
  const Config pair = small_chip(1, 2);
  CHECK_THAT(
      fault_of("nop\nget.row r1", pair),
      contains("t.trace:2: CPE 0 (group 0, row 0, column 0): deadlock: it waits for an item on the row bus"));
  CHECK_THAT(fault_of("column r1\nbranch_zero r1, out\nbarrier.row\nout:", pair),
             contains("column 0) has finished"));
  CHECK_THAT(fault_of("loop r1, 99\nbroadcast.row r0\nnext", pair), contains("waits for room"));
  CHECK_THAT(fault_of(requested("dma_get") + "dma_wait [1024], r2"),
             contains("deadlock: it waits for the reply word at 1024"));
}

TEST_CASE("every item must have a receiver that gets it") {
  CHECK_THAT(fault_of("put.column r0, 2", small_chip(2, 4)), contains("positions 0 to 1, not 2"));
  CHECK_THAT(fault_of("nop\nbroadcast.row r0", small_chip(1, 2)),
             contains("t.trace:2: CPE 1 (group 0, row 0, column 1): the bus is not drained"));
}

TEST_CASE("an endless program stops") {
  CHECK_THAT(fault_of("top: barrier.row\njump top", small_chip(8, 8)),
             contains("t.trace:2: CPE 0 (group 0, row 0, column 0): endless loop"));
  CHECK_THAT(fault_of("loop r1, 0x7fffffffffffffff\nnext"), contains("endless loop"));
  CHECK_THROWS_WITH(
      run_once(small_chip(1, 1),
               kernel_of("loop r1, 4000000000 steady\nloop r2, 4000000000 steady\nnext\nnext"), Mode::kFast),
      contains("t.trace:1: the loop would take more than the limit of 2^44 cycles"));
  CHECK_THROWS_WITH(cycles_of("top: add r1, r1, 1\nbranch_not_zero r1, top"), contains("endless loop"));
}

TEST_CASE("a program that needs another chip is refused") {
  CHECK_THROWS_AS(run_once(small_chip(1, 1), kernel_of("nop", "ldm=128KiB")), Infeasible);
  CHECK_THROWS_WITH(run_once(small_chip(1, 1), kernel_of("nop", "lanes=8")),
                    contains("cpe.vector_lanes is 4"));
  CHECK_THROWS_WITH(kernel_of("nop", "lanes=3"), contains("lanes must be a power of two"));
  CHECK_THROWS_AS(cycles_of("vextract r1, r1, 4"), InputError);
  Program program = kernel_of("nop");
  program.launches[0].groups = 2;
  CHECK_THROWS_WITH(run_once(small_chip(1, 1), program), contains("core_groups is 1"));
}

TEST_CASE("a child that dies is a fault, not a hang") {
  const auto killed = [](const ProgressCallback&) {
    std::raise(SIGKILL);
    return std::vector<LaunchResult>{};
  };
  CHECK_THROWS_WITH(run_in_child(killed, {}), contains("ended with signal 9"));
}

}  // namespace swsim::test
