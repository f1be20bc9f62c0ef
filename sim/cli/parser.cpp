#include "sim/cli/parser.h"

#include <fmt/core.h>

#include <algorithm>
#include <boost/program_options/options_description.hpp>
#include <boost/program_options/parsers.hpp>
#include <sstream>

#include "models/base/error.h"
#include "models/base/text.h"
#include "sim/cli/options.h"

namespace swsim {
namespace {

namespace po = boost::program_options;

std::string long_name(const CommandOption& option) {
  return option.name.substr(0, option.name.find(','));
}

po::options_description describe(const Command& command) {
  po::options_description described("Options", 100, 70);
  for (const CommandOption& option : command.options) {
    const std::string help = option.help + (option.repeatable ? "; repeatable" : "");
    if (option.value.empty()) {
      described.add_options()(option.name.c_str(), help.c_str());
    } else {
      described.add_options()(option.name.c_str(), po::value<std::string>()->value_name(option.value),
                              help.c_str());
    }
  }
  described.add_options()("help,h", "Show this text");
  return described;
}

std::string usage(const Command& command) {
  return fmt::format("swsim {}{}{} [OPTION...]", command.name, command.operands.empty() ? "" : " ",
                     command.operands);
}

[[noreturn]] void refuse_usage(const Command& command, const std::string& cause) {
  throw InputError(fmt::format("{}; see swsim {} --help", cause, command.name));
}

std::vector<po::option> parse_words(const Command& command, const std::vector<std::string>& words) {
  // An abbreviation in someone's script would break when an option is added.
  const int style = po::command_line_style::default_style & ~po::command_line_style::allow_guessing;
  try {
    return po::command_line_parser(words).options(describe(command)).style(style).run().options;
  } catch (const po::unknown_option& error) {
    std::vector<std::string> known = {"--help"};
    for (const CommandOption& option : command.options) known.push_back("--" + long_name(option));
    const std::string word = error.get_option_name();
    const std::string name = word.substr(0, word.find('='));
    const bool of_another_command = name.starts_with("--") && !shared_options({name.substr(2)}).empty();
    refuse_usage(command, of_another_command ? fmt::format("{} does not apply to {}", name, command.name)
                                             : unknown_word("option", name, known));
  } catch (const po::error& error) {
    refuse_usage(command, error.what());
  }
}

}  // namespace

CommandLine parse_command_line(const Command& command, const std::vector<std::string>& words) {
  CommandLine line;
  for (const po::option& parsed : parse_words(command, words)) {
    std::vector<std::string>& values =
        parsed.string_key.empty() ? line.operands : line.options[parsed.string_key];
    for (const std::string& value : parsed.value) {
      // Otherwise `--json --check` would write a file of that name.
      const bool next_word = !parsed.string_key.empty() && parsed.original_tokens.size() > 1;
      if (next_word && value.starts_with("--")) {
        refuse_usage(command,
                     fmt::format("--{0} needs a value; write --{0}=VALUE for one that begins with --",
                                 parsed.string_key));
      }
      values.push_back(value);
    }
  }
  if (line.has("help")) return line;
  for (const CommandOption& option : command.options) {
    if (!option.repeatable && line.all(long_name(option)).size() > 1) {
      refuse_usage(command, fmt::format("--{} is given more than once", long_name(option)));
    }
  }
  const auto count = std::ssize(line.operands);
  if (count < command.min_operands) refuse_usage(command, "something is missing from: " + usage(command));
  if (command.max_operands >= 0 && count > command.max_operands) {
    refuse_usage(command, quoted_text(line.operands[command.max_operands]) +
                              " is one word too many for: " + usage(command));
  }
  return line;
}

std::string command_help(const Command& command) {
  std::ostringstream out;
  out << "Usage: " << usage(command) << "\n\n" << command.summary << ".\n\n" << describe(command);
  return out.str();
}

}  // namespace swsim
