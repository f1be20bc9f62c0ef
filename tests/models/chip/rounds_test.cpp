// Loops of rounds, in which fast mode times one CPE of each kind.
#include <fmt/core.h>

#include <random>

#include "models/replay/twins.h"
#include "tests/models/chip/bench.h"
#include "tests/support/catch.h"

namespace swsim::test {
namespace {

/// A row and a column take turns to send. The roles, and some places in the mesh, have work of their own.
class RandomRounds {
 public:
  explicit RandomRounds(unsigned seed) : random_(seed) {}

  int below(int limit) { return static_cast<int>(random_() % limit); }

  std::string code(int rounds) {
    passes_ = 1 + below(12);
    items_ = 1 + below(3);
    std::string code =
        fmt::format("li r8, 0\nloop r20, {} {}\n", 1 + below(7), below(2) == 0 ? "steady" : "");
    code += "li r8, 0\n" + work() + uneven();
    code += fmt::format("loop r21, {}\n", rounds) + uneven();
    code += fmt::format("xor r22, r21, {}\n", rounds % 2 == 0 ? below(2) : 0);
    code += "column r1\nxor r1, r1, r22\nbranch_not_zero r1, no_left\n";
    code += by_row(true) + "jump done\nno_left:\n" + by_row(false) + "done:\n" + uneven() + "next\nnext\n";
    // What the senders have counted decides how long this takes.
    return "barrier.row\nbarrier.column\n" + code + "add r8, r8, 1\nloop r21, r8\nnext\n";
  }

 private:
  std::string work() {
    std::string code;
    for (int count = below(4); count > 0; --count) {
      const int vector = 10 + below(4);
      code += below(3) == 0
                  ? fmt::format("vload r{}, [{}]\n", vector, 32 * below(90))
                  : fmt::format("vfma r{0}, r{1}, r{2}, r{0}\n", vector, 10 + below(4), 10 + below(4));
    }
    return code;
  }

  std::string uneven() {
    if (below(2) == 0) return "";
    const int label = ++labels_;
    return fmt::format("{} r1\nand r1, r1, {}\nbranch_zero r1, l{}\n", below(2) == 0 ? "row" : "column",
                       1 + below(3), label) +
           work() + fmt::format("l{}:\n", label);
  }

  std::string by_row(bool left) {
    const int label = ++labels_;
    return fmt::format("row r1\nxor r1, r1, r21\nbranch_not_zero r1, l{}\n", label) + role(left, true) +
           fmt::format("jump m{0}\nl{0}:\n", label) + role(left, false) + fmt::format("m{}:\n", label);
  }

  std::string role(bool left, bool right) {
    const int label = ++labels_;
    std::string code = fmt::format("li r2, {}\nli r3, {}\nl{}:\n", -passes_, 64 * below(8), label);
    for (int item = 0; item < items_; ++item) {
      code +=
          (left ? fmt::format("load_broadcast.row r10, [r3 + {}]\n", 32 * item) : "get.row r10\n") + work();
      code += (right ? fmt::format("load_broadcast.column r11, [r3 + {}]\n", 96 * item) : "get.column r11\n");
    }
    if (left || right) code += "load r4, [8000]\nadd r3, r3, r4\nadd r3, r3, 32\nadd r8, r8, 1\n";
    return code + fmt::format("add r2, r2, 1\nbranch_not_zero r2, l{}\n", label) + work();
  }

