// A subcommand of swsim, described without the option parser. The list is in sim/cli/commands.cpp.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace swsim {

struct CommandOption {
  std::string name;   ///< "json", or "output,o" with a short form
  std::string value;  ///< its name in the help, such as "FILE"; empty for a switch
  std::string help;
  bool repeatable = false;
};

/// What the user typed after the command's name.
struct CommandLine {
  std::vector<std::string> operands;
  std::map<std::string, std::vector<std::string>> options;  ///< by long name; a switch has no values

  bool has(const std::string& name) const { return options.contains(name); }
  std::vector<std::string> all(const std::string& name) const {
    return has(name) ? options.at(name) : std::vector<std::string>{};
  }
  std::optional<std::string> get(const std::string& name) const {
    if (!has(name)) return std::nullopt;
    return options.at(name).back();
  }
};

struct Command {
  std::string name;
  std::string operands;  ///< for the usage line, such as "WORKLOAD"
  int min_operands = 0;
  int max_operands = 0;  ///< -1 for any number
  std::string summary;   ///< one line; empty hides the command
  std::vector<CommandOption> options;
  /// Returns the exit status. An InputError gives 2 and any other exception 1.
  std::function<int(const CommandLine&)> run;
};

}  // namespace swsim
