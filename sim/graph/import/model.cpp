#include "sim/graph/import/model.h"

#include <fmt/core.h>

#include <set>

#include "models/base/error.h"
#include "models/base/text.h"
#include "sim/graph/limits.h"

namespace swsim {

std::vector<Size> fixed_sizes(const Shape& shape) {
  std::vector<Size> sizes;
  sizes.reserve(shape.size());
  for (const std::int64_t size : shape) sizes.push_back({size});
  return sizes;
}

Size parse_size(const std::string& text) {
  if (const auto number = parse_integer(text)) return {*number};
  Size size;
  for (const std::string_view part : split(text, '*')) {
    const auto number = parse_integer(trim(part));
    if (number && *number >= 0) {
      size.factor = capped_product(size.factor, *number);
    } else {
      size.names.emplace_back(trim(part));
    }
  }
  return size;
}

Shape bind_sizes(const std::vector<Size>& sizes, const Dims& dims, const std::string& place) {
  Shape shape;
  for (const Size& size : sizes) {
    std::int64_t value = size.factor;
    for (const std::string& name : size.names) {
      const auto bound = dims.find(name);
      if (bound == dims.end()) {
        throw InputError(
            place, fmt::format("the size {} has no value; give it with --dim {}=N", quoted_text(name), name));
      }
      value = capped_product(value, bound->second);
    }
    shape.push_back(value);
  }
  return shape;
}

std::vector<std::string> dimension_names(const Model& model) {
  std::set<std::string> names;
  const auto collect = [&](const std::vector<Size>& sizes) {
    for (const Size& size : sizes) names.insert(size.names.begin(), size.names.end());
  };
  for (const ModelTensor& tensor : model.tensors) collect(tensor.shape);
  for (const ModelNode& node : model.nodes) {
    for (const auto& attribute : node.sized_attributes) collect(attribute.second);
  }
  return {names.begin(), names.end()};
}

}  // namespace swsim
