// A core: registers, scoreboard, the two pipes and the instruction cache. It runs ahead in its own time until
// it needs something from another unit. Each Cpe module has one, and the MPE runs its code on one too.
#pragma once

#include <array>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "models/cpe/access.h"
#include "models/cpe/fetch.h"
#include "models/cpe/footprint.h"
#include "models/cpe/job.h"
#include "models/cpe/ldm_store.h"
#include "models/cpe/pipeline.h"
#include "models/isa/descriptor.h"
#include "models/mesh/bus_port.h"
#include "models/trace/validate.h"

namespace swsim::cores {

/// Over three hours at 1.45 GHz. The statistics of a much longer loop would not fit 64 bits.
inline constexpr Cycles kLongestLoop = Cycles{1} << 44;

/// How a finished transfer overlapped the pipeline's own use of the LDM.
struct LdmOverlap {
  double bytes = 0;    ///< that moved before the core came to look for the reply
  double density = 0;  ///< the share of that time's cycles in which the pipeline used the LDM
};

/// A word that a sleeping poll has read.
struct Watched {
  const std::byte* bytes = nullptr;
  Stored stored = Stored::kBits64;
  std::int64_t value = 0;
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
  /// Returns nothing if the answer comes later, through Core::finish_access.
  virtual std::optional<Completion> access(const DirectAccess& access) = 0;

  // The MPE has none of the rest.
  /// The reply comes through Core::finish_request and LdmStore::answer.
  virtual void request(const DmaRequest&, const Transfer&) {}
  virtual void enter_barrier(Bus, Cycles /*time*/, std::uint64_t /*mask*/) {}
  /// As LdmInterface has them.
  virtual Cycles ldm_delay(Bytes /*address*/, Bytes /*size*/, bool /*write*/, Cycles /*time*/) { return 0; }
  virtual Cycles ldm_conflicts(const LdmOverlap&) { return 0; }
  /// The core is at the start or the end of a long stall.
  virtual void sample() {}
};

/// Why a core stopped running.
enum class Stop : std::uint8_t {
  kNot,        ///< it goes on; Core::run never returns this
  kBus,        ///< until a bus wakes it: for an item, for room or for a barrier
  kReply,      ///< until it hears of a DMA reply
  kAccess,     ///< until its direct access is answered
  kClock,      ///< until the rest of the chip has reached `wake_time`
  kFetch,      ///< until no other CPE can fetch before `wake_time`; call grant_fetch
  kAtLoop,     ///< before a loop of Job::stops_at; call enter_loop
  kLoopTurn,   ///< between two iterations of a watched loop, or before its first round
  kLoopExit,   ///< after a watched loop
  kBlockTurn,  ///< between two iterations of a counted block, while it records
  kFinished,
};

/// How a core enters a noted loop.
enum class Entry : std::uint8_t {
  kAsk,  ///< it stops with kAtLoop if the job says so
  kPlain,
  kWatched,   ///< it stops after each iteration
  kAskLater,  ///< it asks again after one iteration, as if the rest were a loop of their own
};

/// The part of a core that `fast` mode saves and restores.
struct CoreState {
  struct Loop {
    const Op* op = nullptr;
    std::int64_t count = 0;
    std::int64_t iteration = 0;
    std::int64_t counter = 0;    ///< what the note promises that its register holds
    std::int64_t open_work = 0;  ///< the core's, on entry
    Entry entry = Entry::kPlain;

    /// Counts an iteration, whose closing branch is `taken` or not. Returns whether the note is true so far.
    bool turn(bool taken, const Registers& registers) {
      counter = wrapping_add(counter, op->detail);
      return taken == (++iteration < count) && registers[op->a] == counter;
    }
  };

  const Op* pc = nullptr;
  Pipeline pipeline;
  Cycles divider = 0;  ///< when it can take the next instruction
  std::array<Cycles, kDecodedRegisters> ready{};
  Registers registers;
  /// Without the code before `pc` (see DecodedKernel), so differences are true between equal places.
  Counters counters;
  int depth = 0;
  std::array<Loop, kMaxLoopDepth> loops;

  Loop& loop() { return loops[depth - 1]; }
  const Loop& loop() const { return loops[depth - 1]; }
};

class Core {
 public:
  struct Position {
    int group = 0;
    int row = 0;
    int column = 0;
  };

