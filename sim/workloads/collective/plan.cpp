#include "sim/workloads/collective/plan.h"

#include <fmt/core.h>

#include <map>

#include "models/base/error.h"

namespace swsim::collective {
namespace {

std::vector<Hop> broadcast_hops(const Plan& plan) {
  std::vector<Hop> hops;
  std::map<std::pair<int, int>, int> arrival;  // of a piece at a node
  for (int step = 0; step < plan.steps(); ++step) {
    for (const Path& path : plan.paths) {
      const int from = path.nodes[step];
      const int to = path.nodes[step + 1];
      if (to == plan.root || !arrival.try_emplace({path.chunks, to}, hops.size()).second) continue;
      const int previous = from == plan.root ? -1 : arrival.at({path.chunks, from});
      hops.push_back({step, from, to, {plan.root, to}, path.chunks, 1, previous, true});
    }
  }
  return hops;
}

std::vector<Hop> message_hops(const Plan& plan) {
  std::vector<int> taken(static_cast<std::size_t>(plan.nodes) * plan.nodes);
  std::vector<int> first_chunk;
  for (const Path& path : plan.paths) {
    int& next = taken[path.nodes.front() * plan.nodes + path.nodes.back()];
    first_chunk.push_back(next);
    next += path.chunks;
  }
  std::vector<Hop> hops;
  std::vector<int> latest(plan.paths.size(), -1);
  for (int step = 0; step < plan.steps(); ++step) {
    for (std::size_t p = 0; p < plan.paths.size(); ++p) {
      const std::vector<int>& nodes = plan.paths[p].nodes;
      if (nodes[step] == nodes[step + 1] || plan.paths[p].chunks == 0) continue;
      hops.push_back({step,
                      nodes[step],
                      nodes[step + 1],
                      {nodes.front(), nodes.back()},
                      first_chunk[p],
                      plan.paths[p].chunks,
                      latest[p],
                      false});
      latest[p] = static_cast<int>(hops.size()) - 1;
    }
  }
  for (const int last : latest) {
    if (last >= 0) hops[last].keep = true;
  }
  return hops;
}

void check_pieces(const Plan& plan, const std::string& place) {
  std::vector<bool> delivered(static_cast<std::size_t>(plan.nodes) * plan.chunks);
  for (const Path& path : plan.paths) delivered[path.nodes.back() * plan.chunks + path.chunks] = true;
  for (std::size_t i = 0; i < delivered.size(); ++i) {
    if (delivered[i]) continue;
    throw InputError(place, fmt::format("no path takes piece {} from {} to {}", i % plan.chunks, plan.root,
                                        i / plan.chunks));
  }
}

}  // namespace

std::vector<Message> messages_of(Kind kind, int nodes, int root) {
  std::vector<Message> messages;
  for (int node = 0; node < nodes; ++node) {
    if (kind == Kind::kAllToAll) {
      for (int destination = 0; destination < nodes; ++destination) messages.push_back({node, destination});
    } else if (kind == Kind::kAllReduce) {
      messages.push_back({node, node});
    } else {
      messages.push_back(kind == Kind::kGather ? Message{node, root} : Message{root, node});
    }
  }
  return messages;
}

std::vector<Hop> hops_of(const Plan& plan) {
  return plan.kind == Kind::kBroadcast ? broadcast_hops(plan) : message_hops(plan);
}

void check_delivery(const Plan& plan, const std::string& place) {
  if (plan.kind == Kind::kBroadcast) return check_pieces(plan, place);
  std::vector<std::int64_t> carried(static_cast<std::size_t>(plan.nodes) * plan.nodes);
  for (const Path& path : plan.paths)
    carried[path.nodes.front() * plan.nodes + path.nodes.back()] += path.chunks;
  const std::vector<Message> messages = messages_of(plan.kind, plan.nodes, plan.root);
  const auto chunks_of = [&](Message message) {
    return carried[message.source * plan.nodes + message.destination];
  };
  int covered = 0;
  for (const Message message : messages) covered += chunks_of(message) > 0 ? 1 : 0;
  for (const Message message : messages) {
    if (chunks_of(message) > 0) continue;
    throw InputError(place, fmt::format("no path goes from {} to {}; the plan covers {} of {} pairs",
                                        message.source, message.destination, covered, messages.size()));
  }
  for (const Message message : messages) {
    if (chunks_of(message) == plan.chunks) continue;
    throw InputError(
        place, fmt::format("the paths from {} to {} carry {} chunks, and num_chunks is {}", message.source,
                           message.destination, chunks_of(message), plan.chunks));
  }
}

}  // namespace swsim::collective
