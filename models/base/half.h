// The two 16-bit floating formats: IEEE 754's binary16, and bfloat16.
#pragma once

#include <cstdint>

namespace swsim {

/// These round to nearest, ties to even. What is too large becomes infinite, and subnormals are kept.
std::uint16_t f16_bits(float value);
std::uint16_t bf16_bits(float value);

float f16_value(std::uint16_t bits);
float bf16_value(std::uint16_t bits);

}  // namespace swsim
