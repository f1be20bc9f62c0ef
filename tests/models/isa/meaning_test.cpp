// Each expected value is worked out by hand from the chip's manual.
#include "models/isa/meaning.h"

#include <array>
#include <cmath>
#include <limits>
#include <random>

#include "models/isa/descriptor.h"
#include "tests/support/catch.h"

namespace swsim::test {
namespace {

using Quad = std::array<std::int64_t, 4>;

std::int64_t lane_of(double value) {
  return std::bit_cast<std::int64_t>(value);
}

std::int64_t scalar(const char* mnemonic, std::int64_t a, std::int64_t b = 0, std::int64_t c = 0,
                    std::int64_t imm = 0) {
  return isa::scalar_result(find_instruction(mnemonic)->op, {&a, &b, &c, imm});
}

double floating(const char* mnemonic, double x, double y = 0, double z = 0) {
  const auto result =
      evaluate(find_instruction(mnemonic)->op, lane_of(x), lane_of(y), lane_of(z), std::nullopt, 4);
  return std::bit_cast<double>(result.value_or(-1));
}

Quad vector(const char* mnemonic, Quad a, Quad b = {}, std::int64_t imm = 0) {
  const Quad c{};
  Quad result{};
  isa::vector_result(find_instruction(mnemonic)->op, {a.data(), b.data(), c.data(), imm}, 4, result.data());
  return result;
}

}  // namespace

TEST_CASE("integer instructions") {
  CHECK(scalar("addl", INT64_MAX, 1) == INT64_MIN);
  CHECK(scalar("addw", INT32_MAX, 1) == INT32_MIN);
  CHECK(scalar("subw", 1LL << 32, 1) == -1);
  CHECK(scalar("andnot", 0xFF, 0x0F) == 0xF0);
  CHECK(scalar("ornot", 1, -4) == 3);
  CHECK(scalar("srl", -1, 60) == 15);
  CHECK(scalar("sra", -16, 2) == -4);
  CHECK(scalar("sll", 1, 65) == 2);
  CHECK(scalar("s4addl", 3, 1) == 13);
  CHECK(scalar("s8subl", 3, 1) == 23);
  CHECK(scalar("cmplt", -1, 0) == 1);
  CHECK(scalar("cmpult", -1, 0) == 0);
  CHECK(scalar("selge", 0, 5, 6) == 5);
  CHECK(scalar("selgt", 0, 5, 6) == 6);
  CHECK(scalar("zapnot", -1, 0x05) == 0xFF00FF);
  CHECK(scalar("zap", 0x1234, 0x01) == 0x1200);
  CHECK(scalar("sextb", 0x180) == -128);
  CHECK(scalar("ctpop", -2) == 63);
  CHECK(scalar("ldih", 1, 0, 0, -1) == -65535);
  CHECK(scalar("mulw", 1 << 16, 1 << 15) == INT32_MIN);
  CHECK(scalar("umulh", -1, 16) == 15);
  CHECK(scalar("divw", -7, 2) == -3);
  CHECK(scalar("divw", INT32_MIN, -1) == INT32_MIN);
}

TEST_CASE("floating instructions") {
  CHECK(floating("vmad", 2, 3, 4) == 10);
  CHECK(floating("vmsd", 2, 3, 4) == 2);
  CHECK(floating("vnmad", 2, 3, 4) == -2);
  CHECK(floating("vnmsd", 2, 3, 4) == -10);
  CHECK(floating("vfcmplt", 1, 2) == 2);
  CHECK(floating("fcmpeq", NAN, NAN) == 0);
  CHECK(floating("vselle", 0, 5, 6) == 5);
  CHECK(floating("vsellt", -0.0, 5, 6) == 6);
  CHECK(floating("vcpys", -1, 5) == -5);
  CHECK(std::signbit(floating("vsubs", -0.0, 0)));
  const auto rounded = [](double value, int mode) { return scalar("fcvtdlr", lane_of(value), 0, 0, mode); };
  CHECK(Quad{rounded(-2.5, 4), rounded(-2.5, 5), rounded(-2.5, 6), rounded(-2.5, 7)} == Quad{-2, -3, -2, -2});
  CHECK(Quad{rounded(3.5, 6), rounded(1e300, 4), rounded(NAN, 4)} == Quad{4, INT64_MAX, 0});
}

TEST_CASE("FP32 instructions round as the host's floats do") {
  CHECK(floating("vmuls", 0.7F, 10) == 7);
  CHECK(floating("vmuld", 0.7F, 10) < 7);
  // The exact sum lies just above a midpoint, and FP64 would round it onto that.
  CHECK(floating("vmas", 1 + 0x1p-12, 1 + 0x1p-12, 0x1p-80) == 1 + 0x1p-11 + 0x1p-23);

  std::mt19937 random(1);
  const auto any = [&] {
    return std::ldexp(static_cast<float>(random()) - 2e9F, static_cast<int>(random() % 60) - 60);
  };
  int wrong = 0;
  for (int trial = 0; trial < 5000; ++trial) {
    const float x = any(), y = any(), z = any();
    wrong += floating("vadds", x, y) != x + y || floating("vmuls", x, y) != x * y ||
             floating("vdivs", x, y) != x / y || floating("vsqrts", std::abs(x)) != std::sqrt(std::abs(x)) ||
             floating("vmas", x, y, z) != std::fma(x, y, z);
  }
  CHECK(wrong == 0);
}

TEST_CASE("instructions on lanes") {
  const Quad a{10, 11, 12, 13};
  const Quad b{20, 21, 22, 23};
  CHECK(vector("vshff", a, b, 0b00'01'10'11) == Quad{23, 22, 11, 10});
  CHECK(vector("vinsf", a, b, 2) == Quad{20, 21, 10, 23});
  CHECK(vector("vinsw", a, b, 3) == Quad{20, 21 + (10LL << 32), 22, 23});
  CHECK(vector("vaddw", {UINT32_MAX, 0, 0, 0}, {}, 1) ==
        Quad{1LL << 32, (1LL << 32) + 1, (1LL << 32) + 1, (1LL << 32) + 1});
  CHECK(vector("vaddl", {UINT32_MAX, 0, 0, 0}, {}, 1) == Quad{1LL << 32, 1, 1, 1});
  CHECK(vector("vsraw", {INT64_MIN + 8, 0, 0, 0}, {2, 7, 7, 7}) == Quad{(INT64_MIN >> 2) + 2, 0, 0, 0});
  CHECK(vector("sllow", {-1, 0, 0, 1}, {}, 68) == Quad{0, -16, 15, 0});
  CHECK(vector("srlow", {1, 1, 0, 16}, {}, 4) == Quad{1LL << 60, 0, 0, 1});
  CHECK(isa::scalar_result(Opcode::vextw, {Quad{0, -1LL << 32}.data(), b.data(), b.data(), 3}) == -1);
}

TEST_CASE("a descriptor has the layout of the vendor's header") {
  const DmaDescriptor descriptor{
      DmaDescriptor::kGet, DmaDescriptor::kBroadcast, 0x1234, 0x80, 0x200, 0xABC, 0xF0};
  CHECK(descriptor.image() == DmaDescriptor::Image{0x1100'0080'0000'1234, 0x0000'0200'F000'0ABC, 0});

  // The bits between the fields count only where the LDM needs them.
  const Quad unset{0x01F0'0080'FF00'1234, 0x0000'0200'F0FF'0ABC, -1};
  const DmaDescriptor real = DmaDescriptor::of(unset.data(), 64 << 10, 8);
  CHECK(Quad{real.size, real.block, real.reply, static_cast<std::int64_t>(real.rows)} ==
        Quad{0x1234, 0x80, 0xABC, 0xF0});
  const DmaDescriptor wide{.size = 1 << 24, .block = 1 << 23, .reply = 1 << 20, .rows = 0x8001};
  CHECK(DmaDescriptor::of(wide.image().data(), 16 << 20, 16).image() == wide.image());
}

}  // namespace swsim::test
