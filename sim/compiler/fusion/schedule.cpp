#include "sim/compiler/fusion/schedule.h"

#include <fmt/format.h>

#include <algorithm>

#include "models/base/error.h"
#include "models/base/text.h"

namespace swsim::compiler {

Schedule::Schedule(const Graph& graph, const std::vector<ScheduledGroup>& entries)
    : graph_(graph), entries_(entries) {
  if (entries.empty()) return;
  std::map<std::string, int> nodes;
  std::vector<std::string> known;
  for (const Node& node : graph.nodes) {
    nodes.emplace(node.name, known.size());
    known.push_back(node.name);
  }
  std::set<std::string> seen;
  for (const ScheduledGroup& entry : entries) {
    names_.emplace_back();
    for (const std::string& text : entry.nodes) {
      const bool whole = nodes.contains(text);
      const auto node = nodes.find(whole ? text : text.substr(0, text.rfind('#')));
      if (node == nodes.end()) throw InputError(entry.place, unknown_word("node", text, known));
      const bool twice = !seen.insert(text).second ||
                         (whole ? entries_of_node_.contains(node->second) : seen.contains(node->first));
      if (twice) throw InputError(entry.place, fmt::format("node '{}' is scheduled twice", node->first));
      names_.back().push_back({node->second, text, whole});
      entries_of_node_[node->second].insert(names_.size() - 1);
    }
  }
}

std::set<int> Schedule::whole_nodes() const {
  std::set<int> nodes;
  for (const std::vector<Name>& names : names_) {
    for (const Name& name : names) {
      if (name.whole) nodes.insert(name.node);
    }
  }
  return nodes;
}

bool Schedule::recomputes() const {
  return std::ranges::any_of(entries_, [](const ScheduledGroup& entry) {
    return entry.tile.contains(kRecomputesKey) && entry.tile.at(kRecomputesKey) != 0;
  });
}

bool Schedule::separates(int a, int b) const {
  if (!entries_of_node_.contains(a) || !entries_of_node_.contains(b))
    return entries_of_node_.contains(a) || entries_of_node_.contains(b);
  const std::set<std::size_t>& of_a = entries_of_node_.at(a);
  return std::none_of(of_a.begin(), of_a.end(),
                      [&](std::size_t entry) { return entries_of_node_.at(b).contains(entry); });
}

std::optional<bool> Schedule::persistent(int node) const {
  std::optional<bool> wanted;
  if (!entries_of_node_.contains(node)) return wanted;
  for (const std::size_t entry : entries_of_node_.at(node)) {
    if (entries_[entry].tile.contains(kPersistentKey)) return true;
    const auto is_part = [&](const Name& name) { return name.node == node && !name.whole; };
    if (!entries_[entry].tile.empty() || std::ranges::any_of(names_[entry], is_part)) wanted = false;
  }
  return wanted;
}

void Schedule::name_parts(const Dataflow& flow, const Partition& partition) {
  std::map<int, int> primitives;
  std::map<int, int> pieces;
  for (PrimitiveId id = 0; id < flow.size(); ++id) {
    if (!flow.is_computed(id) && !flow.is_folded_copy[id]) continue;
    const int node = flow[id].node;
    const int number = primitives[node]++;
    if (flow.is_computed(id) && partition[partition.group_of(id)].members.front() != id) continue;
    ++pieces[node];
    if (flow.is_folded_copy[id]) continue;
    parts_[id] = fmt::format("{}#{}", graph_.nodes[node].name, number);
    parts_of_node_.emplace(node, id);
  }
  for (auto& [id, name] : parts_) {
    if (pieces[flow[id].node] == 1) name = graph_.nodes[flow[id].node].name;
  }
}

std::set<GroupId> Schedule::groups_of(std::size_t entry, const Partition& partition) const {
  std::set<GroupId> groups;
  for (const Name& name : names_[entry]) {
    const std::size_t before = groups.size();
    const auto [first, last] = parts_of_node_.equal_range(name.node);
    for (auto part = first; part != last; ++part) {
      if (name.whole || parts_.at(part->second) == name.text) groups.insert(partition.group_of(part->second));
    }
    if (!name.whole && groups.size() == before)
      throw InputError(
          entries_[entry].place,
          fmt::format("the node has no part '{}' at this fusion level and with these cuts", name.text));
  }
  return groups;
}

void Schedule::impose(const Dataflow& flow, Fuser& fuser) {
  Partition& partition = fuser.partition();
  name_parts(flow, partition);
  for (std::size_t i = 0; i < entries_.size(); ++i) {
    ScheduledGroup entry = entries_[i];
    const auto joins = entry.tile.extract(kJoinsKey);
    entry.tile.erase(kRecomputesKey);
    const std::set<GroupId> groups = groups_of(i, partition);
    if (groups.empty() && !entry.tile.empty())
      throw InputError(entry.place, "these nodes need no kernel, so they have no tile");
    for (const GroupId group : groups) {
      partition[group].scheduled_at = entry.place.empty() ? "schedule" : entry.place;
      partition[group].joins = joins && joins.mapped() != 0;
    }
    // A node alone keeps the kernels that it needs.
    if (groups.empty() || (entry.nodes.size() == 1 && entry.tile.empty())) continue;
    const GroupId first = *groups.begin();
    for (const GroupId group : groups) {
      if (group != first) partition.merge(first, group);
    }
    partition[first].tile = entry.tile;
    const bool detour = groups.size() > 1 && !partition.order();
    const Price price = detour ? Price{{}, "another kernel must run between them"}
                               : fuser.price(partition[first].members, entry.tile);
    if (price.cycles) continue;
    const std::string cause = fmt::format("{} cannot run as one kernel{}: {}", fmt::join(entry.nodes, ", "),
                                          entry.tile.empty() ? "" : " with this tile", price.refusal);
    if (price.lacks_ldm) throw Infeasible(entry.place, cause);
    throw InputError(entry.place, cause);
  }
}

ScheduledGroup Schedule::entry_for(const Dataflow& flow, const Members& members,
                                   const TileChoice& tile) const {
  ScheduledGroup entry{.tile = tile};
  for (const PrimitiveId member : members) {
    const auto part = parts_.find(member);
    if (part == parts_.end()) continue;
    entry.nodes.push_back(part->second);
    const int node = flow[member].node;
    if (parts_of_node_.lower_bound(node)->second != member) continue;
    for (const auto& [folded, into] : flow.graph.folded) {
      if (into == node) entry.nodes.push_back(graph_.nodes[folded].name);
    }
  }
  return entry;
}

}  // namespace swsim::compiler
