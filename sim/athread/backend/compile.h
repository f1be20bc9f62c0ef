// The back end as a whole.
#pragma once

#include <string>

namespace swsim::slave_cc {

/// Slave assembly for a file of clang's LLVM IR. Throws InputError for what a CPE cannot do.
std::string compile_ir(const std::string& ir_file, const std::string& source_name, int level);

}  // namespace swsim::slave_cc
