#include "sim/compiler/tiling/transfer.h"

#include <algorithm>
#include <bit>
#include <cstdlib>

namespace swsim::compiler {
namespace {

/// The host wrote each tile as one block, which straddles no more transactions than it must.
void plan_packed(const Tiling& tiling, const Site& site, const Config& config, SiteTiling& plan) {
  Bytes bytes = bytes_of(site.type);
  const auto add = [&](int axis, std::int64_t multiple) {
    const std::int64_t extent = tiling.dims[site.dims[axis]].extent;
    plan.pieces.push_back({extent, bytes, bytes, axis});
    bytes *= round_up(extent, multiple);
  };
  for (int axis = 0; axis < site.dims.size(); ++axis) {
    if (site.dims[axis] == site.vector) add(axis, config.cpe.vector_lanes);
  }
  for (int axis = static_cast<int>(site.dims.size()) - 1; axis >= 0; --axis) {
    if (site.dims[axis] != site.vector) add(axis, 1);
  }
  plan.block = plan.bytes = bytes;
  plan.alignment = std::min<Bytes>(config.dma.transaction, std::bit_ceil<std::uint64_t>(bytes));
  plan.stride = round_up(bytes, plan.alignment);
}

/// A bit for every power of two by which the tile's origin may move along an axis.
std::int64_t origin_steps(const Structure& k, const Tiling& tiling, DimId id) {
  if (id == kNone) return 0;
  const Dim& dim = k.dims[id];
  const DimTiling& tiled = tiling.dims[id];
  if (dim.kind != Dim::Kind::kHalo)
    return (tiled.count > 1 ? tiled.extent : 0) | (dim.segment != kNone ? dim.size : 0);
  if (tiled.extent == dim.size) return 0;
  return origin_steps(k, tiling, dim.parent) * dim.window.stride |
         origin_steps(k, tiling, dim.tap) * dim.window.dilation | dim.window.pad;
}

}  // namespace

void plan_transfer(const Structure& structure, const Tiling& tiling, const Site& site, const Config& config,
                   SiteTiling& plan) {
  plan.pieces.clear();
  plan.requests.clear();
  plan.blocks = plan.request_count = 1;
  plan.stride = plan.memory_start = plan.ldm_start = 0;
  if (site.packed) return plan_packed(tiling, site, config, plan);

  const Bytes element = bytes_of(site.type);
  const Layout& layout = site.layout;
  Bytes starts = config.dma.transaction | layout.offset * element;
  for (int axis = 0; axis < site.dims.size(); ++axis) {
    const std::int64_t extent = tiling.dims[site.dims[axis]].extent;
    const std::int64_t steps = origin_steps(structure, tiling, site.dims[axis]);
    const Bytes stride = layout.strides[axis] * element;
    const int lanes = axis == layout.blocked ? layout.lanes : 1;
    if (lanes > 1) plan.pieces.push_back({lanes, element, 0, axis, true});
    if (extent > lanes) plan.pieces.push_back({extent / lanes, stride, 0, axis});
    if (steps != 0) starts |= std::max<std::int64_t>((steps & -steps) / lanes, 1) * std::abs(stride);
  }
  std::sort(plan.pieces.begin(), plan.pieces.end(), [](const Piece& a, const Piece& b) {
    return std::pair(std::abs(a.memory), a.axis) < std::pair(std::abs(b.memory), b.axis);
  });

  // A get reads through a gap that is too short to save a transaction's time.
  const Bytes skippable = site.store ? 0 : config.dma.transaction / 4;
  plan.block = element;
  auto piece = plan.pieces.begin();
  for (; piece != plan.pieces.end() && std::abs(piece->memory) <= plan.block + skippable; ++piece) {
    piece->ldm = std::abs(piece->memory);
    plan.block += (piece->count - 1) * piece->ldm;
    // Whole rows move with their padding, so that they follow each other and end with a transaction.
    if (site.dims[piece->axis] == site.row && piece->count == structure.dims[site.row].size)
      plan.block += site.slack * element;
  }
  const auto longest = std::max_element(piece, plan.pieces.end(),
                                        [](const Piece& a, const Piece& b) { return a.count < b.count; });
  if (longest != plan.pieces.end()) std::iter_swap(piece, longest);
  plan.bytes = plan.block;
  for (bool first = true; piece != plan.pieces.end(); ++piece, first = false) {
    piece->ldm = plan.bytes;
    plan.bytes *= piece->count;
    starts |= std::abs(piece->memory);
    if (first) {
      plan.blocks = piece->count;
      plan.stride = std::abs(piece->memory);
    } else {
      plan.requests.push_back({piece->count, std::abs(piece->memory), piece->ldm});
      plan.request_count *= piece->count;
    }
  }
  for (Piece& reversed : plan.pieces) {
    if (reversed.memory >= 0) continue;
    plan.memory_start += (reversed.count - 1) * reversed.memory;
    plan.ldm_start += (reversed.count - 1) * reversed.ldm;
    reversed.ldm = -reversed.ldm;
  }
  plan.alignment = starts & -starts;
}

}  // namespace swsim::compiler
