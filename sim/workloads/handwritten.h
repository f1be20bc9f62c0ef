// Help for workloads that write their trace themselves, without the compiler.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "sim/codegen/compiled.h"

namespace swsim {

/// The most elements that a run which moves data may keep on the host in one tensor.
inline constexpr std::int64_t kMaxMovedElements = std::int64_t{1} << 28;

constexpr Element element_of(DataType type) {
  return type == DataType::kF32 ? Element::kF32 : Element::kF64;
}

/// The instructions for one floating type, on whole vectors or on lane 0.
struct FloatOpcodes {
  Opcode load;
  Opcode store;
  Opcode load_every;  ///< one element into every lane
  Opcode add;
  Opcode multiply;
  Opcode fma;
};

constexpr FloatOpcodes float_opcodes(Element type, bool vectors = true) {
  using enum Opcode;
  if (type == Element::kF32) {
    return vectors ? FloatOpcodes{vlds, vsts, ldse, vadds, vmuls, vmas}
                   : FloatOpcodes{flds, fsts, ldse, fadds, fmuls, fmas};
  }
  return vectors ? FloatOpcodes{vldd, vstd, ldde, vaddd, vmuld, vmad}
                 : FloatOpcodes{fldd, fstd, ldde, faddd, fmuld, fmad};
}

/// Returns the array's number.
int add_array(Compiled& compiled, Array array);

template <class T>
std::vector<std::byte> to_contents(const std::vector<T>& values) {
  const auto bytes = std::as_bytes(std::span(values));
  return {bytes.begin(), bytes.end()};
}

/// Adds a kernel, its one launch on the first `groups` core groups (0 for all), and its report.
void add_launch(Compiled& compiled, Kernel kernel, std::vector<Argument> arguments, const std::string& op,
                std::int64_t macs, int groups = 0);

/// Convert between the host's doubles and FP32 or FP64 in the chip's memory.
void write_elements(std::span<std::byte> memory, Element type, std::span<const double> values);
void read_elements(std::span<const std::byte> memory, Element type, std::span<double> values);

/// Values in (0, 1] that FP32 holds exactly, the same on every host. Throws InputError past
/// kMaxMovedElements.
Tensor seeded_tensor(DataType type, const Shape& shape, std::uint64_t seed);

}  // namespace swsim
