/* Part of simd.h. The chip has an instruction for each of these, but no public code shows it. They are made
   of others, and cost what those do. */
#pragma once

/* clang-format off */

#define simd_vcpyf(__x) __simd_every(__simd_first(__x))
#define simd_vcpyw(__x) ((intv8)(int)__simd_first(__x))

#define __simd_composed(__type)                                                                       \
  __simd_overload __type simd_vcpysn(__type __a, __type __b) { return simd_vcpys(-__a, __b); }        \
  __simd_overload __type simd_vfcmpun(__type __a, __type __b) {                                       \
    return simd_vseleq(simd_vfcmpeq(__a, __a) * simd_vfcmpeq(__b, __b), (__type)2, (__type)0);        \
  }

__simd_composed(doublev4) __simd_composed(floatv4)

__sw_inline doublev4 simd_vcpyse(doublev4 __a, doublev4 __b) {
  const long __top = ~0L << 52;
  const int256 __mask = {__top, __top, __top, __top};
  return (doublev4)(((int256)__a & __mask) | ((int256)__b & ~__mask));
}

__sw_inline intv8 simd_vrolw(intv8 __a, int __n) { return simd_vsllw(__a, __n & 31) | simd_vsrlw(__a, -__n & 31); }

/* A comparison of clang's gives -1 in a lane where it holds, and the chip's gives 1. */
#define __simd_compare(__type, __name, __relation) \
  __sw_inline __type simd_##__name(__type __a, __type __b) { return (__type)(-(__a __relation __b)); }
#define __simd_select(__name, __holds)                                      \
  __sw_inline intv8 simd_##__name(intv8 __a, intv8 __b, intv8 __c) {        \
    const intv8 __mask = (__holds);                                         \
    return (__b & __mask) | (__c & ~__mask);                                \
  }

__simd_compare(intv8, vcmpeqw, ==) __simd_compare(intv8, vcmplew, <=) __simd_compare(intv8, vcmpltw, <)
__simd_compare(uintv8, vcmpulew, <=) __simd_compare(uintv8, vcmpultw, <)
__simd_select(vseleqw, __a == 0) __simd_select(vsellew, __a <= 0) __simd_select(vselltw, __a >> 31)
__simd_select(vsellbcw, (__a & 1) - 1)
