#include "models/trace/emitter.h"

#include <fmt/core.h>

#include <bit>
#include <stdexcept>

namespace swsim {
namespace {

constexpr std::int64_t kHalfWord = 1 << 16;

bool fits_16_bits(std::int64_t value) {
  return value == static_cast<std::int16_t>(value);
}

}  // namespace

OperandRanges::OperandRanges(const Config& config)
    : offset_limit(config.cpe.ldm_window() / 2),
      lanes(config.cpe.vector_lanes),
      bus_length{config.mesh.columns, config.mesh.rows},
      everyone{broadcast_bit(config.mesh.columns), broadcast_bit(config.mesh.rows)} {}

std::string OperandRanges::misfit(const Instruction& in) const {
  const InstructionInfo& info = instruction_info(in.op);
  const auto within = [&](const char* what, std::int64_t low, std::int64_t high) {
    if (in.imm >= low && in.imm <= high) return std::string();
    return fmt::format("the {} of '{}' is from {} to {}, not {}", what, info.mnemonic, low, high, in.imm);
  };
  if (in.op == Opcode::ldih) return within("offset", INT16_MIN, INT16_MAX);
  if (info.has('m')) return within("offset", -offset_limit, offset_limit - 1);
  if (in.op == Opcode::fcvtdlr) return within("rounding", kTowardZero, kUp);
  if (in.op == Opcode::vinsf || in.op == Opcode::vextf) return within("lane", 0, register_lanes(lanes) - 1);
  if (in.op == Opcode::vinsw || in.op == Opcode::vextw)
    return within("lane", 0, 2 * register_lanes(lanes) - 1);
  if (info.has('C') && lanes > 4) return {};
  const bool literal = info.has('i') || in.b == kImmediate || in.c == kImmediate;
  return literal ? within("literal", 0, 255) : std::string();
}

void Emitter::emit(const Instruction& instruction) {
  if (is_macro(instruction.op)) throw std::logic_error("an Emitter takes no macro");
  if (is_real(instruction.op)) {
    if (const std::string misfit = ranges_.misfit(instruction); !misfit.empty())
      throw std::logic_error(misfit);
  }
  code_.emit(instruction);
}

void Emitter::append(const std::vector<Instruction>& code) {
  const std::int64_t start = here();
  for (Instruction instruction : code) {
    if (is_branch(instruction.op)) instruction.imm += start;
    emit(instruction);
  }
}

void Emitter::opi(Opcode op, Reg d, Reg a, std::int64_t literal) {
  emit({op, d, a, instruction_info(op).has('i') ? kZero : kImmediate, kZero, literal});
}

void Emitter::operate(Opcode op, Reg d, Reg a, std::int64_t value, Reg spare) {
  if (OperandRanges::fits_literal(value)) return opi(op, d, a, value);
  if (spare == kZero || spare == a) throw std::logic_error("a wide operand needs a register of its own");
  constant(spare, value);
  this->op(op, d, a, spare);
}

bool Emitter::add_offsets(Reg d, Reg a, std::int64_t value) {
  if (ranges_.fits_offset(value)) {
    load(Opcode::ldi, d, a, value);
    return true;
  }
  const std::int64_t low = static_cast<std::int16_t>(value);
  const std::int64_t high = (value >> 16) + (low < 0 ? 1 : 0);
  if (!fits_16_bits(high)) return false;
  load(Opcode::ldih, d, a, high);
  if (low != 0) load(Opcode::ldi, d, d, low);
  return true;
}

void Emitter::constant(Reg d, std::int64_t value) {
  if (add_offsets(d, kZero, value)) return;
  // The bits above the trailing zeros, or else above what one or two additions can supply, go first.
  const std::int64_t low = static_cast<std::int16_t>(value);
  const auto without = [&](std::int64_t part) { return static_cast<std::uint64_t>(value) - part; };
  const auto is_short = [](std::uint64_t bits) {
    return std::abs(static_cast<std::int64_t>(bits) >> std::countr_zero(bits)) < INT32_MAX - kHalfWord;
  };
  const std::int64_t middle = static_cast<std::int32_t>(without(low));
  const std::int64_t rest = is_short(value) ? 0 : is_short(without(low)) ? low : low + middle;
  const int shift = std::countr_zero(without(rest));
  constant(d, static_cast<std::int64_t>(without(rest)) >> shift);
  opi(Opcode::sll, d, d, shift);
  if (rest != 0) add_offsets(d, d, rest);
}

void Emitter::add(Reg d, Reg a, std::int64_t value, Reg spare) {
  if (a == kZero) return constant(d, value);
  if ((value == 0 && d == a) || add_offsets(d, a, value)) return;
  operate(Opcode::addl, d, a, value, spare != kZero ? spare : d);
}

std::int64_t Emitter::selector(int lanes, const std::function<int(int)>& pick) {
  std::uint64_t bits = 0;
  for (int lane = 0; lane < lanes; ++lane)
    bits |= static_cast<std::uint64_t>(pick(lane)) << lane * std::countr_zero<unsigned>(lanes);
  return static_cast<std::int64_t>(bits);
}

void Emitter::shuffle(Reg d, Reg a, const std::function<int(int)>& pick) {
  emit({Opcode::vshff, d, a, a, kImmediate, selector(ranges_.lanes, pick)});
}

void Emitter::barrier(Bus bus, Reg spare) {
  const int length = ranges_.bus_length[static_cast<int>(bus)];
  constant(spare, length <= 8 ? 0xFF : -1);
  op(bus == Bus::kRow ? Opcode::synr : Opcode::sync, kZero, spare);
}

void Emitter::descriptor(Reg d, const DmaDescriptor& known, Reg spare, const DmaOperands& fields) {
  if (known.gap < 0 || known.gap > DmaDescriptor::kLargestGap)
    throw std::logic_error("a DMA descriptor's gap has 32 bits");
  const DmaDescriptor::Image image = known.image();
  // Lane 0 of d collects each lane in turn, the highest first.
  const auto collect = [&](Reg field, int bytes, int shift) {
    if (field == kZero) return;
    opi(Opcode::zapnot, spare, field, (1 << bytes) - 1);
    if (shift != 0) opi(Opcode::sll, spare, spare, shift);
    op(Opcode::addl, d, d, spare);
  };
  if (known.mode == DmaDescriptor::kBroadcast &&
      ranges_.bus_length[static_cast<int>(Bus::kColumn)] > DmaDescriptor::kRowsInMask) {
    opi(Opcode::srl, spare, fields.rows, DmaDescriptor::kRowsInMask);
    add(d, spare, image[2]);
    insert(d, d, kZero, 2);
    constant(d, image[1]);
  } else {
    constant(d, image[1]);
  }
  collect(fields.rows, 1, DmaDescriptor::kMaskShift);
  collect(fields.gap, 4, DmaDescriptor::kGapShift);
  insert(d, d, d, 1);
  constant(d, image[0]);
  collect(fields.size, 4, 0);
  collect(fields.block, 3, DmaDescriptor::kBlockShift);
}

void Emitter::await(Reg base, std::int64_t offset, std::int64_t count, Reg spare) {
  const std::int64_t poll = here();
  load(Opcode::ldw, spare, base, offset);
  add(spare, spare, -count);
  branch(Opcode::blt, spare, poll);
}

void Emitter::await_by_register(Reg base, std::int64_t offset, Reg count, Reg spare) {
  const std::int64_t poll = here();
  load(Opcode::ldw, spare, base, offset);
  op(Opcode::cmplt, spare, spare, count);
  branch(Opcode::bne, spare, poll);
}

void Emitter::unless(Opcode branch, Reg condition, const Body& body) {
  const std::int64_t start = here();
  this->branch(branch, condition, 0);
  body();
  land(start);
}

void Emitter::if_else(Reg condition, const Body& then, const Body& otherwise) {
  std::int64_t jump = 0;
  unless(Opcode::beq, condition, [&] {
    then();
    jump = here();
    branch(Opcode::br, kZero, 0);
  });
  otherwise();
  land(jump);
}

void Emitter::noted_loop(const LoopNote& note, const std::function<Reg()>& body) {
  emit({.op = Opcode::kLoopNote,
        .a = note.counter,
        .b = note.end_register,
        .imm = note.end,
        .steady = note.steady,
        .step = note.step});
  const std::int64_t head = here();
  branch(Opcode::bne, body(), head);
  emit({.op = Opcode::kEndNote});
}

void Emitter::repeat(Reg counter, std::int64_t count, const Body& body, bool steady) {
  constant(counter, count);
  count_down(counter, body, steady);
}

/// The counter moves first, so that the branch need not wait for it.
void Emitter::count_down(Reg counter, const Body& body, bool steady) {
  noted_loop({.counter = counter, .step = -1, .steady = steady}, [&] {
    opi(Opcode::subl, counter, counter, 1);
    body();
    return counter;
  });
}

void Emitter::loop(Reg counter, std::int64_t count, Reg spare, const Body& body, bool steady) {
  constant(counter, 0);
  noted_loop({.counter = counter, .end = count, .steady = steady}, [&] {
    body();
    add(spare, counter, 1 - count);
    opi(Opcode::addl, counter, counter, 1);
    return spare;
  });
}

void Emitter::loop_by_register(Reg counter, Reg count, Reg spare, const Body& body, bool steady) {
  constant(counter, 0);
  noted_loop({.counter = counter, .end_register = count, .steady = steady}, [&] {
    body();
    opi(Opcode::addl, counter, counter, 1);
    op(Opcode::cmplt, spare, counter, count);
    return spare;
  });
}

void Emitter::region(const Body& body) {
  emit({.op = Opcode::kLoopNote, .b = kImmediate});
  body();
  emit({.op = Opcode::kEndNote});
}

}  // namespace swsim
