#include "sim/compiler/emit/dma.h"

namespace swsim::compiler {

Channel::Channel(Code& code) : code_(&code), reply_(code.new_word()) {
  code.prologue().store(Opcode::kStore, Element::kI64, kZero, kZero, reply_);
}

void Channel::start(Opcode direction, Expr ldm, Expr memory, const SiteTiling& shape) const {
  expect(shape.request_count);
  send(direction, ldm, memory, shape);
}

void Channel::expect(std::int64_t requests) const {
  code_->out().store(Opcode::kStore, Element::kI64, code_->evaluate(code_->number(-requests)), kZero, reply_);
}

void Channel::send(Opcode direction, Expr ldm, Expr memory, const SiteTiling& shape) const {
  std::vector<Expr> operands = {code_->number(shape.block * shape.blocks), ldm, memory};
  if (shape.blocks > 1)
    operands.insert(operands.end(), {code_->number(shape.block), code_->number(shape.stride - shape.block)});
  const std::vector<Reg> regs = code_->evaluate(operands);
  Instruction instruction{.op = direction, .a = regs[1], .b = regs[2], .imm = reply_, .dma = {regs[0]}};
  if (shape.blocks > 1) instruction.dma = {regs[0], regs[3], regs[4]};
  request(instruction, {shape.requests.data(), shape.requests.size()});
}

void Channel::request(Instruction instruction, std::span<const Piece> pieces) const {
  Assembler& out = code_->out();
  if (pieces.empty()) return out.emit(instruction);
  const Piece& outer = pieces.back();
  const auto inner = pieces.first(pieces.size() - 1);
  code_->holding(1, [&](std::span<const Reg> counter) {
    out.loop(counter[0], outer.count, [&] {
      request(instruction, inner);
      // The loop inside has moved the addresses past its last request.
      out.opi(Opcode::kAdd, instruction.a, instruction.a,
              outer.ldm - (inner.empty() ? 0 : inner.back().count * inner.back().ldm));
      out.opi(Opcode::kAdd, instruction.b, instruction.b,
              outer.memory - (inner.empty() ? 0 : inner.back().count * inner.back().memory));
    });
  });
}

void Channel::wait() const {
  code_->out().emit({.op = Opcode::kDmaWait, .imm = reply_});
}

}  // namespace swsim::compiler
