#include "models/replay/leave_out.h"

#include <algorithm>

namespace swsim::cores {
namespace {

/// Whether the loop waits until this word is no longer negative. Such a reply word follows the requests in
/// flight, which stay so across a jump, and not the iterations.
bool is_awaited(const Op* loop, std::int32_t address) {
  for (const Op* op = loop; op != loop + loop->jump; ++op) {
    const bool is_bare_poll = op->action == Action::kPoll && op[op->jump].opcode == Opcode::blt &&
                              op[op->jump].number == op->number + 1;
    if (is_bare_poll && op[1].opcode == Opcode::ldw && op[1].a == kZero && op[1].imm == address) return true;
  }
  return false;
}

}  // namespace

void LoopValues::take(const Core& core) {
  iteration = core.state().loop().iteration;
  scalars = scalars_of(core.state().registers);
  words.clear();
  const LdmStore& ldm = core.ldm();
  ldm.shadow.each_given(ldm.touched(), [&](Bytes address) {
    words.push_back(Word::at(ldm, static_cast<std::int32_t>(address)));
  });
}

void leave_out(Core& core, const LoopValues& earlier, std::int64_t iterations) {
  CoreState::Loop& loop = core.state().loop();
  Registers& registers = core.state().registers;
  const std::int64_t periods = iterations / (loop.iteration - earlier.iteration);
  const LoopFacts& facts = core.job().code.facts_of(loop.op);
  for (Reg reg = 1; reg < kAllRegisters; ++reg) {
    if (!registers.knows(reg) || registers[reg] == earlier.scalars[reg]) continue;
    if ((facts.stepped >> reg & 1) == 0) registers.forget(reg, doubt_from(*loop.op));
    const std::int64_t step = wrapping_subtract(registers[reg], earlier.scalars[reg]);
    registers[reg] = wrapping_add(registers[reg], wrapping_multiply(step, periods));
  }
  loop.iteration += iterations;
  loop.counter = wrapping_add(loop.counter, wrapping_multiply(iterations, loop.op->detail));
  registers.set(loop.op->a, loop.counter);

  if (!facts.stores) return;
  LdmStore& ldm = core.ldm();
  for (const Word& word : earlier.words) {
    if (Word::at(ldm, word.address) != word && !is_awaited(loop.op, word.address))
      ldm.shadow.forget_access(word.address, Shadow::kWordBytes);
  }
  ldm.shadow.forget_fresh();
}

}  // namespace swsim::cores
