// The integer work around a micro-kernel: addresses, counters and DMA requests.
#pragma once

#include "models/base/units.h"
#include "models/trace/assembler.h"

namespace swsim {

/// Writes integer code as expressions. Each result takes the next of r1 to r24, until release() frees them
/// all, so whatever must outlive a statement is kept in a word of LDM.
class ScalarCode {
 public:
  /// A value in a register, as distinct from a constant.
  struct Value {
    Reg reg = kZero;
  };
  /// A 64-bit word of LDM.
  struct Word {
    Bytes address = 0;
  };
  /// One DMA request's shape.
  struct Blocks {
    std::int64_t count = 1;
    Bytes block = 0;
    Bytes stride = 0;
  };

  explicit ScalarCode(Assembler& code) : code_(code) {}

  void release() { next_ = 1; }

  Value constant(std::int64_t value);
  Value argument(int number);
  /// kGroup, kRow or kColumn.
  Value position(Opcode which) { return apply(which, {}, Value{}); }
  Value apply(Opcode op, Value a, Value b);
  Value apply(Opcode op, Value a, std::int64_t b);
  template <class B>
  Value add(Value a, B b) {
    return apply(Opcode::kAdd, a, b);
  }
  template <class B>
  Value multiply(Value a, B b) {
    return apply(Opcode::kMul, a, b);
  }
  /// base + index x stride
  Value offset(Value base, Value index, std::int64_t stride) { return add(base, multiply(index, stride)); }
  template <class B>
  Value less(Value a, B b) {
    return apply(Opcode::kSlt, a, b);
  }
  Value select(Value condition, Value then, Value otherwise);

  Value load(Word word);
  void store(Word word, Value value);

  /// Runs `body` with `counter` going up from its present value, at least once and while it is below `end`.
  void count_up(Word counter, std::int64_t end, const Assembler::Body& body);

  /// kDmaGet or kDmaPut.
  void request(Opcode op, Value ldm, Value memory, const Blocks& blocks, Word reply);
  void request(Opcode op, Value ldm, Value memory, const DmaOperands& shape, Word reply);
  /// Waits for so many replies and clears their word.
  void await(Word reply, std::int64_t replies = 1);

 private:
  Value fresh();

  Assembler& code_;
  Reg next_ = 1;
};

}  // namespace swsim
