/* Part of simd.h. Each intrinsic here is one instruction on a CPE, and a loop over the lanes on the host. */
#pragma once

/* clang-format off */

/* `sources` are the instruction's, and `lane` is lane __i of its result. */
#ifdef __sw_slave__
#define __simd_body(__type, __text, __lane, ...)      \
  {                                                   \
    __type __result;                                  \
    __asm__(__text : "=r"(__result) : __VA_ARGS__); \
    return __result;                                  \
  }
#else
#define __simd_body(__type, __text, __lane, ...)                                               \
  {                                                                                            \
    _Pragma("clang fp contract(off)") __type __result;                                         \
    for (int __i = 0; __i < (int)(sizeof __result / sizeof __result[0]); ++__i) __result[__i] = (__lane); \
    return __result;                                                                           \
  }
#endif

#define __simd_1(__type, __name, __lane) \
  __type simd_##__name(__type __a) __simd_body(__type, #__name " %1,%0", __lane, "r"(__a))
#define __simd_2(__type, __name, __lane) \
  __type simd_##__name(__type __a, __type __b) __simd_body(__type, #__name " %1,%2,%0", __lane, "r"(__a), "r"(__b))
#define __simd_3(__type, __name, __lane)                    \
  __type simd_##__name(__type __a, __type __b, __type __c) \
      __simd_body(__type, #__name " %1,%2,%3,%0", __lane, "r"(__a), "r"(__b), "r"(__c))
#define __simd_shift(__type, __name, __lane) \
  __type simd_##__name(__type __a, int __n) __simd_body(__type, #__name " %1,%2,%0", __lane, "r"(__a), "ri"(__n))

#define __simd_floating(__type, __suffix, __fma, __sqrt, __copysign)                       \
  __sw_inline __simd_2(__type, vadd##__suffix, __a[__i] + __b[__i])                        \
  __sw_inline __simd_2(__type, vsub##__suffix, __a[__i] - __b[__i])                        \
  __sw_inline __simd_2(__type, vmul##__suffix, __a[__i] * __b[__i])                        \
  __sw_inline __simd_2(__type, vdiv##__suffix, __a[__i] / __b[__i])                        \
  __sw_inline __simd_1(__type, vsqrt##__suffix, __sqrt(__a[__i]))                          \
  __sw_inline __simd_3(__type, vma##__suffix, __fma(__a[__i], __b[__i], __c[__i]))         \
  __sw_inline __simd_3(__type, vms##__suffix, __fma(__a[__i], __b[__i], -__c[__i]))        \
  __sw_inline __simd_3(__type, vnma##__suffix, __fma(-__a[__i], __b[__i], __c[__i]))       \
  __sw_inline __simd_3(__type, vnms##__suffix, __fma(-__a[__i], __b[__i], -__c[__i]))      \
  __simd_overload __simd_2(__type, vfcmpeq, __a[__i] == __b[__i] ? 2 : 0)                  \
  __simd_overload __simd_2(__type, vfcmplt, __a[__i] < __b[__i] ? 2 : 0)                   \
  __simd_overload __simd_2(__type, vfcmple, __a[__i] <= __b[__i] ? 2 : 0)                  \
  __simd_overload __simd_3(__type, vseleq, __a[__i] == 0 ? __b[__i] : __c[__i])            \
  __simd_overload __simd_3(__type, vsellt, __a[__i] < 0 ? __b[__i] : __c[__i])             \
  __simd_overload __simd_3(__type, vselle, __a[__i] <= 0 ? __b[__i] : __c[__i])            \
  __simd_overload __simd_2(__type, vcpys, __copysign(__b[__i], __a[__i]))

#define __simd_words(__type)                                                     \
  __simd_overload __simd_2(__type, vaddw, (unsigned)__a[__i] + __b[__i])         \
  __simd_overload __simd_2(__type, vsubw, (unsigned)__a[__i] - __b[__i])         \
  __simd_overload __simd_shift(__type, vsllw, (unsigned)__a[__i] << (__n & 31))  \
  __simd_overload __simd_shift(__type, vsrlw, (unsigned)__a[__i] >> (__n & 31))  \
  __simd_overload __simd_shift(__type, vsraw, (int)__a[__i] >> (__n & 31))

#define __simd_logic(__type)                                       \
  __simd_overload __simd_2(__type, vandw, __a[__i] & __b[__i])     \
  __simd_overload __simd_2(__type, vbicw, __a[__i] & ~__b[__i])    \
  __simd_overload __simd_2(__type, vbisw, __a[__i] | __b[__i])     \
  __simd_overload __simd_2(__type, vornotw, __a[__i] | ~__b[__i])  \
  __simd_overload __simd_2(__type, vxorw, __a[__i] ^ __b[__i])     \
  __simd_overload __simd_2(__type, veqvw, ~(__a[__i] ^ __b[__i]))

/* The 64 bits from bit `first` on, with zeros beyond both ends. */
__sw_inline unsigned long __simd_bits(uint256 __v, int __first) {
  const int __lane = __first >> 6, __shift = __first & 63;
  const unsigned long __low = __lane >= 0 && __lane < 4 ? __v[__lane] : 0;
  const unsigned long __high = __lane >= -1 && __lane < 3 ? __v[__lane + 1] : 0;
  return __low >> __shift | __high << 1 << (63 - __shift);
}

/* A number as the second source goes to every lane. */
#define __simd_longs(__type)                                                                              \
  __simd_overload __simd_2(__type, vaddl, (unsigned long)__a[__i] + __b[__i])                             \
  __simd_overload __simd_2(__type, vsubl, (unsigned long)__a[__i] - __b[__i])                             \
  __simd_overload __type simd_vaddl(__type __a, long __b) { return __a + (__type)(int256){__b, __b, __b, __b}; } \
  __simd_overload __type simd_vsubl(__type __a, long __b) { return __a - (__type)(int256){__b, __b, __b, __b}; }

#define __simd_whole(__type)                                                                                  \
  __simd_overload __type simd_sllow(__type __a, int __n) { return (__type)__simd_sllow((uint256)__a, __n); } \
  __simd_overload __type simd_srlow(__type __a, int __n) { return (__type)__simd_srlow((uint256)__a, __n); }

__sw_inline uint256 __simd_sllow(uint256 __a, int __n)
    __simd_body(uint256, "sllow %1,%2,%0", __simd_bits(__a, 64 * __i - (__n & 255)), "r"(__a), "ri"(__n))
__sw_inline uint256 __simd_srlow(uint256 __a, int __n)
    __simd_body(uint256, "srlow %1,%2,%0", __simd_bits(__a, 64 * __i + (__n & 255)), "r"(__a), "ri"(__n))

__simd_floating(doublev4, d, __builtin_fma, __builtin_sqrt, __builtin_copysign)
__simd_floating(floatv4, s, __builtin_fmaf, __builtin_sqrtf, __builtin_copysignf)
__simd_words(intv8) __simd_words(uintv8)
__simd_logic(intv8) __simd_logic(uintv8) __simd_logic(int256) __simd_logic(uint256)
__simd_longs(int256) __simd_longs(uint256)
__simd_whole(int256) __simd_whole(uint256) __simd_whole(intv8) __simd_whole(uintv8) __simd_whole(doublev4)
