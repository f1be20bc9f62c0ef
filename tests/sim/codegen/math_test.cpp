#include <bit>
#include <functional>
#include <limits>
#include <optional>
#include <random>

#include "tests/sim/codegen/machine.h"
#include "tests/support/catch.h"

namespace swsim::test {
namespace {

constexpr double kInf = std::numeric_limits<double>::infinity();
constexpr double kNaN = std::numeric_limits<double>::quiet_NaN();

/// One operation, compiled. Its second operand is loaded unless it is given as a constant.
class Function {
 public:
  Function(MapOp op, DataType type, std::optional<double> second = std::nullopt) {
    Block block = new_block();
    const std::array operands{load_vector(block, 0),
                              second ? block.constant(*second) : load_vector(block, 1)};
    store_vector(block, apply(block, op, operands, type), 2);
    body = machine_.prepare(block, 8).body;
  }

  double operator()(double x, double y = 0) {
    machine_.ldm[0] = x;
    machine_.ldm[32] = y;
    machine_.run(body);
    return machine_.ldm.at(64);
  }

  std::vector<Instruction> body;

 private:
  Machine machine_;
};

double relative_error(double actual, double expected) {
  if (actual == expected || (std::isnan(actual) && std::isnan(expected))) return 0;
  const double error = std::abs(actual / expected - 1);
  return std::isnan(error) ? kInf : error;
}

double limit_of(DataType type) {
  return type == DataType::kF32 ? 1.5e-7 : 2e-14;
}

struct Unary {
  const char* name;
  MapOp op;
  double (*expected)(double);
  double reach;
};

}  // namespace

TEST_CASE("a remainder is exact for any operands") {
  const DataType type = GENERATE(DataType::kF32, DataType::kF64);
  const bool single = type == DataType::kF32;
  std::vector<double> values = {0, -0.0, 1, -3, 7.5, 0x1p-149, 0x1.fffffep127, kInf, -kInf, std::nan("")};
  if (!single) values.insert(values.end(), {0x1p-1074, 0x1.8p-1060, 0x1.fffffffffffffp1023});
  std::mt19937_64 random(1);
  while (values.size() < 60) {
    values.push_back(single ? std::bit_cast<float>(static_cast<std::uint32_t>(random()))
                            : std::bit_cast<double>(random()));
  }
  Function loaded(MapOp::kRemainder, type);
  Function constant(MapOp::kRemainder, type, 3.0);
  for (const double x : values) {
    for (const double y : values) {
      CAPTURE(x, y);
      REQUIRE(relative_error(loaded(x, y), std::fmod(x, y)) == 0);
    }
    REQUIRE(relative_error(constant(x), std::fmod(x, 3)) == 0);
  }
}

TEST_CASE("elementary functions agree with the C library, edge cases included") {
  const DataType type = GENERATE(DataType::kF32, DataType::kF64);
  for (const Unary& unary : {Unary{"exp", MapOp::kExp, std::exp, 708},
                             {"log", MapOp::kLog, std::log, 1e300},
                             {"erf", MapOp::kErf, std::erf, 1e300},
                             {"tanh", MapOp::kTanh, std::tanh, 1e300},
                             {"sin", MapOp::kSin, std::sin, 1e12},
                             {"cos", MapOp::kCos, std::cos, 1e12},
                             {"floor", MapOp::kFloor, std::floor, 1e300},
                             {"trunc", MapOp::kTrunc, std::trunc, 1e300},
                             {"abs", MapOp::kAbs, std::fabs, 1e300}}) {
    std::vector<double> arguments{0, 1, 2.5, kInf, kNaN, 1e4, unary.reach};
    for (int i = 1; i < 1500; ++i) arguments.push_back(i * 0.00471);
    for (double x = 1e-30; x < unary.reach; x *= x < 1e20 ? 1.31 : 1e7) arguments.push_back(x);
    if (unary.reach == 1e300) arguments.insert(arguments.end(), {0x1p52 - 0.5, 0x1p52 + 1, 0x1p53 + 2});
    Function function(unary.op, type);
    std::pair<double, double> worst{0, 0};
    for (const double magnitude : arguments) {
      for (const double x : {magnitude, -magnitude}) {
        worst = std::max(worst, {relative_error(function(x), unary.expected(x)), x});
      }
    }
    INFO(unary.name << " at " << worst.second << (type == DataType::kF32 ? " in FP32" : " in FP64"));
    CHECK(worst.first * 1e14 <= limit_of(type) * 1e14);
  }
}

TEST_CASE("exp is exact at zero and finite up to the largest double") {
  Function exp(MapOp::kExp, DataType::kF64);
  CHECK(exp(0) == 1);
  CHECK(relative_error(exp(709.7), std::exp(709.7)) < 1e-13);
  CHECK(exp(709.8) == kInf);
}

TEST_CASE("pow agrees with the C library for constant and loaded exponents") {
  const DataType type = GENERATE(DataType::kF32, DataType::kF64);
  for (const double y : {0.0, 1.0, 2.0, 3.0, -1.0, -2.0, 0.5, -0.5, 1.5, -0.75, 7.3, 65.0, -66.0}) {
    Function constant(MapOp::kPow, type, y);
    Function loaded(MapOp::kPow, type);
    for (const double x : {0.0, 1.0, -1.0, 0.3, -0.3, 2.0, -2.0, 17.5, kInf, kNaN}) {
      CAPTURE(x, y);
      const double limit = limit_of(type) * (1 + std::abs(y));
      CHECK(relative_error(constant(x), std::pow(x, y)) <= limit);
      CHECK(relative_error(loaded(x, y), std::pow(x, y)) <= limit);
    }
  }
  CHECK(Function(MapOp::kPow, type)(1, kInf) == 1);
  CHECK(Function(MapOp::kPow, type, 2.0).body.size() == 3);
}

TEST_CASE("a division by a constant multiplies, unless it is one of integers") {
  CHECK(Function(MapOp::kDiv, DataType::kF32, 1.0).body.size() == 2);
  CHECK(Function(MapOp::kDiv, DataType::kF32, 49.0).body[1].op == Opcode::vmuld);
  CHECK(Function(MapOp::kDiv, DataType::kInt, 49.0)(49) == 1);
  CHECK(Function(MapOp::kDiv, DataType::kF32, 0.0)(-3) == -kInf);
}

TEST_CASE("an FP32 division by a constant is rounded as the quotient is, subnormal ties included") {
  for (const float divisor : {3.0F, 98.0F, 6.0F, -1078.0F, 0.1F, 16777215.0F, 16777214.0F}) {
    Block block = new_block();
    const std::array operands{block.assume_single(load_vector(block, 0)), block.constant(divisor)};
    store_vector(block, block.to_single(apply(block, MapOp::kDiv, operands, DataType::kF32)), 1);
    Machine machine;
    const std::vector<Instruction> body = machine.prepare(block, 8).body;
    int wrong = 0;
    for (std::uint32_t i = 0; i < 4000; ++i) {
      for (const std::uint32_t bits : {i, i * 2654435761U}) {
        const auto x = std::bit_cast<float>(bits);
        machine.ldm[0] = x;
        machine.run(body);
        wrong += !std::isnan(x) && std::bit_cast<std::uint64_t>(machine.ldm.at(32)) !=
                                       std::bit_cast<std::uint64_t>(double{x / divisor});
      }
    }
    CAPTURE(divisor);
    CHECK(wrong == 0);
  }
}

TEST_CASE("a compare gives 1 or 0, and floor and trunc keep the sign of a zero") {
  CHECK(Function(MapOp::kLess, DataType::kF32)(1, 2) == 1);
  CHECK(Function(MapOp::kLessOrEqual, DataType::kF32)(3, 2) == 0);
  CHECK(Function(MapOp::kEqual, DataType::kF32)(2, 2) == 1);
  CHECK(std::signbit(Function(MapOp::kFloor, DataType::kF32)(-0.0)));
  CHECK(std::signbit(Function(MapOp::kTrunc, DataType::kF32)(-0.5)));
}

TEST_CASE("min and max are exact with infinities") {
  for (const double a : {-kInf, -2.0, 0.0, 3.0, kInf}) {
    for (const double b : {-kInf, -2.0, 0.0, 3.0, kInf}) {
      CHECK(Function(MapOp::kMax, DataType::kF32)(a, b) == std::max(a, b));
      CHECK(Function(MapOp::kMin, DataType::kF32)(a, b) == std::min(a, b));
      CHECK(Function(MapOp::kMax, DataType::kF32, b)(a) == std::max(a, b));
      CHECK(Function(MapOp::kMin, DataType::kF32, b)(a) == std::min(a, b));
    }
  }
}

}  // namespace swsim::test
