#include "sim/compiler/fusion/partition.h"

#include <algorithm>
#include <numeric>
#include <set>
#include <stdexcept>

namespace swsim::compiler {

Partition::Partition(const Dataflow& flow) : flow_(flow), groups_(flow.size()), group_of_(flow.size()) {
  std::iota(group_of_.begin(), group_of_.end(), 0);
  latest_ = group_of_;
  for (PrimitiveId id = 0; id < flow.size(); ++id) {
    if (flow.is_computed(id)) groups_[id].members = {id};
  }
}

template <class Visit>
void Partition::each_producer(GroupId id, Visit visit) const {
  for (const PrimitiveId member : groups_[id].members) {
    for (const PrimitiveId input : flow_[member].inputs) {
      for (const PrimitiveId producer : flow_.producers[input]) {
        if (group_of_[producer] != id) visit(group_of_[producer]);
      }
    }
  }
}

std::vector<GroupId> Partition::producers(GroupId id) const {
  std::vector<GroupId> found;
  each_producer(id, [&](GroupId producer) { found.push_back(producer); });
  sort_unique(found);
  return found;
}

std::vector<GroupId> Partition::consumers(GroupId id) const {
  std::vector<GroupId> found;
  for (const PrimitiveId member : groups_[id].members) {
    for (const PrimitiveId reader : flow_.readers[member]) {
      if (group_of_[reader] != id) found.push_back(group_of_[reader]);
    }
  }
  sort_unique(found);
  return found;
}

bool Partition::has_detour(GroupId from, GroupId to) const {
  if (latest_[to] < latest_[from]) return false;
  std::vector<GroupId> open{to};
  std::vector<bool> seen(groups_.size());
  bool found = false;
  while (!open.empty() && !found) {
    const GroupId group = open.back();
    open.pop_back();
    each_producer(group, [&](GroupId producer) {
      found = found || (producer == from && group != to);
      if (producer == from || latest_[producer] < latest_[from] || seen[producer]) return;
      seen[producer] = true;
      open.push_back(producer);
    });
  }
  return found;
}

Members Partition::joined(GroupId a, GroupId b) const {
  Members members;
  std::merge(groups_[a].members.begin(), groups_[a].members.end(), groups_[b].members.begin(),
             groups_[b].members.end(), std::back_inserter(members));
  return members;
}

void Partition::merge(GroupId a, GroupId b) {
  groups_[a].members = joined(a, b);
  groups_[a].reasons.insert(groups_[a].reasons.end(), groups_[b].reasons.begin(), groups_[b].reasons.end());
  for (const PrimitiveId member : groups_[b].members) group_of_[member] = a;
  groups_[b] = {};
  latest_[a] = std::max(latest_[a], latest_[b]);
  for (std::vector<GroupId> open = {a}; !open.empty();) {
    const GroupId group = open.back();
    open.pop_back();
    for (const GroupId consumer : consumers(group)) {
      if (latest_[consumer] >= latest_[a]) continue;
      latest_[consumer] = latest_[a];
      open.push_back(consumer);
    }
  }
}

std::optional<std::vector<GroupId>> Partition::order() const {
  std::vector<std::size_t> waiting(groups_.size());
  std::set<std::pair<PrimitiveId, GroupId>> ready;
  std::size_t count = 0;
  for (GroupId id = 0; id < size(); ++id) {
    if (groups_[id].members.empty()) continue;
    ++count;
    waiting[id] = producers(id).size();
    if (waiting[id] == 0) ready.emplace(groups_[id].members.back(), id);
  }
  std::vector<GroupId> order;
  while (!ready.empty()) {
    order.push_back(ready.extract(ready.begin()).value().second);
    for (const GroupId consumer : consumers(order.back())) {
      if (--waiting[consumer] == 0) ready.emplace(groups_[consumer].members.back(), consumer);
    }
  }
  return order.size() == count ? std::optional(order) : std::nullopt;
}

bool Partition::are_copies_of_one_node(GroupId a, GroupId b) const {
  const Members members = joined(a, b);
  return std::all_of(members.begin(), members.end(), [&](PrimitiveId member) {
    return flow_.is_copy(member) && flow_[member].node == flow_[members[0]].node;
  });
}

std::vector<std::vector<GroupId>> Partition::launches() const {
  const auto groups = order();
  if (!groups) throw std::logic_error("the fused kernels depend on each other");
  std::vector<std::vector<GroupId>> launches;
  for (const GroupId group : *groups) {
    const std::vector<GroupId> needed = producers(group);
    const auto can_join = [&](const std::vector<GroupId>& launch) {
      return are_copies_of_one_node(launch[0], group) &&
             std::find_first_of(launch.begin(), launch.end(), needed.begin(), needed.end()) == launch.end();
    };
    if (launches.empty() || !can_join(launches.back())) launches.emplace_back();
    launches.back().push_back(group);
  }
  return launches;
}

}  // namespace swsim::compiler
