#include "sim/workloads/swdnn/scalar_code.h"

#include <stdexcept>

namespace swsim {

ScalarCode::Value ScalarCode::fresh() {
  constexpr Reg kLast = 24;
  if (next_ > kLast) throw std::logic_error("a scalar statement needs more registers than there are");
  return {next_++};
}

ScalarCode::Value ScalarCode::constant(std::int64_t value) {
  if (value == 0) return {};
  const Value result = fresh();
  code_.li(result.reg, value);
  return result;
}

ScalarCode::Value ScalarCode::argument(int number) {
  const Value result = fresh();
  code_.arg(result.reg, number);
  return result;
}

ScalarCode::Value ScalarCode::apply(Opcode op, Value a, Value b) {
  const Value result = fresh();
  code_.op(op, result.reg, a.reg, b.reg);
  return result;
}

ScalarCode::Value ScalarCode::apply(Opcode op, Value a, std::int64_t b) {
  const Value result = fresh();
  code_.opi(op, result.reg, a.reg, b);
  return result;
}

ScalarCode::Value ScalarCode::select(Value condition, Value then, Value otherwise) {
  const Value result = fresh();
  code_.op(Opcode::kSel, result.reg, condition.reg, then.reg, otherwise.reg);
  return result;
}

ScalarCode::Value ScalarCode::load(Word word) {
  const Value result = fresh();
  code_.load(Opcode::kLoad, Element::kI64, result.reg, kZero, word.address);
  return result;
}

void ScalarCode::store(Word word, Value value) {
  code_.store(Opcode::kStore, Element::kI64, value.reg, kZero, word.address);
}

void ScalarCode::count_up(Word counter, std::int64_t end, const Assembler::Body& body) {
  const std::int64_t start = code_.here();
  release();
  body();
  release();
  const Value next = add(load(counter), 1);
  store(counter, next);
  code_.emit({.op = Opcode::kBranchNotZero, .a = less(next, end).reg, .imm = start});
  release();
}

void ScalarCode::request(Opcode op, Value ldm, Value memory, const Blocks& blocks, Word reply) {
  DmaOperands shape{.size = constant(blocks.count * blocks.block).reg};
  if (blocks.count > 1) {
    shape.block = constant(blocks.block).reg;
    shape.gap = constant(blocks.stride - blocks.block).reg;
  }
  request(op, ldm, memory, shape, reply);
}

void ScalarCode::request(Opcode op, Value ldm, Value memory, const DmaOperands& shape, Word reply) {
  code_.emit({.op = op, .a = ldm.reg, .b = memory.reg, .imm = reply.address, .dma = shape});
}

void ScalarCode::await(Word reply, std::int64_t replies) {
  code_.emit({.op = Opcode::kDmaWait, .a = constant(replies).reg, .imm = reply.address});
  store(reply, {});
}

}  // namespace swsim
