// Writes one node as several standard ones.
#pragma once

#include <string>
#include <vector>

#include "sim/graph/registry.h"

namespace swsim {

/// The new nodes are named after the one that they replace, and check their own inputs.
class Expansion {
 public:
  explicit Expansion(Draft& draft) : draft(draft) {}

  /// kAbsent if it is left out.
  ValueId input(int slot) const { return draft.has_input(slot) ? draft.node.inputs[slot] : kAbsent; }
  Shape shape(ValueId x) const { return draft.builder.graph().shape(x); }
  DataType type(ValueId x) const { return draft.builder.graph().type(x); }
  /// Those of the node's attributes that another operator takes too.
  Attributes attributes_for(const std::string& op) const;
  /// An attribute that counts something, such as heads.
  std::int64_t count(const std::string& key) const;
  void refuse_input(int slot, const std::string& name) const;

  ValueId op(const std::string& op, const std::vector<ValueId>& inputs,
             const Attributes& attributes = {}) const;
  /// A node with the outputs that are `wanted`; the others are kAbsent.
  std::vector<ValueId> node(const std::string& op, const std::vector<ValueId>& inputs,
                            const Attributes& attributes, const std::vector<bool>& wanted) const;
  /// Gives the replaced node's output, if that is wanted.
  void define(std::size_t output, ValueId value) const;

  ValueId real(double number) const { return draft.builder.scalar(number); }
  ValueId whole(std::int64_t number) const;
  /// 0, 1, ... up to `size`, exclusive, with `trailing` axes of size 1 after its own.
  ValueId positions(std::int64_t size, int trailing = 0) const;

  // These add no node where it would change nothing, or where an operand is absent.
  ValueId add(ValueId a, ValueId b) const;
  ValueId scaled(ValueId x, double factor) const;
  ValueId cast(ValueId x, const std::string& to) const;
  ValueId reshape(ValueId x, const Shape& shape) const;
  ValueId transpose(ValueId x, const Ints& order) const;
  ValueId slice(ValueId x, std::int64_t axis, std::int64_t start, std::int64_t count) const;
  ValueId concat(std::vector<ValueId> parts, std::int64_t axis) const;
  /// Fills an axis up to `size` with zeros, or with `value`.
  ValueId pad_end(ValueId x, std::int64_t axis, std::int64_t size, ValueId value = kAbsent) const;

  Draft& draft;
};

/// An operator that runs as the nodes which `expand` adds.
Operator expanded(const std::string& name, int min_inputs, int max_inputs, int max_outputs,
                  std::vector<AttributeRule> rules, std::function<void(const Expansion&)> expand);

/// The attribute rules of an operator that is in the table already, and more.
std::vector<AttributeRule> rules_like(const OperatorTable& table, const std::string& op,
                                      std::vector<AttributeRule> more = {});

}  // namespace swsim
