// Inline assembly: operands get registers, and the text goes to the assembler as it is.
#include <fmt/format.h>
#include <llvm/IR/InlineAsm.h>

#include "sim/athread/backend/inline_assembly.h"
#include "sim/athread/backend/selector.h"

namespace swsim::slave_cc {
namespace {

using Constraint = llvm::InlineAsm::ConstraintInfo;

bool allows(const Constraint& constraint, llvm::StringRef letters) {
  return llvm::any_of(constraint.Codes, [&](const std::string& code) { return letters.contains(code); });
}

/// clang knows $N as xmmN: see rewrite_assembly().
std::optional<Vreg> fixed_register(const Constraint& constraint) {
  llvm::StringRef code = constraint.Codes.empty() ? llvm::StringRef() : constraint.Codes[0];
  if (!code.consume_front("{xmm")) return std::nullopt;
  return register_named(code.drop_back().str());
}

/// Nothing if the text names an operand that it lacks.
std::optional<std::string> with_operands(llvm::StringRef text, const std::vector<std::string>& operands) {
  std::string result;
  while (!text.empty()) {
    if (text.consume_front("$$")) {
      result += '$';
    } else if (text.consume_front("${:uid}")) {
      result += operands.back();
    } else if (text.consume_front("$")) {
      const bool braced = text.consume_front("{");
      std::size_t number = 0;
      if (text.consumeInteger(10, number) || number + 1 >= operands.size()) return std::nullopt;
      if (braced) text = text.split('}').second;
      result += operands[number];
    } else {
      if (text.front() == kOperandMark) return std::nullopt;
      result += text.front();
      text = text.drop_front();
    }
  }
  return result;
}

}  // namespace

Parts Selector::select_assembly(llvm::CallInst& call) {
  using Holds = Operation::Holds;
  const auto& assembly = *llvm::cast<llvm::InlineAsm>(call.getCalledOperand());
  const AssemblyFacts facts = study_assembly(assembly.getAsmString());
  Operation operation{
      .kind = Operation::Kind::kAssembly, .op = facts.first, .writes_early = facts.statements > 1};
  if (assembly.hasSideEffects()) operation.holds = facts.only_buses ? Holds::kAccesses : Holds::kEverything;

  const auto result_types = part_types(call.getType());
  const auto constraints = assembly.ParseConstraints();
  std::set<Vreg> clobbered = facts.named_registers;
  std::vector<std::string> operands;
  std::vector<Vreg> outputs(constraints.size(), kNoRegister);
  std::vector<std::pair<Vreg, Vreg>> copies;
  unsigned arguments = 0;
  const auto read = [&](Vreg source) {
    operation.reads.push_back(source);
    return operand_mark(false, operation.reads.size() - 1);
  };
  for (const Constraint& constraint : constraints) {
    const int number = static_cast<int>(operands.size());
    const std::optional<Vreg> fixed = fixed_register(constraint);
    if (constraint.Type == llvm::InlineAsm::isClobber) {
      if (fixed && *fixed < kAllocatable) clobbered.insert(*fixed);
      continue;
    }
    if (fixed >= kAllocatable) refuse(fmt::format("${} cannot hold a variable", *fixed));
    const bool tied = !constraint.Codes.empty() && std::isdigit(constraint.Codes[0][0]) != 0;
    if (constraint.isIndirect) {
      if (!allows(constraint, "mo")) refuse("an operand of assembly must be a scalar or a vector of simd.h");
      operands.push_back(fmt::format("0({})", read(reg(call.getArgOperand(arguments++)))));
      operation.holds = std::max(operation.holds, Holds::kAccesses);
    } else if (constraint.Type == llvm::InlineAsm::isOutput) {
      if (!fixed && !allows(constraint, "r"))
        refuse("an output of assembly must have the constraint r, f or m");
      const bool wide = result_types[operation.writes.size()]->isVectorTy();
      operation.writes.push_back(outputs[number] = fixed ? *fixed : routine_.new_register(wide));
      operation.writes_early = operation.writes_early || constraint.isEarlyClobber;
      operands.push_back(operand_mark(true, operation.writes.size() - 1));
    } else {
      llvm::Value* argument = call.getArgOperand(arguments++);
      const auto* literal = llvm::dyn_cast<llvm::ConstantInt>(argument);
      const bool takes_register = fixed || tied || allows(constraint, "r");
      if (literal != nullptr && allows(constraint, "inIJKLMNO") &&
          (!takes_register || fits_literal(literal->getSExtValue()))) {
        operands.push_back(std::to_string(literal->getSExtValue()));
        continue;
      }
      if (!takes_register)
        refuse(
            fmt::format("operand {} of this assembly must be a constant, or have the constraint r", number));
      if (parts(argument).size() != 1)
        refuse("an operand of assembly must be a scalar or a vector of simd.h");
      Vreg source = reg(argument);
      if (fixed || tied) {
        copies.emplace_back(fixed ? *fixed : outputs[std::stoi(constraint.Codes[0])], source);
        source = copies.back().first;
      } else if (!facts.understood || facts.written_operands.contains(number)) {
        // Real programs overwrite their inputs.
        source = code_.copy_of(source, argument->getType()->isVectorTy());
        clobbered.insert(source);
      }
      operands.push_back(read(source));
    }
  }
  if (operation.writes.size() != result_types.size())
    refuse("an operand of assembly must be a scalar or a vector of simd.h");
  if (operands.size() > 2 * kAllocatable) refuse("this assembly has more operands than there are registers");
  operands.push_back(std::to_string(names_.new_number()));  // for `%=`
  const std::optional<std::string> text = with_operands(assembly.getAsmString(), operands);
  if (!text) refuse("the text of this assembly is malformed");
  operation.text = facts.statements == 0 ? "" : *text;

  Parts result(operation.writes.begin(), operation.writes.end());
  operation.writes.insert(operation.writes.end(), clobbered.begin(), clobbered.end());
  operation.writes_early = operation.writes_early || !clobbered.empty();
  for (const auto& [to, from] : copies) code_.copy(to, from);
  code_.append(std::move(operation));
  for (auto [part, type] : llvm::zip(result, result_types)) {
    if (!is_virtual(part)) part = code_.copy_of(part, type->isVectorTy());
  }
  for (auto [part, type] : llvm::zip(result, result_types)) {
    if (type->isIntegerTy()) part = code_.canonical(part, bits_of(type));
  }
  return result;
}

}  // namespace swsim::slave_cc
