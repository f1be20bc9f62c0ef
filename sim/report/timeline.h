#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "sim/run/result.h"

namespace swsim {

/// Spans to record for one timeline file. Each takes about 100 bytes in it.
inline constexpr std::int64_t kTimelineSpans = 120'000;

/// Chrome trace JSON, for Perfetto. Several runs stand one below the other, all starting at time zero.
std::string timeline_json(const std::vector<RunResult>& runs);

}  // namespace swsim
