#include "sim/graph/tensor_error.h"

#include <cmath>

#include "tests/support/catch.h"

namespace swsim {

TEST_CASE("a tensor's error is its worst element, and no NaN or other shape hides one") {
  const Tensor expected{DataType::kF32, {4}, {1, -8, NAN, 1e300}};
  const TensorError error = tensor_error({DataType::kF32, {4}, {1.25, -8.5, NAN, HUGE_VAL}}, expected);
  CHECK(error.absolute == 0.5);
  CHECK(error.at == 1);
  CHECK(error.scale == 8);
  CHECK(std::isinf(tensor_error({DataType::kF32, {4}, {NAN, -8, NAN, HUGE_VAL}}, expected).absolute));
  CHECK(std::isinf(tensor_error({DataType::kF32, {4}, {1, -8, 0, HUGE_VAL}}, expected).absolute));
  CHECK(std::isinf(tensor_error({DataType::kF32, {2, 2}, {1, -8, NAN, HUGE_VAL}}, expected).absolute));
}

}  // namespace swsim
