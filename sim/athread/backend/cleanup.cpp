// Takes out the operations that do nothing: unused results, and copies.
#include <algorithm>
#include <numeric>
#include <set>

#include "sim/athread/backend/liveness.h"
#include "sim/athread/backend/passes.h"

namespace swsim::slave_cc {
namespace {

bool is_virtual_copy(const Operation& operation) {
  return operation.kind == Operation::Kind::kCopy && is_virtual(operation.d) && is_virtual(operation.a);
}

/// For each of the `copied` registers, those of them that differ from it while both are live.
std::vector<std::set<Vreg>> conflicts_among(const Routine& routine, const LiveSet& copied) {
  std::vector<std::set<Vreg>> conflicts(routine.registers());
  std::vector<LiveSet> ends = live_at_ends(routine);
  for (std::size_t block = 0; block < ends.size(); ++block) {
    LiveSet& live = ends[block];
    const std::vector<Operation>& operations = routine.blocks[block].operations;
    for (auto operation = operations.rbegin(); operation != operations.rend(); ++operation) {
      for_each_write(*operation, [&](Vreg written) {
        if (!copied.test(written)) return;
        const auto conflict = [&](Vreg other) {
          if (other == written || !copied.test(other)) return;
          conflicts[written].insert(other);
          conflicts[other].insert(written);
        };
        for (const unsigned other : live) {
          if (operation->kind != Operation::Kind::kCopy || other != operation->a) conflict(other);
        }
        for_each_write(*operation, conflict);
        if (operation->writes_early) for_each_read(*operation, conflict);
      });
      step_back(*operation, live);
    }
  }
  return conflicts;
}

}  // namespace

void remove_dead_code(Routine& routine) {
  std::vector<std::vector<const Operation*>> writers(routine.registers());
  std::vector<const Operation*> work;
  for (const BasicBlock& block : routine.blocks) {
    for (const Operation& operation : block.operations) {
      if (operation.has_effect()) work.push_back(&operation);
      for_each_write(operation, [&](Vreg reg) { writers[reg].push_back(&operation); });
    }
  }
  std::vector<bool> needed(routine.registers());
  while (!work.empty()) {
    const Operation* operation = work.back();
    work.pop_back();
    for_each_read(*operation, [&](Vreg reg) {
      if (!needed[reg]) work.insert(work.end(), writers[reg].begin(), writers[reg].end());
      needed[reg] = true;
    });
  }
  for (BasicBlock& block : routine.blocks) {
    std::erase_if(block.operations, [&](const Operation& operation) {
      bool stays = operation.has_effect();
      for_each_write(operation, [&](Vreg reg) { stays = stays || needed[reg]; });
      return !stays;
    });
  }
}

void coalesce_copies(Routine& routine) {
  std::vector<std::tuple<double, Vreg, Vreg>> copies;
  LiveSet copied;
  for (const BasicBlock& block : routine.blocks) {
    for (const Operation& operation : block.operations) {
      if (!is_virtual_copy(operation)) continue;
      copies.emplace_back(-block.frequency, operation.d, operation.a);
      copied.set(operation.d);
      copied.set(operation.a);
    }
  }
  std::sort(copies.begin(), copies.end());
  std::vector<std::set<Vreg>> conflicts = conflicts_among(routine, copied);
  std::vector<Vreg> merged(routine.registers());
  std::iota(merged.begin(), merged.end(), 0);
  const auto rename = [&](Vreg& reg) {
    while (merged[reg] != reg) reg = merged[reg];
  };
  for (auto [rank, kept, gone] : copies) {
    rename(kept);
    rename(gone);
    if (kept == gone || conflicts[kept].contains(gone)) continue;
    if (conflicts[kept].size() < conflicts[gone].size()) std::swap(kept, gone);
    merged[gone] = kept;
    routine.wide[kept] = routine.wide[kept] || routine.wide[gone];
    for (const Vreg other : conflicts[gone]) {
      conflicts[other].erase(gone);
      conflicts[other].insert(kept);
      conflicts[kept].insert(other);
    }
  }
  for (BasicBlock& block : routine.blocks) {
    for (Operation& operation : block.operations) {
      for_each_read(operation, rename);
      for_each_write(operation, rename);
    }
    std::erase_if(block.operations, [](const Operation& operation) {
      return is_virtual_copy(operation) && operation.d == operation.a;
    });
  }
}

}  // namespace swsim::slave_cc
