// Loop nests over tiles in LDM, unrolled and list-scheduled.
#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "sim/codegen/block.h"
#include "sim/codegen/code.h"
#include "sim/compiler/kernel/structure.h"

namespace swsim::compiler {

using codegen::Code;
using codegen::Expr;

/// Where a tile's elements lie in LDM.
struct Access {
  struct Stride {
    DimId dim = kNone;
    Bytes step = 0;
    Bytes block = 0;  ///< if not 0, the step of a whole vector's worth of indices
  };
  Bytes base = 0;
  Expr shift;                ///< added to `base`
  Bytes shift_multiple = 0;  ///< divides every value of `shift`
  Element type = Element::kF64;
  Few<Stride> strides;
  DimId padded = kNone;  ///< a store may write whole vectors along it

  Stride stride(DimId dim) const;
};

/// One copy of a nest's body.
class Cursor {
 public:
  virtual ~Cursor() = default;
  virtual Block& block() = 0;
  /// Reads an access at this copy's position, `offset` bytes further on.
  virtual Var load(int access, Bytes offset = 0) = 0;
  virtual void store(int access, Var value) = 0;
};

struct Nest {
  struct Range {
    DimId dim = kNone;
    std::int64_t extent = 1;
    bool reduced = false;
  };
  enum class Kind {
    kMap,         ///< the body stores what it wants
    kReduce,      ///< the body's values are combined over the reduced ranges and stored to `result`
    kAccumulate,  ///< the same, and combined with what `result` holds
    kScan,        ///< every running combination is stored
  };
  Kind kind = Kind::kMap;
  Few<Range> ranges;  ///< outermost first
  DimId vector = kNone;
  bool vector_outermost = false;  ///< neighbours along the other ranges share loads
  std::vector<Access> accesses;
  Combine combine = Combine::kSum;
  int result = kNone;
  int unroll = 8;
  std::function<Var(Cursor&)> body;
};

void emit_nest(Code& code, const Nest& nest, const CpeConfig& cpe, Scratch& scratch);

/// Sets `bytes` of LDM, a whole number of vectors, to `value`.
void emit_fill(Code& code, Bytes base, Bytes bytes, double value, const CpeConfig& cpe, Scratch& scratch);

Var combine_values(Block& block, Combine combine, Var a, Var b);

}  // namespace swsim::compiler
