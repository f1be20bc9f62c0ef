#include <fmt/core.h>

#include <map>
#include <numeric>
#include <random>

#include "models/trace/text.h"
#include "tests/models/chip/bench.h"
#include "tests/support/catch.h"

namespace swsim::test {
namespace {

/// Each CPE streams through its part of a large array, double-buffered, with `work` on each buffer.
Program streaming(std::int64_t iterations, int bytes, const std::string& work,
                  const std::string& flags = "") {
  return parse_trace(fmt::format(R"(
      array x bytes=1024GiB {3}
      kernel stream ldm=16KiB
        group r1
        shl r1, r1, 3
        row r2
        add r1, r1, r2
        shl r1, r1, 3
        column r2
        add r1, r1, r2
        mul r1, r1, {4}
        arg r2, 0
        add r1, r1, r2
        store r1, [16000]
        li r3, {1}
        dma_get ldm=r0, memory=r1, size=r3, reply=[16008]
        loop r31, {0} steady
          li r1, 1
          dma_wait [16008], r1
          store r0, [16008]
          load r1, [16000]
          add r4, r31, 1
          mul r2, r4, {1}
          add r1, r1, r2
          and r4, r4, 1
          shl r4, r4, 12
          li r3, {1}
          dma_get ldm=r4, memory=r1, size=r3, reply=[16008]
          xor r30, r4, 4096
          {2}
        next
      end
      launch stream(x))",
                                 iterations, bytes, work, flags, (iterations + 1) * bytes),
                     "t.trace");
}

bool is_extrapolated(const LaunchResult& result) {
  return std::any_of(result.timeline.begin(), result.timeline.end(),
                     [](const Span& span) { return span.extrapolated; });
}

void check_close(const Config& config, const Program& program) {
  const LaunchResult exact = run_once(config, program, Mode::kExact);
  const LaunchResult fast = simulate(config, program, {.timeline_spans = 1000})[0];
  CHECK(is_extrapolated(fast));
  CHECK(fast.cycles == Approx(exact.cycles).epsilon(0.01));
  CHECK(fast.instructions == Approx(exact.instructions).epsilon(0.001));
  CHECK(fast.dram_read_bytes == Approx(exact.dram_read_bytes).epsilon(0.001));
  CHECK(spent(fast, Cause::kCompute) == Approx(spent(exact, Cause::kCompute)).epsilon(0.001));
}

/// Random nests of loops with arithmetic, LDM integers, branches, bus traffic and barriers.
class RandomCode {
 public:
  explicit RandomCode(unsigned seed) : random_(seed) {}

  std::string block(int depth) {
    std::string code;
    for (int count = 2 + below(5); count > 0; --count) code += statement(depth);
    return code;
  }

 private:
  int below(int limit) { return static_cast<int>(random_() % limit); }
  std::string integer() { return fmt::format("r{}", 1 + below(4)); }
  std::string vector() { return fmt::format("r{}", 10 + below(4)); }

  std::string statement(int depth) {
    const std::string x = integer();
    const std::string y = integer();
    const std::string v = vector();
    const std::string w = vector();
    const int small = below(4);
    const bool on_row = below(2) == 0;
    const char* bus = on_row ? "row" : "column";
    const char* position = on_row ? "column" : "row";
    const int label = ++labels_;
    switch (below(depth < 3 ? 14 : 10)) {
      case 0:
        return fmt::format("add {}, {}, {}\n", x, y, small);
      case 1:
        return fmt::format("{} r5\nadd {}, {}, r5\n", bus, x, y);
      case 2:
        return fmt::format("and {}, {}, 1\nstore {}, [{}]\n", x, y, x, 8 * small);
      case 3:
        return fmt::format("load {}, [{}]\n", x, 8 * small);
      case 4:
        return fmt::format("and r5, {0}, 1\nbranch_zero r5, l{1}\nvdiv {2}, {3}, {3}\nl{1}:\n", x, label, v,
                           w);
      case 5:
        return fmt::format("vfma {0}, {1}, {1}, {0}\nvstore {1}, [64]\n", v, w);
      case 6:
        return fmt::format(
            "and r6, {}, 3\nshl r6, r6, 5\nloop r7, 20\nvload {}, [r6 + 64]\nadd r6, r6, 32\nnext\n", x, v);
      case 7:
        return fmt::format("barrier.{}\n", bus);
      case 8:
        return fmt::format(
            "{0} r5\nbranch_zero r5, l{1}\nget.{2} {3}\njump m{1}\nl{1}: broadcast.{2} {4}\nm{1}:\n",
            position, label, bus, v, w);
      case 9:
        return fmt::format("{0} r5\nxor r5, r5, 1\nput.{1} {2}, r5\nget.{1} {3}\nbarrier.{1}\n", position,
                           bus, v, w);
      default:
        return fmt::format("loop r{}, {}\n", 20 + depth, 2 * small + 1) + block(depth + 1) + "next\n";
    }
  }

