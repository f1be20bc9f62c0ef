// The commands of the swsim program.
#pragma once

#include <string>
#include <vector>

#include "sim/workloads/command.h"

namespace swsim {

Command run_command();
Command compare_command();
Command compile_command();
Command sensitivity_command();
Command validate_command();
Command sweep_command();
Command sweep_task_command();
Command athread_command();
Command config_command();
Command list_command();

/// Runs what follows the program's name, and returns the exit status.
int run_command_line(const std::vector<std::string>& words);

}  // namespace swsim
