// Runs a trace on a chip. No SystemC type appears here.
#pragma once

#include <array>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "models/base/error.h"
#include "models/chip/replacements.h"
#include "models/config/config.h"
#include "models/dma/requests.h"
#include "models/statistics/registry.h"
#include "models/trace/host_memory.h"
#include "models/trace/program.h"

namespace swsim {

enum class Mode { kFast, kExact };

/// Where a CPE's cycle went.
enum class Cause {
  kCompute,     ///< a floating or vector operation issued on P0
  kOverhead,    ///< only other instructions issued: loads, stores, integers, branches
  kDependency,  ///< stalled on an operand or a busy pipe
  kBus,         ///< stalled on a register bus
  kBarrier,
  kDma,     ///< waiting for a reply, for room in the request queue, or for the LDM that DMA holds
  kMemory,  ///< waiting for a direct access
  kMpe,     ///< the MPE did serial work
  kIdle,    ///< finished, or not started, while others ran
  kLaunch,  ///< launch and join
  kFetch,   ///< waiting for instructions
};
inline constexpr std::array<std::string_view, 11> kCauseNames = {
    "compute", "overhead", "dependency", "bus", "barrier", "dma", "memory", "mpe", "idle", "launch", "fetch"};

/// Mean cycles per CPE of the chip, by Cause.
using Breakdown = std::array<Cycles, kCauseNames.size()>;

/// A stretch of one track of the timeline, in cycles from the start of its launch.
struct Span {
  enum class Track { kCpe, kDma, kMemory };
  Track track = Track::kCpe;
  int unit = 0;  ///< the CPE's index on the chip, or the core group
  Cycles start = 0;
  Cycles cycles = 0;
  Cause cause = Cause::kCompute;  ///< kCpe: what took most of it
  Bytes bytes = 0;                ///< kDma, kMemory: moved in it
  bool extrapolated = false;      ///< stands for iterations that `fast` left out
};

struct LaunchResult {
  Cycles cycles = 0;
  Breakdown breakdown{};  ///< sums to `cycles`
  std::int64_t instructions = 0;
  Bytes dram_read_bytes = 0;
  Bytes dram_write_bytes = 0;
  Bytes ldm_peak_bytes = 0;            ///< up to the highest byte that any CPE used
  std::vector<Cycles> compute_cycles;  ///< for each CPE of the chip, by group, row and column
  std::vector<Span> timeline;          ///< if asked for
  Statistics statistics;
  bool reused =
      false;  ///< `fast` mode did not simulate it, but took all this from a launch of the same shape
  /// The estimated variance of `cycles` about exact mode's; and its share of the variance of the program's
  /// sum, which is larger where launches share an error.
  double variance = 0;
  double variance_in_sum = 0;
};

struct SimulationOptions {
  Mode mode = Mode::kFast;
  /// Move real data, from and to this memory. The cycles are those of the same run without data.
  HostMemory* data = nullptr;
  /// Roughly the most spans to record over the whole run; 0 for no timeline.
  std::int64_t timeline_spans = 0;
  /// Called in the calling process with the share of the run that is done.
  std::function<void(double)> progress;
  /// For simulate(). A Chip takes its own when it is made.
  Replacements replacements;
  /// Takes every DRAM transaction, with cycles from the start of the program, and implies `exact` mode.
  /// simulate() calls it in its child process, so it should write to a descriptor.
  MemoryTrace memory_trace;
  /// Where a timing run lacks a value, simulate() starts again in `exact` mode with data. It first calls
  /// this, which may throw instead. The memory is null if `data` serves; otherwise it has the arrays'
  /// `contents`.
  std::function<void(const UncomputedValue&, HostMemory*)> before_rerun;
  /// simulate() runs launches in up to so many processes at once. The results are the same with any number.
  int jobs = 1;
  /// A promise that barriers, replies and bus items alone order what the CPEs do, so that the data does not
  /// depend on who comes first. `fast` mode then moves it without timing, several times as quickly.
  bool untimed_data = false;
  /// `fast` mode looks at more of a steady loop in a launch that takes most of the program's time, whose
  /// error does not average out with others. That costs up to a second.
  bool refine = false;
};

/// Simulates from reset, in a child process because SystemC elaborates only once. One result a launch.
/// Throws InputError for a malformed program and SimulationFault for one that faults.
std::vector<LaunchResult> simulate(const Config& config, const Program& program,
                                   const SimulationOptions& options = {});

/// The full names of the SystemC modules of a chip called `chip`, each before those inside it.
std::vector<std::string> module_names(const Config& config, const Replacements& replacements = {});

}  // namespace swsim
