/* Runs the random functions here and on the CPEs, each CPE with a seed of its own. */
#include <athread.h>
#include <stdio.h>

#include "cases.h"

#define CPES 4

extern SLAVE_FUN(run)();

Word found[CPES][CASES];

int main(void) {
  athread_init();
  athread_set_num_threads(CPES);
  athread_spawn(run, found);
  athread_join();
  int same = 0;
  for (int cpe = 0; cpe < CPES; ++cpe) {
    Word expected[CASES];
    run_cases(mix(1, cpe), expected);
    for (int at = 0; at < CASES; ++at) {
      if (found[cpe][at] == expected[at]) {
        ++same;
      } else {
        printf("f%d differs on CPE %d\n", at, cpe);
      }
    }
  }
  printf("%d the same\n", same);
  return 0;
}
