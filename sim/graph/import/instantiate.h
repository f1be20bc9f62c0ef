// From a model and values for its sizes to a graph. Functions are inlined, branches chosen and loops
// unrolled.
#pragma once

#include <map>
#include <memory>
#include <string>

#include "sim/graph/import/model.h"

namespace swsim {

/// What --input gives for a tensor.
struct GivenTensor {
  std::string file;
  std::shared_ptr<const Tensor> contents;

  /// The contents in that shape, or null if they do not fit it. A single number fits any shape of one
  /// element.
  std::shared_ptr<const Tensor> fitted_to(const Shape& shape) const;
  /// Throws InputError if they do not.
  void check_fit(const std::string& name, const Shape& shape) const;
};

using GivenTensors = std::map<std::string, GivenTensor>;

/// The model's nodes must be in an order that runs. Given contents that do not fit are left out.
Workload instantiate(const Model& model, const Dims& dims, DataType dtype, const GivenTensors& given);

}  // namespace swsim
