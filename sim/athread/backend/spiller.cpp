#include "sim/athread/backend/spiller.h"

#include <map>

namespace swsim::slave_cc {

Spiller::Spiller(Routine& routine) : routine_(routine), homes_(routine.registers()) {
  for (const BasicBlock& block : routine.blocks) {
    for (const Operation& operation : block.operations) {
      for_each_write(operation, [&](Vreg reg) {
        Home& home = homes_[reg];
        home.frequency += block.frequency;
        home.constant =
            ++home.writers == 1 && operation.is_constant() ? std::optional(operation) : std::nullopt;
      });
    }
  }
}

Operation Spiller::slot_access(Vreg value, Opcode narrow, Opcode wide, SourceLine line) {
  const int bytes = routine_.wide[value] ? kVectorBytes : kWordBytes;
  int& slot = homes_[value].slot;
  if (slot == kNone) slot = routine_.new_slot({bytes, bytes});
  return {.op = routine_.wide[value] ? wide : narrow,
          .a = kStackPointer,
          .slot = slot,
          .spill = true,
          .line = line};
}

Operation Spiller::reload(Vreg value, Vreg to, SourceLine line) {
  const std::optional<Operation>& constant = homes_[value].constant;
  Operation operation = constant ? *constant : slot_access(value, Opcode::ldl, Opcode::vldd, line);
  operation.d = to;
  operation.line = line;
  return operation;
}

Operation Spiller::save(Vreg value, Vreg from, SourceLine line) {
  Operation operation = slot_access(value, Opcode::stl, Opcode::vstd, line);
  operation.b = from;
  return operation;
}

void Spiller::spill(const LiveSet& registers) {
  for (BasicBlock& block : routine_.blocks) {
    std::vector<Operation> out;
    for (Operation& operation : block.operations) spill_in(std::move(operation), registers, out);
    block.operations = std::move(out);
  }
}

void Spiller::spill_in(Operation operation, const LiveSet& registers, std::vector<Operation>& out) {
  const SourceLine line = operation.line;
  if (operation.is_constant() && registers.test(operation.d) && is_constant(operation.d)) return;
  if (operation.kind == Operation::Kind::kCopy &&
      registers.test(operation.a) != registers.test(operation.d)) {
    out.push_back(registers.test(operation.a) ? reload(operation.a, operation.d, line)
                                              : save(operation.d, operation.a, line));
    return;
  }
  std::map<Vreg, Vreg> temporaries;
  for_each_read(operation, [&](Vreg& reg) {
    if (!registers.test(reg)) return;
    const auto [found, is_new] = temporaries.try_emplace(reg);
    if (is_new) out.push_back(reload(reg, found->second = routine_.new_register(routine_.wide[reg]), line));
    reg = found->second;
  });
  std::vector<Operation> saves;
  for_each_write(operation, [&](Vreg& reg) {
    if (!registers.test(reg)) return;
    const auto [found, is_new] = temporaries.try_emplace(reg);
    if (is_new) found->second = routine_.new_register(routine_.wide[reg]);
    saves.push_back(save(reg, found->second, line));
    reg = found->second;
  });
  out.push_back(std::move(operation));
  out.insert(out.end(), saves.begin(), saves.end());
}

void Spiller::save_around_calls() {
  const std::vector<LiveSet> ends = live_at_ends(routine_);
  std::vector<std::vector<LiveSet>> across(ends.size());  // each block's calls, from the last
  std::map<Vreg, double> crossings;
  for (std::size_t at = 0; at < ends.size(); ++at) {
    const BasicBlock& block = routine_.blocks[at];
    LiveSet live = ends[at];
    LiveSet crossing;
    for (auto operation = block.operations.rbegin(); operation != block.operations.rend(); ++operation) {
      if (operation->kind == Operation::Kind::kCall) {
        for (const Vreg result : operation->writes) live.reset(result);
        crossing |= across[at].emplace_back(live);
      }
      step_back(*operation, live);
    }
    for (const unsigned reg : crossing) crossings[reg] += block.frequency;
  }
  LiveSet saved_at_once;
  for (const auto& [reg, frequency] : crossings) {
    if (is_constant(reg) || homes_.at(reg).frequency <= frequency) saved_at_once.set(reg);
  }
  for (std::size_t at = 0; at < ends.size(); ++at)
    save_in(routine_.blocks[at], std::move(across[at]), ends[at], saved_at_once);
}

/// A value comes back when it is next read, or else at the end of the block.
void Spiller::save_in(BasicBlock& block, std::vector<LiveSet> across, const LiveSet& at_end,
                      const LiveSet& saved_at_once) {
  std::vector<Operation> out;
  LiveSet lost;
  LiveSet saved = saved_at_once;
  for (Operation& operation : block.operations) {
    const auto restore = [&](Vreg reg) {
      if (lost.test(reg)) out.push_back(reload(reg, reg, operation.line));
      lost.reset(reg);
    };
    if (operation.kind == Operation::Kind::kCopy && !is_virtual(operation.d) && lost.test(operation.a))
      operation = reload(operation.a, operation.d, operation.line);
    for_each_read(operation, restore);
    if (operation.ends_block()) {
      for (const unsigned reg : at_end) restore(reg);
    }
    if (operation.kind == Operation::Kind::kCall) {
      lost = std::move(across.back());
      across.pop_back();
      for (const unsigned reg : lost) {
        if (saved.test_and_set(reg)) out.push_back(save(reg, reg, operation.line));
      }
    }
    out.push_back(operation);
    for_each_write(operation, [&](Vreg reg) {
      lost.reset(reg);
      if (!saved_at_once.test(reg)) {
        saved.reset(reg);
      } else if (!is_constant(reg)) {
        out.push_back(save(reg, reg, operation.line));
      }
    });
  }
  block.operations = std::move(out);
}

}  // namespace swsim::slave_cc
