#include <fmt/core.h>

#include <cmath>
#include <numeric>

#include "models/trace/text.h"
#include "tests/models/chip/bench.h"
#include "tests/support/catch.h"

namespace swsim::test {
namespace {

using Values = std::vector<double>;

/// Runs with x = 0, 1, 2, ... and returns the start of y.
Values outputs_of(const std::string& code, int count, const Config& config = small_chip(1, 1),
                  const std::string& flags = "ldm=16KiB") {
  const Program program = kernel_of("arg r30, 0\narg r31, 1\n" + code, flags);
  HostMemory memory(program);
  std::iota(memory.as<double>(0).begin(), memory.as<double>(0).end(), 0.0);
  const Cycles cycles = simulate(config, program, {.mode = Mode::kExact, .data = &memory})[0].cycles;
  CHECK(cycles == run_once(config, program).cycles);
  return {memory.as<double>(1).begin(), memory.as<double>(1).begin() + count};
}

/// r3 after `code`, which starts with r1 = 0, 1, 2, 3 and r2 = 2, 2, 2, 2.
Values vector_result(const std::string& code) {
  return outputs_of(
      "global_vload r1, [r30]\nglobal_vload_splat r2, [r30 + 16]\n" + code + "\nglobal_vstore r3, [r31]", 4);
}

double integer_result(const std::string& code) {
  return vector_result("li r1, -12\nli r2, 5\n" + code + "\nint_to_vec r3, r3")[0];
}

}  // namespace

TEST_CASE("scalar instructions compute") {
  CHECK(integer_result("add r3, r1, r2") == -7);
  CHECK(integer_result("sub r3, r1, 3") == -15);
  CHECK(integer_result("mul r3, r1, r2") == -60);
  CHECK(integer_result("and r3, r1, r2") == 4);
  CHECK(integer_result("or r3, r1, r2") == -11);
  CHECK(integer_result("xor r3, r2, 6") == 3);
  CHECK(integer_result("shl r3, r1, 2") == -48);
  CHECK(integer_result("shr r3, r1, 3") == -2);
  CHECK(integer_result("slt r3, r1, r2") == 1);
  CHECK(integer_result("seq r3, r2, 4") == 0);
  CHECK(integer_result("sel r3, r0, r1, r2") == 5);
  CHECK(integer_result("li r0, 9\nadd r3, r0, 1") == 1);
  CHECK(integer_result("store.i32 r1, [4]\nload.i32 r3, [4]") == -12);
  CHECK(integer_result("loop r4, r2\nadd r3, r3, r4\nnext") == 10);
}

TEST_CASE("vector instructions compute") {
  CHECK(vector_result("vadd r3, r1, r2") == Values{2, 3, 4, 5});
  CHECK(vector_result("vsub r3, r1, r2") == Values{-2, -1, 0, 1});
  CHECK(vector_result("vmul r3, r1, r2") == Values{0, 2, 4, 6});
  CHECK(vector_result("vfma r3, r1, r1, r2") == Values{2, 3, 6, 11});
  CHECK(vector_result("vfnma r3, r1, r1, r2") == Values{2, 1, -2, -7});
  CHECK(vector_result("vdiv r3, r1, r2") == Values{0, 0.5, 1, 1.5});
  CHECK(vector_result("vsqrt r3, r1") == Values{0, 1, std::sqrt(2.0), std::sqrt(3.0)});
  CHECK(vector_result("vcmpeq r3, r1, r2") == Values{0, 0, 1, 0});
  CHECK(vector_result("vcmplt r3, r1, r2") == Values{1, 1, 0, 0});
  CHECK(vector_result("vcmple r3, r1, r2") == Values{1, 1, 1, 0});
  CHECK(vector_result("vseleq r3, r1, r2, r1") == Values{2, 1, 2, 3});
  CHECK(vector_result("vsub r4, r1, r2\nvsellt r3, r4, r0, r1") == Values{0, 0, 2, 3});
  CHECK(vector_result("vsqrt r3, r2\nvroundf32 r3, r3")[0] == std::sqrt(2.0F));
  CHECK(vector_result("vand r3, r1, r2") == Values{0, 0, 2, 2});
  CHECK(vector_result("vxor r3, r1, r2\nvxor r3, r3, r2\nvor r3, r3, r0") == Values{0, 1, 2, 3});
  CHECK(vector_result("vshr r3, r1, 52\nvshl r3, r3, 52") == Values{0, 1, 2, 2});
  CHECK(vector_result("vshr r4, r2, 10\nvaddint r3, r2, r4") == Values{4, 4, 4, 4});
  CHECK(vector_result("vinsert r3, r1, r2, 3") == Values{0, 1, 2, 2});
  CHECK(vector_result("vextract r3, r1, 3") == Values{3, 3, 3, 3});
  CHECK(vector_result("vadd r3, r1, r0\nvshuffle r3, r3, 1") == Values{1, 0, 3, 2});
  CHECK(vector_result("vstore.f32 r1, [16]\nvload_unaligned.f32 r3, [20]") == Values{1, 2, 3, 0});
  CHECK(vector_result("vstore.i32 r1, [0]\nvstore_lane.i32 r2, [4]\nvload.i32 r3, [0]") ==
        Values{0, 2, 2, 3});
}

TEST_CASE("vectors have the configured number of lanes, or as many as their kernel says") {
  const int lanes = GENERATE(1, 2, 8, 16);
  const bool by_kernel = GENERATE(false, true);
  const Values y = outputs_of(
      "global_vload r1, [r30 + 8]\nvstore r1, [0]\nvload r2, [0]\nvfma r3, r2, r2, r1\nglobal_vstore r3, "
      "[r31]",
      17, small_chip(1, 1, {fmt::format("cpe.vector_lanes={}", by_kernel ? 16 : lanes)}),
      fmt::format("ldm=16KiB lanes={}", by_kernel ? lanes : 0));
  for (int lane = 0; lane < 17; ++lane) CHECK(y[lane] == (lane < lanes ? (lane + 1) * (lane + 2) : 0));
}

TEST_CASE("DMA packs strided blocks into LDM and spreads them again") {
  CHECK(outputs_of(R"(li r1, 40
      li r2, 16
      li r3, 8
      li r4, 1
      dma_get ldm=r0, memory=r30, size=r1, block=r2, gap=r3, reply=[512]
      dma_wait [512], r4
      dma_put ldm=r0, memory=r31, size=r1, block=r3, gap=r3, reply=[520])",
                   10) == Values{0, 0, 1, 0, 3, 0, 4, 0, 6, 0});
}

