// The forward pass of a step, where it differs from inference.
#pragma once

#include <map>

#include "sim/graph/training/editor.h"

namespace swsim {

/// Puts BatchNormalization in training mode. Returns the successor of each running statistic.
std::map<ValueId, ValueId> use_batch_statistics(StepEditor& editor, std::vector<std::string>& notices);

/// Gives each Dropout that drops what it draws its mask from.
void seed_dropouts(StepEditor& editor, std::int64_t step);

}  // namespace swsim
