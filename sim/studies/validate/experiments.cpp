#include "sim/studies/validate/experiments.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "models/base/error.h"
#include "sim/workloads/sparse/stream.h"

namespace swsim::validation {
namespace {

constexpr double kGiga = 1e9;

double seconds_of(const Config& config, const Program& program, Mode mode) {
  if (const Bytes needed = program.kernels[0].ldm_bytes; needed > config.cpe.ldm) {
    throw Infeasible(fmt::format("needs {} B of LDM, but cpe.ldm is {} B", needed, config.cpe.ldm));
  }
  return static_cast<double>(simulate(config, program, {.mode = mode})[0].cycles) / config.clock;
}

double conv_seconds(Config config, const swdnn::Conv& conv, Placement placement, Mode mode) {
  config.memory.placement = placement;
  Program program = swdnn::conv_program(config, swdnn::fit_conv(config, conv, "the plan"));
  program.launches[0].warm = true;  // the measured programs launched it over and over
  return seconds_of(config, program, mode);
}

double gigabytes_a_second(const Config& config, const RequestProbe& probe, Mode mode) {
  if (probe.cpes > config.cpes_per_group()) throw Infeasible("a core group has too few CPEs");
  const double bytes = static_cast<double>(probe.request.blocks * probe.request.block) * probe.repeats *
                       (probe.cpes == 0 ? config.cpes_per_group() : probe.cpes);
  return bytes / seconds_of(config, request_probe(config, probe), mode) / kGiga;
}

PointParameters conv_parameters(const swdnn::Conv& conv) {
  return {{"plan", std::string(swdnn::kPlanNames[static_cast<int>(conv.plan)])},
          {"B", conv.batch},
          {"Ni", conv.in_channels},
          {"No", conv.out_channels},
          {"Ro", conv.out_rows},
          {"Co", conv.out_columns},
          {"K", conv.filter_rows},
          {"column_block", conv.column_block}};
}

std::string conv_label(const swdnn::Conv& conv) {
  return fmt::format("B={} Ni={} No={} {}x{} K={} block={}", conv.batch, conv.in_channels, conv.out_channels,
                     conv.out_rows, conv.out_columns, conv.filter_rows, conv.column_block);
}

const char* direction(bool put) {
  return put ? "put" : "get";
}

/// Neither plot gives its repeat count. Their small requests show no launch cost, so it was large.
constexpr std::int64_t kPlotRepeats = 1000;

}  // namespace

Experiment swdnn_conv(const swdnn::Conv& conv) {
  constexpr int kLaunches = 100;
  // What a run of one launch leaves over, beside one of ten, in swDNN's run.log.
  constexpr double kThreadStart = 9.3e-3;
  return {conv_label(conv), conv_parameters(conv), [conv](const Config& config, Mode mode) {
            return kThreadStart + kLaunches * conv_seconds(config, conv, Placement::kInterleaved, mode);
          }};
}

Experiment swdnn_groups(const swdnn::Conv& conv, Placement placement) {
  const char* memory = placement == Placement::kPrivate ? "private" : "interleaved";
  PointParameters parameters = conv_parameters(conv);
  parameters.insert(parameters.end(), {{"groups", conv.groups}, {"memory", memory}});
  return {fmt::format("groups={} {} {}", conv.groups, memory, conv_label(conv)), parameters,
          [=](const Config& config, Mode mode) {
            if (conv.groups > config.core_groups) throw Infeasible("the chip has too few core groups");
            return conv_seconds(config, conv, placement, mode);
          }};
}

Experiment swdnn_dma(std::int64_t batch, std::int64_t in_channels) {
  const RequestProbe probe{.request = {batch, in_channels / 8, 8 * batch}, .repeats = 20};
  return {fmt::format("B={} Ni={}", batch, in_channels),
          {{"B", batch}, {"Ni", in_channels}},
          [probe](const Config& config, Mode mode) { return gigabytes_a_second(config, probe, mode); }};
}

Experiment swdnn_table2(bool put, Bytes block) {
  // The paper does not describe the pattern. This is that of its plans: the CPEs' blocks lie side by side.
  return {fmt::format("{} {} B", direction(put), block),
          {{"direction", direction(put)}, {"block_bytes", block}},
          [put, block](const Config& config, Mode mode) {
            constexpr Bytes kRequest = 8192;
            const codegen::DmaShape request{block, kRequest / block, block * config.cpes_per_group()};
            return gigabytes_a_second(
                config,
                {.put = put, .request = request, .between_cpes = block, .repeats = kPlotRepeats, .home = 0},
                mode);
          }};
}

Experiment swdnn_table3(const swdnn::Conv& conv) {
  return {fmt::format("{} {}", swdnn::kPlanNames[static_cast<int>(conv.plan)], conv_label(conv)),
          conv_parameters(conv), [conv](const Config& config, Mode mode) {
            return 2.0 * conv.macs() / conv_seconds(config, conv, Placement::kPrivate, mode) / kGiga;
          }};
}

Experiment swcandle_copy(Bytes request, Bytes block, Bytes gap, std::int64_t rounds) {
  const codegen::DmaShape shape{block, request / block, block + gap};
  return {fmt::format("request={} block={} gap={} rounds={}", request, block, gap, rounds),
          {{"request_bytes", request}, {"block_bytes", block}, {"gap_bytes", gap}, {"rounds", rounds}},
          [shape, rounds](const Config& config, Mode mode) {
            return seconds_of(config, copy_probe(config, shape, rounds), mode);
          }};
}

Experiment swcandle_broadcast(Bytes request, std::int64_t rounds) {
  return {fmt::format("request={} rounds={}", request, rounds),
          {{"request_bytes", request}, {"rounds", rounds}},
          [=](const Config& config, Mode mode) {
            return seconds_of(config, broadcast_probe(config, request, rounds), mode);
          }};
}

Experiment swstendsl_stencil(const Stencil& stencil) {
  const auto [z, y, x] = stencil.tile;
  const auto [out_z, out_y, out_x] = stencil.origin;
  return {fmt::format("{}d {} points side={} halo={} from {},{},{} tile={}x{}x{}", stencil.dims,
                      stencil.points, stencil.side, stencil.halo, out_z, out_y, out_x, z, y, x),
          {{"dims", stencil.dims},
           {"points", stencil.points},
           {"array_side", stencil.side},
           {"halo", stencil.halo},
           {"tile_z", z},
           {"tile_y", y},
           {"tile_x", x}},
          [stencil](const Config& config, Mode mode) {
            return seconds_of(config, stencil_probe(config, stencil), mode);
          }};
}

Experiment thesis_strided_dma(Bytes block, Bytes gap, std::int64_t blocks) {
  // The plot gives no repeat count. With this many, the first request's latency is below 1% of the time.
  const std::int64_t repeats = std::max<std::int64_t>(4, 512 / (blocks * ceil_div(block, 128)));
  return {fmt::format("{} blocks of {} B, gap {} B", blocks, block, gap),
          {{"block_bytes", block}, {"gap_bytes", gap}, {"blocks", blocks}},
          [=](Config config, Mode mode) {
            config.mpe.launch = config.mpe.join = 0;
            const double bytes = static_cast<double>(block * blocks) * repeats * config.cpes_per_group();
            return bytes / seconds_of(config, strided_probe(config, block, gap, blocks, repeats), mode) /
                   kGiga;
          }};
}

Experiment private_streams() {
  return {"each core group reads its own memory", {}, [](const Config& config, Mode mode) {
            constexpr Bytes kRequest = 8192;
            constexpr std::int64_t kRounds = 256;
            const Program program = stream_probe(config, kRequest, kRounds);
            return static_cast<double>(kRequest * kRounds) * config.cpes() /
                   seconds_of(config, program, mode) / kGiga;
          }};
}

Experiment swcaffe_relu(std::int64_t elements) {
  return {fmt::format("{} elements", elements),
          {{"elements", elements}},
          [elements](const Config& config, Mode mode) {
            return seconds_of(config, relu_probe(config, elements), mode);
          }};
}

Experiment swcaffe_dma(bool strided, bool put, int cpes, Bytes bytes) {
  constexpr Bytes kStridedRequest = 32768;
  // The gap is not given; it is taken to equal the block.
  const codegen::DmaShape request =
      strided ? codegen::DmaShape{bytes, std::max<Bytes>(1, kStridedRequest / bytes), 2 * bytes}
              : codegen::DmaShape{bytes, 1, bytes};
  const RequestProbe probe{put, cpes, request, request.blocks * request.stride, kPlotRepeats};
  const char* pattern = strided ? "strided" : "contiguous";
  // Short requests from many CPEs cost 69 ns a CPE in this plot, where swCandle's raw logs allow 17.
  const bool doubtful = !strided && cpes >= 8 && bytes <= 1024;
  return {fmt::format("{} {} {} B, {} CPEs", pattern, direction(put), bytes, cpes),
          {{"pattern", pattern}, {"direction", direction(put)}, {"cpes", cpes}, {"bytes", bytes}},
          [probe](const Config& config, Mode mode) { return gigabytes_a_second(config, probe, mode); },
          !doubtful};
}

Experiment ldm_gemm(std::int64_t m, std::int64_t k, std::int64_t n) {
  return {
      fmt::format("m={} k={} n={}", m, k, n), {{"m", m}, {"k", k}, {"n", n}}, [=](Config config, Mode mode) {
        config.mpe.launch = config.mpe.join = 0;
        return 2.0 * m * k * n / seconds_of(config, ldm_gemm_probe(config, m, k, n, "the probe"), mode) /
               kGiga;
      }};
}

Experiment overlap(const std::string& name, OverlapProbe::Coupling coupling, double compute_share) {
  return {name, {{"coupling", name}}, [=](const Config& config, Mode mode) {
            const double dma = seconds_of(config, overlap_probe(config, {}), mode);
            const Cycles compute = std::llround(compute_share * dma * config.clock / OverlapProbe::kChunks);
            return seconds_of(config, overlap_probe(config, {compute, coupling}), mode) / dma;
          }};
}

Experiment stream_triad(bool dma) {
  // The source gives no length; this one makes the launch negligible.
  const sparse::StreamSpec spec{.kernel = sparse::StreamKernel::kTriad,
                                .elements = std::int64_t{1} << 23,
                                .mapping = dma ? sparse::MappingKind::kDma : sparse::MappingKind::kDirect};
  const std::string mapping = dma ? "dma" : "direct";
  return {mapping, {{"mapping", mapping}, {"elements", spec.elements}}, [spec](Config config, Mode mode) {
            config.core_groups = 1;
            const double seconds = seconds_of(config, sparse::compile_stream(config, spec).program, mode);
            return static_cast<double>(sparse::stream_bytes(spec)) / seconds / kGiga;
          }};
}

}  // namespace swsim::validation
