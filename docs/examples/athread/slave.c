/* One row arrives by DMA while the one before is multiplied. */
#include <simd.h>
#include <slave.h>

#include "job.h"

#define SHARE (ROWS / 64)

__thread_local doublev4 x[COLUMNS / 4], rows[2][COLUMNS / 4];
__thread_local double y[SHARE];

static double dot(const doublev4 *row) {
  doublev4 sum = 0.0;
  double lanes[4] __attribute__((aligned(32)));
  int j;

  for (j = 0; j < COLUMNS / 4; j++) sum += row[j] * x[j];
  simd_store(sum, lanes);
  return lanes[0] + lanes[1] + lanes[2] + lanes[3];
}

void matvec(Job *job) {
  double *a = job->a + _MYID * SHARE * COLUMNS;
  volatile int reply = 0;
  int i;

  athread_get(PE_MODE, job->x, x, sizeof x, (void *)&reply, 0, 0, 0);
  athread_get(PE_MODE, a, rows[0], sizeof x, (void *)&reply, 0, 0, 0);
  for (i = 0; i < SHARE; i++) {
    while (reply != i + 2)
      ;
    if (i + 1 < SHARE) athread_get(PE_MODE, a + (i + 1) * COLUMNS, rows[~i & 1], sizeof x, (void *)&reply, 0, 0, 0);
    y[i] = dot(rows[i & 1]);
  }
  athread_put(PE_MODE, y, job->y + _MYID * SHARE, sizeof y, (void *)&reply, 0, 0);
  while (reply != SHARE + 2)
    ;
}
