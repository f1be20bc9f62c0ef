#include <fmt/core.h>

#include <filesystem>

#include "models/base/error.h"
#include "sim/athread/tools/tools.h"
#include "sim/host/console.h"

int main(int count, char** words) {
  const std::string name = std::filesystem::path(words[0]).filename();
  try {
    return swsim::athread::run_tool(name, {words + 1, words + count});
  } catch (const std::exception& error) {
    fmt::print(stderr, "{}: error: {}\n", name, swsim::printable(error.what()));
    return dynamic_cast<const swsim::InputError*>(&error) != nullptr ? 2 : 1;
  }
}
