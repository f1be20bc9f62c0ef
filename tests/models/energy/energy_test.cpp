#include "models/energy/energy.h"

#include "models/energy/area.h"
#include "models/energy/dram_energy.h"
#include "tests/models/chip/bench.h"
#include "tests/support/catch.h"

namespace swsim {
namespace {

using enum EnergyPart;

/// A cycle is a nanosecond, so a milliwatt is a picojoule a cycle. A CPE takes 4 mm2: 1 of SRAM, 1 of scalar
/// logic and 2 of lanes. With two of them the chip takes 16, of which 12 are logic.
Config round_chip(const test::Settings& changes = {}) {
  test::Settings settings = {"clock=1GHz",
                             "cpe.icache=64KiB",
                             "cpe.fetch.shared=128KiB",
                             "mpe.l1.size=64KiB",
                             "mpe.l2.size=64KiB",
                             "area.sram=0.5",
                             "area.lane=0.25",
                             "area.remainder=2",
                             "area.mpe=1",
                             "area.dma=1",
                             "area.pins=0.25",
                             "energy.instruction=10pJ",
                             "energy.multiply=5pJ",
                             "energy.floating_lane=20pJ",
                             "energy.simple_lane=1pJ",
                             "energy.divide_lane=100pJ",
                             "energy.ldm_read=30pJ",
                             "energy.ldm_write=40pJ",
                             "energy.sram_leakage=2mW",
                             "energy.wire=0.5pJ",
                             "energy.remainder=100mW",
                             "energy.static_share=0.25",
                             "energy.clock=1GHz"};
  settings.insert(settings.end(), changes.begin(), changes.end());
  return test::small_chip(1, 2, settings);
}

double picojoules(const Config& config, const LaunchResult& result, EnergyPart part) {
  return 1e12 * energy_of(config, result)[part];
}

// DRAMPower 4.1's test of its commands.trace: one DDR2-1066 x16 device.
TEST_CASE("DRAMPower's known answer") {
  constexpr double kClock = 1 / 533e6;
  const DramEnergy energy = device_energy({.voltage = 1.8,
                                           .idd0 = 0.09,
                                           .idd2n = 0.036,
                                           .idd3n = 0.042,
                                           .idd4r = 0.18,
                                           .idd4w = 0.185,
                                           .idd5 = 0.16},
                                          {.rp = 7 * kClock, .ras = 24 * kClock, .rfc = 68 * kClock},
                                          {.rows = 1502,
                                           .reading = 1499 * 4 * kClock,
                                           .writing = 3 * 4 * kClock,
                                           .refreshes = 36,
                                           .open = 36250 * kClock,
                                           .closed = 79232 * kClock});
  const auto is = [](double picojoules) { return Approx(picojoules * 1e-12).epsilon(1e-6); };
  CHECK(energy.activate == is(5843428.14));
  CHECK(energy.precharge == is(1917374.86));
  CHECK(energy.read == is(2794383.49));
  CHECK(energy.write == is(5795.12));
  CHECK(energy.refresh == is(975525.70));
  CHECK(energy.open == is(5141651.03));
  CHECK(energy.closed == is(9632708.44));
  CHECK(energy.total() == is(26310866.79));
}

TEST_CASE("a small kernel's energy is as computed by hand") {
  // Each instruction waits for the one before, so none shares a cycle.
  const Program program = test::assembly_of(
      "vldd $1,0($31)\nvmad $1,$1,$1,$1\nfaddd $1,$1,$1\nvdivd $1,$1,$1\nvcpys $1,$1,$1\nvstd $1,32($31)");
  const Config config = round_chip();
  for (const Mode mode : {Mode::kExact, Mode::kFast}) {
    const LaunchResult result = test::run_once(config, program, mode);
    constexpr int kCycles = 4 + 7 + 7 + 34 + 2 + 1;
    REQUIRE(result.cycles == kCycles);
    CHECK(picojoules(config, result, kCompute) == Approx(2 * (6 * 10 + 4 * 20 + 20 + 4 * 100 + 4 * 1)));
    CHECK(picojoules(config, result, kLdm) == Approx(2 * (30 + 40)));
    CHECK(picojoules(config, result, kBus) + picojoules(config, result, kDma) == 0);
    CHECK(picojoules(config, result, kStatic) == Approx(kCycles * (8 * 2 + 12 * 25)));
    CHECK(picojoules(config, result, kRemainder) == Approx(2 * 75 * (6 * 1 + 4 * 2)));
    // Sixteen devices at 1.5 V, closed, and refreshing for a thirtieth of the time.
    CHECK(picojoules(config, result, kDram) == Approx(kCycles * 16 * 1.5 * (37 + (250 - 44) / 30.0)));
  }
  const Config large = round_chip({"cpe.ldm=256KiB", "cpe.vector_lanes=8"});
  const LaunchResult wide = test::run_once(large, test::assembly_of("vldd $1,0($31)\nvmad $1,$1,$1,$1"));
  CHECK(picojoules(large, wide, kCompute) == Approx(2 * (2 * 10 + 8 * 20)));
  CHECK(picojoules(large, wide, kLdm) == Approx(2 * 30 * 2 * 2));
}

TEST_CASE("moving data costs as computed by hand") {
  const Program program = test::kernel_of(
      "broadcast.row r1\nget.row r1\nli r3, 256\narg r2, 0\nli r4, 1\n"
      "dma_get ldm=r0, memory=r2, size=r3, reply=[1024]\ndma_wait [1024], r4");
  // Without idle currents and refresh, only the commands are left.
  const test::Settings commands = {"energy.dram.idd2n=0", "energy.dram.idd3n=0", "energy.dram.idd5=0"};
  const Config config = round_chip(commands);
  const LaunchResult result = test::run_once(config, program);
  CHECK(picojoules(config, result, kBus) == Approx(2 * 256 * 2 * 0.5));
  CHECK(picojoules(config, result, kDma) == Approx(4 * 1024 * 4 * 0.5));
  constexpr double kBurst = 8 / 2.133;
  const double dram = 16 * (1.5 * 70 * (33 + 13.09) + 4 * kBurst * (1.5 * 191 + 41.4));
  CHECK(picojoules(config, result, kDram) == Approx(dram));

  Config faster = config;
  faster.memory.data_rate *= 2;
  CHECK(picojoules(faster, test::run_once(faster, program), kDram) == Approx(dram));
}

TEST_CASE("area is the sum of the parts, and follows each") {
  const auto area = [](const test::Settings& changes) { return area_of(round_chip(changes)).total(); };
  CHECK(area({}) == Approx(16));
  CHECK(area({"cpe.ldm=128KiB"}) == Approx(16 + 2 * 0.5));
  CHECK(area({"cpe.vector_lanes=8"}) == Approx(16 + 2 * 2));
  CHECK(area({"mesh.rows=2"}) == Approx(16 + 2 * 4));
  CHECK(area({"core_groups=3"}) == Approx(3 * 16));
  CHECK(area({"memory.bus_width=32"}) == Approx(16 + 4));
  CHECK(area({"dma.width=3"}) == Approx(16 + 2));
  CHECK(area_of(load_config()).total() == Approx(501).margin(1));
}

}  // namespace
}  // namespace swsim
