#include <slave.h>

#include "cases.h"

void run(Word (*found)[CASES]) {
  run_cases(mix(1, _MYID), found[_MYID]);
}
