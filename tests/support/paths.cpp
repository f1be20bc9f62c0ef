#include "tests/support/paths.h"

#include <cstdio>
#include <filesystem>

namespace swsim::test {

std::string source_path(const std::string& relative) {
  return SWSIM_SOURCE_DIR "/" + relative;
}

std::string build_path(const std::string& relative) {
  return SWSIM_BINARY_DIR "/" + relative;
}

std::optional<std::string> shared_path(const std::string& relative) {
  std::string path = source_path("../shared/" + relative);
  if (std::filesystem::exists(path)) return path;
  std::printf("SKIPPED: ../shared/%s is absent\n", relative.c_str());
  return std::nullopt;
}

}  // namespace swsim::test
