#include "sim/athread/backend/inline_assembly.h"

#include <llvm/ADT/SmallVector.h>
#include <llvm/ADT/StringExtras.h>

namespace swsim::slave_cc {
namespace {

void study_statement(llvm::StringRef statement, AssemblyFacts& facts) {
  const llvm::StringRef mnemonic = statement.take_until(llvm::isSpace);
  const InstructionInfo* info = find_instruction(mnemonic.lower());
  if (facts.statements++ == 0 && info != nullptr) facts.first = info->op;
  if (info == nullptr) {
    facts.understood = facts.pure = facts.only_buses = false;
    return;
  }
  const bool computes = info->role == Role::kScalar || info->role == Role::kVector;
  facts.pure = facts.pure && computes;
  facts.only_buses = facts.only_buses && (computes || (info->uses_bus() && info->role != Role::kBarrier));
  llvm::SmallVector<llvm::StringRef> operands;
  statement.drop_front(mnemonic.size()).split(operands, ',');
  if (!info->has('d')) return;
  llvm::StringRef destination = (info->operands[0] == 'd' ? operands.front() : operands.back()).trim();
  if (int number = 0; (destination.consume_front("${") || destination.consume_front("$")) &&
                      !destination.consumeInteger(10, number))
    facts.written_operands.insert(number);
}

}  // namespace

std::optional<Vreg> register_named(const std::string& name) {
  if (name == "sp") return kStackPointer;
  if (name == "gp") return kScratch;
  if (name == "fp") return kFramePointer;
  if (name == "at") return 28;
  Vreg number = 0;
  if (llvm::StringRef(name).getAsInteger(10, number) || number < 0 || number >= kFirstVirtual)
    return std::nullopt;
  return number;
}

AssemblyFacts study_assembly(const std::string& text) {
  AssemblyFacts facts;
  llvm::SmallVector<llvm::StringRef> lines;
  llvm::StringRef(text).split(lines, '\n');
  for (llvm::StringRef line : lines) {
    line = line.split('#').first;
    for (llvm::StringRef rest = line; !(rest = rest.split("$$").second).empty();) {
      const std::optional<Vreg> named = register_named(rest.take_while(llvm::isAlnum).str());
      if (named && *named != kZeroRegister) facts.pure = facts.only_buses = false;
      if (named && *named < kAllocatable) facts.named_registers.insert(*named);
    }
    llvm::SmallVector<llvm::StringRef> statements;
    line.split(statements, ';');
    for (llvm::StringRef statement : statements) {
      statement = statement.trim();

      const llvm::StringRef word = statement.take_until(llvm::isSpace);
      if (const std::size_t colon = word.rfind(':'); colon != llvm::StringRef::npos) {
        facts.pure = facts.only_buses = false;
        facts.names_label = facts.names_label || (!llvm::isDigit(word[0]) && !word.contains("${:uid}"));
        ++facts.statements;
        statement = statement.drop_front(colon + 1).trim();
      }
      if (!statement.empty()) study_statement(statement, facts);
    }
  }
  return facts;
}

}  // namespace swsim::slave_cc
