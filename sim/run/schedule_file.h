// The compiler's groups and tiles as YAML, for --save-schedule and --schedule.
#pragma once

#include <string>
#include <vector>

#include "sim/codegen/compiled.h"

namespace swsim {

std::string schedule_yaml(const std::vector<ScheduledGroup>& schedule);

/// Throws InputError. Whether the nodes exist and the tiles fit is for the compiler to say.
std::vector<ScheduledGroup> parse_schedule(const std::string& text, const std::string& place);
std::vector<ScheduledGroup> load_schedule(const std::string& path);

}  // namespace swsim
