// What one kernel does, before its tile sizes are chosen.
//
// A kernel walks over tiles of its outputs. For each it computes, on demand, the tiles that they need: a
// window needs a tile with a halo, a contraction a sequence of chunks of its two operands. Each such demand
// opens a scope, and scopes nest, so one mechanism gives prologues, epilogues and chains.
//
// Every tile has the same extents and lies wholly inside its tensor: the last one along a dimension steps
// back and overlaps its neighbour. So no code depends on being at an edge, except that sums mask the overlap.
#pragma once

#include <array>
#include <boost/container/small_vector.hpp>
#include <optional>
#include <string>
#include <vector>

#include "models/isa/instruction.h"
#include "sim/compiler/dataflow/layout.h"

namespace swsim::compiler {

template <class T>
using Few = boost::container::small_vector<T, 8>;

using DimId = int;
using TermId = int;
using Dims = Few<DimId>;
inline constexpr int kNone = -1;

bool contains(const Dims& dims, DimId dim);
void erase(Dims& dims, DimId dim);

/// What runs through a dimension's tiles: successive iterations (in the outermost loop, also core groups and
/// whichever mesh axes are free), mesh rows, or mesh columns.
enum class Level { kTime, kRow, kColumn };

struct Dim {
  enum class Kind {
    kTiled,  ///< cut into tiles, which a loop runs through
    kTwin,   ///< the tiles of `parent`, dealt to rows rather than columns: the weights' summed channels
    kHalo,   ///< what a window reads for a tile of `parent` and a tile of `tap`
  };
  enum class Extent { kAny, kOne, kWhole, kDivisor };

  Kind kind = Kind::kTiled;
  std::string name;  ///< in schedule files
  std::int64_t size = 1;
  int loop = kNone;
  Level level = Level::kTime;
  Extent extent = Extent::kAny;
  int alignment = 1;      ///< of extent and origin, where memory is blocked along it
  DimId segment = kNone;  ///< the convolution group; `size` is then that of one group
  DimId parent = kNone;
  DimId tap = kNone;
  WindowAxis window;
  DimId follows = kNone;  ///< it is cut into the same tiles as this one
};

/// Loop 0 runs over the output's tiles. The others run over the chunks of a sum.
struct Loop {
  int parent = kNone;
  bool is_product = false;
  std::array<Dims, 3> dims;  ///< by Level, outermost first
  /// Whether it deals out the rows and the columns (by Level), or leaves them to the loops around it.
  std::array<bool, 3> deals{};

