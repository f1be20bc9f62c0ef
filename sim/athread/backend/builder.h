// Appends operations to a routine. Each result is a new register, unless the block has it already.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <tuple>

#include "sim/athread/backend/machine.h"

namespace swsim::slave_cc {

/// An integer of 32 bits is kept sign-extended, as the `w` instructions leave it, and any other
/// zero-extended. This is its canonical form.
class RoutineBuilder {
 public:
  explicit RoutineBuilder(Routine& routine) : routine_(routine) {}

  void move_to(int block) { block_ = block; }
  void set_line(SourceLine line) { line_ = line; }
  void append(Operation operation);

  /// An operation without effects. A constant source becomes a literal where it can.
  Vreg compute(Opcode op, Vreg a, Vreg b = kNoRegister, Vreg c = kNoRegister);
  /// The same with a constant for b.
  Vreg compute_with(Opcode op, Vreg a, std::int64_t b) { return compute(op, a, constant(b)); }
  /// An operation whose last source can only be a number, or is one here.
  Vreg numbered(Opcode op, Vreg a, Vreg b, std::int64_t number);
  /// Without `wide`, only the low 64 bits matter even if `to` is a real register.
  void copy(Vreg to, Vreg from, bool wide = true);
  Vreg copy_of(Vreg from, bool wide);

  /// These are computed before the innermost loop.
  Vreg constant(std::int64_t bits);
  Vreg splat_constant(std::int64_t bits);
  Vreg own_address(const std::string& symbol);
  Vreg slot_address(int slot, std::int64_t offset);
  Vreg before_loop(const std::function<Vreg()>& build);
  /// A load from main memory, so it is shared as widely as can be, and with `hoist` leaves all loops.
  Vreg memory_address(const std::string& symbol, bool hoist);
  std::optional<std::int64_t> known(Vreg reg) const;

  Vreg add(Vreg value, std::int64_t addend);
  Vreg multiply(Vreg value, std::int64_t factor);
  /// base + index * scale
  Vreg add_scaled(Vreg base, Vreg index, std::int64_t scale);
  Vreg mask(Vreg value, std::int64_t bits);
  /// From any value's low `bits` bits.
  Vreg canonical(Vreg value, int bits);
  /// From the canonical form, to 64 bits.
  Vreg zero_extended(Vreg value, int bits);
  Vreg sign_extended(Vreg value, int bits);

 private:
  Vreg shared(Operation operation, bool wide);
  Vreg shared_constant(Operation operation, bool wide);

  using Key = std::tuple<int, Operation::Kind, Opcode, Vreg, Vreg, Vreg, std::int64_t, int, std::string>;
  Routine& routine_;
  int block_ = 0;
  SourceLine line_;
  std::map<Key, Vreg> computed_;
  std::map<Vreg, Operation> constants_;
  std::map<std::pair<int, std::string>, Vreg> addresses_;  ///< by the block that loads them
};

}  // namespace swsim::slave_cc
