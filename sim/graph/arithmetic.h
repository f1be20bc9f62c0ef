// What can be done to single elements. Primitives, generated code and collectives all speak of these.
#pragma once

#include <array>
#include <limits>

namespace swsim {

/// Booleans are 0.0 and 1.0. kMin and kMax are exact and need not propagate NaN.
enum class MapOp {
  kCopy,
  kAdd,
  kSub,
  kMul,
  kDiv,
  kPow,
  kMin,
  kMax,
  kNeg,
  kAbs,
  kRelu,
  kSqrt,
  kExp,
  kLog,
  kErf,
  kTanh,
  kSin,
  kCos,
  kFloor,
  kTrunc,
  kEqual,
  kLess,
  kLessOrEqual,
  kSelect,     ///< first input != 0 ? second : third
  kRemainder,  ///< C's fmod
};

enum class Combine { kSum, kProduct, kMax, kMin };

/// What changes nothing when it is combined with a value.
constexpr double identity_of(Combine combine) {
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  constexpr std::array kIdentities{0.0, 1.0, -kInfinity, kInfinity};
  return kIdentities[static_cast<int>(combine)];
}

/// The operation that combines two values.
constexpr MapOp pairwise(Combine combine) {
  constexpr std::array kOps{MapOp::kAdd, MapOp::kMul, MapOp::kMax, MapOp::kMin};
  return kOps[static_cast<int>(combine)];
}

}  // namespace swsim
