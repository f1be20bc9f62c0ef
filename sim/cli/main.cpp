#include <malloc.h>

#include "sim/cli/commands.h"

int main(int argc, char** argv) {
  // Tensors come and go. Giving each back to the system at once would cost a page fault for every page of the
  // next.
  mallopt(M_MMAP_THRESHOLD, 32 << 20);
  mallopt(M_TRIM_THRESHOLD, 64 << 20);
  return swsim::run_command_line({argv + 1, argv + argc});
}
