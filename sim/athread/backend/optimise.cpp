#include "sim/athread/backend/optimise.h"

#include <fmt/format.h>
#include <llvm-c/Support.h>
#include <llvm-c/Target.h>
#include <llvm-c/TargetMachine.h>
#include <llvm-c/Transforms/PassBuilder.h>
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/IR/Dominators.h>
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
  LLVMPassBuilderOptionsSetLoopVectorization(options.get(), 0);
  LLVMPassBuilderOptionsSetLoopInterleaving(options.get(), 0);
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
  if (!assembly.hasSideEffects() && call.doesNotAccessMemory() &&
      study_assembly(assembly.getAsmString()).pure) {
    call.addFnAttr(llvm::Attribute::WillReturn);
    return;
  }
  call.setCalledOperand(llvm::InlineAsm::get(assembly.getFunctionType(), assembly.getAsmString(),
                                             assembly.getConstraintString(), true));
  call.removeFnAttr(llvm::Attribute::ReadNone);
  call.removeFnAttr(llvm::Attribute::ReadOnly);
}

void prepare(llvm::Function& function) {
  for (const char* attribute : {"target-cpu", "target-features", "tune-cpu"})
    function.removeFnAttr(attribute);
  auto* fence = llvm::InlineAsm::get(
      llvm::FunctionType::get(llvm::Type::getVoidTy(function.getContext()), false), "", "~{memory}", true);
  std::uint64_t frame_bits = 0;
  for (llvm::Instruction& instruction : llvm::make_early_inc_range(llvm::instructions(function))) {
    if (auto* call = llvm::dyn_cast<llvm::CallInst>(&instruction); call && call->isInlineAsm())
      describe_assembly(*call);
    // A volatile load may be the poll after which a buffer holds new data.
    if (auto* load = llvm::dyn_cast<llvm::LoadInst>(&instruction); load && load->isVolatile())
      llvm::CallInst::Create(fence, "", load->getNextNode())->setDebugLoc(load->getDebugLoc());
    if (auto* variable = llvm::dyn_cast<llvm::AllocaInst>(&instruction);
        variable && variable->isStaticAlloca())
      frame_bits += *variable->getAllocationSizeInBits(function.getParent()->getDataLayout());
  }
  if (frame_bits > 8 * kLargestInlinedFrame && !function.hasFnAttribute(llvm::Attribute::AlwaysInline) &&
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

void expand_constants(llvm::Instruction& instruction) {
  const llvm::DataLayout& layout = instruction.getModule()->getDataLayout();
  auto* phi = llvm::dyn_cast<llvm::PHINode>(&instruction);
  for (llvm::Use& use : instruction.operands()) {
    auto* expression = llvm::dyn_cast<llvm::ConstantExpr>(use.get());
    if (expression == nullptr) continue;
    if (llvm::APInt offset(64, 0);
        expression->getType()->isPointerTy() &&
        !llvm::isa<llvm::ConstantExpr>(expression->stripAndAccumulateConstantOffsets(layout, offset, true)))
      continue;
    llvm::Instruction* expanded = expression->getAsInstruction(
        phi != nullptr ? phi->getIncomingBlock(use)->getTerminator() : &instruction);
    use.set(expanded);
    expand_constants(*expanded);
  }
}

}  // namespace

void optimise(llvm::Module& module, int level) {
  // A loop's closed form may need integers of more than 64 bits.
  const char* const tuning[] = {"swsim-slave-cc", "-replexitval=never", "-unroll-max-count=4",
                                "-unroll-partial-threshold=80"};
  LLVMParseCommandLineOptions(std::size(tuning), tuning, "");
  // x86-64's layout, but only the CPE's integer widths.
  module.setDataLayout("e-m:e-i64:64-f80:128-n32:64-S256");
  for (llvm::Function& function : module) prepare(function);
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
