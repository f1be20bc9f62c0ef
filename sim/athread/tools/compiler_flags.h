// The command line of sw5cc and mpicc.
#pragma once

#include <optional>

#include "sim/athread/tools/tools.h"

namespace swsim::athread {

struct CompilerFlags {
  enum class Side : std::uint8_t { kHost, kSlave };
  enum class Goal : std::uint8_t { kPreprocess, kAssembly, kObject, kProgram };
  enum class Kind : std::uint8_t { kC, kCxx, kAssembly, kAssemblyWithMacros, kForLinker };
  struct Input {
    std::string word;
    Kind kind = Kind::kForLinker;
  };

  /// Throws InputError for a flag or a file that is not supported.
  CompilerFlags(const std::string& name, const Words& words);

  std::optional<Side> side;
  Goal goal = Goal::kProgram;
  std::string level = "-O2";
  std::string output;
  bool says_version = false;
  Words preprocessor;
  Words language;
  std::vector<Input> inputs;  ///< files and the linker's flags, in order

 private:
  void add_file(const std::string& path, bool all_is_cxx);
  void add_flag(const std::string& flag);
};

}  // namespace swsim::athread
