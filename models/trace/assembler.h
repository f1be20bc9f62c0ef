#pragma once

#include <functional>
#include <vector>

#include "models/isa/instruction.h"

namespace swsim {

/// Builds a kernel's code from format 1's macros; Emitter writes real instructions. It allocates no registers
/// and reorders nothing.
class Assembler {
 public:
  using Body = std::function<void()>;

  void emit(const Instruction& instruction) { code_.push_back(instruction); }
  /// Appends code whose branch targets count from its own start.
  void append(const std::vector<Instruction>& code);

  void li(Reg d, std::int64_t value) { emit({.op = Opcode::kLi, .d = d, .imm = value}); }
  void op(Opcode op, Reg d, Reg a = kZero, Reg b = kZero, Reg c = kZero) { emit({op, d, a, b, c}); }
  void opi(Opcode op, Reg d, Reg a, std::int64_t imm) { emit({op, d, a, kImmediate, kZero, imm}); }
  void arg(Reg d, int argument) { emit({.op = Opcode::kArg, .d = d, .imm = argument}); }
  void load(Opcode op, Element type, Reg d, Reg base, std::int64_t offset) {
    emit({.op = op, .d = d, .a = base, .imm = offset, .type = type});
  }
  void store(Opcode op, Element type, Reg value, Reg base, std::int64_t offset) {
    emit({.op = op, .a = base, .b = value, .imm = offset, .type = type});
  }
  void barrier(Bus bus) { emit({.op = Opcode::kBarrier, .bus = bus}); }

  void loop(Reg counter, std::int64_t count, const Body& body, bool steady = false);
  void loop_by_register(Reg counter, Reg count, const Body& body);
  /// Runs `body` unless `branch` on `condition` is taken.
  void unless(Opcode branch, Reg condition, const Body& body);
  /// Runs `then` if `condition` is not zero, else `otherwise`.
  void if_else(Reg condition, const Body& then, const Body& otherwise);

  /// The number of the next instruction, as a target for a branch backwards.
  std::int64_t here() const { return static_cast<std::int64_t>(code_.size()); }
  /// Points an earlier branch here.
  void land(std::int64_t branch) { code_[branch].imm = here(); }
  std::vector<Instruction> take() { return std::move(code_); }

 private:
  std::vector<Instruction> code_;
};

}  // namespace swsim
