// The mesh product: in round j, column j broadcasts its left operand along the rows and row j its right
// operand along the columns, and every CPE multiplies what it gets into its own tile of the result.
#pragma once

#include <vector>

#include "sim/codegen/code.h"
#include "sim/compiler/tiling/register_tile.h"

namespace swsim::compiler {

/// All three matrices are FP64 in LDM. The right operand has a row of `pitch` bytes for each step.
struct MeshProduct {
  struct Rows {
    std::int64_t tiles = 1;
    int tile = 1;  ///< elements in a register tile
    Bytes left = 0;
    Bytes result = 0;
    Bytes right = 0;  ///< between separate products
  };
  RegisterTile tile;
  std::vector<Rows> rows;
  Bytes left = 0;
  Bytes right = 0;
  Bytes result = 0;
  Bytes pitch = 0;
  std::int64_t passes = 1;
  /// With taps, the left operand's passes are unevenly spaced, and this is the end of a table of 32-bit
  /// distances from each to the next, within reach of an offset. Otherwise 0.
  Bytes distances = 0;
  codegen::Expr rounds;
  bool accumulates = false;  ///< adds to the result rather than overwriting it
  int spacing = 1;           ///< of the columns that send
};

void emit_mesh_product(codegen::Code& code, const MeshProduct& product, const Config& config);

}  // namespace swsim::compiler
