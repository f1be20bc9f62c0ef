#include "models/chip/simulate.h"
#include "tests/sim/codegen/machine.h"
#include "tests/support/catch.h"

namespace swsim::test {

TEST_CASE("a block's predicted cycles are those of the simulated CPE") {
  const Config config =
      load_config("sw26010", {"core_groups=1", "mesh.rows=2", "mesh.columns=2", "cpe.icache=64KiB"});
  const MapOp op = GENERATE(MapOp::kAdd, MapOp::kDiv, MapOp::kTanh, MapOp::kPow);
  const int free = GENERATE(4, 22);
  Block block(config.cpe);
  for (int copy = 0; copy < 5; ++copy) {
    const std::array operands{load_vector(block, copy),
                              block.load(Lanes::kLow, Element::kF32, kZero, 512 + 4 * copy)};
    block.store(copy % 2 == 0 ? Lanes::kWhole : Lanes::kLow, Element::kF64,
                apply(block, op, operands, DataType::kF32), kZero, 1024 + 32 * copy);
  }
  Scratch scratch(kScratchBase, config.cpe.vector_lanes);
  const ScheduledBlock scheduled = schedule(block, first_registers(free), scratch);

  const auto cycles_for = [&](int passes) {
    Emitter code(config);
    scratch.initialise(code, 1);
    code.append(scheduled.setup);
    for (int pass = 0; pass < passes; ++pass) code.append(scheduled.body);
    const Program program{.kernels = {{.name = "block", .ldm_bytes = config.cpe.ldm, .code = code.take()}},
                          .launches = {{.name = "block", .warm = true}}};
    return simulate(config, program, {.mode = Mode::kExact})[0].cycles;
  };
  CHECK(cycles_for(12) - cycles_for(2) == 10 * scheduled.cycles);
}

}  // namespace swsim::test
