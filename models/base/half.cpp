#include "models/base/half.h"

#include <bit>
#include <cmath>

namespace swsim {
namespace {

/// Drops the lowest `dropped` bits. A carry out of the fraction raises the exponent, as it should.
std::uint32_t shifted_to_even(std::uint32_t bits, int dropped) {
  return (bits + (1U << (dropped - 1)) - 1 + (bits >> dropped & 1)) >> dropped;
}

}  // namespace

std::uint16_t f16_bits(float value) {
  const std::uint32_t sign = std::signbit(value) ? 0x8000 : 0;
  const float magnitude = std::fabs(value);
  if (std::isnan(value)) return sign | 0x7E00;
  if (magnitude >= 0x1p16F) return sign | 0x7C00;
  if (magnitude < 0x1p-14F) return sign | static_cast<std::uint32_t>(std::nearbyint(magnitude * 0x1p24F));
  return sign | shifted_to_even(std::bit_cast<std::uint32_t>(magnitude * 0x1p-112F), 13);
}

std::uint16_t bf16_bits(float value) {
  return std::isnan(value) ? 0x7FC0 : shifted_to_even(std::bit_cast<std::uint32_t>(value), 16);
}

float f16_value(std::uint16_t bits) {
  const std::uint32_t rest = bits & 0x7FFF;
  const float magnitude = rest > 0x7C00    ? NAN
                          : rest == 0x7C00 ? HUGE_VALF
                          : rest < 0x400   ? static_cast<float>(rest) * 0x1p-24F
                                           : std::bit_cast<float>(rest << 13) * 0x1p112F;
  return bits == rest ? magnitude : -magnitude;
}

float bf16_value(std::uint16_t bits) {
  return std::bit_cast<float>(std::uint32_t{bits} << 16);
}

}  // namespace swsim
