#include "sim/host/processes.h"

#include <sched.h>
#include <sys/wait.h>

#include <boost/process/args.hpp>
#include <boost/process/child.hpp>
#include <boost/process/exe.hpp>
#include <boost/process/io.hpp>
#include <boost/process/search_path.hpp>
#include <iterator>

#include "models/base/error.h"

namespace swsim {

int available_cores() {
  cpu_set_t cores;
  return sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) : 1;
}

ProgramOutput run_program(const std::vector<std::string>& arguments) {
  namespace process = boost::process;
  const std::string program = process::search_path(arguments[0]).string();
  if (program.empty()) throw InputError(arguments[0], "cannot be run: it is not on PATH");
  process::ipstream output;
  std::error_code error;
  process::child child(process::exe = program,
                       process::args = std::vector(arguments.begin() + 1, arguments.end()),
                       (process::std_out & process::std_err) > output, error);
  if (error) throw InputError(arguments[0], "cannot be run: " + error.message());
  std::string text(std::istreambuf_iterator<char>(output), {});
  child.wait();
  const int status = child.native_exit_code();
  return {WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status), std::move(text)};
}

}  // namespace swsim
