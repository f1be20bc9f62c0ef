// A block's instructions between ordering and register allocation.
#pragma once

#include <array>
#include <vector>

#include "sim/codegen/dataflow.h"

namespace swsim::codegen {

inline constexpr int kNoStep = -1;

struct Step {
  enum class Purpose : std::uint8_t {
    kPlain,
    kConstant,  ///< `imm` holds its bits until it has an address
    kSpill,
    kReload,  ///< its first source is the spill
  };
  Instruction instruction;  ///< with kTemporary for the registers that are still to be chosen
  std::array<int, 3> sources{kNoStep, kNoStep, kNoStep};  ///< the steps that produce a, b and c
  Purpose purpose = Purpose::kPlain;

  bool takes_register() const { return instruction.d == kTemporary; }
};

/// Follows `order` with at most `registers` temporaries live, by reloading constants and spilling.
std::vector<Step> fit_registers(const Dataflow& flow, const Order& order, int registers);

/// The steps' numbers in an order that fills both pipes and keeps at most `registers` temporaries live,
/// as their given order must.
std::vector<int> list_schedule(const std::vector<Step>& steps, int registers, const CpeConfig& cpe);

}  // namespace swsim::codegen
