#include <athread.h>

extern SLAVE_FUN(run)();

int main(void) {
  athread_init();
  athread_set_num_threads(CPES);
  athread_spawn(run, 0);
  return athread_join();
}
