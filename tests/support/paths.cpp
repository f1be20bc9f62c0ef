#include "tests/support/paths.h"

#include <cstdio>
#include <filesystem>

namespace swsim::test {
namespace {

bool any_absent = false;

std::optional<std::string> present(const std::string& path, const std::string& name) {
  if (std::filesystem::exists(path)) return path;
  std::printf("SKIPPED: %s is absent\n", name.c_str());
  any_absent = true;
  return std::nullopt;
}

}  // namespace

std::string source_path(const std::string& relative) {
  return SWSIM_SOURCE_DIR "/" + relative;
}

std::string build_path(const std::string& relative) {
  return SWSIM_BINARY_DIR "/" + relative;
}

std::optional<std::string> shared_path(const std::string& relative) {
  return present(source_path("../shared/" + relative), "../shared/" + relative);
}

std::optional<std::string> onnx_test_data() {
  return present("/usr/share/libonnx-testdata/data/", "libonnx-testdata");
}

bool skipped() {
  return any_absent;
}

}  // namespace swsim::test
