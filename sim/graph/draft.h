// A node on its way into a graph, as its operator's `prepare` sees it.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "sim/graph/builder.h"
#include "sim/graph/limits.h"

namespace swsim {

struct Draft {
  struct Output {
    DataType type = DataType::kF32;
    Shape shape;
  };

  GraphBuilder& builder;
  const NodeSpec& spec;
  Node node;
  std::vector<Output> outputs;
  /// Set by an operator that has added other nodes to define the outputs, in place of this one.
  std::vector<ValueId> replacement;

  [[noreturn]] void fail(const std::string& cause) const;

  int input_count() const { return static_cast<int>(node.inputs.size()); }
  bool has_input(int slot) const { return slot < input_count() && node.inputs[slot] != kAbsent; }
  Shape shape(int slot) const;
  int rank(int slot) const;
  DataType type(int slot) const;
  /// "'x' [2, 3]"
  std::string describe(int slot) const;

  void expect_floating() const;  ///< every input
  void expect_same_type(int slot, int other) const;
  void expect_type(int slot, DataType type) const;
  void expect_rank(int slot, int least, int most) const;
  // These three pass for an absent input.
  void expect_shape(int slot, const Shape& expected) const;
  void expect_single(int slot) const;
  void expect_broadcasts_to(int slot, const Shape& target) const;

  /// The shape that two shapes broadcast to; fails, naming the inputs, if there is none.
  Shape broadcast(const Shape& a, const Shape& b) const;

  /// An axis counted from 0.
  int axis(std::int64_t axis, int rank) const;
  /// The same for several, which must differ. Their order is kept.
  Ints axes(const Ints& axes, int rank) const;

  /// Removes an input that must be known at compile time and returns its contents.
  std::shared_ptr<const Tensor> take_known(int slot, const std::string& what);
  /// Removes and returns a list that old opsets give as the attribute `key` and new ones as an input.
  std::optional<Ints> take_integers(const std::string& key, int slot);
  Ints take_required_integers(const std::string& key, int slot);
  /// Turns a real attribute of an old opset into the input that new ones take.
  void attribute_to_input(const std::string& key, int slot);
  /// Passes an input through another operator first.
  void convert_input(int slot, const std::string& op, const Attributes& attributes,
                     const std::vector<ValueId>& more_inputs = {});

  void set(const std::string& key, Attribute value) { node.attributes[key] = std::move(value); }
  /// Adds an output, of the first input's type unless another is given.
  void yield(const Shape& shape, std::optional<DataType> type = {});
  bool wants_output(std::size_t index) const;
};

}  // namespace swsim
