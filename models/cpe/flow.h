// What can be told of a kernel's control flow before it runs.
#pragma once

#include <vector>

#include "models/cpe/decode.h"

namespace swsim::cores {

/// A short loop of integer loads and operations in which no iteration uses what another one computed. It
/// repeats until something else changes the LDM, so a core may sleep through it.
struct Poll {
  int first = 0;
  int last = 0;
  std::int32_t period = 0;  ///< the cycles of an iteration
  std::int16_t lead = 0;    ///< those before its first load
};

/// In order. `ops` has one op for each instruction, and a branch's target in `imm`.
std::vector<Poll> find_polls(const std::vector<Op>& ops, const CpeConfig& cpe);

/// Joins the ends of noted loops, and sets each op's `leave_p1`, `endless`, `uniform`, `in_rounds` and
/// `quiet`.
void study_flow(std::vector<Op>& ops);

LoopFacts study_loop(const Op* loop);

/// The ops of a counted block that compute integers or touch LDM. In a timing run, the others leave nothing
/// behind that their first iteration has not.
std::vector<const Op*> integer_work(const Op* branch);

}  // namespace swsim::cores
