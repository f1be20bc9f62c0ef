#pragma once

#include <optional>
#include <string>

namespace swsim::test {

/// A path below the source tree.
std::string source_path(const std::string& relative);

/// A path below the build folder.
std::string build_path(const std::string& relative);

/// A path below `../shared`, which holds other people's files. Reports a skip where it is absent.
std::optional<std::string> shared_path(const std::string& relative);

}  // namespace swsim::test
