#include <algorithm>
#include <bit>

#include "models/config/config.h"
#include "models/isa/instruction_set.h"

namespace swsim {
namespace {

#define SWSIM_OPCODE(mnemonic, ...) Opcode::mnemonic,
constexpr Opcode kOptionalOpcodes[] = {SWSIM_OPTIONS(SWSIM_OPCODE)};
static_assert(std::size(kOptionalOpcodes) <= kMostOptionalInstructions);

#define SWSIM_LATENCY(name, statistic, pipe, latency, description) &Latencies::latency,
constexpr Cycles Latencies::*kLatencyOfUnit[] = {SWSIM_UNITS(SWSIM_LATENCY)};

}  // namespace

int optional_instruction_number(Opcode op) {
  const auto* found = std::ranges::find(kOptionalOpcodes, op);
  return found == std::end(kOptionalOpcodes) ? -1 : static_cast<int>(found - kOptionalOpcodes);
}

bool CpeConfig::has(Opcode op) const {
  if (is_real(op) && is_half(instruction_info(op).stored)) return half_loads;
  const int number = optional_instruction_number(op);
  return number < 0 || optional[number].present;
}

Cycles CpeConfig::latency_of(Opcode op) const {
  const ExecutionUnit unit = instruction_info(op).unit;
  if (unit == ExecutionUnit::kOptional) return optional.at(optional_instruction_number(op)).latency;
  if (op == Opcode::vextf || op == Opcode::vextw) return std::max(latency.vector_integer, latency.extract);
  return latency.*kLatencyOfUnit[static_cast<int>(unit)];
}

Bytes CpeConfig::ldm_window() const {
  return static_cast<Bytes>(std::bit_ceil<std::uint64_t>(std::max<Bytes>(ldm, 64 << 10)));
}

}  // namespace swsim
