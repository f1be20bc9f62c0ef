#include "sim/compiler/emit/position.h"

#include <algorithm>

namespace swsim::compiler {

/// Neighbouring teams are in different core groups, then columns, so that a few tiles use all the data buses.
Positions::Positions(Code& code, const TiledKernel& kernel, const Config& config)
    : code_(code),
      k_(kernel.structure),
      t_(kernel.tiling),
      row_(code.row()),
      column_(code.column()),
      team_(k_.loops[0].deals_out(Level::kRow) ? code.number(0) : row_) {
  // The columns between those of the kernel's part count as its last ones.
  const int spacing = config.mesh.columns / t_.mesh.columns;
  if (spacing > 1) column_ = column_ % spacing * t_.mesh.columns + column_ / spacing;
  if (!k_.loops[0].deals_out(Level::kColumn)) team_ = team_ * t_.mesh.columns + column_;
  team_ = team_ * config.core_groups + code.group();
}

Positions Positions::of_team(std::int64_t team) const {
  Positions first = *this;
  first.row_ = first.column_ = code_.number(0);
  first.team_ = code_.number(team);
  return first;
}

Expr Positions::mesh_position(Level level) const {
  return level == Level::kRow ? row_ : column_;
}

Expr Positions::work_index(int loop, const Counters& at) const {
  return loop == 0 ? at[0] / t_.loops[0].steps * t_.loops[0].positions[0] + team_ : at[loop];
}

Expr Positions::has_team() const {
  const auto within = [&](Level level, int count) {
    return k_.loops[0].deals_out(level) ? code_.number(1) : less(mesh_position(level), count);
  };
  return within(Level::kRow, t_.mesh.rows) && within(Level::kColumn, t_.mesh.columns);
}

Expr Positions::has_work(const Counters& at) const {
  return less(work_index(0, at), t_.loops[0].work);
}

/// The outermost loop counts column blocks fastest, so that a core group often keeps its weights. The inner
/// loops count them slowest, so that the one short chunk comes last.
Expr Positions::digit(int loop, Level level, const Counters& at) const {
  const LoopTiling& size = t_.loops[loop];
  const int index = static_cast<int>(level);
  std::int64_t faster = 1;
  for (int other = 0; other < 3; ++other)
    faster *= (loop == 0 ? other > index : other < index) ? size.blocks[other] : 1;
  const Expr work = loop == 0 && !size.varies[index] ? team_ : work_index(loop, at);
  const Expr block = work / faster % size.blocks[index];
  return loop == 0 && level == Level::kRow && k_.skips() ? folded(block) : block;
}

/// Under a causal mask the rows' work grows from first to last, so each team takes its blocks from both ends
/// in turn.
Expr Positions::folded(Expr block) const {
  const LoopTiling& size = t_.loops[0];
  const std::int64_t last = size.blocks[static_cast<int>(Level::kRow)] - 1;
  const std::int64_t teams =
      std::max<std::int64_t>(1, size.positions[0] / size.blocks[static_cast<int>(Level::kColumn)]);
  const Expr from_end = block / (2 * teams) * teams + block % teams;
  return clamp(select(block / teams % 2, code_.number(last) - from_end, from_end), 0, last);
}

Positions::Range Positions::range(int loop, const Counters& at) const {
  const Product* product = k_.skipping(loop);
  if (product == nullptr || !product->band)
    return {code_.number(0), code_.number(t_.loops[loop].iterations - 1)};
  // All mesh rows run the same chunks. Their tiles follow each other, unless they start again with another
  // head.
  const Product::Band& band = *product->band;
  Positions top = *this;
  Positions bottom = *this;
  top.row_ = code_.number(0);
  bottom.row_ = code_.number(t_.mesh.rows - 1);
  Expr first = top.origin(band.row, at);
  Expr last = bottom.origin(band.row, at) + (t_.dims[band.row].extent - 1);
  if (k_.dims[band.row].level == Level::kRow) {
    std::int64_t period = 1;
    for (const DimId dim : k_.loops[0].at(Level::kRow)) period *= dim >= band.row ? t_.dims[dim].count : 1;
    if (period < t_.loops[0].tiles[static_cast<int>(Level::kRow)] && period % t_.mesh.rows != 0) {
      const Expr follow =
          less(top.flat_index(0, Level::kRow, Level::kRow, at) % period + t_.mesh.rows, period + 1);
      first = select(follow, first, code_.number(0));
      last = select(follow, last, code_.number(k_.full_size(band.row) - 1));
    }
  }
  const std::int64_t width =
      t_.dims[product->depth].extent * t_.loops[loop].positions[static_cast<int>(Level::kColumn)];
  const auto chunk_of = [&](Expr column) {
    return clamp(column, 0, k_.dims[product->depth].size - 1) / width;
  };
  return {chunk_of(first + band.low), chunk_of(last + band.high)};
}

Expr Positions::flat_index(int loop, Level level, Level position, const Counters& at) const {
  if (level == Level::kTime) return digit(loop, level, at);
  return digit(loop, level, at) * t_.loops[loop].positions[static_cast<int>(level)] + mesh_position(position);
}

Expr Positions::index(DimId id, const Counters& at) const {
  const DimId base = k_.base_of(id);
  const Dim& dim = k_.dims[base];
  if (t_.dims[base].count == 1) return code_.number(0);
  if (base == k_.sequence)
    return k_.backwards ? code_.number(dim.size - 1) - at[0] % dim.size : at[0] % dim.size;
  std::int64_t faster = 1;
  std::int64_t slower = 1;
  for (const DimId other : k_.loops[dim.loop].at(dim.level)) {
    if (other != base) (other > base ? faster : slower) *= t_.dims[other].count;
  }
  const Expr index = flat_index(dim.loop, dim.level, id == base ? dim.level : Level::kRow, at) / faster;
  return slower > 1 ? index % t_.dims[base].count : index;
}

Expr Positions::nominal_origin(DimId id, const Counters& at) const {
  const Dim& dim = k_.dims[id];
  if (dim.kind != Dim::Kind::kHalo) return index(id, at) * t_.dims[id].extent;
  return origin(dim.parent, at) * dim.window.stride + origin(dim.tap, at) * dim.window.dilation +
         -dim.window.pad;
}

Expr Positions::origin(DimId id, const Counters& at) const {
  if (id == kNone) return code_.number(0);
  const Dim& dim = k_.dims[id];
  const Expr nominal = round_down(nominal_origin(id, at), dim.kind == Dim::Kind::kHalo ? dim.alignment : 1);
  const Expr inside = clamp(nominal, 0, dim.size - t_.dims[id].extent);
  return dim.segment == kNone ? inside : inside + index(dim.segment, at) * dim.size;
}

Expr Positions::shift(DimId id, const Counters& at) const {
  const Expr shift = origin(id, at) - nominal_origin(id, at);
  return k_.dims[id].kind == Dim::Kind::kHalo ? clamp(shift, t_.dims[id].least_shift, t_.dims[id].most_shift)
                                              : shift;
}

Expr Positions::own_shift(DimId id, const Counters& at) const {
  const Dim& dim = k_.dims[id];
  if (dim.kind != Dim::Kind::kTiled || dim.level == Level::kTime) return shift(id, at);
  const LoopTiling& loop = t_.loops[dim.loop];
  const int level = static_cast<int>(dim.level);
  const Expr takes_part = less(mesh_position(dim.level), std::min(loop.positions[level], loop.tiles[level]));
  return select(takes_part, shift(id, at), code_.number(-t_.dims[id].extent));
}

Expr Positions::moves(const Site& site, const Counters& at) const {
  const Dims indices = k_.indices_of(site.dims);
  Expr moves = code_.number(1);
  for (const Level position : {Level::kRow, Level::kColumn}) {
    const int loop = dealer_of(k_, t_, site.scope, position);
    if (loop == kNone) continue;
    const LoopTiling& size = t_.loops[loop];
    const Level level = k_.loops[loop].is_product ? Level::kColumn : position;
    const int digit = static_cast<int>(level);
    moves = moves && less(mesh_position(position), size.positions[digit]);
    // A tile that is the same for every block is kept, so it must be fetched even for a block that has no use
    // for it.
    const bool depends = std::any_of(indices.begin(), indices.end(), [&](DimId dim) {
      return t_.dims[dim].count > 1 && contains(k_.loops[loop].at(level), k_.base_of(dim));
    });
    if (depends || site.store || size.blocks[digit] == 1)
      moves = moves && less(flat_index(loop, level, position, at), size.tiles[digit]);
  }
  if (!site.store) return moves;
  for (const Dims& level : k_.loops[0].dims) {
    for (const DimId dim : level) {
      if (!contains(indices, dim)) moves = moves && equal(index(dim, at), 0);
    }
  }
  return moves;
}

Expr Positions::rounds(const Product& product, const Counters& at) const {
  const LoopTiling& size = t_.loops[product.loop];
  const int columns = static_cast<int>(Level::kColumn);
  const Expr left = digit(product.loop, Level::kColumn, at) * -size.positions[columns] + size.tiles[columns];
  return clamp(left, 1, size.positions[columns]);
}

}  // namespace swsim::compiler
