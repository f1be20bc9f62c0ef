#include "sim/workloads/skeleton/skeleton.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <random>

#include "models/base/error.h"
#include "sim/run/run.h"
#include "tests/support/catch.h"

namespace swsim::test {
namespace {

using skeleton::Chain;
using skeleton::Formula;
using List = std::vector<double>;

RunResult run_at(Runnable& workload, Fusion fusion, std::vector<std::string> cuts = {}) {
  return run(
      workload,
      {.config = load_config(), .compile = {fusion, std::move(cuts)}, .check = true, .keep_outputs = true});
}

/// Small whole numbers, whose sums are exact in any order.
List whole_numbers(std::size_t count) {
  std::mt19937 random(count);
  List list(count);
  for (double& item : list) item = static_cast<int>(random() % 19) - 9;
  return list;
}

std::unique_ptr<Runnable> from_yaml(const std::string& steps, const WorkloadOptions& options = {}) {
  const std::string text =
      "skeleton:\n  inputs: {x: [1, -2, 3, 4], y: [2, 2, 5, 1], z: 3}\n  steps:\n" + steps;
  return skeleton::load_skeleton({"chain.yaml", "", text}, options);
}

}  // namespace

TEST_CASE("skeletons give the standard library's results for any element count") {
  const std::size_t count = GENERATE(1, 33, 513, 4096, 20011);
  const List data = whole_numbers(count);
  Chain chain(DataType::kF64);
  // The padding becomes 100, so a reduction that took it in would be wrong.
  const auto shifted = chain.map([](const Formula& a) { return 100 - a * a - 0.5; }, chain.input("x", data));
  chain.output(chain.reduce(Combine::kSum, shifted));
  chain.output(chain.scan(Combine::kSum, shifted));
  chain.output(chain.exclusive_scan(Combine::kSum, shifted));
  const auto workload = chain.finish();

  List mapped(count), inclusive(count), exclusive(count);
  std::transform(data.begin(), data.end(), mapped.begin(), [](double a) { return 99.5 - a * a; });
  std::inclusive_scan(mapped.begin(), mapped.end(), inclusive.begin());
  std::exclusive_scan(mapped.begin(), mapped.end(), exclusive.begin(), 0.0);
  for (const Fusion fusion : kFusionLevels) {
    CAPTURE(count, name_of(fusion));
    const RunResult result = run_at(*workload, fusion);
    CHECK(result.check->passed);
    CHECK(result.outputs[0].data == List{inclusive.back()});
    CHECK((result.outputs[1].data == inclusive));
    CHECK((result.outputs[2].data == exclusive));
  }
}

TEST_CASE("reductions and scans also multiply and keep extremes") {
  List data = whole_numbers(1501);
  for (std::size_t i = 0; i < data.size(); ++i)
    data[i] = std::ldexp(data[i] < 0 ? -1 : 1, (i % 2 == 0 ? 1 : -1) * static_cast<int>(i / 50));
  const auto check = [&](Combine combine, auto function) {
    Chain chain(DataType::kF64);
    const auto x = chain.input("x", data);
    chain.output(chain.scan(combine, x));
    chain.output(chain.reduce(combine, x));
    List expected(data.size());
    std::inclusive_scan(data.begin(), data.end(), expected.begin(), function);
    const RunResult result = run_at(*chain.finish(), Fusion::kPrimitive);
    CHECK((result.outputs[0].data == expected));
    CHECK(result.outputs[1].data == List{expected.back()});
  };
  check(Combine::kProduct, std::multiplies());
  check(Combine::kMax, [](double a, double b) { return std::max(a, b); });
  check(Combine::kMin, [](double a, double b) { return std::min(a, b); });
}

TEST_CASE("a scan over very many parts takes a third level") {
  Chain chain(DataType::kF32);
  chain.output(chain.scan(Combine::kSum, chain.input("x", whole_numbers(2'100'001))));
  const RunResult result = run_at(*chain.finish(), Fusion::kPrimitive);
  CHECK(result.check->max_error == 0);
}

TEST_CASE("unfused, a whole formula is one launch, and a cut keeps two calls apart") {
  Chain chain;
  const auto smooth =
      chain.map([](const Formula& a) { return a / (1 + exp(-a)); }, chain.input("x", 5000), "smooth");
  chain.output(chain.map([](const Formula& a) { return select(a < 0.25, a * a, a); }, smooth));
  const auto workload = chain.finish();
  CHECK(run_at(*workload, Fusion::kNone).kernels.size() == 2);
  CHECK(run_at(*workload, Fusion::kPrimitive).kernels.size() == 1);
  CHECK(run_at(*workload, Fusion::kPrimitive, {"smooth"}).kernels.size() == 2);
  CHECK_THROWS_AS(chain.input("y", 1), InputError);
}

TEST_CASE("YAML steps use formulas, and a reduction pairs with any array") {
  const auto workload = from_yaml(
      "    - {zip: 'x * y - 2 * -max(x, 0) / 2 + (x >= 3)', output: p}\n"
      "    - {reduce: sum, input: p, output: total}\n"
      "    - {zip: total - p, output: rest}\n"
      "    - {scan: max, input: p, output: best}\n");
  const RunResult result = run_at(*workload, Fusion::kPrimitive);
  REQUIRE(result.outputs.size() == 2);
  // p is 3, -4, 19 and 9.
  CHECK(result.outputs[0].data == List{24, 31, 8, 18});
  CHECK(result.outputs[1].data == List{3, 3, 19, 19});
}

TEST_CASE("the built-in dot product opens by name and passes the check") {
  CHECK(open_dimensions("dot-product") == std::vector<std::string>{"n"});
  CHECK(run_at(*open_workload("dot-product", {.dims = {{"n", 1001}}}), Fusion::kOperator).check->passed);
}

TEST_CASE("a bad step is refused with its line and the cause") {
  const auto [step, cause] = GENERATE(table<std::string, std::string>({
      {"{map: x +, output: p}", "expected a number"},
      {"{map: (x, output: p}", "expected ')'"},
      {"{map: x y, output: p}", "expected an operator"},
      {"{map: exq(x), output: p}", "'exp'"},
      {"{map: max(x), output: p}", "takes 2"},
      {"{map: xx, output: p}", "unknown array 'xx'"},
      {"{map: 1 + 2, output: p}", "uses no array"},
      {"{zip: x + z, output: p}", "4 and 3 elements"},
      {"{map: -x, output: y}", "two arrays are called"},
      {"{map: -x, scan: sum, output: p}", "exactly one"},
      {"{reduce: mean, input: x, output: p}", "sum, product, max, min"},
      {"{reduse: sum, input: x, output: p}", "'reduce'"},
      {"{map: " + std::string(2000, '(') + ", output: p}", "at most 1000"},
  }));
  CHECK_THROWS_WITH(from_yaml("    - " + step + "\n"), contains("chain.yaml:4") && contains(cause));
}

}  // namespace swsim::test
