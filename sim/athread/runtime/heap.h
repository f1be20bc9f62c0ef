// The program's heap and stacks. Where its data lies decides its cycles, so that must depend on nothing else:
// not on address randomisation, the environment, or what the simulator allocates.
#pragma once

#include <cstddef>
#include <span>

namespace swsim::athread {

/// Aligned to a vector at least. Null if the host has no room.
void* heap_allocate(std::size_t bytes, std::size_t alignment = 1);
void heap_free(void* block);
std::size_t heap_block_size(const void* block);
bool heap_holds(const void* address);

/// Between two guard pages.
std::span<std::byte> take_stack(std::size_t bytes);
void return_stack(std::span<std::byte> stack);

/// Whether this is the heap's or a stack's, which are never unmapped.
bool is_own_memory(const void* address);

}  // namespace swsim::athread
