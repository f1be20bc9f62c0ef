#include "sim/graph/attributes.h"

#include <fmt/core.h>

#include <algorithm>

#include "models/base/error.h"
#include "models/base/text.h"
#include "sim/graph/limits.h"
#include "sim/graph/registry.h"

namespace swsim {
namespace {

using Kind = AttributeRule::Kind;

/// Slice's "to the end" is the largest integer. Clamping keeps sums of attributes from overflowing.
std::int64_t clamp_attribute(std::int64_t value) {
  return std::clamp(value, -kMaxMacs, kMaxMacs);
}

std::optional<Ints> as_integers(const Attribute& value) {
  if (const auto* one = std::get_if<std::int64_t>(&value)) return Ints{clamp_attribute(*one)};
  const auto* list = std::get_if<Ints>(&value);
  if (list == nullptr) return {};
  Ints clamped = *list;
  for (std::int64_t& item : clamped) item = clamp_attribute(item);
  return clamped;
}

std::optional<std::vector<double>> as_reals(const Attribute& value) {
  if (const auto* one = std::get_if<double>(&value)) return std::vector<double>{*one};
  if (const auto* one = std::get_if<std::int64_t>(&value)) return std::vector{static_cast<double>(*one)};
  if (const auto* list = std::get_if<std::vector<double>>(&value)) return *list;
  if (const auto* list = std::get_if<Ints>(&value)) return std::vector<double>(list->begin(), list->end());
  return {};
}

bool is_single_number(const Attribute& value) {
  return std::holds_alternative<std::int64_t>(value) || std::holds_alternative<double>(value);
}

/// A whole number also serves as a real one, a single item as a list or the reverse, and numbers as a tensor.
std::optional<Attribute> converted(const Attribute& value, Kind kind) {
  const auto* text = std::get_if<std::string>(&value);
  switch (kind) {
    case Kind::kInteger:
      if (const auto list = as_integers(value); list && list->size() == 1) return list->front();
      break;
    case Kind::kReal:
      if (const auto list = as_reals(value); list && is_single_number(value)) return list->front();
      break;
    case Kind::kText:
      if (text != nullptr) return value;
      break;
    case Kind::kIntegers:
      if (auto list = as_integers(value)) return *list;
      break;
    case Kind::kReals:
      if (auto list = as_reals(value)) return *list;
      break;
    case Kind::kTexts:
      if (text != nullptr) return std::vector<std::string>{*text};
      if (std::holds_alternative<std::vector<std::string>>(value)) return value;
      break;
    case Kind::kTensor:
      if (std::holds_alternative<std::shared_ptr<const Tensor>>(value)) return value;
      if (const auto list = as_reals(value)) {
        const Shape shape = is_single_number(value) ? Shape{} : Shape{std::ssize(*list)};
        return std::make_shared<const Tensor>(Tensor{DataType::kF64, shape, *list});
      }
      break;
    default:
      break;
  }
  return {};
}

const char* kind_text(Kind kind) {
  constexpr const char* kTexts[] = {
      "a whole number",    "a number",        "a word",  "a list of whole numbers",
      "a list of numbers", "a list of words", "a tensor"};
  return kTexts[static_cast<int>(kind)];
}

std::vector<std::string> as_words(const Attribute& value) {
  if (const auto list = as_integers(value); list && list->size() == 1) return {std::to_string(list->front())};
  if (const auto* one = std::get_if<std::string>(&value)) return {*one};
  if (const auto* list = std::get_if<std::vector<std::string>>(&value)) return *list;
  return {};
}

}  // namespace

namespace rule {

AttributeRule integer(const char* name, std::optional<std::int64_t> fallback) {
  AttributeRule rule{name, Kind::kInteger};
  if (fallback) rule.fallback = *fallback;
  return rule;
}

AttributeRule real(const char* name, std::optional<double> fallback) {
  AttributeRule rule{name, Kind::kReal};
  if (fallback) rule.fallback = *fallback;
  return rule;
}

AttributeRule text(const char* name) {
  return {name, Kind::kText};
}

AttributeRule integers(const char* name) {
  return {name, Kind::kIntegers};
}

AttributeRule reals(const char* name) {
  return {name, Kind::kReals};
}

AttributeRule tensor(const char* name) {
  return {name, Kind::kTensor};
}

AttributeRule flag(const char* name, bool fallback) {
  return {name, Kind::kInteger, std::int64_t{fallback}, {"0", "1"}};
}

AttributeRule only(const char* name, std::int64_t value) {
  return {name, Kind::kInteger, value, {std::to_string(value)}};
}

AttributeRule choice(const char* name, const std::vector<std::string>& supported) {
  return {name, Kind::kText, supported.front(), supported};
}

AttributeRule choices(const char* name, const std::vector<std::string>& supported) {
  return {name, Kind::kTexts, {}, supported};
}

AttributeRule ignored(const char* name) {
  return {name, Kind::kIgnored};
}

AttributeRule refused(const char* name) {
  return {name, Kind::kRefused};
}

AttributeRule required(AttributeRule rule) {
  rule.required = true;
  return rule;
}

}  // namespace rule

std::vector<std::string> unsupported_features(const NodeSpec& spec) {
  const Operator* op = find_operator(spec.op);
  if (op == nullptr) return {spec.op};
  std::vector<std::string> features;
  for (const AttributeRule& rule : op->attributes) {
    const auto given = spec.attributes.find(rule.name);
    if (given == spec.attributes.end()) continue;
    if (rule.kind == Kind::kRefused) features.push_back(spec.op + " with " + rule.name);
    if (rule.supported.empty()) continue;
    for (const std::string& word : as_words(given->second)) {
      if (std::find(rule.supported.begin(), rule.supported.end(), word) != rule.supported.end()) continue;
      features.push_back(fmt::format("{} with {} = {}", spec.op, rule.name, word));
    }
  }
  for (std::size_t i = op->max_outputs; i < spec.outputs.size(); ++i) {
    if (spec.outputs[i].empty()) continue;
    features.push_back(fmt::format("{} with {} outputs", spec.op, spec.outputs.size()));
    break;
  }
  return features;
}

std::vector<std::string> attribute_names(const std::string& op) {
  std::vector<std::string> names;
  for (const AttributeRule& rule : find_operator(op)->attributes) names.push_back(rule.name);
  return names;
}

Attributes checked_attributes(const NodeSpec& spec, const std::string& place) {
  const std::vector<AttributeRule>& rules = find_operator(spec.op)->attributes;
  for (const auto& given : spec.attributes) {
    const auto is_given = [&](const AttributeRule& rule) { return rule.name == given.first; };
    if (std::any_of(rules.begin(), rules.end(), is_given)) continue;
    throw InputError(place, unknown_word("attribute", given.first, attribute_names(spec.op)));
  }
  Attributes checked;
  for (const AttributeRule& rule : rules) {
    if (rule.kind == Kind::kIgnored || rule.kind == Kind::kRefused) continue;
    const auto given = spec.attributes.find(rule.name);
    if (given == spec.attributes.end()) {
      if (rule.required) throw InputError(place, "the attribute '" + rule.name + "' is missing");
      if (rule.fallback) checked[rule.name] = *rule.fallback;
    } else if (auto value = converted(given->second, rule.kind)) {
      checked[rule.name] = std::move(*value);
    } else {
      throw InputError(place, fmt::format("'{}' must be {}", rule.name, kind_text(rule.kind)));
    }
  }
  return checked;
}

}  // namespace swsim
