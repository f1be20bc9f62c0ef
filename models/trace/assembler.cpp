#include "models/trace/assembler.h"

namespace swsim {

void Assembler::append(const std::vector<Instruction>& code) {
  const std::int64_t start = here();
  for (Instruction instruction : code) {
    if (is_branch(instruction.op)) instruction.imm += start;
    emit(instruction);
  }
}

void Assembler::loop(Reg counter, std::int64_t count, const Body& body, bool steady) {
  emit({.op = Opcode::kLoop, .d = counter, .b = kImmediate, .imm = count, .steady = steady});
  body();
  emit({.op = Opcode::kNext});
}

void Assembler::loop_by_register(Reg counter, Reg count, const Body& body) {
  emit({.op = Opcode::kLoop, .d = counter, .b = count});
  body();
  emit({.op = Opcode::kNext});
}

void Assembler::unless(Opcode branch, Reg condition, const Body& body) {
  const std::int64_t start = here();
  emit({.op = branch, .a = condition});
  body();
  code_[start].imm = here();
}

void Assembler::if_else(Reg condition, const Body& then, const Body& otherwise) {
  std::int64_t jump = 0;
  unless(Opcode::kBranchZero, condition, [&] {
    then();
    jump = here();
    emit({.op = Opcode::kJump});
  });
  otherwise();
  code_[jump].imm = here();
}

}  // namespace swsim
