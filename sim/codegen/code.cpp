#include "sim/codegen/code.h"

#include <algorithm>
#include <numeric>
#include <stdexcept>

namespace swsim::codegen {
namespace {

/// `ldih` and `ldi` can add it.
bool is_short(std::int64_t value) {
  return value >= INT32_MIN && value <= INT32_MAX - (1 << 15);
}

}  // namespace

/// One statement's expressions, with a register for each for as long as it has uses left.
class Code::Evaluation {
 public:
  Evaluation(Code& code, int level, Emitter& out, int registers) : code_(code), level_(level), out_(out) {
    for (int reg = registers; reg >= 1; --reg) free_.push_back(static_cast<Reg>(reg));
  }

  std::vector<Reg> run(std::span<const Expr> roots, bool copies) {
    std::vector<Reg> results(roots.size());
    for (const Expr root : roots) count_uses(root.node());
    for (Reg& result : results) result = copies ? take() : kZero;
    for (int i = 0; i < roots.size(); ++i) {
      const Reg reg = compute(roots[i].node(), results[i]);
      if (copies && reg != results[i]) out_.move(results[i], reg);
      if (!copies) results[i] = reg;
    }
    return results;
  }

  void run(Expr root, Reg into) {
    count_uses(root.node());
    if (const Reg reg = compute(root.node(), into); reg != into) out_.move(into, reg);
  }

 private:
  bool is_leaf(int id) const { return code_.nodes_[id].operands[0] < 0; }
  bool is_outer(int id) const {
    return !is_leaf(id) && !code_.nodes_[id].pinned && code_.nodes_[id].level < level_;
  }
  bool is_immediate(const Node& node, int operand) const {
    if (operand != 1 || node.operands[1] < 0) return false;
    const Node& b = code_.nodes_[node.operands[1]];
    return b.op == kNumber &&
           (node.op == Opcode::addl ? is_short(b.value) : OperandRanges::fits_literal(b.value));
  }

