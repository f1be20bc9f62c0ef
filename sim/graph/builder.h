// Builds a graph node by node: checks each, puts it in canonical form, infers shapes and folds constants.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "sim/graph/graph.h"

namespace swsim {

using Attributes = std::map<std::string, Attribute>;
using Ints = std::vector<std::int64_t>;

/// Stands for a graph that names no opset: operators mean what the newest one says, and axes, shapes and
/// bounds may also be attributes, as in older ones.
inline constexpr int kAnyOpset = 1000;

/// A node as a file states it.
struct NodeSpec {
  std::string op;
  std::vector<ValueId> inputs;
  std::vector<std::string> outputs;  ///< an empty name leaves an optional output out
  Attributes attributes;
  std::string name;  ///< defaults to the first output
  std::string place;
  int opset = kAnyOpset;
};

/// For example:
///
///     GraphBuilder b("block");
///     const ValueId x = b.input("x", {1, 8, 16, 16});
///     const ValueId c = b.op("Conv", {x, b.weight("w", {4, 8, 3, 3})}, {{"pads", Ints{1, 1, 1, 1}}});
///     b.op("Relu", {c}, {}, "y");
///     const Graph graph = b.finish();
///
/// Every method throws InputError for what is not valid.
class GraphBuilder {
 public:
  explicit GraphBuilder(const std::string& name, DataType dtype = DataType::kF32);
  ~GraphBuilder();
  GraphBuilder(const GraphBuilder&) = delete;
  GraphBuilder& operator=(const GraphBuilder&) = delete;

  // Here either floating type means the graph's.
  ValueId input(const std::string& name, const Shape& shape, DataType type = DataType::kF32);
  /// A constant without contents: random in a run that moves data.
  ValueId weight(const std::string& name, const Shape& shape, DataType type = DataType::kF32);
  /// An empty name is replaced by a fresh one.
  ValueId constant(const std::string& name, Tensor contents);
  ValueId scalar(double value);
  ValueId integers(const Ints& values);
  /// The floating type in which an input or a weight is held while constants are folded, if not the graph's.
  /// Call it before `set_contents`.
  void set_precision(ValueId id, DataType type);
  /// Gives an input or a weight its contents, which are read only when needed.
  void set_contents(ValueId id, std::function<std::shared_ptr<const Tensor>()> read);

  /// Adds a node with one output. The node and the output are called `name`, or get a fresh one.
  ValueId op(const std::string& op, const std::vector<ValueId>& inputs, const Attributes& attributes = {},
             const std::string& name = "");
  /// Adds any node, and returns one value for each of `spec.outputs`.
  std::vector<ValueId> add(NodeSpec spec);

  /// Marks an output. Without any, the outputs are what nothing consumes.
  void output(ValueId id);

  /// The graph so far, for shapes and types.
  const Graph& graph() const;
  /// The value of that name, or kAbsent.
  ValueId find(const std::string& name) const;
  /// `stem`, or `stem` with a number if a value already has that name.
  std::string fresh_name(const std::string& stem);
  /// Keeps `fresh_name` away from a name that will be defined later.
  void reserve_name(const std::string& name);
  /// The contents of a small value if they follow from constants and given inputs; otherwise null.
  std::shared_ptr<const Tensor> known(ValueId id);

  /// The node that computes a value, or null. Adding a node invalidates it.
  const Node* producer(ValueId id) const;

  /// Drops what no output needs and hands the graph over.
  Graph finish();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace swsim
