#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "sim/athread/backend/writer.h"

namespace swsim::slave_cc {
namespace {

Opcode opposite_branch(Opcode op) {
  using enum Opcode;
  return op == beq ? bne : op == bne ? beq : op == blt ? bge : op == bge ? blt : op == ble ? bgt : ble;
}

/// Branches go straight to where blocks that only jump would lead, and nothing jumps to the next block.
void shorten_jumps(std::vector<BasicBlock>& blocks) {
  const auto only_jumps = [&](int block) {
    return blocks[block].operations.size() == 1 && blocks[block].operations[0].target != kNone;
  };
  std::set<int> reached{0};
  for (std::vector<int> work{0}; !work.empty();) {
    BasicBlock& block = blocks[work.back()];
    work.pop_back();
    for (Operation& operation : block.operations) {
      if (operation.target == kNone) continue;
      for (std::size_t steps = 0; steps < blocks.size() && only_jumps(operation.target); ++steps)
        operation.target = blocks[operation.target].operations[0].target;
      if (reached.insert(operation.target).second) work.push_back(operation.target);
    }
  }
  for (int block = 0; block < std::ssize(blocks); ++block) {
    std::vector<Operation>& operations = blocks[block].operations;
    if (!reached.contains(block)) operations.clear();
    if (operations.empty() || operations.back().target == kNone) continue;
    const auto following = reached.upper_bound(block);
    const int next = following == reached.end() ? kNone : *following;
    Operation& jump = operations.back();
    if (operations.size() > 1 && operations.end()[-2].target != kNone) {
      Operation& branch = operations.end()[-2];
      // Backward branches are guessed taken, so the branch is the one that repeats a loop.
      if (branch.target == next || (jump.target <= block && branch.target > block)) {
        branch.op = opposite_branch(branch.op);
        std::swap(branch.target, jump.target);
      }
    }
    if (jump.target == next) operations.pop_back();
  }
}

std::string register_name(Vreg reg) {
  return reg == kStackPointer ? "$sp" : fmt::format("${}", reg);
}

std::string real_text(const Operation& operation, const std::string& labels) {
  const InstructionInfo& info = instruction_info(operation.op);
  const auto register_or_number = [&](Vreg reg) {
    return reg == kNoRegister ? std::to_string(operation.imm) : register_name(reg);
  };
  std::vector<std::string> operands;
  for (const char letter : info.operands) {
    if (letter == 'm') {
      operands.push_back(fmt::format("{}({})",
                                     operation.text.empty() ? std::to_string(operation.imm) : operation.text,
                                     operation.a == kNoRegister ? "$gp" : register_name(operation.a)));
    } else if (letter == 't') {
      operands.push_back(labels + std::to_string(operation.target));
    } else {
      operands.push_back(register_or_number(letter == 'd'                    ? operation.d
                                            : letter == 'a'                  ? operation.a
                                            : letter == 'c' || letter == 'C' ? operation.c
                                            : letter == 'i'                  ? kNoRegister
                                                                             : operation.b));
    }
  }
  return fmt::format("{}\t{}{}{}", info.mnemonic, fmt::join(operands, ","),
                     operation.text.empty() ? "" : "\t!", operation.relocation);
}

std::string assembly_text(const Operation& operation) {
  std::string text;
  for (auto at = operation.text.begin(); at != operation.text.end(); ++at) {
    if (*at != kOperandMark) {
      text += *at;
      continue;
    }
    const int index = static_cast<unsigned char>(*++at);
    text += register_name(index < kFirstReadMark ? operation.writes[index]
                                                 : operation.reads[index - kFirstReadMark]);
  }
  return text;
}

std::string text_of(const Operation& operation, const std::string& labels) {
  switch (operation.kind) {
    case Operation::Kind::kCall:
      return operation.text.empty() ? "call\t$26,($27)" : "bsr\t$26," + operation.text;
    case Operation::Kind::kReturn:
      return "ret\t$31,($26),1";
    case Operation::Kind::kAssembly:
      return assembly_text(operation);
    default:
      return real_text(operation, labels);
  }
}

}  // namespace

std::string write_routine(Routine routine, ModuleNames& names) {
  shorten_jumps(routine.blocks);
  std::set<int> targets;
  for (const BasicBlock& block : routine.blocks) {
    for (const Operation& operation : block.operations) targets.insert(operation.target);
  }
  const std::string labels = fmt::format(".L{}_", names.new_number());
  std::string text =
      fmt::format("\t.ent {0}\n{0}:\n\t.frame $30,{1},$26,0\n", routine.name, routine.frame_bytes);
  SourceLine line;
  for (int block = 0; block < std::ssize(routine.blocks); ++block) {
    if (targets.contains(block)) text += fmt::format("{}{}:\n", labels, block);
    for (const Operation& operation : routine.blocks[block].operations) {
      const std::string statement = text_of(operation, labels);
      if (statement.empty()) continue;
      if (operation.line != line && operation.line.file != 0) {
        line = operation.line;
        text += fmt::format("\t.loc {} {}\n", line.file, line.line);
      }
      text += fmt::format("\t{}\n", statement);
    }
  }
  return text + fmt::format("\t.end {}\n", routine.name);
}

}  // namespace swsim::slave_cc