  std::mt19937 random_;
  int labels_ = 0;
};

/// A request in the loop keeps it from being one region.
std::string ten_times(const std::string& body) {
  return "loop r31, 10\ndma_get ldm=r0, memory=r0, size=r0, reply=[16000]\n" + body + "next";
}

}  // namespace

TEST_CASE("replayed mesh GEMMs take exactly their time") {
  const std::string gemm = ten_times("and r30, r31, 3\nshl r30, r30, 10\n" + mesh_gemm(11, 3, 5));
  check_identical(small_chip(8, 8), gemm);
  check_identical(small_chip(3, 5, {"core_groups=2", "mesh.latency=40"}), gemm);
  check_identical(small_chip(4, 4, {"mesh.send_fifo=1", "mesh.receive_fifo=2", "mesh.latency=1"}), gemm);
}

TEST_CASE("replay changes nothing in random programs") {
  const unsigned seed = GENERATE(range(0U, 60U));
  const std::string code = ten_times(RandomCode(seed).block(0));
  CAPTURE(seed, code);
  check_identical(small_chip(2, 4, {"core_groups=2"}), code);
  check_identical(small_chip(2, 2, {"cpe.icache=256", "cpe.fetch.shared=512", "cpe.fetch.line=32"}), code);
}

TEST_CASE("a steady loop's pointers step on over the iterations left out") {
  check_identical(small_chip(1, 1),
                  "loop r1, 301 steady\nvload r3, [r2]\nadd r2, r2, 32\nnext\nloop r1, r2\nnext");

  // The count does not fit an offset, so each test builds it: five instructions in a chain, then the branch.
  CHECK(run_once(small_chip(1, 1), kernel_of("loop r1, 4000000000 steady\nnext"), Mode::kFast).cycles ==
        6 * 4000000000 + 5);
}

TEST_CASE("counted blocks are shortened, and their integers are still computed") {
  const int count = GENERATE(4, 5, 40);
  // The sender's pointer takes ever longer steps, and decides the length of the last loop.
  const std::string code = fmt::format(R"(
      loop r20, 3
        li r1, {0}
        li r2, 0
        li r3, 0
        column r4
        branch_not_zero r4, gets
        sends: add r3, r3, 1
          add r2, r2, r3
          shl r5, r3, 5
          load_broadcast.row r10, [r5]
          vfma r11, r10, r10, r11
          add r1, r1, 4
        branch_not_zero r1, sends
        jump done
        gets: get.row r10
          vfma r11, r10, r10, r11
          add r1, r1, 4
        branch_not_zero r1, gets
        done: add r2, r2, 1
        loop r21, r2
        next
      next
      )",
                                       -4 * count);
  check_identical(small_chip(2, 4), ten_times(code));
  check_identical(small_chip(1, 3, {"mesh.receive_fifo=1", "mesh.latency=30"}), code);
}

TEST_CASE("the last iterations of a steady loop may differ") {
  const int count = GENERATE(4, 7, 12);
  const std::string slow = "branch_not_zero r2, on\nvdiv r10, r11, r11\non:\n";
  const auto loop = [&](const std::string& body) {
    check_identical(small_chip(1, 1), fmt::format("li r3, 1\nloop r1, {} steady\n{}next", count, body));
  };
  loop("shl r2, r1, 5\nvload r10, [r2]\n");
  loop(fmt::format("add r2, r1, {}\n", 2 - count) + slow);
  loop(fmt::format("add r2, r1, {}\nstore r2, [8]\nli r2, 1\nload r2, [8]\n", 2 - count) + slow);
}

TEST_CASE("a launch that is the whole program is sampled more closely, within its estimated error") {
  const Config config = small_chip(3, 4, {"core_groups=3"});
  const Program program = streaming(30000, 4096, "");
  const LaunchResult usual = simulate(config, program)[0];
  const LaunchResult refined = simulate(config, program, {.refine = true})[0];
  const auto exact = static_cast<double>(run_once(config, program, Mode::kExact).cycles);
  CHECK(refined.variance > 0);
  CHECK(refined.variance < usual.variance / 4);
  CHECK(refined.cycles == Approx(exact).epsilon(0.005));
  CHECK(usual.cycles == Approx(exact).margin(3 * std::sqrt(usual.variance)));
}

