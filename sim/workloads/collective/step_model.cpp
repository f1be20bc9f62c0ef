#include "sim/workloads/collective/step_model.h"

#include <algorithm>
#include <cmath>

namespace swsim::collective {
namespace {

/// CBC needs many seconds for the relaxation alone of a larger program.
constexpr std::int64_t kMaxCrossings = 20'000;
/// A broadcast's relaxation is weak, so its branch nodes cost far more.
constexpr std::int64_t kMaxBroadcastCrossings = 2'000;

/// Scatter and all-to-all: what one source sends is one flow, and each node keeps `chunks` of it.
class FlowModel : public StepModel {
 public:
  FlowModel(Kind kind, const Topology& topology, const Routes& routes, const std::vector<int>& sources,
            int steps, int chunks)
      : StepModel(topology, steps, chunks), kind_(kind), sources_(sources) {
    for (const int source : sources) add_flow(routes, source);
    bound_step_lengths();
  }

  Plan plan(std::vector<double> values) const override {
    Plan plan{kind_, topology_.nodes, sources_[0], chunks_};
    for (std::size_t s = 0; s < sources_.size(); ++s) {
      for (int destination = 0; destination < topology_.nodes; ++destination) {
        for (int left = chunks_; left > 0; left -= plan.paths.back().chunks) {
          plan.paths.push_back(destination == sources_[s]
                                   ? Path{std::vector<int>(steps_ + 1, destination), left}
                                   : take_path(arrivals_[s], destination, left, values));
        }
      }
    }
    return plan;
  }

 private:
  struct Arrival {
    int from;
    int variable;
  };
  /// By step and node. Waiting counts as arriving from the node itself.
  using Arrivals = std::vector<std::vector<std::vector<Arrival>>>;

  void add_flow(const Routes& routes, int source) {
    const int n = topology_.nodes;
    Arrivals& arrivals = arrivals_.emplace_back(steps_, std::vector<std::vector<Arrival>>(n));
    const auto arrived = [&](int step, int node) {
      std::vector<Term> sum;
      for (const Arrival& arrival : arrivals[step][node]) sum.push_back({arrival.variable, 1});
      return sum;
    };
    for (int step = 0; step < steps_; ++step) {
      std::vector<std::vector<Term>> balance(n);
      const auto add = [&](int from, int to, int variable) {
        arrivals[step][to].push_back({from, variable});
        balance[from].push_back({variable, -1});
      };
      for (int node = 0; node < n; ++node) {
        if (step > 0) balance[node] = arrived(step - 1, node);
        if (routes.hops(source, node) <= step) add(node, node, program_.add_variable(0, false));
      }
      for (const Link& link : topology_.links) {
        if (link.to.size() > 1 || link.to[0] == source || routes.hops(source, link.from) > step) continue;
        add(link.from, link.to[0], add_crossing(link, step));
      }
      for (const std::vector<Term>& sum : balance) {
        if (!sum.empty()) program_.require(sum, "=", step == 0 ? -n * chunks_ : 0);
      }
    }
    for (int node = 0; node < n; ++node) program_.require(arrived(steps_ - 1, node), "=", chunks_);
  }

  /// Follows the fattest flow back from `destination`, and removes it from `values`.
  Path take_path(const Arrivals& arrivals, int destination, int most, std::vector<double>& values) const {
    Path path{std::vector<int>(steps_ + 1, destination), most};
    std::vector<int> used;
    for (int step = steps_ - 1; step >= 0; --step) {
      const std::vector<Arrival>& choices = arrivals[step][path.nodes[step + 1]];
      const Arrival& fattest = *std::max_element(choices.begin(), choices.end(), [&](Arrival a, Arrival b) {
        return std::lround(values[a.variable]) < std::lround(values[b.variable]);
      });
      path.nodes[step] = fattest.from;
      path.chunks = std::min(path.chunks, static_cast<int>(std::lround(values[fattest.variable])));
      used.push_back(fattest.variable);
    }
    if (path.chunks <= 0) throw std::runtime_error("cbc's solution is not a flow");
    for (const int variable : used) values[variable] -= path.chunks;
    return path;
  }

  Kind kind_;
  std::vector<int> sources_;
  std::vector<Arrivals> arrivals_;
};

/// A broadcast copies, so it is no flow: a node may send a piece any number of times once it has it.
class CopyModel : public StepModel {
 public:
  CopyModel(const Topology& topology, const Routes& routes, int root, int steps, int chunks)
      : StepModel(topology, steps, chunks), root_(root) {
    for (int piece = 0; piece < chunks; ++piece) add_piece(routes);
    bound_step_lengths();
  }

