// Sizes as files write them: numbers, names, and arithmetic on both.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "sim/graph/tensor.h"

namespace swsim {

using Dims = std::map<std::string, std::int64_t>;

/// A number times the named dimensions, if any; or else a formula of them.
struct Size {
  std::int64_t factor = 1;
  std::vector<std::string> names = {};
  std::string formula = {};

  /// Empty unless the size is one name and nothing else.
  std::string name() const { return factor == 1 && names.size() == 1 && formula.empty() ? names[0] : ""; }
};

std::vector<Size> fixed_sizes(const Shape& shape);

/// Reads "12", "batch", "4*batch" or a formula such as "past + (tokens - 1)//2". Other text is a name.
Size parse_size(const std::string& text);

/// A formula may also be bound as a whole, by its text. Throws InputError at `place` for a missing value.
Shape bind_sizes(const std::vector<Size>& sizes, const Dims& dims, const std::string& place);

/// Binds what is still unbound in a size so that it comes to `value`, if that is possible.
void solve_size(const Size& size, std::int64_t value, Dims& dims);

/// "--dim NAME=VALUE", quoted if a shell needs that.
std::string dim_option(const std::string& name, const std::string& value = "N");

}  // namespace swsim
