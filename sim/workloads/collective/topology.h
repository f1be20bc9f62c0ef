#pragma once

#include <optional>

#include "sim/workloads/collective/plan.h"

namespace swsim::collective {

/// What a byte takes of something that transfers must share: a link, a bus or a port.
struct Demand {
  int resource;
  double seconds_per_byte;
};

struct Link {
  int from;
  std::vector<int> to;  ///< several for a bus's broadcast
  std::vector<Demand> demands;
};

struct Topology {
  std::string name;  ///< for messages
  int nodes = 0;
  int resources = 0;
  std::vector<Link> links;  ///< each node's in order of preference
  double latency = 0;       ///< seconds for a hop, whatever its size
};

/// A machine with a link of its own, or none, between each two nodes. The defaults are what Kobus et al.
/// measured for one NVLink of a DGX-1.
struct LinkSpeeds {
  double bytes_per_second = 24.26e9;
  double latency = 12e-6;
  /// Between GPUs that have no NVLink. Without it, plans must go round.
  std::optional<double> pcie_bytes_per_second;
};

/// Reads the output of `nvidia-smi topo -m`, or a square table of link counts. Throws InputError.
Topology parse_topology(std::string_view text, const std::string& place, const LinkSpeeds& speeds = {});
Topology read_topology(const std::string& path, const LinkSpeeds& speeds = {});

/// Throws InputError at `place` if the plan uses a node or a link that the topology lacks.
void check_links(const Plan& plan, const Topology& topology, const std::string& place);

/// The time of a plan whose hops are stored and forwarded, and queue for their link in step order.
double queued_seconds(const Plan& plan, const Topology& topology, double message_bytes);

}  // namespace swsim::collective
