// What sw5cc changes in the host's code, as LLVM's IR text.
#pragma once

#include <string>
#include <string_view>

namespace swsim::athread {

/// Before optimising: the MPE's `rtc` becomes a call that reads the virtual clock, and `memb` only keeps the
/// compiler from moving accesses. A `void main` is marked, so that its status can be 0.
std::string replace_mpe_instructions(std::string_view ir);

/// After optimising: each basic block counts its instructions, and whatever may signal to a CPE or another
/// thread first lets them catch up. In code that is not `optimised`, any loop may be a poll.
std::string count_host_work(std::string_view ir, bool optimised);

}  // namespace swsim::athread
