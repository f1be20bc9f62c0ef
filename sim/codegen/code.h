// A kernel's code under construction, with its integer arithmetic as expressions.
#pragma once

#include <array>
#include <deque>
#include <functional>
#include <map>
#include <optional>
#include <span>
#include <tuple>
#include <vector>

#include "models/base/units.h"
#include "models/trace/emitter.h"
#include "models/trace/program.h"

namespace swsim::codegen {

class Code;

/// Above every address.
inline constexpr std::int64_t kAnyAddress = std::int64_t{1} << 50;

/// An integer that follows from loop counters, the CPE's position and the launch's arguments.
class Expr {
 public:
  Expr() = default;
  Expr(Code* code, int node) : code_(code), node_(node) {}

  Code& code() const { return *code_; }
  int node() const { return node_; }
  bool is(std::int64_t number) const;
  bool is_number() const;
  std::int64_t lowest() const;
  std::int64_t highest() const;
  /// The innermost loop that it depends on, from 0 for none; -1 for a number.
  int level() const;
  /// Its first two operands, if it is the result of `op`.
  std::optional<std::array<Expr, 2>> as(Opcode op) const;

 private:
  Code* code_ = nullptr;
  int node_ = -1;
};

Expr operator+(Expr a, Expr b);
Expr operator-(Expr a, Expr b);
Expr operator+(Expr a, std::int64_t b);
Expr operator*(Expr a, std::int64_t b);
Expr operator*(Expr a, Expr b);
/// Both need 0 <= a < 2^31. The chip has no integer division, so they multiply and shift.
Expr operator/(Expr a, std::int64_t b);
Expr operator%(Expr a, std::int64_t b);
Expr operator&&(Expr a, Expr b);  ///< of values that are 0 or 1
Expr less(Expr a, Expr b);
Expr less(Expr a, std::int64_t b);
Expr equal(Expr a, Expr b);
Expr equal(Expr a, std::int64_t b);
Expr round_down(Expr a, std::int64_t power_of_two);
Expr select(Expr condition, Expr then, Expr otherwise);
Expr clamp(Expr a, std::int64_t low, std::int64_t high);

/// No integer stays in a register between statements, except loop counters. An expression is computed in the
/// outermost loop that it can be, and waits in a word of LDM for the inner ones.
class Code {
 public:
  using Body = std::function<void()>;

  /// The parameters of a launch with so many `arguments` lie at LDM address `words`, and the words follow
  /// them. All must be within an instruction's offset of address 0.
  Code(const Config& config, Bytes words, int arguments);

  Expr number(std::int64_t value);
  Expr group();
  Expr row();
  Expr column();
  Expr argument(int index);
  Expr argument(Expr index);
  /// What a register contains: a held one, or a free one that the next statement reads. What follows from it
  /// is computed anew wherever it is used.
  Expr contents(Reg reg, std::int64_t lowest, std::int64_t highest);
  /// The same for a word of LDM.
  Expr word(Bytes address, std::int64_t lowest, std::int64_t highest);
  /// A real scalar instruction, whose result is known to lie in a range.
  Expr operation(Opcode op, Expr a, Expr b, Expr c, std::int64_t lowest, std::int64_t highest);

  /// A loop whose iterations are alike. With a count of 1 there is none, unless `always`.
  void loop(std::int64_t count, const std::function<void(Expr)>& body, bool always = false);
  /// A short loop that runs `count` times, which is at least 1 and may differ from run to run.
  void loop(Expr count, const std::function<void(Expr)>& body);
  /// Nothing that `then` or `otherwise` computes is needed afterwards.
  void when(Expr condition, const Body& then, const Body& otherwise = {});
  /// Runs `body(i)` for the value i of `selector`, which is below `count`.
  void cases(Expr selector, int count, const std::function<void(int)>& body);

  /// Computes the expressions into the first free registers, in order.
  std::vector<Reg> evaluate(std::span<const Expr> values);
  Reg evaluate(Expr value) { return evaluate(std::span(&value, 1))[0]; }

  /// The same for values that are only read, which may stay in a held register or the zero register.
  std::vector<Reg> operands(std::span<const Expr> values);
  Reg operand(Expr value) { return operands(std::span(&value, 1))[0]; }
  void assign(Reg held, Expr value);
  /// Any load or store. A number that the address adds becomes the instruction's offset.
  void load(Opcode op, Reg d, Expr address, Space space = Space::kAny);
  void store(Opcode op, Expr value, Expr address, Space space = Space::kAny);

  std::vector<Reg> free_registers() const;
  /// The first free register that is not `busy`.
  Reg spare(const std::vector<Reg>& busy = {}) const;
  /// Keeps `count` registers from the free ones while `body` runs.
  void holding(int count, const std::function<void(std::span<const Reg>)>& body);

  Bytes new_word();
  Bytes words_end() const { return next_word_; }
  Emitter& out() { return levels_.back().body; }
  /// Code for the start of the kernel.
  Emitter& prologue() { return levels_.front().head; }
  std::vector<Instruction> finish();
  /// For Kernel::parameters.
  Bytes parameters() const { return parameters_; }

 private:
  friend class Expr;
  static constexpr Opcode kNumber = Opcode::ldi;
  static constexpr Opcode kHeld = Opcode::mov;
  struct Node {
    Opcode op = kNumber;  ///< without operands: kNumber, kHeld, `rcsr`, or `ldl` of a word
    std::array<int, 3> operands{-1, -1, -1};
    std::int64_t value = 0;  ///< a number, a register or a word's address
    std::int64_t lowest = 0;
    std::int64_t highest = 0;
    int level = 0;        ///< the innermost loop that it depends on
    Bytes word = -1;      ///< where inner loops find it
    bool pinned = false;  ///< it follows from a register that may change within a loop
    bool read = false;
  };
  struct Level {
    Emitter head;
    Emitter body;
    int registers = 0;  ///< free in `head`
  };
  class Evaluation;

  Expr intern(const Node& node);
  Expr leaf(Opcode op, std::int64_t value, std::int64_t highest);
  Expr changing(Opcode op, std::int64_t value, std::int64_t lowest, std::int64_t highest);
  Expr enter_loop(Reg counter, std::int64_t lowest, std::int64_t highest);
  void counted_loop(std::int64_t count, const std::function<void(Expr)>& body, bool steady);
  std::pair<Expr, std::int64_t> base_and_offset(Expr address);
  int depth() const { return static_cast<int>(levels_.size()) - 1; }
  Bytes saved(int node);

  const Config& config_;
  std::vector<Node> nodes_;
  std::map<std::tuple<Opcode, std::array<int, 3>, std::int64_t>, int> known_;
  std::deque<Level> levels_;
  int registers_ = kRegisters - 1;  ///< r1 up to this one are free
  int arguments_;
  Bytes parameters_;
  Bytes next_word_;
};

/// An integer that lives in a word of LDM, for code that has no register to spare.
class Variable {
 public:
  Variable(Code& code, std::int64_t lowest, std::int64_t highest)
      : address_(code.new_word()), value_(code.word(address_, lowest, highest)) {}

  /// Read anew by each statement that uses it.
  Expr value() const { return value_; }
  void set(Expr value) const;
  /// Runs `body` with each value from 0 to `count` - 1, at least once. `fast` mode is not told of the loop.
  void count_up(std::int64_t count, const Code::Body& body) const;

 private:
  Bytes address_;
  Expr value_;
};

}  // namespace swsim::codegen
