#include "models/base/yaml.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "models/base/error.h"
#include "models/base/text.h"

namespace swsim {
namespace {

[[noreturn]] void fail_expecting(const YamlNode& node, std::string_view wanted) {
  const std::string found = node.is_scalar() ? quoted_text(node.scalar)
                            : node.is_list() ? "a list"
                            : node.is_map()  ? "a map"
                                             : "nothing";
  const std::string subject = node.key.empty() ? "" : " for " + quoted_text(node.key);
  node.fail(fmt::format("expected {}{}, but found {}", wanted, subject, found));
}

}  // namespace

std::string YamlNode::place() const {
  return fmt::format("{}:{}", file ? *file : "", line);
}

void YamlNode::fail(const std::string& cause) const {
  throw InputError(place(), cause);
}

const std::string& YamlNode::text() const {
  if (!is_scalar()) fail_expecting(*this, "a single value");
  return scalar;
}

std::int64_t YamlNode::integer() const {
  if (const auto value = parse_integer(scalar)) return *value;
  const auto value = parse_real(scalar);  // such as 1e6
  if (!value || *value != std::floor(*value) || std::abs(*value) > 0x1p53) {
    fail_expecting(*this, "a whole number");
  }
  return static_cast<std::int64_t>(*value);
}

double YamlNode::real() const {
  const auto value = parse_real(scalar);
  if (!value) fail_expecting(*this, "a number");
  return *value;
}

bool YamlNode::boolean() const {
  const std::string word = lower_case(scalar);
  if (word == "true" || word == "yes" || word == "on" || word == "1") return true;
  if (word == "false" || word == "no" || word == "off" || word == "0") return false;
  fail_expecting(*this, "true or false");
}

const std::vector<YamlNode>& YamlNode::list() const {
  if (!is_list() && !is_null()) fail_expecting(*this, "a list");
  return children;
}

const std::vector<YamlNode>& YamlNode::map() const {
  if (!is_map() && !is_null()) fail_expecting(*this, "a map of keys and values");
  return children;
}

const YamlNode* YamlNode::find(std::string_view name) const {
  const std::string wanted = lower_case(name);
  const YamlNode* found = nullptr;
  for (const YamlNode& child : map()) {
    if (child.key.size() != wanted.size() || lower_case(child.key) != wanted) continue;
    if (found)
      child.fail(fmt::format("key {} is already given on line {}", quoted_text(child.key), found->line));
    found = &child;
  }
  return found;
}

const YamlNode& YamlNode::at(std::string_view name) const {
  const YamlNode* child = find(name);
  if (!child) fail(fmt::format("key '{}' is missing", name));
  return *child;
}

void YamlNode::allow_keys(const std::vector<std::string>& known) const {
  for (const YamlNode& child : map()) {
    const std::string name = lower_case(child.key);
    const auto matches = [&](const std::string& word) { return lower_case(word) == name; };
    if (std::none_of(known.begin(), known.end(), matches)) child.fail(unknown_word("key", child.key, known));
  }
}

YamlNode load_yaml(const std::string& path) {
  return parse_yaml(read_file(path, kMaxYamlBytes), path);
}

}  // namespace swsim
