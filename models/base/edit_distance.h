#pragma once

#include <cstddef>
#include <string_view>

namespace swsim {

/// How many letters must be inserted, removed or replaced to turn one word into the other.
std::size_t edit_distance(std::string_view a, std::string_view b);

}  // namespace swsim
