// What attributes an operator takes. Checking them needs no shapes, so one message can name everything
// that a model lacks.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "sim/graph/builder.h"

namespace swsim {

struct AttributeRule {
  enum class Kind { kInteger, kReal, kText, kIntegers, kReals, kTexts, kTensor, kIgnored, kRefused };
  std::string name;
  Kind kind = Kind::kIgnored;
  std::optional<Attribute> fallback;
  std::vector<std::string> supported;  ///< values, as text; empty if all are
  bool required = false;
};

namespace rule {

AttributeRule integer(const char* name, std::optional<std::int64_t> fallback = {});
AttributeRule real(const char* name, std::optional<double> fallback = {});
AttributeRule text(const char* name);
AttributeRule integers(const char* name);
AttributeRule reals(const char* name);
AttributeRule tensor(const char* name);
/// 0 or 1.
AttributeRule flag(const char* name, bool fallback = false);
/// An integer of which only the default is supported.
AttributeRule only(const char* name, std::int64_t value);
/// The first is the default.
AttributeRule choice(const char* name, const std::vector<std::string>& supported);
AttributeRule choices(const char* name, const std::vector<std::string>& supported);
/// Has no effect on inference.
AttributeRule ignored(const char* name);
AttributeRule refused(const char* name);
AttributeRule required(AttributeRule rule);

}  // namespace rule

/// What is not supported in this node, such as "LSTM with input_forget = 1". Empty if all is.
std::vector<std::string> unsupported_features(const NodeSpec& spec);

/// The names of a supported operator's attributes.
std::vector<std::string> attribute_names(const std::string& op);

/// The attributes of a supported node in the types that its rules declare, with their defaults.
Attributes checked_attributes(const NodeSpec& spec, const std::string& place);

}  // namespace swsim
