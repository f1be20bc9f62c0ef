/* slave.h, dma.h and the buses, on all 64 CPEs. */
#include <slave.h>

#include "check.h"
#include "dma.h"

double matrix[64][8];
long failures;

static __thread_local double buffer[8];
static __thread_local volatile int reply;

static void transfers(void) {
  for (int i = 0; i < 8; ++i) buffer[i] = 100 * _MYID + i;
  athread_put(PE_MODE, buffer, matrix[_MYID], sizeof buffer, &reply, 0, 0);
  dma_wait(&reply, 1);
  athread_syn(ARRAY_SCOPE, 0xffff);

  athread_get(PE_MODE, &matrix[0][_COL], buffer, 32, &reply, 0, 56, 8);
  while (reply != 2) {
  }
  CHECK(buffer[0] == _COL && buffer[3] == 300 + _COL && buffer[4] == 100 * _MYID + 4);

  dma_desc descriptor;
  dma_set_op(&descriptor, DMA_GET);
  dma_set_mode(&descriptor, BCAST_MODE);
  dma_set_mask(&descriptor, 0xff);
  dma_set_size(&descriptor, 32);
  dma_set_bsize(&descriptor, 16);
  dma_set_stepsize(&descriptor, 48);
  dma_set_reply(&descriptor, &reply);
  athread_syn(ARRAY_SCOPE, 0xffff);
  if (athread_get_id(-1) == 9) dma(descriptor, matrix[5], buffer);
  dma_wait(&reply, 3);
  CHECK(buffer[0] == 500 && buffer[3] == 601);
}

static void buses(void) {
  doublev4 item = _MYID;
  simd_putr(item, _COL ^ 1);
  item = simd_getr(item);
  athread_syn(ROW_SCOPE, 0xff);
  simd_putc(item, _ROW ^ 2);
  item = simd_getc(item);
  athread_syn(COL_SCOPE, 0xff);
  CHECK(item[3] == (athread_get_core(-1) ^ 17));

  buffer[1] = _MYID;
  if (_COL == 2) simd_loadr(item, buffer); else item = simd_getr(item);
  CHECK(item[0] == 500 && item[1] == 8 * _ROW + 2);
  if (_ROW == 3) simd_loadec(item, buffer + 1); else item = simd_getc(item);
  CHECK(item[0] == 24 + _COL && item[3] == item[0]);
}

void run(void) {
  transfers();
  buses();
  if (held != 5) __sync_fetch_and_add(&failures, 1);
  athread_syn(ARRAY_SCOPE, 0xffff);
  if (_MYID == 63 && failures == 0) REPORT();
}
