// Seeded graphs of the kinds that the rules for views, running sums, masks and recurrences are for.
#pragma once

#include <string>
#include <vector>

namespace swsim::test {

struct RuleGraph {
  std::string kind;
  std::string yaml;
};

/// Consecutive seeds take the kinds in turn. Each graph can be one kernel.
RuleGraph rule_graph(unsigned seed);
int rule_graph_kinds();

/// Overrides for a seeded chip: often with a small LDM, an odd mesh or other lanes.
std::vector<std::string> random_chip(unsigned seed);

}  // namespace swsim::test
