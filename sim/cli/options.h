// Options that several commands share.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "sim/run/result.h"
#include "sim/workloads/command.h"

namespace swsim {

/// The shared options with these long names, in this order.
std::vector<CommandOption> shared_options(const std::vector<std::string>& names);

Config config_of(const CommandLine& line);
/// The parameters that --config and --set name.
std::vector<std::string> keys_set_in(const CommandLine& line);
/// With --uncertainty or --ensemble, the ensemble's file: empty for the built-in one.
std::optional<std::string> ensemble_of(const CommandLine& line);
Mode mode_of(const CommandLine& line);
/// --jobs, if it was given.
std::optional<int> jobs_of(const CommandLine& line);

/// What the workload operand and the options ask for. Throws InputError.
RunRequest request_of(const CommandLine& line);

/// The files that a command is asked to write.
class OutputFiles {
 public:
  /// Throws InputError if a file cannot be written, is named twice or has been read. Reading one later
  /// throws.
  explicit OutputFiles(const CommandLine& line);

  bool takes_standard_output() const { return standard_output_taken_; }
  /// Prints a summary for people, unless a file goes to standard output.
  void print(const std::string& text) const;
  /// Writes the file that an option names, if it was given.
  void write(const std::string& option, const std::function<std::string()>& contents) const;
  /// Writes --html and --figure, from the result of the command called `kind`.
  void write_report(std::string_view kind, const std::function<std::string()>& json,
                    const Config& config) const;

 private:
  const CommandLine& line_;
  bool standard_output_taken_ = false;
};

}  // namespace swsim
