#include "sim/athread/backend/compile.h"

#include <fmt/format.h>
#include <llvm/IR/Module.h>
#include <llvm/IRReader/IRReader.h>
#include <llvm/Support/SourceMgr.h>

#include "models/base/error.h"
#include "sim/athread/backend/optimise.h"
#include "sim/athread/backend/passes.h"
#include "sim/athread/backend/selector.h"
#include "sim/athread/backend/writer.h"

namespace swsim::slave_cc {
namespace {

void check_globals(const llvm::Module& module) {
  const std::string& file = module.getSourceFileName();
  for (const llvm::GlobalValue& value : module.global_values()) {
    if (!llvm::isa<llvm::Function, llvm::GlobalVariable>(value))
      throw InputError(file, fmt::format("'{}' is an alias, which is not supported", value.getName().str()));
    if (value.getName() == "llvm.global_ctors" || value.getName() == "llvm.global_dtors")
      throw InputError(file, "constructors and destructors are not supported on a CPE");
  }
}

Routine compile_function(llvm::Function& function, ModuleNames& names, const CpeConfig& cpe, bool schedules) {
  Routine routine = Selector(function, names).run();
  remove_dead_code(routine);
  coalesce_copies(routine);
  if (schedules) schedule_blocks(routine, cpe);
  allocate_registers(routine);
  lay_out_frame(routine);
  if (schedules) schedule_blocks(routine, cpe);
  return routine;
}

}  // namespace

std::string compile_ir(const std::string& ir_file, const std::string& source_name, int level) {
  llvm::LLVMContext context;
  llvm::SMDiagnostic problem;
  const std::unique_ptr<llvm::Module> module = llvm::parseIRFile(ir_file, problem, context);
  if (module == nullptr)
    throw InputError(source_name, "clang gave no usable IR: " + problem.getMessage().str());
  module->setSourceFileName(source_name);
  check_globals(*module);
  optimise(*module, level);

  // Like the vendor's, this compiler knows one chip, whatever configuration the program then runs on.
  const CpeConfig cpe = load_config().cpe;
  const std::string code_section = "\t.section .text1,\"ax\",\"progbits\"\n";
  ModuleNames names;
  std::string text = code_section + module->getModuleInlineAsm();
  for (llvm::Function& function : *module) {
    if (function.isDeclarationForLinker()) continue;
    text += "\n" + code_section + write_visibility(function, names);
    text += write_routine(compile_function(function, names, cpe, level > 0), names);
  }
  for (const llvm::GlobalVariable& variable : module->globals()) {
    if (!variable.isDeclarationForLinker() && !variable.getName().startswith("llvm."))
      text += "\n" + write_variable(variable, names);
  }
  return names.declarations() + text;
}

}  // namespace swsim::slave_cc
