// Writes a built-in model node by node.
#pragma once

#include "sim/graph/import/model.h"

namespace swsim {

/// Each function returns the name that it is given. A node's one output has the node's name.
class ModelWriter {
 public:
  explicit ModelWriter(Model& model) : model_(model) {}

  std::string input(const std::string& name, const std::vector<Size>& shape, DataType type = DataType::kF32) {
    model_.tensors.push_back({name, shape, true, type, {}, model_.name});
    return name;
  }

  std::string weight(const std::string& name, const std::vector<Size>& shape) {
    model_.tensors.push_back({name, shape, false, DataType::kF32, {}, model_.name});
    return name;
  }

  std::string op(const std::string& op, const std::string& name, const std::vector<std::string>& inputs,
                 const Attributes& attributes = {}) {
    model_.nodes.push_back({{op, {}, {name}, attributes, name, model_.name}, inputs});
    return name;
  }

 protected:
  Model& model_;
};

}  // namespace swsim
