// The host's threads on the virtual clock. One runs at a time, always the one that is earliest, so a program
// does the same in every run.
#pragma once

#include <dlfcn.h>
#include <pthread.h>
#include <semaphore.h>

#include <deque>
#include <functional>
#include <span>

#include "models/base/units.h"
#include "models/mesh/fifo.h"

/// libc's function, where the runtime has one of the same name.
#define SWSIM_REAL(name)                                                                    \
  ([] {                                                                                     \
    static auto* const real = reinterpret_cast<decltype(&::name)>(dlsym(RTLD_NEXT, #name)); \
    return real;                                                                            \
  }())

namespace swsim::athread {

using cores::kNever;

struct HostThread {
  static constexpr int kNoGroup = -1;

  Cycles clock = 0;
  Cycles due = 0;                ///< when it goes on, or kNever
  const void* awaits = nullptr;  ///< what may wake it sooner
  bool ended = false;
  int group = kNoGroup;  ///< whose CPEs it drives
  pthread_t handle{};
  std::span<std::byte> stack;
  sem_t turn{};
};

class Threads {
 public:
  struct Surroundings {
    /// Runs the chip up to a time. Returns true if it stopped sooner, and may have woken a thread.
    std::function<bool(Cycles)> run_chip;
    /// Every thread waits, and the chip has nothing to do. Does not return.
    std::function<void()> stuck;
  };

  /// `work` counts the running thread's instructions.
  Threads(long& work, double cycles_per_instruction, Surroundings surroundings);

  HostThread& current() { return *current_; }
  const std::deque<HostThread>& all() const { return threads_; }
  /// `now` moves the counted work to the thread's clock, and `peek` leaves it.
  Cycles now();
  Cycles peek() const;
  /// When the first of the others goes on.
  Cycles next_other() const;

  /// Returns once the chip and the other threads have come as far as this one.
  void catch_up() { wait(nullptr, now()); }
  /// Returns true once `wake` is called for `key`, or false at the deadline.
  bool wait(const void* key, Cycles deadline = kNever);
  void wake(const void* key, Cycles time);
  /// Wakes them now. The simulator's own libraries unlock mutexes too, so it changes nothing unless one
  /// waits.
  void release(const void* key);

  /// As pthread_create and pthread_join.
  int create(pthread_t* handle, const pthread_attr_t* attributes, void* (*body)(void*), void* argument,
             std::size_t least_stack);
  int join(pthread_t handle, void** result);
  /// The running thread runs no more of the program's code.
  void end();

 private:
  /// Returns whether the turn has gone to another thread.
  bool pass_turn();

  long& work_;
  double cycles_per_instruction_;
  Surroundings surroundings_;
  std::deque<HostThread> threads_;
  std::vector<HostThread*> alive_;
  HostThread* current_;
};

}  // namespace swsim::athread
