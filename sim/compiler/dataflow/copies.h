#pragma once

#include "sim/compiler/primitive/primitive.h"

namespace swsim::compiler {

/// Makes every movement of data a Map of kCopy, so that what is left of View, Reshape and Concat is free:
/// after a view that reorders a node's output, before a Reshape or a Gather that needs contiguous data, and
/// before each input of a Concat.
/// With `free_crops`, a node that computes a little more than its output leaves that as gaps.
PrimitiveGraph with_explicit_copies(const PrimitiveGraph& lowered, bool free_crops = true);

}  // namespace swsim::compiler
