// The forward pass of a step, where it differs from inference.
#pragma once

#include <map>

#include "sim/graph/training/editor.h"
#include "sim/graph/training/training.h"

namespace swsim {

inline constexpr const char* kTargetName = "target";

/// Makes the loss the graph's only output, and returns the name of its kind.
std::string add_loss(StepEditor& editor, std::optional<Loss> loss);

/// Puts BatchNormalization in training mode. Returns the successor of each running statistic.
std::map<ValueId, ValueId> use_batch_statistics(StepEditor& editor);

/// Gives each Dropout that drops what it draws its mask from.
void seed_dropouts(StepEditor& editor, std::int64_t step);

}  // namespace swsim
