// athread.h, and what sw5cc adds to the host's code.
#include <bit>

#include "sim/athread/runtime/host.h"

namespace swsim::athread {

extern "C" {

int athread_init() {
  Host::guard([](Host& host) { host.initialise(); });
  return 0;
}

int __real_athread_spawn(void* function, void* argument) {
  Host::guard([&](Host& host) { host.spawn(0, host.wanted_cpes(), function, argument); });
  return 0;
}

int __real_athread_spawn_group(unsigned long mask, void* function, void* argument) {
  if (mask == 0 || static_cast<int>(std::bit_width(mask)) > Host::instance->available_cpes()) return -1;
  for (; mask != 0; mask &= mask - 1)
    Host::guard([&](Host& host) { host.spawn(std::countr_zero(mask), 1, function, argument); });
  return 0;
}

int athread_join() {
  Host::guard([](Host& host) { host.join(); });
  return 0;
}

int athread_halt() {
  Host::guard([](Host& host) { host.halt(); });
  return 0;
}

int athread_get_max_threads() {
  return Host::instance->available_cpes();
}

int athread_get_num_threads() {
  return Host::guard([](Host& host) { return host.wanted_cpes(); });
}

int athread_set_num_threads(int count) {
  if (count < 1 || count > athread_get_max_threads()) return -1;
  Host::guard([&](Host& host) { host.wanted_cpes() = count; });
  return 0;
}

unsigned long athread_idle() {
  if (!Host::guard([](Host& host) { return host.is_idle(); })) return 0;
  return ~0UL >> std::max(64 - athread_get_max_threads(), 0);
}

int __real_athread_create(int id, void* function, void* argument) {
  if (id < 0 || id >= athread_get_max_threads()) return -1;
  Host::guard([&](Host& host) { host.spawn(id, 1, function, argument); });
  return 0;
}

int athread_wait(int id) {
  return id < 0 || id >= athread_get_max_threads() ? -1 : athread_join();
}

int athread_end(int id) {
  return athread_wait(id);
}

void* swsim_h2ldm(const volatile void* variable, int cpe, int group) {
  return Host::guard([&](Host& host) { return host.ldm_variable(variable, cpe, group); });
}

long swsim_rtc() {
  return Host::instance->read_clock();
}

void swsim_before_shared_read() {
  Host::guard([](Host& host) { host.before_shared_read(); });
}

void swsim_keep_pace() {
  Host::instance->keep_pace();
}

void swsim_before_shared_write() {
  Host::guard([](Host& host) { host.before_shared_write(); });
}

}  // extern "C"

}  // namespace swsim::athread
