// libm on a CPE. The results are the host's.
#include <math.h>  // NOLINT(modernize-deprecated-headers)

#include <tuple>

#include "sim/athread/runtime/native.h"

namespace swsim::athread {
namespace {

template <class Result, class... Arguments>
void compute(NativeCall& call, Result (*function)(Arguments...) noexcept) {
  const std::tuple<Arguments...> arguments{call.take<Arguments>()...};
  if constexpr (std::is_void_v<Result>) {
    std::apply(function, arguments);
  } else {
    call.give(std::apply(function, arguments));
  }
}

}  // namespace

// Both precisions. In the signature, T is the floating type.
#define SWSIM_IN_PRECISION(name, Real, kind, Result, ...)                 \
  SWSIM_NATIVE(name, kind) {                                              \
    using T = Real;                                                       \
    compute(call, static_cast<Result (*)(__VA_ARGS__) noexcept>(::name)); \
  }
#define SWSIM_MATH(name, kind, ...)                   \
  SWSIM_IN_PRECISION(name, double, kind, __VA_ARGS__) \
  SWSIM_IN_PRECISION(name##f, float, kind, __VA_ARGS__)

// clang-format off
#define SWSIM_UNARY(name) SWSIM_MATH(name, kMath, T, T)
SWSIM_UNARY(sqrt) SWSIM_UNARY(cbrt) SWSIM_UNARY(exp) SWSIM_UNARY(exp2) SWSIM_UNARY(exp10) SWSIM_UNARY(expm1)
SWSIM_UNARY(log) SWSIM_UNARY(log2) SWSIM_UNARY(log10) SWSIM_UNARY(log1p)
SWSIM_UNARY(sin) SWSIM_UNARY(cos) SWSIM_UNARY(tan) SWSIM_UNARY(asin) SWSIM_UNARY(acos) SWSIM_UNARY(atan)
SWSIM_UNARY(sinh) SWSIM_UNARY(cosh) SWSIM_UNARY(tanh) SWSIM_UNARY(asinh) SWSIM_UNARY(acosh) SWSIM_UNARY(atanh)
SWSIM_UNARY(erf) SWSIM_UNARY(erfc) SWSIM_UNARY(tgamma) SWSIM_UNARY(lgamma)

#define SWSIM_BINARY(name) SWSIM_MATH(name, kMath, T, T, T)
SWSIM_BINARY(pow) SWSIM_BINARY(atan2) SWSIM_BINARY(hypot) SWSIM_BINARY(fmod) SWSIM_BINARY(remainder)
SWSIM_MATH(sincos, kMath, void, T, T*, T*)

// These need no series, so they cost a plain call.
#define SWSIM_SIMPLE(name) SWSIM_MATH(name, kPlain, T, T)
SWSIM_SIMPLE(fabs) SWSIM_SIMPLE(floor) SWSIM_SIMPLE(ceil) SWSIM_SIMPLE(trunc) SWSIM_SIMPLE(round)
SWSIM_SIMPLE(rint) SWSIM_SIMPLE(nearbyint) SWSIM_SIMPLE(logb)
SWSIM_MATH(lround, kPlain, long, T) SWSIM_MATH(lrint, kPlain, long, T) SWSIM_MATH(ilogb, kPlain, int, T)
SWSIM_MATH(llround, kPlain, long long, T) SWSIM_MATH(llrint, kPlain, long long, T)
SWSIM_MATH(fmin, kPlain, T, T, T) SWSIM_MATH(fmax, kPlain, T, T, T) SWSIM_MATH(fdim, kPlain, T, T, T)
SWSIM_MATH(copysign, kPlain, T, T, T) SWSIM_MATH(nextafter, kPlain, T, T, T) SWSIM_MATH(fma, kPlain, T, T, T, T)
SWSIM_MATH(ldexp, kPlain, T, T, int) SWSIM_MATH(scalbn, kPlain, T, T, int)
SWSIM_MATH(frexp, kPlain, T, T, int*) SWSIM_MATH(modf, kPlain, T, T, T*)
// clang-format on

}  // namespace swsim::athread
