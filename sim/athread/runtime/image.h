// All slave objects of a program, as one kernel.
#pragma once

#include <map>

#include "models/memory/address.h"
#include "sim/athread/assembler/host_object.h"
#include "sim/athread/runtime/native.h"
#include "sim/athread/start/linked.h"

namespace swsim::athread {

/// Hidden registers. Hand-written code overwrites $gp, so `!literal` does not rely on it. A listing's `arg`
/// loads from the array that is the spawn's argument.
inline constexpr Reg kLiteralsRegister = kAllRegisters - 1;
inline constexpr Reg kListingArguments = kAllRegisters - 2;
inline constexpr Reg kStackPointer = assembly_register(30);
inline constexpr Reg kReturnRegister = assembly_register(26);

class Image {
 public:
  /// Linked programs reserve so much at the start of LDM.
  static constexpr Bytes kReservedLdm = 96;

  struct Site {
    int function = 0;  ///< in `names`, as is the file
    int file = 0;
    int line = 0;
    bool library = true;
  };

  /// What happens before an instruction.
  struct Hook {
    enum class Kind : std::uint8_t { kCheckStack, kPastTheEnd, kNative };
    Kind kind = Kind::kCheckStack;
    const Native* native = nullptr;
  };

  /// Turns the pointers in the slaves' data into the CPEs' addresses. Throws InputError.
  Image(const swsim_linked& linked, const Config& config);

  /// What a CPE calls the thing that the host has at an address.
  Address translate(Address host);
  std::string place(int instruction) const;
  /// The largest LDM variables, in words.
  std::string largest_variables() const;

  Program program;
  std::vector<Site> sites;  ///< by instruction
  std::vector<std::string> names = {""};
  std::map<int, Hook> hooks;
  Address code_base;
  Address literals = 0;  ///< for kLiteralsRegister
  Bytes ldm_begin = 0;   ///< of the variables
  Bytes ldm_end = 0;
  bool has_listing = false;

 private:
  std::vector<Instruction>& code() { return program.kernels[0].code; }
  int add_name(const std::string& name);
  void add_code(const LinkedUnit& linked, const Unit& unit, const Config& config);
  void relocate(const LinkedUnit& linked, const Unit& unit);
  void list_variables(const Unit& unit);

  const swsim_linked& linked_;
  std::map<const Native*, int> stubs_;
  std::map<Address, int> literal_slots_;
  std::multimap<Bytes, std::string, std::greater<>> variables_;
};

}  // namespace swsim::athread
