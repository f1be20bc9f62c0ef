// These take the place of libc's clocks, and of its functions that wait: a thread that really waited would
// never give the others their turn.
#include <sched.h>
#include <sys/time.h>
#include <unistd.h>

#include <cerrno>
#include <cmath>
#include <ctime>

#include "sim/athread/runtime/host.h"

namespace swsim::athread {
namespace {

/// Every program starts on 20 June 2016, when TaihuLight was announced.
constexpr std::time_t kEpoch = 1'466'380'800;
constexpr std::int64_t kGiga = 1'000'000'000;

std::int64_t elapsed_nanoseconds() {
  if (Host::instance == nullptr) return 0;
  return std::llround(static_cast<double>(Host::instance->read_clock()) * kGiga /
                      Host::instance->config().clock);
}

Cycles cycles_in(double seconds) {
  return static_cast<Cycles>(std::clamp(std::ceil(seconds * Host::instance->config().clock), 0.0, 1e15));
}

Cycles deadline_of(const timespec& time) {
  return cycles_in(static_cast<double>(time.tv_sec - kEpoch) + static_cast<double>(time.tv_nsec) / kGiga);
}

int pause_for(double seconds) {
  if (Host::instance == nullptr) return 0;
  Threads& threads = Host::instance->threads();
  threads.wait(nullptr, threads.now() + cycles_in(seconds));
  return 0;
}

/// Repeats an attempt each time that `key` is released.
template <class Attempt>
int acquire(const void* key, Attempt attempt) {
  int error = 0;
  while ((error = attempt()) == EBUSY) Host::instance->threads().wait(key);
  return error;
}

int release(const void* key, int error) {
  if (Host::instance != nullptr) Host::instance->threads().release(key);
  return error;
}

int wait_for_signal(pthread_cond_t* condition, pthread_mutex_t* mutex, Cycles deadline) {
  pthread_mutex_unlock(mutex);
  const bool signalled = Host::instance->threads().wait(condition, deadline);
  pthread_mutex_lock(mutex);
  return signalled ? 0 : ETIMEDOUT;
}

/// It lies in the place of libc's own.
struct Barrier {
  unsigned count = 0;
  unsigned arrived = 0;
};

}  // namespace

extern "C" {

int clock_gettime(clockid_t clock, timespec* time) noexcept {
  const std::int64_t elapsed = elapsed_nanoseconds();
  const bool from_start = clock == CLOCK_PROCESS_CPUTIME_ID || clock == CLOCK_THREAD_CPUTIME_ID;
  *time = {(from_start ? 0 : kEpoch) + elapsed / kGiga, elapsed % kGiga};
  return 0;
}

int gettimeofday(timeval* time, void* /*zone*/) noexcept {
  const std::int64_t elapsed = elapsed_nanoseconds();
  *time = {kEpoch + elapsed / kGiga, elapsed % kGiga / 1000};
  return 0;
}

std::clock_t clock() noexcept {
  return elapsed_nanoseconds() / (kGiga / CLOCKS_PER_SEC);
}

std::time_t time(std::time_t* copy) noexcept {
  const std::time_t now = kEpoch + elapsed_nanoseconds() / kGiga;
  if (copy != nullptr) *copy = now;
  return now;
}

unsigned sleep(unsigned seconds) {
  return pause_for(seconds);
}

int usleep(useconds_t microseconds) {
  return pause_for(microseconds * 1e-6);
}

int nanosleep(const timespec* time, timespec* /*left*/) {
  return pause_for(static_cast<double>(time->tv_sec) + static_cast<double>(time->tv_nsec) / kGiga);
}

int sched_yield() noexcept {
  return pause_for(0);
}

int pthread_create(pthread_t* handle, const pthread_attr_t* attributes, void* (*body)(void*),
                   void* argument) noexcept {
  return Host::guard([&](Host& host) {
    return host.threads().create(handle, attributes, body, argument, host.stack_bytes());
  });
}

int pthread_join(pthread_t handle, void** result) {
  return Host::instance->threads().join(handle, result);
}

int pthread_mutex_lock(pthread_mutex_t* mutex) noexcept {
  return acquire(mutex, [&] { return pthread_mutex_trylock(mutex); });
}

int pthread_mutex_unlock(pthread_mutex_t* mutex) noexcept {
  return release(mutex, SWSIM_REAL(pthread_mutex_unlock)(mutex));
}

int pthread_spin_lock(pthread_spinlock_t* lock) noexcept {
  return acquire(const_cast<int*>(lock), [&] { return pthread_spin_trylock(lock); });
}

int pthread_spin_unlock(pthread_spinlock_t* lock) noexcept {
  return release(const_cast<int*>(lock), SWSIM_REAL(pthread_spin_unlock)(lock));
}

int pthread_rwlock_rdlock(pthread_rwlock_t* lock) noexcept {
  return acquire(lock, [&] { return pthread_rwlock_tryrdlock(lock); });
}

int pthread_rwlock_wrlock(pthread_rwlock_t* lock) noexcept {
  return acquire(lock, [&] { return pthread_rwlock_trywrlock(lock); });
}

int pthread_rwlock_unlock(pthread_rwlock_t* lock) noexcept {
  return release(lock, SWSIM_REAL(pthread_rwlock_unlock)(lock));
}

int sem_wait(sem_t* semaphore) {
  return acquire(semaphore, [&] { return sem_trywait(semaphore) == 0 ? 0 : errno == EAGAIN ? EBUSY : -1; });
}

int sem_post(sem_t* semaphore) noexcept {
  return release(semaphore, SWSIM_REAL(sem_post)(semaphore));
}

int pthread_cond_wait(pthread_cond_t* condition, pthread_mutex_t* mutex) {
  return wait_for_signal(condition, mutex, kNever);
}

int pthread_cond_timedwait(pthread_cond_t* condition, pthread_mutex_t* mutex, const timespec* deadline) {
  return wait_for_signal(condition, mutex, deadline_of(*deadline));
}

int pthread_cond_clockwait(pthread_cond_t* condition, pthread_mutex_t* mutex, clockid_t /*clock*/,
                           const timespec* deadline) {
  return wait_for_signal(condition, mutex, deadline_of(*deadline));
}

/// POSIX lets it wake more than one.
int pthread_cond_signal(pthread_cond_t* condition) noexcept {
  return release(condition, 0);
}

int pthread_cond_broadcast(pthread_cond_t* condition) noexcept {
  return release(condition, 0);
}

int pthread_barrier_init(pthread_barrier_t* barrier, const pthread_barrierattr_t* /*attributes*/,
                         unsigned count) noexcept {
  new (barrier) Barrier{count};
  return count > 0 ? 0 : EINVAL;
}

int pthread_barrier_destroy(pthread_barrier_t* /*barrier*/) noexcept {
  return 0;
}

int pthread_barrier_wait(pthread_barrier_t* barrier) noexcept {
  Threads& threads = Host::instance->threads();
  Barrier& own = *reinterpret_cast<Barrier*>(barrier);
  threads.catch_up();
  if (++own.arrived < own.count) {
    threads.wait(barrier);
    return 0;
  }
  own.arrived = 0;
  return release(barrier, PTHREAD_BARRIER_SERIAL_THREAD);
}

}  // extern "C"

}  // namespace swsim::athread
