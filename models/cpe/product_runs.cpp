#include "models/cpe/product_runs.h"

namespace swsim::cores {
namespace {

ProductRun run_from(const std::vector<Op>& ops, int first, const std::vector<bool>& is_target, int lanes) {
  constexpr int kLongest = 128;
  using Operand = ProductRun::Operand;
  const auto place = [&](int vector) { return static_cast<std::uint16_t>(vector * lanes); };
  std::array<Operand, kDecodedRegisters> values;
  for (Reg reg = 0; reg < kDecodedRegisters; ++reg) values[reg].place = place(reg);
  ProductRun run;
  for (; run.ops < kLongest && (run.ops == 0 || !is_target[first + run.ops]); ++run.ops) {
    const Op& op = ops[first + run.ops];
    if (op.action == Action::kGet) {
      values[op.d] = {op.bus, place(run.items[op.bus]++)};
    } else if (op.opcode == Opcode::vmad && values[op.c].source == Operand::kRegisterFile) {
      run.fmas.push_back({values[op.a], values[op.b], place(op.c), place(op.d)});
      values[op.d] = {.place = place(op.d)};
    } else if (op.action != Action::kFetch) {
      break;
    }
  }
  for (Reg reg = 0; reg < kDecodedRegisters; ++reg) {
    if (values[reg].source != Operand::kRegisterFile) run.kept.emplace_back(reg, values[reg]);
  }
  return run;
}

}  // namespace

std::vector<ProductRun> find_product_runs(std::vector<Op>& ops, int lanes) {
  constexpr int kShortest = 8;
  std::vector<bool> is_target(ops.size());
  for (int at = 0; at < std::ssize(ops); ++at) {
    if (ops[at].branches()) is_target[at + ops[at].jump] = true;
  }
  std::vector<ProductRun> runs;
  for (int at = 0; at < std::ssize(ops); ++at) {
    if (ops[at].opcode != Opcode::vmad) continue;
    ProductRun run = run_from(ops, at, is_target, lanes);
    if (run.ops < kShortest) continue;
    ops[at].detail = static_cast<std::int32_t>(runs.size()) + 1;
    at += run.ops - 1;
    runs.push_back(std::move(run));
  }
  return runs;
}

}  // namespace swsim::cores
