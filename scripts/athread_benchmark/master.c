/* For benchmark.py: master KERNEL COUNT */
#include <athread.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

extern void SLAVE_FUN(multiply)(long), SLAVE_FUN(sieve)(long), SLAVE_FUN(fetch)(long), SLAVE_FUN(await)(long);

volatile int released;
char block[128] __attribute__((aligned(128)));

int main(int argc, char **argv) {
  long count = atol(argv[2]);

  athread_init();
  if (!strcmp(argv[1], "multiply")) athread_spawn(multiply, count);
  if (!strcmp(argv[1], "sieve")) athread_spawn(sieve, count);
  if (!strcmp(argv[1], "fetch")) athread_spawn(fetch, count);
  if (!strcmp(argv[1], "await")) {
    athread_spawn(await, 0);
    usleep(count);
    released = 1;
  }
  return athread_join();
}
