#include "sim/codegen/dataflow.h"

#include <algorithm>
#include <cstdlib>
#include <numeric>

namespace swsim::codegen {

using Kind = Operation::Kind;

Dataflow::Dataflow(const Block& block) : operations_(block.operations()) {
  for (const auto& [reg, value] : block.assignments()) {
    assignments_.push_back(size());
    operations_.push_back(
        {.kind = Kind::kAssign, .op = Opcode::vfmov, .reg = reg, .operands = {value, kNoVar, kNoVar}});
  }
  std::vector<int> uses = count_uses();
  contract(uses);

  std::vector<Var> as_written;
  std::vector<Var> sinks;
  next_store_.assign(size(), kNoVar);
  input_ancestry_.assign(size(), 0);
  for (Var var = 0; var < size(); ++var) {
    const Operation& operation = operations_[var];
    if (uses[var] == 0) continue;
    if (operation.kind == Kind::kConstant && operation.imm != 0) constants_.push_back(var);
    if (operation.kind == Kind::kInput) input_ancestry_[var] = 1U << operation.reg;
    if (operation.kind == Kind::kStore || operation.kind == Kind::kAssign) sinks.push_back(var);
    if (operation.kind == Kind::kStore || operation.kind == Kind::kCompute) as_written.push_back(var);
    if (operation.kind == Kind::kStore && operations_[operation.operands[1]].kind == Kind::kCompute) {
      next_store_[var] = std::exchange(next_store_[operation.operands[1]], var);
    }
    for (const Var operand : operation.operands) {
      if (operand != kNoVar) input_ancestry_[var] |= input_ancestry_[operand];
    }
  }
  std::stable_sort(constants_.begin(), constants_.end(), [&](Var a, Var b) { return uses[a] > uses[b]; });

  serial_ = complete(as_written);
  if (Order other = complete(depth_first(sinks)); other.peak < serial_.peak) serial_ = std::move(other);
  sort_by_height(block.cpe());
}

/// Uses by live operations. A store or an assignment counts as used.
std::vector<int> Dataflow::count_uses() const {
  std::vector<int> uses(size());
  for (Var var = size() - 1; var >= 0; --var) {
    const Operation& operation = operations_[var];
    if (operation.kind == Kind::kStore || operation.kind == Kind::kAssign) uses[var] = 1;
    if (uses[var] == 0) continue;
    for (const Var operand : operation.operands) {
      if (operand != kNoVar) ++uses[operand];
    }
  }
  return uses;
}

void Dataflow::contract(std::vector<int>& uses) {
  const auto is_product = [&](Var var) { return operations_[var].op == Opcode::vmuld && uses[var] == 1; };
  for (Var var = 0; var < size(); ++var) {
    const Opcode op = operations_[var].op;
    if (uses[var] == 0 || (op != Opcode::vaddd && op != Opcode::vsubd)) continue;
    const Var a = operations_[var].operands[0];
    const Var b = operations_[var].operands[1];
    const auto fuse = [&](Opcode fused, Var product, Var addend) {
      operations_[var].op = fused;
      operations_[var].operands = {operations_[product].operands[0], operations_[product].operands[1],
                                   addend};
      uses[product] = 0;
    };
    if (is_product(b)) {
      fuse(op == Opcode::vaddd ? Opcode::vmad : Opcode::vnmad, b, a);
    } else if (is_product(a)) {
      fuse(op == Opcode::vaddd ? Opcode::vmad : Opcode::vmsd, a, b);
    }
  }
}

std::vector<Var> Dataflow::depth_first(const std::vector<Var>& sinks) const {
  std::vector<Var> order;
  std::vector<char> seen(size());
  std::vector<Var> path;
  for (const Var sink : sinks) {
    for (path.push_back(sink); !path.empty();) {
      // Older operands go first, so that a running sum is finished before its next term begins.
      Var next = size();
      for (const Var operand : operations_[path.back()].operands) {
        if (operand != kNoVar && !seen[operand] && operations_[operand].kind == Kind::kCompute) {
          next = std::min(next, operand);
        }
      }
      if (next < size()) {
        seen[next] = 1;
        path.push_back(next);
      } else {
        order.push_back(path.back());
        path.pop_back();
      }
    }
  }
  return order;
}

void Dataflow::sort_by_height(const CpeConfig& cpe) {
  const std::vector<Var>& vars = serial_.vars;
  std::vector<Cycles> height(size());
  for (int position = static_cast<int>(vars.size()) - 1; position >= 0; --position) {
    const Operation& operation = operations_[vars[position]];
    const Cycles own = height[vars[position]] += std::max<Cycles>(1, cpe.latency_of(operation.op));
    for (const Var operand : operation.operands) {
      if (operand != kNoVar) height[operand] = std::max(height[operand], own);
    }
  }
  by_height_.resize(vars.size());
  std::iota(by_height_.begin(), by_height_.end(), 0);
  std::stable_sort(by_height_.begin(), by_height_.end(),
                   [&](int a, int b) { return height[vars[a]] > height[vars[b]]; });
}

Order Dataflow::interleaved(int waves) const {
  // A wave ends near its even share, where the fewest values are live: between two computations.
  const int count = static_cast<int>(serial_.vars.size());
  const int reach = count / waves / 2;
  std::vector<int> wave_of(count);
  std::vector<int> next(waves);
  for (int wave = 1; wave < waves; ++wave) {
    const int even = count * wave / waves;
    const auto cost = [&](int start) { return std::pair(serial_.live[start - 1], std::abs(start - even)); };
    next[wave] = even;
    for (int start = even - reach + 1; start < even + reach; ++start) {
      if (cost(start) < cost(next[wave])) next[wave] = start;
    }
    ++wave_of[next[wave]];
  }
  std::partial_sum(wave_of.begin(), wave_of.end(), wave_of.begin());
  std::vector<Var> vars(count);
  for (const int position : by_height_) vars[next[wave_of[position]]++] = serial_.vars[position];
  return complete(vars);
}

/// Keeps the order of the computations in `vars`. Loads go just before their first use and stores just
/// after their value, where they hold a register least.
Order Dataflow::complete(const std::vector<Var>& vars) const {
  Order order;
  order.vars.reserve(size());
  std::vector<char> placed(size());
  const auto place = [&](Var var) {
    for (const Var operand : operations_[var].operands) {
      if (operand != kNoVar && operations_[operand].kind == Kind::kLoad &&
          !std::exchange(placed[operand], 1)) {
        order.vars.push_back(operand);
      }
    }
    for (; var != kNoVar; var = next_store_[var]) {
      placed[var] = 1;
      order.vars.push_back(var);
    }
  };
  for (const Var var : vars) {
    const Kind kind = operations_[var].kind;
    if ((kind == Kind::kCompute || kind == Kind::kStore) && !placed[var]) place(var);
  }
  for (const Var var : assignments_) place(var);

  order.homes.assign(size(), kTemporary);
  for (Var var = 0; var < size(); ++var) {
    const Operation& operation = operations_[var];
    if (operation.kind == Kind::kInput || operation.kind == Kind::kAssign) order.homes[var] = operation.reg;
    if (operation.kind == Kind::kStore || (operation.kind == Kind::kConstant && operation.imm == 0)) {
      order.homes[var] = kZero;
    }
  }
  if (!assignments_.empty()) coalesce(order);
  measure(order);
  return order;
}

/// Computes an assigned value in its register, and with it the chain that leads there from the register's
/// old contents, such as the partial sums of an accumulator.
void Dataflow::coalesce(Order& order) const {
  std::vector<int> position(size(), -1);
  std::vector<int> last_use(size(), -1);
  std::array<int, kRegisters> last_input_use{};
  for (int at = 0; at < order.vars.size(); ++at) {
    position[order.vars[at]] = at;
    for (const Var operand : operations_[order.vars[at]].operands) {
      if (operand == kNoVar) continue;
      last_use[operand] = at;
      if (operations_[operand].kind == Kind::kInput) last_input_use[operations_[operand].reg] = at;
    }
  }
  for (const Var assignment : assignments_) {
    const Reg reg = operations_[assignment].reg;
    const auto may_move_in = [&](Var var) {
      return order.homes[var] == kTemporary && position[var] >= last_input_use[reg];
    };
    Var value = operations_[assignment].operands[0];
    if (may_move_in(value)) order.vars[position[assignment]] = kNoVar;
    while (value != kNoVar && may_move_in(value)) {
      order.homes[value] = reg;
      Var earlier = kNoVar;
      for (const Var operand : operations_[value].operands) {
        if (operand == kNoVar || last_use[operand] != position[value] || !may_move_in(operand)) continue;
        if ((input_ancestry_[operand] >> reg & 1) == 0) continue;
        if (earlier == kNoVar || position[operand] < position[earlier]) earlier = operand;
      }
      value = earlier;
    }
  }
  std::erase(order.vars, kNoVar);
}

void Dataflow::measure(Order& order) const {
  std::vector<char> needed(size());
  order.live.resize(order.vars.size());
  int live = 0;
  for (int at = static_cast<int>(order.vars.size()) - 1; at >= 0; --at) {
    order.live[at] = live;
    live -= needed[order.vars[at]];
    int constants = 0;
    for (const Var operand : operations_[order.vars[at]].operands) {
      if (operand == kNoVar || order.homes[operand] != kTemporary) continue;
      if (operations_[operand].kind == Kind::kConstant) {
        ++constants;
      } else if (!std::exchange(needed[operand], 1)) {
        ++live;
      }
    }
    order.peak = std::max(order.peak, live);
    order.peak_with_constants = std::max(order.peak_with_constants, live + constants);
  }
}

}  // namespace swsim::codegen
