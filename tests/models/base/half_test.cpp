#include "models/base/half.h"

#include <cmath>

#include "tests/support/catch.h"

namespace swsim {
namespace {

/// Counts the finite values that do not come back, or whose midpoint with the next is rounded wrongly.
int wrong_roundings(std::uint16_t (*bits_of)(float), float (*value_of)(std::uint16_t), int infinity) {
  int wrong = 0;
  for (int bits = 0; bits + 1 < infinity; ++bits) {
    const float value = value_of(bits);
    const float middle = value + (value_of(bits + 1) - value) / 2;
    const bool right = bits_of(value) == bits && bits_of(-value) == (bits | 0x8000) &&
                       bits_of(middle) == bits + bits % 2 && bits_of(std::nextafter(middle, 0.0F)) == bits &&
                       bits_of(std::nextafter(middle, HUGE_VALF)) == bits + 1;
    wrong += right ? 0 : 1;
  }
  return wrong;
}

TEST_CASE("16-bit floats round to nearest, and ties to even") {
  CHECK(wrong_roundings(f16_bits, f16_value, 0x7C00) == 0);
  CHECK(wrong_roundings(bf16_bits, bf16_value, 0x7F80) == 0);
  CHECK(f16_value(1) == 0x1p-24F);
  CHECK(f16_value(0xC100) == -2.5F);
  CHECK(f16_value(f16_bits(65519)) == 65504);
  CHECK(f16_value(f16_bits(65520)) == HUGE_VALF);
  CHECK(bf16_value(0x4049) == 3.140625F);
  CHECK(bf16_value(bf16_bits(-3.4e38F)) == -HUGE_VALF);
  CHECK(std::isnan(f16_value(f16_bits(NAN))));
  CHECK(std::isnan(bf16_value(bf16_bits(NAN))));
}

}  // namespace
}  // namespace swsim