  /// All but the LDM are null for the MPE's core.
  struct Connections {
    LdmStore* ldm = nullptr;
    std::array<BusPort*, 2> buses{};
    SharedInstructionCache* shared_cache = nullptr;
  };

  Core(const Config& config, CorePort& port);
  void place(Position position);
  void connect(const Connections& connections);

  void start(Job& job, Cycles time);
  /// Runs as far as it can. Every reply up to cycle `chip_time` is known. Throws SimulationFault.
  Stop run(Cycles chip_time);
  /// Nothing more issues before `until`.
  void stall(const CoreStatistic& cause, Cycles until);

  /// The oldest unanswered request of this core leaves its queue at `time`.
  void finish_request(Cycles time);
  void finish_access(Cycles time);
  /// Counts a transfer that passes through this core's LDM.
  void expect(const Transfer& transfer);
  void grant_fetch() { fetch_granted_ = true; }

  // For a job with a supervisor.
  /// Once, before the first start: empties the LDM and the instruction cache.
  void load(Job& job);
  /// Before each spawn: it has done nothing, and does nothing unless it is started.
  void rest();
  void go_to(const Op& target);
  /// Something has written memory at `time`. Returns whether that ends this core's sleep in a poll.
  bool notice_write(Cycles time);
  bool is_watching() const { return !watched_.empty(); }

  /// Answers kAtLoop.
  void enter_loop(Entry entry) { entry_ = entry; }
  /// The iterations that the loop at `loop` is about to run. Faults if its note cannot be true.
  std::int64_t trips(const Op& loop) const;
  /// The iterations that the counted block which ends in `branch` has yet to run; 0 if it does not end so.
  std::int64_t trips_left(const Op& branch) const {
    const std::int64_t counter = state_.registers[branch.a];
    return counter == INT64_MIN || counter % branch.latency != 0 ? 0 : -counter / branch.latency;
  }
  /// While it records: runs the `integer_work` of a counted block so many times, in no time.
  void compute_integers(std::span<const Op* const> ops, std::int64_t times);
  /// Notes what the code does in `footprint`, or stops doing so. Meanwhile the core ignores Job::stops_at and
  /// watches steady loops by itself.
  void record(Footprint* footprint) { footprint_ = footprint; }
  /// See Job::effort.
  void add_effort(std::int64_t effort) { job_->effort += effort; }

  int index() const { return index_; }                                                ///< in the core group
  int number() const { return position_.group * config_.cpes_per_group() + index_; }  ///< on the chip
  const Position& position() const { return position_; }
  CoreState& state() { return state_; }
  const CoreState& state() const { return state_; }
  /// Everything that it has done since the launch began.
  Counters counts() const;
  /// CoreState::counters, brought up to date.
  const Counters& own_counts();
  const Job& job() const { return *job_; }
  LdmStore& ldm() const { return *ldm_; }
  const InstructionCache& cache() const { return cache_; }
  InstructionCache& cache() { return cache_; }
  SharedInstructionCache& shared_cache() const { return *shared_cache_; }
  std::int64_t line_of(const Op* op) const { return op->number >> line_shift_; }
  bool holds_instruction(std::int32_t number) const { return cache_.holds(number >> line_shift_); }
  Cycles elapsed() const { return state_.pipeline.elapsed(); }
  /// When a finished core and its last request had ended.
  Cycles end_time() const { return std::max(elapsed(), last_reply_); }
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
  /// Throws Infeasible if the innermost loop is going to take `cycles`, and that is past kLongestLoop.
  void check_length(double cycles) const;

 private:
  template <int kLanes, bool kData, bool kTracks, bool kRecords, bool kProfiles, bool kTimed>
  friend class Interpreter;

  /// What the interpreter leaves to the core at an instruction that it otherwise runs itself.
  enum class Errand : std::uint8_t { kNone, kFetch, kDirectAccess, kMeetReplies, kMeetTransfers };
  /// What check_access returns for an address in main memory.
  static constexpr Cycles kNotInLdm = -1;

