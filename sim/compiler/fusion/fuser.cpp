#include "sim/compiler/fusion/fuser.h"

#include <fmt/format.h>

#include <algorithm>
#include <queue>
#include <utility>

#include "models/base/error.h"
#include "sim/compiler/gather/indexed.h"
#include "sim/compiler/kernel/build.h"

namespace swsim::compiler {
namespace {

/// The model's error is larger than this, so a smaller predicted gain is not worth the risk of a loss.
constexpr double kLeastGain = 0.01;
/// Unless it is this share of the shorter kernel, which beside a long one changes its tiles little.
constexpr double kLeastShareOfShorter = 0.25;
/// A merge that is predicted to lose less than this is as likely to gain.
constexpr double kDoubtfulLoss = 0.03;
/// A node with more primitives, such as an unrolled LSTM, is not even tried as one kernel.
constexpr std::size_t kMostMembers = 200;
/// Of the other readers of a tensor, so many on either side are tried as siblings.
constexpr std::ptrdiff_t kSiblingReach = 3;

Price price_at(const Estimate& estimate, const Config& config) {
  return {.cycles = estimate.cycles + static_cast<double>(config.mpe.launch + config.mpe.join),
          .estimate = estimate};
}

}  // namespace

Fuser::Fuser(const Graph& graph, const Dataflow& flow, const Config& config, Tiler& tiler)
    : graph_(graph), flow_(flow), config_(config), tiler_(tiler), partition_(flow) {
  std::vector<bool> in_step(flow.size());
  for (PrimitiveId id = 0; id < flow.size(); ++id) {
    if (!flow.is_computed(id)) continue;
    in_step[id] = flow[id].is<State>();
    for (const PrimitiveId input : flow[id].inputs) {
      const PrimitiveId source = flow.viewed(input);
      if (!in_step[source]) continue;
      in_step[id] = !flow[id].is<Recurrence>();
      const GroupId first = std::min(partition_.group_of(source), partition_.group_of(id));
      const GroupId second = std::max(partition_.group_of(source), partition_.group_of(id));
      if (first != second) partition_.merge(first, second);
    }
  }
}

std::set<int> Fuser::unfit_recurrences() {
  std::set<int> nodes;
  for (const GroupId id : live_groups()) {
    if (flow_[id].is<State>() && !price(partition_[id].members).cycles) nodes.insert(flow_[id].node);
  }
  return nodes;
}

std::variant<Price, const Planned*> Fuser::quote(const Members& members, const TileChoice& pinned,
                                                 double to_beat) {
  if (members.size() > kMostMembers) return Price{.refusal = "the kernel would be too large"};
  if (members.size() == 1 && flow_[members[0]].is_indexed()) {
    const auto plan = plan_indexed(flow_, members[0], config_);
    if (!plan) return Price{{}, fmt::format("no tile fits {} bytes of LDM (cpe.ldm)", config_.cpe.ldm), true};
    if (!pinned.empty()) return Price{.refusal = "a gather or a scatter has no tile to pin"};
    return price_at(plan->estimate, config_);
  }
  Price refused;
  const auto structure = build_structure(flow_, members, config_.cpe.vector_lanes, refused.refusal);
  if (!structure) return refused;
  return &tiler_.request(*structure, pinned, 0, to_beat);
}

Price Fuser::price_of(const std::variant<Price, const Planned*>& quote) const {
  if (const auto* price = std::get_if<Price>(&quote)) return *price;
  tiler_.answer();
  const Planned& planned = *std::get<const Planned*>(quote);
  return planned.plan ? price_at(planned.plan->estimate, config_)
                      : Price{{}, planned.refusal, planned.lacks_ldm};
}

void Fuser::price_all(const std::vector<std::pair<Members, double>>& kernels) {
  std::vector<std::pair<Price*, std::variant<Price, const Planned*>>> quotes;
  for (const auto& [members, to_beat] : kernels) {
    const auto [known, is_new] = prices_->try_emplace(members);
    if (is_new) quotes.emplace_back(&known->second, quote(members, {}, to_beat));
  }
  for (const auto& [price, quoted] : quotes) *price = price_of(quoted);
}

const Price& Fuser::price(const Members& members) {
  const auto [known, is_new] = prices_->try_emplace(members);
  if (is_new) known->second = price(members, {});
  return known->second;
}

Price Fuser::price(const Members& members, const TileChoice& pinned) {
  return price_of(quote(members, pinned, HUGE_VAL));
}

double Fuser::cycles_of(GroupId id) {
  const Members& members = partition_[id].members;
  const Price& priced = price(members);
  if (priced.cycles) return *priced.cycles;
  const Node& node = graph_.nodes[flow_[members[0]].node];
  throw Infeasible(node.place,
                   fmt::format("{} '{}' does not fit this chip: {}", node.op, node.name, priced.refusal));
}

double Fuser::predicted_cycles() {
  double cycles = 0;
  for (const std::vector<GroupId>& launch : partition_.launches()) {
    for (const GroupId id : launch) cycles += cycles_of(id);
    cycles -= static_cast<double>((std::ssize(launch) - 1) * (config_.mpe.launch + config_.mpe.join));
  }
  return cycles;
}

Forecast Fuser::forecast() {
  Forecast forecast{predicted_cycles()};
  for (const GroupId id : live_groups()) forecast.kernels.push_back(price(partition_[id].members).estimate);
  return forecast;
}

void Fuser::fuse_within_nodes() {
  std::map<int, Members> by_node;
  for (PrimitiveId id = 0; id < flow_.size(); ++id) {
    if (flow_.is_computed(id)) by_node[flow_[id].node].push_back(id);
  }
  std::vector<std::pair<Members, double>> wholes;
  wholes.reserve(by_node.size());
  for (const auto& entry : by_node) wholes.emplace_back(entry.second, HUGE_VAL);
  price_all(wholes);
  for (const auto& entry : by_node) {
    const Members& members = entry.second;
    const auto reduces =
        std::count_if(members.begin(), members.end(), [&](PrimitiveId id) { return !flow_[id].is<Map>(); });
    const Price& whole = price(members);
    // Several stages of one sum are separate because one kernel would leave most CPEs idle.
    const bool always_whole = whole.cycles && (reduces <= 1 || pins_winograd(graph_.nodes[entry.first]));
    if (!always_whole) {
      const auto same_node = [&](GroupId a, GroupId b) {
        return flow_[a].node == flow_[b].node ? "" : "another node";
      };
      merge_greedily(members, same_node, false);
    }
    double apart = 0;
    for (const GroupId id : members)
      apart += partition_[id].members.empty() || always_whole ? 0 : cycles_of(id);
    if (whole.cycles && (always_whole || *whole.cycles <= apart * (1 + kLeastGain))) {
      const GroupId first = partition_.group_of(members[0]);
      for (const PrimitiveId member : members) {
        if (partition_.group_of(member) != first) partition_.merge(first, partition_.group_of(member));
      }
    }
    for (const GroupId id : members) partition_[id].reasons.clear();
  }
}

void Fuser::fuse_across_nodes(Fusion level) {
  if (level == Fusion::kNone) return;
  const Rule epilogues = [&](GroupId a, GroupId b) { return operator_rule(a, b); };
  // Chains first: a producer cannot take in half of a diamond such as x * sigmoid(x).
  merge_greedily(
      live_groups(),
      [&](GroupId a, GroupId b) { return is_element_wise(a) ? epilogues(a, b) : "not a chain"; }, false);
  if (level == Fusion::kPrimitive) {
    // So do those that move halves about, as RoPE does. A repeat belongs to its reader, for in a producer it
    // would still be written out.
    const Rule light = [&](GroupId a, GroupId b) {
      return only_maps(a) && only_maps(b) && !only_repeats(b) ? "" : "not a chain";
    };
    merge_greedily(live_groups(), light, false);
    merge_greedily(
        live_groups(), [&](GroupId a, GroupId) { return only_repeats(a) ? "" : "not a repeat"; }, false);
    // What is not saved need not be written at all, if its reader computes it.
    const Rule prologues = [&](GroupId a, GroupId) {
      return only_maps_saved_tensors(a) ? "" : "not a prologue";
    };
    if (flow_.graph.recomputes) merge_greedily(live_groups(), prologues, false);
  }
  merge_greedily(live_groups(), epilogues, false);
  if (level == Fusion::kOperator) return;
  for (PrimitiveId id = 0; id < flow_.size(); ++id) {
    if (!flow_.is_computed(id)) continue;
    for (const PrimitiveId input : flow_[id].inputs) {
      if (!flow_[input].constant) sharers_[flow_.viewed(input)].push_back(id);
    }
  }
  merge_any_pair();
}

void Fuser::fuse_in_doubt() {
  takes_risks_ = true;
  merge_any_pair();
  takes_risks_ = false;
}

void Fuser::merge_any_pair() {
  merge_greedily(
      live_groups(),
      [&](GroupId a, GroupId b) {
        return partition_.are_copies_of_one_node(a, b) ? "they share a launch already" : "";
      },
      true);
}

void Fuser::merge_greedily(const std::vector<GroupId>& groups, const Rule& rule, bool siblings) {
  struct Offer {
    double gain;
    GroupId first;
    GroupId second;
    std::size_t members;  ///< shows whether either has grown since
    bool operator<(const Offer& other) const {
      return std::tie(gain, other.first, other.second) < std::tie(other.gain, first, second);
    }
  };
  std::priority_queue<Offer> offers;
  std::vector<std::pair<GroupId, GroupId>> pairs;
  const auto propose = [&](GroupId first, GroupId second) {
    if (obstacle(first, second, rule).empty()) pairs.emplace_back(first, second);
  };
  const auto propose_after = [&](GroupId id) {
    for (const GroupId consumer : partition_.consumers(id)) propose(id, consumer);
    for (const GroupId sibling : siblings ? siblings_of(id) : std::vector<GroupId>{})
      propose(std::min(id, sibling), std::max(id, sibling));
  };
  const auto offer_proposed = [&] {
    std::vector<std::pair<Members, double>> kernels;
    kernels.reserve(pairs.size());
    for (const auto& [first, second] : pairs) {
      const auto launch = static_cast<double>(config_.mpe.launch + config_.mpe.join);
      kernels.emplace_back(partition_.joined(first, second), cycles_of(first) + cycles_of(second) - launch);
    }
    price_all(kernels);
    for (const auto& [first, second] : std::exchange(pairs, {})) {
      const Verdict verdict = weigh(first, second);
      if (verdict.refusal.empty())
        offers.push({verdict.gain, first, second, partition_.joined(first, second).size()});
    }
  };
  for (const GroupId id : groups) propose_after(id);
  offer_proposed();
  while (!offers.empty()) {
    const Offer best = offers.top();
    offers.pop();
    const std::size_t first = partition_[best.first].members.size();
    const std::size_t second = partition_[best.second].members.size();
    if (first == 0 || second == 0 || first + second != best.members ||
        !obstacle(best.first, best.second, rule).empty())
      continue;
    const double together = cycles_of(best.first) + cycles_of(best.second) - best.gain;
    partition_[best.second].reasons.push_back(
        fmt::format("{} and {} are fused: {:.0f} cycles predicted, {:.0f} apart", name_of(best.first),
                    name_of(best.second), together, together + best.gain));
    partition_.merge(best.first, best.second);
    propose_after(best.first);
    for (const GroupId producer : partition_.producers(best.first)) propose(producer, best.first);
    offer_proposed();
  }
}

std::string Fuser::obstacle(GroupId first, GroupId second, const Rule& rule) const {
  for (const GroupId id : {first, second}) {
    if (!partition_[id].scheduled_at.empty())
      return "the schedule fixes the kernel (" + partition_[id].scheduled_at + ")";
  }
  if (std::string refusal = rule(first, second); !refusal.empty()) return refusal;
  if (partition_.has_detour(first, second) || partition_.has_detour(second, first))
    return "another kernel must run between the two";
  return {};
}

Fuser::Verdict Fuser::weigh(GroupId first, GroupId second) {
  const double apart = cycles_of(first) + cycles_of(second);
  const Price& together = price(partition_.joined(first, second));
  if (!together.cycles) return {0, together.refusal};
  const double gain = apart - *together.cycles;
  if (takes_risks_ && gain > -kDoubtfulLoss * apart) return {gain};
  const auto unsure = [&](GroupId id) {
    const Estimate& estimate = price(partition_[id].members).estimate;
    return cycles_of(id) - estimate.cycles + hard_to_predict(estimate);
  };
  if (gain > std::min(kLeastGain * (unsure(first) + unsure(second)),
                      kLeastShareOfShorter * std::min(cycles_of(first), cycles_of(second))))
    return {gain};
  return {gain, fmt::format("fusing would {}: {:.0f} cycles predicted, {:.0f} apart",
                            gain > 0 ? "gain too little to be sure" : "lose", *together.cycles, apart)};
}

std::string Fuser::why_apart(GroupId producer, GroupId consumer, Fusion level) {
  const auto node_of = [&](GroupId id) { return flow_[partition_[id].members.back()].node; };
  const Rule rule = [&](GroupId a, GroupId b) -> std::string {
    for (const PrimitiveId member : partition_[a].members) {
      const auto& readers = flow_.readers[member];
      const bool crosses = std::any_of(readers.begin(), readers.end(),
                                       [&](PrimitiveId r) { return partition_.group_of(r) == b; });
      if (!crosses || !flow_.is_cut[member]) continue;
      return flow_.places[member].owner == member ? "the user cut it"
                                                  : "the user cut it or the concatenation that it is in";
    }
    if (node_of(a) == node_of(b) || level == Fusion::kPrimitive) return {};
    return level == Fusion::kNone ? "level none fuses nothing across nodes" : operator_rule(a, b);
  };
  if (std::string refusal = obstacle(producer, consumer, rule); !refusal.empty()) return refusal;
  const Verdict verdict = weigh(producer, consumer);
  return verdict.refusal.empty() ? "the pair alone would gain, but the best whole plan found keeps it apart"
                                 : verdict.refusal;
}

std::vector<GroupId> Fuser::siblings_of(GroupId id) {
  std::set<GroupId> found;
  for (const PrimitiveId member : partition_[id].members) {
    for (const PrimitiveId input : flow_[member].inputs) {
      const std::vector<PrimitiveId>& sharers = sharers_[flow_.viewed(input)];
      const auto own = std::lower_bound(sharers.begin(), sharers.end(), member) - sharers.begin();
      for (auto i = std::max<std::ptrdiff_t>(0, own - kSiblingReach);
           i < std::min(std::ssize(sharers), own + kSiblingReach + 1); ++i) {
        found.insert(partition_.group_of(sharers[i]));
      }
    }
  }
  found.erase(id);
  return {found.begin(), found.end()};
}

bool Fuser::is_element_wise(GroupId id) const {
  const Members& members = partition_[id].members;
  return std::all_of(members.begin(), members.end(),
                     [&](PrimitiveId member) { return flow_[member].is<Map>() && !flow_.is_copy(member); });
}

bool Fuser::only_maps(GroupId id) const {
  return std::ranges::all_of(partition_[id].members,
                             [&](PrimitiveId member) { return flow_[member].is<Map>(); });
}

/// Whether it is element-wise, has one reader, and reads only what others read too.
bool Fuser::only_maps_saved_tensors(GroupId id) const {
  const auto is_shared = [&](GroupId producer) { return partition_.consumers(producer).size() > 1; };
  return is_element_wise(id) && partition_.consumers(id).size() == 1 &&
         std::ranges::all_of(partition_.producers(id), is_shared);
}

bool Fuser::only_repeats(GroupId id) const {
  const Members& members = partition_[id].members;
  if (members.size() != 1 || !flow_.is_copy(members[0])) return false;
  const PrimitiveId source = flow_.viewed(flow_[members[0]].inputs[0]);
  return element_count(flow_[members[0]].shape) > element_count(flow_[source].shape);
}

std::string Fuser::operator_rule(GroupId producer, GroupId consumer) const {
  const PrimitiveId result = partition_[producer].members.back();
  if (!is_element_wise(consumer)) return "level operator fuses only element-wise work into its producer";
  const auto is_own_product = [&](PrimitiveId member) {
    return flow_[member].is<Contraction>() && flow_[member].node == flow_[result].node;
  };
  if (flow_.is_copy(result) && std::ranges::none_of(partition_[producer].members, is_own_product))
    return "level operator does not fuse data movement";
  if (element_count(flow_[result].shape) != element_count(flow_[partition_[consumer].members.back()].shape)) {
    return "level operator does not fuse across a broadcast";
  }
  return {};
}

std::string Fuser::name_of(GroupId id) const {
  const Members& members = partition_[id].members;
  const std::string& first = graph_.nodes[flow_[members.front()].node].name;
  const std::string& last = graph_.nodes[flow_[members.back()].node].name;
  return first == last ? first : first + " .. " + last;
}

std::vector<GroupId> Fuser::live_groups() const {
  std::vector<GroupId> groups;
  for (GroupId id = 0; id < partition_.size(); ++id) {
    if (!partition_[id].members.empty()) groups.push_back(id);
  }
  return groups;
}

}  // namespace swsim::compiler
