#include "sim/codegen/dma.h"

namespace swsim::codegen {
namespace {

DmaShape within_descriptor(DmaShape shape) {
  std::erase_if(shape.repeats, [](const DmaShape::Repeat& repeat) { return repeat.count == 1; });
  const Bytes gap = shape.stride - shape.block;
  if (shape.blocks == 1 || (gap >= 0 && gap <= DmaDescriptor::kLargestGap)) return shape;
  shape.repeats.insert(shape.repeats.begin(), {shape.blocks, shape.stride, shape.block});
  shape.blocks = 1;
  return shape;
}

}  // namespace

std::int64_t DmaShape::requests() const {
  std::int64_t count = 1;
  for (const Repeat& repeat : within_descriptor(*this).repeats) count *= repeat.count;
  return count;
}

Channel::Channel(Code& code) : code_(&code), reply_(code.new_word()) {
  code.prologue().store(Opcode::stw, kZero, kZero, reply_);
}

void Channel::start(Direction direction, Expr ldm, Expr memory, const DmaShape& shape) const {
  expect(shape.requests());
  send(direction, ldm, memory, shape);
}

void Channel::expect(Expr requests) const {
  code_->store(Opcode::stw, code_->number(0) - requests, code_->number(reply_));
}

void Channel::send(Direction direction, Expr ldm, Expr memory, const DmaShape& shape) const {
  const DmaShape fitted = within_descriptor(shape);
  const Bytes gap = fitted.blocks > 1 ? fitted.stride - fitted.block : 0;
  const std::array addresses = {ldm, memory};
  const std::vector<Reg> regs =
      fitted.repeats.empty() ? code_->operands(addresses) : code_->evaluate(addresses);
  const Reg descriptor = code_->spare(regs);
  code_->out().descriptor(descriptor,
                          {.direction = direction,
                           .mode = fitted.rows == 0 ? DmaDescriptor::kOneCpe : DmaDescriptor::kBroadcast,
                           .size = fitted.block * fitted.blocks,
                           .block = gap == 0 ? 0 : fitted.block,
                           .gap = gap,
                           .reply = reply_,
                           .rows = fitted.rows},
                          fitted.rows == 0 ? kZero : code_->spare({regs[0], regs[1], descriptor}));
  request(descriptor, regs[0], regs[1], fitted.repeats);
}

void Channel::send(Direction direction, Expr ldm, Expr memory, Expr bytes) const {
  if (bytes.is_number()) return send(direction, ldm, memory, DmaShape{.block = bytes.lowest()});
  const std::vector<Reg> regs = code_->operands(std::array{ldm, memory, bytes});
  const Reg descriptor = code_->spare(regs);
  code_->out().descriptor(descriptor, {.direction = direction, .reply = reply_}, kZero);
  code_->out().op(Opcode::addl, descriptor, descriptor, regs[2]);
  request(descriptor, regs[0], regs[1], {});
}

void Channel::request(Reg descriptor, Reg ldm, Reg memory, std::span<const DmaShape::Repeat> repeats) const {
  Emitter& out = code_->out();
  if (repeats.empty()) return out.dma(descriptor, memory, ldm);
  const DmaShape::Repeat& outer = repeats.back();
  const auto inner = repeats.first(repeats.size() - 1);
  // The loop inside has moved the addresses past its last request.
  const DmaShape::Repeat moved = inner.empty() ? DmaShape::Repeat{} : inner.back();
  code_->holding(1, [&](std::span<const Reg> counter) {
    const Reg spare = code_->spare({descriptor, ldm, memory});
    out.repeat(counter[0], outer.count, [&] {
      request(descriptor, ldm, memory, inner);
      out.add(ldm, ldm, outer.ldm - moved.count * moved.ldm, spare);
      out.add(memory, memory, outer.memory - moved.count * moved.memory, spare);
    });
  });
}

void Channel::wait() const {
  code_->out().await(kZero, reply_, 0, code_->spare());
}

void Channel::wait_for(Expr requests) const {
  const Reg count = code_->operand(requests);
  code_->out().await_by_register(kZero, reply_, count, code_->spare({count}));
  expect(0);
}

}  // namespace swsim::codegen
