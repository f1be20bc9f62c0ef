#include "sim/compiler/emit/code.h"

#include <algorithm>
#include <numeric>
#include <stdexcept>

namespace swsim::compiler {
namespace {

constexpr std::int64_t kAnyAddress = std::int64_t{1} << 50;

}  // namespace

/// One statement's expressions, with a register for each for as long as it has uses left.
class Code::Evaluation {
 public:
  Evaluation(Code& code, int level, Assembler& out, int registers) : code_(code), level_(level), out_(out) {
    for (int reg = registers; reg >= 1; --reg) free_.push_back(static_cast<Reg>(reg));
  }

  std::vector<Reg> run(const std::vector<int>& roots) {
    std::vector<Reg> results;
    for (const int root : roots) {
      results.push_back(take());
      count_uses(root);
    }
    for (int i = 0; i < roots.size(); ++i) {
      const Reg reg = compute(roots[i], results[i]);
      if (reg != results[i]) out_.op(Opcode::kAdd, results[i], reg, kZero);
    }
    return results;
  }

 private:
  bool is_leaf(int id) const { return code_.nodes_[id].operands[0] < 0; }
  bool is_outer(int id) const { return !is_leaf(id) && code_.nodes_[id].level < level_; }
  bool is_immediate(const Node& node, int operand) const {
    return operand == 1 && node.op != Opcode::kSel && code_.nodes_[node.operands[1]].op == Opcode::kLi;
  }

  void count_uses(int id) {
    if (uses_[id]++ > 0 || is_outer(id)) return;
    const Node node = code_.nodes_[id];
    for (int i = 0; i < 3; ++i) {
      if (node.operands[i] >= 0 && !is_immediate(node, i)) count_uses(node.operands[i]);
    }
  }

  Reg take() {
    if (free_.empty()) throw std::logic_error("an address needs more registers than are free");
    const Reg reg = free_.back();
    free_.pop_back();
    return reg;
  }

  Reg compute(int id, Reg wanted = kZero) {
    if (const auto held = held_.find(id); held != held_.end()) return held->second;
    const Node node = code_.nodes_[id];
    if (node.op == Opcode::kLoop) return static_cast<Reg>(node.value);
    if (node.op == Opcode::kLi && node.value == 0) return kZero;
    Instruction instruction{.op = node.op, .imm = node.value};
    if (is_outer(id)) {
      instruction = {.op = Opcode::kLoad, .imm = code_.saved(id), .type = Element::kI64};
    } else if (!is_leaf(id)) {
      read_operands(node, instruction);
    }
    instruction.d = wanted != kZero ? wanted : take();
    if (wanted == kZero) temporary_[id] = instruction.d;
    out_.emit(instruction);
    return held_[id] = instruction.d;
  }

  void read_operands(const Node& node, Instruction& instruction) {
    const std::array fields = {&instruction.a, &instruction.b, &instruction.c};
    for (int i = 0; i < 3 && node.operands[i] >= 0; ++i) {
      *fields[i] = is_immediate(node, i) ? kImmediate : compute(node.operands[i]);
      if (is_immediate(node, i)) instruction.imm = code_.nodes_[node.operands[i]].value;
    }
    for (int i = 0; i < 3 && node.operands[i] >= 0; ++i) {
      const int operand = node.operands[i];
      if (!is_immediate(node, i) && --uses_[operand] == 0 && temporary_.contains(operand))
        free_.push_back(temporary_[operand]);
    }
  }

