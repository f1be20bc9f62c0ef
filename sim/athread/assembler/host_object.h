// A slave object is a host object, so that `ar` and the linker need know nothing of it. Its data lies in the
// host's sections under the names that the host uses. Its code has four blank bytes an instruction in the
// section swsim_code, so a function has an address that the host can pass; and swsim_ldm and swsim_private
// hold what every CPE's LDM and `__thread` variables begin as.
#pragma once

#include "sim/athread/assembler/unit.h"

namespace swsim::athread {

/// One for each slave object, in the section swsim_units.
struct LinkedUnit {
  static constexpr std::int64_t kFormat = 1;

  std::int64_t format;
  std::int64_t origin;
  const char* source;
  const char* text;  ///< the assembly, which the runtime reads again
  /// Of each section, and then of the symbol of each reference.
  const std::int64_t* addresses;
};

/// The object, in the host's assembly language. It holds only data, so any 64-bit ELF host takes it.
std::string host_assembly(std::string_view text, const std::string& source, Origin origin, const Unit& unit);

}  // namespace swsim::athread
