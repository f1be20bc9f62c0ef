// What the host offers for running things: its cores and its programs.
#pragma once

#include <string>
#include <vector>

#include "models/process/tasks.h"

namespace swsim {

/// The cores that this process may use.
int available_cores();

bool is_on_path(const std::string& program);

struct ProgramOutput {
  int status = 0;
  std::string text;  ///< standard output and standard error together
};

/// Runs a program from PATH, without a shell, and waits for it. Throws InputError if it cannot be started.
ProgramOutput run_program(const std::vector<std::string>& arguments);

/// The same, for a program that shares this one's standard streams, and that a path may name. Returns its
/// status. `copy`, if there is one, gets all that the program writes instead.
int run_attached(const std::vector<std::string>& arguments,
                 const std::function<void(std::string_view)>& copy = nullptr);

/// An empty folder that goes with this object.
class TemporaryFolder {
 public:
  TemporaryFolder();
  ~TemporaryFolder();
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;

  const std::string& path() const { return path_; }

 private:
  std::string path_;
};

}  // namespace swsim
