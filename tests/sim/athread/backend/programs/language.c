/* What the random programs do not reach. */
#include <alloca.h>
#include <simd.h>
#include <slave.h>
#include <stdarg.h>
#include <string.h>

#include "check.h"

typedef struct {
  long numbers[9];
  char tail;
} Large;

typedef struct {
  float x, y, z;
} Point;

/* C89's habits. */
old_style(a, b) float b;
{ return a + b; }

inline int twice(int x) {
  return 2 * x;
}

static int fibonacci(int n) {
  return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2);
}

static APART double sum(const char* kinds, ...) {
  va_list first, list;
  double total = 0;
  va_start(first, kinds);
  va_copy(list, first);
  for (; *kinds; ++kinds) {
    if (*kinds == 'i') total += va_arg(list, int);
    if (*kinds == 'd') total += va_arg(list, double);
    if (*kinds == 'p') total += va_arg(list, Point).z;
    if (*kinds == 'l') total += va_arg(list, Large).tail;
  }
  va_end(list);
  va_end(first);
  return total;
}

static APART Large changed(Large large) {
  large.numbers[8] += large.tail;
  return large;
}

/* In kernel.S. It overwrites every register but $sp, and gives the sum of its first and its seventh argument. */
extern long wreck(long, long, long, long, long, long, long);
/* It checks that the function leaves $9 to $15 as they were. */
extern int preserves(void (*function)(void));

static APART void crowded(void) {
  static __thread_local volatile long source = 1;
#define FIVE(x) x##0 = source, x##1 = source, x##2 = source, x##3 = source, x##4 = source
#define PUT(x) source = x##0, source = x##1, source = x##2, source = x##3, source = x##4
  long FIVE(a), FIVE(b), FIVE(c), FIVE(d), FIVE(e), FIVE(f), FIVE(g);
  PUT(a), PUT(b), PUT(c), PUT(d), PUT(e), PUT(f), PUT(g);
}

static APART void calls(int count) {
  doublev4 kept = HIDDEN(simd_set_doublev4(1, 2, 3, 4));
  long total = 0, *more = alloca(8 * count);
  for (int round = 1; round <= count; ++round) {
    long variable[round] __attribute__((aligned(128)));
    variable[round - 1] = more[round - 1] = round;
    total += wreck((long)HIDDEN(&variable[0]) % 128, 0, 0, 0, 0, 0, variable[round - 1]);
  }
  CHECK(total == 15 && more[0] == 1 && more[4] == 5 && kept[3] == 4);
  CHECK(preserves(crowded));
  CHECK(old_style(1, 2.5) == 3 && HIDDEN(&twice)(4) == 8 && later(5) == 6 && fibonacci(HIDDEN(10)) == 55);
  Large large = {{[8] = 30}, 4};
  CHECK(changed(large).numbers[8] == 34 && large.numbers[8] == 30);
  CHECK(sum("idpdlidid", 1, 0.5, (Point){1, 2, 3}, 0.25, large, -2, 8.0, 16, 32.0) == 62.75);
}

int later(int x) {
  return x + 1;
}

/* Offsets beyond 16 bits. */
static APART void far_frame(void) {
  volatile long a[2500], b[2500];
  a[0] = 1, a[2499] = 2, b[0] = 3, b[2499] = 4;
  CHECK(wreck(a[0], 0, 0, 0, 0, 0, b[HIDDEN(2499)]) == 5 && a[2499] + b[0] == 5);
}

__thread_local short local[3] = {1, -2, 3};
__thread_local_fix const double fixed = 2.5;
__thread long own = 7;
long far[40000];
struct {
  const char* text;
  long* inside;
  int (*function)(int);
  float real;
  floatv4 vector;
} table = {"a\"\\#;\n\377", &far[39999], later, 0.1f, {1, 2, 3, 4}};
long counter;
int small_counter = -1;

static void data(void) {
  CHECK((long)HIDDEN(&local[0]) < 65536 && local[HIDDEN(1)] == -2 && *HIDDEN(&fixed) == 2.5 && own++ == 7);
  far[39999] = 9;
  CHECK(*table.inside == 9 && table.function(1) == 2 && table.real == 0.1f && table.vector[2] == 3);
  CHECK(table.text[3] == '#' && table.text[6] == -1 && table.text[7] == 0);
  CHECK(__sync_fetch_and_add(&counter, 1) == 0 && __sync_add_and_fetch(&counter, 1) == 2);
  CHECK(__sync_fetch_and_add(&small_counter, 1) == -1 && __sync_fetch_and_add(&small_counter, 0) == 0);
}

