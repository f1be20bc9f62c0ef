// Timings worked out by hand, in nanoseconds. A burst takes 4.
#include "models/memory/dram.h"

#include <functional>
#include <random>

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
                                       "memory.window=16",
                                       "memory.bank_stripe=16KiB",
                                       "memory.bank_hash=false",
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

/// After `prepare`, a read of `address` must wait if it arrives a nanosecond before `legal`, and not from
/// then on. Unhindered, it takes `latency`.
void check_legal_from(const std::vector<std::string>& changes, const std::function<void(Dram&)>& prepare,
                      Address address, Ticks legal, Ticks latency) {
  for (const Ticks arrival : {legal - 1, legal, legal + 1}) {
    Dram dram = round_dram(changes);
    prepare(dram);
    CAPTURE(address, arrival);
    CHECK(dram.read(address, arrival * kNs) == (std::max(arrival, legal) + latency) * kNs);
  }
}

constexpr Ticks kHit = 10 + 4;
constexpr Ticks kEmptyBank = 11 + kHit;
/// Bank 0's second row; with two ranks, the second rank's first bank.
constexpr Address kNinthRow = 8 * kRow;

void open_two_rows_of_a_bank(Dram& dram) {
  CHECK(dram.read(0, 0) == 25 * kNs);
  CHECK(dram.read(kNinthRow, 0) == (30 + 12 + kEmptyBank) * kNs);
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

TEST_CASE("a read passes one that waits for its row, if the window holds both") {
  // It opens its bank tRRD after the first; once the first has been issued; or once the second has.
  for (const auto& [window, activate] : {std::pair{3, 5}, {2, 11}, {1, 53}}) {
    Dram dram = round_dram({"memory.window=" + std::to_string(window)});
    open_two_rows_of_a_bank(dram);
    CHECK(dram.read(kRow, 0) == (activate + kEmptyBank) * kNs);
  }
}

TEST_CASE("a read passes only if its burst fits before the waiting one's") {
  // The waiting one has the pins from 63 to 67.
  for (const auto& [arrival, done] : {std::pair{49, 63}, {50, 71}}) {
    Dram dram = round_dram();
    open_two_rows_of_a_bank(dram);
    dram.read(kRow, 0);
    CHECK(dram.read(kRow, arrival * kNs) == done * kNs);
  }
}

TEST_CASE("an activate that passes another keeps tRRD and tFAW with it") {
  // The waiting one activates at 42.
  for (const auto& [arrival, done] : {std::pair{37, 37 + 25}, {38, 47 + 25}}) {
    Dram dram = round_dram();
    open_two_rows_of_a_bank(dram);
    CHECK(dram.read(kRow, arrival * kNs) == done * kNs);
  }
  // With 0, 5, 10 and 42 booked, one at 15 needs a tFAW of at most 42.
  for (const auto& [faw, activate] : {std::pair{"42ns", 15}, {"43ns", 47}}) {
    Dram dram = round_dram({std::string("memory.timing.faw=") + faw});
    open_two_rows_of_a_bank(dram);
    dram.read(kRow, 0);
    dram.read(2 * kRow, 0);
    CHECK(dram.read(3 * kRow, 0) == (activate + kEmptyBank) * kNs);
  }
}

TEST_CASE("a row hit goes first until its row has closed") {
  // The first row closes at tRAS, 30. The second opens at 42, and may close at 72.
  for (const auto& [arrival, done] : {std::pair{29, 29 + 14}, {30, 72 + 12 + 25}}) {
    Dram dram = round_dram();
    open_two_rows_of_a_bank(dram);
    CHECK(dram.read(128, arrival * kNs) == done * kNs);
    CHECK(dram.statistics().row_hits == (arrival == 29 ? 1 : 0));
    CHECK(Statistics{.memory = dram.counts()}["dram.promoted_hits"] == dram.statistics().row_hits);
  }
}

TEST_CASE("ranks open rows side by side, and leave tRTRS between their bursts") {
  const std::vector<std::string> ranks = {"memory.ranks=2", "memory.timing.rtrs=3ns"};
  const auto prepare = [](Dram& dram) {
    dram.read(0, 0);
    CHECK(dram.read(kNinthRow, 0) == (25 + 3 + 4) * kNs);
    dram.read(0, 100 * kNs);
  };
  check_legal_from(ranks, prepare, 0, 104, kHit);
  check_legal_from(ranks, prepare, kNinthRow, 107, kHit);

  // The writes have the pins from 108 to 116. tWTR holds only in their own rank.
  const auto write = [](Dram& dram) {
    dram.read(kNinthRow, 0);
    dram.read(0, 0);
    dram.write(0, 128, 100 * kNs);
    dram.write(128, 128, 100 * kNs);
  };
  check_legal_from(ranks, write, 0, 116 + 6, kHit);
  check_legal_from(ranks, write, kNinthRow, 116 + 3 - 10, kHit);
}

TEST_CASE("each burst of a transaction takes tCCD, unless transactions alternate between bank groups") {
  const auto eight_reads = [](const std::string& interleave) {
    Dram dram = round_dram({"memory.bank_groups=4", "memory.burst_length=4", "memory.timing.ccd_l=4ns",
                            "memory.timing.rrd=0", "memory.group_interleave=" + interleave});
    Ticks done = 0;
    for (Address address = 0; address < 1024; address += 128) done = dram.read(address, 0);
    return std::pair(done / kNs, dram.statistics().row_misses);
  };
  CHECK(eight_reads("1") == std::pair<Ticks, std::int64_t>(11 + 10 + 7 * 8 + 4, 1));
  CHECK(eight_reads("2") == std::pair<Ticks, std::int64_t>(11 + 10 + 8 * 4, 2));
}

TEST_CASE("a rank is open from its first activate until a refresh closes it") {
  Dram dram = round_dram();
  dram.read(0, 100 * kNs);
  dram.read(0, 1500 * kNs);
  CHECK(Statistics{.memory = dram.counts()}["dram.open_cycles"] == (1000 - 100) + (11 + 10 + 4));
}

TEST_CASE("within a bank group tCCD, tRRD and tWTR are longer") {
  const std::vector<std::string> groups = {"memory.bank_groups=4", "memory.timing.ccd_l=6ns",
                                           "memory.timing.rrd_l=9ns", "memory.timing.wtr_l=13ns"};
  constexpr Address kOther = kRow;
  constexpr Address kSame = 4 * kRow;
  const auto activate = [](Dram& dram) { dram.read(0, 0); };
  check_legal_from(groups, activate, kOther, 5, kEmptyBank);
  check_legal_from(groups, activate, kSame, 9, kEmptyBank);

  const auto read = [](Dram& dram) {
    for (const Address address : {Address{0}, kOther, kSame}) dram.read(address, 0);
    dram.read(0, 100 * kNs);
  };
  check_legal_from(groups, read, kOther, 104, kHit);
  check_legal_from(groups, read, kSame, 106, kHit);

  // The writes have the pins from 208 to 212 and from 214 to 218.
  const auto write = [&](Dram& dram) {
    read(dram);
    dram.write(0, 128, 200 * kNs);
    dram.write(128, 128, 200 * kNs);
  };
  check_legal_from(groups, write, kOther, 218 + 6, kHit);
  check_legal_from(groups, write, kSame, 218 + 13, kHit);
}

TEST_CASE("a transaction holds the pins for whole bursts") {
  const auto pace = [](const std::vector<std::string>& changes) {
    Dram dram = round_dram(changes);
    const Ticks first = dram.read(0, 0);
    return dram.read(128, 0) - first;
  };
  CHECK(pace({"memory.bus_width=8"}) == 8 * kNs);
  CHECK(pace({"memory.bus_width=64"}) == 4 * kNs);
  CHECK(pace({"memory.bus_width=64", "memory.burst_length=2"}) == kNs);
  CHECK(pace({"memory.bus_width=64", "memory.channels=8"}) == 8 * kNs);
}

TEST_CASE("the address map deals stripes to the banks, and the hash spreads a stride over them") {
  const auto misses = [](const std::vector<std::string>& changes, Bytes stride, int count) {
    Dram dram = round_dram(changes);
    for (int index = 0; index < 2 * count; ++index) dram.read(index % count * stride, index * 100 * kNs);
    return dram.statistics().row_misses;
  };
  CHECK(misses({}, 1024, 4) == 1);
  CHECK(misses({"memory.bank_stripe=1KiB"}, 1024, 4) == 4);
  CHECK(misses({"memory.bank_stripe=1KiB"}, 8192, 4) == 1);
  CHECK(misses({}, kNinthRow, 4) == 8);
  CHECK(misses({"memory.bank_hash=true"}, kNinthRow, 4) < 8);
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

TEST_CASE("a partial write reads first, and a second one into the same granule waits for it") {
  Dram dram = round_dram({"memory.write_queue=8"});
  CHECK(dram.write(0, 8, 0) == (25 + 7 + 4) * kNs);
  CHECK(dram.write(8, 8, 0) == (25 + 7 + 8 + 4 + 6 + 14 + 7 + 4) * kNs);
  CHECK(dram.statistics().read_bytes == 256);
  CHECK(dram.statistics().write_bytes == 256);

  // The other granule's read follows on the pins, and its write queues behind the first.
  Dram other = round_dram({"memory.write_queue=8"});
  other.write(0, 8, 0);
  CHECK(other.write(64, 8, 0) == (25 + 7 + 4 + 7 + 4 + 4) * kNs);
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
  Dram dram(load_config("sw26010", {"memory.window=32"}));
  constexpr int kCount = 100000;
  Ticks done = 0;
  for (int i = 0; i < kCount; ++i) done = dram.read(Address{i} * 128, 0);
  CHECK(kCount * 128.0 / done * kNs == Approx(34.128 * (1 - 260.0 / 7800)).epsilon(0.01));
}

TEST_CASE("transactions that are served together take the times that they take one by one") {
  const unsigned seed = GENERATE(range(0U, 60U));
  std::mt19937 random(seed);
  const auto below = [&](int limit) { return static_cast<std::int64_t>(random() % limit); };
  const std::vector<std::string> settings = {"memory.window=" + std::to_string(1 + below(16)),
                                             "memory.write_queue=" + std::to_string(1 + below(16)),
                                             "memory.ranks=" + std::to_string(1 + below(2)),
                                             "memory.bank_groups=2",
                                             "memory.group_interleave=" + std::to_string(1 + below(4) / 3),
                                             "memory.timing.ccd_l=" + std::to_string(3 + below(7)) + "ns"};
  CAPTURE(seed, settings);
  Dram together = round_dram(settings);
  Dram apart = round_dram(settings);
  const int pause = 10 << below(4);
  Ticks now = 0;
  for (int turn = 0; turn < 500; ++turn) {
    Transaction next{below(5) == 0, below(20) * kRow + (120 + below(8)) * 128, 128 >> below(2),
                     now += below(pause * kNs)};
    std::vector<Transaction> grant;
    std::vector<Ticks> expected;
    for (std::int64_t left = 1 + below(6); left > 0;
         --left, next.address += 128, next.time += below(pause * kNs / 2)) {
      next.write = next.write != (below(20) == 0);
      grant.push_back(next);
      expected.push_back(next.write ? apart.write(next.address, next.bytes, next.time)
                                    : apart.read(next.address, next.time));
    }
    together.serve(grant);
    REQUIRE(std::ranges::equal(grant, expected, {}, &Transaction::time));
  }
  CHECK(together.statistics().row_hits == apart.statistics().row_hits);
  CHECK(together.statistics().read_bytes == apart.statistics().read_bytes);
  CHECK(together.statistics().busy == apart.statistics().busy);
  CHECK(together.counts().values == apart.counts().values);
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
