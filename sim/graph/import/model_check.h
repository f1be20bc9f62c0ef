// The checks on a model that need no shapes.
#pragma once

#include "sim/graph/import/model.h"

namespace swsim {

/// Refuses a graph past the limits, then everything unsupported in one message.
void check_supported(const Model& model);

/// Puts the nodes in an order that runs, keeping the file's where it does. Refuses a cycle and a tensor that
/// is undefined or defined twice.
void sort_nodes(Model& model);

}  // namespace swsim
