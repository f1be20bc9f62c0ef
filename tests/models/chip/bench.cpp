#include "tests/models/chip/bench.h"

#include <fmt/core.h>

#include "models/base/error.h"
#include "models/trace/text.h"
#include "tests/support/catch.h"

namespace swsim::test {
namespace {

void refuse_rerun(const UncomputedValue& fault, HostMemory*) {
  throw fault;
}

std::string fault_in(Mode mode, const Program& program, const Config& config) {
  try {
    simulate(config, program, {.mode = mode, .before_rerun = refuse_rerun});
  } catch (const SimulationFault& fault) {
    return fault.what();
  }
  return "";
}

std::string gemm_steps(int steps, bool sends_a, bool sends_w) {
  std::string code = fmt::format("loop r27, {}\n", steps);
  for (int i = 0; i < 4; ++i) {
    code += sends_a ? fmt::format("load_broadcast.row r{}, [r25 + {}]\n", 17 + i, 32 * i)
                    : fmt::format("get.row r{}\n", 17 + i);
    code += sends_w ? fmt::format("load_splat_broadcast.column r{}, [r25 + {}]\n", 21 + i, 8 * i)
                    : fmt::format("get.column r{}\n", 21 + i);
  }
  for (int i = 0; i < 16; ++i)
    code += fmt::format("vfma r{0}, r{1}, r{2}, r{0}\n", 1 + i, 17 + i % 4, 21 + i / 4);
  return code + "next\n";
}

}  // namespace

Config small_chip(int rows, int columns, const Settings& more) {
  Settings settings = {"core_groups=1",
                       fmt::format("mesh.rows={}", rows),
                       fmt::format("mesh.columns={}", columns),
                       "mpe.launch=0",
                       "mpe.join=0",
                       "mesh.latency=11",
                       "mesh.barrier=14",
                       "cpe.taken_branch=0",
                       "cpe.mispredict=5",
                       "cpe.latency.load=4",
                       "cpe.latency.vector_integer=1",
                       "cpe.divide_interval=30"};
  settings.insert(settings.end(), more.begin(), more.end());
  return load_config("sw26010", settings);
}

Program kernel_of(const std::string& code, const std::string& flags) {
  Program program = parse_trace(
      fmt::format("kernel k {}\n{}\nend\narray x bytes=1MiB\narray y bytes=1MiB\nlaunch k(x, y) warm", flags,
                  code),
      "t.trace");
  for (Instruction& instruction : program.kernels[0].code) --instruction.line;
  return program;
}

Program assembly_of(const std::string& code) {
  Program program = parse_trace(fmt::format("trace format=2\nkernel k ldm=16KiB parameters=16000\n{}\nend\n"
                                            "array x bytes=1MiB\narray y bytes=1MiB\nlaunch k(x, y) warm",
                                            code),
                                "t.trace");
  for (Instruction& instruction : program.kernels[0].code) instruction.line -= 2;
  return program;
}

std::string real_get(int bytes) {
  return fmt::format(
      "ldl $2,16008($31)\nldi $1,8192\nvinsf $1,$31,1,$1\nldi $1,1\nsll $1,56,$1\nldi $1,{}($1)\ndma "
      "$1,$2,$31\n",
      bytes);
}

LaunchResult run_once(const Config& config, const Program& program, Mode mode) {
  return simulate(config, program, {.mode = mode, .before_rerun = refuse_rerun}).at(0);
}

Cycles cycles_of(const std::string& code, const Config& config) {
  return run_once(config, kernel_of(code)).cycles;
}

Cycles spent(const LaunchResult& result, Cause cause) {
  return result.breakdown[static_cast<int>(cause)];
}

std::string fault_of(const std::string& code, const Config& config) {
  return fault_of(kernel_of(code), config);
}

std::string fault_of(const Program& program, const Config& config) {
  const std::string exact = fault_in(Mode::kExact, program, config);
  // A replay names the region, not the instruction in it, as the source of an uncomputed value.
  const std::string fast = fault_in(Mode::kFast, program, config);
  const std::size_t length = fast.find("It comes from the loop");
  return exact.substr(0, length) == fast.substr(0, length) ? exact : "the modes disagree";
}

void check_identical(const Config& config, const std::string& code) {
  Program program = kernel_of(code);
  for (const bool warm : {true, false}) {
    program.launches[0].warm = warm;
    const LaunchResult exact = run_once(config, program, Mode::kExact);
    const LaunchResult fast = run_once(config, program, Mode::kFast);
    CHECK(fast.cycles == exact.cycles);
    CHECK(fast.breakdown == exact.breakdown);
    CHECK(fast.statistics.cores.values == exact.statistics.cores.values);
    CHECK(fast.compute_cycles == exact.compute_cycles);
    CHECK(fast.ldm_peak_bytes == exact.ldm_peak_bytes);
  }
}

std::string repeated(const std::string& line, int times) {
  std::string code;
  for (int i = 0; i < times; ++i) code += line + "\n";
  return code;
}

std::string mesh_gemm(int tiles, int rounds, int steps) {
  std::string code = fmt::format("barrier.row\nbarrier.column\nloop r29, {} steady\n", tiles);
  code += "shl r25, r29, 5\nadd r25, r25, r30\n";
  for (int i = 1; i <= 16; ++i) code += fmt::format("vload r{}, [r25]\n", i);
  code += fmt::format("loop r28, {}\n", rounds);
  code += "column r26\nseq r26, r26, r28\nbranch_zero r26, gets_a\n";
  code += "row r26\nseq r26, r26, r28\nbranch_zero r26, only_a\n";
  code +=
      gemm_steps(steps, true, true) + "jump done\nonly_a:\n" + gemm_steps(steps, true, false) + "jump done\n";
  code += "gets_a:\nrow r26\nseq r26, r26, r28\nbranch_zero r26, neither\n";
  code += gemm_steps(steps, false, true) + "jump done\nneither:\n" + gemm_steps(steps, false, false) +
          "done:\nnext\n";
  for (int i = 1; i <= 16; ++i) code += fmt::format("vstore r{}, [r25]\n", i);
  return code + "next\n";
}

}  // namespace swsim::test
