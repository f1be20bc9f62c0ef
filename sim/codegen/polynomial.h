#pragma once

#include <vector>

namespace swsim::codegen {

/// Coefficients, the constant one first.
using Polynomial = std::vector<double>;

/// The polynomial that equals `function` at the Chebyshev nodes of [low, high]. For a smooth function its
/// error is within a small factor of the least that its degree allows.
Polynomial interpolate(long double (*function)(long double), long double low, long double high, int degree);

}  // namespace swsim::codegen
