#include "sim/athread/backend/symbols.h"

#include <fmt/format.h>
#include <llvm/IR/DebugInfoMetadata.h>
#include <llvm/IR/GlobalValue.h>

namespace swsim::slave_cc {

std::string own_section_of(const llvm::GlobalValue& value) {
  for (const char* section : {".tdata_local_fix", ".tdata_local", ".tbss_local", ".ldm"}) {
    if (value.getSection().startswith(section)) return section;
  }
  return value.isThreadLocal() ? ".tdata" : "";
}

std::string ModuleNames::name_of(const llvm::GlobalValue& value) {
  std::string name = llvm::GlobalValue::dropLLVMManglingEscape(value.getName()).str();
  if (name.empty())
    return fmt::format(".Lunnamed{}", unnamed_.emplace(&value, unnamed_.size()).first->second);
  if (value.hasPrivateLinkage()) name = ".L" + name;
  if (value.getValueType()->isFunctionTy()) functions_.insert(name);
  if (value.hasExternalWeakLinkage()) optional_.insert(name);
  return name;
}

std::string ModuleNames::library_function(const std::string& name) {
  return *functions_.insert(name).first;
}

SourceLine ModuleNames::line_in(const llvm::DIScope& scope, unsigned line) {
  const int next = static_cast<int>(files_.size()) + 1;
  return {files_.emplace(scope.getFilename().str(), next).first->second, static_cast<int>(line)};
}

std::string ModuleNames::declarations() const {
  std::vector<std::string> paths(files_.size());
  for (const auto& [path, number] : files_) paths[number - 1] = path;
  std::string text;
  for (std::size_t at = 0; at < paths.size(); ++at)
    text += fmt::format("\t.file {} {}\n", at + 1, quoted_bytes(paths[at]));
  for (const std::string& name : functions_) text += fmt::format("\t.type {},@function\n", name);
  for (const std::string& name : optional_) text += fmt::format("\t.weak {}\n", name);
  return text;
}

std::string quoted_bytes(std::string_view bytes) {
  std::string text = "\"";
  for (const unsigned char byte : bytes) {
    const bool plain = byte >= ' ' && byte <= '~' && byte != '"' && byte != '\\';
    text += plain ? std::string(1, static_cast<char>(byte)) : fmt::format("\\{:03o}", byte);
  }
  return text + '"';
}

}  // namespace swsim::slave_cc
