#include "models/trace/validate.h"

#include <fmt/core.h>

#include <algorithm>

#include "models/base/error.h"
#include "models/base/text.h"
#include "models/isa/instruction_set.h"
#include "models/trace/macros.h"
#include "models/trace/opcodes.h"

namespace swsim {
namespace {

std::string declaration_place(const Program& program, int line, const char* kind, const std::string& name) {
  if (line > 0) return fmt::format("{}:{}", program.source, line);
  return fmt::format("{} {}", kind, quoted_text(name));
}

void validate_array(const Program& program, const Array& array) {
  const auto refuse = [&](const std::string& cause) {
    throw InputError(declaration_place(program, array.line, "array", array.name), cause);
  };
  if (array.bytes < 0 || array.bytes > kMaxArrayBytes) {
    refuse(fmt::format("an array holds 0 to {} bytes, not {}", kMaxArrayBytes, array.bytes));
  }
  if (array.home < Array::kInterleaved) refuse(fmt::format("there is no core group {}", array.home));
  if (array.misalignment < 0 || array.misalignment > kMaxArrayBytes || array.misalignment % 4 != 0) {
    refuse(fmt::format("the misalignment must be 0, 4, 8, ... bytes, not {}", array.misalignment));
  }
  if (static_cast<Bytes>(array.contents.size()) > array.bytes) {
    refuse(fmt::format("{} bytes of data do not fit the array's {}", array.contents.size(), array.bytes));
  }
}

class KernelChecker {
 public:
  KernelChecker(const Program& program, const Kernel& kernel) : program_(program), kernel_(kernel) {}

  /// Returns the number of arguments that the kernel reads.
  std::int64_t check() {
    if (kernel_.ldm_bytes < 0) {
      throw InputError(declaration_place(program_, kernel_.line, "kernel", kernel_.name),
                       "the LDM size is negative");
    }
    if (kernel_.lanes < 0 || kernel_.lanes > kMaxLanes || (kernel_.lanes & (kernel_.lanes - 1)) != 0) {
      throw InputError(
          declaration_place(program_, kernel_.line, "kernel", kernel_.name),
          fmt::format("lanes must be a power of two up to {}, not {}", kMaxLanes, kernel_.lanes));
    }
    for (at_ = 0; at_ < kernel_.code.size(); ++at_) {
      if (kernel_.code[at_].op > instruction_set().back().op) refuse("unknown opcode");
      const Instruction instruction = normalised(kernel_.code[at_]);
      if (is_macro(instruction.op)) {
        check_operands(instruction);
        check_kind(instruction);
      } else {
        check_real(instruction);
      }
      follow_loops(instruction);
    }
    if (!open_.empty()) {
      at_ = open_.back();
      refuse("this loop has no 'next'");
    }
    enclosing_.push_back(kNoLoop);
    for (at_ = 0; at_ < kernel_.code.size(); ++at_) {
      if (is_branch(kernel_.code[at_].op)) check_target(kernel_.code[at_]);
    }
    return arguments_;
  }

 private:
  static constexpr std::int64_t kNoLoop = -1;

  [[noreturn]] void refuse(const std::string& cause) const {
    throw InputError(place_of(program_, kernel_, at_), cause);
  }

  void check_operands(const Instruction& in) const {
    const OpcodeInfo& info = info_of(in.op);
    const Reg b = in.b == kImmediate && info.has('B') ? kZero : in.b;
    for (const Reg reg : {in.d, in.a, b, in.c, in.dma.size, in.dma.block, in.dma.gap, in.dma.rows}) {
      if (reg >= kRegisters) refuse(fmt::format("'{}' names r{}; the registers end at r31", info.name, reg));
    }
    if (in.type >= Element::kF16) refuse("format 1 has no 16-bit elements");
    if (info.suffix == Suffix::kInteger && in.type != Element::kI32 && in.type != Element::kI64) {
      refuse(fmt::format("'{}' moves an i32 or an i64; floating values live in vectors", info.name));
    }
    if ((in.op == Opcode::kVShl || in.op == Opcode::kVShr) && (in.imm < 0 || in.imm > 63)) {
      refuse(fmt::format("a shift is by 0 to 63 bits, not {}", in.imm));
    }
  }

