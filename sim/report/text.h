// Results for a terminal.
#pragma once

#include <string>
#include <vector>

#include "sim/run/result.h"

namespace swsim {

std::string run_text(const RunResult& result);

/// `runs` holds one result for each fusion level, lowest first.
std::string compare_text(const std::vector<RunResult>& runs);

/// Each kernel with the reasons for its group and tile, then each boundary with the reason why it is there,
/// then every statistic. A result that was only compiled has no simulated cycles, and no statistics.
std::string explain_text(const RunResult& result);

/// A line each: CYCLE CONTROLLER read|write 0xADDRESS.
std::string memory_trace_text(std::span<const DramTransaction> transactions);

/// Up to `most` resources with their shares, as in "dram 81.0%, p0 40.2%".
std::string busiest_text(const Config& config, const LaunchResult& result, std::size_t most);

}  // namespace swsim
