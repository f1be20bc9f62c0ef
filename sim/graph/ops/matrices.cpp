// Matrix products.
#include <fmt/core.h>

#include "sim/graph/ops/loops.h"
#include "sim/graph/registry.h"

namespace swsim {
namespace {

void expect_same_depth(const Draft& d, std::int64_t columns, std::int64_t rows) {
  if (columns == rows) return;
  d.fail(fmt::format("mismatched shapes: {} gives {} columns, but {} gives {} rows", d.describe(0), columns,
                     d.describe(1), rows));
}

void prepare_gemm(Draft& d) {
  d.expect_floating();
  d.expect_rank(0, 2, 2);
  d.expect_rank(1, 2, 2);
  const std::int64_t trans_a = d.node.integer("transA");
  const std::int64_t trans_b = d.node.integer("transB");
  expect_same_depth(d, d.shape(0)[1 - trans_a], d.shape(1)[trans_b]);
  const Shape y = {d.shape(0)[trans_a], d.shape(1)[1 - trans_b]};
  d.expect_broadcasts_to(2, y);
  d.yield(y);
}

void evaluate_gemm(const Evaluation& e) {
  const Tensor& a = *e.in[0];
  const Tensor& b = *e.in[1];
  Tensor& y = e.y();
  const std::int64_t m = y.shape[0];
  const std::int64_t n = y.shape[1];
  const std::int64_t k = std::ssize(a.data) / m;
  const bool trans_a = e.node.integer("transA") != 0;
  if (e.node.integer("transB") != 0) {
    // Y' = B A' leaves the weights, which are the large operand, where they are.
    std::vector<double> transposed(y.data.size());
    const std::vector<double> columns = trans_a ? a.data : loops::transpose(a.data, a.shape, {1, 0});
    loops::multiply_add(n, m, k, b.data.data(), columns.data(), transposed.data(), m);
    y.data = loops::transpose(transposed, {n, m}, {1, 0});
  } else {
    const std::vector<double> rows = trans_a ? loops::transpose(a.data, a.shape, {1, 0}) : a.data;
    loops::multiply_add(m, n, k, rows.data(), b.data.data(), y.data.data(), n);
  }
  loops::combine_into(y, {y.type, {}, {e.node.real("alpha")}}, loops::multiply);
  if (e.in[2] == nullptr) return;
  Tensor c = *e.in[2];
  loops::combine_into(c, {y.type, {}, {e.node.real("beta")}}, loops::multiply);
  loops::combine_into(y, c, loops::add);
}

Shape batch_axes(const Shape& operand) {
  return operand.size() <= 2 ? Shape{} : Shape(operand.begin(), operand.end() - 2);
}

void prepare_matmul(Draft& d) {
  d.expect_same_type(1, 0);
  d.expect_rank(0, 1, kMaxRank);
  d.expect_rank(1, 1, kMaxRank);
  const Shape a = d.shape(0);
  const Shape b = d.shape(1);
  expect_same_depth(d, a.back(), b[b.size() == 1 ? 0 : b.size() - 2]);
  Shape y = d.broadcast(batch_axes(a), batch_axes(b));
  if (a.size() > 1) y.push_back(a[a.size() - 2]);
  if (b.size() > 1) y.push_back(b.back());
  d.yield(y);
}

void evaluate_matmul(const Evaluation& e) {
  const Tensor& a = *e.in[0];
  const Tensor& b = *e.in[1];
  const std::int64_t m = a.shape.size() > 1 ? a.shape[a.shape.size() - 2] : 1;
  const std::int64_t n = b.shape.size() > 1 ? b.shape.back() : 1;
  const std::int64_t k = a.shape.back();
  Shape batch = e.y().shape;
  batch.resize(std::max(batch_axes(a.shape).size(), batch_axes(b.shape).size()));
  Ints a_matrix;
  loops::walk(batch, loops::broadcast_strides(batch_axes(a.shape), batch.size()),
              [&](std::int64_t, std::int64_t matrix) { a_matrix.push_back(matrix); });
  loops::walk(batch, loops::broadcast_strides(batch_axes(b.shape), batch.size()),
              [&](std::int64_t i, std::int64_t b_matrix) {
                loops::multiply_add(m, n, k, a.data.data() + a_matrix[i] * m * k,
                                    b.data.data() + b_matrix * k * n, &e.y().data[i * m * n], n);
              });
}

std::int64_t product_depth(const Graph& graph, const Node& node) {
  const Shape& a = graph.shape(node.inputs[0]);
  return node.op == "Gemm" && node.integer("transA") != 0 ? a.front() : a.back();
}

std::int64_t macs_of_product(const Graph& graph, const Node& node) {
  return capped_product(element_count(graph.shape(node.outputs[0])), product_depth(graph, node));
}

void needs_of_matrix_product(const NeedFlow& flow) {
  const int weights = flow.graph.values[flow.node.inputs[0]].role == Value::Role::kConstant ? 0 : 1;
  flow.weigh(1 - weights, weights, 2, product_depth(flow.graph, flow.node));
}

}  // namespace

void add_matrix_operators(OperatorTable& table) {
  using namespace rule;
  table.push_back({"Gemm",
                   2,
                   3,
                   1,
                   {real("alpha", 1), real("beta", 1), flag("transA"), flag("transB"), ignored("broadcast")},
                   prepare_gemm,
                   evaluate_gemm,
                   needs_of_matrix_product,
                   macs_of_product});
  table.push_back(
      {"MatMul", 2, 2, 1, {}, prepare_matmul, evaluate_matmul, needs_of_matrix_product, macs_of_product});
}

}  // namespace swsim