  std::mt19937 random_;
  int labels_ = 0;
  int passes_ = 1;
  int items_ = 1;
};

/// Three times, in each of which the CPE at (r21, r21) runs `sender` and the others `rest`.
std::string three_rounds(const std::string& sender, const std::string& rest) {
  return "loop r20, 2\nloop r21, 3\n"
         "column r1\nxor r1, r1, r21\nbranch_zero r1, left\nget.row r10\njump across\n"
         "left: load_broadcast.row r10, [0]\nacross:\n"
         "row r2\nxor r2, r2, r21\nbranch_zero r2, right\nget.column r11\njump down\n"
         "right: load_broadcast.column r11, [0]\ndown:\n"
         "or r1, r1, r2\nbranch_zero r1, both\n" +
         rest + "\njump out\nboth:\n" + sender + "\nout:\nnext\nnext\n";
}

}  // namespace

TEST_CASE("twins are rows, or columns, that agree everywhere") {
  cores::Twins twins(3, 3);
  // By rows, then the row buses and the column buses.
  const std::vector<std::int64_t> first = {1, 2, 2, 3, 4, 4, 3, 4, 4, 0, 0, 0, 0, 0, 0};
  const std::vector<std::int64_t> last = {4, 4, 3, 4, 4, 3, 2, 2, 1, 0, 0, 0, 0, 0, 0};
  const std::vector<std::int64_t> late_bus = {1, 2, 2, 3, 4, 4, 3, 4, 4, 0, 0, 7, 0, 0, 0};
  const auto reduced = [&](const std::vector<std::int64_t>& mesh) {
    twins.find(mesh);
    std::vector<std::int64_t> values;
    for (const int member : twins.members()) values.push_back(mesh[member]);
    for (std::size_t member = 0; member < mesh.size(); ++member)
      CHECK(values.at(twins.stand_ins().at(member)) == mesh[member]);
    return values;
  };
  CHECK(reduced(first).size() == 2 * 2 + 2 + 2);
  CHECK(reduced(first) == reduced(last));
  CHECK(reduced(late_bus).size() == 3 * 2 + 3 + 2);
}

TEST_CASE("random rounds take exactly their time") {
  const unsigned seed = GENERATE(range(0U, 80U));
  RandomRounds random(seed);
  const int rows = 2 + random.below(7);
  const int columns = 2 + random.below(7);
  Settings settings = {"core_groups=2", fmt::format("mesh.latency={}", 1 + random.below(30)),
                       fmt::format("mesh.send_fifo={}", 1 + random.below(6)),
                       fmt::format("mesh.receive_fifo={}", 1 + random.below(6)),
                       fmt::format("cpe.fetch.line={}", 32 << random.below(3))};
  const std::string code = random.code(std::min(rows, columns));
  CAPTURE(seed, rows, columns, settings, code);
  check_identical(small_chip(rows, columns, settings), code);
}

TEST_CASE("rounds that depend on each other, or on the order of senders, take exactly their time") {
  const Config config = small_chip(3, 3);
  // The items of one round are taken in the next.
  check_identical(config, R"(
      loop r20, 3
        loop r21, 5
          row r1
          column r2
          branch_zero r21, send
          branch_zero r1, across
          get.column r11
          across: branch_zero r2, send
          get.row r10
          send: xor r3, r21, 4
          branch_zero r3, out
          branch_not_zero r1, along
          load_broadcast.column r11, [0]
          along: branch_not_zero r2, out
          load_broadcast.row r10, [0]
          out:
        next
      next)");
  // Everyone sends.
  check_identical(config,
                  "loop r20, 3\nloop r21, 4\nload_broadcast.row r10, [0]\nget.row r10\nget.row r11\n"
                  "load_broadcast.column r10, [0]\nget.column r10\nget.column r11\nnext\nnext");
}

TEST_CASE("a CPE that is a round ahead may be the first to ask for a line") {
  // The first sender is soon done. It comes to the receivers' cold work while they still wait for its item.
  const std::string head = R"(
      loop r20, 2
        loop r21, 3
          column r1
          xor r1, r1, r21
          branch_not_zero r1, receive
          load_broadcast.row r10, [0]
          jump down
          receive: branch_not_zero r21, work
          get.row r10
          work:
)";
  const std::string tail = R"(
          branch_zero r21, down
          get.row r10
          down: row r2
          xor r2, r2, r21
          branch_not_zero r2, below
          load_broadcast.column r11, [0]
          jump out
          below: get.column r11
          out:
        next
      next)";
  const Config config = small_chip(4, 4, {"mesh.latency=900"});
  const std::string code = head + repeated("vfma r12, r11, r11, r12", 200) + tail;
  check_identical(config, code);

  // The attempt that is taken back leaves no stall on the timeline.
  const auto drawn_as_fetch = [&](Mode mode) {
    Cycles cycles = 0;
    const LaunchResult result =
        simulate(config, kernel_of(code), {.mode = mode, .timeline_spans = 100'000})[0];
    for (const Span& span : result.timeline)
      cycles += span.track == Span::Track::kCpe && span.cause == Cause::kFetch ? span.cycles : 0;
    return cycles;
  };
  CHECK(drawn_as_fetch(Mode::kFast) == drawn_as_fetch(Mode::kExact));
}

TEST_CASE("a broadcast on a bus of one CPE leaves no round early") {
  check_identical(small_chip(4, 1), R"(
      loop r20, 2
        loop r21, 6
          load_broadcast.row r10, [0]
          load_broadcast.row r10, [0]
          row r2
          branch_zero r2, send
          get.column r11
          jump on
          send: load_broadcast.column r11, [0]
          on: load_broadcast.row r10, [0]
        next
      next)");
}

TEST_CASE("a deadlock within a round is reported as exact mode does") {
  // (0, 0) sends to (0, 1), that to (1, 1), that to (1, 0) and that to (0, 0). Each waits first.
  const auto role = [](const std::string& name, const std::string& work) {
    return name + ": " + work + "\njump on\n";
  };
  const std::string wider =
      "loop r20, 2\nloop r21, 3\nrow r1\ncolumn r2\nxor r3, r1, r2\nor r1, r1, r2\nshr r1, r1, 1\n"
      "branch_not_zero r1, rest\nbranch_zero r3, along\n" +
      role("down", "get.row r10\nload_broadcast.column r11, [0]") +
      role("along", "get.column r11\nload_broadcast.row r10, [0]") +
      "rest: row r1\nshr r1, r1, 1\nbranch_not_zero r1, below\nget.row r10\n"
      "below: shr r2, r2, 1\nbranch_not_zero r2, on\nget.column r11\non:\nnext\nnext";
  CHECK_THAT(fault_of(wider, small_chip(5, 5)), contains("deadlock") && !contains("room"));
}

TEST_CASE("what a round receives is not computed, even in a register that main memory has filled") {
  Program program =
      kernel_of("arg r9, 0\nloop r19, 1\nvload r10, [0]\nldl $9,0($8)\n" + three_rounds("", "") +
                "next\nrow r1\ncolumn r2\nand r1, r1, r2\nxor r1, r1, 7\nbranch_not_zero r1, end\n"
                "branch_zero r10, end\nend:");
  program.arrays[0].index = true;
  CHECK_THAT(fault_of(program, small_chip(8, 8)), contains("does not compute"));
}

TEST_CASE("a fault of one CPE in a later round is found") {
  const Config config = small_chip(3, 3);
  CHECK(fault_of(three_rounds("vload r12, [16352]", ""), config).empty());
  CHECK_THAT(fault_of(three_rounds("shl r3, r21, 5\nvload r12, [r3]\nvload r12, [r3 + 16320]", ""), config),
             contains("CPE 8 ") && contains("LDM overrun"));
  CHECK_THAT(fault_of(three_rounds("and r3, r21, 2\nshl r3, r3, 3\nvload r12, [r3]", ""), config),
             contains("CPE 8 ") && contains("not aligned"));
  const std::string get =
      "arg r1, 0\nli r2, 64\nli r3, 8192\ndma_get ldm=r3, memory=r1, size=r2, reply=[16000]\n";
  CHECK_THAT(fault_of(get + three_rounds("shl r3, r21, 12\nvload r12, [r3]", ""), config),
             contains("CPE 8 ") && contains("before its reply"));
  // The loads on either side of the buffer are no fault.
  check_identical(config, get + three_rounds("", "vload r12, [8160]\nvload r12, [8256]"));
}

}  // namespace swsim::test
