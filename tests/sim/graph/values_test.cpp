// Folding, and the random values that stand in for missing ones.
#include "sim/graph/values.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "sim/graph/builder.h"
#include "sim/graph/reference.h"
#include "tests/support/catch.h"

namespace swsim {
namespace {

TEST_CASE("weights fold only when they are asked for") {
  int reads = 0;
  GraphBuilder b("test");
  const ValueId w = b.weight("w", {2, 3});
  b.set_contents(w, [&] {
    ++reads;
    return std::make_shared<Tensor>(Tensor{DataType::kF32, {2, 3}, {1, 2, 3, 4, 5, 6}});
  });
  const ValueId transposed = b.op("Transpose", {w});
  b.op("MatMul", {b.input("x", {1, 3}), transposed});
  const ValueId huge = b.op("ConstantOfShape", {b.integers({1 << 20, 1 << 19})});
  const Graph graph = b.finish();
  const ValueSource values = make_value_source(graph);
  CHECK(graph.nodes.size() == 1);
  CHECK(reads == 0);
  CHECK(values(transposed)->data == std::vector<double>{1, 4, 2, 5, 3, 6});
  CHECK_THROWS_WITH(values(huge), test::contains("limit"));
}

TEST_CASE("shape arithmetic folds and dead nodes go") {
  GraphBuilder b("test");
  const ValueId x = b.input("x", {2, 3, 4});
  const ValueId rows = b.op("Gather", {b.op("Shape", {b.op("Relu", {x})}), b.integers({1})});
  const ValueId doubled = b.op("Add", {rows, rows});
  const ValueId y = b.op("Reshape", {x, b.op("Concat", {doubled, b.integers({-1})}, {{"axis", 0}})});
  const ValueId z =
      b.op("Reshape", {x, b.op("Concat", {rows, b.weight("lost", {1}, DataType::kInt)}, {{"axis", 0}})});
  const Graph graph = b.finish();
  CHECK(graph.values[doubled].scalar == 6.0);
  CHECK(graph.shape(y) == Shape{6, 4});
  CHECK(graph.shape(z) == Shape{3, 8});
  CHECK(graph.nodes.size() == 2);
}

TEST_CASE("a long chain of constants needs no deep stack") {
  GraphBuilder b("test");
  ValueId value = b.weight("w", {2});
  const ValueId first = value;
  for (int i = 0; i < 50'000; ++i) value = b.op("Neg", {value});
  const ValueSource values = make_value_source(b.finish());
  CHECK(values(value)->data == values(first)->data);
}

TEST_CASE("random values are seeded, rounded and announced once") {
  GraphBuilder b("test");
  const ValueId x = b.input("x", {9000});
  const ValueId y = b.input("y", {9000});
  b.op("Add", {x, y});
  const Graph graph = b.finish();
  int notices = 0;
  const ValueSource values = make_value_source(graph, {.notice = [&](const std::string&) { ++notices; }});
  const std::vector<double> data = values(x)->data;
  CHECK((data != values(y)->data));
  CHECK((data == values(x)->data));
  CHECK((data != make_value_source(graph, {.seed = 2})(x)->data));
  CHECK(data[0] == static_cast<float>(data[0]));
  CHECK(notices == 1);
}

TEST_CASE("random values respect their consumers' domains") {
  GraphBuilder b("test");
  const auto input = [&](const Shape& shape = {4, 50}) { return b.input(b.fresh_name("x"), shape); };
  b.op("Sqrt", {b.op("Transpose", {b.op("Add", {input(), input()})})});
  b.op("Log", {b.op("Sub", {input(), input()})});
  b.op("Log", {b.op("Neg", {input()})});
  b.op("Log", {b.op("Relu", {b.op("MatMul", {input(), b.weight("w", {50, 30})})})});
  b.op("Pow", {input(), b.scalar(1.5)});
  b.op("Div", {input(), b.op("Mul", {input(), input()})});
  b.op("ReduceLogSum", {input()}, {{"axes", Ints{0}}});
  b.op("BatchNormalization",
       {input(), input({50}), input({50}), input({50}), b.op("Identity", {b.weight("v", {50})})});
  const Graph graph = b.finish();
  for (const Tensor& output : evaluate_reference(graph, make_value_source(graph))) {
    CHECK(std::all_of(output.data.begin(), output.data.end(),
                      [](double item) { return std::abs(item) < 1e3; }));
  }
}

TEST_CASE("random indices cover the smallest axis that they index") {
  GraphBuilder b("test");
  const ValueId ids = b.input("ids", {200}, DataType::kInt);
  b.op("Gather", {b.weight("large", {100, 2}), ids});
  b.op("Gather", {b.weight("small", {7, 2}), b.op("Add", {b.op("Identity", {ids}), b.integers({2})})});
  const auto indices = make_value_source(b.finish())(ids);
  CHECK(std::set<double>(indices->data.begin(), indices->data.end()) == std::set<double>{0, 1, 2, 3, 4});
}

}  // namespace
}  // namespace swsim
