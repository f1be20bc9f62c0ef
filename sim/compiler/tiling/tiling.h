// Everything that follows from a kernel's tile sizes: trip counts, buffers and DMA requests.
#pragma once

#include <vector>

#include "sim/compiler/kernel/structure.h"
#include "sim/compiler/tiling/register_tile.h"

namespace swsim::compiler {

struct DimTiling {
  std::int64_t extent = 1;
  std::int64_t count = 1;  ///< of tiles
  /// In a padded buffer. A halo's tile lies inside the tensor, so near an edge it is shifted against the
  /// window's reach: `margin` indices precede that reach, and `length` covers every shift.
  std::int64_t length = 1;
  std::int64_t margin = 0;
  std::int64_t least_shift = 0;
  std::int64_t most_shift = 0;
  bool shifts = false;
  bool pads = false;
  int home = kNone;  ///< the innermost loop in which the tile changes
};

/// An iteration's index has three digits: the time dimensions' tile, and a block of tiles each for the mesh
/// rows and the mesh columns. Arrays are by Level.
struct LoopTiling {
  std::array<std::int64_t, 3> tiles{1, 1, 1};
  std::array<std::int64_t, 3> positions{1, 1, 1};  ///< that work side by side
  std::array<std::int64_t, 3> blocks{1, 1, 1};
  std::array<bool, 3> varies{};  ///< whether a CPE sees the digit change
  std::int64_t work = 1;         ///< values of the index
  std::int64_t steps = 1;        ///< of a recurrence, for each of them
  std::int64_t iterations = 1;
  double visible = 1;     ///< the share of those that no mask hides
  double executions = 1;  ///< of its body, in the whole kernel
  int depth = 0;
};

/// A run of evenly spaced elements of a tile, in memory and in LDM.
struct Piece {
  std::int64_t count = 1;
  Bytes memory = 0;
  Bytes ldm = 0;
  int axis = kNone;
  bool lanes = false;  ///< the inside of a block
};

struct SiteTiling {
  Few<Piece> pieces;
  Few<Piece> requests;  ///< the pieces that take a request for each element
  Bytes block = 0;
  std::int64_t blocks = 1;
  Bytes stride = 0;
  Bytes alignment = 1;
  std::int64_t request_count = 1;
  Bytes memory_start = 0;  ///< of the first block, from the tile's origin; negative strides lie before it
  Bytes ldm_start = 0;     ///< of the tile's origin
  Bytes bytes = 0;         ///< of one slot
  int slots = 1;
  /// An epilogue's large operand is fetched during the product's last chunk, not a whole tile ahead, where it
  /// would hold up the product's own operands.
  bool late = false;
  int home = kNone;     ///< the innermost loop in which the tile changes
  int becomes = kNone;  ///< the store whose buffer it is fetched into, and which overwrites it in place
};

struct ProductTiling {
  /// Row dimensions whose elements are evenly spaced in the left operand, as one.
  struct Rows {
    Dims dims;
    std::int64_t count = 1;
    int tile = 1;
  };
  Few<Rows> rows;
  RegisterTile tile;
  std::int64_t batch = 1;         ///< separate products in a tile
  std::int64_t outer_rows = 1;    ///< how often `tile.cycles` is spent
  std::int64_t pitch = 0;         ///< elements in a row of the right operand and of the result
  std::int64_t rounds = 1;        ///< in a full chunk
  std::int64_t passes = 1;        ///< of the unrolled loop in a round
  bool one_right_buffer = false;  ///< the branches take turns in the first's
};

struct Tiling {
  // These three are given, and the rest follows.
  int most_unroll = kMostUnroll;  ///< copies of a loop's body
  bool fans_out = false;          ///< see Variant
  MeshPart mesh;
  bool leaves_idle = false;  ///< a mesh row or column may have no tile, however many there are
  std::vector<DimTiling> dims;
  std::vector<LoopTiling> loops;
  std::vector<SiteTiling> sites;
  std::vector<ProductTiling> products;
  std::vector<Bytes> term_bytes;
  std::vector<Bytes> scope_bytes;
  /// For each scope, the innermost loop in each iteration of which it must run.
  std::vector<int> scope_home;
  Bytes buffer_bytes = 0;
  /// Positive if a reduction is not all in LDM at once, by how many factors of two.
  double violation = 0;
};

// Three steps size a kernel, and reuse `tiling`'s storage. A search may give up after any of them.

/// The tiles and the loops, for the `extents` of the tiled dimensions (by DimId).
void count_tiles(const Structure& structure, const std::vector<std::int64_t>& extents, const Config& config,
                 Tiling& tiling);
/// The products, and all buffers but those of DMA.
void size_work(const Structure& structure, const Config& config, RegisterTiles& register_tiles,
               Tiling& tiling);
void size_transfers(const Structure& structure, int buffers, const Config& config, Tiling& tiling);

/// The cycles in which a CPE issues the FMAs of products. It needs only the first step.
double fma_cycles(const Structure& structure, const Tiling& tiling, int lanes);
/// Those that it spends in register tiles for each chunk of a product. It needs the second.
double cycles_of_chunk(const Structure& structure, const Tiling& tiling, int product);

/// Whether a reduction's partial results lie in several CPEs along a mesh axis.
bool is_spread(const Structure& structure, const Tiling& tiling, const Term& reduction, Level level);

/// Whether some elements along `dim` belong to a neighbouring tile, or some CPEs have no tile.
bool needs_mask(const Structure& structure, const Tiling& tiling, DimId dim);

/// The dimension along which neighbouring core groups' tiles lie, or kNone if there is only one block of
/// tiles.
DimId dealt_to_groups(const Structure& structure, const Tiling& tiling);

/// The loop that deals out a mesh axis to a scope, or kNone.
int dealer_of(const Structure& structure, const Tiling& tiling, int scope, Level level);

/// The dimension that lies innermost in the buffer of a term or of a scope's result.
DimId innermost_of_term(const Structure& structure, const Term& term);
DimId innermost_of_scope(const Structure& structure, int scope);

}  // namespace swsim::compiler
