// Timings worked out by hand, in nanoseconds. A burst takes 4.
#include "models/memory/dram.h"

#include "tests/support/catch.h"

// SystemC's library refers to it, though no test here elaborates.
extern "C" int sc_main(int, char**) {
  return 1;
}

namespace swsim {
namespace {

constexpr Ticks kNs = 1000;
constexpr Bytes kRow = 16384;

Dram round_dram(const std::vector<std::string>& changes = {}) {
  std::vector<std::string> settings = {"clock=1GHz",
                                       "memory.data_rate=2000MT/s",
                                       "memory.turnaround=2ns",
                                       "memory.merge=7",
                                       "memory.write_queue=2",
                                       "memory.timing.cl=10ns",
                                       "memory.timing.cwl=8ns",
                                       "memory.timing.rcd=11ns",
                                       "memory.timing.rp=12ns",
                                       "memory.timing.ras=30ns",
                                       "memory.timing.rrd=5ns",
                                       "memory.timing.faw=40ns",
                                       "memory.timing.wr=15ns",
                                       "memory.timing.wtr=6ns",
                                       "memory.timing.rtp=7ns",
                                       "memory.timing.rfc=200ns",
                                       "memory.timing.refi=1us"};
  settings.insert(settings.end(), changes.begin(), changes.end());
  return Dram(load_config("sw26010", settings));
}

TEST_CASE("a row hit needs only CL, and hits follow each other without a gap") {
  Dram dram = round_dram();
  CHECK(dram.read(0, 0) == (11 + 10 + 4) * kNs);
  CHECK(dram.read(128, 0) == 29 * kNs);
  CHECK(dram.read(256, 100 * kNs) == 114 * kNs);
  CHECK(dram.statistics().row_misses == 1);
}

TEST_CASE("a row miss closes the old row, no sooner than tRAS after it opened") {
  Dram dram = round_dram({"memory.banks=1"});
  dram.read(0, 0);
  CHECK(dram.read(kRow, 0) == (30 + 12 + 11 + 14) * kNs);
  CHECK(dram.read(0, 200 * kNs) == (200 + 12 + 11 + 14) * kNs);
}

TEST_CASE("banks open side by side, tRRD apart and four in tFAW") {
  Dram dram = round_dram();
  for (int bank = 0; bank < 4; ++bank) CHECK(dram.read(bank * kRow, 0) == (5 * bank + 25) * kNs);
  CHECK(dram.read(4 * kRow, 0) == (40 + 25) * kNs);
}

TEST_CASE("reads pass a queued write until the queue fills, and then the pins turn round twice") {
  Dram dram = round_dram();
  CHECK(dram.read(0, 0) == 25 * kNs);
  CHECK(dram.write(128, 128, 0) == 29 * kNs);
  CHECK(dram.read(256, 0) == 29 * kNs);
  dram.write(384, 128, 0);
  CHECK(dram.read(512, 0) == (29 + 2 + 2 * 4 + 6 + 14) * kNs);
  CHECK(dram.statistics().turnarounds == 2);
}

TEST_CASE("idle pins take a queued write, and its row closes tWR after it") {
  Dram dram = round_dram({"memory.banks=1"});
  dram.write(0, 128, 0);
  CHECK(dram.read(kRow, kNs) == (11 + 8 + 4 + 15 + 12 + 11 + 14) * kNs);
}

TEST_CASE("a partial write reads first, and a second one into the same transaction waits for it") {
  Dram dram = round_dram({"memory.write_queue=8"});
  CHECK(dram.write(0, 8, 0) == (25 + 7 + 4) * kNs);
  CHECK(dram.write(8, 8, 0) == (25 + 14 + 7 + 4 + 4) * kNs);
  CHECK(dram.statistics().read_bytes == 256);
  CHECK(dram.statistics().write_bytes == 256);
}

TEST_CASE("a refresh closes every row and blocks for tRFC") {
  Dram dram = round_dram();
  dram.read(0, 0);
  CHECK(dram.read(0, 999 * kNs) == (999 + 14) * kNs);
  CHECK(dram.read(0, 1000 * kNs) == (999 + 7 + 12 + 200 + 25) * kNs);
  CHECK(dram.read(0, 5100 * kNs) == (5000 + 200 + 25) * kNs);
  CHECK(dram.statistics().refreshes == 5);
  dram.reset(9000 * kNs);
  CHECK(dram.read(0, 9000 * kNs) == 9025 * kNs);
}

TEST_CASE("a stream of reads gets the pin rate less the refreshes") {
  Dram dram(load_config());
  constexpr int kCount = 100000;
  Ticks done = 0;
  for (int i = 0; i < kCount; ++i) done = dram.read(Address{i} * 128, 0);
  CHECK(kCount * 128.0 / done * kNs == Approx(34.128 * (1 - 260.0 / 7800)).epsilon(0.01));
}

TEST_CASE("arrays lie apart, in their home's segment") {
  constexpr Bytes kRowOfBanks = 8 * 16384;
  const std::vector<Array> arrays = {{.name = "a", .bytes = 8192},
                                     {.name = "b", .bytes = 8, .misalignment = 16},
                                     {.name = "c", .bytes = 8, .home = 2}};
  CHECK(lay_out(load_config(), arrays) == std::vector<Address>{kInterleavedSegment + 8192,
                                                               kInterleavedSegment + 3 * 8192 + 16,
                                                               private_segment(2) + kRowOfBanks + 8192});
  CHECK(lay_out(load_config("sw26010", {"memory.placement=private"}), arrays)[0] ==
        private_segment(0) + kRowOfBanks + 8192);
  CHECK_THROWS_WITH(lay_out(load_config("sw26010", {"core_groups=2"}), arrays), test::contains("array 'c'"));
}

}  // namespace
}  // namespace swsim
