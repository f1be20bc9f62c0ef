#pragma once

#include <string>
#include <vector>

#include "sim/workloads/command.h"

namespace swsim {

/// Parses the words after the command's name. Every command takes --help. Throws InputError.
CommandLine parse_command_line(const Command& command, const std::vector<std::string>& words);

std::string command_help(const Command& command);

}  // namespace swsim
