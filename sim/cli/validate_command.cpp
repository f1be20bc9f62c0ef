#include "sim/cli/commands.h"
#include "sim/cli/options.h"
#include "sim/host/console.h"
#include "sim/report/parameters.h"
#include "sim/report/validation.h"

namespace swsim {
namespace {

int validate_against_silicon(const CommandLine& line) {
  const OutputFiles files(line);
  const Config config = config_of(line);
  const Mode mode = mode_of(line);
  std::vector<ValidationSet> sets;
  {
    Progress progress("validating");
    sets = validate_chip(line.operands, config,
                         {.mode = mode,
                          .jobs = jobs_of(line).value_or(0),
                          .progress = [&](double share) { progress.update(share); },
                          .only = line.all("only")});
  }
  for (const ValidationSet& set : sets) {
    for (const std::string& reason : set.skipped) log_notice(set.name + ": " + reason);
  }
  files.print(validation_text(sets, chip_text(config)));
  files.write("json", [&] { return validation_json(sets, config, mode); });
  files.write_report(
      "validate", [&] { return validation_json(sets, config, mode); }, config);
  return 0;
}

}  // namespace

Command validate_command() {
  return {"validate",
          "[PATH...]",
          0,
          -1,
          "Show simulated beside measured; by default the published figures",
          shared_options({"config", "set", "mode", "json", "html", "figure", "jobs", "only"}),
          validate_against_silicon};
}

}  // namespace swsim