  /// Runs the instructions that need only this core and its buses. Returns kNot at any other.
  Stop interpret();
  Stop step();
  void retire() {
    if (job_->profile != nullptr) ++job_->profile->entries[job_->code.index_of(state_.pc)].issues;
    ++state_.pc;
  }
  Cycles operands_ready(const Op& op) const;
  /// The value of a register that decides `what`.
  std::int64_t steering(const Op& op, Reg reg, const char* what) const;
  Address address_of(const Op& op) const { return wrapping_add(steering(op, op.a, "an address"), op.imm); }

  Stop fetch();
  Stop barrier(const Op& op);
  Stop read_control(const Op& op);
  void jump_indirectly(const Op& op);
  Stop end();

  // supervised.cpp
  const Op& site(const Op& op) const;
  /// Gives the profile the cycles that it does not have yet.
  void charge(const Op& op);
  Stop wait_for_chip();
  Stop visit(const Op& hook);
  /// Whether an access to [begin, end) may go ahead now. Warns if it comes before a reply that it needs.
  bool meet_transfers(const Op& op, Bytes begin, Bytes end, bool write);
  Stop meet_transfers(const Op& op);

  // requests.cpp
  Stop dma(const Op& op);
  DmaRequest checked_request(const Op& op, const DmaDescriptor& descriptor);
  Stop poll(const Op& op);
  Stop meet_replies(const Op& op);
  void see_reply(const Transfer* transfer);
  LdmUse ldm_use() const;

  // direct.cpp
  Stop direct(const Op& op);
  Stop submit_access(bool write, Cycles time);
  void complete_access(const CorePort::Completion& completion);
  void move_accessed_bytes(const Op& op);

  // faults.cpp
  /// When an access that could issue at `time` does, or kNotInLdm.
  Cycles check_access(const Op& op, const Piece& piece, bool write, Cycles time);
  void check_clash(const Op& op, Bytes begin, Bytes end, bool write, Cycles time) const;
  std::string describe_clash(const Transfer& transfer, Bytes begin, Bytes end, bool write) const;
  [[noreturn]] void fault_read_only(const Op& op, Address address) const;
  [[noreturn]] void fault_bounds(const Op& op, Bytes address, Bytes size) const;
  [[noreturn]] void fault_target(const Op& op, std::int64_t target) const;
  [[noreturn]] void fault_guess(const Op& op, Doubt doubt, const char* what) const;
  [[noreturn]] void fault_note(const Op& loop) const;
  void spend(const Op& branch);

  CoreState state_;
  LdmStore* ldm_ = nullptr;
  std::array<BusPort*, 2> bus_ports_{};
  Job* job_ = nullptr;
  Footprint* footprint_ = nullptr;
  Entry entry_ = Entry::kAsk;
  Errand errand_ = Errand::kNone;
  bool replies_met_ = false;    ///< the next access to a reply word may go ahead
  bool poll_settled_ = false;   ///< and so may the loads of the poll that is under way
  bool transfers_met_ = false;  ///< and the next access to a DMA buffer
  bool in_barrier_ = false;
  bool fetch_granted_ = false;
  int line_shift_;
  std::int64_t open_work_ = 0;
  std::int64_t reported_work_ = 0;
  InstructionCache cache_;

  const Config& config_;
  CorePort& port_;
  Position position_;
  int index_ = 0;
  SharedInstructionCache* shared_cache_ = nullptr;
  Cycles chip_time_ = 0;
  Cycles wake_time_ = 0;

  std::vector<Cycles> queue_;  ///< a ring: when each of the last requests leaves the DMA queue
  std::int64_t requests_ = 0;
  std::int64_t replies_ = 0;
  Cycles last_reply_ = 0;
  Cycles awaited_reply_ = 0;  ///< the latest that the poll under way has needed
  Bytes polled_word_ = 0;
  LdmUse last_poll_;
  std::vector<Watched> watched_;

  Counters received_;  ///< of other CPEs' broadcasts, which come at any point of this one's run

  MainMemory::Extent* accessed_ = nullptr;  ///< by the last direct access
  Piece piece_;                             ///< of that
  bool writing_back_ = false;               ///< an atomic has read its word

  Profile::Entry charged_;  ///< the pipeline's `now` and `active` when the profile was last told
};

}  // namespace swsim::cores