  const Dims& at(Level level) const { return dims[static_cast<int>(level)]; }
  bool deals_out(Level level) const { return deals[static_cast<int>(level)]; }
};

/// A tile that DMA moves.
struct Site {
  PrimitiveId primitive = kNone;
  int scope = 0;
  Dims dims;
  Layout layout;  ///< with an axis for each of `dims`
  Element type = Element::kF32;
  bool store = false;
  bool packed = false;         ///< the host lays it out tile by tile
  DimId zero_overlap = kNone;  ///< packed: the host zeroes what the tile shares with its neighbour
  int last_stage = kNone;      ///< after which its buffer is free
  int product_before = kNone;  ///< the last contraction that its scope runs before it is read
  DimId vector = kNone;        ///< packed: innermost in the tile
  Layout source;               ///< packed: as `layout`, in the row-major tensor that the host packs
  DimId row = kNone;  ///< it covers rows of the tensor, after each of which `slack` elements are unused
  std::int64_t slack = 0;
};

/// A value in a scope: one tile of a primitive.
struct Term {
  enum class Kind {
    kScalar,
    kLoad,  ///< `index` is the site
    kMap,
    kPadded,    ///< the padded input of a window; `index` is the scope that makes it
    kTaps,      ///< combines its input over `reduced`, unrolled
    kReduce,    ///< combines its input over `reduced`, which are all in LDM
    kStream,    ///< the same, chunk by chunk; `index` is the scope
    kScan,      ///< along `reduced`
    kProduct,   ///< `index` is the Product
    kPosition,  ///< each element's index along its one dimension
    kCarried,   ///< lasts through the chunks of its scope's loop, and starts as `value`
    kUpdate,    ///< overwrites the term `index` with its input
    kPrevious,  ///< what the term `index` was one step of the sequence ago
  };
  Kind kind = Kind::kScalar;
  int scope = 0;
  Dims dims;  ///< that it varies along
  Few<TermId> inputs;
  MapOp op = MapOp::kCopy;
  Combine combine = Combine::kSum;
  double value = 0;
  DataType precision = DataType::kF32;
  int index = kNone;
  Dims reduced;
  bool buffered = false;     ///< kept in LDM, not computed in registers where it is used
  bool rounds = false;       ///< to FP32, before anything uses it
  bool is_quotient = false;  ///< a product with a reciprocal, which stands for a division
  int piece = 0;             ///< of a kLoad's site, as in Stage::Write
  bool by_chunk = false;     ///< a kReduce over just the chunk at hand
};

/// One loop nest over LDM.
struct Stage {
  struct Write {
    enum class To { kTerm, kSite, kScope };
    TermId value = kNone;
    To to = To::kTerm;
    int index = kNone;
    int piece = 0;  ///< of a site: the indices along the unrolled dimensions, as digits
  };
  int scope = 0;
  Dims dims;
  DimId vector = kNone;
  TermId reduction = kNone;  ///< the kReduce, kStream or kScan that its first write feeds
  Few<Write> writes;
  std::vector<TermId> terms;  ///< all that it reads or computes, in order
  Few<int> sites;             ///< that it loads from
};

struct Step {
  enum class Kind { kStage, kWindow, kProduct, kStream };
  Kind kind = Kind::kStage;
  int index = kNone;  ///< the stage, the scope, the product or the term
};

struct Scope {
  enum class Kind { kOutput, kWindow, kLeft, kRight, kStream };
  Kind kind = Kind::kOutput;
  int parent = kNone;
  int loop = 0;
  Dims dims;
  DimId vector = kNone;  ///< what the lanes run along
  TermId result = kNone;
  double outside = 0;  ///< the padding of the buffer that receives `result`
  std::vector<Step> steps;
};

/// Contractions of one left operand on the mesh. Rows take slices of the left operand, and columns of the
/// right.
struct Product {
  struct Branch {
    int right = kNone;  ///< a scope
    TermId term = kNone;
  };
  int scope = 0;
  int loop = 0;
  int left = kNone;  ///< a scope
  Few<Branch> branches;
  Dims rows;           ///< the output's dimensions that the right operand does not have
  Dims batch;          ///< those that only choose among separate products
  Dims outer_columns;  ///< where a reshape has split the output channels, the parts besides `columns`
  DimId columns = kNone;
  DimId depth = kNone;  ///< the summed channels
  DimId twin = kNone;
  Dims taps;

  /// Outside it a mask makes the left operand zero, so chunks that lie wholly there are left out.
  struct Band {
    DimId row = kNone;
    std::int64_t low = 0;  ///< of the index along `depth` minus that along `row`
    std::int64_t high = 0;
  };
  std::optional<Band> band;
};

/// The CPEs of each core group that get tiles: the first rows, and columns that are evenly spaced, so that
/// all data buses stay in use.
struct MeshPart {
  int rows = 0;
  int columns = 0;
};

/// The choices that precede tile sizes.
struct Variant {
  int vector = kNone;  ///< the dimension that the output scope's lanes run along
  int spread = 0;      ///< reduced dimensions lie in one CPE (0), along a mesh row (1) or over the mesh (2)
  int buffers = 2;     ///< for each DMA tile that nothing else hides
  bool fans_out = false;  ///< mesh rows stay idle, so that every core group gets some of a few tiles
  MeshPart mesh;
};

struct Structure {
  std::vector<Dim> dims;
  std::vector<Loop> loops;
  std::vector<Scope> scopes;
  std::vector<Term> terms;
  std::vector<Site> sites;
  std::vector<Product> products;
  std::vector<Stage> stages;
  Few<Stage::Write> outputs;
  Variant variant;
  /// Dimensions of the outputs for each index of which the kernel has terms of its own.
  Dims unrolled;
  /// The steps of a recurrence, which each team of CPEs takes in order.
  DimId sequence = kNone;
  bool backwards = false;

  /// With all of a convolution's groups.
  std::int64_t full_size(DimId dim) const;
  /// The product whose chunks a loop runs through, if it leaves some out.
  const Product* skipping(int loop) const;
  bool skips() const;
  /// The index along an unrolled dimension in a piece.
  std::int64_t index_in_piece(DimId dim, int piece) const;
  /// The tiled dimension whose tile index places `dim`, apart from taps; kNone if there is none.
  DimId base_of(DimId dim) const;
  /// Whether `dim` is a halo of the window that reads this scope's result, not of one further out.
  bool is_own_halo(int scope, DimId dim) const;
  /// Every tiled or twin dimension on whose tile index the origin of one of `placed` depends.
  Dims indices_of(const Dims& placed) const;
};

}  // namespace swsim::compiler
