/* The vector types and their intrinsics, for the CPEs and for the host. */
#pragma once

#include <stdio.h>
#include <swsim/keywords.h>

typedef double doublev4 __attribute__((ext_vector_type(4)));
typedef float floatv4 __attribute__((ext_vector_type(4)));
typedef int intv8 __attribute__((ext_vector_type(8)));
typedef unsigned uintv8 __attribute__((ext_vector_type(8)));
/* A scalar does not fill the lanes of these. clang rejects it, and swsim-slave-cc then calls __simd_extend.
 */
typedef long int256 __attribute__((vector_size(32)));
typedef unsigned long uint256 __attribute__((vector_size(32)));

__sw_inline int256 __simd_extend(long __x) {
  return (int256){__x, __x >> 63, __x >> 63, __x >> 63};
}

#define __simd_overload __sw_inline __attribute__((overloadable))
/* Without qualifiers. */
#define __simd_type(__v) __typeof__((__v) + (__v))
#define __simd_lane(__v) __typeof__((__v)[0] + (__v)[0])

#include <swsim/simd_arithmetic.h>
#include <swsim/simd_lanes.h>
/* It needs both. */
#include <swsim/simd_composed.h>

#define __simd_unaligned(__v, __p)                                          \
  (((struct __attribute__((packed, aligned(sizeof((__v)[0])), may_alias)) { \
     __simd_type(__v) __value;                                              \
   }*)(__p))                                                                \
       ->__value)

#define simd_loade(__v, __p) ((__v) = (__simd_type(__v))__simd_every(*(const __simd_lane(__v)*)(__p)))

#ifdef __sw_slave__

#define simd_load(__v, __p) ((__v) = *(const __simd_type(__v)*)(__p))
#define simd_store(__v, __p) (*(__simd_type(__v)*)(__p) = (__v))
#define simd_loadu(__v, __p) ((__v) = __simd_unaligned(__v, __p))
#define simd_storeu(__v, __p) (__simd_unaligned(__v, __p) = (__v))

#define __simd_put(__name, __v, __to) \
  ({ __asm__ volatile(#__name " %0,%1" : : "r"(__v), "ri"((int)(__to))); })
#define __simd_get(__name, __v)                     \
  ({                                                \
    __simd_type(__v) __item;                        \
    __asm__ volatile(#__name " %0" : "=r"(__item)); \
    __item;                                         \
  })
#define __simd_send(__name, __v, __p) \
  ({ __asm__ volatile(#__name " %0,%1" : "=r"(__v) : "m"(*(const char*)(__p)) : "memory"); })

#define simd_putr(__v, __to) __simd_put(putr, __v, __to)
#define simd_putc(__v, __to) __simd_put(putc, __v, __to)
#define simd_getr(__v) __simd_get(getr, __v)
#define simd_getc(__v) __simd_get(getc, __v)
#define simd_loadr(__v, __p) __simd_send(vldr, __v, __p)
#define simd_loadc(__v, __p) __simd_send(vldc, __v, __p)
#define simd_loader(__v, __p) __simd_send(ldder, __v, __p)
#define simd_loadec(__v, __p) __simd_send(lddec, __v, __p)

#else

/* The host's arrays are aligned as x86-64 has it, which is less than programs expect. */
#define simd_load(__v, __p)                                           \
  ({                                                                  \
    __simd_type(__v) __loaded;                                        \
    __builtin_memcpy(&__loaded, (const char*)(__p), sizeof __loaded); \
    (__v) = __loaded;                                                 \
  })
#define simd_store(__v, __p)                                    \
  ({                                                            \
    __simd_type(__v) __stored = (__v);                          \
    __builtin_memcpy((char*)(__p), &__stored, sizeof __stored); \
  })
#define simd_loadu simd_load
#define simd_storeu simd_store

#endif

#define __simd_four(__f, __v) "[ " __f ", " __f ", " __f ", " __f " ]\n", __v[3], __v[2], __v[1], __v[0]
#define __simd_eight(__f, __v)                                                                            \
  "[ " __f ", " __f ", " __f ", " __f ", " __f ", " __f ", " __f ", " __f " ]\n", __v[7], __v[6], __v[5], \
      __v[4], __v[3], __v[2], __v[1], __v[0]
#define __simd_printers(__type, __lanes, __format)                  \
  __sw_inline void simd_print_##__type(__type __v) {                \
    printf(__lanes(__format, __v));                                 \
  }                                                                 \
  __sw_inline void simd_fprint_##__type(FILE* __file, __type __v) { \
    fprintf(__file, __lanes(__format, __v));                        \
  }

/* clang-format off */
__simd_printers(doublev4, __simd_four, "%e") __simd_printers(floatv4, __simd_four, "%e")
__simd_printers(intv8, __simd_eight, "%d") __simd_printers(uintv8, __simd_eight, "%u")
__simd_printers(int256, __simd_four, "0x%lx") __simd_printers(uint256, __simd_four, "0x%lx")
