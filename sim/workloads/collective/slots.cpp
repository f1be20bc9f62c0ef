#include "sim/workloads/collective/slots.h"

#include "sim/workloads/handwritten.h"

namespace swsim::collective {
namespace {

/// The place of `other` among all nodes but `node`.
int rank_beside(int other, int node) {
  return other > node ? other - 1 : other;
}

}  // namespace

Slots::Slots(const Config& config, const Collective& collective)
    : kind_(collective.plan ? collective.plan->kind : collective.kind),
      nodes_(collective.nodes(config)),
      root_(collective.plan ? collective.plan->root : 0) {}

int Slots::sent(int node) const {
  if (kind_ == Kind::kAllToAll || (kind_ == Kind::kScatter && node == root_)) return nodes_ - 1;
  return kind_ == Kind::kGather && node != root_ ? 1 : 0;
}

int Slots::own(int node) const {
  return kind_ == Kind::kAllToAll || kind_ == Kind::kAllReduce || node == root_ ? 1 : 0;
}

int Slots::received(int node) const {
  if (kind_ == Kind::kAllToAll || (kind_ == Kind::kGather && node == root_)) return nodes_ - 1;
  return (kind_ == Kind::kScatter || kind_ == Kind::kBroadcast) && node != root_ ? 1 : 0;
}

int Slots::start(Message message) const {
  if (message.source == message.destination) return sent(message.source);
  return sent(message.source) > 1 ? rank_beside(message.destination, message.source) : 0;
}

int Slots::end(Message message) const {
  const int node = message.destination;
  if (message.source == node) return sent(node);
  return sent(node) + own(node) + (received(node) > 1 ? rank_beside(message.source, node) : 0);
}

Element lane_type(const Collective& collective) {
  return collective.kind == Kind::kAllReduce ? element_of(collective.dtype) : Element::kF64;
}

Bytes vector_bytes(const Config& config, const Collective& collective) {
  return Bytes{config.cpe.vector_lanes} * bytes_of(lane_type(collective));
}

}  // namespace swsim::collective
