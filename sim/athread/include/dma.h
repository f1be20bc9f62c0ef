/* DMA descriptors. models/isa/descriptor.h has their layout. */
#pragma once

#include "simd.h"
#include "slave.h"

typedef intv8 dma_desc;

/* The size, the block and the reply also fill the unused bits above them, for a chip with more LDM. */
__sw_inline void __dma_set(volatile void* __descriptor, int __word, int __shift, unsigned __ones,
                           unsigned __value) {
  dma_desc* __fields = (dma_desc*)__descriptor;
  (*__fields)[__word] = ((*__fields)[__word] & ~(__ones << __shift)) | (__value & __ones) << __shift;
}

#define dma_set_size(__descriptor, __bytes) __dma_set(__descriptor, 0, 0, 0xffffffff, __bytes)
#define dma_set_bsize(__descriptor, __bytes) __dma_set(__descriptor, 1, 0, 0xffffff, __bytes)
#define dma_set_op(__descriptor, __op) __dma_set(__descriptor, 1, 24, 0xf, __op)
#define dma_set_mode(__descriptor, __mode) __dma_set(__descriptor, 1, 28, 0xf, __mode)
#define dma_set_reply(__descriptor, __reply) __dma_set(__descriptor, 2, 0, 0xffffff, (unsigned long)(__reply))
#define dma_set_mask(__descriptor, __rows) __dma_set(__descriptor, 2, 24, 0xff, __rows)
#define dma_set_stepsize(__descriptor, __bytes) __dma_set(__descriptor, 3, 0, 0xffffffff, __bytes)

/* A contiguous get of 256 bytes. */
__sw_inline void dma_descriptor_init(dma_desc* __descriptor, volatile void* __reply) {
  *__descriptor = 0;
  dma_set_size(__descriptor, 256);
  dma_set_op(__descriptor, DMA_GET);
  dma_set_reply(__descriptor, __reply);
}

#define dma(__descriptor, __memory, __ldm) __builtin_sw64_dma(__descriptor, __memory, __ldm)

__sw_inline void dma_wait(const volatile void* __reply, int __count) {
  while (*(const volatile int*)__reply != __count) {
  }
}