  void check_kind(const Instruction& in) {
    if (in.op == Opcode::kArg) {
      if (in.imm < 0 || in.imm > INT32_MAX) refuse(fmt::format("there is no argument {}", in.imm));
      arguments_ = std::max(arguments_, in.imm + 1);
    }
    if (in.op == Opcode::kVecToInt && !kernel_.computes_indices) {
      refuse("'vec_to_int' needs a kernel that is marked 'indices', since timing runs compute no vectors");
    }
    if (kernel_.on_mpe && (uses_bus(in.op) || is_dma(in.op))) {
      refuse(fmt::format("the MPE has no register buses and no DMA, so no '{}'", info_of(in.op).name));
    }
  }

  void check_real(const Instruction& in) {
    const InstructionInfo note{.mnemonic = "loop", .operands = "aB"};
    const InstructionInfo& info = is_real(in.op) ? instruction_info(in.op) : note;
    const Reg b = in.b == kImmediate && (info.has('B') || info.has('W')) ? kZero : in.b;
    const Reg c = in.c == kImmediate && info.has('C') ? kZero : in.c;
    for (const Reg reg : {in.d, in.a, b, c, in.dma.size, in.dma.block, in.dma.gap, in.dma.rows}) {
      if (reg >= kAllRegisters)
        refuse(fmt::format("'{}' names a register that does not exist", info.mnemonic));
    }
    if (in.op == Opcode::ldl && in.a == kArgumentsRegister) {
      if (in.imm < 0 || in.imm % 8 != 0) refuse(fmt::format("no argument lies at offset {}", in.imm));
      arguments_ = std::max(arguments_, in.imm / 8 + 1);
    }
    if (in.op == Opcode::rcsr && in.imm != kNumberCsr && in.imm != kRowCsr && in.imm != kColumnCsr &&
        in.imm != kCyclesCsr && (in.imm < kRowEmptyCsr || in.imm > kSendFullCsr)) {
      refuse(fmt::format("control register {} is not modelled; 0, 1, 2, 4 and 0x34 to 0x36 are", in.imm));
    }
    const bool needs_buses = info.uses_bus() || (in.op == Opcode::rcsr && in.imm >= kRowEmptyCsr);
    if (kernel_.on_mpe && (needs_buses || info.role == Role::kDma))
      refuse(fmt::format("the MPE has no register buses and no DMA, so no '{}'", info.mnemonic));
    if (info.role == Role::kIndirectJump && in.op != Opcode::call && !open_.empty())
      refuse("a branch may not enter or leave a loop");
  }

  void follow_loops(const Instruction& in) {
    enclosing_.push_back(open_.empty() ? kNoLoop : open_.back());
    for (const std::int64_t loop : open_) {
      if (in.d != kZero && kernel_.code[loop].op == Opcode::kLoop && in.d == kernel_.code[loop].d) {
        refuse(
            fmt::format("writes r{}, which counts the loop at {}", in.d, place_of(program_, kernel_, loop)));
      }
    }
    if (in.op == Opcode::kLoop || in.op == Opcode::kLoopNote) {
      if (in.op == Opcode::kLoop && in.d == kZero) refuse("r0 cannot count a loop");
      if (in.op == Opcode::kLoopNote && in.a != kZero && in.step == 0) refuse("a loop's step cannot be 0");
      if (open_.size() == kMaxLoopDepth) refuse(fmt::format("loops nest at most {} deep", kMaxLoopDepth));
      open_.push_back(static_cast<std::int64_t>(at_));
    } else if (in.op == Opcode::kNext || in.op == Opcode::kEndNote) {
      const Opcode opener = in.op == Opcode::kNext ? Opcode::kLoop : Opcode::kLoopNote;
      if (open_.empty() || kernel_.code[open_.back()].op != opener) refuse("'next' without a loop");
      if (opener == Opcode::kLoopNote && kernel_.code[open_.back()].a != kZero) check_closing_branch();
      open_.pop_back();
    }
  }

