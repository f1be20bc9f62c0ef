#pragma once

#include <functional>

#include "sim/workloads/collective/topology.h"

namespace swsim::collective {

enum class Method { kDirect, kRing, kOptimal };
inline constexpr std::array<std::string_view, 3> kMethodNames = {"direct", "ring", "optimal"};

/// Each message goes whole by a shortest route, without waiting. Throws InputError if there is none.
Plan direct_plan(Kind kind, const Topology& topology, int root);

/// Each message goes whole round one ring through all nodes, the shorter way.
Plan ring_plan(Kind kind, const Topology& topology, int root);

struct SearchLimits {
  int branch_nodes = 50;  ///< for each integer program. Unlike time, this bound gives repeatable plans
  double seconds = 60;    ///< for the whole search
  int chunks = 0;         ///< 0 to try several
  int steps = 0;          ///< 0 to try several
};

/// Seconds, from a text such as "10" or "500 ms". Throws InputError at `place`.
double parse_time_limit(std::string_view text, const std::string& place);

struct PlanRequest {
  Kind kind;
  int root = 0;
  double message_bytes = 0;
  SearchLimits limits;
  /// The time of a plan on the real machine, by which the best candidate is chosen.
  std::function<double(const Plan&)> seconds;
};

struct FoundPlan {
  Plan plan;
  std::string origin;  ///< "direct", "ring" or "integer program"
  bool timed_out = false;
  std::string notice;  ///< which limit cut the search short, if one did
};

/// kOptimal solves integer programs with CBC and keeps the quickest of their plans and the two baselines.
FoundPlan make_plan(Method method, const Topology& topology, const PlanRequest& request);

}  // namespace swsim::collective
