#include "sim/codegen/block.h"

namespace swsim {

Scratch::Scratch(Bytes base, int lanes)
    : base_(base), end_(base), vector_bytes_(lanes * bytes_of(Element::kF64)) {}

Bytes Scratch::take(Bytes size) {
  const Bytes address = (end_ + size - 1) / size * size;
  end_ = address + size;
  return address;
}

Bytes Scratch::constant(std::uint64_t bits) {
  for (const auto& [value, address] : constants_) {
    if (value == bits) return address;
  }
  return constants_.emplace_back(bits, take(sizeof bits)).second;
}

Bytes Scratch::spill_slot(int index) {
  while (spill_slots_.size() <= index) spill_slots_.push_back(take(vector_bytes_));
  return spill_slots_[index];
}

Bytes Scratch::bytes() const {
  return end_ - base_;
}

void Scratch::initialise(Emitter& out, Reg temporary) const {
  for (const auto& [bits, address] : constants_) {
    out.constant(temporary, static_cast<std::int64_t>(bits));
    out.store(Opcode::stl, temporary, kZero, address);
  }
}

}  // namespace swsim
