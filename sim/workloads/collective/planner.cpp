#include "sim/workloads/collective/planner.h"

#include <fmt/core.h>

#include <algorithm>
#include <chrono>

#include "models/base/error.h"
#include "models/base/text.h"
#include "models/config/quantity.h"
#include "sim/workloads/collective/step_model.h"

namespace swsim::collective {
namespace {

constexpr std::array<int, 5> kChunkCounts = {1, 2, 3, 4, 6};
constexpr int kExtraSteps = 2;
/// More steps or chunks must bring the time down to this share to be worth it.
constexpr double kWorthwhile = 0.995;

Topology with_reversed_links(Topology topology) {
  std::erase_if(topology.links, [](const Link& link) { return link.to.size() > 1; });
  for (Link& link : topology.links) std::swap(link.from, link.to[0]);
  return topology;
}

/// Tries few steps and chunks first, and keeps each plan that the model rates better than those before it.
class PlanSearch {
 public:
  PlanSearch(const Topology& topology, const PlanRequest& request)
      : request_(request),
        kind_(request.kind == Kind::kGather ? Kind::kScatter : request.kind),
        topology_(request.kind == Kind::kGather ? with_reversed_links(topology) : topology),
        routes_(topology_) {}

  std::vector<Plan> run() {
    int fewest = 0;
    for (const Message message : messages_of(kind_, topology_.nodes, request_.root)) {
      fewest = std::max(fewest, routes_.hops(message.source, message.destination));
    }
    const int fixed = request_.limits.steps;
    if (fixed > 0 && fixed < fewest) {
      throw InputError(topology_.name, fmt::format("a plan needs at least {} steps here", fewest));
    }
    const int last = fixed > 0 ? fixed : fewest + kExtraSteps;
    for (int steps = fixed > 0 ? fixed : fewest; fewest > 0 && steps <= last; ++steps) try_steps(steps);
    return std::move(plans_);
  }

  bool timed_out() const { return timed_out_; }

  std::string notice() const {
    if (timed_out_) {
      return fmt::format(
          "planning reached its time limit of {} s and kept the best plan found; another run may "
          "find another",
          request_.limits.seconds);
    }
    if (node_limit_) {
      return fmt::format("planning reached its limit of {} branch nodes and kept the best plan found",
                         request_.limits.branch_nodes);
    }
    return too_large_ ? "some integer programs were too large to try; planning kept the best plan found" : "";
  }

 private:
  void try_steps(int steps) {
    double bound = 0;
    // A flow's relaxation is the same for any number of chunks.
    if (kind_ != Kind::kBroadcast) {
      const auto model = build(steps, 1);
      const Solution relaxed = model ? solve(*model, {.relaxed = true}) : Solution{};
      if (relaxed.values.empty()) return;
      bound = relaxed.objective * unit_seconds(*model);
    }
    if (request_.limits.chunks > 0) return try_chunks(steps, request_.limits.chunks, bound);
    for (const int chunks : kChunkCounts) try_chunks(steps, chunks, bound);
  }

  void try_chunks(int steps, int chunks, double bound) {
    const double latency = steps * topology_.latency;
    const double to_beat = best_seconds_ * kWorthwhile - latency;
    if (bound >= to_beat) return;
    const auto model = build(steps, chunks);
    if (!model) return;
    Solution solution = solve(*model, {.cutoff = to_beat / unit_seconds(*model)});
    if (solution.values.empty()) return;
    best_seconds_ = std::min(best_seconds_, solution.objective * unit_seconds(*model) + latency);
    Plan& plan = plans_.emplace_back(model->plan(std::move(solution.values)));
    if (request_.kind == Kind::kGather) {
      plan.kind = Kind::kGather;
      for (Path& path : plan.paths) std::reverse(path.nodes.begin(), path.nodes.end());
    }
  }

  std::unique_ptr<StepModel> build(int steps, int chunks) {
    if (timed_out_) return nullptr;
    auto model = StepModel::make(kind_, topology_, routes_, request_.root, steps, chunks);
    too_large_ = too_large_ || !model;
    return model;
  }

  Solution solve(const StepModel& model, SolveOptions options) {
    options.heuristics = kind_ != Kind::kBroadcast;  // there they are slower than branching
    options.branch_nodes = request_.limits.branch_nodes;
    options.seconds = request_.limits.seconds - std::chrono::duration<double>(Clock::now() - start_).count();
    Solution solution =
        options.seconds > 0 ? model.program().solve(options) : Solution{Solution::End::kTimeLimit};
    timed_out_ = timed_out_ || solution.end == Solution::End::kTimeLimit;
    node_limit_ = node_limit_ || solution.end == Solution::End::kNodeLimit;
    return solution;
  }

  double unit_seconds(const StepModel& model) const {
    return model.seconds_per_unit_and_byte() * request_.message_bytes;
  }

  using Clock = std::chrono::steady_clock;

  const PlanRequest& request_;
  Kind kind_;
  Topology topology_;
  Routes routes_;
  Clock::time_point start_ = Clock::now();
  std::vector<Plan> plans_;
  double best_seconds_ = std::numeric_limits<double>::infinity();
  bool timed_out_ = false;
  bool node_limit_ = false;
  bool too_large_ = false;
};

FoundPlan optimal_plan(const Topology& topology, const PlanRequest& request) {
  FoundPlan best{direct_plan(request.kind, topology, request.root), "direct"};
  double best_seconds = std::numeric_limits<double>::infinity();
  const auto consider = [&](const std::function<Plan()>& make, const char* origin) {
    try {
      Plan plan = make();
      const double seconds = request.seconds(plan);
      if (seconds >= best_seconds) return;
      best_seconds = seconds;
      best = {std::move(plan), origin};
    } catch (const Infeasible&) {
      // Another candidate may fit. If none does, running the direct plan tells the user why.
    }
  };
  consider([&] { return best.plan; }, "direct");
  consider([&] { return ring_plan(request.kind, topology, request.root); }, "ring");
  PlanSearch search(topology, request);
  for (Plan& plan : search.run()) consider([&] { return std::move(plan); }, "integer program");
  best.timed_out = search.timed_out();
  best.notice = search.notice();
  return best;
}

}  // namespace

double parse_time_limit(std::string_view text, const std::string& place) {
  const std::optional<double> seconds = parse_quantity(text, Unit::kSeconds);
  if (!seconds || *seconds < 0 || *seconds > 1e6) {
    throw InputError(place, "the time limit must be from 0 to 1000000 s, not " + quoted_text(text));
  }
  return *seconds;
}

FoundPlan make_plan(Method method, const Topology& topology, const PlanRequest& request) {
  if (method == Method::kDirect) return {direct_plan(request.kind, topology, request.root), "direct"};
  if (method == Method::kRing) return {ring_plan(request.kind, topology, request.root), "ring"};
  return optimal_plan(topology, request);
}

}  // namespace swsim::collective
