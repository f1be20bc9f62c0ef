// A kernel's code under construction, with its integer arithmetic as expressions.
#pragma once

#include <array>
#include <deque>
#include <functional>
#include <map>
#include <span>
#include <tuple>
#include <vector>

#include "models/base/units.h"
#include "models/trace/assembler.h"

namespace swsim::compiler {

class Code;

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

 private:
  Code* code_ = nullptr;
  int node_ = -1;
};

Expr operator+(Expr a, Expr b);
Expr operator-(Expr a, Expr b);
Expr operator+(Expr a, std::int64_t b);
Expr operator*(Expr a, std::int64_t b);
/// Both need 0 <= a < 2^31. The chip has no integer division, so they multiply and shift.
Expr operator/(Expr a, std::int64_t b);
Expr operator%(Expr a, std::int64_t b);
Expr operator&&(Expr a, Expr b);  ///< of values that are 0 or 1
Expr less(Expr a, std::int64_t b);
Expr equal(Expr a, Expr b);
Expr equal(Expr a, std::int64_t b);
Expr round_down(Expr a, std::int64_t power_of_two);
Expr clamp(Expr a, std::int64_t low, std::int64_t high);

/// No integer stays in a register between statements, except loop counters. An expression is computed in the
/// outermost loop that it can be, and waits in a word of LDM for the inner ones.
class Code {
 public:
  using Body = std::function<void()>;

  /// Words of LDM are taken from address `words` upwards.
  explicit Code(Bytes words);

  Expr number(std::int64_t value);
  /// kGroup, kRow or kColumn, which is below `count`.
  Expr position(Opcode which, int count);
  Expr argument(int index);
  /// What a held register contains, in the current iteration of the innermost loop.
  Expr contents(Reg reg, std::int64_t lowest, std::int64_t highest);
  Expr operation(Opcode op, Expr a, Expr b, Expr c, std::int64_t lowest, std::int64_t highest);

  /// A loop whose iterations are alike. With a count of 1 there is none, unless `always`.
  void loop(std::int64_t count, const std::function<void(Expr)>& body, bool always = false);
  /// A short loop that runs `count` times, which is at least 1 and may differ from run to run.
  void loop(Expr count, const std::function<void(Expr)>& body);
  /// Nothing that `then` or `otherwise` computes is needed afterwards.
  void when(Expr condition, const Body& then, const Body& otherwise = {});

  /// Computes the expressions into the first free registers, in order.
  std::vector<Reg> evaluate(std::span<const Expr> values);
  Reg evaluate(Expr value) { return evaluate(std::span(&value, 1))[0]; }

  std::vector<Reg> free_registers() const;
  /// Keeps `count` registers from the free ones while `body` runs.
  void holding(int count, const std::function<void(std::span<const Reg>)>& body);

  Bytes new_word();
  Bytes words_end() const { return next_word_; }
  Assembler& out() { return levels_.back().body; }
  /// Code for the start of the kernel.
  Assembler& prologue() { return levels_.front().head; }
  std::vector<Instruction> finish();

 private:
  friend class Expr;
  struct Node {
    Opcode op = Opcode::kLi;  ///< kLoop for a register's contents
    std::array<int, 3> operands{-1, -1, -1};
    std::int64_t value = 0;  ///< a number, an argument's index or a counter's register
    std::int64_t lowest = 0;
    std::int64_t highest = 0;
    int level = 0;    ///< the innermost loop that it depends on
    Bytes word = -1;  ///< where inner loops find it
  };
  struct Level {
    Assembler head;
    Assembler body;
    int registers = 0;  ///< free in `head`
  };
  class Evaluation;

  Expr intern(const Node& node);
  std::vector<Instruction> loop_body(Reg counter, std::int64_t count, const std::function<void(Expr)>& body);
  Bytes saved(int node);

  std::vector<Node> nodes_;
  std::map<std::tuple<Opcode, std::array<int, 3>, std::int64_t>, int> known_;
  std::deque<Level> levels_;
  int registers_ = kRegisters - 1;  ///< r1 up to this one are free
  Bytes next_word_;
};

}  // namespace swsim::compiler
