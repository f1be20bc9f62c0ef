// The MPEs: what the program's host code calls, and the record of what it spawned.
#pragma once

#include <memory>

#include "sim/athread/runtime/cpes.h"
#include "sim/athread/runtime/threads.h"

namespace swsim::athread {

class Host {
 public:
  /// Null until the program's first constructor has run.
  static inline Host* instance = nullptr;

  static void attach(const swsim_linked& linked);

  /// The program is C, and takes no exception: this reports one, and ends the program.
  template <class Body>
  static auto guard(Body body) noexcept {
    try {
      return body(*instance);
    } catch (...) {
      fail(std::current_exception());
    }
  }

  const Config& config() const { return session_.config; }
  Threads& threads() { return threads_; }
  std::size_t stack_bytes() const;
  /// Two readings never agree.
  Cycles read_clock();
  /// Before a volatile or atomic access, by which threads and CPEs may signal each other.
  void before_shared_read() {
    if (*linked_.host_work >= quiet_work_) share();
  }
  void before_shared_write() {
    before_shared_read();
    if (!written_) written_ = threads_.peek();
    stored_ = true;
  }
  /// Before a call, which lets a loop see a change in any variable.
  void keep_pace() {
    constexpr long kLongestLead = 1 << 18;
    if (*linked_.host_work < kLongestLead) return;
    threads_.catch_up();
    quiet_work_ = 0;
  }

  void initialise();
  void spawn(int first, int count, void* function, void* argument);
  void join();
  void halt();
  bool is_idle();
  int available_cpes() const;
  /// How many the next spawn starts.
  int& wanted_cpes() { return own_group().wanted; }
  void* ldm_variable(const volatile void* variable, int cpe, int group);

  void warn(const std::string& message);
  void end_normally();

 private:
  struct Group {
    bool initialised = false;
    bool halted = false;
    int wanted = 0;
    std::string function;      ///< of the spawn that is running
    std::vector<bool> called;  ///< its CPEs
    Cycles joined = 0;         ///< when the last one ended
  };

  explicit Host(const swsim_linked& linked);
  [[noreturn]] static void fail(const std::exception_ptr& error);
  Cpes& cpes();
  int own_number();
  Group& own_group() { return groups_[own_number()]; }
  bool chip_is_running();
  bool run_chip(Cycles limit);
  void report_stuck();
  void record(std::vector<HostedChip::Spawn> spawns, bool whole);
  void share();
  /// Leaves the record for `swsim athread`, once.
  void finish();

  const swsim_linked& linked_;
  Session session_;
  Submission submission_;
  pid_t process_;
  Threads threads_;
  std::unique_ptr<Cpes> cpes_;
  std::vector<Group> groups_;
  Record record_;
  std::int64_t spans_left_ = session_.timeline_spans;
  bool finished_ = false;
  long quiet_work_ = 0;                ///< the work until which a shared read can see nothing new
  std::optional<Cycles> written_;      ///< when the host wrote something that CPEs may poll
  std::optional<Cycles> spins_since_;  ///< the host has only polled since then, and the CPEs were stuck
  Cycles last_read_ = 0;
  bool stored_ = false;  ///< since then, to a volatile or atomic variable
};

}  // namespace swsim::athread
