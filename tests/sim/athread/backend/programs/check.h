/* A program prints the line of each check that fails, and at last how many held. */
#include <stdio.h>

static __thread_local int held;

#define CHECK(...) ((__VA_ARGS__) ? (void)++held : (void)printf("%s:%d fails\n", __FILE__, __LINE__))
#define REPORT() printf("%d held\n", held)

/* The value, hidden from the optimiser. */
#define HIDDEN(...)                                          \
  ({                                                         \
    volatile __typeof__(__VA_ARGS__) hidden = (__VA_ARGS__); \
    hidden;                                                  \
  })
#define APART __attribute__((noinline))
