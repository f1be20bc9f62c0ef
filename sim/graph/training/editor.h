// Adds values and canonical nodes to a finished graph.
#pragma once

#include <string>
#include <vector>

#include "sim/graph/builder.h"
#include "sim/graph/name_pool.h"

namespace swsim {

class StepEditor {
 public:
  explicit StepEditor(Graph& graph);

  /// Named `stem`, with a number if that is taken.
  ValueId value(const std::string& stem, Value::Role role, DataType type, const Shape& shape);
  ValueId computed_like(ValueId model, const std::string& suffix);
  /// One number in every element, unless the user gives others.
  ValueId filled(const std::string& stem, Value::Role role, DataType type, const Shape& shape, double number);
  /// It is named after its first output.
  void node(const std::string& op, std::string_view phase, std::vector<ValueId> inputs,
            std::vector<ValueId> outputs, Attributes attributes, const std::string& place);

  Graph& graph;

 private:
  NamePool value_names_;
  NamePool node_names_;
};

}  // namespace swsim
