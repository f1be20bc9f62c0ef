// The names that a module's assembly uses: of its variables and functions, and of its source files.
#pragma once

#include <map>
#include <set>
#include <string>

#include "sim/athread/backend/machine.h"

namespace llvm {
class DIScope;
class GlobalValue;
}  // namespace llvm

namespace swsim::slave_cc {

/// The section of a variable that each CPE has a copy of, in its LDM or in main memory; else nothing.
std::string own_section_of(const llvm::GlobalValue& value);

class ModuleNames {
 public:
  std::string name_of(const llvm::GlobalValue& value);
  /// Notes a function that the back end calls of its own accord.
  std::string library_function(const std::string& name);
  SourceLine line_in(const llvm::DIScope& scope, unsigned line);
  int new_number() { return ++numbers_; }
  /// The directives that must precede every use of these names.
  std::string declarations() const;

 private:
  int numbers_ = 0;
  std::map<std::string, int> files_;
  std::set<std::string> functions_;
  std::set<std::string> optional_;
  std::map<const llvm::GlobalValue*, std::size_t> unnamed_;
};

/// In double quotes, as the assembler reads it.
std::string quoted_bytes(std::string_view bytes);

}  // namespace swsim::slave_cc
