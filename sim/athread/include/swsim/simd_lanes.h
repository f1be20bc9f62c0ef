/* Part of simd.h: building vectors, and moving their lanes. */
#pragma once

/* clang-format off */

#define __simd_set4(__type, __lane)                                                           \
  __sw_inline __type simd_set_##__type(__lane __a, __lane __b, __lane __c, __lane __d) {      \
    return (__type){__a, __b, __c, __d};                                                      \
  }                                                                                           \
  __simd_overload __type __simd_every(__lane __x) { return (__type){__x, __x, __x, __x}; }    \
  __simd_overload __lane __simd_first(__type __v) { return __v[0]; }                          \
  __simd_overload __lane __simd_first(__lane __x) { return __x; }                             \
  __simd_overload __type simd_vshff(__type __a, __type __b, int __n)                          \
      __simd_body(__type, "vshff %1,%2,%3,%0", (__i < 2 ? __b : __a)[__n >> 2 * __i & 3], "r"(__a), "r"(__b), "ri"(__n))

#define __simd_set8(__type, __lane)                                                                    \
  __sw_inline __type simd_set_##__type(__lane __a, __lane __b, __lane __c, __lane __d, __lane __e, __lane __f, \
                                       __lane __g, __lane __h) {                                       \
    return (__type){__a, __b, __c, __d, __e, __f, __g, __h};                                           \
  }                                                                                                    \
  __simd_overload __type __simd_every(__lane __x) { return (__type)__x; }                              \
  __simd_overload __lane __simd_first(__type __v) { return __v[0]; }                                   \
  __simd_overload __lane __simd_first(__lane __x) { return __x; }                                      \
  __simd_overload __type simd_vshff(__type __a, __type __b, int __n) {                                 \
    return (__type)simd_vshff((int256)__a, (int256)__b, __n);                                          \
  }

/* The `f` lanes of a vector of integers have 64 bits, and the `w` lanes of any vector 32. */
#define __simd_view(__name, __type, __view)                                   \
  __simd_overload __view __name(__type __v) { return (__view)__v; }           \
  __simd_overload __type __name##_insert(__typeof__((__view){0}[0]) __x, __type __v, int __n) { \
    __view __lanes = (__view)__v;                                             \
    __lanes[__n] = __x;                                                       \
    return (__type)__lanes;                                                   \
  }

__simd_set4(doublev4, double) __simd_set4(floatv4, float) __simd_set4(int256, long) __simd_set4(uint256, unsigned long)
__simd_set8(intv8, int) __simd_set8(uintv8, unsigned)
__simd_view(__simd_f, doublev4, doublev4) __simd_view(__simd_f, floatv4, floatv4) __simd_view(__simd_f, intv8, int256)
__simd_view(__simd_f, uintv8, uint256) __simd_view(__simd_f, int256, int256) __simd_view(__simd_f, uint256, uint256)
__simd_view(__simd_w, intv8, intv8) __simd_view(__simd_w, uintv8, uintv8) __simd_view(__simd_w, int256, intv8)
__simd_view(__simd_w, uint256, uintv8)

/* An extracted lane is a scalar, which converts to a vector that has it in lane 0. */
#define __simd_insert(__view, __x, __v, __n)                  \
  __view##_insert(__simd_first(__x), __v, __n)

#define simd_vextf0(__v) (__simd_f(__v)[0])
#define simd_vextf1(__v) (__simd_f(__v)[1])
#define simd_vextf2(__v) (__simd_f(__v)[2])
#define simd_vextf3(__v) (__simd_f(__v)[3])
#define simd_vinsf0(__x, __v) __simd_insert(__simd_f, __x, __v, 0)
#define simd_vinsf1(__x, __v) __simd_insert(__simd_f, __x, __v, 1)
#define simd_vinsf2(__x, __v) __simd_insert(__simd_f, __x, __v, 2)
#define simd_vinsf3(__x, __v) __simd_insert(__simd_f, __x, __v, 3)
#define simd_vextw0(__v) (__simd_w(__v)[0])
#define simd_vextw1(__v) (__simd_w(__v)[1])
#define simd_vextw2(__v) (__simd_w(__v)[2])
#define simd_vextw3(__v) (__simd_w(__v)[3])
#define simd_vextw4(__v) (__simd_w(__v)[4])
#define simd_vextw5(__v) (__simd_w(__v)[5])
#define simd_vextw6(__v) (__simd_w(__v)[6])
#define simd_vextw7(__v) (__simd_w(__v)[7])
#define simd_vinsw0(__x, __v) __simd_insert(__simd_w, __x, __v, 0)
#define simd_vinsw1(__x, __v) __simd_insert(__simd_w, __x, __v, 1)
#define simd_vinsw2(__x, __v) __simd_insert(__simd_w, __x, __v, 2)
#define simd_vinsw3(__x, __v) __simd_insert(__simd_w, __x, __v, 3)
#define simd_vinsw4(__x, __v) __simd_insert(__simd_w, __x, __v, 4)
#define simd_vinsw5(__x, __v) __simd_insert(__simd_w, __x, __v, 5)
#define simd_vinsw6(__x, __v) __simd_insert(__simd_w, __x, __v, 6)
#define simd_vinsw7(__x, __v) __simd_insert(__simd_w, __x, __v, 7)