  Plan plan(std::vector<double> values) const override {
    Plan plan{Kind::kBroadcast, topology_.nodes, root_, chunks_};
    for (int piece = 0; piece < chunks_; ++piece) {
      std::vector<std::vector<int>> routes(topology_.nodes);
      routes[root_].assign(steps_ + 1, root_);
      for (const Send& send : sends_[piece]) {
        if (values[send.variable] == 0) continue;
        for (const int to : send.link->to) {
          if (!routes[to].empty()) continue;
          routes[to] = routes[send.link->from];
          std::fill(routes[to].begin() + send.step + 1, routes[to].end(), to);
        }
      }
      for (std::vector<int>& route : routes) plan.paths.push_back({std::move(route), piece});
    }
    return plan;
  }

 private:
  struct Send {
    const Link* link;
    int step;
    int variable;
  };

  void add_piece(const Routes& routes) {
    // Where there are buses, their broadcast reaches more nodes than a put does, at the same cost.
    const bool buses = std::any_of(topology_.links.begin(), topology_.links.end(),
                                   [](const Link& link) { return link.to.size() > 1; });
    std::vector<Send>& sends = sends_.emplace_back();
    std::vector<std::vector<Term>> received(topology_.nodes);
    for (int step = 0; step < steps_; ++step) {
      const std::vector<std::vector<Term>> earlier = received;
      for (const Link& link : topology_.links) {
        if (routes.hops(root_, link.from) > step || link.to == std::vector{root_}) continue;
        if (buses && link.to.size() == 1 && within_a_broadcast(link)) continue;
        const int variable = sends.emplace_back(Send{&link, step, add_crossing(link, step)}).variable;
        for (const int to : link.to) received[to].push_back({variable, 1});
        std::vector<Term> allowed = link.from == root_ ? std::vector<Term>{} : earlier[link.from];
        allowed.push_back({variable, -1});
        program_.require(allowed, ">=", link.from == root_ ? -1 : 0);
      }
    }
    for (int node = 0; node < topology_.nodes; ++node) {
      if (node != root_) program_.require(received[node], buses ? ">=" : "=", 1);
    }
  }

  bool within_a_broadcast(const Link& put) const {
    return std::any_of(topology_.links.begin(), topology_.links.end(), [&](const Link& link) {
      return link.from == put.from && link.to.size() > 1 &&
             std::find(link.to.begin(), link.to.end(), put.to[0]) != link.to.end();
    });
  }

  int root_;
  std::vector<std::vector<Send>> sends_;  ///< for each piece, in step order
};

}  // namespace

std::unique_ptr<StepModel> StepModel::make(Kind kind, const Topology& topology, const Routes& routes,
                                           int root, int steps, int chunks) {
  std::vector<int> sources;
  std::int64_t crossings = 0;
  for (int source = 0; source < topology.nodes; ++source) {
    if (kind != Kind::kAllToAll && source != root) continue;
    sources.push_back(source);
    for (const Link& link : topology.links) crossings += std::max(0, steps - routes.hops(source, link.from));
  }
  if (kind == Kind::kBroadcast ? crossings * chunks > kMaxBroadcastCrossings : crossings > kMaxCrossings)
    return nullptr;
  if (kind == Kind::kBroadcast) return std::make_unique<CopyModel>(topology, routes, root, steps, chunks);
  return std::make_unique<FlowModel>(kind, topology, routes, sources, steps, chunks);
}

StepModel::StepModel(const Topology& topology, int steps, int chunks)
    : topology_(topology),
      steps_(steps),
      chunks_(chunks),
      work_(static_cast<std::size_t>(steps) * topology.resources) {
  for (const Link& link : topology.links) {
    for (const Demand& demand : link.demands) unit_ = std::max(unit_, demand.seconds_per_byte);
  }
}

int StepModel::add_crossing(const Link& link, int step) {
  // A slight cost keeps chunks from wandering over links that have time to spare.
  const int variable = program_.add_variable(1e-3 / (topology_.nodes * topology_.nodes), true);
  for (const Demand& demand : link.demands) {
    work_[step * topology_.resources + demand.resource].push_back(
        {variable, demand.seconds_per_byte / unit_});
  }
  return variable;
}

void StepModel::bound_step_lengths() {
  for (int step = 0; step < steps_; ++step) {
    const int length = program_.add_variable(1, false);
    for (int resource = 0; resource < topology_.resources; ++resource) {
      std::vector<Term>& sum = work_[step * topology_.resources + resource];
      if (sum.empty()) continue;
      sum.push_back({length, -1});
      program_.require(sum, "<=", 0);
    }
  }
}

}  // namespace swsim::collective
