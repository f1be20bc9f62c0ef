// ONNX's sequences, in which TorchScript's loops collect their results. They exist only at compile time.
#pragma once

#include <string>
#include <vector>

#include "sim/graph/builder.h"

namespace swsim {

bool is_sequence_operator(const std::string& op);

/// Sequences are numbered below kAbsent, so that they pass through bodies as tensors do.
constexpr bool is_sequence(ValueId id) {
  return id < kAbsent;
}

/// Joins tensors along a new axis.
ValueId stack_values(GraphBuilder& builder, std::vector<ValueId> parts, std::int64_t axis,
                     const std::string& name, const std::string& place);

class Sequences {
 public:
  explicit Sequences(GraphBuilder& builder) : builder_(builder) {}

  /// The result of a sequence operator. Positions must be known at compile time. Throws InputError.
  ValueId add(const NodeSpec& spec);

 private:
  ValueId keep(std::vector<ValueId> items);
  ValueId split(const NodeSpec& spec);

  ValueId tensor(const NodeSpec& spec, std::size_t slot) const;
  Ints known_integers(const NodeSpec& spec, std::size_t slot);
  /// Counted from the start, and at most `last`, which it also is if the input is left out.
  std::int64_t position(const NodeSpec& spec, std::size_t slot, std::int64_t size, std::int64_t last);

  GraphBuilder& builder_;
  std::vector<std::vector<ValueId>> sequences_;
  std::int64_t items_ = 0;
};

}  // namespace swsim
