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

/// The folder of ONNX's own tests, ending in '/'. Reports a skip where it is absent.
std::optional<std::string> onnx_test_data();

/// Whether either has reported a skip. The program then ends with kSkipped, unless a check has failed.
bool skipped();
inline constexpr int kSkipped = 77;

}  // namespace swsim::test