  void count_uses(int id) {
    if (uses_[id]++ > 0 || is_outer(id)) return;
    const Node node = code_.nodes_[id];
    if (node.op == kHeld) std::erase(free_, node.value);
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
    code_.nodes_[id].read = true;
    const Node node = code_.nodes_[id];
    if (node.op == kHeld) return static_cast<Reg>(node.value);
    if (node.op == kNumber && node.value == 0) return kZero;
    Instruction instruction{.op = node.op, .imm = node.value};
    if (is_outer(id)) {
      instruction = {.op = Opcode::ldl, .imm = code_.saved(id)};
    } else if (!is_leaf(id)) {
      read_operands(node, instruction);
    }
    instruction.d = wanted != kZero ? wanted : take();
    if (wanted == kZero) temporary_[id] = instruction.d;
    if (instruction.op == kNumber) {
      out_.constant(instruction.d, instruction.imm);
    } else if (instruction.op == Opcode::addl && instruction.b == kImmediate) {
      out_.add(instruction.d, instruction.a, instruction.imm);
    } else {
      out_.emit(instruction);
    }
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
  Emitter& out_;
  std::vector<Reg> free_;
  std::map<int, int> uses_;
  std::map<int, Reg> held_;
  std::map<int, Reg> temporary_;
};

Code::Code(const Config& config, Bytes words, int arguments)
    : config_(config),
      arguments_(arguments),
      parameters_(words),
      next_word_(words + Kernel::argument_offset(arguments)) {
  levels_.push_back({Emitter(config), Emitter(config), registers_});
}

Expr Code::intern(const Node& node) {
  const auto [found, is_new] = known_.try_emplace({node.op, node.operands, node.value}, nodes_.size());
  if (is_new) nodes_.push_back(node);
  return {this, found->second};
}

Expr Code::number(std::int64_t value) {
  return intern({.value = value, .lowest = value, .highest = value, .level = -1});
}

Expr Code::leaf(Opcode op, std::int64_t value, std::int64_t highest) {
  return highest == 0 ? number(0) : intern({.op = op, .value = value, .highest = highest});
}

Expr Code::group() {
  return leaf(Opcode::ldl, parameters_ + Kernel::kGroupOffset, config_.core_groups - 1);
}

Expr Code::row() {
  return leaf(Opcode::rcsr, kRowCsr, config_.mesh.rows - 1);
}

Expr Code::column() {
  return leaf(Opcode::rcsr, kColumnCsr, config_.mesh.columns - 1);
}

Expr Code::argument(int index) {
  if (index >= arguments_) throw std::logic_error("a kernel reads more arguments than it has room for");
  return leaf(Opcode::ldl, parameters_ + Kernel::argument_offset(index), kAnyAddress);
}

Expr Code::argument(Expr index) {
  if (index.is_number()) return argument(static_cast<int>(index.lowest()));
  if (index.highest() >= arguments_)
    throw std::logic_error("a kernel reads more arguments than it has room for");
  const Expr address = index * (Kernel::argument_offset(1) - Kernel::argument_offset(0)) +
                       (parameters_ + Kernel::argument_offset(0));
  return operation(Opcode::ldl, address, {}, {}, 0, kAnyAddress);
}

Expr Code::contents(Reg reg, std::int64_t lowest, std::int64_t highest) {
  return changing(kHeld, reg, lowest, highest);
}

Expr Code::word(Bytes address, std::int64_t lowest, std::int64_t highest) {
  return changing(Opcode::ldl, address, lowest, highest);
}

Expr Code::changing(Opcode op, std::int64_t value, std::int64_t lowest, std::int64_t highest) {
  if (lowest == highest) return number(lowest);
  nodes_.push_back(
      {.op = op, .value = value, .lowest = lowest, .highest = highest, .level = depth(), .pinned = true});
  return {this, static_cast<int>(nodes_.size()) - 1};
}

Expr Code::operation(Opcode op, Expr a, Expr b, Expr c, std::int64_t lowest, std::int64_t highest) {
  if (lowest == highest) return number(lowest);
  Node node{op, {a.node(), b.node(), c.node()}, 0, lowest, highest};
  for (const int operand : node.operands) {
    if (operand < 0) continue;
    node.level = std::max(node.level, nodes_[operand].level);
    node.pinned |= nodes_[operand].pinned;
  }
  return intern(node);
}

Bytes Code::saved(int id) {
  if (nodes_[id].word < 0) {
    Level& level = levels_[nodes_[id].level];
    const Reg reg = Evaluation(*this, nodes_[id].level, level.head, level.registers)
                        .run(std::array{Expr(this, id)}, false)[0];
    nodes_[id].word = new_word();
    level.head.store(Opcode::stl, reg, kZero, nodes_[id].word);
  }
  return nodes_[id].word;
}

std::vector<Reg> Code::evaluate(std::span<const Expr> values) {
  return Evaluation(*this, depth(), out(), registers_).run(values, true);
}

std::vector<Reg> Code::operands(std::span<const Expr> values) {
  return Evaluation(*this, depth(), out(), registers_).run(values, false);
}

void Code::assign(Reg held, Expr value) {
  Evaluation(*this, depth(), out(), registers_).run(value, held);
}

std::pair<Expr, std::int64_t> Code::base_and_offset(Expr address) {
  const OperandRanges& ranges = out().ranges();
  if (address.is_number() && ranges.fits_offset(address.lowest())) return {number(0), address.lowest()};
  const auto sum = address.as(Opcode::addl);
  if (sum && (*sum)[1].is_number() && ranges.fits_offset((*sum)[1].lowest()))
    return {(*sum)[0], (*sum)[1].lowest()};
  return {address, 0};
}

void Code::load(Opcode op, Reg d, Expr address, Space space) {
  const auto [base, offset] = base_and_offset(address);
  out().load(op, d, operand(base), offset, space);
}

void Code::store(Opcode op, Expr value, Expr address, Space space) {
  const auto [base, offset] = base_and_offset(address);
  const std::vector<Reg> regs = operands(std::array{value, base});
  out().store(op, regs[0], regs[1], offset, space);
}

Expr Code::enter_loop(Reg counter, std::int64_t lowest, std::int64_t highest) {
  levels_.push_back({Emitter(config_), Emitter(config_), registers_});
  const Expr value = contents(counter, lowest, highest);
  nodes_[value.node()].pinned = false;
  return value;
}

void Code::counted_loop(std::int64_t count, const std::function<void(Expr)>& body, bool steady) {
  holding(1, [&](std::span<const Reg> counter) {
    const Expr index = enter_loop(counter[0], 0, count - 1);
    body(index);
    const std::vector<Instruction> code = finish();
    const auto iteration = [&] { out().append(code); };
    if (index.is_number() || !nodes_[index.node()].read)
      return out().repeat(counter[0], count, iteration, steady);
    out().loop(counter[0], count, spare(), iteration, steady);
  });
}

void Code::loop(std::int64_t count, const std::function<void(Expr)>& body, bool always) {
  if (count == 1 && !always) return body(number(0));
  if (count > 0) counted_loop(count, body, true);
}

/// The counter runs from minus the count up to zero, so that the count needs no register.
void Code::loop(Expr count, const std::function<void(Expr)>& body) {
  if (count.is(1)) return body(number(0));
  if (count.is_number()) return counted_loop(count.lowest(), body, false);
  holding(1, [&](std::span<const Reg> counter) {
    assign(counter[0], number(0) - count);
    const Expr rest = enter_loop(counter[0], -count.highest(), -1);
    // `+` would take the sum apart again, and forget that it is never negative.
    body(operation(Opcode::subl, rest, number(0) - count, {}, 0, count.highest() - 1));
    const std::vector<Instruction> code = finish();
    out().noted_loop({.counter = counter[0]}, [&] {
      out().append(code);
      out().add(counter[0], counter[0], 1);
      return counter[0];
    });
  });
}

void Code::when(Expr condition, const Body& then, const Body& otherwise) {
  if (condition.is(0)) return otherwise ? otherwise() : void();
  if (condition.is_number()) return then();
  if (otherwise) return out().if_else(operand(condition), then, otherwise);
  const auto test = condition.as(Opcode::cmpeq);
  if (test && (*test)[1].is(0)) return out().unless(Opcode::bne, operand((*test)[0]), then);
  out().unless(Opcode::beq, operand(condition), then);
}

void Code::cases(Expr selector, int count, const std::function<void(int)>& body) {
  if (count == 1) return body(0);
  const Reg value = operand(selector);
  const Reg test = spare({value});
  const std::function<void(int, int)> among = [&](int first, int end) {
    if (end - first == 1) return body(first);
    const int middle = (first + end) / 2;
    out().operate(Opcode::cmplt, test, value, middle, test);
    out().if_else(
        test, [&] { among(first, middle); }, [&] { among(middle, end); });
  };
  among(0, count);
}

Reg Code::spare(const std::vector<Reg>& busy) const {
  for (Reg reg = 1; reg <= registers_; ++reg) {
    if (std::find(busy.begin(), busy.end(), reg) == busy.end()) return reg;
  }
  throw std::logic_error("a kernel needs more registers than there are");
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
  level.head.assembler().append(level.body.take());
  return level.head.take();
}

void Variable::set(Expr value) const {
  Code& code = value_.code();
  code.store(Opcode::stl, value, code.number(address_));
}

void Variable::count_up(std::int64_t count, const Code::Body& body) const {
  Code& code = value_.code();
  set(code.number(0));
  const std::int64_t head = code.out().here();
  body();
  if (count == 1) return;
  const Reg next = code.evaluate(value_ + 1);
  code.out().store(Opcode::stl, next, kZero, address_);
  code.out().add(next, next, -count, code.spare({next}));
  code.out().branch(Opcode::bne, next, head);
}

}  // namespace swsim::codegen
