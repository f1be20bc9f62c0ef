#include <algorithm>
#include <stdexcept>

#include "sim/codegen/block.h"
#include "sim/codegen/pipes.h"
#include "sim/codegen/steps.h"

namespace swsim::codegen {
namespace {

/// Registers that constants leave free, so that loads can run ahead of their uses.
constexpr int kRunAhead = 4;

/// One way to schedule a block. It has no LDM addresses yet, so a plan that loses takes no scratch.
struct Plan {
  std::vector<Instruction> setup;
  std::vector<Instruction> body;
  std::vector<Step::Purpose>
      purposes;  ///< for each of `body`; `imm` holds a constant's bits or a slot's number
  Cycles cycles = 0;
};

void allocate(const std::vector<Step>& steps, const std::vector<int>& order, std::span<const Reg> registers,
              Plan& plan) {
  std::vector<int> readers(steps.size());
  for (const Step& step : steps) {
    for (const int source : step.sources) {
      if (source != kNoStep) ++readers[source];
    }
  }
  std::vector<int> place(steps.size());  // a register or a spill slot
  std::vector<int> free_registers(registers.rbegin(), registers.rend());
  std::vector<int> free_slots;
  int slots = 0;
  const auto take = [](std::vector<int>& free) {
    const int last = free.back();
    free.pop_back();
    return last;
  };
  plan.body.reserve(steps.size());
  for (const int index : order) {
    const Step& step = steps[index];
    Instruction instruction = step.instruction;
    const std::array fields{&instruction.a, &instruction.b, &instruction.c};
    for (int i = 0; i < 3; ++i) {
      const int source = step.sources[i];
      if (source == kNoStep) continue;
      const bool last = --readers[source] == 0;
      if (step.purpose == Step::Purpose::kReload) {
        instruction.imm = place[source];
        if (last) free_slots.push_back(place[source]);
      } else if (*fields[i] == kTemporary) {
        *fields[i] = place[source];
        if (last) free_registers.push_back(place[source]);
      }
    }
    if (step.takes_register()) instruction.d = place[index] = take(free_registers);
    if (step.purpose == Step::Purpose::kSpill) {
      instruction.imm = place[index] = free_slots.empty() ? slots++ : take(free_slots);
    }
    plan.body.push_back(instruction);
    plan.purposes.push_back(step.purpose);
  }
}

class Planner {
 public:
  Planner(const Block& block, std::span<const Reg> free)
      : flow_(block),
        cpe_(block.cpe()),
        free_(free),
        registers_(static_cast<int>(free.size())),
        constants_(static_cast<int>(flow_.constants().size())),
        keep_constants_(constants_ <= registers_ / 5 && flow_.serial().peak + constants_ <= registers_) {}

  /// Few long waves hide latency best, and more of them leave room to overlap one wave with the next.
  Plan best() {
    if (flow_.serial().vars.empty()) return {};
    Order widest = flow_.interleaved(1);
    int waves = std::max(1, need(widest) / registers_);
    const std::optional<Order> tight = need(widest) <= registers_ ? widest : fitting(waves, registers_);
    Plan plan = make(tight ? *tight : widest);
    if (near_pipe_bound(plan)) return plan;
    if (tight && need(*tight) <= registers_ - kRunAhead) return plan;
    const std::optional<Order> loose = tight ? fitting(++waves, registers_ - kRunAhead) : std::nullopt;
    Plan other = make(loose ? *loose : flow_.serial());
    return other.cycles < plan.cycles ? other : plan;
  }

 private:
  int need(const Order& order) const {
    return keep_constants_ ? order.peak + constants_ : order.peak_with_constants;
  }

  /// Raises `waves` until the order needs at most `limit` registers.
  std::optional<Order> fitting(int& waves, int limit) const {
    if (need(flow_.serial()) > limit) return std::nullopt;
    for (; 2 * waves <= flow_.serial().vars.size(); waves += 1 + waves / 6) {
      Order order = flow_.interleaved(waves);
      if (need(order) <= limit) return order;
    }
    return flow_.serial();
  }

  static bool near_pipe_bound(const Plan& plan) {
    std::array<Cycles, 2> busy{};
    for (const Instruction& instruction : plan.body) ++busy[pipe_of(instruction.op)];
    return 10 * plan.cycles <= 11 * std::max(busy[0], busy[1]);
  }

  Plan make(Order order) const {
    Plan plan;
    const int spare = registers_ - need(order);
    const int hoisted = keep_constants_ ? constants_ : std::clamp(spare - kRunAhead, 0, constants_);
    for (int i = 0; i < hoisted; ++i) {
      const Var constant = flow_.constants()[i];
      order.homes[constant] = free_[i];
      plan.setup.push_back({.op = Opcode::ldde, .d = free_[i], .imm = flow_[constant].imm});
    }
    const int temporaries = registers_ - hoisted;
    // Where spills are certain, a few more cost less than waiting for each reload.
    const int held_back = spare >= 0 ? std::min(spare, kRunAhead) : temporaries / 6;
    const std::vector<Step> steps = fit_registers(flow_, order, temporaries - held_back);
    allocate(steps, list_schedule(steps, temporaries, cpe_), free_.subspan(hoisted), plan);
    plan.cycles = steady_cycles(plan.body, cpe_);
    return plan;
  }

  Dataflow flow_;
  const CpeConfig& cpe_;
  std::span<const Reg> free_;
  int registers_;
  int constants_;
  bool keep_constants_;  ///< they are so few that they all stay in registers
};

}  // namespace
}  // namespace swsim::codegen

namespace swsim {

ScheduledBlock schedule(const Block& block, std::span<const Reg> free, Scratch& scratch) {
  using Purpose = codegen::Step::Purpose;
  if (free.size() < 4) throw std::logic_error("a block needs four free registers");
  codegen::Plan plan = codegen::Planner(block, free).best();
  for (Instruction& load : plan.setup) load.imm = scratch.constant(load.imm);
  for (std::size_t i = 0; i < plan.body.size(); ++i) {
    std::int64_t& imm = plan.body[i].imm;
    if (plan.purposes[i] == Purpose::kConstant) imm = scratch.constant(imm);
    if (plan.purposes[i] == Purpose::kSpill || plan.purposes[i] == Purpose::kReload)
      imm = scratch.spill_slot(imm);
  }
  return {std::move(plan.setup), std::move(plan.body), plan.cycles};
}

}  // namespace swsim
