#include "sim/athread/backend/optimise.h"

#include <fmt/format.h>
#include <llvm-c/Support.h>
#include <llvm-c/Target.h>
#include <llvm-c/TargetMachine.h>
#include <llvm-c/Transforms/PassBuilder.h>
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InlineAsm.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/Module.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>

#include <stdexcept>

#include "sim/athread/backend/inline_assembly.h"

namespace swsim::slave_cc {
namespace {

/// Inlining would add up the frames of functions that never run at the same time, and LDM is small.
constexpr std::uint64_t kLargestInlinedFrame = 512;

void run_passes(llvm::Module& module, const std::string& passes, LLVMTargetMachineRef costs = nullptr) {
  const std::unique_ptr<LLVMOpaquePassBuilderOptions, void (*)(LLVMPassBuilderOptionsRef)> options(
      LLVMCreatePassBuilderOptions(), LLVMDisposePassBuilderOptions);

  LLVMPassBuilderOptionsSetCallGraphProfile(options.get(), 0);
  if (LLVMErrorRef error = LLVMRunPasses(llvm::wrap(&module), passes.c_str(), costs, options.get()))
    throw std::logic_error(LLVMGetErrorMessage(error));
}

/// MIPS64 has the CPE's one way to address memory, a register plus 16 bits, so its costs suit strength
/// reduction.
void reduce_strength(llvm::Module& module) {
  LLVMInitializeMipsTargetInfo();
  LLVMInitializeMipsTarget();
  LLVMInitializeMipsTargetMC();
  const std::unique_ptr<LLVMOpaqueTargetMachine, void (*)(LLVMTargetMachineRef)> machine(
      LLVMCreateTargetMachine(LLVMGetTargetFromName("mips64el"), "mips64el-linux-gnuabi64", "", "",
                              LLVMCodeGenLevelDefault, LLVMRelocDefault, LLVMCodeModelDefault),
      LLVMDisposeTargetMachine);
  run_passes(module, "function(loop(loop-reduce),early-cse)", machine.get());
}

/// Assembly that does more than compute is volatile and touches memory, whatever its author declared.
void describe_assembly(llvm::CallInst& call) {
  const auto& assembly = *llvm::cast<llvm::InlineAsm>(call.getCalledOperand());
  const AssemblyFacts facts = study_assembly(assembly.getAsmString());
  if (facts.names_label) call.setCannotDuplicate();
  if (!assembly.hasSideEffects() && call.doesNotAccessMemory() && facts.pure) {
    call.addFnAttr(llvm::Attribute::WillReturn);
    return;
  }
  call.setCalledOperand(llvm::InlineAsm::get(assembly.getFunctionType(), assembly.getAsmString(),
                                             assembly.getConstraintString(), true));
  call.removeFnAttr(llvm::Attribute::ReadNone);
  call.removeFnAttr(llvm::Attribute::ReadOnly);
}

/// Programs load vectors from arrays that they never aligned, and give DMA arrays of characters.
llvm::Align least_alignment(std::uint64_t bytes) {
  return llvm::Align(bytes < 4 ? 1 : bytes < kVectorBytes ? 4 : kVectorBytes);
}

void prepare(llvm::GlobalVariable& variable) {
  if (variable.isDeclaration() || variable.hasPrivateLinkage()) return;
  const llvm::DataLayout& layout = variable.getParent()->getDataLayout();
  variable.setAlignment(std::max(layout.getPreferredAlign(&variable),
                                 least_alignment(layout.getTypeAllocSize(variable.getValueType()))));
}

/// A loop that only loads can only be waiting for a reply or a flag, even if that is not declared volatile.
void mark_polls(llvm::Function& function) {
  const llvm::LoopInfo loops{llvm::DominatorTree(function)};
  for (const llvm::Loop* loop : loops.getLoopsInPreorder()) {
    std::vector<llvm::LoadInst*> loads;
    bool only_loads = true;
    for (llvm::BasicBlock* block : loop->blocks()) {
      for (llvm::Instruction& instruction : *block) {
        only_loads =
            only_loads && !instruction.mayHaveSideEffects() && !llvm::isa<llvm::CallInst>(instruction);
        if (auto* load = llvm::dyn_cast<llvm::LoadInst>(&instruction)) loads.push_back(load);
      }
    }
    if (!only_loads) continue;
    for (llvm::LoadInst* load : loads) load->setVolatile(true);
  }
}

bool holds_descriptor(llvm::Type* type) {
  if (type->isVectorTy()) return type->getScalarType()->isIntegerTy(32);
  return type->isAggregateType() && llvm::any_of(type->subtypes(), holds_descriptor);
}

/// Programs set only some fields of a fresh `dma_desc`, and count on a stride of 0.
void clear_descriptors(llvm::AllocaInst& variable, std::uint64_t bytes) {
  constexpr std::uint64_t kMostBytes = 8 * kVectorBytes;
  llvm::Type* type = variable.getAllocatedType();
  if (bytes > kMostBytes || !holds_descriptor(type)) return;
  const auto clear_before = [&](llvm::Instruction* next) {
    llvm::IRBuilder<>(next).CreateAlignedStore(llvm::Constant::getNullValue(type), &variable,
                                               variable.getAlign());
  };
  // Where the start of its life is marked, the optimiser forgets what it held before.
  bool marked = false;
  for (llvm::User* cast : llvm::to_vector<8>(variable.users())) {
    for (llvm::User* user : cast->users()) {
      auto* mark = llvm::dyn_cast<llvm::IntrinsicInst>(user);
      if (mark == nullptr || mark->getIntrinsicID() != llvm::Intrinsic::lifetime_start) continue;
      clear_before(mark->getNextNode());
      marked = true;
    }
  }
  if (!marked) clear_before(variable.getNextNode());
}

void prepare(llvm::Function& function) {
  if (!function.isDeclaration()) mark_polls(function);
  for (const char* attribute : {"target-cpu", "target-features", "tune-cpu"})
    function.removeFnAttr(attribute);
  // This is what keeps both vectorisers off.
  function.addFnAttr(llvm::Attribute::NoImplicitFloat);
  auto* fence = llvm::InlineAsm::get(
      llvm::FunctionType::get(llvm::Type::getVoidTy(function.getContext()), false), "", "~{memory}", true);
  std::uint64_t frame_bytes = 0;
  for (llvm::Instruction& instruction : llvm::make_early_inc_range(llvm::instructions(function))) {
    if (auto* call = llvm::dyn_cast<llvm::CallInst>(&instruction); call && call->isInlineAsm())
      describe_assembly(*call);
    // A volatile load may be the poll after which a buffer holds new data.
    if (auto* load = llvm::dyn_cast<llvm::LoadInst>(&instruction); load && load->isVolatile())
      llvm::CallInst::Create(fence, "", load->getNextNode())->setDebugLoc(load->getDebugLoc());
    if (auto* variable = llvm::dyn_cast<llvm::AllocaInst>(&instruction);
        variable && variable->isStaticAlloca()) {
      const std::uint64_t bytes =
          *variable->getAllocationSizeInBits(function.getParent()->getDataLayout()) / 8;
      variable->setAlignment(std::max(variable->getAlign(), least_alignment(bytes)));
      clear_descriptors(*variable, bytes);
      frame_bytes += bytes;
    }
  }
  if (frame_bytes > kLargestInlinedFrame && !function.hasFnAttribute(llvm::Attribute::AlwaysInline) &&
      !function.hasFnAttribute(llvm::Attribute::InlineHint))
    function.addFnAttr(llvm::Attribute::NoInline);
}

/// Unrolling pays where the scheduler can overlap the copies: in a loop of one block that only computes.
void limit_unrolling(llvm::Function& function) {
  const llvm::LoopInfo loops{llvm::DominatorTree(function)};
  const auto holds_others = [](const llvm::Instruction& instruction) {
    const auto* call = llvm::dyn_cast<llvm::CallInst>(&instruction);
    return call != nullptr &&
           !(call->isInlineAsm() ? call->doesNotAccessMemory() : llvm::isa<llvm::IntrinsicInst>(call));
  };
  for (llvm::Loop* loop : loops.getLoopsInPreorder()) {
    if (loop->getNumBlocks() > 1 || llvm::any_of(*loop->getHeader(), holds_others))
      loop->setLoopAlreadyUnrolled();
  }
}

/// Whether it holds an expression other than an address plus a number.
bool needs_code(const llvm::Value* value, const llvm::DataLayout& layout) {
  if (const auto* aggregate = llvm::dyn_cast<llvm::ConstantAggregate>(value))
    return llvm::any_of(aggregate->operand_values(),
                        [&](const llvm::Value* part) { return needs_code(part, layout); });
  llvm::APInt offset(64, 0);
  if (llvm::isa<llvm::ConstantExpr>(value) && value->getType()->isPointerTy())
    value = value->stripAndAccumulateConstantOffsets(layout, offset, true);
  return llvm::isa<llvm::ConstantExpr>(value);
}

llvm::Value* as_code(llvm::Value* value, llvm::Instruction* before) {
  const llvm::DataLayout& layout = before->getModule()->getDataLayout();
  if (!needs_code(value, layout)) return value;
  if (const auto* expression = llvm::dyn_cast<llvm::ConstantExpr>(value)) {
    llvm::Instruction* code = expression->getAsInstruction(before);
    for (llvm::Use& use : code->operands()) use.set(as_code(use, code));
    return code;
  }
  llvm::Value* whole = llvm::Constant::getNullValue(value->getType());
  for (const llvm::Use& part : llvm::cast<llvm::ConstantAggregate>(value)->operands()) {
    if (llvm::isa<llvm::UndefValue>(part) || llvm::cast<llvm::Constant>(part)->isNullValue()) continue;
    const unsigned at = part.getOperandNo();
    if (value->getType()->isVectorTy()) {
      auto* lane = llvm::ConstantInt::get(llvm::Type::getInt64Ty(value->getContext()), at);
      whole = llvm::InsertElementInst::Create(whole, as_code(part, before), lane, "", before);
    } else {
      whole = llvm::InsertValueInst::Create(whole, as_code(part, before), at, "", before);
    }
  }
  return whole;
}

void expand_constants(llvm::Instruction& instruction) {
  auto* phi = llvm::dyn_cast<llvm::PHINode>(&instruction);
  for (llvm::Use& use : instruction.operands())
    use.set(as_code(use, phi != nullptr ? phi->getIncomingBlock(use)->getTerminator() : &instruction));
}

}  // namespace

void optimise(llvm::Module& module, int level) {
  // A loop's closed form may need integers of more than 64 bits.
  const char* const tuning[] = {"swsim-slave-cc", "-replexitval=never", "-disable-vector-combine",
                                "-unroll-max-count=4", "-unroll-partial-threshold=80"};
  LLVMParseCommandLineOptions(std::size(tuning), tuning, "");
  // x86-64's layout, but only the CPE's integer widths.
  module.setDataLayout("e-m:e-i64:64-f80:128-n32:64-S256");
  for (llvm::Function& function : module) prepare(function);
  for (llvm::GlobalVariable& variable : module.globals()) prepare(variable);
  if (level == 0) {
    run_passes(module,
               "always-inline,function(sroa,lower-expect,lower-constant-intrinsics,instsimplify),globaldce");
  } else {
    run_passes(module, fmt::format("default<O{}>", level));
  }
  if (level >= 2) {
    for (llvm::Function& function : module) {
      if (!function.isDeclaration()) limit_unrolling(function);
    }
    run_passes(module, "function(loop-unroll<O2;partial;runtime;no-peeling>,instcombine,simplifycfg)");
  }
  run_passes(module, "function(lowerswitch,loop-simplify)");
  if (level >= 1) reduce_strength(module);
  for (llvm::Function& function : module) {
    if (!function.isDeclaration()) llvm::EliminateUnreachableBlocks(function);
    for (llvm::BasicBlock& block : function) {
      if (block.getSinglePredecessor() != nullptr) llvm::FoldSingleEntryPHINodes(&block);
    }
    for (llvm::Instruction& instruction : llvm::instructions(function)) expand_constants(instruction);
  }
}

}  // namespace swsim::slave_cc
