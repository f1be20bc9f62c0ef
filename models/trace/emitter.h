#pragma once

#include <functional>
#include <vector>

#include "models/config/config.h"
#include "models/isa/descriptor.h"
#include "models/isa/instruction_set.h"
#include "models/trace/assembler.h"

namespace swsim {

/// What an instruction's fields can hold on a chip. They widen with the configuration.
struct OperandRanges {
  explicit OperandRanges(const Config& config);

  bool fits_offset(std::int64_t offset) const { return offset >= -offset_limit && offset < offset_limit; }
  static bool fits_literal(std::int64_t value) { return value >= 0 && value <= 255; }
  /// Empty if the real instruction fits, or else what does not.
  std::string misfit(const Instruction& instruction) const;

  std::int64_t offset_limit;  ///< 32768, or half of a larger LDM
  int lanes;
  std::array<int, 2> bus_length;  ///< by Bus
  std::array<int, 2> everyone;    ///< by Bus: the bit of a put's operand that makes it a broadcast
};

/// Writes real instructions, and the short sequences that stand in for those that the chip lacks. It
/// allocates no registers and reorders nothing. An operand that does not fit its field is a std::logic_error.
class Emitter {
 public:
  using Body = std::function<void()>;

  explicit Emitter(const Config& config) : ranges_(config) {}
  const OperandRanges& ranges() const { return ranges_; }

  void emit(const Instruction& instruction);
  /// Appends code whose branch targets count from its own start.
  void append(const std::vector<Instruction>& code);
  /// The number of the next instruction, as a branch's target.
  std::int64_t here() const { return code_.here(); }
  std::vector<Instruction> take() { return code_.take(); }
  /// The same code, for a user who adds macros to it.
  Assembler& assembler() { return code_; }

  /// Sources are in the assembler's order.
  void op(Opcode op, Reg d, Reg a = kZero, Reg b = kZero, Reg c = kZero) { emit({op, d, a, b, c}); }
  /// With a literal for B, or the number of `vextf` or `fcvtdlr`.
  void opi(Opcode op, Reg d, Reg a, std::int64_t literal);
  /// With any value for B. `spare` takes one that is no literal; it may be d, unless d is a.
  void operate(Opcode op, Reg d, Reg a, std::int64_t value, Reg spare);
  void load(Opcode op, Reg d, Reg base, std::int64_t offset, Space space = Space::kAny) {
    emit({.op = op, .d = d, .a = base, .imm = offset, .space = space});
  }
  void store(Opcode op, Reg value, Reg base, std::int64_t offset, Space space = Space::kAny) {
    emit({.op = op, .a = base, .b = value, .imm = offset, .space = space});
  }

  /// Any 64 bits, into lane 0: one instruction for 16 bits, two for 32, and up to five.
  void constant(Reg d, std::int64_t value);
  /// d = a + value. Beyond about 2^31 it needs `spare`, unless d is not a.
  void add(Reg d, Reg a, std::int64_t value, Reg spare = kZero);
  void move(Reg d, Reg a) { op(Opcode::mov, d, kZero, a); }
  /// This CPE's kRowCsr, kColumnCsr or another.
  void read_control(Reg d, ControlRegister which) { emit({.op = Opcode::rcsr, .d = d, .imm = which}); }

  /// d = v, with `lane` from lane 0 of x.
  void insert(Reg d, Reg x, Reg v, int lane) { emit({Opcode::vinsf, d, x, v, kZero, lane}); }
  /// Lane i of d is lane pick(i) of a.
  void shuffle(Reg d, Reg a, const std::function<int(int)>& pick);
  /// The operand of such a `vshff`.
  static std::int64_t selector(int lanes, const std::function<int(int)>& pick);

  void put(Bus bus, Reg value, int position) { opi(put_on(bus), kZero, value, position); }
  void put_by_register(Bus bus, Reg value, Reg position) { op(put_on(bus), kZero, value, position); }
  void broadcast(Bus bus, Reg value) { put(bus, value, ranges_.everyone[static_cast<int>(bus)]); }
  void get(Bus bus, Reg d) { op(bus == Bus::kRow ? Opcode::getr : Opcode::getc, d); }
  /// Of every CPE on the bus. `spare` takes the mask.
  void barrier(Bus bus, Reg spare);

  /// Builds a descriptor in d. Each register of `fields`, none of which is d or `spare`, is added to its
  /// field.
  void descriptor(Reg d, const DmaDescriptor& known, Reg spare, const DmaOperands& fields = {});
  void dma(Reg descriptor, Reg memory, Reg ldm) { op(Opcode::dma, kZero, descriptor, memory, ldm); }
  /// Polls the 32-bit reply word until it is at least `count`.
  void await(Reg base, std::int64_t offset, std::int64_t count, Reg spare);
  void await_by_register(Reg base, std::int64_t offset, Reg count, Reg spare);

  /// Runs `body` unless `branch` on `condition` is taken.
  void unless(Opcode branch, Reg condition, const Body& body);
  /// Runs `then` if `condition` is not zero, else `otherwise`.
  void if_else(Reg condition, const Body& then, const Body& otherwise);
  void branch(Opcode branch, Reg condition, std::int64_t target) {
    emit({.op = branch, .a = condition, .imm = target});
  }
  /// Points an earlier branch here.
  void land(std::int64_t branch) { code_.land(branch); }

  /// A loop with its note. Each run of `body` must add `note.step` to the counter, and the loop ends when
  /// that reaches the note's end. `body` returns a register that is not zero until then.
  struct LoopNote {
    Reg counter = kZero;
    std::int64_t end = 0;
    Reg end_register = kImmediate;  ///< in place of `end`
    std::int32_t step = 1;
    bool steady = false;
  };
  void noted_loop(const LoopNote& note, const std::function<Reg()>& body);
  /// Runs `body` at least once, `count` times, while `counter` goes down to 0: the cheapest loop.
  void repeat(Reg counter, std::int64_t count, const Body& body, bool steady = false);
  /// The same, from the value that `counter` holds.
  void count_down(Reg counter, const Body& body, bool steady = false);
  /// `counter` goes from 0 up to `count`, which is at least 1. `body` may use `spare`.
  void loop(Reg counter, std::int64_t count, Reg spare, const Body& body, bool steady = false);
  /// The same; `body` must keep `count`.
  void loop_by_register(Reg counter, Reg count, Reg spare, const Body& body, bool steady = false);
  /// Marks code that `fast` mode should time as one piece. It costs nothing.
  void region(const Body& body);

 private:
  static Opcode put_on(Bus bus) { return bus == Bus::kRow ? Opcode::putr : Opcode::putc; }
  bool add_offsets(Reg d, Reg a, std::int64_t value);

  OperandRanges ranges_;
  Assembler code_;
};

}  // namespace swsim
