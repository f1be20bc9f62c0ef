#include "sim/athread/backend/liveness.h"

namespace swsim::slave_cc {

void step_back(const Operation& operation, LiveSet& live) {
  for_each_write(operation, [&](Vreg reg) { live.reset(reg); });
  for_each_read(operation, [&](Vreg reg) {
    if (is_tracked(reg)) live.set(reg);
  });
}

std::vector<LiveSet> live_at_ends(const Routine& routine) {
  const std::size_t count = routine.blocks.size();
  std::vector<LiveSet> at_start(count), at_end(count), written(count);
  for (std::size_t block = 0; block < count; ++block) {
    const std::vector<Operation>& operations = routine.blocks[block].operations;
    for (auto operation = operations.rbegin(); operation != operations.rend(); ++operation) {
      step_back(*operation, at_start[block]);
      for_each_write(*operation, [&](Vreg reg) { written[block].set(reg); });
    }
  }
  for (bool changed = true; changed;) {
    changed = false;
    for (std::size_t block = count; block-- > 0;) {
      const std::vector<Operation>& operations = routine.blocks[block].operations;
      for (auto exit = operations.rbegin(); exit != operations.rend() && exit->target != kNone; ++exit)
        at_end[block] |= at_start[exit->target];
      changed |= at_start[block] |= at_end[block] - written[block];
    }
  }
  return at_end;
}

}  // namespace swsim::slave_cc
