// What the cost model and the code generator ask of a tiling.
#include <algorithm>

#include "sim/compiler/kernel/stages.h"
#include "sim/compiler/tiling/tiling.h"

namespace swsim::compiler {

double fma_cycles(const Structure& structure, const Tiling& tiling, int lanes) {
  constexpr int kColumns = static_cast<int>(Level::kColumn);
  double cycles = 0;
  for (const Product& product : structure.products) {
    const LoopTiling& loop = tiling.loops[product.loop];
    std::int64_t in_round = std::ssize(product.branches) * tiling.dims[product.depth].extent;
    if (product.columns != kNone) in_round *= ceil_div(tiling.dims[product.columns].extent, lanes);
    for (const Dims* dims : {&product.rows, &product.batch, &product.taps}) {
      for (const DimId dim : *dims) in_round *= tiling.dims[dim].extent;
    }
    cycles += loop.executions * in_round * loop.tiles[kColumns] / loop.blocks[kColumns];
  }
  return cycles;
}

double cycles_of_chunk(const Structure& structure, const Tiling& tiling, int product) {
  constexpr int kColumns = static_cast<int>(Level::kColumn);
  const ProductTiling& size = tiling.products[product];
  const LoopTiling& loop = tiling.loops[structure.products[product].loop];
  const double rounds_used =
      static_cast<double>(loop.tiles[kColumns]) / (loop.blocks[kColumns] * size.rounds);
  return structure.products[product].branches.size() * size.outer_rows * size.tile.cycles * rounds_used;
}

bool is_spread(const Structure& structure, const Tiling& tiling, const Term& reduction, Level level) {
  // Every column scales its own results by a running value, also one that holds no part of the row.
  if (reduction.by_chunk)
    return level == Level::kColumn && tiling.loops[0].positions[static_cast<int>(Level::kColumn)] > 1;
  return std::any_of(reduction.reduced.begin(), reduction.reduced.end(), [&](DimId dim) {
    return structure.dims[dim].level == level && tiling.dims[dim].count > 1;
  });
}

bool needs_mask(const Structure& structure, const Tiling& tiling, DimId id) {
  const Dim& dim = structure.dims[id];
  const DimTiling& tiled = tiling.dims[id];
  const auto runs_along = [&](const Term& term) { return term.by_chunk && term.reduced[0] == id; };
  if (tiled.count == 1) return std::ranges::any_of(structure.terms, runs_along);
  if (dim.size % tiled.extent != 0) return true;
  if (dim.kind == Dim::Kind::kTwin || dim.level == Level::kTime) return false;
  // Positions beyond the last tile show as too large an index of the outermost dimension.
  const Dims& level = structure.loops[dim.loop].at(dim.level);
  const auto outermost =
      std::find_if(level.begin(), level.end(), [&](DimId d) { return tiling.dims[d].count > 1; });
  const LoopTiling& loop = tiling.loops[dim.loop];
  const int index = static_cast<int>(dim.level);
  return *outermost == id && (loop.tiles[index] % loop.positions[index] != 0 ||
                              structure.loops[dim.loop].is_product || tiling.leaves_idle);
}

DimId dealt_to_groups(const Structure& structure, const Tiling& tiling) {
  for (int level = static_cast<int>(Level::kColumn); level >= 0; --level) {
    if (tiling.loops[0].blocks[level] == 1) continue;
    const Dims& dims = structure.loops[0].dims[level];
    return *std::find_if(dims.rbegin(), dims.rend(), [&](DimId dim) { return tiling.dims[dim].count > 1; });
  }
  return kNone;
}

int dealer_of(const Structure& structure, const Tiling& tiling, int index, Level level) {
  for (; index != kNone; index = structure.scopes[index].parent) {
    const Scope& scope = structure.scopes[index];
    const bool deals = structure.loops[scope.loop].deals_out(level);
    if (scope.kind == (level == Level::kColumn ? Scope::Kind::kLeft : Scope::Kind::kRight)) return scope.loop;
    if (scope.kind == Scope::Kind::kOutput && deals) return scope.loop;
    if (scope.kind == Scope::Kind::kStream && deals &&
        tiling.loops[scope.loop].tiles[static_cast<int>(level)] > 1) {
      return scope.loop;
    }
  }
  return kNone;
}

DimId innermost_of_term(const Structure& structure, const Term& term) {
  Dims dims = term.dims;
  if (term.kind == Term::Kind::kPrevious) return dims.back();
  if (term.kind == Term::Kind::kScan) dims.erase(std::find(dims.begin(), dims.end(), term.reduced[0]));
  const bool streams =
      term.kind == Term::Kind::kStream && contains(dims, structure.scopes[term.index].vector);
  return vector_dim(structure, streams ? term.index : term.scope, dims);
}

DimId innermost_of_scope(const Structure& structure, int index) {
  const Scope& scope = structure.scopes[index];
  return scope.kind == Scope::Kind::kLeft ? scope.dims.back() : scope.vector;
}

}  // namespace swsim::compiler