/* Here a product's rounding would lose the 2^-60, or the 2^-26. */
#define FUSED(Type, lane, tiny)                                                    \
  {                                                                                \
    Type x = HIDDEN(1 + tiny), y = HIDDEN(1 - tiny), one = HIDDEN(1), minus = HIDDEN(-1); \
    CHECK(HIDDEN(x * y + minus) lane == -tiny * tiny && HIDDEN(x * y - one) lane == -tiny * tiny); \
    CHECK(HIDDEN(one - x * y) lane == tiny * tiny && HIDDEN(-x * y - minus) lane == tiny * tiny);  \
  }

static void arithmetic(void) {
  FUSED(double, , 0x1p-30)
  FUSED(float, , 0x1p-13f)
  FUSED(doublev4, [3], 0x1p-30)
  FUSED(floatv4, [3], 0x1p-13f)
  CHECK((float)HIDDEN((1L << 60) + (1L << 36) + 1) == 0x1.000002p60f);
  double _Complex z = HIDDEN(3.0) + 4.0i, w = HIDDEN(1.0) + 2.0i;
  CHECK(z * w == -5 + 10.0i && z * w / w == z);
}

/* LLVM does these on integers of 120 to 256 bits. */
static void wide_integers(void) {
  static __thread_local struct __attribute__((packed)) {
    long a : 40, b : 40, c : 40;
  } fields = {1, -2, 3};
  HIDDEN(&fields)->b *= 0x100000001;
  CHECK(fields.a == 1 && HIDDEN(&fields)->b == -0x200000002 && fields.c == 3);
  static __thread_local intv8 stored;
  char* bytes = (char*)HIDDEN(&stored);
  intv8 words = HIDDEN(simd_set_intv8(0, 1, 2, 3, 0x3f800000, 0x40000000, 0, 0));
  long straddling;
  simd_store(words, bytes);
  memcpy(&straddling, bytes + 4, 8);
  CHECK(straddling == 0x200000001 && ((floatv4*)bytes)[1][1] == 2);
  memset(bytes, HIDDEN(3), 32);
  CHECK((*(intv8*)bytes)[HIDDEN(7)] == 0x03030303);
  /* (2^64 - 1)^2 = 2^128 - 2^65 + 1 */
  const unsigned __int128 ones = HIDDEN(~0UL), sum = ones * HIDDEN(~0UL) + HIDDEN(~0UL) - HIDDEN(3UL);
  CHECK((long)(sum >> 64) == -2 && (long)sum == -3);
}

static void block_moves(void) {
  static __thread_local unsigned char bytes[192], expected[192];
  int wrong = 0;
  for (int round = 0; round < 300; ++round) {
    const int unit = 1 << round % 4, to = round * 7 % 64 / unit * unit, from = round * 13 % 72 / unit * unit;
    const int count = round * 11 % 120;
    for (int i = 0; i < 192; ++i) bytes[i] = i, expected[i] = i < to || i >= to + count ? i : round % 5 ? i - to + from : 200;
    if (round % 5) {
      memmove(bytes + to, bytes + from, count);
    } else {
      memset(bytes + to, 200, count);
    }
    for (int i = 0; i < 192; ++i) wrong += bytes[i] != expected[i];
  }
  CHECK(wrong == 0);
}

static unsigned long cycles(void) {
  unsigned long now;
  asm("rcsr %0,4" : "=r"(now));
  return now;
}

static void assembly(void) {
  const unsigned long start = cycles();
  CHECK(cycles() > start);
  long input = HIDDEN(5), output, tied = HIDDEN(1);
  asm("addl %1,1,%1\n\taddl %1,%2,%0" : "=r"(output) : "r"(input), "r"(input));
  CHECK(output == 11 && input == 5);
  asm("ldi %0,%2; addl %0,%3,%0; addl %1,%0,%1" : "=&r"(output), "+r"(tied) : "n"(-300), "r"(input));
  CHECK(output == -295 && tied == -294);
  double real;
  asm("faddd %1,%1,%0" : "=f"(real) : "f"(HIDDEN(1.5)));
  CHECK(real == 3);
  register long placed asm("$3") = input;
  asm volatile("sll $3,1,$4; mov $4,%0; mov 0,$0; mov 0,$1; mov 0,$2" : "=r"(output) : "r"(placed) : "$4", "$1");
  CHECK(output == 10 && input + tied == -289);
  doublev4 vector = HIDDEN(2.0);
  asm("fldd %0,0(%1)" : "+r"(vector) : "r"(&real));
  CHECK(vector[0] == 3 && vector[1] == 2);
  int word;
  asm("ldih %0,0x4000($31); addl %0,%0,%0" : "=r"(word));
  CHECK(word < 0);
  for (int round = 0; round < 2; ++round) asm volatile("mov 3,%0\nagain: subl %0,1,%0\n\tbne %0,again" : "=r"(output));
  CHECK(output == 0);
}

void run(void) {
  calls(HIDDEN(5));
  far_frame();
  data();
  arithmetic();
  wide_integers();
  block_moves();
  assembly();
  REPORT();
}
