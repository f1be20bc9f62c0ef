// What the kernels of a Gather and of a Scatter are both written with.
#pragma once

#include "sim/codegen/dma.h"
#include "sim/compiler/emit/nest.h"

namespace swsim::compiler {

/// One buffer each: the CPEs do not wait for one another, so one's DMA overlaps another's work.
class IndexedEmitter {
 protected:
  /// The parameters and the words come first in LDM, then the indices. Copies need no constants or spills.
  static constexpr Bytes kIndices = 256;

  /// The indices point into an axis of `size`.
  IndexedEmitter(const Config& config, int arguments, Element index_type, std::int64_t size);

  /// The kernel in which the CPEs take turns at the tiles.
  Kernel share_out(std::int64_t tiles, Bytes ldm_bytes, const std::function<void(Expr)>& tile);
  /// With room for a vector that reaches past the end.
  Bytes padded(Bytes bytes) const;
  /// Takes one axis's digit from a tile's number. The last tile steps back.
  static Expr next_origin(Expr& index, std::int64_t size, std::int64_t extent);
  /// The host has checked the indices that it supplies. Computed ones may be negative, and are kept in range.
  Expr read_index(Expr position, Reg reg);

  const Config& config_;
  Code code_;
  Scratch scratch_;
  codegen::Channel channel_;

 private:
  Element index_type_;
  std::int64_t size_;
};

}  // namespace swsim::compiler
