#include <algorithm>
#include <limits>

#include "sim/codegen/steps.h"

namespace swsim::codegen {
namespace {

/// Belady's rule: when registers run out, the value whose next use is furthest leaves. Constants leave
/// first, as they need no store. A load is spilled like any value, since the block may overwrite its source.
class Spiller {
 public:
  Spiller(const Dataflow& flow, const Order& order, int registers)
      : flow_(flow), order_(order), registers_(registers), values_(flow.size()), later_(order.vars.size()) {
    for (int at = static_cast<int>(order.vars.size()) - 1; at >= 0; --at) {
      const auto& operands = flow[order.vars[at]].operands;
      for (int i = 0; i < 3; ++i) {
        if (operands[i] != kNoVar) later_[at][i] = values_[operands[i]].next_use;
      }
      for (const Var operand : operands) {
        if (operand != kNoVar) values_[operand].next_use = at;
      }
    }
    steps_.reserve(flow.size() + flow.size() / 4);
  }

  std::vector<Step> run() {
    for (int at = 0; at < order_.vars.size(); ++at) emit(at);
    return std::move(steps_);
  }

 private:
  static constexpr int kNever = std::numeric_limits<int>::max();

  struct State {
    int step = kNoStep;  ///< that put it in its register
    int spill = kNoStep;
    int next_use = kNever;
  };

  bool is_constant(Var var) const { return flow_[var].kind == Operation::Kind::kConstant; }

  void emit(int at) {
    const Var var = order_.vars[at];
    const Operation& operation = flow_[var];
    Step step{{.op = operation.op, .d = order_.homes[var], .imm = operation.imm}};
    const InstructionInfo& info = instruction_info(operation.op);
    if (info.has('B') || info.has('W')) step.instruction.b = kImmediate;
    if (info.has('C')) step.instruction.c = kImmediate;
    if (operation.kind == Operation::Kind::kLoad || operation.kind == Operation::Kind::kStore) {
      step.instruction.a = operation.reg;
    }
    const std::array fields{&step.instruction.a, &step.instruction.b, &step.instruction.c};
    for (int i = 0; i < 3; ++i) {
      const Var operand = operation.operands[i];
      if (operand == kNoVar) continue;
      *fields[i] = order_.homes[operand];
      if (*fields[i] == kTemporary && values_[operand].step == kNoStep) bring_back(operand, at);
      step.sources[i] = values_[operand].step;
    }
    for (int i = 0; i < 3; ++i) {
      const Var operand = operation.operands[i];
      if (operand == kNoVar) continue;
      values_[operand].next_use = later_[at][i];
      if (later_[at][i] == kNever) std::erase(resident_, operand);
    }
    define(var, step, at);
  }

  void bring_back(Var var, int at) {
    if (is_constant(var)) {
      const Instruction load{.op = Opcode::ldde, .d = kTemporary, .imm = flow_[var].imm};
      define(var, {.instruction = load, .purpose = Step::Purpose::kConstant}, at);
    } else {
      const Instruction load{.op = Opcode::vldd, .d = kTemporary};
      define(var, {load, {values_[var].spill, kNoStep, kNoStep}, Step::Purpose::kReload}, at);
    }
  }

  void define(Var var, const Step& step, int at) {
    if (step.takes_register()) {
      if (resident_.size() == registers_) evict(at);
      resident_.push_back(var);
    }
    values_[var].step = static_cast<int>(steps_.size());
    steps_.push_back(step);
  }

  void evict(int at) {
    const auto rank = [&](Var var) {
      return std::pair(is_constant(var) && values_[var].next_use != at, values_[var].next_use);
    };
    const auto victim =
        std::max_element(resident_.begin(), resident_.end(), [&](Var a, Var b) { return rank(a) < rank(b); });
    State& state = values_[*victim];
    if (!is_constant(*victim) && state.spill == kNoStep) {
      state.spill = static_cast<int>(steps_.size());
      const Instruction store{.op = Opcode::vstd, .b = kTemporary};
      steps_.push_back({store, {kNoStep, state.step, kNoStep}, Step::Purpose::kSpill});
    }
    state.step = kNoStep;
    resident_.erase(victim);
  }

  const Dataflow& flow_;
  const Order& order_;
  int registers_;
  std::vector<State> values_;
  std::vector<std::array<int, 3>> later_;  ///< for each operand of each operation, its use after this one
  std::vector<Var> resident_;
  std::vector<Step> steps_;
};

}  // namespace

std::vector<Step> fit_registers(const Dataflow& flow, const Order& order, int registers) {
  return Spiller(flow, order, registers).run();
}

}  // namespace swsim::codegen
