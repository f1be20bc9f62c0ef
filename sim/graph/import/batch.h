// Which axis of a model holds the batch, and the model at the batch size that is asked for.
#pragma once

#include <optional>

#include "sim/graph/import/instantiate.h"

namespace swsim {

/// `dims` has what options and given inputs bind, without the model's defaults. Without `batch` the size
/// stays as the model states it. Throws InputError where the samples would not stay independent.
Workload instantiate_batch(const Model& model, Dims dims, std::optional<std::int64_t> batch, DataType dtype,
                           const GivenTensors& given);

}  // namespace swsim
