// Reductions, softmax and running sums.
#include <algorithm>
#include <cmath>
#include <limits>

#include "sim/graph/ops/loops.h"
#include "sim/graph/registry.h"

namespace swsim {
namespace {

using Reducer = Tensor (*)(const Tensor&, const Ints&);

constexpr double kInfinity = std::numeric_limits<double>::infinity();

void yield_reduced(Draft& d, Ints axes, bool keep_dims) {
  std::sort(axes.begin(), axes.end());
  Shape y = d.shape(0);
  for (auto axis = axes.rbegin(); axis != axes.rend(); ++axis) {
    y[*axis] = 1;
    if (!keep_dims) y.erase(y.begin() + *axis);
  }
  d.node.attributes = {{"axes", axes}};
  d.node.inputs.resize(1);
  d.yield(y);
}

void prepare_reduction(Draft& d) {
  Ints axes = d.axes(d.take_integers("axes", 1).value_or(Ints{}), d.rank(0));
  if (axes.empty() && d.node.integer("noop_with_empty_axes") == 0) axes = loops::sequence(0, d.rank(0));
  yield_reduced(d, axes, d.node.integer("keepdims") != 0);
}

void prepare_global_pool(Draft& d) {
  d.expect_floating();
  d.expect_rank(0, 3, kMaxRank);
  yield_reduced(d, loops::sequence(2, d.rank(0)), true);
}

Operator reduction(const char* name, Reducer reducer, void (*needs)(const NeedFlow&) = nullptr) {
  return {name,
          1,
          2,
          1,
          {rule::integers("axes"), rule::flag("keepdims", true), rule::flag("noop_with_empty_axes")},
          prepare_reduction,
          [reducer](const Evaluation& e) { e.y().data = reducer(e.x(), e.node.integers("axes")).data; },
          needs};
}

Operator global_pool(const char* name, Reducer reducer) {
  Operator op = reduction(name, reducer, needs_same_sign);
  op.max_inputs = 1;
  op.attributes.clear();
  op.prepare = prepare_global_pool;
  return op;
}

Tensor reduce_sum(const Tensor& x, const Ints& axes) {
  return loops::reduce(x, axes, 0, loops::add);
}

Tensor reduce_max(const Tensor& x, const Ints& axes) {
  return loops::reduce(x, axes, x.type == DataType::kBool ? 0 : -kInfinity, loops::maximum);
}

Tensor reduce_min(const Tensor& x, const Ints& axes) {
  return loops::reduce(x, axes, kInfinity, loops::minimum);
}

Tensor reduce_product(const Tensor& x, const Ints& axes) {
  return loops::reduce(x, axes, 1, loops::multiply);
}

Tensor reduce_l1(const Tensor& x, const Ints& axes) {
  return loops::reduce(x, axes, 0, [](double sum, double item) { return sum + std::abs(item); });
}

Tensor reduce_sum_square(const Tensor& x, const Ints& axes) {
  return loops::reduce(x, axes, 0, [](double sum, double item) { return sum + item * item; });
}

Tensor reduce_l2(const Tensor& x, const Ints& axes) {
  Tensor y = reduce_sum_square(x, axes);
  for (double& item : y.data) item = std::sqrt(item);
  return y;
}

Tensor reduce_log_sum(const Tensor& x, const Ints& axes) {
  Tensor y = reduce_sum(x, axes);
  for (double& item : y.data) item = std::log(item);
  return y;
}

Tensor reduce_log_sum_exp(const Tensor& x, const Ints& axes) {
  Tensor largest = reduce_max(x, axes);
  for (double& item : largest.data) item = std::isinf(item) ? 0 : item;
  Tensor powers = x;
  loops::combine_into(powers, largest, [](double item, double top) { return std::exp(item - top); });
  Tensor y = reduce_log_sum(powers, axes);
  loops::combine_into(y, largest, loops::add);
  return y;
}

/// Before opset 13, the input was seen as a matrix whose rows start at `axis`.
void prepare_softmax(Draft& d) {
  d.expect_floating();
  const bool as_matrix = d.spec.opset < 13;
  const int fallback = as_matrix && d.rank(0) > 1 ? 1 : -1;
  const int axis = d.axis(d.node.has("axis") ? d.node.integer("axis") : fallback, d.rank(0));
  d.node.attributes = {{"axes", loops::sequence(axis, as_matrix ? d.rank(0) : axis + 1)}};
  d.yield(d.shape(0));
}

void evaluate_log_softmax(const Evaluation& e) {
  const Ints& axes = e.node.integers("axes");
  e.y().data = e.x().data;
  loops::combine_into(e.y(), reduce_max(e.x(), axes), loops::subtract);
  loops::combine_into(e.y(), reduce_log_sum_exp(e.y(), axes), loops::subtract);
}

void evaluate_softmax(const Evaluation& e) {
  evaluate_log_softmax(e);
  for (double& item : e.y().data) item = std::exp(item);
}

void prepare_scan(Draft& d) {
  const Ints axis = d.take_required_integers("axis", 1);
  if (axis.size() != 1) d.fail("'axis' must be a single number");
  d.set("axis", std::int64_t{d.axis(axis[0], d.rank(0))});
  d.node.inputs.resize(1);
  d.yield(d.shape(0));
}

void evaluate_scan(const Evaluation& e, double identity, double (*combine)(double, double)) {
  const Tensor& x = e.x();
  const std::int64_t axis = e.node.integer("axis");
  const bool reverse = e.node.integer("reverse") != 0;
  const bool exclusive = e.node.integer("exclusive") != 0;
  const std::int64_t size = x.shape[axis];
  const std::int64_t inner = loops::size_from(x.shape, axis + 1);
  for (std::int64_t line = 0; line < std::ssize(x.data) / size; ++line) {
    double total = identity;
    for (std::int64_t step = 0; step < size; ++step) {
      const std::int64_t at =
          (line / inner * size + (reverse ? size - 1 - step : step)) * inner + line % inner;
      const double before = total;
      total = combine(total, x.data[at]);
      if (e.rounds_each_step() && is_floating(x.type)) total = static_cast<float>(total);
      e.y().data[at] = exclusive ? before : total;
    }
  }
}

Operator scan(const char* name, double identity, double (*combine)(double, double),
              void (*needs)(const NeedFlow&)) {
  return {name,
          1,
          2,
          1,
          {rule::integers("axis"), rule::flag("exclusive"), rule::flag("reverse")},
          [identity](Draft& d) {
            if (std::isinf(identity)) d.expect_floating();
            prepare_scan(d);
          },
          [=](const Evaluation& e) { evaluate_scan(e, identity, combine); },
          needs};
}

}  // namespace

void add_reduction_operators(OperatorTable& table) {
  table.push_back(reduction("ReduceSum", reduce_sum, needs_same_sign));
  table.push_back(reduction("ReduceMean", loops::mean, needs_same_sign));
  table.push_back(reduction("ReduceMax", reduce_max, needs_same_of_first));
  table.push_back(reduction("ReduceMin", reduce_min, needs_same_of_first));
  table.push_back(reduction("ReduceProd", reduce_product, needs_positive));
  table.push_back(reduction("ReduceL1", reduce_l1));
  table.push_back(reduction("ReduceL2", reduce_l2));
  table.push_back(reduction("ReduceSumSquare", reduce_sum_square));
  table.push_back(reduction("ReduceLogSum", reduce_log_sum, needs_positive));
  table.push_back(reduction("ReduceLogSumExp", reduce_log_sum_exp));
  table.push_back(global_pool("GlobalAveragePool", loops::mean));
  table.push_back(global_pool("GlobalMaxPool", reduce_max));
  table.push_back({"Softmax", 1, 1, 1, {rule::integer("axis")}, prepare_softmax, evaluate_softmax});
  table.push_back({"LogSoftmax", 1, 1, 1, {rule::integer("axis")}, prepare_softmax, evaluate_log_softmax});
  table.push_back(scan("CumSum", 0, loops::add, needs_same_sign));
  // The other scans of the skeletons, with CumSum's attributes.
  table.push_back(scan("CumProd", 1, loops::multiply, needs_positive));
  table.push_back(scan("CumMax", -kInfinity, loops::maximum, needs_same_of_first));
  table.push_back(scan("CumMin", kInfinity, loops::minimum, needs_same_of_first));
}

}  // namespace swsim
