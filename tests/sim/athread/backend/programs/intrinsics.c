/* simd.h against values worked out by hand. It runs on a CPE, and on the host as C and as C++. */
#include <simd.h>

#include "check.h"

#define FOUR(v, a, b, c, d) CHECK((v)[0] == (a) && (v)[1] == (b) && (v)[2] == (c) && (v)[3] == (d))
#define EIGHT(v, a, b, c, d, e, f, g, h) (FOUR(v, a, b, c, d), CHECK((v)[4] == (e) && (v)[5] == (f) && (v)[6] == (g) && (v)[7] == (h)))

static APART doublev4 widened(floatv4 narrow) {
  return narrow;
}

static void conversions(void) {
  doublev4 wide = HIDDEN(simd_set_doublev4(0.1, 2, 3, 4)), filled = HIDDEN(7);
  floatv4 narrow = wide;
  FOUR(filled, 7, 7, 7, 7);
  FOUR(narrow, 0.1f, 2, 3, 4);
  FOUR((doublev4)(floatv4)wide, 0.1f, 2, 3, 4);
  FOUR(widened(narrow), 0.1f, 2, 3, 4);
  filled = narrow;
  FOUR(filled + narrow, 2.0 * 0.1f, 4, 6, 8);
  double first = wide;
  CHECK(first == 0.1 && (float)narrow == 0.1f && sizeof narrow == 16);
  int256 whole = HIDDEN(-5);
  FOUR(whole, -5, -1, -1, -1);
  FOUR((int256)HIDDEN(5), 5, 0, 0, 0);
  CHECK((long)whole == -5);
  static uint256 fixed = 6;
  FOUR(HIDDEN(fixed), 6, 0, 0, 0);
  intv8 words = HIDDEN(-2);
  uintv8 same = words;
  CHECK(same[7] == 0xfffffffe);
}

static void arithmetic(void) {
  doublev4 a = HIDDEN(simd_set_doublev4(1, -2, 0, 4)), b = HIDDEN(simd_set_doublev4(1, 4, 16, 0.25)), c = HIDDEN(10.0);
  FOUR(simd_vmad(a, b, c), 11, 2, 10, 11);
  FOUR(simd_vmsd(a, b, c), -9, -18, -10, -9);
  FOUR(simd_vnmad(a, b, c), 9, 18, 10, 9);
  FOUR(simd_vnmsd(a, b, c), -11, -2, -10, -11);
  FOUR(simd_vdivd(simd_vsubd(a, c), simd_vsqrtd(b)), -9, -6, -2.5, -12);
  FOUR(simd_vfcmpeq(a, b), 2, 0, 0, 0);
  FOUR(simd_vfcmplt(a, b), 0, 2, 2, 0);
  FOUR(simd_vfcmple(a, b), 2, 2, 2, 0);
  FOUR(simd_vseleq(a, b, c), 10, 10, 16, 10);
  FOUR(simd_vsellt(a, b, c), 10, 4, 10, 10);
  FOUR(simd_vselle(a, b, 9.0), 9, 4, 16, 9);
  FOUR(simd_vcpys(a, b), 1, -4, 16, 0.25);
  floatv4 big = HIDDEN(0x1p24f), one = HIDDEN(1.0f);
  FOUR(simd_vsubs(simd_vadds(big, one), big), 0, 0, 0, 0);
  FOUR(simd_vsqrts(simd_vmuls(big, big)), 0x1p24, 0x1p24, 0x1p24, 0x1p24);
}

static void integers(void) {
  intv8 v = HIDDEN(simd_set_intv8(0, 1, 2, 3, -4, 5, 6, 0x7fffffff));
  EIGHT(simd_vaddw(v, 1), 1, 2, 3, 4, -3, 6, 7, -0x7fffffff - 1);
  EIGHT(simd_vsllw(v, 3), 0, 8, 16, 24, -32, 40, 48, -8);
  EIGHT(simd_vsraw(v, HIDDEN(1)), 0, 0, 1, 1, -2, 2, 3, 0x3fffffff);
  CHECK(simd_vsrlw(v, 28)[4] == 15 && simd_vbicw(v, 1)[3] == 2 && simd_veqvw(v, v)[2] == -1);
  int256 whole = HIDDEN(simd_set_int256(-1, 0, 0, 1));
  FOUR(simd_sllow(whole, 68), 0, -16, 15, 0);
  FOUR(simd_srlow(whole, HIDDEN(129)), -0x7fffffffffffffff - 1, 0, 0, 0);
  FOUR(simd_vaddl(whole, 1), 0, 1, 1, 2);
}

