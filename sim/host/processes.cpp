#include "sim/host/processes.h"

#include <sched.h>
#include <sys/wait.h>

#include <boost/process/args.hpp>
#include <boost/process/child.hpp>
#include <boost/process/exe.hpp>
#include <boost/process/io.hpp>
#include <boost/process/search_path.hpp>
#include <filesystem>

#include "models/base/error.h"

namespace swsim {

int available_cores() {
  cpu_set_t cores;
  return sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) : 1;
}

namespace {

namespace process = boost::process;

template <class... Streams>
process::child start_program(const std::vector<std::string>& arguments, Streams&&... streams) {
  const bool is_path = arguments[0].find('/') != std::string::npos;
  const std::string program = is_path ? arguments[0] : process::search_path(arguments[0]).string();
  if (program.empty()) throw InputError(arguments[0], "cannot be run: it is not on PATH");
  std::error_code error;
  process::child child(process::exe = program,
                       process::args = std::vector(arguments.begin() + 1, arguments.end()),
                       std::forward<Streams>(streams)..., error);
  if (error) throw InputError(arguments[0], "cannot be run: " + error.message());
  return child;
}

int status_of(process::child&& child) {
  child.wait();
  const int status = child.native_exit_code();
  return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

}  // namespace

bool is_on_path(const std::string& program) {
  return !process::search_path(program).empty();
}

ProgramOutput run_program(const std::vector<std::string>& arguments) {
  ProgramOutput output;
  output.status = run_attached(arguments, [&](std::string_view text) { output.text += text; });
  return output;
}

int run_attached(const std::vector<std::string>& arguments,
                 const std::function<void(std::string_view)>& copy) {
  if (!copy) return status_of(start_program(arguments));
  process::pipe output;
  process::child child = start_program(arguments, (process::std_out & process::std_err) > output);
  std::array<char, 4096> buffer{};
  while (const int size = output.read(buffer.data(), buffer.size()))
    copy({buffer.data(), static_cast<std::size_t>(size)});
  return status_of(std::move(child));
}

TemporaryFolder::TemporaryFolder()
    : path_(std::filesystem::absolute(std::filesystem::temp_directory_path()) / "swsim-XXXXXX") {
  if (mkdtemp(path_.data()) == nullptr) throw std::system_error(errno, std::generic_category(), path_);
}

TemporaryFolder::~TemporaryFolder() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

}  // namespace swsim
