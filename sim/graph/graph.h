// A workload as operators with ONNX's names, after shape inference and constant folding.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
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
  /// The number in a one-element constant, if it is known at compile time.
  std::optional<double> scalar;
  /// Reads the contents that the workload or the user gave. Empty for a computed, folded or missing value,
  /// and returns null if the file that should hold them is absent.
  std::function<std::shared_ptr<const Tensor>()> read;
};

struct Node {
  std::string name;
  std::string op;
  std::vector<ValueId> inputs;
  std::vector<ValueId> outputs;
  std::map<std::string, Attribute> attributes;
  std::string place;  ///< for messages: the file, and the line or the node

  // The attributes of a canonical node. Asking for one that it lacks is a logic error.
  bool has(const std::string& key) const;
  std::int64_t integer(const std::string& key) const;
  double real(const std::string& key) const;
  const std::string& text(const std::string& key) const;
  const std::vector<std::int64_t>& integers(const std::string& key) const;
  const std::vector<double>& reals(const std::string& key) const;
  const std::vector<std::string>& texts(const std::string& key) const;
};

struct Graph {
  std::string name;
  DataType dtype = DataType::kF32;  ///< of every floating value
  std::vector<Value> values;
  std::vector<Node> nodes;  ///< in an order that runs; none has only constant inputs
  std::vector<ValueId> inputs;
  std::vector<ValueId> outputs;
  /// The nodes that define folded constants, in an order that runs. They are evaluated only on demand.
  std::vector<Node> folded;
  /// kF16 or kBF16, if `dtype` is kF32 and floating tensors lie in memory in 16 bits.
  std::optional<DataType> storage;

  const Shape& shape(ValueId id) const { return values[id].shape; }
  DataType type(ValueId id) const { return values[id].type; }
  /// The value of that name, or kAbsent.
  ValueId find(const std::string& value_name) const;
};

/// Gives the contents of an input or a constant, computing them only when asked.
using ValueSource = std::function<std::shared_ptr<const Tensor>(ValueId)>;

}  // namespace swsim