TEST_CASE("steady loops with DMA are extrapolated to within 1%") {
  const Config config = small_chip(4, 4, {"core_groups=2"});
  SECTION("bound by memory") {
    check_close(config, streaming(3000, 2048, ""));
  }
  SECTION("short iterations") {
    check_close(config, streaming(20000, 64, "barrier.row"));
  }
  SECTION("bound by compute") {
    check_close(small_chip(2, 2, {"core_groups=2"}), streaming(6000, 4096, mesh_gemm(8, 2, 8)));
  }
  SECTION("one group has less to do") {
    check_close(
        config,
        streaming(5000, 2048, "group r1\nbranch_zero r1, out\nloop r1, 400\nvadd r2, r2, r2\nnext\nout:"));
  }
}

TEST_CASE("a loop of ten long iterations has some left out") {
  check_close(small_chip(2, 2),
              streaming(10, 4096, "li r2, -200000\non: add r2, r2, 1\nbranch_not_zero r2, on"));
}

TEST_CASE("steady loops nest") {
  Program program = streaming(16000, 4096, "");
  std::vector<Instruction>& code = program.kernels[0].code;
  const auto inner = std::find_if(code.begin(), code.end(), [](const Instruction& in) { return in.steady; });
  code.insert(inner, {.op = Opcode::kLoop, .d = 29, .b = kImmediate, .imm = 12, .steady = true});
  code.push_back({.op = Opcode::kNext});
  check_close(small_chip(1, 2), program);
}

TEST_CASE("a loop that reads index data is run in full") {
  Program program = streaming(30000, 4096, "", "index");
  program.arrays[0].bytes = 1 << 27;
  CHECK_FALSE(is_extrapolated(simulate(small_chip(1, 1), program, {.timeline_spans = 100})[0]));
}

TEST_CASE("a run with data has the cycles of one without, and does all the work") {
  Program program =
      streaming(30000, 4096, "vload r5, [r30]\nvadd r6, r6, r5\narg r7, 0\nglobal_vstore r6, [r7 + 32]");
  program.arrays[0].bytes = 30001 * 4096;
  HostMemory memory(program);
  for (int block = 0; block < 30000; ++block) memory.as<double>(0)[block * 512] = 1;
  const LaunchResult result =
      simulate(small_chip(1, 1), program, {.data = &memory, .timeline_spans = 100})[0];
  CHECK(is_extrapolated(result));
  CHECK(result.cycles == run_once(small_chip(1, 1), program, Mode::kFast).cycles);
  CHECK(memory.as<double>(0)[4] == 30000);
}

TEST_CASE("equal launches take equal time, and progress is reported") {
  Program program = streaming(20, 1024, "");
  program.launches[0].warm = true;
  program.launches.resize(4, program.launches[0]);
  program.launches[2].arguments[0].offset = 4;
  for (const Mode mode : {Mode::kExact, Mode::kFast}) {
    double done = 0;
    const auto results =
        simulate(small_chip(4, 4), program, {.mode = mode, .progress = [&](double share) { done = share; }});
    CHECK(results[1].cycles == results[0].cycles);
    CHECK(results[2].dram_read_bytes > results[0].dram_read_bytes);
    CHECK(results[3].breakdown == results[0].breakdown);
    CHECK(done == 1);
  }
}

TEST_CASE("a timeline covers each CPE's time within its budget") {
  const Mode mode = GENERATE(Mode::kExact, Mode::kFast);
  const Config config = small_chip(2, 2, {"mpe.launch=500"});
  const LaunchResult result =
      simulate(config, streaming(9000, 4096, "loop r1, 150\nnext"), {.mode = mode, .timeline_spans = 120})[0];
  CHECK(is_extrapolated(result) == (mode == Mode::kFast));
  CHECK(result.timeline.size() <= 2 * 120);
  std::map<int, Cycles> ends{{0, 500}, {1, 500}, {2, 500}, {3, 500}};
  Bytes pins = 0;
  for (const Span& span : result.timeline) {
    if (span.track == Span::Track::kMemory) pins += span.bytes;
    if (span.track != Span::Track::kCpe) continue;
    CHECK(span.start == ends[span.unit]);
    ends[span.unit] += span.cycles;
  }
  for (const auto& end : ends) CHECK(end.second == Approx(result.cycles).epsilon(0.01));
  CHECK(pins == Approx(result.dram_read_bytes).epsilon(0.01));
}

}  // namespace swsim::test