  void check_closing_branch() const {
    const Instruction& last = kernel_.code[at_ - 1];
    if (!is_real(last.op) || instruction_info(last.op).role != Role::kBranch || last.imm != open_.back() + 1)
      refuse("a noted loop must end with a conditional branch to its first instruction");
  }

  void check_target(const Instruction& branch) const {
    if (branch.imm < 0 || branch.imm >= static_cast<std::int64_t>(enclosing_.size())) {
      refuse(fmt::format("the branch goes to instruction {}, outside the kernel", branch.imm));
    }
    if (enclosing_[branch.imm] != (branch.op == Opcode::bsr ? kNoLoop : enclosing_[at_]))
      refuse("a branch may not enter or leave a loop");
  }

  const Program& program_;
  const Kernel& kernel_;
  std::size_t at_ = 0;
  std::int64_t arguments_ = 0;
  std::vector<std::int64_t> open_;
  std::vector<std::int64_t> enclosing_;  ///< for each instruction, and for the kernel's end
};

void validate_launch(const Program& program, const Launch& launch, const std::vector<std::int64_t>& needed) {
  const auto refuse = [&](const std::string& cause) {
    throw InputError(declaration_place(program, launch.line, "launch", launch.name), cause);
  };
  if (launch.kernel < 0 || launch.kernel >= static_cast<int>(program.kernels.size())) {
    refuse(fmt::format("there is no kernel {}", launch.kernel));
  }
  if (launch.groups < 0) refuse("the number of core groups is negative");
  if (static_cast<std::int64_t>(launch.arguments.size()) < needed[launch.kernel]) {
    refuse(fmt::format("kernel {} reads argument {}, but the launch passes only {}",
                       quoted_text(program.kernels[launch.kernel].name), needed[launch.kernel] - 1,
                       launch.arguments.size()));
  }
  const Kernel& kernel = program.kernels[launch.kernel];
  if (kernel.parameters != Kernel::kNoParameters &&
      (kernel.parameters < 0 || kernel.parameters % 8 != 0 ||
       kernel.parameters > kernel.ldm_bytes - Kernel::argument_offset(std::ssize(launch.arguments)))) {
    refuse(fmt::format(
        "kernel {} takes its parameters at address {}; that must be a multiple of 8, with {} bytes "
        "of its LDM from there on",
        quoted_text(kernel.name), kernel.parameters, Kernel::argument_offset(std::ssize(launch.arguments))));
  }
  for (const Argument& argument : launch.arguments) {
    if (argument.array < 0 || argument.array >= static_cast<int>(program.arrays.size())) {
      refuse(fmt::format("there is no array {}", argument.array));
    }
    if (argument.offset < -kMaxArrayBytes || argument.offset > kMaxArrayBytes) {
      refuse(fmt::format("the offset {} is beyond any array", argument.offset));
    }
  }
}

}  // namespace

std::string place_of(const Program& program, const Kernel& kernel, std::size_t instruction) {
  if (instruction < kernel.code.size() && kernel.code[instruction].line > 0) {
    return fmt::format("{}:{}", program.source, kernel.code[instruction].line);
  }
  return fmt::format("kernel {}, instruction {}", quoted_text(kernel.name), instruction);
}

void validate(const Program& program) {
  for (const Array& array : program.arrays) validate_array(program, array);
  std::vector<std::int64_t> arguments;
  arguments.reserve(program.kernels.size());
  for (const Kernel& kernel : program.kernels) arguments.push_back(KernelChecker(program, kernel).check());
  for (const Launch& launch : program.launches) validate_launch(program, launch, arguments);
}

}  // namespace swsim
