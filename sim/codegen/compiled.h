// A program for the chip with what the host knows about it, whether the compiler or a workload wrote it.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "models/config/config.h"
#include "models/trace/host_memory.h"
#include "models/trace/program.h"
#include "sim/graph/tensor.h"

namespace swsim {

enum class Fusion { kNone, kOperator, kPrimitive };

/// One entry of a schedule file: nodes that run as one kernel, and some or all of its tile.
struct ScheduledGroup {
  std::vector<std::string> nodes;
  std::map<std::string, std::int64_t> tile;
  std::string place;  ///< file and line, for messages
};

struct CompileOptions {
  Fusion fusion = Fusion::kPrimitive;
  std::vector<std::string> cuts;  ///< tensors never to fuse across
  std::vector<ScheduledGroup> schedule;
  int jobs = 1;  ///< of the host's cores; the program is the same with any number
};

/// What the compiler knows about one launch.
struct KernelReport {
  std::vector<std::string> nodes;
  std::vector<std::string> ops;              ///< one for each node
  std::map<std::string, std::int64_t> tile;  ///< as a schedule file takes it
  std::int64_t macs = 0;
  Cycles predicted_cycles = 0;
  Bytes ldm_bytes = 0;
  std::string bound;                 ///< "compute", "memory" or "launch"
  std::vector<std::string> reasons;  ///< why it was fused and tiled so
  std::string phase;                 ///< in a training step, that of its last node
};

/// A tensor that goes through main memory between two kernels.
struct Boundary {
  std::string tensor;
  std::string producer;  ///< a node
  std::string consumer;  ///< a node
  std::string reason;
};

struct Compiled {
  Program program;
  std::vector<KernelReport> kernels;  ///< one for each launch
  std::vector<Boundary> boundaries;
  std::vector<ScheduledGroup> schedule;  ///< compiling with it gives the same program
  std::vector<std::string> folded;       ///< nodes that were folded into another node's weights
  /// The host's untimed work for a run that moves data: packs inputs and weights, and unpacks the outputs.
  std::function<void(HostMemory&)> pack;
  std::function<std::vector<Tensor>(const HostMemory&)> unpack;
  std::optional<Bytes> memory_peak_bytes;  ///< the most that is live at once; by default, all arrays
};

}  // namespace swsim
