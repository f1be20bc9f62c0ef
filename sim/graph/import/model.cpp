#include "sim/graph/import/model.h"

#include <set>

namespace swsim {

std::vector<std::string> used_dimension_names(const Model& model) {
  std::set<std::string> names;
  const auto collect = [&](const std::vector<Size>& sizes) {
    for (const Size& size : sizes) {
      names.insert(size.names.begin(), size.names.end());
      if (!size.formula.empty()) names.insert(size.formula);
    }
  };
  for (const ModelTensor& tensor : model.tensors) collect(tensor.shape);
  for (const ModelNode& node : model.nodes) {
    for (const auto& attribute : node.sized_attributes) collect(attribute.second);
  }
  return {names.begin(), names.end()};
}

std::vector<std::string> dimension_names(const Model& model) {
  const std::vector<std::string> used = used_dimension_names(model);
  std::set<std::string> names(used.begin(), used.end());
  for (const auto& dim : model.default_dims) names.insert(dim.first);
  for (const ModelTensor& tensor : model.tensors) {
    if (!tensor.shape.empty() && tensor.shape[0].name() == unnamed_size(tensor.name, 0))
      names.insert("batch");
  }
  return {names.begin(), names.end()};
}

std::string unnamed_size(const std::string& input, std::size_t axis) {
  return input + "." + std::to_string(axis);
}

}  // namespace swsim
