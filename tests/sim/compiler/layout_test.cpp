#include "sim/compiler/dataflow/layout.h"

#include <algorithm>
#include <numeric>
#include <random>

#include "tests/support/catch.h"

namespace swsim::compiler {
namespace {

std::vector<std::int64_t> offsets_of(const Layout& layout, const Shape& shape) {
  std::vector<std::int64_t> offsets;
  for_each_offset(layout, shape, [&](std::int64_t offset) { offsets.push_back(offset); });
  return offsets;
}

}  // namespace

TEST_CASE("a blocked image keeps the lanes of a pixel together") {
  // [1][8 / 4][1][2][4]: channel 5 of the second pixel is lane 1 of block 1.
  const Shape shape = {1, 8, 1, 2};
  const Layout layout = dense_layout(shape, 1, 4);
  CHECK(offsets_of(layout, shape) ==
        std::vector<std::int64_t>{0, 4, 1, 5, 2, 6, 3, 7, 8, 12, 9, 13, 10, 14, 11, 15});
  CHECK(longest_run(layout, shape) == 16);

  View slice{{{0, 1}, {1, 1}, {2, 1}, {3, 1}}, {0, 4, 0, 0}};
  CHECK(layout_of_view(layout, slice, {1, 4, 1, 2}).value_or(Layout{}).offset == 8);
  slice.start[1] = 2;
  CHECK_FALSE(layout_of_view(layout, slice, {1, 4, 1, 2}));
}

TEST_CASE("a reshape of a transposed tensor is a view only if it reads the same elements") {
  std::mt19937 random(7);
  int views = 0;
  int refused = 0;
  for (int trial = 0; trial < 300; ++trial) {
    Shape stored(4);
    for (std::int64_t& size : stored) size = 1 + static_cast<std::int64_t>(random() % 4);
    std::vector<int> order = {0, 1, 2, 3};
    std::swap(order[random() % 4], order[random() % 4]);
    View transpose{.start = Shape(4)};
    Shape from;
    for (const int axis : order) {
      transpose.axes.push_back({axis, 1});
      from.push_back(stored[axis]);
    }
    Shape to(3, 1);
    for (const std::int64_t size : from) to[random() % 3] *= size;
    const Layout seen = layout_of_view(dense_layout(stored), transpose, from).value_or(Layout{});
    const auto reshaped = layout_of_reshape(seen, from, to);
    ++(reshaped ? views : refused);
    if (reshaped) CHECK(offsets_of(*reshaped, to) == offsets_of(seen, from));
    if (!reshaped) CHECK_FALSE(is_row_major(seen, from));
  }
  CHECK(views > 50);
  CHECK(refused > 50);
}

}  // namespace swsim::compiler
