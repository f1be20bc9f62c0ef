#include "sim/cli/commands.h"

#include <fmt/core.h>

#include <algorithm>
#include <csignal>

#include "models/base/error.h"
#include "models/base/text.h"
#include "sim/cli/parser.h"
#include "sim/host/console.h"
#include "sim/host/output.h"
#include "sim/report/table.h"
#include "sim/run/result.h"
#include "sim/workloads/collective/workload.h"

namespace swsim {
namespace {

std::vector<Command> all_commands() {
  return {run_command(),      compare_command(), compile_command(),    sensitivity_command(),
          validate_command(), sweep_command(),   sweep_task_command(), plan_command(),
          athread_command(),  config_command(),  list_command()};
}

std::string overview(const std::vector<Command>& commands) {
  TextTable table("ll");
  for (const Command& command : commands) {
    if (!command.summary.empty())
      table.add({fmt::format("  {} {}", command.name, command.operands), command.summary});
  }
  return fmt::format(R"(swsim {}: a cycle-level simulator of the Sunway SW26010

Usage: swsim COMMAND [OPTION...]

{}
WORKLOAD is a built-in name, or a .onnx, .yaml, .csv (SCALE-Sim topology), .trace or .s (listing) file.
`swsim COMMAND --help` lists a command's options. To begin, try: swsim compare resnet50

Exit status: 0 done; 1 a check failed, the program faulted or a sweep point failed; 2 bad input.
)",
                     version(), table.text());
}

const Command& find_command(const std::vector<Command>& commands, const std::string& name) {
  std::vector<std::string> names;
  for (const Command& command : commands) {
    if (command.name == name) return command;
    if (!command.summary.empty()) names.push_back(command.name);
  }
  if (name.starts_with('-')) throw InputError("the command comes before its options; see swsim --help");
  throw InputError(unknown_word("command", name, names) + "; see swsim --help");
}

int dispatch(const std::vector<std::string>& words) {
  const std::vector<Command> commands = all_commands();
  if (words.empty()) {
    fmt::print(stderr, "{}", overview(commands));
    return 2;
  }
  const std::string& first = words[0];
  if (first == "--version") {
    write_output("-", fmt::format("swsim {}\n", version()));
  } else if (first == "--help" || first == "-h" || first == "help") {
    write_output("-", words.size() > 1 ? command_help(find_command(commands, words[1])) : overview(commands));
  } else {
    const Command& command = find_command(commands, first);
    const CommandLine line = parse_command_line(command, {words.begin() + 1, words.end()});
    if (!line.has("help")) return command.run(line);
    write_output("-", command_help(command));
  }
  return 0;
}

}  // namespace

int run_command_line(const std::vector<std::string>& words) {
  // A write past the file size limit should fail like one to a full disk, not kill the program.
  std::signal(SIGXFSZ, SIG_IGN);
  try {
    return dispatch(words);
  } catch (const InputError& error) {
    log_error(error.what());
    return 2;
  } catch (const std::bad_alloc&) {
    log_error("out of memory");
  } catch (const std::exception& error) {
    log_error(error.what());
  }
  return 1;
}

}  // namespace swsim
