/* A matrix times a vector on the CPEs, while the MPE works out the same to check it. */
#include <athread.h>
#include <stdio.h>

#include "job.h"

extern void SLAVE_FUN(matvec)(Job *);

static double a[ROWS][COLUMNS] __attribute__((aligned(128))), x[COLUMNS], y[ROWS], expected[ROWS];

int main() {
  Job job = {a[0], x, y};
  int i, j, wrong = 0;

  for (j = 0; j < COLUMNS; j++) x[j] = j % 5 - 2;
  for (i = 0; i < ROWS; i++)
    for (j = 0; j < COLUMNS; j++) a[i][j] = (i + 3 * j) % 7;

  athread_init();
  athread_spawn(matvec, &job);
  for (i = 0; i < ROWS; i++)
    for (j = 0; j < COLUMNS; j++) expected[i] += a[i][j] * x[j];
  athread_join();
  athread_halt();

  for (i = 0; i < ROWS; i++) wrong += y[i] != expected[i];
  printf("%d of %d rows are right\n", ROWS - wrong, ROWS);
  return wrong != 0;
}
