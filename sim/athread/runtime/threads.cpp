#include "sim/athread/runtime/threads.h"

#include <algorithm>
#include <cerrno>
#include <cmath>
#include <memory>

#include "sim/athread/runtime/heap.h"

namespace swsim::athread {
namespace {

void await_turn(HostThread& thread) {
  while (SWSIM_REAL(sem_wait)(&thread.turn) != 0) {
  }
}

struct ThreadStart {
  Threads* threads = nullptr;
  HostThread* thread = nullptr;
  void* (*body)(void*) = nullptr;
  void* argument = nullptr;
};

void* run_thread(void* pointer) {
  const ThreadStart start = *std::unique_ptr<ThreadStart>(static_cast<ThreadStart*>(pointer));
  await_turn(*start.thread);
  // The first thread_local is destroyed last, and after pthread_exit too.
  static thread_local const std::unique_ptr<Threads, void (*)(Threads*)> ending(
      start.threads, [](Threads* threads) { threads->end(); });
  return start.body(start.argument);
}

}  // namespace

Threads::Threads(long& work, double cycles_per_instruction, Surroundings surroundings)
    : work_(work),
      cycles_per_instruction_(cycles_per_instruction),
      surroundings_(std::move(surroundings)),
      current_(&threads_.emplace_back()) {
  current_->group = 0;
  current_->handle = pthread_self();
  sem_init(&current_->turn, 0, 0);
  alive_.push_back(current_);
}

Cycles Threads::now() {
  current_->clock = peek();
  work_ = 0;
  return current_->clock;
}

Cycles Threads::peek() const {
  return current_->clock +
         static_cast<Cycles>(std::ceil(static_cast<double>(work_) * cycles_per_instruction_));
}

Cycles Threads::next_other() const {
  Cycles next = kNever;
  for (const HostThread* thread : alive_) next = std::min(next, thread == current_ ? kNever : thread->due);
  return next;
}

bool Threads::wait(const void* key, Cycles deadline) {
  HostThread& self = *current_;
  self.due = std::max(deadline, now());
  self.awaits = key;
  if (pass_turn()) await_turn(self);
  return std::exchange(self.awaits, nullptr) == nullptr;
}

void Threads::wake(const void* key, Cycles time) {
  for (HostThread* thread : alive_) {
    if (thread->awaits != key || time > thread->due) continue;
    thread->due = std::max(thread->clock, time);
    thread->awaits = nullptr;
  }
}

void Threads::release(const void* key) {
  if (std::ranges::find(alive_, key, &HostThread::awaits) != alive_.end()) wake(key, now());
}

bool Threads::pass_turn() {
  HostThread* next = nullptr;
  do {
    next = *std::ranges::min_element(alive_, {}, &HostThread::due);
  } while (surroundings_.run_chip(next->due));
  if (next->due == kNever) surroundings_.stuck();
  next->clock = next->due;
  if (std::exchange(current_, next) == next) return false;
  SWSIM_REAL(sem_post)(&next->turn);
  return true;
}

void Threads::end() {
  current_->ended = true;
  wake(current_, now());
  std::erase(alive_, current_);
  if (!alive_.empty()) pass_turn();
}

int Threads::create(pthread_t* handle, const pthread_attr_t* attributes, void* (*body)(void*), void* argument,
                    std::size_t least_stack) {
  std::size_t stack_bytes = 0;
  int detached = PTHREAD_CREATE_JOINABLE;
  if (attributes != nullptr) {
    pthread_attr_getstacksize(attributes, &stack_bytes);
    pthread_attr_getdetachstate(attributes, &detached);
  }
  HostThread& thread = threads_.emplace_back();
  thread.clock = thread.due = now();
  thread.stack = take_stack(std::max(stack_bytes, least_stack));
  sem_init(&thread.turn, 0, 0);
  pthread_attr_t own;
  pthread_attr_init(&own);
  pthread_attr_setstack(&own, thread.stack.data(), thread.stack.size());
  pthread_attr_setdetachstate(&own, detached);
  const int error = SWSIM_REAL(pthread_create)(&thread.handle, &own, run_thread,
                                               new ThreadStart{this, &thread, body, argument});
  pthread_attr_destroy(&own);
  thread.ended = error != 0;
  if (error == 0) alive_.push_back(&thread);
  *handle = thread.handle;
  return error;
}

int Threads::join(pthread_t handle, void** result) {
  // A handle is used again with its stack.
  const auto found = std::find_if(threads_.rbegin(), threads_.rend(), [&](const HostThread& thread) {
    return pthread_equal(thread.handle, handle) != 0;
  });
  if (found == threads_.rend()) return ESRCH;
  HostThread& thread = *found;
  while (!thread.ended) wait(&thread);
  wait(nullptr, thread.clock);
  const int error = SWSIM_REAL(pthread_join)(handle, result);
  if (error == 0) return_stack(thread.stack);
  return error;
}

}  // namespace swsim::athread