static void lanes(void) {
  doublev4 a = HIDDEN(simd_set_doublev4(0, 1, 2, 3)), b = a + 10;
  FOUR(simd_vshff(a, b, 0x1b), 13, 12, 1, 0);
  FOUR(simd_vshff(a, b, HIDDEN(0xe4)), 10, 11, 2, 3);
  FOUR(simd_vinsf2(b, simd_vinsf0(simd_vextf3(b), a)), 13, 1, 10, 3);
  doublev4 second = simd_vextf1(b);
  CHECK(second[0] == 11);
  intv8 v = HIDDEN(simd_set_intv8(0, 1, 2, 3, 4, -5, 6, 7));
  EIGHT(simd_vinsw6(simd_vextw5(v), v), 0, 1, 2, 3, 4, -5, -5, 7);
}

static void composed(void) {
  doublev4 a = HIDDEN(simd_set_doublev4(-3, 5, __builtin_nan(""), 0.25)), b = HIDDEN(simd_set_doublev4(1, 1.5, 1, -7));
  FOUR(simd_vcpyf(a), -3, -3, -3, -3);
  FOUR(simd_vcpyf(HIDDEN(0.5f)), 0.5, 0.5, 0.5, 0.5);
  FOUR(simd_vcpysn(b, b + 1), -2, -2.5, -2, 6);
  FOUR(simd_vfcmpun(b, a), 0, 0, 2, 0);
  FOUR(simd_vcpyse(b * 8, b * 3), 12, 9, 12, -42);
  intv8 v = HIDDEN(simd_set_intv8(0, 1, 2, 3, -4, 5, 6, 0x60000001));
  EIGHT(simd_vrolw(v, 2), 0, 4, 8, 12, -13, 20, 24, -0x7ffffffb);
  EIGHT(simd_vcmpltw(v, simd_vcpyw(2)), 1, 1, 0, 0, 1, 0, 0, 0);
  EIGHT(simd_vcmpulew((uintv8)v, 2u), 1, 1, 1, 0, 0, 0, 0, 0);
  EIGHT(simd_vsellew(v, 8, 9), 8, 9, 9, 9, 8, 9, 9, 9);
  EIGHT(simd_vsellbcw(v, 8, 9), 8, 9, 8, 9, 8, 9, 8, 9);
}

static void memory(void) {
  double reals[12];
  float singles[12];
  int words[12];
  for (int i = 0; i < HIDDEN(12); ++i) reals[i] = singles[i] = words[i] = i;
  doublev4 wide;
  floatv4 narrow;
  intv8 v;
  simd_load(wide, reals + HIDDEN(4));
  FOUR(wide, 4, 5, 6, 7);
  simd_storeu(wide, reals + HIDDEN(1));
  simd_loadu(wide, reals + HIDDEN(3));
  FOUR(wide, 6, 7, 5, 6);
  simd_loade(wide, reals + HIDDEN(9));
  simd_store(wide, reals);
  FOUR(reals + HIDDEN(2), 9, 9, 7, 5);
  simd_loadu(narrow, singles + HIDDEN(3));
  simd_store(narrow, singles + 8);
  FOUR(singles + HIDDEN(7), 7, 3, 4, 5);
  simd_loade(narrow, singles + HIDDEN(2));
  FOUR(HIDDEN(narrow), 2, 2, 2, 2);
  simd_loadu(v, words + HIDDEN(3));
  EIGHT(v, 3, 4, 5, 6, 7, 8, 9, 10);
  simd_loade(v, words + HIDDEN(11));
  EIGHT(HIDDEN(v), 11, 11, 11, 11, 11, 11, 11, 11);
}

#ifdef __sw_slave__
int run(void) {
#else
int main(void) {
#endif
  conversions();
  arithmetic();
  integers();
  lanes();
  composed();
  memory();
  simd_print_doublev4(simd_set_doublev4(1, 2, 3, 4));
  simd_fprint_int256(stdout, simd_set_int256(1, 2, 3, 255));
  REPORT();
  return 0;
}
