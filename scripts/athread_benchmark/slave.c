#include <simd.h>
#include <slave.h>

#define N 32
#define NUMBERS 8192

extern volatile int released;
extern char block[128];

__thread_local double a[N][N];
__thread_local doublev4 b[N][N / 4], c[N][N / 4];
__thread_local char composite[NUMBERS];
__thread_local volatile int reply, primes;

/* Vector arithmetic. */
void multiply(long count) {
  int i, j, k;

  while (count--)
    for (i = 0; i < N; i++)
      for (k = 0; k < N; k++)
        for (j = 0; j < N / 4; j++) c[i][j] += a[i][k] * b[k][j];
}

/* Integers and branches. */
void sieve(long count) {
  int i, j;

  while (count--)
    for (i = 2; i < NUMBERS; i++)
      if (!composite[i])
        for (primes++, j = 2 * i; j < NUMBERS; j += i) composite[j] = 1;
}

/* Polls a reply word, for as long as dma.startup says. */
void fetch(long count) {
  while (count--) {
    reply = 0;
    athread_get(PE_MODE, block, composite, sizeof block, (void *)&reply, 0, 0, 0);
    while (reply != 1)
      ;
  }
}

/* Polls a word in main memory. */
void await(long unused) {
  while (!released)
    ;
}
