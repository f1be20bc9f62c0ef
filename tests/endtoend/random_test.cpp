// Random graphs through the compiler and the chip. SWSIM_SEEDS widens the search, and a failure prints the
// graph as a YAML workload.
#include <algorithm>
#include <numeric>

#include "models/base/error.h"
#include "models/trace/text.h"
#include "sim/graph/import/workload.h"
#include "sim/run/check.h"
#include "sim/run/run.h"
#include "sim/run/stopwatch.h"
#include "tests/support/catch.h"
#include "tests/support/samples/random_graph.h"

namespace swsim::test {
namespace {

using Settings = std::vector<std::string>;

const Settings kSmallChip{"mesh.rows=4", "mesh.columns=4", "cpe.ldm=16KiB", "core_groups=1"};
const Settings kOddChip{"mesh.rows=2", "mesh.columns=8", "cpe.vector_lanes=8", "core_groups=3"};

std::unique_ptr<Runnable> open_yaml(const std::string& yaml, std::optional<DataType> dtype = {}) {
  return graph_workload(load_yaml_workload(yaml, "random.yaml", {.dtype = dtype}).graph);
}

/// Why the check fails, or nothing. A chip that can store FP16 does.
std::string failure_of(const std::string& yaml, const Config& config, Fusion fusion) {
  try {
    const auto dtype = config.cpe.half_loads ? std::optional(DataType::kF16) : std::nullopt;
    const RunResult result =
        run(*open_yaml(yaml, dtype), {.config = config, .compile = {fusion}, .check = true});
    return result.check->passed ? "" : "the check fails: " + result.check->worst;
  } catch (const std::exception& error) {
    return error.what();
  }
}

void check_every_level(const Settings& settings, unsigned count, unsigned offset, int scale = 1) {
  const Config config = load_config("sw26010", settings);
  for (const unsigned number : seeds(count)) {
    const auto graph = [&](int steps) { return random_graph(offset + number, steps, scale); };
    for (const Fusion fusion : kFusionLevels) {
      if (failure_of(graph(kAllSteps), config, fusion).empty()) {
        SUCCEED();
        continue;
      }
      int steps = 1;
      while (failure_of(graph(steps), config, fusion).empty()) ++steps;
      const std::string shortest = graph(steps);
      FAIL_CHECK("seed " << number << " at " << name_of(fusion) << ": "
                         << failure_of(shortest, config, fusion) << "\n"
                         << shortest);
      break;
    }
  }
}

Cycles total_cycles(const Config& config, const Program& program, Mode mode) {
  const std::vector<Cycles> cycles = stopwatch_for(config, {.mode = mode})(program);
  return std::reduce(cycles.begin(), cycles.end());
}

}  // namespace

TEST_CASE("random graphs pass the check at every level") {
  check_every_level({}, 24, 0);
}

TEST_CASE("random graphs pass the check on a small chip") {
  check_every_level(kSmallChip, 48, 1'000'000);
}

TEST_CASE("random graphs pass the check on an oblong mesh with eight lanes") {
  check_every_level(kOddChip, 24, 2'000'000);
}

TEST_CASE("random graphs pass the check in FP16") {
  Settings chip = kSmallChip;
  chip.emplace_back("cpe.half_loads=true");
  check_every_level(chip, 24, 5'000'000);
}

TEST_CASE("larger random graphs, of many tiles for each CPE, pass the check") {
  check_every_level(kSmallChip, 6, 4'000'000, 2);
}

TEST_CASE("scans and windows that span more than an LDM are split") {
  const std::string op =
      GENERATE("{op: CumSum, inputs: [line], output: y, axis: 1, exclusive: 1, reverse: 1}",
               "{op: AveragePool, inputs: [image], output: y, kernel_shape: [50, 55], pads: [3, 3, 3, 3]}",
               "{op: Conv, inputs: [image, w], output: y, group: 4, dilations: [24, 24]}");
  const std::string yaml =
      "inputs: {line: [3, 5003], image: [1, 4, 60, 61]}\nweights: {w: [4, 1, 3, 3]}\nops: [" + op + "]\n";
  CAPTURE(op);
  for (const Fusion fusion : {Fusion::kNone, Fusion::kPrimitive}) {
    const std::string failure = failure_of(yaml, load_config("sw26010", kSmallChip), fusion);
    CAPTURE(failure);
    CHECK(failure.empty());
  }
}

TEST_CASE("fast agrees with exact, a trace replays, and no level is slower than the one below") {
  const Config config = load_config();
  for (const unsigned seed : seeds(18)) {
    const std::string yaml = random_graph(3'000'000 + seed, kAllSteps, seed % 4 == 0 ? 3 : 1);
    const auto workload = open_yaml(yaml);
    Cycles below = 0;
    for (const Fusion fusion : kFusionLevels) {
      INFO("seed " << seed << " at " << name_of(fusion) << "\n" << yaml);
      const Program program = workload->compile(config, {fusion}).program;
      const Cycles fast = total_cycles(config, program, Mode::kFast);
      if (fusion != Fusion::kNone) CHECK(fast <= below + below / 100);
      below = fast;
      if (fusion != kFusionLevels[seed % kFusionLevels.size()]) continue;
      const Cycles exact = total_cycles(config, program, Mode::kExact);
      CHECK(std::abs(fast - exact) <= exact / 100);
      CHECK(total_cycles(config, parse_trace(write_trace(program), "random.trace"), Mode::kFast) == fast);
    }
  }
}

TEST_CASE("a corrupted instruction fails the check") {
  const Config config = load_config();
  const auto workload = open_yaml(
      "inputs: {x: [2, 7, 9, 11]}\n"
      "weights: {w: [13, 7, 3, 3], b: [13]}\n"
      "ops:\n"
      "  - {op: Conv, inputs: [x, w, b], output: c, pads: [1, 1, 1, 1]}\n"
      "  - {op: Relu, inputs: [c], output: y}\n");
  Compiled compiled = workload->compile(config, {});
  const auto passes = [&] {
    HostMemory memory(compiled.program);
    compiled.pack(memory);
    simulate(config, compiled.program, {.data = &memory});
    return check_outputs(compiled.unpack(memory), workload->reference(config), DataType::kF32).passed;
  };
  REQUIRE(passes());
  std::vector<Instruction>& code = compiled.program.kernels.at(0).code;
  const auto fma =
      std::find_if(code.begin(), code.end(), [](const Instruction& i) { return i.op == Opcode::vmad; });
  REQUIRE(fma != code.end());
  fma->op = Opcode::vnmad;
  CHECK_FALSE(passes());
}

}  // namespace swsim::test
