// swDNN's mesh GEMM: C[M x N] += A[M x K] W[K x N], in FP64, with each matrix cut over a square mesh. In
// round j, column j broadcasts its A along the rows and row j its W along the columns.
#pragma once

#include "models/config/config.h"
#include "models/trace/assembler.h"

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

/// The caller puts the LDM addresses of A, W and C in these. The GEMM keeps only kKept.
inline constexpr Reg kPointerA = 29;
inline constexpr Reg kPointerW = 30;
inline constexpr Reg kPointerC = 31;
inline constexpr Reg kKept = 25;

/// Every CPE of the core group must run this together. It uses the 8 bytes of LDM at `scratch`.
void emit_mesh_gemm(Assembler& code, const Config& config, MicroKernel kernel, const GemmShare& share,
                    Bytes scratch);

}  // namespace swsim::swdnn
