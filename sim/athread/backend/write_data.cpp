#include <fmt/format.h>
#include <llvm/IR/Constants.h>
#include <llvm/IR/Module.h>

#include <bit>

#include "models/base/error.h"
#include "sim/athread/backend/writer.h"

namespace swsim::slave_cc {
namespace {

class ValueWriter {
 public:
  ValueWriter(const llvm::GlobalVariable& variable, ModuleNames& names)
      : variable_(variable), layout_(variable.getParent()->getDataLayout()), names_(names) {}

  std::string run(std::uint64_t bytes) {
    write(*variable_.getInitializer(), 0);
    advance(bytes, 0);
    return std::move(text_);
  }

 private:
  /// To the start of something of that many bytes, which the caller writes.
  void advance(std::uint64_t offset, std::uint64_t bytes) {
    if (offset > end_) text_ += fmt::format("\t.skip {}\n", offset - end_);
    end_ = offset + bytes;
  }

  void write_bits(const llvm::APInt& bits, std::uint64_t offset) {
    const unsigned bytes = (bits.getBitWidth() + 7) / 8;
    advance(offset, bytes);
    if (bytes == 4 || bytes == 8) {
      text_ += fmt::format("\t{} {}\n", bytes == 4 ? ".long" : ".quad", bits.getSExtValue());
      return;
    }
    for (unsigned at = 0; at < bytes; ++at)
      text_ += fmt::format("\t.byte {}\n", bits.zextOrSelf(8 * bytes).extractBitsAsZExtValue(8, 8 * at));
  }

  /// An address plus a constant, perhaps as an integer.
  void write_address(const llvm::Value* value, std::uint64_t offset) {
    llvm::APInt addend(64, 0);
    const bool fills_word = layout_.getTypeStoreSize(value->getType()) == kWordBytes;
    for (const llvm::ConstantExpr* step = nullptr; fills_word; value = step->getOperand(0)) {
      if (value->getType()->isPointerTy())
        value = value->stripAndAccumulateConstantOffsets(layout_, addend, true);
      step = llvm::dyn_cast<llvm::ConstantExpr>(value);
      if (step == nullptr) break;
      const unsigned opcode = step->getOpcode();
      const auto* number = llvm::dyn_cast<llvm::ConstantInt>(step->getOperand(step->getNumOperands() - 1));
      if (number != nullptr && (opcode == llvm::Instruction::Add || opcode == llvm::Instruction::Sub)) {
        addend += opcode == llvm::Instruction::Add ? number->getValue() : -number->getValue();
      } else if (opcode != llvm::Instruction::PtrToInt && opcode != llvm::Instruction::IntToPtr) {
        break;
      }
    }
    if (const auto* number = llvm::dyn_cast<llvm::ConstantInt>(value))
      return write_bits(addend + number->getZExtValue(), offset);
    if (llvm::isa<llvm::ConstantPointerNull>(value)) return write_bits(addend, offset);
    const auto* global = llvm::dyn_cast<llvm::GlobalValue>(value);
    if (global == nullptr) {
      throw InputError(
          variable_.getParent()->getSourceFileName(),
          fmt::format("the initial value of '{}' is neither a number nor the address of a variable or "
                      "function",
                      variable_.getName().str()));
    }
    advance(offset, kWordBytes);
    text_ += fmt::format("\t.quad {}{}\n", names_.name_of(*global),
                         addend == 0 ? "" : fmt::format("{:+}", addend.getSExtValue()));
  }

  void write(const llvm::Constant& value, std::uint64_t offset) {
    if (value.isNullValue() || llvm::isa<llvm::UndefValue>(value)) return;
    if (const auto* integer = llvm::dyn_cast<llvm::ConstantInt>(&value))
      return write_bits(integer->getValue(), offset);
    if (const auto* real = llvm::dyn_cast<llvm::ConstantFP>(&value))
      return write_bits(real->getValueAPF().bitcastToAPInt(), offset);
    if (const auto* string = llvm::dyn_cast<llvm::ConstantDataArray>(&value); string && string->isString()) {
      advance(offset, string->getNumElements());
      text_ += fmt::format("\t.ascii {}\n", quoted_bytes(string->getAsString()));
      return;
    }
    if (!llvm::isa<llvm::ConstantAggregate, llvm::ConstantDataSequential>(value))
      return write_address(&value, offset);
    auto* structure = llvm::dyn_cast<llvm::StructType>(value.getType());
    for (unsigned at = 0; const llvm::Constant* element = value.getAggregateElement(at); ++at) {
      write(*element,
            offset + (structure != nullptr ? layout_.getStructLayout(structure)->getElementOffset(at)
                                           : at * layout_.getTypeAllocSize(element->getType())));
    }
  }

  const llvm::GlobalVariable& variable_;
  const llvm::DataLayout& layout_;
  ModuleNames& names_;
  std::string text_;
  std::uint64_t end_ = 0;
};

}  // namespace

std::string write_visibility(const llvm::GlobalValue& value, ModuleNames& names) {
  if (value.hasLocalLinkage()) return {};
  return fmt::format("\t{} {}\n", value.isWeakForLinker() ? ".weak" : ".globl", names.name_of(value));
}

std::string write_variable(const llvm::GlobalVariable& variable, ModuleNames& names) {
  const llvm::DataLayout& layout = variable.getParent()->getDataLayout();
  const std::string name = names.name_of(variable);
  const std::uint64_t bytes = std::max<std::uint64_t>(layout.getTypeAllocSize(variable.getValueType()), 1);
  const std::uint64_t alignment = layout.getPreferredAlign(&variable).value();
  if (variable.hasCommonLinkage()) return fmt::format("\t.comm {},{},{}\n", name, bytes, alignment);
  std::string section = own_section_of(variable);
  if (section.empty())
    section = variable.isConstant() ? ".rodata" : variable.getInitializer()->isNullValue() ? ".bss" : ".data";
  return fmt::format("\t.section {0}\n\t.align {1}\n{2}\t.type {3},@object\n\t.size {3},{4}\n{3}:\n{5}",
                     section, std::countr_zero(alignment), write_visibility(variable, names), name, bytes,
                     ValueWriter(variable, names).run(bytes));
}

}  // namespace swsim::slave_cc
