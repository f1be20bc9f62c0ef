#include "sim/compiler/traffic/traffic.h"

#include <fmt/core.h>

#include <cmath>

#include "tests/models/dma/bench.h"
#include "tests/support/catch.h"

namespace swsim {
namespace {

using test::BenchScripts;
using test::BenchStep;

struct Pattern {
  Bytes block;
  std::int64_t blocks;
  int sharers;  ///< CPEs whose blocks lie side by side
  int gets;     ///< arrays read
  int puts;     ///< arrays written
  int cpes = 64;
};

struct Case {
  BenchScripts scripts;
  Traffic traffic;
};

Case make_case(const Config& config, const Pattern& pattern, int groups) {
  const int cpes = std::min(pattern.cpes, config.cpes_per_group());
  const Bytes stride = pattern.block * pattern.sharers;
  const Bytes tile = stride * pattern.blocks;
  const std::int64_t rounds =
      std::max<std::int64_t>(4, 256 / (ceil_div(pattern.block, 128) * pattern.blocks));
  Case result{BenchScripts(config.cpes()), {}};
  for (int array = 0; array < pattern.gets + pattern.puts; ++array) {
    const Bytes alignment = std::min<Bytes>(128, pattern.block & -pattern.block);
    result.traffic.add(config, {array >= pattern.gets, pattern.block, pattern.blocks, stride, alignment},
                       cpes * rounds);
  }
  const Address base = lay_out(config, {{.name = "all", .bytes = Bytes{1} << 34}})[0];
  for (int index = 0; index < groups * cpes; ++index) {
    for (std::int64_t round = 0; round < rounds; ++round) {
      for (int array = 0; array < pattern.gets + pattern.puts; ++array) {
        const Address address = base + (Address{array} << 30) +
                                (index / pattern.sharers * rounds + round) * tile +
                                index % pattern.sharers * pattern.block;
        result.scripts[index / cpes * config.cpes_per_group() + index % cpes].push_back(
            {BenchStep::Kind::kDma,
             {.kind = array < pattern.gets ? DmaRequest::Kind::kGet : DmaRequest::Kind::kPut,
              .address = address,
              .size = pattern.block * pattern.blocks,
              .block = pattern.block,
              .gap = stride - pattern.block}});
      }
    }
  }
  return result;
}

void compare(const std::vector<std::string>& settings, int groups, double mean_limit, double worst_limit,
             const std::string& chip = "sw26010") {
  const Config config = load_config(chip, settings);
  const std::vector<Pattern> patterns = {
      {8192, 1, 1, 1, 0}, {8192, 1, 1, 0, 1},    {4096, 1, 1, 2, 1},   {1000, 1, 1, 1, 1}, {512, 8, 8, 1, 0},
      {128, 32, 8, 1, 0}, {256, 16, 8, 1, 1},    {224, 16, 4, 1, 0},   {224, 16, 4, 0, 1}, {56, 32, 8, 1, 0},
      {32, 32, 8, 1, 1},  {8192, 1, 1, 1, 0, 1}, {4096, 1, 1, 1, 1, 8}};
  std::vector<BenchScripts> runs;
  std::vector<Traffic> traffics;
  for (const Pattern& pattern : patterns) {
    Case next = make_case(config, pattern, groups);
    runs.push_back(std::move(next.scripts));
    traffics.push_back(next.traffic);
  }
  const std::vector<test::BenchResult> results = test::run_bench(config, runs);
  double sum = 0;
  std::string errors;
  for (std::size_t i = 0; i < patterns.size(); ++i) {
    const int cpes = std::min(patterns[i].cpes, config.cpes_per_group());
    const double estimate = traffic_cycles(config, traffics[i], cpes, groups) + dma_latency(config);
    const double error = estimate / results[i].cycles - 1;
    const MemoryStatistics& total = results[i].total;
    CAPTURE(settings, groups, i);
    CHECK(traffics[i].dram_bytes * groups ==
          Approx(total.dram_read_bytes + total.dram_write_bytes).epsilon(0.03));
    CHECK(std::abs(error) < worst_limit);
    sum += std::abs(error);
    errors += fmt::format("{:+.0f}% ", 100 * error);
  }
  CAPTURE(chip, settings, groups, errors);
  CHECK(sum / patterns.size() < mean_limit);
}

TEST_CASE("the estimate follows the simulator on the SW26010") {
  compare({}, 4, 0.06, 0.15);
  compare({}, 1, 0.06, 0.15);
}

TEST_CASE("the estimate follows the simulator on other chips") {
  compare({"core_groups=1"}, 1, 0.1, 0.3);
  compare({"memory.data_rate=800MT/s"}, 4, 0.1, 0.3);
  compare({"memory.data_rate=4266MT/s"}, 4, 0.1, 0.3);
  compare({"core_groups=16", "mesh.rows=4", "mesh.columns=4"}, 16, 0.1, 0.3);
  compare({"memory.placement=private"}, 4, 0.1, 0.3);
}

TEST_CASE("the estimate follows the simulator on other memories") {
  compare({"memory.data_rate=8532MT/s", "dma.width=4"}, 4, 0.11, 0.4);
  compare({}, 4, 0.11, 0.4, "sw26010-ddr4");
  compare({}, 4, 0.2, 0.45, "sw26010-hbm2");
  compare({}, 6, 0.11, 0.4, "pro-like");
}

TEST_CASE("the latency is that of a lone request") {
  const Config config = load_config();
  const BenchScripts lone = {{{BenchStep::Kind::kDma, {.address = kInterleavedSegment + 8192, .size = 128}}}};
  CHECK(dma_latency(config) == Approx(test::run_bench(config, {lone})[0].cycles).margin(1));
}

TEST_CASE("traffic adds and scales") {
  const Config config = load_config();
  Traffic one;
  one.add(config, {true, 200, 3, 400, 8}, 1);
  Traffic three;
  three.add(config, {true, 200, 3, 400, 8}, 3);
  Traffic sum = one * 2;
  sum += one;
  CHECK(traffic_cycles(config, sum, 64, 4) == Approx(traffic_cycles(config, three, 64, 4)));
  CHECK(traffic_cycles(config, {}, 64, 4) == 0);
}

}  // namespace
}  // namespace swsim
