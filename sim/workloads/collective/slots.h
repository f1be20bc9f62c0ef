#pragma once

#include <functional>

#include "sim/workloads/collective/collective.h"

namespace swsim::collective {

/// Where a node keeps its messages: first those that it sends, then its own, then those that it receives.
/// So its input and its output are each contiguous, and the message that stays local needs no copy.
class Slots {
 public:
  Slots(const Config& config, const Collective& collective);

  int nodes() const { return nodes_; }
  std::vector<Message> messages() const { return messages_of(kind_, nodes_, root_); }

  int sent(int node) const;
  int own(int node) const;
  int received(int node) const;
  int count(int node) const { return sent(node) + own(node) + received(node); }

  /// A message's slot at its source, and at its destination.
  int start(Message message) const;
  int end(Message message) const;

 private:
  Kind kind_;
  int nodes_;
  int root_;
};

/// A collective's trace, and where the host finds the slots. Each message is cut into equal slices.
struct SlicedProgram {
  Compiled compiled;
  Bytes slice_bytes = 0;
  std::int64_t slices = 1;
  std::function<Argument(int node, int slot, std::int64_t slice)> input;
  std::function<Argument(int node, int slot, std::int64_t slice)> output;
};

/// Bytes of LDM for one register: the buses move 64-bit lanes, and an all-reduce widens FP32 into them.
Bytes vector_bytes(const Config& config, const Collective& collective);
Element lane_type(const Collective& collective);

/// Without `staging`, only one slice's exchange, for timing.
SlicedProgram bus_program(const Config& config, const Collective& collective, bool staging);
SlicedProgram memory_program(const Config& config, const Collective& collective);

}  // namespace swsim::collective
