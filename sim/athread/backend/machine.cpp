#include "sim/athread/backend/machine.h"

namespace swsim::slave_cc {

bool Operation::is_constant() const {
  if (kind == Kind::kReal) return op == Opcode::ldi && slot != kNone && holds == Holds::kNothing;
  return kind == Kind::kConstant || kind == Kind::kSplat || kind == Kind::kOwnAddress;
}

bool Operation::has_effect() const {
  return holds != Holds::kNothing || ends_block() || has_role(Role::kStore) ||
         (d != kNoRegister && !is_virtual(d));
}

std::string operand_mark(bool written, std::size_t index) {
  return {kOperandMark, static_cast<char>(index + (written ? 0 : kFirstReadMark))};
}

Vreg Routine::new_register(bool is_wide) {
  wide.push_back(is_wide);
  return registers() - 1;
}

int Routine::new_slot(const FrameSlot& slot) {
  slots.push_back(slot);
  return static_cast<int>(slots.size()) - 1;
}

}  // namespace swsim::slave_cc
