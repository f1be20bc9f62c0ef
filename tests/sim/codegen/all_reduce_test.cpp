#include "sim/codegen/all_reduce.h"

#include <numeric>
#include <random>

#include "models/chip/simulate.h"
#include "tests/support/catch.h"

namespace swsim {
namespace {

struct Case {
  Bus bus;
  Combine combine;
  int vectors;
  int spare = 3;
};

Config bus_of(int length, Bus bus) {
  Config config = load_config("sw26010", {"core_groups=1"});
  config.mesh.rows = bus == Bus::kRow ? 1 : length;
  config.mesh.columns = bus == Bus::kRow ? length : 1;
  return config;
}

void reduce(Assembler& code, const Config& config, const Case& test, Reg first) {
  std::vector<Reg> registers(2 * test.vectors + test.spare);
  std::iota(registers.begin(), registers.end(), first);
  Emitter real(config);
  emit_all_reduce(real, config, test.bus, test.combine, std::span(registers).first(test.vectors),
                  std::span(registers).subspan(test.vectors));
  code.append(real.take());
}

/// CPEs start at different times, and each of three passes is a broadcast and two all-reduces in a row.
Program crowded_program(const Config& config, const Case& test) {
  enum : Reg { kPosition = 1, kAddress, kCounter, kSpin, kFirst };
  const Bytes share = Bytes{32} * test.vectors;
  Assembler code;
  code.op(test.bus == Bus::kRow ? Opcode::kColumn : Opcode::kRow, kPosition);
  code.arg(kAddress, 0);
  code.opi(Opcode::kMul, kSpin, kPosition, share);
  code.op(Opcode::kAdd, kAddress, kAddress, kSpin);
  code.loop(kCounter, 3, [&] {
    for (int v = 0; v < test.vectors; ++v)
      code.load(Opcode::kGlobalVLoad, Element::kF64, kFirst + v, kAddress, 32 * v);
    code.opi(Opcode::kMul, 31, kPosition, 37);
    code.op(Opcode::kXor, 31, 31, kCounter);
    code.opi(Opcode::kAnd, 31, 31, 63);
    code.loop_by_register(kSpin, 31, [&] { code.op(Opcode::kNop, kZero); });
    code.op(Opcode::kSeq, kSpin, kPosition, kZero);
    if (config.cpes() > 1) {
      code.if_else(
          kSpin, [&] { code.emit({.op = Opcode::kBroadcast, .bus = test.bus}); },
          [&] { code.emit({.op = Opcode::kGet, .d = 31, .bus = test.bus}); });
    }
    reduce(code, config, test, kFirst);
    reduce(code, config, {test.bus, Combine::kMax, test.vectors}, kFirst);
  });
  for (int v = 0; v < test.vectors; ++v)
    code.store(Opcode::kGlobalVStore, Element::kF64, kFirst + v, kAddress, 32 * v);
  return {.arrays = {{"values", share * config.cpes()}},
          .kernels = {{.name = "k", .code = code.take()}},
          .launches = {{"k", 0, {{0}}}}};
}

double combine_two(Combine combine, double a, double b) {
  if (combine == Combine::kSum) return a + b;
  if (combine == Combine::kProduct) return a * b;
  return combine == Combine::kMax ? std::max(a, b) : std::min(a, b);
}

TEST_CASE("every CPE gets the combination, whatever the bus length and FIFO depth") {
  std::mt19937 random(1);
  for (int trial = 0; trial < 200; ++trial) {
    const Case test{static_cast<Bus>(random() % 2), static_cast<Combine>(random() % 4),
                    static_cast<int>(1 + random() % 8), static_cast<int>(3 + random() % 6)};
    const int length = static_cast<int>(1 + random() % 13);
    Config config = bus_of(length, test.bus);
    config.mesh.send_fifo = static_cast<int>(1 + random() % 4);
    config.mesh.receive_fifo = static_cast<int>(1 + random() % 4);
    config.mesh.latency = static_cast<Cycles>(1 + random() % 30);
    CAPTURE(trial, length, test.vectors, test.combine, config.mesh.send_fifo, config.mesh.receive_fifo);
    const Program program = crowded_program(config, test);
    HostMemory memory(program);
    const std::span<double> values = memory.as<double>(0);
    for (double& value : values) value = static_cast<double>(random() % 9) - 4;
    std::vector<double> expected(values.begin(), values.begin() + 4 * test.vectors);
    for (std::size_t i = expected.size(); i < values.size(); ++i) {
      expected[i % expected.size()] = combine_two(test.combine, expected[i % expected.size()], values[i]);
    }
    simulate(config, program, {.data = &memory});
    for (int cpe = 0; cpe < length; ++cpe) {
      const auto got = values.subspan(cpe * expected.size(), expected.size());
      REQUIRE(std::vector(got.begin(), got.end()) == expected);
    }
  }
}

TEST_CASE("the static estimate is close to the simulator") {
  const int length = GENERATE(2, 4, 8, 16);
  const Combine combine = GENERATE(Combine::kSum, Combine::kMax);
  const int vectors = GENERATE(1, 2, 4, 8);
  const Config config = bus_of(length, Bus::kRow);
  Assembler code;
  reduce(code, config, {Bus::kRow, combine, vectors}, 1);
  const Program program{.kernels = {{.name = "k", .code = code.take()}},
                        .launches = {{.name = "k", .warm = true}}};
  const LaunchResult result = simulate(config, program, {.mode = Mode::kExact})[0];
  const auto simulated =
      static_cast<double>(result.cycles - result.breakdown[static_cast<int>(Cause::kLaunch)]);
  CAPTURE(length, combine, vectors);
  CHECK(all_reduce_cycles(config, Bus::kRow, combine, vectors) == Approx(simulated).epsilon(0.1).margin(7));
}

}  // namespace
}  // namespace swsim
