#pragma once

#include <cstdint>
#include <vector>

#include "models/cpe/decode.h"
#include "models/cpe/main_memory.h"
#include "models/cpe/product_runs.h"
#include "models/cpe/supervisor.h"

namespace swsim::cores {

/// One launch, as its cores see it.
struct Job {
  const Program* program = nullptr;
  const Kernel* kernel = nullptr;
  MainMemory* memory = nullptr;
  std::vector<Address> arguments;
  DecodedKernel code;
  bool moves_data = false;        ///< every value is computed, so none is in doubt
  bool computes_vectors = false;  ///< so are those of an `indices` kernel, as far as their sources are known
  bool warm = false;              ///< the instruction caches hold the kernel
  /// It moves data, no instruction takes time, and its bus ports are UntimedPorts.
  bool untimed = false;
  std::vector<ProductRun> product_runs;  ///< only then
  /// For each op, whether a core stops with kAtLoop before it enters a loop there.
  std::vector<std::uint8_t> stops_at;
  /// Work done in loops that have no note and have not ended, by all cores. See Core::spend.
  std::int64_t open_work = 0;
  /// What the launch has cost the host so far, in interpreted instructions or their equal. It tells `fast`
  /// mode how much it can afford to look at.
  std::int64_t effort = 0;
  bool counts_effort = false;
  bool sampled = false;  ///< for a timeline
  bool left_out_iterations = false;
  /// For a program on the host, which has both, moves data and has vectors of four lanes.
  Supervisor* supervisor = nullptr;
  Profile* profile = nullptr;
};

}  // namespace swsim::cores
