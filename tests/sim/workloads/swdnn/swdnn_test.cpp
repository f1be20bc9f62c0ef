#include "sim/workloads/swdnn/swdnn.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "models/base/error.h"
#include "models/chip/simulate.h"
#include "sim/graph/import/workload.h"
#include "sim/graph/reference.h"
#include "sim/graph/values.h"
#include "sim/run/run.h"
#include "sim/studies/validate/probes.h"
#include "tests/support/catch.h"
#include "tests/support/real_code.h"

namespace swsim {
namespace {

using test::contains;

std::string conv_yaml(const std::string& input, const std::string& weights, const std::string& schedule,
                      const std::string& more = "") {
  return fmt::format(
      "dtype: f64\ninputs: {{x: [{}]}}\nweights: {{w: [{}]}}\nops:\n"
      "  - {{op: Conv, inputs: [x, w], output: y, schedule: {{{}}}{}}}\n",
      input, weights, schedule, more);
}

Compiled compile_graph(const Graph& graph, const Config& config) {
  return compile_swdnn(graph, graph.nodes[0], make_value_source(graph), config);
}

Compiled compile_yaml(const std::string& yaml, const std::vector<std::string>& settings = {}) {
  return compile_graph(load_yaml_workload(yaml, "conv.yaml").graph, load_config("sw26010", settings));
}

void check_numbers(const std::string& yaml, const std::vector<std::string>& settings) {
  CAPTURE(yaml, settings);
  const Config config = load_config("sw26010", settings);
  const Graph graph = load_yaml_workload(yaml, "conv.yaml").graph;
  REQUIRE(pins_swdnn_plan(graph.nodes[0]));
  const Compiled compiled = compile_graph(graph, config);
  CHECK_THAT(test::first_unreal(compiled.program, config), Catch::Matchers::Equals(""));
  HostMemory memory(compiled.program);
  compiled.pack(memory);
  const Cycles fast = simulate(config, compiled.program, {.data = &memory})[0].cycles;
  const Tensor got = compiled.unpack(memory)[0];
  const Tensor wanted = evaluate_reference(graph, make_value_source(graph))[0];
  REQUIRE(got.shape == wanted.shape);
  double error = 0;
  double largest = 0;
  for (std::size_t i = 0; i < got.data.size(); ++i) {
    error += std::abs(got.data[i] - wanted.data[i]);
    largest = std::max(largest, std::abs(wanted.data[i]));
  }
  CHECK(error < 1e-10 * largest);
  CHECK(fast == Approx(simulate(config, compiled.program, {.mode = Mode::kExact})[0].cycles).epsilon(0.01));
}

TEST_CASE("every plan and micro-kernel gives the right numbers") {
  const std::vector<std::string> small = {"mesh.rows=2", "mesh.columns=2", "core_groups=2"};
  for (const std::string plan : {"swdnn-batch-rows", "swdnn-batch", "swdnn-image"}) {
    for (const char* kernel : {"released", "tuned"}) {
      const auto schedule = [&](int block) {
        return fmt::format("plan: {}, kernel: {}, column_block: {}", plan, kernel,
                           plan == "swdnn-image" ? 4 * block : block);
      };
      // A narrower last block and uneven rows; one step and an idle group; two steps and a filter that is not
      // square.
      check_numbers(conv_yaml("64, 10, 5, 22", "16, 10, 3, 3", schedule(3)), small);
      check_numbers(conv_yaml("32, 2, 1, 8", "8, 2, 1, 1", schedule(1)), small);
      check_numbers(conv_yaml("16, 4, 9, 16", "8, 4, 2, 5", schedule(1)),
                    {"mesh.rows=2", "mesh.columns=2", "cpe.vector_lanes=2"});
    }
  }
}

TEST_CASE("the plans give the right numbers on the SW26010's mesh") {
  check_numbers(conv_yaml("128, 24, 2, 4", "32, 24, 2, 2", "plan: swdnn-batch-rows, column_block: 2"), {});
  check_numbers(conv_yaml("128, 24, 2, 3", "32, 24, 2, 2", "plan: swdnn-batch, kernel: tuned"), {});
  check_numbers(conv_yaml("32, 24, 2, 5", "32, 24, 2, 2", "plan: swdnn-image"), {});
}

TEST_CASE("the tuned step takes 16 cycles") {
  const Config config = load_config();
  const auto cycles = [&](std::int64_t k) {
    return simulate(config, ldm_gemm_probe(config, 128, k, 32, ""))[0].cycles;
  };
  // Eight more of k are one more step in each of eight rounds.
  CHECK(cycles(168) - cycles(160) == 8 * 16);
}

TEST_CASE("the probes are real code, even for a row that is a fifth of LDM") {
  const Config config = load_config(
      "sw26010",
      GENERATE(std::vector<std::string>{}, std::vector<std::string>{"mesh.rows=16", "mesh.columns=16",
                                                                    "cpe.vector_lanes=8", "cpe.ldm=96KiB"}));
  const int side = config.mesh.rows;
  for (const Program& program :
       {request_probe(config, {.cpes = 3, .request = {4, 100, 1 << 20}, .between_cpes = 4, .repeats = 70000}),
        copy_probe(config, {64, 8, 1000}, 300), relu_probe(config, 1234567),
        ldm_gemm_probe(config, side * 1600, side, side * 4, ""),
        overlap_probe(config, {9999, OverlapProbe::Coupling::kBroadcasts})}) {
    CHECK_THAT(test::first_unreal(program, config), Catch::Matchers::Equals(""));
  }
}

TEST_CASE("the released step grows by its padding") {
  const auto cycles = [](int padding) {
    const std::vector<std::string> settings = {"mesh.rows=1", "mesh.columns=1", "core_groups=1",
                                               "swdnn.step_padding=" + std::to_string(padding)};
    const Compiled compiled =
        compile_yaml(conv_yaml("16, 100, 1, 1", "4, 100, 1, 1", "plan: swdnn-batch"), settings);
    Program program = compiled.program;
    program.launches[0].warm = true;
    return simulate(load_config("sw26010", settings), program)[0].cycles;
  };
  // No-ops issue in pairs, in each of 100 steps. The DMA around them shifts by a few cycles.
  CHECK(cycles(32) - cycles(28) == Approx(100 * 2).margin(8));
}

TEST_CASE("a released step takes 18 cycles and its extract") {
  // The outputs' time and the tile's ends cancel. Endless bandwidth keeps the operands' time out of it.
  const auto cycles = [](int steps, int extract) {
    const std::vector<std::string> settings = {"mesh.rows=1",
                                               "mesh.columns=1",
                                               "core_groups=1",
                                               "dma.transaction=4KiB",
                                               "dma.port_cycles=0",
                                               "cpe.ldm_port=4KiB",
                                               "memory.data_rate=500GT/s",
                                               "cpe.latency.extract=" + std::to_string(extract)};
    const std::string channels = std::to_string(steps) + ", 1, 1";
    Program program =
        compile_yaml(conv_yaml("16, " + channels, "4, " + channels, "plan: swdnn-batch"), settings).program;
    program.launches[0].warm = true;
    return simulate(load_config("sw26010", settings), program)[0].cycles;
  };
  for (const int extract : {3, 6})
    CHECK((cycles(200, extract) - cycles(100, extract)) / 100.0 == Approx(18 + extract).margin(0.6));
}

TEST_CASE("without a column block the widest that fits is used") {
  // 128 B of words, two inputs and six weight matrices of 2 KiB leave room for 23 outputs of 2 KiB.
  const Compiled compiled =
      compile_yaml(conv_yaml("128, 128, 66, 66", "128, 128, 3, 3", "plan: swdnn-batch-rows"));
  CHECK(compiled.kernels[0].tile.at("column_block") == 23);
  CHECK(compiled.kernels[0].macs == std::int64_t{128} * 128 * 128 * 64 * 64 * 9);
  for (const char* name : {"swdnn-batch-rows", "swdnn-batch", "swdnn-image"}) {
    CHECK(graph_workload(load_workload(name).graph)->compile(load_config(), {}).program.kernels[0].name ==
          name);
  }
}

TEST_CASE("what a plan cannot do is refused with the reason") {
  const std::string x = "128, 128, 66, 66";
  const std::string w = "128, 128, 3, 3";
  const std::string plan = "plan: swdnn-batch-rows";
  CHECK_THROWS_WITH(compile_yaml(conv_yaml(x, w, "plan: swdnn-imag")), contains("'swdnn-image'"));
  CHECK_THROWS_WITH(compile_yaml(conv_yaml(x, w, plan + ", column_block: 24")),
                    contains("column_block of 23"));
  CHECK_THROWS_WITH(compile_yaml(conv_yaml(x, w, plan, ", pads: [1, 1, 1, 1]")), contains("do not pad"));
  CHECK_THROWS_WITH(compile_yaml(conv_yaml("32, 128, 66, 66", w, plan)), contains("multiple of 128, not 32"));
  CHECK_THROWS_WITH(compile_yaml(conv_yaml(x, w, plan) + "  - {op: Relu, inputs: [y], output: z}"),
                    contains("only node"));
  CHECK_THROWS_AS(compile_yaml(conv_yaml(x, w, plan), {"cpe.ldm=16KiB"}), Infeasible);
  CHECK_THROWS_AS(compile_yaml(conv_yaml(x, w, plan), {"mesh.rows=4"}), Infeasible);
}

}  // namespace
}  // namespace swsim
