// The linker sends the program's own allocations here (--wrap), and no library's. Anyone may free or resize a
// block, so `free` and `realloc` take the place of libc's.
#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <new>

#include "sim/athread/runtime/heap.h"

namespace swsim::athread {

extern "C" {

void __libc_free(void* block);
void* __libc_realloc(void* block, std::size_t bytes);

void* __wrap_malloc(std::size_t bytes) {
  return heap_allocate(bytes);
}

void* __wrap_calloc(std::size_t count, std::size_t size) {
  std::size_t bytes = 0;
  void* block = __builtin_mul_overflow(count, size, &bytes) ? nullptr : heap_allocate(bytes);
  return block != nullptr ? std::memset(block, 0, bytes) : nullptr;
}

void* __wrap_memalign(std::size_t alignment, std::size_t bytes) {
  return heap_allocate(bytes, alignment);
}

void* __wrap_aligned_alloc(std::size_t alignment, std::size_t bytes) {
  return heap_allocate(bytes, alignment);
}

void* __wrap_valloc(std::size_t bytes) {
  constexpr std::size_t kMpePage = 8192;
  return heap_allocate(bytes, kMpePage);
}

int __wrap_posix_memalign(void** block, std::size_t alignment, std::size_t bytes) {
  *block = heap_allocate(bytes, alignment);
  return *block != nullptr ? 0 : ENOMEM;
}

void* __wrap_realloc(void* block, std::size_t bytes) {
  return block == nullptr ? heap_allocate(bytes) : realloc(block, bytes);
}

/// operator new, and then its forms for arrays and for aligned types.
void* __wrap__ZnwmSt11align_val_t(std::size_t bytes, std::size_t alignment) {
  void* block = heap_allocate(bytes, alignment);
  if (block == nullptr) throw std::bad_alloc();
  return block;
}

void* __wrap__ZnamSt11align_val_t(std::size_t bytes, std::size_t alignment) {
  return __wrap__ZnwmSt11align_val_t(bytes, alignment);
}

void* __wrap__Znwm(std::size_t bytes) {
  return __wrap__ZnwmSt11align_val_t(bytes, 1);
}

void* __wrap__Znam(std::size_t bytes) {
  return __wrap__ZnwmSt11align_val_t(bytes, 1);
}

void free(void* block) noexcept {
  heap_holds(block) ? heap_free(block) : __libc_free(block);
}

void* realloc(void* block, std::size_t bytes) noexcept {
  if (!heap_holds(block)) return __libc_realloc(block, bytes);
  if (bytes <= heap_block_size(block)) return block;
  void* larger = heap_allocate(bytes);
  if (larger == nullptr) return nullptr;
  std::memcpy(larger, block, heap_block_size(block));
  heap_free(block);
  return larger;
}

}  // extern "C"

}  // namespace swsim::athread