  Code& code_;
  int level_;
  Assembler& out_;
  std::vector<Reg> free_;
  std::map<int, int> uses_;
  std::map<int, Reg> held_;
  std::map<int, Reg> temporary_;
};

Code::Code(Bytes words) : levels_(1), next_word_(words) {
  levels_[0].registers = registers_;
}

Expr Code::intern(const Node& node) {
  const auto [found, is_new] = known_.try_emplace({node.op, node.operands, node.value}, nodes_.size());
  if (is_new) nodes_.push_back(node);
  return {this, found->second};
}

Expr Code::number(std::int64_t value) {
  return intern({.value = value, .lowest = value, .highest = value});
}

Expr Code::position(Opcode which, int count) {
  return count == 1 ? number(0) : intern({.op = which, .highest = count - 1});
}

Expr Code::argument(int index) {
  return intern({.op = Opcode::kArg, .value = index, .highest = kAnyAddress});
}

Expr Code::contents(Reg reg, std::int64_t lowest, std::int64_t highest) {
  if (lowest == highest) return number(lowest);
  nodes_.push_back({Opcode::kLoop, {-1, -1, -1}, reg, lowest, highest, static_cast<int>(levels_.size()) - 1});
  return {this, static_cast<int>(nodes_.size()) - 1};
}

Expr Code::operation(Opcode op, Expr a, Expr b, Expr c, std::int64_t lowest, std::int64_t highest) {
  if (lowest == highest) return number(lowest);
  Node node{op, {a.node(), b.node(), c.node()}, 0, lowest, highest};
  for (const int operand : node.operands) {
    if (operand >= 0) node.level = std::max(node.level, nodes_[operand].level);
  }
  return intern(node);
}

Bytes Code::saved(int id) {
  if (nodes_[id].word < 0) {
    Level& level = levels_[nodes_[id].level];
    const Reg reg = Evaluation(*this, nodes_[id].level, level.head, level.registers).run({id})[0];
    nodes_[id].word = new_word();
    level.head.store(Opcode::kStore, Element::kI64, reg, kZero, nodes_[id].word);
  }
  return nodes_[id].word;
}

std::vector<Reg> Code::evaluate(std::span<const Expr> values) {
  std::vector<int> roots;
  for (const Expr value : values) roots.push_back(value.node());
  return Evaluation(*this, static_cast<int>(levels_.size()) - 1, out(), registers_).run(roots);
}

std::vector<Instruction> Code::loop_body(Reg counter, std::int64_t count,
                                         const std::function<void(Expr)>& body) {
  levels_.push_back({.registers = registers_});
  body(contents(counter, 0, count - 1));
  return finish();
}

void Code::loop(std::int64_t count, const std::function<void(Expr)>& body, bool always) {
  if (count == 1 && !always) return body(number(0));
  holding(1, [&](std::span<const Reg> counter) {
    const std::vector<Instruction> code = loop_body(counter[0], count, body);
    out().loop(
        counter[0], count, [&] { out().append(code); }, true);
  });
}

void Code::loop(Expr count, const std::function<void(Expr)>& body) {
  if (count.is(1)) return body(number(0));
  holding(1, [&](std::span<const Reg> counter) {
    const std::vector<Instruction> code = loop_body(counter[0], count.highest(), body);
    if (count.is_number()) return out().loop(counter[0], count.lowest(), [&] { out().append(code); });
    out().loop_by_register(counter[0], evaluate(count), [&] { out().append(code); });
  });
}

void Code::when(Expr condition, const Body& then, const Body& otherwise) {
  if (condition.is(0)) return otherwise ? otherwise() : void();
  if (condition.is_number()) return then();
  if (otherwise) return out().if_else(evaluate(condition), then, otherwise);
  out().unless(Opcode::kBranchZero, evaluate(condition), then);
}

std::vector<Reg> Code::free_registers() const {
  std::vector<Reg> free(registers_);
  std::iota(free.begin(), free.end(), 1);
  return free;
}

void Code::holding(int count, const std::function<void(std::span<const Reg>)>& body) {
  if (count >= registers_) throw std::logic_error("a kernel needs more registers than there are");
  const std::vector<Reg> free = free_registers();
  registers_ -= count;
  body(std::span(free).last(count));
  registers_ += count;
}

Bytes Code::new_word() {
  next_word_ += 8;
  return next_word_ - 8;
}

std::vector<Instruction> Code::finish() {
  Level level = std::move(levels_.back());
  levels_.pop_back();
  level.head.append(level.body.take());
  return level.head.take();
}

}  // namespace swsim::compiler
