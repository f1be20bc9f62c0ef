// Which tile a CPE works on in an iteration.
#pragma once

#include <vector>

#include "sim/codegen/code.h"
#include "sim/compiler/tiling/search.h"

namespace swsim::compiler {

using codegen::Code;
using codegen::Expr;

/// A value for each loop's counter: the current iteration, or one that is fetched for.
using Counters = std::vector<Expr>;

class Positions {
 public:
  Positions(Code& code, const TiledKernel& kernel, const Config& config);

  /// As the first CPE of a team sees them. With numbers for counters, every answer is then a number.
  Positions of_team(std::int64_t team) const;

  /// The tile index along a tiled or twin dimension. It is too large on a CPE that has no tile.
  Expr index(DimId dim, const Counters& at) const;
  /// The first element of the tile, which lies inside the tensor.
  Expr origin(DimId dim, const Counters& at) const;
  /// How far the tile starts after where it would if the tensor had no edges.
  Expr shift(DimId dim, const Counters& at) const;
  /// The same, but before the whole tile on a mesh row or column that its loop leaves idle.
  Expr own_shift(DimId dim, const Counters& at) const;
  /// The iterations of a loop that run, which a mask may make fewer than all.
  struct Range {
    Expr first;
    Expr last;
  };
  Range range(int loop, const Counters& at) const;
  /// False on a mesh row or column that has no tiles and that no other waits for.
  Expr has_team() const;
  /// Whether the outermost loop has a tile for this CPE's team.
  Expr has_work(const Counters& at) const;
  /// Whether this CPE has to move the site's tile.
  Expr moves(const Site& site, const Counters& at) const;
  /// The rounds of a product's chunk.
  Expr rounds(const Product& product, const Counters& at) const;

 private:
  Expr mesh_position(Level level) const;
  Expr folded(Expr block) const;
  Expr work_index(int loop, const Counters& at) const;
  Expr digit(int loop, Level level, const Counters& at) const;
  Expr flat_index(int loop, Level level, Level position, const Counters& at) const;
  Expr nominal_origin(DimId dim, const Counters& at) const;

  Code& code_;
  const Structure& k_;
  const Tiling& t_;
  Expr row_;
  Expr column_;
  Expr team_;
};

}  // namespace swsim::compiler
