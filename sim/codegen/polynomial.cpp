#include "sim/codegen/polynomial.h"

#include <cmath>
#include <numbers>

namespace swsim::codegen {

Polynomial interpolate(long double (*function)(long double), long double low, long double high, int degree) {
  using Wide = std::vector<long double>;
  const int count = degree + 1;
  const long double middle = (low + high) / 2;
  const long double radius = (high - low) / 2;

  Wide weights(count);  // of the Chebyshev polynomials T(k)
  for (int node = 0; node < count; ++node) {
    const long double angle = std::numbers::pi_v<long double> * (node + 0.5L) / count;
    const long double value = function(middle + radius * std::cos(angle));
    for (int k = 0; k < count; ++k) weights[k] += value * std::cos(k * angle) * (k == 0 ? 1 : 2) / count;
  }

  // Expands in powers of x, by T(k+1) = 2 u T(k) - T(k-1) with u = (x - middle) / radius.
  Wide sum(count);
  Wide previous(count + 1);
  Wide current(count + 1);
  current[0] = 1;
  for (int k = 0; k < count; ++k) {
    Wide next(count + 1);
    for (int power = 0; power <= k + 1; ++power) {
      if (power <= k) sum[power] += weights[k] * current[power];
      const long double times_u = ((power > 0 ? current[power - 1] : 0) - middle * current[power]) / radius;
      next[power] = (k == 0 ? 1 : 2) * times_u - previous[power];
    }
    previous = std::move(current);
    current = std::move(next);
  }
  return {sum.begin(), sum.end()};
}

}  // namespace swsim::codegen
