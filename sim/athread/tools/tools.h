// The vendor's commands. One program is all of them, by the name that it is called.
#pragma once

#include <string>
#include <vector>

namespace swsim::athread {

using Words = std::vector<std::string>;

/// Each returns the exit status, and throws InputError.
int run_compiler(const std::string& name, const Words& words);
int run_bsub(const Words& words);
int run_tool(const std::string& name, const Words& words);

}  // namespace swsim::athread
