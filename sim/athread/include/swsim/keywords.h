/* What the vendor's compiler knows without any header. Every file of an athread program starts with this. */
#pragma once

#ifdef __sw_slave__

/* clang wants a section's variables to be all constant or all not, so each gets a section of its own. */
#define __sw_quote(__text) #__text
#define __sw_section(__name, __number) __attribute__((section(__name "." __sw_quote(__number))))
#define __thread_local __sw_section(".tdata_local", __COUNTER__)
#define __thread_local_fix __sw_section(".tdata_local_fix", __COUNTER__)

#define __builtin_sw64_dma(__descriptor, __memory, __ldm)                           \
  ({                                                                                \
    __asm__ volatile("dma %0,%1,%2"                                                 \
                     :                                                              \
                     : "r"(__descriptor), "r"((long)(__memory)), "r"((long)(__ldm)) \
                     : "memory");                                                   \
  })

#else

/* The host sees an LDM variable only through h2ldm. */
#ifndef __thread_local
#define __thread_local
#endif
#ifndef __thread_local_fix
#define __thread_local_fix
#endif

#endif

/* Code from these headers counts as the line that uses it. */
#define __sw_inline static __inline__ __attribute__((always_inline, nodebug, unused))
