#include "sim/athread/runtime/heap.h"

#include <sys/mman.h>

#include <algorithm>
#include <bit>
#include <boost/interprocess/mem_algo/rbtree_best_fit.hpp>
#include <boost/interprocess/sync/mutex_family.hpp>
#include <vector>

#include "models/base/error.h"
#include "sim/athread/start/linked.h"

namespace swsim::athread {
namespace {

constexpr std::size_t kVectorBytes = 32;
constexpr std::size_t kHeapReserve = std::size_t{1} << 37;
/// A multiple of every host's page, and of any alignment that matters to the chip.
constexpr std::size_t kGrain = std::size_t{1} << 16;

using Allocator = boost::interprocess::rbtree_best_fit<boost::interprocess::null_mutex_family,
                                                       boost::interprocess::offset_ptr<void>, kVectorBytes>;

std::byte* heap_begin = nullptr;
std::size_t heap_size = 0;
Allocator* allocator = nullptr;

struct Stack {
  std::span<std::byte> bytes;
  bool taken = true;
};

std::vector<Stack>& stacks() {
  static auto& all = *new std::vector<Stack>;
  return all;
}

std::size_t whole_grains(std::size_t bytes) {
  return (bytes + kGrain - 1) & ~(kGrain - 1);
}

/// Addresses that nothing may touch yet, with more such before and after.
std::byte* reserve_addresses(std::size_t bytes) {
  void* mapping =
      mmap(nullptr, bytes + 3 * kGrain, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (mapping == MAP_FAILED)  // NOLINT(performance-no-int-to-ptr)
    throw InputError("this computer cannot provide the addresses that the program needs; see ulimit -v");
  const auto address = reinterpret_cast<std::size_t>(mapping);
  return static_cast<std::byte*>(mapping) + (whole_grains(address) - address) + kGrain;
}

bool grow_heap(std::size_t bytes) {
  if (heap_begin == nullptr) heap_begin = reserve_addresses(kHeapReserve);
  bytes = whole_grains(bytes + kGrain);
  const std::size_t more = bytes + (allocator == nullptr ? 2 * SWSIM_SLACK : 0);
  if (more > kHeapReserve - heap_size || mprotect(heap_begin + heap_size, more, PROT_READ | PROT_WRITE) != 0)
    return false;
  heap_size += more;
  if (allocator == nullptr) {
    allocator = new (heap_begin + SWSIM_SLACK) Allocator(bytes, 0);
    // We assume a heap whose first block starts on a DMA transaction, and whose next ones follow with a
    // vector between them. This allocator leaves that much too, so one filler moves its first block there.
    constexpr std::size_t kTransaction = 128;
    void* const first = allocator->allocate(1);
    allocator->deallocate(first);
    allocator->allocate(2 * kTransaction - reinterpret_cast<std::size_t>(first) % kTransaction -
                        kVectorBytes);
  } else {
    allocator->grow(bytes);
  }
  return true;
}

}  // namespace

void* heap_allocate(std::size_t bytes, std::size_t alignment) {
  if (bytes > kHeapReserve || alignment > kHeapReserve) return nullptr;
  const auto attempt = [&] {
    return alignment <= kVectorBytes ? allocator->allocate(bytes)
                                     : allocator->allocate_aligned(bytes, std::bit_ceil(alignment));
  };
  if (void* block = allocator != nullptr ? attempt() : nullptr) return block;
  return grow_heap(bytes + 2 * alignment) ? attempt() : nullptr;
}

void heap_free(void* block) {
  allocator->deallocate(block);
}

std::size_t heap_block_size(const void* block) {
  return allocator->size(block);
}

bool heap_holds(const void* address) {
  return reinterpret_cast<std::size_t>(address) - reinterpret_cast<std::size_t>(heap_begin) < heap_size;
}

std::span<std::byte> take_stack(std::size_t bytes) {
  bytes = whole_grains(bytes);
  for (Stack& stack : stacks()) {
    if (stack.bytes.size() == bytes && !std::exchange(stack.taken, true)) return stack.bytes;
  }
  std::byte* begin = reserve_addresses(bytes);
  if (mprotect(begin, bytes, PROT_READ | PROT_WRITE) != 0)
    throw InputError("this computer cannot provide a stack of the size that -host_stack asks for");
  return stacks().emplace_back(Stack{{begin, bytes}}).bytes;
}

void return_stack(std::span<std::byte> stack) {
  for (Stack& each : stacks()) each.taken = each.taken && each.bytes.data() != stack.data();
}

bool is_own_memory(const void* address) {
  return heap_holds(address) || std::ranges::any_of(stacks(), [&](const Stack& stack) {
           return address >= stack.bytes.data() && address < stack.bytes.data() + stack.bytes.size();
         });
}

}  // namespace swsim::athread
