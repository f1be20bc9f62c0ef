// Transfer plans, as in Kobus et al., "Gossip: Efficient Communication Primitives for Multi-GPU Systems",
// ICPP 2019.
#pragma once

#include <array>
#include <string>
#include <string_view>
#include <vector>

#include "models/base/units.h"

namespace swsim::collective {

enum class Kind { kBroadcast, kScatter, kGather, kAllToAll, kAllReduce };
inline constexpr std::array<std::string_view, 5> kKindNames = {"broadcast", "scatter", "gather", "all2all",
                                                               "allreduce"};
constexpr std::string_view name_of(Kind kind) {
  return kKindNames[static_cast<int>(kind)];
}

inline constexpr int kMaxNodes = 1024;
inline constexpr int kMaxChunks = 4096;
inline constexpr std::int64_t kMaxPlanEntries = 4'000'000;  ///< paths times their length

struct Path {
  std::vector<int> nodes;  ///< the holder after each step, from the source on; a repeat is a wait
  int chunks = 1;          ///< how many of the message's chunks go this way; in a broadcast, which one

  bool operator==(const Path&) const = default;
};

struct Plan {
  Kind kind = Kind::kAllToAll;  ///< never kAllReduce
  int nodes = 0;
  int root = 0;
  int chunks = 1;  ///< that each message is cut into
  std::vector<Path> paths;

  int steps() const { return static_cast<int>(paths.front().nodes.size()) - 1; }
  bool operator==(const Plan&) const = default;
};

struct Message {
  int source;
  int destination;
};

/// Every message of a collective, those that stay local included, by source and then by destination.
std::vector<Message> messages_of(Kind kind, int nodes, int root);

/// Some chunks of a message cross one link.
struct Hop {
  int step;
  int from;
  int to;
  Message message;
  int first_chunk;
  int chunks;
  int previous;  ///< the hop that brought them to `from`, or -1
  bool keep;     ///< `to` is their destination
};

/// In step order, and within a step in the plan's. A broadcast's piece reaches each node once.
std::vector<Hop> hops_of(const Plan& plan);

/// Throws InputError at `place` unless the paths deliver every message whole and once.
void check_delivery(const Plan& plan, const std::string& place);

/// Reads and checks Gossip's JSON. Throws InputError.
Plan parse_plan(std::string_view text, const std::string& place);
Plan read_plan(const std::string& path);
std::string to_json(const Plan& plan);

}  // namespace swsim::collective