TEST_CASE("a DMA broadcast lands in the rows of its mask") {
  CHECK(outputs_of(R"(row r1
      column r2
      or r3, r1, r2
      branch_not_zero r3, listen
      li r4, 8
      li r5, 6
      add r30, r30, 56
      dma_broadcast ldm=r0, memory=r30, size=r4, rows=r5, reply=[512]
      listen: slt r3, r0, r1
      dma_wait [512], r3
      vload_splat r6, [0]
      shl r1, r1, 1
      add r1, r1, r2
      shl r1, r1, 3
      add r31, r31, r1
      global_vstore_lane r6, [r31])",
                   6, small_chip(3, 2)) == Values{0, 0, 7, 7, 7, 7});
}

TEST_CASE("items arrive in the order of their puts, whichever CPE the host ran first") {
  // Column c dawdles for 40 x (4 - c) iterations before it sends its number to column 0.
  CHECK(outputs_of(R"(column r1
      branch_zero r1, collect
      mul r2, r1, -40
      add r2, r2, 160
      loop r3, r2
      next
      int_to_vec r4, r1
      put.row r4, 0
      jump out
      collect: loop r3, 4
        get.row r4
        global_vstore_lane r4, [r31]
        add r31, r31, 8
      next
      out:)",
                   4, small_chip(1, 5)) == Values{4, 3, 2, 1});
}

TEST_CASE("a CPE that DMA wakes can still put before one that ran ahead") {
  CHECK(outputs_of(R"(column r1
      branch_zero r1, collect
      int_to_vec r4, r1
      seq r2, r1, 2
      branch_not_zero r2, fetch
      loop r3, 5000
      next
      jump send
      fetch: li r5, 8
      dma_get ldm=r0, memory=r30, size=r5, reply=[512]
      dma_wait [512], r2
      send: put.row r4, 0
      jump out
      collect: get.row r4
      get.row r5
      global_vstore_lane r4, [r31]
      global_vstore_lane r5, [r31 + 8]
      out:)",
                   2, small_chip(1, 3)) == Values{2, 1});
}

TEST_CASE("the MPE moves data through its caches") {
  const std::string code =
      "loop r1, 3\nglobal_vload_splat r2, [r30 + 8]\nvadd r2, r2, r2\nglobal_vstore_lane r2, [r31]\n"
      "add r30, r30, 4096\nadd r31, r31, 8\nnext";
  CHECK(outputs_of(code, 3, small_chip(1, 1), "mpe") == Values{2, 1026, 2050});
}

TEST_CASE("a timing run follows indices that the trace carries or computes") {
  const Program program = parse_trace(R"(
      array real bytes=8
        data f64 7.5
      array trips bytes=8 index
      kernel square indices
        arg r1, 0
        global_vload_splat r2, [r1]
        vmul r2, r2, r2
        vec_to_int r3, r2
        arg r1, 1
        global_store r3, [r1]
      end
      kernel spin ldm=16
        arg r1, 0
        li r2, 8
        li r3, 1
        dma_get ldm=r0, memory=r1, size=r2, reply=[8]
        dma_wait [8], r3
        load r4, [0]
        loop r5, r4
        next
      end
      launch spin(trips)
      launch square(real, trips)
      launch spin(trips))",
                                      "t.trace");
  const std::vector<LaunchResult> results = simulate(small_chip(1, 1), program);
  CHECK(results[2].instructions - results[0].instructions == 3 * 56);

  HostMemory memory(program);
  memory.as<std::int64_t>(1)[0] = 10;
  CHECK(simulate(small_chip(1, 1), program, {.data = &memory})[0].instructions ==
        results[0].instructions + 3 * 10);
  CHECK(memory.as<std::int64_t>(1)[0] == 56);
}

}  // namespace swsim::test
