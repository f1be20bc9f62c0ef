#include "sim/graph/graph.h"

#include <stdexcept>

namespace swsim {
namespace {

template <class T>
const T& attribute_as(const Node& node, const std::string& key) {
  const auto found = node.attributes.find(key);
  const T* value = found == node.attributes.end() ? nullptr : std::get_if<T>(&found->second);
  if (value == nullptr) throw std::logic_error(node.op + " has no attribute '" + key + "' of that type");
  return *value;
}

}  // namespace

bool Node::has(const std::string& key) const {
  return attributes.count(key) != 0;
}

std::int64_t Node::integer(const std::string& key) const {
  return attribute_as<std::int64_t>(*this, key);
}

double Node::real(const std::string& key) const {
  return attribute_as<double>(*this, key);
}

const std::string& Node::text(const std::string& key) const {
  return attribute_as<std::string>(*this, key);
}

const std::vector<std::int64_t>& Node::integers(const std::string& key) const {
  return attribute_as<std::vector<std::int64_t>>(*this, key);
}

const std::vector<double>& Node::reals(const std::string& key) const {
  return attribute_as<std::vector<double>>(*this, key);
}

const std::vector<std::string>& Node::texts(const std::string& key) const {
  return attribute_as<std::vector<std::string>>(*this, key);
}

ValueId Graph::find(const std::string& value_name) const {
  for (std::size_t id = 0; id < values.size(); ++id) {
    if (values[id].name == value_name) return static_cast<ValueId>(id);
  }
  return kAbsent;
}

}  // namespace swsim
