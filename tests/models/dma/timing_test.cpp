// Timings worked out by hand, on a chip with round numbers: a cycle is a nanosecond.
#include <rapidcheck.h>

#include "models/memory/controller.h"
#include "tests/models/dma/bench.h"
#include "tests/support/catch.h"

namespace swsim {
namespace {

using test::BenchResult;
using test::BenchScripts;
using test::BenchStep;
using Kind = DmaRequest::Kind;

Config round_chip(const std::vector<std::string>& changes = {}) {
  std::vector<std::string> settings = {"clock=1GHz",
                                       "dma.startup=200",
                                       "dma.reply=100",
                                       "dma.request_cycles=3",
                                       "dma.issue_cycles=5",
                                       "dma.small_block_cycles=5",
                                       "dma.merge_cycles=0",
                                       "dma.grant=4",
                                       "dma.requests_per_bus=4",
                                       "dma.outstanding=64",
                                       "dma.link_cycles=6",
                                       "dma.bus_cycles=8",
                                       "dma.port_cycles=16",
                                       "memory.data_rate=2000MT/s",
                                       "memory.crossbar=40",
                                       "memory.remote_cycles=20",
                                       "memory.direct_latency=50",
                                       "memory.merge=7",
                                       "memory.window=64",
                                       "memory.bank_stripe=16KiB",
                                       "memory.interleave=128",
                                       "memory.timing.cl=10ns",
                                       "memory.timing.rcd=10ns"};
  settings.insert(settings.end(), changes.begin(), changes.end());
  return load_config("sw26010", settings);
}

constexpr Address kOwn = private_segment(0);
/// Start-up 200, taking it up 3, crossbar 2 x 40, opening the row 10, CL 10, burst 4, port 16, reply 100.
constexpr Cycles kLoneGet = 423;

BenchStep get(Address address, Bytes size, Bytes block = 0, Bytes gap = 0) {
  return {BenchStep::Kind::kDma, {.address = address, .size = size, .block = block, .gap = gap}};
}

BenchStep put(Address address, Bytes size) {
  return {BenchStep::Kind::kDma, {.kind = Kind::kPut, .address = address, .size = size}};
}

BenchResult run(const BenchScripts& scripts, const std::vector<std::string>& changes = {}) {
  return test::run_bench(round_chip(changes), {scripts})[0];
}

/// Each of these CPEs gets the same 16 transactions.
Cycles time_of_cpes(const std::vector<int>& cpes, const std::vector<std::string>& changes) {
  BenchScripts scripts(64);
  for (const int cpe : cpes) scripts[cpe] = {get(kOwn, 2048)};
  return run(scripts, changes).cycles;
}

TEST_CASE("a lone get takes each stage once, and a long one goes at the port's pace") {
  CHECK(run({{get(kOwn, 128)}}).cycles == kLoneGet);
  CHECK(run({{get(kOwn, 1280)}}).cycles == kLoneGet + 9 * 16);
}

TEST_CASE("one key widens the whole path") {
  // Taking it up 1.5 and the port 8, which the reply rounds up.
  CHECK(run({{get(kOwn, 1280)}}, {"dma.width=2"}).cycles == kLoneGet - 1 - 8 + 9 * 8);
}

TEST_CASE("a partial transaction costs a whole one") {
  const std::vector<std::string> no_port = {"dma.port_cycles=0"};
  const BenchResult whole = run({{get(kOwn, 128)}}, no_port);
  const BenchResult part = run({{get(kOwn, 4)}}, no_port);
  const BenchResult astride = run({{get(kOwn + 124, 8)}}, no_port);
  CHECK(whole.cycles == kLoneGet - 16 + 8);
  CHECK(part.cycles == whole.cycles);
  CHECK(part.total.dram_read_bytes == 128);
  CHECK(astride.cycles == whole.cycles + 8);
  CHECK(astride.total.dram_read_bytes == 256);
}

TEST_CASE("small blocks go at the engine's pace") {
  // The second waits 30 for the engine, but finds its row open, which saves 10. Each ends with a bus's 8.
  CHECK(run({{get(kOwn, 40, 4, 4)}}, {"dma.small_block_cycles=30"}).cycles ==
        kLoneGet - 16 + 8 + 9 * 30 - 10);
}

TEST_CASE("a turn covers one stretch of memory, and a block's ragged end") {
  // How many of the first CPE's transactions the second waits for. It finds its row open.
  const auto first_turn = [](const BenchStep& request) {
    const BenchScripts scripts = {
        {request}, {get(kOwn, 128), {BenchStep::Kind::kWait}, {BenchStep::Kind::kDelay, {}, 5000}}};
    return (run(scripts, {"dma.issue_cycles=100"}).cycles - 5000 - (kLoneGet + 3 - 10)) / 100.0;
  };
  CHECK(first_turn(get(kOwn, 1024)) == 4);
  CHECK(first_turn(get(kOwn, 1024, 32, 32)) == 4);
  CHECK(first_turn(get(kOwn, 1024, 128, 128)) == 2);
  CHECK(first_turn(get(kOwn, 1024, 128, 896)) == 1);
  CHECK(first_turn(get(kOwn + 4, 512)) == 5);
}

TEST_CASE("a CPE's two short gets are in flight together") {
  CHECK(run({{get(kOwn, 128), get(kOwn + 16384, 128)}}).cycles == kLoneGet + 16);
}

TEST_CASE("a merge holds the engine") {
  const BenchStep two = {BenchStep::Kind::kDma,
                         {.kind = Kind::kPut, .address = kOwn, .size = 64, .block = 32, .gap = 96}};
  CHECK(run({{two}}, {"dma.merge_cycles=300"}).cycles == 200 + 3 + 2 * 300 + 100);
  const auto merges = [](Address start, Bytes size) {
    return (run({{put(kOwn + start, size)}}, {"dma.merge_cycles=300"}).cycles - 200 - 100) / 300;
  };
  CHECK(merges(16, 32) == 1);
  CHECK(merges(32, 32) == 1);
  CHECK(merges(32, 96) == 1);
  CHECK(merges(48, 32) == 2);
}

TEST_CASE("channels work side by side") {
  // With a quarter of the pins each, a burst takes 16. Four stripes lie in four channels, in a row of each.
  const std::vector<std::string> channels = {"memory.channels=4", "memory.bank_stripe=128",
                                             "dma.port_cycles=0"};
  const BenchResult result = run({{get(kOwn, 512)}}, channels);
  CHECK(result.cycles == kLoneGet - 16 + 8 + 12 + 3 * 8);
  CHECK(result.total.row_misses == 4);
}

TEST_CASE("a put of part of a granule reads first") {
  const BenchResult whole = run({{put(kOwn, 64)}});
  const BenchResult part = run({{put(kOwn, 32)}});
  CHECK(whole.cycles == 200 + 3 + 80 + 4 + 8 + 100);
  CHECK(whole.total.dram_read_bytes == 0);
  CHECK(part.cycles == whole.cycles + 24 + 7);
  CHECK(part.total.dram_read_bytes == 128);
  CHECK(part.total.dram_write_bytes == 128);
}

TEST_CASE("adjacent columns share a bus, and two buses a link") {
  const std::vector<std::string> slow = {"dma.port_cycles=0", "dma.bus_cycles=40", "dma.link_cycles=30",
                                         "dma.grant=1"};
  const Cycles first = kLoneGet - 16 + 40;
  CHECK(time_of_cpes({0, 1}, slow) == first + 31 * 40);
  CHECK(time_of_cpes({0, 2}, slow) == first + 31 * 30);
  // The second CPE's first transaction leaves the pins one burst after the first's.
  CHECK(time_of_cpes({0, 4}, slow) == first + 15 * 40 + 4);
}

TEST_CASE("a bus serves only so many requests at once") {
  // Taking turns, the two ports work side by side and the bus sets the pace. Otherwise the first port's 16
  // transactions hold the bus for 8 each, and the second port starts after them.
  CHECK(time_of_cpes({0, 1}, {"dma.grant=1"}) == kLoneGet + 8 + 15 * 16);
  CHECK(time_of_cpes({0, 1}, {"dma.grant=1", "dma.requests_per_bus=1"}) == kLoneGet + 16 * 8 + 15 * 16);
}

TEST_CASE("only so many transactions are in flight") {
  // The second starts when the first has arrived, and finds its row open.
  CHECK(run({{get(kOwn, 256)}}, {"dma.outstanding=1"}).cycles == kLoneGet + 80 + 14 + 16);
}

TEST_CASE("a request beyond the queue's depth waits for the first reply") {
  const BenchStep one = get(kOwn, 128);
  CHECK(run({{one, one, one}}).cycles == kLoneGet + 2 * 16);
  CHECK(run({{one, one, one, one}}).cycles == kLoneGet + kLoneGet - 10);
}

TEST_CASE("a broadcast reads memory once and holds its rows' ports") {
  const BenchStep broadcast = {BenchStep::Kind::kDma,
                               {.kind = Kind::kBroadcast, .address = kOwn, .size = 512, .rows = 1}};
  const BenchResult alone = run({{broadcast}});
  CHECK(alone.cycles == kLoneGet + 3 * 16);
  CHECK(alone.total.dram_read_bytes == 512);
  CHECK(run({{broadcast}, {get(kOwn, 128)}}).cycles == alone.cycles + 16);
}

TEST_CASE("another group's memory is reached through one port") {
  CHECK(run({{get(private_segment(1), 1280)}}).cycles == kLoneGet + 9 * 20);
}

TEST_CASE("interleaved memory uses every controller") {
  for (const int groups : {3, 4, 16}) {
    CHECK(run({{get(kInterleavedSegment, groups * 128)}}, {"core_groups=" + std::to_string(groups)})
              .total.row_misses == groups);
  }
}

TEST_CASE("a direct load") {
  const BenchScripts load = {{{BenchStep::Kind::kDirect, {.address = kOwn, .size = 8}}}};
  CHECK(run(load).cycles == 50 + 80 + 24);
  // Thesis p25 gives 177 cycles; this one also opens its row.
  const Config config = load_config();
  CHECK(test::run_bench(config, {load})[0].cycles ==
        Approx(177 + config.memory.timing.rcd * config.clock).margin(2));
}

TEST_CASE("each stage counts what it did, and for how long") {
  const BenchStep broadcast = {BenchStep::Kind::kDma,
                               {.kind = Kind::kBroadcast, .address = kOwn, .size = 256, .rows = 3}};
  const BenchStep load = {BenchStep::Kind::kDirect, {.address = kOwn, .size = 8}};
  const Statistics counted{
      .memory = run({{get(private_segment(1), 1280)}, {broadcast}, {load}, {put(private_segment(2), 32)}})
                    .total.counts};
  CHECK(counted["dma.requests"] == 3);
  CHECK(counted["dma.transactions"] == 10 + 2 + 1);
  CHECK(counted["dma.bytes"] == 1280 + 256 + 32);
  CHECK(counted["dma.direct_accesses"] == 1);
  CHECK(counted["dma.broadcast_transactions"] == 2);
  // The put is issued twice over, since it is merged.
  CHECK(counted["dma.engine_busy"] == 4 * 3 + (10 + 2 + 1 + 2) * 5);
  CHECK(counted["dma.link_busy"] == (11 + 2 * 2) * 6);
  CHECK(counted["dma.bus_busy"] == (11 + 2 * 4) * 8);
  CHECK(counted["dma.port_busy"] == 10 * 16 + 2 * 16 * 16 + 4);
  CHECK(counted["crossbar.remote_transactions"] == 11);
  CHECK(counted["crossbar.port_busy"] == 11 * 20);
  CHECK(counted["dram.merges"] == 1);
  CHECK(counted["dram.pins_busy"] == (10 + 2 + 1 + 2) * 4 + 7);
  // One row on each of three controllers. The write is still in its queue.
  CHECK(counted["dram.row_misses"] == 3);
  CHECK(counted["dram.row_hits"] == 9 + 2);
}

TEST_CASE("another DRAM model can be plugged in") {
  struct Constant final : MemoryController {
    explicit Constant(const sc_core::sc_module_name& name) : MemoryController(name) {}
    void b_transport(tlm::tlm_generic_payload& payload, sc_core::sc_time& delay) override {
      delay += sc_core::sc_time(1000, sc_core::SC_NS);
      payload.set_response_status(tlm::TLM_OK_RESPONSE);
    }
    void reset(Ticks) override {}
    DramStatistics statistics() const override { return {}; }
  };
  const auto make = [](const char* name, const Config&) { return std::make_unique<Constant>(name); };
  CHECK(test::run_bench(round_chip(), {{{get(kOwn, 128)}}}, make)[0].cycles == kLoneGet - 24 + 1000);
}

TEST_CASE("random traffic is all delivered, below the pin rate, and alike after a reset") {
  CHECK(rc::check([] {
    const auto pick = [](int low, int high) {
      return *rc::gen::resize(100, rc::gen::inRange(low, high + 1));
    };
    const Config config = load_config(
        "sw26010",
        {"core_groups=" + std::to_string(pick(1, 5)), "mesh.rows=" + std::to_string(pick(1, 3)),
         "mesh.columns=" + std::to_string(pick(1, 5)), "dma.outstanding=" + std::to_string(pick(1, 40))});
    BenchScripts scripts(config.cpes());
    Bytes bytes = 0;
    for (int count = pick(1, 20); count > 0; --count) {
      BenchStep step = get(kInterleavedSegment + 4 * pick(0, 1 << 20), 4 * pick(0, 3000), 4 * pick(0, 100),
                           4 * pick(0, 100));
      step.request.kind = static_cast<Kind>(pick(0, 2));
      step.request.rows = 1;
      bytes += step.request.size;
      scripts[pick(0, config.cpes() - 1)].push_back(step);
    }
    const std::vector<BenchResult> results = test::run_bench(config, {scripts, scripts});
    const MemoryStatistics& total = results[0].total;
    RC_ASSERT(total.dma_requested_bytes == bytes);
    RC_ASSERT(total.dma_delivered_bytes == bytes);
    RC_ASSERT(total.dram_read_bytes + total.dram_write_bytes >= bytes);
    RC_ASSERT(total.dram_read_bytes + total.dram_write_bytes <=
              results[0].cycles / config.clock * config.peak_dram_bytes_per_second());
    RC_ASSERT(results[1].cycles == results[0].cycles);
  }));
}

}  // namespace
}  // namespace swsim
