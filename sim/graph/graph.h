// A workload as operators with ONNX's names, after shape inference and constant folding.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <variant>
#include <vector>

#include "sim/graph/tensor.h"

namespace swsim {

using ValueId = int;
inline constexpr ValueId kAbsent = -1;  ///< an optional input or output that is left out

using Attribute = std::variant<std::int64_t, double, std::string, std::vector<std::int64_t>,
                               std::vector<double>, std::vector<std::string>, std::shared_ptr<const Tensor>>;

struct Value {
  enum class Role {
    kInput,     ///< data, given at run time
    kConstant,  ///< a weight, or the result of folding
    kComputed,
  };
  std::string name;
  Role role = Role::kComputed;
  DataType type = DataType::kF32;
  Shape shape;
};

struct Node {
  std::string name;
  std::string op;
  std::vector<ValueId> inputs;
  std::vector<ValueId> outputs;
  std::map<std::string, Attribute> attributes;
  std::string place;  ///< for messages: the file, and the line or the node
};

struct Graph {
  std::string name;
  DataType dtype = DataType::kF32;  ///< of every floating value
  std::vector<Value> values;
  std::vector<Node> nodes;  ///< in an order that runs; none has only constant inputs
  std::vector<ValueId> inputs;
  std::vector<ValueId> outputs;
};

/// Gives the contents of an input or a constant, computing them only when asked.
using ValueSource = std::function<std::shared_ptr<const Tensor>(ValueId)>;

}  // namespace swsim
