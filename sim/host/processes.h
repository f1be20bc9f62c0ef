// What the host offers for running things: its cores and its programs.
#pragma once

#include <string>
#include <vector>

#include "models/process/tasks.h"

namespace swsim {

/// The cores that this process may use.
int available_cores();

struct ProgramOutput {
  int status = 0;
  std::string text;  ///< standard output and standard error together
};

/// Runs a program from PATH, without a shell, and waits for it. Throws InputError if it cannot be started.
ProgramOutput run_program(const std::vector<std::string>& arguments);

}  // namespace swsim
