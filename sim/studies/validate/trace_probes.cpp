#include "sim/studies/validate/trace_probes.h"

#include <fmt/core.h>

#include <algorithm>
#include <span>

#include "models/base/embedded.h"
#include "models/base/error.h"
#include "models/trace/text.h"

namespace swsim {

std::span<const EmbeddedFile> embedded_probes();

namespace {

using fmt::arg;

template <class... Values>
Program fill_in(const Config& config, const std::string& file, Bytes buffers, const Values&... values) {
  constexpr Bytes kReplyWord = 128;
  const Bytes ldm = kReplyWord + buffers;
  if (ldm > config.cpe.ldm)
    throw Infeasible(fmt::format("needs {} B of LDM, but cpe.ldm is {} B", ldm, config.cpe.ldm));
  const std::string_view text = std::ranges::find(embedded_probes(), file, &EmbeddedFile::name)->contents;
  return parse_trace(
      fmt::format(fmt::runtime(text), arg("ldm", ldm), arg("columns", config.mesh.columns), values...), file);
}

/// The chip divides by multiplying with this and shifting, which is exact while count x dividend < 2^32.
std::int64_t reciprocal(std::int64_t count) {
  return ceil_div(std::int64_t{1} << 32, count);
}

}  // namespace

Program broadcast_probe(const Config& config, Bytes request, std::int64_t rounds) {
  if (config.mesh.rows > 8) throw Infeasible("a broadcast's mask has 8 rows");
  return fill_in(config, "broadcast.trace", request, arg("array_bytes", request * rounds),
                 arg("request_bytes", request), arg("rounds", rounds),
                 arg("all_rows", (std::int64_t{1} << config.mesh.rows) - 1));
}

Program strided_probe(const Config& config, Bytes block, Bytes gap, std::int64_t blocks,
                      std::int64_t repeats) {
  const std::int64_t team = (block + gap) / block;
  const Bytes span = blocks * (block + gap);
  return fill_in(config, "strided.trace", blocks * block,
                 arg("array_bytes", (ceil_div(config.cpes_per_group(), team) + 1) * span),
                 arg("per_team", reciprocal(team)), arg("team_skip", span - team * block),
                 arg("block_bytes", block), arg("gap_bytes", gap), arg("request_bytes", blocks * block),
                 arg("repeats", repeats));
}

Program stencil_probe(const Config& config, const Stencil& stencil) {
  constexpr Bytes kValue = 8;
  const bool solid = stencil.dims == 3;
  const auto [tile_z, tile_y, tile_x] = stencil.tile;
  const std::int64_t cpes = config.cpes_per_group();
  const std::int64_t region = stencil.side - stencil.halo;
  const Bytes row = stencil.side * kValue;
  const Bytes plane = stencil.side * row;

  const std::int64_t slabs = region / (solid ? tile_z : tile_y);
  const std::int64_t line_tiles = region / tile_x;
  const std::int64_t lines = solid ? region / tile_y : 1;
  const Bytes slab = solid ? tile_z * plane : tile_y * row;
  if (static_cast<double>(lines * line_tiles) * lines * line_tiles * ceil_div(slabs, cpes) >= 0x1p32)
    throw Infeasible("a CPE has too many tiles");

  const Bytes in_block = (tile_x + stencil.halo) * kValue;
  const Bytes in_plane = (tile_y + stencil.halo) * in_block;
  const std::int64_t in_planes = solid ? tile_z + stencil.halo : 1;
  const Bytes out_block = tile_x * kValue;
  const Bytes out_plane = tile_y * out_block;
  return fill_in(
      config, "stencil.trace", in_planes * in_plane + tile_z * out_plane,
      arg("array_bytes", solid ? stencil.side * plane : plane), arg("last_slab", slabs + cpes - 1),
      arg("per_cpes", reciprocal(cpes)), arg("slab_tiles", lines * line_tiles), arg("slab_bytes", slab),
      arg("steady", slabs % cpes == 0 ? "steady" : ""), arg("per_slab", reciprocal(lines * line_tiles)),
      arg("per_line", reciprocal(line_tiles)), arg("tile_step", out_block),
      arg("line_step", tile_y * row - line_tiles * out_block),
      arg("slab_step", cpes * slab - lines * tile_y * row), arg("plane_bytes", plane),
      arg("in_planes", in_planes), arg("in_plane", in_plane), arg("in_block", in_block),
      arg("in_gap", row - in_block), arg("outputs", tile_z * tile_y * tile_x),
      arg("more_points", stencil.points - 1),
      arg("out_origin", stencil.origin[0] * plane + stencil.origin[1] * row + stencil.origin[2] * kValue),
      arg("out_planes", tile_z), arg("out_plane", out_plane), arg("out_block", out_block),
      arg("out_gap", row - out_block));
}

}  // namespace swsim
