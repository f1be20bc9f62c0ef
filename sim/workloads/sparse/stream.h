// McCalpin's STREAM kernels.
#pragma once

#include <optional>

#include "sim/codegen/compiled.h"
#include "sim/workloads/sparse/mapping.h"

namespace swsim::sparse {

enum class StreamKernel {
  kCopy,   ///< a = b
  kScale,  ///< a = 3 b
  kAdd,    ///< a = b + c
  kTriad,  ///< a = b + 3 c
};
inline constexpr std::array<std::string_view, 4> kStreamKernelNames = {"copy", "scale", "add", "triad"};

struct StreamSpec {
  StreamKernel kernel = StreamKernel::kTriad;
  std::int64_t elements = 0;
  MappingKind mapping = MappingKind::kDma;
  /// Whole vectors, or one element at a time as in the plain C loop. By default CPEs use vectors.
  std::optional<bool> simd;
  DataType dtype = DataType::kF64;
  /// With `dma`, CPEs take tiles in turn, so that they sweep through DRAM rows together.
  bool cyclic = false;
};

Compiled compile_stream(const Config& config, const StreamSpec& spec);

Tensor stream_reference(const StreamSpec& spec);

/// As STREAM counts them: each array once.
Bytes stream_bytes(const StreamSpec& spec);

}  // namespace swsim::sparse
