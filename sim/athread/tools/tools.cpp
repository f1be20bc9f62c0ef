#include "sim/athread/tools/tools.h"

#include <algorithm>
#include <filesystem>

#include "models/base/error.h"
#include "sim/host/processes.h"

namespace swsim::athread {

int run_tool(const std::string& name, const Words& words) {
  if (name == "bsub") return run_bsub(words);
  if (name == "swacc" || name == "swafort")
    throw InputError("OpenACC is not supported: swsim runs athread programs in C, C++ and assembly");
  // Programs without any Fortran link with these too, for the sake of a BLAS.
  const auto is_object = [](const std::string& word) {
    return word.ends_with(".o") && exists(std::filesystem::path(word));
  };
  if ((name.starts_with("sw5f") || name.starts_with("mpif")) && std::ranges::none_of(words, is_object))
    throw InputError("Fortran is not supported: swsim runs athread programs in C, C++ and assembly");
  if (!name.ends_with("ar") && !name.ends_with("ranlib")) return run_compiler(name, words);
  // A slave object is a host object.
  Words command = {name.ends_with("ar") ? "ar" : "ranlib"};
  command.insert(command.end(), words.begin(), words.end());
  return run_attached(command);
}

}  // namespace swsim::athread
