/* What random_c.py's programs call. Each avoids a case that C leaves undefined or to the machine. */
#include <simd.h>

#define APART __attribute__((noinline))

typedef unsigned long Word;

/* clang 14 for x86-64 misaligns vector arguments on the stack beside a variable-length array. */
#ifdef __sw_slave__
#define VARYING(length) (length)
#else
#define VARYING(length) 0
#endif

static __thread_local Word total;
static __thread_local char bytes[32];

static Word mix(Word hash, Word value) {
  hash = (hash ^ value) * 0x9e3779b97f4a7c15;
  return hash ^ hash >> 29;
}

/* The sign and the payload of a NaN depend on the machine. */
static double tame(double x) {
  return x == x ? x : 0.75;
}

static Word real_bits(double x) {
  return (union {
           double real;
           Word bits;
         }){tame(x)}
      .bits;
}

static int float_bits(float x) {
  return (union {
           float real;
           int bits;
         }){tame(x)}
      .bits;
}

static long to_long(double x) {
  return x > -9e18 && x < 9e18 ? (long)x : 1;
}
static Word to_word(double x) {
  return x >= 0 && x < 1.8e19 ? (Word)x : 2;
}
static int to_int(double x) {
  return x > -2e9 && x < 2e9 ? (int)x : 3;
}
static unsigned to_unsigned(double x) {
  return x >= 0 && x < 4e9 ? (unsigned)x : 4;
}

#define DIVIDE(Type, a, operation, b)                                          \
  ({                                                                           \
    Type both[] = {a, b};                                                      \
    both[1] == 0 || both[1] == (Type)-1 ? both[0] : both[0] operation both[1]; \
  })
#define CHECKED(Type, operation, a, b)                                             \
  ({                                                                               \
    Type result;                                                                   \
    int wrapped = __builtin_##operation##_overflow((Type)(a), (Type)(b), &result); \
    result ^ wrapped;                                                              \
  })
#define SATURATED(Type, operation, a, b)                                                 \
  ({                                                                                     \
    Type result;                                                                         \
    __builtin_##operation##_overflow((Type)(a), (Type)(b), &result) ? (Type)-1 : result; \
  })

#define MIX_LANES(Type, count, bits)                                   \
  static APART Word mix_##Type(Word hash, Type vector) {               \
    for (int i = 0; i < count; ++i) hash = mix(hash, bits(vector[i])); \
    return hash;                                                       \
  }

MIX_LANES(doublev4, 4, real_bits)
MIX_LANES(floatv4, 4, real_bits)
MIX_LANES(intv8, 8, )
MIX_LANES(uintv8, 8, )
MIX_LANES(int256, 4, )
MIX_LANES(uint256, 4, )
