#include "sim/cli/commands.h"

int main(int argc, char** argv) {
  return swsim::run_command_line({argv + 1, argv + argc});
}
