// A core: registers, scoreboard, the two pipes and the LDM. It runs ahead in its own time until it needs
// something from another unit. The MPE runs its code on one too.
#pragma once

#include <optional>
#include <string>

#include "models/cpe/decode.h"
#include "models/cpe/footprint.h"
#include "models/cpe/ldm.h"
#include "models/cpe/main_memory.h"
#include "models/cpe/pipeline.h"
#include "models/mesh/register_bus.h"
#include "models/trace/validate.h"

namespace swsim::cores {

class Cpe;

/// A loop that `fast` mode finds to be longer, over three hours at 1.45 GHz, counts as endless.
inline constexpr Cycles kLongestLoop = Cycles{1} << 44;

/// One launch, as its cores see it.
struct Job {
  const Program* program = nullptr;
  const Kernel* kernel = nullptr;
  const MainMemory* memory = nullptr;
  std::vector<Op> ops;
  bool computes_vectors = false;
  /// For each instruction, whether a core stops with kAtLoop before it enters a loop there.
  std::vector<std::uint8_t> stops_at;
  /// Work done in loops that are made of branches and have not ended, by all cores. See Cpe::spend.
  std::int64_t open_work = 0;
  /// What the launch has cost the host so far, in interpreted instructions or their equal. It tells `fast`
  /// mode how much it can afford to look at.
  std::int64_t effort = 0;
  bool left_out_iterations = false;
};

/// What a core asks of its surroundings.
class CorePort {
 public:
  /// When the core may go on after a direct access, and when a loaded value is ready.
  struct Completion {
    Cycles resume = 0;
    Cycles ready = 0;
  };

  virtual ~CorePort() = default;
  /// The reply comes through Cpe::finish_request and Ldm::answer.
  virtual void request(const DmaRequest& request, const Transfer& transfer) = 0;
  /// Returns nothing if the answer comes later, through Cpe::finish_access.
  virtual std::optional<Completion> access(const DirectAccess& access) = 0;
  /// The core is at the start or the end of a long stall.
  virtual void sample(const Cpe& cpe) = 0;
};

/// Why a core stopped running.
enum class Stop : std::uint8_t {
  kBus,       ///< until a bus wakes it: for an item, for room or for a barrier
  kReply,     ///< until it hears of a DMA reply
  kAccess,    ///< until its direct access is answered
  kClock,     ///< until the rest of the chip has reached `wake_time`
  kAtLoop,    ///< before a loop of Job::stops_at; call enter_loop
  kLoopTurn,  ///< between two iterations of a watched loop
  kLoopExit,  ///< after a watched loop
  kFinished,
};

/// The part of a core that `fast` mode saves and restores.
struct CoreState {
  struct Loop {
    const Op* op = nullptr;
    std::int64_t count = 0;
    std::int64_t open_work = 0;  ///< the core's, on entry
    bool watched = false;
  };

  const Op* pc = nullptr;
  Pipeline pipeline;
  Cycles divider = 0;  ///< when it can take the next instruction
  Counters counters;
  std::array<Cycles, kDecodedRegisters> ready{};
  Integers integers{};
  int depth = 0;
  std::array<Loop, kMaxLoopDepth> loops;
};

class Cpe {
 public:
  struct Position {
    int group = 0;
    int row = 0;
    int column = 0;
  };

  /// The buses are null for the MPE's core.
  Cpe(const Config& config, Position position, CorePort& port, RegisterBus* row_bus, RegisterBus* column_bus);

  void start(Job& job, Cycles time);
  /// Runs as far as it can. Every reply up to cycle `chip_time` is known. Throws SimulationFault.
  Stop run(Cycles chip_time);

  /// The oldest unanswered request of this core leaves its queue at `time`.
  void finish_request(Cycles time);
  void finish_access(Cycles time);

  /// Answers kAtLoop. A watched loop stops the core after each iteration.
  void enter_loop(bool watched) { entry_ = watched ? Entry::kWatched : Entry::kPlain; }
  /// Notes what the code does in `footprint`, or stops doing so. Meanwhile the core ignores Job::stops_at and
  /// watches steady loops by itself.
  void record(Footprint* footprint) { footprint_ = footprint; }

  int index() const { return index_; }  ///< in the core group
  const Position& position() const { return position_; }
  CoreState& state() { return state_; }
  const CoreState& state() const { return state_; }
  Ldm& ldm() { return ldm_; }
  Cycles elapsed() const { return state_.pipeline.elapsed(); }
  Cycles wake_time() const { return wake_time_; }
  /// No put of this core comes before this cycle.
  Cycles quiet_until(int bus) const {
    return std::max(state_.pipeline.now, state_.pipeline.p1) + state_.pc->quiet[bus];
  }

  /// What a stopped core waits for, in words.
  std::string describe_wait() const;
  std::string name() const;
  /// Where an instruction of the running kernel is.
  std::string place(const Op& op) const;
  [[noreturn]] void fault(const Op& op, const std::string& cause) const;
  /// Faults if the innermost loop is going to take `cycles`, and that is endless.
  void check_length(double cycles) const;

 private:
  template <int kLanes, bool kData, bool kRecords>
  friend class Interpreter;
  enum class Entry : std::uint8_t { kAsk, kPlain, kWatched };

  /// Runs the instructions that need only this core and its buses. Returns nothing at any other.
  std::optional<Stop> interpret();
  std::optional<Stop> barrier(const Op& op);
  std::optional<Stop> dma(const Op& op);
  std::optional<Stop> dma_wait(const Op& op);
  std::optional<Stop> direct(const Op& op);

  DmaRequest checked_request(const Op& op, const DmaOperands& operands, Bytes buffer);
  void complete_access(const CorePort::Completion& completion);
  Bytes reply_word(const Op& op) const;
  void stall(Counters::Index cause, Cycles until);
  void retire();

  void check_access(const Op& op, Bytes address, bool write, Cycles time) const;
  void check_clash(const Op& op, Bytes begin, Bytes end, bool write, Cycles time) const;
  [[noreturn]] void fault_bounds(const Op& op, Bytes address, Bytes size) const;
  [[noreturn]] void fault_target(const Op& op, std::int64_t target) const;
  [[noreturn]] void fault_count(const Op& op, std::int64_t count) const;
  bool reply_is_current(Bytes address, Cycles time);
  void spend(const Op& branch);

  CoreState state_;
  std::array<BusPort*, 2> bus_ports_{};
  std::array<RegisterBus*, 2> buses_;
  Job* job_ = nullptr;
  Footprint* footprint_ = nullptr;
  Entry entry_ = Entry::kAsk;
  bool in_barrier_ = false;
  std::int64_t open_work_ = 0;
  std::int64_t reported_work_ = 0;
  Ldm ldm_;

  const Config& config_;
  Position position_;
  int index_;
  CorePort& port_;
  std::vector<double> vectors_;
  Cycles chip_time_ = 0;
  Cycles wake_time_ = 0;
  std::vector<Cycles> queue_;  ///< a ring: when each of the last requests leaves the DMA queue
  std::int64_t requests_ = 0;
  std::int64_t replies_ = 0;
  const MainMemory::Extent* accessed_ = nullptr;  ///< by the last direct access
};

}  // namespace swsim::cores
