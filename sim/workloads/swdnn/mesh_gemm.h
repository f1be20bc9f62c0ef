// swDNN's mesh GEMM: C[M x N] += A[M x K] W[K x N], in FP64, with each matrix cut over a square mesh. In
// round j, column j broadcasts its A along the rows and row j its W along the columns.
#pragma once

#include "models/config/config.h"
#include "sim/codegen/code.h"

namespace swsim::swdnn {

enum class MicroKernel {
  kReleased,  ///< swDNN's published code
  kTuned,     ///< the later hand schedule of Thesis p47
};

/// A register tile is this many vectors of M by this many values of N.
inline constexpr int kTile = 4;

/// One CPE's share. In LDM, A is [k][m], W is [n][k] and C is [n][m].
struct GemmShare {
  std::int64_t m = 0;  ///< a multiple of kTile vectors
  std::int64_t k = 0;
  std::int64_t n = 0;  ///< a multiple of kTile
};

/// In LDM. The GEMM uses the word at `scratch`.
struct GemmAddresses {
  codegen::Expr a;
  codegen::Expr w;
  codegen::Expr c;
  Bytes scratch = 0;
};

/// Every CPE of the core group must run this together. The caller may hold only one register.
void emit_mesh_gemm(codegen::Code& code, const Config& config, MicroKernel kernel, const GemmShare& share,
                    const GemmAddresses& addresses);

}  // namespace swsim::swdnn
