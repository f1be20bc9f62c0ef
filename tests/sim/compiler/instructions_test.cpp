// Compiled kernels against what the real chip imposes.
#include <algorithm>

#include "sim/graph/import/workload.h"
#include "tests/sim/compiler/harness.h"
#include "tests/support/catch.h"
#include "tests/support/real_code.h"
#include "tests/support/samples/random_graph.h"

namespace swsim::test {
namespace {

constexpr std::array kLevels{Fusion::kNone, Fusion::kOperator, Fusion::kPrimitive};

Bytes longest_kernel(const Program& program) {
  Bytes longest = 0;
  for (const Kernel& kernel : program.kernels)
    longest = std::max<Bytes>(longest, 4 * std::ranges::count_if(kernel.code, is_real, &Instruction::op));
  return longest;
}

}  // namespace

TEST_CASE("every built-in graph compiles to real instructions that fit the instruction cache") {
  const Config config = load_config();
  for (const BuiltinWorkload& builtin : builtin_workloads()) {
    const std::optional<std::string> yaml = builtin_yaml(builtin.name);
    if (yaml && yaml->find("\nops:") == std::string::npos) continue;
    for (const Fusion level : kLevels) {
      INFO(builtin.name << ", level " << static_cast<int>(level));
      const Program program = Trial{builtin.name, {level}}.compiled().program;
      CHECK(first_unreal(program, config).empty());
      CHECK(longest_kernel(program) <= config.cpe.icache);
    }
  }
}

TEST_CASE("random graphs compile to real instructions") {
  const Config config = load_config();
  for (const unsigned seed : seeds(30)) {
    const std::string yaml = random_graph(5'000'000 + seed, kAllSteps, 1 + static_cast<int>(seed % 4));
    INFO(yaml);
    CHECK(first_unreal(Trial{yaml, {kLevels[seed % 3]}}.compiled().program, config).empty());
  }
}

TEST_CASE("kernels shrink with the instruction cache") {
  const Bytes usual = longest_kernel(Trial{"conv3x3"}.compiled().program);
  CHECK(usual > 4096);
  CHECK(longest_kernel(Trial{"conv3x3", {}, {"cpe.icache=4KiB"}}.compiled().program) < usual);
}

TEST_CASE("tiles that fill the LDM are within reach of their offsets") {
  const auto check = [](const std::string& yaml, const std::map<std::string, std::int64_t>& tile, int lanes) {
    const Trial trial{
        yaml,
        {.schedule = {{{"y"}, tile}}},
        {"core_groups=1", "mesh.rows=2", "mesh.columns=2", "cpe.vector_lanes=" + std::to_string(lanes)}};
    const std::vector<Instruction> code = trial.checked().compiled.program.kernels.at(0).code;
    INFO(yaml << lanes);
    CHECK(std::ranges::any_of(code, [](const Instruction& in) {
      return is_real(in.op) && instruction_info(in.op).accesses() && in.imm < -16384;
    }));
  };
  for (const int lanes : {1, 2, 4, 16}) {
    check("inputs: {a: [20003], b: [20003]}\nops: [{op: Add, inputs: [a, b], output: y}]\n",
          {{"d0", 5001}, {"buffers", 1}}, lanes);
  }
  check("inputs: {x: [24, 760]}\nweights: {w: [760, 1]}\nops: [{op: MatMul, inputs: [x, w], output: y}]\n",
        {{"d0", 12}, {"k0", 380}}, 1);
}

TEST_CASE("an exp instruction speeds softmax up") {
  const std::string softmax =
      "inputs: {x: [256, 512]}\nops: [{op: Softmax, inputs: [x], output: y, axis: 1}]\n";
  // With one row of CPEs it waits for its instructions, and not for memory.
  const Outcome with = Trial{softmax, {}, {"mesh.rows=1", "cpe.exp_instruction=true"}}.checked();
  CHECK(with.cycles < 0.95 * Trial{softmax, {}, {"mesh.rows=1"}}.checked().cycles);
  CHECK(std::ranges::count(with.compiled.program.kernels.at(0).code, Opcode::vexpd, &Instruction::op) > 0);
}

}  // namespace swsim::test
