/* The athread library on a CPE. A host file may include it too, and then gets the types. */
#pragma once

#include <stddef.h>
#include <swsim/keywords.h>

typedef enum { PE_MODE, BCAST_MODE, ROW_MODE, BROW_MODE, RANK_MODE } dma_mode;
typedef dma_mode DMA_MODE;
typedef enum { DMA_PUT, DMA_GET } DMA_OP;
typedef enum { ROW_SCOPE, COL_SCOPE, ARRAY_SCOPE } scope;

#ifdef __sw_slave__

extern __thread_local int _MYID;
extern __thread_local char _ROW, _COL, _PEN, _CGN;

int athread_get_id(int __core);
int athread_get_core(int __id);

/* Memory is taken in blocks of `bsize` bytes, with `stride` bytes skipped between them. Completion adds 1 to
   the 32 bits at `reply`. */
int athread_get(dma_mode __mode, const volatile void* __memory, volatile void* __ldm, int __bytes,
                volatile void* __reply, char __mask, int __stride, int __bsize);
int athread_put(dma_mode __mode, const volatile void* __ldm, volatile void* __memory, int __bytes,
                volatile void* __reply, int __stride, int __bsize);

/* For ARRAY_SCOPE the mask has the columns in its low byte, and the rows in the next. */
int athread_syn(scope __scope, int __mask);

__sw_inline unsigned long __sw_cycles(void) {
  unsigned long __cycles;
  __asm__ volatile("rcsr %0,4" : "=r"(__cycles));
  return __cycles;
}

#define RTC() __sw_cycles()
#define RPCC(__variable) ((__variable) = __sw_cycles())

#endif
