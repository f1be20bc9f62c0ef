/* The LDM's allocator. slave.h leaves it out, since most programs declare it themselves, each in its own way.
 */
#pragma once

#include <stddef.h>

void* ldm_malloc(size_t __bytes);
void ldm_free(void* __block, size_t __bytes);
size_t get_allocatable_size(void);
