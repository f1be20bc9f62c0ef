#pragma once

#include <string_view>

namespace swsim {

/// A file that travels inside the program; see swsim_embed() in scripts/cmake/embed.cmake.
struct EmbeddedFile {
  std::string_view name;  ///< without its folder, with its extension
  std::string_view contents;
};

}  // namespace swsim
