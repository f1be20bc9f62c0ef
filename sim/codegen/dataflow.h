// A block's live operations, and orders in which they could run.
#pragma once

#include <vector>

#include "sim/codegen/block.h"

namespace swsim::codegen {

/// The home of a value that takes any free register.
inline constexpr Reg kTemporary = 0xFE;

/// Loads, computations and stores, each after its operands, and at the end the assignments that need a move.
struct Order {
  std::vector<Var> vars;
  std::vector<Reg> homes;       ///< by Var: an input's or an assigned register, kZero or kTemporary
  std::vector<int> live;        ///< temporaries in use after each of `vars`, constants apart
  int peak = 0;                 ///< the most of `live`
  int peak_with_constants = 0;  ///< if each constant is loaded just for the operation that uses it
};

class Dataflow {
 public:
  /// Drops what is dead and contracts products into sums.
  explicit Dataflow(const Block& block);

  const Operation& operator[](Var var) const { return operations_[var]; }
  int size() const { return static_cast<int>(operations_.size()); }
  /// Those that need a register, the most used first.
  const std::vector<Var>& constants() const { return constants_; }

  /// The order that needs the fewest registers: one computation after another.
  const Order& serial() const { return serial_; }
  /// The serial order cut into `waves` parts, in each of which independent chains advance in step.
  Order interleaved(int waves) const;

 private:
  std::vector<int> count_uses() const;
  void contract(std::vector<int>& uses);
  std::vector<Var> depth_first(const std::vector<Var>& sinks) const;
  void sort_by_height(const CpeConfig& cpe);
  Order complete(const std::vector<Var>& vars) const;
  void coalesce(Order& order) const;
  void measure(Order& order) const;

  std::vector<Operation> operations_;
  std::vector<Var> constants_;
  std::vector<Var> assignments_;
  std::vector<Var> next_store_;                ///< links a computed value to its stores, one after another
  std::vector<std::uint32_t> input_ancestry_;  ///< a bit for each input register that a value depends on
  Order serial_;
  std::vector<int> by_height_;  ///< positions in the serial order, the longest path to a result first
};

}  // namespace swsim::codegen
