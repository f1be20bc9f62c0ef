#include <fmt/core.h>
#include <unistd.h>

#include <csignal>
#include <filesystem>

#include "models/base/error.h"
#include "models/process/descriptor.h"
#include "sim/cli/commands.h"
#include "sim/cli/options.h"
#include "sim/host/console.h"
#include "sim/host/processes.h"
#include "sim/report/json.h"
#include "sim/report/text.h"
#include "sim/report/timeline.h"
#include "sim/run/bottleneck_notice.h"
#include "sim/run/chip_notices.h"
#include "sim/run/run.h"

namespace swsim {
namespace {

/// The folder of sw5cc and bsub, in a build or an installation.
std::string athread_tools() {
  const std::filesystem::path own = std::filesystem::read_symlink("/proc/self/exe").parent_path();
  for (const std::filesystem::path& root : {own / "athread", own / SWSIM_INSTALLED_ATHREAD}) {
    if (!exists(root / "swsim-slave-cc")) continue;
    if (!is_on_path("clang-14"))
      throw InputError(
          "athread programs need clang-14, which is not on PATH; scripts/packages.sh athread installs it");
    return canonical(root / "bin");
  }
  throw InputError(
      "this swsim was built without LLVM, so it cannot run athread programs. Install clang-14 and "
      "llvm-14-dev (scripts/packages.sh athread does), and build it again");
}

/// While it lives, what is written to standard output goes to standard error.
class DivertedOutput {
 public:
  DivertedOutput() { dup2(STDERR_FILENO, STDOUT_FILENO); }
  ~DivertedOutput() { dup2(saved_.get(), STDOUT_FILENO); }
  DivertedOutput(const DivertedOutput&) = delete;
  DivertedOutput& operator=(const DivertedOutput&) = delete;

 private:
  Descriptor saved_{dup(STDOUT_FILENO)};
};

int run_with_tools(const CommandLine& line) {
  CommandLine options = line;
  options.operands.clear();
  const OutputFiles files(options);
  const Config config = config_of(line);
  if (config.cpe.vector_lanes != 4)
    throw InputError("cpe.vector_lanes",
                     "an athread program's vectors have 4 lanes, so it needs a chip with 4");
  const char* path = std::getenv("PATH");
  setenv("PATH", (athread_tools() + ":" + (path != nullptr ? path : "/usr/bin:/bin")).c_str(), 1);
  const TemporaryFolder folder;
  athread::open_session(folder.path(), {config, line.has("timeline") ? kTimelineSpans : 0});

  // An interrupt ends the command, and this then tidies up.
  std::signal(SIGINT, [](int) {});
  std::signal(SIGXFSZ, [](int) {});
  std::optional<DivertedOutput> diverted;
  if (files.takes_standard_output()) diverted.emplace();
  const int status = run_attached(line.operands);
  diverted.reset();
  std::signal(SIGINT, SIG_DFL);

  std::optional<athread::Record> record = athread::last_record(folder.path());
  if (!record) {
    if (line.has("json") || line.has("html") || line.has("timeline"))
      log_notice("no athread program ran to its end, so no file is written");
    return status;
  }
  // After a fault, its message should be the last thing on the screen.
  const bool shown = !record->faulted;
  std::vector<RunResult> runs;
  runs.push_back(athread_result(config, std::move(*record)));
  for (const std::string& notice : chip_notices(config)) {
    runs[0].notices.push_back(notice);
    if (shown) log_notice(notice);
  }
  if (const auto notice = add_bottleneck_notice(runs[0]); notice && shown) log_notice(*notice);
  if (shown) fmt::print(stderr, "\n{}", run_text(runs[0]));
  files.write("json", [&] { return json_text(run_json(runs[0], false)); });
  files.write_report(
      "run", [&] { return json_text(run_json(runs[0], true)); }, config);
  files.write("timeline", [&] { return timeline_json(runs); });
  return status;
}

}  // namespace

Command athread_command() {
  return {"athread",
          "-- COMMAND...",
          1,
          -1,
          "Run a command with sw5cc, bsub and mpicc on PATH, as in: swsim athread -- make run",
          shared_options({"config", "set", "json", "html", "timeline"}),
          run_with_tools};
}

}  // namespace swsim
