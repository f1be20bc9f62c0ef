// Straight-line vector code in single-assignment form, before scheduling and register allocation.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "models/config/config.h"
#include "models/trace/emitter.h"
#include "sim/graph/arithmetic.h"
#include "sim/graph/tensor.h"

namespace swsim {

using Var = int;
inline constexpr Var kNoVar = -1;

/// What defines a Var.
struct Operation {
  enum class Kind : std::uint8_t { kConstant, kInput, kLoad, kStore, kCompute, kAssign };
  Kind kind = Kind::kCompute;
  Opcode op = Opcode::nop;
  Reg reg = kZero;                                      ///< an input, a base or an assignment's target
  std::array<Var, 3> operands{kNoVar, kNoVar, kNoVar};  ///< an instruction's a, b and c
  std::int64_t imm = 0;                                 ///< a literal, an offset, or a constant's bits

  bool operator==(const Operation&) const = default;
};

/// Equal pure operations and equal loads yield one Var, and what no store or assignment needs is dropped.
/// Loads and stores may be reordered freely, so a block must not load what it stores, except that a store
/// of a value computed from a load follows that load.
class Block {
 public:
  explicit Block(const CpeConfig& cpe) : cpe_(&cpe) {}
  const CpeConfig& cpe() const { return *cpe_; }

  Var constant(double value);
  /// A constant given by its 64 bits, such as a mask.
  Var constant_bits(std::uint64_t bits);
  /// A register's contents on entry. The register is not among the scheduler's free ones.
  Var input(Reg reg);
  /// `lanes` is kWhole for an aligned vector, kLow for an unaligned one, which takes both its parts, or
  /// kEvery. A base register keeps its value throughout the block. Offsets are not checked against their
  /// range.
  Var load(Lanes lanes, Element type, Reg base, std::int64_t offset);
  /// The same, with kOne in place of kEvery.
  void store(Lanes lanes, Element type, Var value, Reg base, std::int64_t offset);
  /// Any instruction of the table that computes. Sources are in the assembler's order, and `imm` is its
  /// number, or the literal for a source that is left out. An FP64 product whose only use is a sum or a
  /// difference becomes an FMA.
  Var op(Opcode op, Var a, Var b = kNoVar, Var c = kNoVar, std::int64_t imm = 0);
  /// Leaves `value` in `reg` at the end, after every use of input(reg); without a move where it can.
  void assign(Reg reg, Var value);

  /// `value` rounded to FP32. That is free if it is an FP32 value, or one step of arithmetic on such.
  Var to_single(Var value);
  /// Whether every lane is known to hold an FP32 value.
  bool is_single(Var var) const { return singles_[var]; }
  /// Records that it does, where the instructions do not show it.
  Var assume_single(Var var);

  /// The value of `var`, if it is a constant.
  std::optional<double> known(Var var) const;
  /// Indexed by Var. Operands come before their users.
  const std::vector<Operation>& operations() const { return operations_; }
  const std::vector<std::pair<Reg, Var>>& assignments() const { return assignments_; }

 private:
  Var intern(const Operation& operation);
  Var& bucket_of(const Operation& operation);
  Var shortcut(Opcode op, Var a, Var b, Var c);
  bool yields_single(const Operation& operation) const;
  Var single_form(Operation operation);

  const CpeConfig* cpe_;
  std::vector<Operation> operations_;
  std::vector<bool> singles_;
  std::vector<Var> buckets_;  ///< an open-addressed set of operations
  std::vector<std::pair<Reg, Var>> assignments_;
};

/// The instruction sequence for an element-wise operation, accurate to the precision of `type`.
/// Knows the shortcuts for constant operands, such as a division by one or a power of 2 or 0.5.
/// A floating division by a constant multiplies by the reciprocal; one of `type` kInt is exact. The result is
/// FP64, and Block::to_single makes of it what FP32 arithmetic gives.
Var apply(Block& block, MapOp op, std::span<const Var> operands, DataType type);

/// Corrects the product of an FP32 value and the FP64 reciprocal of another, so that it rounds to FP32 just
/// as their quotient does.
Var as_quotient(Block& block, Var product);

/// LDM that a kernel's blocks share, from address `base` on: 8-byte constants and spilled vectors.
/// They have no base register, so it must lie within reach of an offset.
class Scratch {
 public:
  Scratch(Bytes base, int lanes);
  Bytes constant(std::uint64_t bits);  ///< its address
  Bytes spill_slot(int index);         ///< its address
  Bytes bytes() const;                 ///< used so far
  /// Code that stores the constants, for the start of the kernel.
  void initialise(Emitter& out, Reg temporary) const;

 private:
  Bytes take(Bytes size);

  Bytes base_;
  Bytes end_;
  Bytes vector_bytes_;
  std::vector<std::pair<std::uint64_t, Bytes>> constants_;
  std::vector<Bytes> spill_slots_;
};

struct ScheduledBlock {
  std::vector<Instruction> setup;  ///< loads constants that stay in registers; run it before the loop
  std::vector<Instruction> body;
  Cycles cycles = 0;  ///< for one pass of the body when it repeats, without loop control
};

/// List-schedules for the configured latencies and the two pipes. It works with any four or more free
/// registers: it reloads constants and spills when they run out.
ScheduledBlock schedule(const Block& block, std::span<const Reg> free, Scratch& scratch);

}  // namespace swsim
