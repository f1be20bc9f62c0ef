/* What compiled code calls on a CPE: block moves, sorting, 64-bit division and complex products. */
typedef unsigned long Word;
typedef long Vector __attribute__((vector_size(32)));

/* Moves as many of a type as fit, if both addresses can be aligned to it. Smaller types get them there. */
#define COPY_AS(Type)                                                          \
  if ((((Word)to ^ (Word)from) & (sizeof(Type) - 1)) == 0 && bytes >= sizeof(Type)) { \
    for (; (Word)to % sizeof(Type) != 0; --bytes) *to++ = *from++;            \
    for (; bytes >= sizeof(Type); bytes -= sizeof(Type)) {                     \
      *(Type*)to = *(const Type*)from;                                         \
      to += sizeof(Type);                                                      \
      from += sizeof(Type);                                                    \
    }                                                                          \
  }

/* It goes upward, which memmove relies on. */
void* memcpy(void* destination, const void* source, Word bytes) {
  char* to = destination;
  const char* from = source;
  if ((((Word)to | (Word)from) & 7) == 0 && (((Word)to ^ (Word)from) & 31) == 0) {
    for (; bytes >= 8 && (Word)to % 32 != 0; bytes -= 8, to += 8, from += 8) *(Word*)to = *(const Word*)from;
  }
  COPY_AS(Vector)
  COPY_AS(Word)
  COPY_AS(int)
  while (bytes-- != 0) *to++ = *from++;
  return destination;
}

void* memmove(void* destination, const void* source, Word bytes) {
  char* to = destination;
  const char* from = source;
  if ((Word)(to - from) >= bytes) return memcpy(to, from, bytes);
  if ((((Word)to | (Word)from | bytes) & 7) == 0) {
    for (; bytes != 0; bytes -= 8) *(Word*)(to + bytes - 8) = *(const Word*)(from + bytes - 8);
  }
  while (bytes-- != 0) to[bytes] = from[bytes];
  return destination;
}

void* memset(void* destination, int value, Word bytes) {
  char* to = destination;
  const Word word = (unsigned char)value * 0x0101010101010101;
  for (; bytes != 0 && (Word)to % 8 != 0; --bytes) *to++ = value;
  for (; bytes >= 8 && (Word)to % 32 != 0; bytes -= 8, to += 8) *(Word*)to = word;
  for (; bytes >= 32; bytes -= 32, to += 32) *(Vector*)to = (Vector){word, word, word, word};
  for (; bytes >= 8; bytes -= 8, to += 8) *(Word*)to = word;
  while (bytes-- != 0) *to++ = value;
  return destination;
}

/* Shell's sort, which needs no room. */
void qsort(void* items, Word count, Word bytes, int (*compare)(const void*, const void*)) {
  char* const first = items;
  Word gap = 1;
  while (3 * gap + 1 < count) gap = 3 * gap + 1;
  for (; gap != 0; gap /= 3) {
    const Word stride = gap * bytes;
    for (char* next = first + stride; next < first + count * bytes; next += bytes) {
      for (char* high = next; high >= first + stride && compare(high - stride, high) > 0; high -= stride) {
        for (char* byte = high; byte != high + bytes; ++byte) {
          const char kept = *byte;
          *byte = *(byte - stride);
          *(byte - stride) = kept;
        }
      }
    }
  }
}

/* Below 2^53 a double's quotient never rounds up to the next integer. A divisor of 0 gives 0, as `divw` does. */
static inline __attribute__((always_inline)) Word quotient(Word dividend, Word divisor) {
  Word result = 0, bit = 1;
  if (divisor == 0) return 0;
  if ((dividend | divisor) >> 53 == 0) return (long)((double)(long)dividend / (double)(long)divisor);
  for (; divisor < dividend && (long)divisor >= 0; divisor <<= 1) bit <<= 1;
  for (; bit != 0; bit >>= 1, divisor >>= 1) {
    if (dividend < divisor) continue;
    dividend -= divisor;
    result |= bit;
  }
  return result;
}

Word __udivdi3(Word dividend, Word divisor) {
  return quotient(dividend, divisor);
}

long __divdi3(long dividend, long divisor) {
  const Word magnitude = quotient(dividend < 0 ? -dividend : dividend, divisor < 0 ? -divisor : divisor);
  return (dividend ^ divisor) < 0 ? -magnitude : magnitude;
}

/* (a + bi) times, or over, (c + di). The quotient is by Smith's method. Infinite parts may give NaN. */
#define COMPLEX(Real, multiply, divide)                                                  \
  Real _Complex multiply(Real a, Real b, Real c, Real d) {                               \
    return __builtin_complex(a * c - b * d, a * d + b * c);                              \
  }                                                                                      \
  Real _Complex divide(Real a, Real b, Real c, Real d) {                                 \
    const int flat = __builtin_fabs(c) >= __builtin_fabs(d);                             \
    const Real ratio = flat ? d / c : c / d, scale = flat ? c + d * ratio : c * ratio + d; \
    return flat ? __builtin_complex((a + b * ratio) / scale, (b - a * ratio) / scale)    \
                : __builtin_complex((a * ratio + b) / scale, (b * ratio - a) / scale);   \
  }

COMPLEX(double, __muldc3, __divdc3)
COMPLEX(float, __mulsc3, __divsc3)
