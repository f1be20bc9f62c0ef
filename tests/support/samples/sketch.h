// Writes a YAML workload, and builds it alongside so that shapes are known.
#pragma once

#include <set>
#include <string>
#include <type_traits>

#include "sim/graph/builder.h"

namespace swsim::test {

class Sketch {
 public:
  explicit Sketch(DataType dtype) : builder_("sketch", dtype) {}

  Shape shape(ValueId id) const { return builder_.graph().shape(id); }

  ValueId input(const Shape& shape, DataType type = DataType::kF32) {
    const std::string name = next_name('x');
    const std::string sizes = text(shape);
    inputs_ +=
        "  " + name + ": " + (type == DataType::kInt ? "{shape: " + sizes + ", type: int}" : sizes) + "\n";
    return builder_.input(name, shape, type);
  }

  ValueId weight(const Shape& shape) {
    const std::string name = next_name('w');
    weights_ += "  " + name + ": " + text(shape) + "\n";
    return builder_.weight(name, shape);
  }

  std::vector<ValueId> add(const std::string& op, const std::vector<ValueId>& inputs,
                           const Attributes& attributes, int output_count) {
    NodeSpec spec{.op = op, .inputs = inputs, .attributes = attributes};
    while (spec.outputs.size() < output_count) spec.outputs.push_back(next_name('v'));
    std::vector<ValueId> outputs = builder_.add(spec);
    ops_ += "  - {op: " + op + ", inputs: " + names(inputs) + ", outputs: " + names(outputs);
    for (const auto& [key, value] : attributes) {
      ops_ += ", " + key + ": " + std::visit([](const auto& held) { return text(held); }, value);
    }
    ops_ += "}\n";
    for (const ValueId id : inputs) unused_.erase(id);
    unused_.insert(outputs.begin(), outputs.end());
    return outputs;
  }

  ValueId op(const std::string& op, const std::vector<ValueId>& inputs, const Attributes& attributes = {}) {
    return add(op, inputs, attributes, 1)[0];
  }

  /// Makes a value an output although something consumes it.
  void expose(ValueId id) { exposed_.insert(id); }

  std::string yaml() const {
    std::set<ValueId> outputs = unused_;
    outputs.insert(exposed_.begin(), exposed_.end());
    return std::string("dtype: ") + (builder_.graph().dtype == DataType::kF32 ? "f32" : "f64") +
           "\ninputs:\n" + inputs_ + (weights_.empty() ? "" : "weights:\n" + weights_) + "ops:\n" + ops_ +
           "outputs: " + names({outputs.begin(), outputs.end()}) + "\n";
  }

 private:
  template <class T>
  static std::string text(const T& value) {
    if constexpr (std::is_arithmetic_v<T>) {
      return std::to_string(value);
    } else if constexpr (std::is_same_v<T, std::string>) {
      return value;
    } else if constexpr (requires { value.begin(); }) {
      std::string list;
      for (const auto& item : value) list += (list.empty() ? "" : ", ") + text(item);
      return "[" + list + "]";
    } else {
      return "null";
    }
  }

  std::string names(const std::vector<ValueId>& ids) const {
    std::vector<std::string> all;
    all.reserve(ids.size());
    for (const ValueId id : ids) all.push_back(builder_.graph().values[id].name);
    return text(all);
  }

  std::string next_name(char letter) { return letter + std::to_string(names_++); }

  GraphBuilder builder_;
  std::string inputs_;
  std::string weights_;
  std::string ops_;
  std::set<ValueId> unused_;
  std::set<ValueId> exposed_;
  int names_ = 0;
};

}  // namespace swsim::test
