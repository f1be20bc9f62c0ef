// Operators that always fold: they keep no inputs.
#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "sim/graph/registry.h"

namespace swsim {
namespace {

const Tensor& value_attribute(const Node& node) {
  return *std::get<std::shared_ptr<const Tensor>>(node.attributes.at("value"));
}

void yield_contents(Draft& d, Tensor contents) {
  d.yield(contents.shape, contents.type);
  d.node.attributes = {{"value", std::make_shared<const Tensor>(std::move(contents))}};
  d.node.inputs.clear();
}

void evaluate_contents(const Evaluation& e) {
  e.y().data = value_attribute(e.node).data;
}

void prepare_constant(Draft& d) {
  if (d.node.attributes.size() != 1) d.fail("it needs exactly one value");
  const auto& given = *d.node.attributes.begin();
  Tensor contents = *std::get<std::shared_ptr<const Tensor>>(given.second);
  if (given.first.starts_with("value_int")) contents.type = DataType::kInt;
  yield_contents(d, std::move(contents));
}

void prepare_shape(Draft& d) {
  const Shape x = d.shape(0);
  const std::int64_t rank = d.rank(0);
  const auto bound = [&](const char* key) {
    const std::int64_t axis = d.node.integer(key);
    return std::clamp<std::int64_t>(axis < 0 ? axis + rank : axis, 0, rank);
  };
  const std::int64_t start = bound("start");
  const std::int64_t end = std::max(start, bound("end"));
  yield_contents(d, {DataType::kInt, {end - start}, {x.begin() + start, x.begin() + end}});
}

void prepare_size(Draft& d) {
  yield_contents(d, {DataType::kInt, {}, {static_cast<double>(element_count(d.shape(0)))}});
}

void prepare_constant_of_shape(Draft& d) {
  const Shape shape = d.take_required_integers("shape", 0);
  if (!d.node.has("value")) d.set("value", std::make_shared<const Tensor>(Tensor{DataType::kF32, {1}, {0}}));
  if (value_attribute(d.node).data.size() != 1) d.fail("'value' must be a single number");
  d.node.inputs.clear();
  d.yield(shape, value_attribute(d.node).type);
}

void evaluate_constant_of_shape(const Evaluation& e) {
  std::fill(e.y().data.begin(), e.y().data.end(), value_attribute(e.node).data[0]);
}

void prepare_range(Draft& d) {
  const DataType type = d.type(0);
  DataType precision = type;
  const auto take = [&](int slot, const char* what) {
    d.expect_single(slot);
    const auto contents = d.take_known(slot, what);
    precision = contents->type;
    return contents->data[0];
  };
  const double start = take(0, "start");
  const double limit = take(1, "limit");
  const double delta = take(2, "delta");
  // As in ONNX's shape inference and ONNX Runtime, only the difference has the inputs' precision.
  const double span = precision == DataType::kF32 ? static_cast<float>(limit - start) : limit - start;
  const double steps = span / delta;
  if (!(std::abs(steps) <= static_cast<double>(kMaxElements))) {
    d.fail(
        fmt::format("the range from {} to {} by {} is past the limit of 2^40 elements", start, limit, delta));
  }
  d.node.attributes = {{"start", start}, {"delta", delta}};
  d.node.inputs.clear();
  d.yield({static_cast<std::int64_t>(std::max(std::ceil(steps), 0.0))}, type);
}

void evaluate_range(const Evaluation& e) {
  const double start = e.node.real("start");
  const double delta = e.node.real("delta");
  for (std::size_t i = 0; i < e.y().data.size(); ++i) e.y().data[i] = start + static_cast<double>(i) * delta;
}

}  // namespace

void add_constant_operators(OperatorTable& table) {
  using namespace rule;
  table.push_back(
      {"Constant",
       0,
       0,
       1,
       {tensor("value"), tensor("value_float"), tensor("value_floats"), tensor("value_int"),
        tensor("value_ints"), refused("sparse_value"), refused("value_string"), refused("value_strings")},
       prepare_constant,
       evaluate_contents});
  table.push_back(
      {"Shape", 1, 1, 1, {integer("start", 0), integer("end", kMaxRank)}, prepare_shape, evaluate_contents});
  table.push_back({"Size", 1, 1, 1, {}, prepare_size, evaluate_contents});
  table.push_back({"ConstantOfShape",
                   0,
                   1,
                   1,
                   {integers("shape"), tensor("value")},
                   prepare_constant_of_shape,
                   evaluate_constant_of_shape});
  table.push_back({"Range", 3, 3, 1, {}, prepare_range, evaluate_range});
}

}  // namespace swsim
