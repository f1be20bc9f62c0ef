// config and list.
#include <fmt/format.h>

#include "models/base/error.h"
#include "models/chip/simulate.h"
#include "models/config/settings.h"
#include "models/energy/area.h"
#include "sim/cli/commands.h"
#include "sim/cli/options.h"
#include "sim/graph/import/workload.h"
#include "sim/graph/operators.h"
#include "sim/host/output.h"
#include "sim/report/json.h"
#include "sim/report/parameters.h"
#include "sim/report/table.h"

namespace swsim {
namespace {

int show_config(const CommandLine& line) {
  const OutputFiles files(line);
  const Config config = config_of(line);
  if (line.has("describe")) {
    if (line.has("modules")) throw InputError("give --describe or --modules, not both");
    const std::vector<DescribedParameter> described = describe_parameters(config);
    files.print(parameters_text(described));
    files.write("json", [&] { return parameters_json(described); });
    return 0;
  }
  if (line.has("modules")) {
    const std::vector<std::string> names = module_names(config);
    files.print(fmt::format("{}\n", fmt::join(names, "\n")));
    files.write("json", [&] {
      return json_text({{"format", kResultFormat}, {"modules", boost::json::value_from(names)}});
    });
    return 0;
  }
  files.print(config_yaml(config) +
              fmt::format("# These give an area of {:.1f} mm2.\n", area_of(config).total()));
  files.write("json", [&] { return json_text(config_json(config)); });
  return 0;
}

int list_builtins(const CommandLine& line) {
  const OutputFiles files(line);
  TextTable table("ll");
  const auto section = [&](const std::string& title, const auto& builtins) {
    boost::json::array entries;
    table.add({title});
    for (const auto& builtin : builtins) {
      table.add({"  " + builtin.name, builtin.description});
      entries.push_back(boost::json::object{{"name", builtin.name}, {"description", builtin.description}});
    }
    return entries;
  };
  const std::vector<std::string> operators = supported_operators();
  const boost::json::value json = {{"format", kResultFormat},
                                   {"workloads", section("Workloads", builtin_workloads())},
                                   {"configs", section("\nConfigurations", builtin_configs())},
                                   {"operators", boost::json::array(operators.begin(), operators.end())}};
  files.print(table.text() + "\nOperators\n" + wrapped_text(operators));
  files.write("json", [&] { return json_text(json); });
  return 0;
}

}  // namespace

Command config_command() {
  std::vector<CommandOption> options = shared_options({"config", "set", "json"});
  options.push_back({"describe", "", "List each parameter with its value, unit, source and range instead"});
  options.push_back({"modules", "", "List the chip's SystemC modules instead, one full name a line"});
  return {"config", "",         0, 0, "Show the resolved configuration, with units and sources",
          options,  show_config};
}

Command list_command() {
  return {"list",
          "",
          0,
          0,
          "List built-in workloads, configurations and operators",
          shared_options({"json"}),
          list_builtins};
}

}  // namespace swsim
