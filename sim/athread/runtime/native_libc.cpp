// The rest of libc on a CPE, and the LDM's allocator.
#include <fmt/core.h>

#include <cctype>
#include <cmath>
#include <cstdlib>
#include <cstring>

#include "sim/athread/runtime/cpes.h"
#include "sim/athread/runtime/heap.h"

namespace swsim::athread {
namespace {

void give_position(NativeCall& call, Address text, std::size_t position) {
  call.give(position == std::string::npos ? 0 : text + static_cast<Address>(position));
}

void give_order(NativeCall& call, int order) {
  call.give(std::clamp(order, -1, 1));
}

/// Sizes are unsigned, and the largest mean "no limit".
Bytes take_limit(NativeCall& call) {
  return static_cast<Bytes>(std::min<std::uint64_t>(call.take<std::uint64_t>(), INT64_MAX));
}

}  // namespace

SWSIM_NATIVE(ldm_malloc, kPlain) {
  const Bytes bytes = take_limit(call);
  const Address block = call.cpes().allocate(call.core(), bytes);
  if (block == 0) {
    call.warn(fmt::format("LDM overflow: ldm_malloc has no room for {} bytes, and returns NULL; {} are free",
                          bytes, call.cpes().allocatable(call.core())));
  }
  call.give(block);
}

SWSIM_NATIVE(ldm_free, kPlain) {
  const Address block = call.address();
  if (!call.cpes().release(call.core(), block, take_limit(call)) && block != 0)
    call.warn(fmt::format("ldm_free is given address {:#x}, where no block of ldm_malloc begins", block));
}

SWSIM_NATIVE(get_allocatable_size, kPlain) {
  call.give(call.cpes().allocatable(call.core()));
}

SWSIM_NATIVE(malloc, kShared) {
  call.give(std::bit_cast<Address>(heap_allocate(call.take<std::size_t>())));
}

SWSIM_NATIVE(calloc, kShared) {
  const Bytes count = take_limit(call);
  Bytes bytes = 0;
  const auto block = std::bit_cast<Address>(
      __builtin_mul_overflow(count, take_limit(call), &bytes) ? nullptr : heap_allocate(bytes));
  if (block != 0) std::memset(call.bytes(block, bytes, true), 0, bytes);
  call.give(block);
}

SWSIM_NATIVE(free, kShared) {
  const Address block = call.address();
  if (block == 0) return;
  if (!heap_holds(std::bit_cast<void*>(block)))
    call.fault(fmt::format("wild pointer: address {:#x} did not come from malloc", block));
  heap_free(std::bit_cast<void*>(block));
}

SWSIM_NATIVE(exit, kShared) {
  throw ProgramExit{call.take<int>()};
}

SWSIM_NATIVE(abort, kShared) {
  call.fault("it has called abort");
}

SWSIM_NATIVE(__assert_fail, kShared) {
  call.fault(fmt::format("the assertion '{}' has failed", call.text(call.address())));
}

SWSIM_NATIVE(rand, kShared) {
  call.give(std::rand());
}

SWSIM_NATIVE(srand, kShared) {
  std::srand(call.take<unsigned>());
}

SWSIM_NATIVE(usleep, kPlain) {
  call.spend(std::llround(call.take<unsigned>() * 1e-6 * call.cpes().config().clock));
  call.give(0);
}

SWSIM_NATIVE(abs, kPlain) {
  call.give(static_cast<int>(std::labs(call.take<int>())));
}

SWSIM_NATIVE(labs, kPlain) {
  const auto number = call.take<std::int64_t>();
  call.give(number < 0 ? cores::wrapping_subtract(0, number) : number);
}

SWSIM_NATIVE(llabs, kPlain) {
  native_labs(call);
}

SWSIM_NATIVE(atoi, kPlain) {
  call.give(static_cast<int>(std::strtol(call.text(call.address()).c_str(), nullptr, 10)));
}

SWSIM_NATIVE(atol, kPlain) {
  call.give(std::strtol(call.text(call.address()).c_str(), nullptr, 10));
}

SWSIM_NATIVE(atof, kPlain) {
  call.give(std::strtod(call.text(call.address()).c_str(), nullptr));
}

#define SWSIM_CHARACTER(name)                                    \
  SWSIM_NATIVE(name, kPlain) {                                   \
    call.give(std::name(std::clamp(call.take<int>(), -1, 255))); \
  }
// clang-format off
SWSIM_CHARACTER(isalpha) SWSIM_CHARACTER(isdigit) SWSIM_CHARACTER(isalnum) SWSIM_CHARACTER(isspace)
SWSIM_CHARACTER(isupper) SWSIM_CHARACTER(islower) SWSIM_CHARACTER(toupper) SWSIM_CHARACTER(tolower)

SWSIM_NATIVE(memcmp, kPlain) {
  // clang-format on
  const Address first = call.address();
  const Address second = call.address();
  const Bytes size = take_limit(call);
  give_order(call, std::memcmp(call.bytes(first, size, false), call.bytes(second, size, false), size));
}

SWSIM_NATIVE(bcmp, kPlain) {
  native_memcmp(call);
}

SWSIM_NATIVE(memchr, kPlain) {
  const Address begin = call.address();
  const auto letter = call.take<char>();
  const Bytes size = take_limit(call);
  Bytes at = 0;
  while (at < size && *call.bytes(begin + at, 1, false) != letter) ++at;
  call.give(at < size ? begin + at : 0);
}

SWSIM_NATIVE(strlen, kPlain) {
  call.give(call.text(call.address()).size());
}

SWSIM_NATIVE(strnlen, kPlain) {
  const Address text = call.address();
  call.give(call.text(text, take_limit(call)).size());
}

SWSIM_NATIVE(strcmp, kPlain) {
  const std::string first = call.text(call.address());
  give_order(call, first.compare(call.text(call.address())));
}

SWSIM_NATIVE(strncmp, kPlain) {
  const Address first = call.address();
  const Address second = call.address();
  const Bytes most = take_limit(call);
  give_order(call, call.text(first, most).compare(call.text(second, most)));
}

SWSIM_NATIVE(stpcpy, kPlain) {
  const Address to = call.address();
  const std::string text = call.text(call.address());
  call.put_text(to, text);
  give_position(call, to, text.size());
}

SWSIM_NATIVE(strcpy, kPlain) {
  const Address to = call.address();
  call.put_text(to, call.text(call.address()));
  call.give(to);
}

SWSIM_NATIVE(strncpy, kPlain) {
  const Address to = call.address();
  const Address from = call.address();
  const Bytes size = take_limit(call);
  std::strncpy(call.bytes(to, size, true), call.text(from, size).c_str(), size);
  call.give(to);
}

SWSIM_NATIVE(strcat, kPlain) {
  const Address to = call.address();
  call.put_text(to + std::ssize(call.text(to)), call.text(call.address()));
  call.give(to);
}

SWSIM_NATIVE(strncat, kPlain) {
  const Address to = call.address();
  const Address from = call.address();
  call.put_text(to + std::ssize(call.text(to)), call.text(from, take_limit(call)));
  call.give(to);
}

SWSIM_NATIVE(strchr, kPlain) {
  const Address text = call.address();
  give_position(call, text, (call.text(text) + '\0').find(call.take<char>()));
}

SWSIM_NATIVE(strrchr, kPlain) {
  const Address text = call.address();
  give_position(call, text, (call.text(text) + '\0').rfind(call.take<char>()));
}

SWSIM_NATIVE(strstr, kPlain) {
  const Address text = call.address();
  give_position(call, text, call.text(text).find(call.text(call.address())));
}

}  // namespace swsim::athread
