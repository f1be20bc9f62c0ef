// Programs that do what the programs measured on silicon did. Each is one launch, most on core group 0.
#pragma once

#include "models/config/config.h"
#include "models/trace/program.h"
#include "sim/codegen/dma.h"

namespace swsim {

/// CPEs repeat one blocking request, each on its own part of an array.
struct RequestProbe {
  bool put = false;
  int cpes = 0;  ///< taken column by column; 0 for all
  codegen::DmaShape request;
  Bytes between_cpes = 0;
  std::int64_t repeats = 1;
  int home = Array::kInterleaved;
};
Program request_probe(const Config& config, const RequestProbe& probe);

/// swCandle's copy in private memory: every CPE gets, waits, puts and waits, along a slice of its own.
Program copy_probe(const Config& config, const codegen::DmaShape& request, std::int64_t rounds);

/// Gets alone, on every core group, each from its own memory.
Program stream_probe(const Config& config, Bytes request, std::int64_t rounds);

/// swCaffe's FP32 ReLU, in place, with a scalar loop over each chunk.
Program relu_probe(const Config& config, std::int64_t elements);

/// The tuned mesh GEMM on operands that are already in LDM. Throws Infeasible at `place` if it does not fit.
Program ldm_gemm_probe(const Config& config, std::int64_t m, std::int64_t k, std::int64_t n,
                       const std::string& place);

/// The experiment of Thesis Fig. 3.6: get, compute and put, without double buffering.
struct OverlapProbe {
  enum class Coupling { kNone, kBarrier, kBroadcasts };

  /// The thesis does not give the count; its 12 ms of DMA is about this many chunks of 32 KiB.
  static constexpr std::int64_t kChunks = 80;

  Cycles compute = 0;  ///< FMAs for each chunk
  Coupling coupling = Coupling::kNone;
};
Program overlap_probe(const Config& config, const OverlapProbe& probe);

}  // namespace swsim
