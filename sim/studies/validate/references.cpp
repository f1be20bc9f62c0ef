// Our compiler on the problems for which others have published their best code's speed.
#include <fmt/core.h>

#include <algorithm>

#include "sim/graph/builder.h"
#include "sim/run/run.h"
#include "sim/studies/validate/experiments.h"

namespace swsim::validation {
namespace {

RunResult run_graph(GraphBuilder& graph, const Config& config, Mode mode,
                    Fusion fusion = Fusion::kPrimitive) {
  return run(*graph_workload(graph.finish()),
             {.workload = "the reference", .config = config, .compile = {.fusion = fusion}, .mode = mode});
}

}  // namespace

Experiment swatop_conv(std::int64_t batch, std::int64_t in_channels, std::int64_t out_channels,
                       std::int64_t side) {
  return {fmt::format("B={} Ni={} No={} {}x{}", batch, in_channels, out_channels, side, side),
          {{"batch", batch}, {"in_channels", in_channels}, {"out_channels", out_channels}, {"side", side}},
          [=](Config config, Mode mode) {
            // The smallest measured case would last only as long as a launch, so launches were left out.
            config.mpe.launch = config.mpe.join = 0;
            GraphBuilder graph("conv");
            graph.op("Conv", {graph.input("x", {batch, in_channels, side + 2, side + 2}),
                              graph.weight("w", {out_channels, in_channels, 3, 3})});
            return run_graph(graph, config, mode).gflops();
          }};
}

Experiment swgemm_sgemm(std::int64_t m, std::int64_t k, std::int64_t n) {
  // The largest would take minutes each. They only repeat the same tiles, so a corner of the output gives
  // their rate, a little low.
  constexpr std::int64_t kMostMacs = 4'000'000'000;
  constexpr std::int64_t kMostOutputs = 1'000'000;
  std::int64_t rows = m;
  std::int64_t columns = n;
  while (rows * k * columns > kMostMacs || rows * columns > kMostOutputs) {
    std::int64_t& longer = rows > columns ? rows : columns;
    longer = ceil_div(longer, 2);
  }
  return {.label = fmt::format("m={} k={} n={}", m, k, n),
          .parameters = {{"m", m}, {"k", k}, {"n", n}, {"simulated_m", rows}, {"simulated_n", columns}},
          .simulate =
              [=](Config config, Mode mode) {
                config.core_groups = 1;
                GraphBuilder graph("sgemm");
                graph.op("MatMul", {graph.input("a", {rows, k}), graph.input("b", {k, columns})});
                return run_graph(graph, config, mode).gflops();
              },
          .shared_run = fmt::format("{} {} {}", rows, k, columns)};
}

Experiment thesis_lstm_fusion(std::int64_t steps, std::int64_t batch, std::int64_t hidden) {
  // Steps are all alike, so a long sequence gains what the last few of a short one do.
  constexpr std::int64_t kFewSteps = 4;
  const std::int64_t simulated = std::min(steps, 2 * kFewSteps);
  return {
      .label = fmt::format("steps={} batch={} hidden={}", steps, batch, hidden),
      .parameters = {{"steps", steps}, {"batch", batch}, {"hidden", hidden}, {"simulated_steps", simulated}},
      .simulate =
          [=](Config config, Mode mode) {
            config.core_groups = 1;
            const auto seconds = [&](Fusion fusion, std::int64_t count) {
              GraphBuilder graph("lstm");
              graph.op("LSTM",
                       {graph.input("x", {count, batch, hidden}), graph.weight("w", {1, 4 * hidden, hidden}),
                        graph.weight("r", {1, 4 * hidden, hidden}), graph.weight("b", {1, 8 * hidden})});
              return run_graph(graph, config, mode, fusion).seconds();
            };
            const auto steady = [&](Fusion fusion) {
              return seconds(fusion, simulated) - (steps > simulated ? seconds(fusion, kFewSteps) : 0);
            };
            return steady(Fusion::kNone) / steady(Fusion::kPrimitive);
          },
      .shared_run = fmt::format("{} {} {}", std::min(steps, simulated + 1), batch, hidden)};
}

}  // namespace swsim::validation
