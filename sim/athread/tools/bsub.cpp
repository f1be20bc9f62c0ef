// bsub runs the program at once, and waits for it.
#include <fmt/core.h>

#include <algorithm>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <map>
#include <set>

#include "models/base/error.h"
#include "models/base/text.h"
#include "sim/athread/session/session.h"
#include "sim/athread/tools/tools.h"
#include "sim/host/output.h"
#include "sim/host/processes.h"

namespace swsim::athread {
namespace {

class JobFlags {
 public:
  explicit JobFlags(const Words& words) {
    const std::set<std::string> switches = {"-I",     "-b",         "-p",     "-perf",
                                            "-debug", "-allmaster", "-exclu", "-cross"};
    const Words valued = {"-n",          "-N",          "-cgsp",      "-o",       "-host_stack",
                          "-share_size", "-cross_size", "-priv_size", "-ro_size", "-q",
                          "-np",         "-m",          "-j",         "-J",       "-node",
                          "-sw3run",     "-sw3runarg",  "-swrun",     "-swrunarg"};
    auto word = words.begin();
    for (; word != words.end() && word->starts_with('-'); ++word) {
      std::string& value = values_[*word];
      if (switches.contains(*word)) continue;
      if (std::ranges::count(valued, *word) == 0) throw InputError(unknown_word("flag", *word, valued));
      if (std::next(word) == words.end()) throw InputError(*word, "it needs a value");
      value = *++word;
    }
    command.assign(word, words.end());
    if (command.empty()) throw InputError("name the program, as in: bsub -I -b -n 1 -cgsp 64 ./program");
  }

  bool has(const std::string& flag) const { return values_.contains(flag); }
  const std::string& text(const std::string& flag) const { return values_.at(flag); }
  /// 0 if it is not given.
  std::int64_t number(const std::string& flag, std::int64_t low, std::int64_t high) const {
    if (!has(flag)) return 0;
    const std::optional<std::int64_t> value = parse_integer(text(flag));
    if (!value || *value < low || *value > high)
      throw InputError(
          flag, fmt::format("{} is not a whole number from {} to {}", quoted_text(text(flag)), low, high));
    return *value;
  }
  Bytes megabytes(const std::string& flag) const { return number(flag, 0, 1 << 20) << 20; }

  Words command;

 private:
  std::map<std::string, std::string> values_;
};

}  // namespace

int run_bsub(const Words& words) {
  JobFlags flags(words);
  // -n counts all processes. Without it, -N nodes have -np each.
  for (const char* flag : {flags.has("-n") ? "-n" : "-np", "-N"}) {
    if (flags.number(flag, 1, INT32_MAX) > 1) {
      throw InputError(fmt::format("{} {}", flag, flags.text(flag)),
                       "several MPI ranks are not supported; run one process, with -n 1. Its pthreads can "
                       "drive every core group");
    }
  }
  flags.megabytes("-share_size");
  submit({.stacks_in_ldm = flags.has("-b"),
          .cross_memory = flags.megabytes("-cross_size") > 0,
          .cpes = flags.number("-cgsp", 0, current_session().config.cpes_per_group()),
          .host_stack = flags.megabytes("-host_stack"),
          .private_memory = flags.megabytes("-priv_size")});
  std::string& program = flags.command[0];
  if (program.find('/') == std::string::npos && std::filesystem::is_regular_file(program))
    program.insert(0, "./");

  std::ofstream log;
  std::function<void(std::string_view)> copy;
  if (flags.has("-o")) {
    log.open(flags.text("-o"), std::ios::app);
    if (!log) throw InputError(flags.text("-o"), "it cannot be written");
    copy = [&](std::string_view text) {
      if (!(log << text << std::flush)) throw OutputError(flags.text("-o") + ": it cannot be written");
      if (flags.has("-I")) write_output("-", text);
    };
  }
  const int status = run_attached(flags.command, copy);
  constexpr int kSignalled = 128;
  if (status > kSignalled && status < kSignalled + 32)
    fmt::print(stderr, "bsub: the host's code has ended with status {}: {}\n", status,
               strsignal(status - kSignalled));
  return status;
}

}  // namespace swsim::athread
