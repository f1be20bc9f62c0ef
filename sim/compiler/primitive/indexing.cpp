// Operators that read or write at indices which are data. Maps turn the indices into rows of a flat tensor;
// the host computes those only where the indices are constant.
#include <algorithm>
#include <utility>

#include "sim/compiler/primitive/rules.h"

namespace swsim::lowering {
namespace {

std::int64_t elements_in(const Shape& shape, std::int64_t first, std::int64_t last) {
  return element_count(Shape(shape.begin() + first, shape.begin() + last));
}

/// Adds to `offsets` what their positions along axes `first` to `last` (exclusive) contribute, where the
/// tensor that they point into has the shape `data`.
Term with_positions(Term offsets, const Shape& data, int first, int last, int skipped = -1) {
  Term base = 0.0;
  for (int axis = first; axis < last; ++axis) {
    if (axis == skipped || offsets.shape()[axis] == 1) continue;
    const auto stride = static_cast<double>(elements_in(data, axis + 1, std::ssize(data)));
    base = base + positions_along(offsets.draft(), offsets.rank(), axis, offsets.shape()[axis]) * stride;
  }
  return offsets + base;
}

/// The elements that the indices of GatherElements or ScatterElements name, counted over the axes from
/// `first`.
Term element_offsets(const Call& call, int first) {
  const Shape& data = call[0].shape();
  const int axis = static_cast<int>(call.node.integer("axis"));
  if (elements_in(data, first, call[0].rank()) == data[axis]) return call[1];
  const auto stride = static_cast<double>(elements_in(data, axis + 1, call[0].rank()));
  return with_positions(from_start(call[1], static_cast<double>(data[axis])) * stride, data, first,
                        call[0].rank(), axis);
}

/// The axes of the data that the tuples of GatherND or ScatterND index, with the batch axes before them.
Shape indexed_axes(const Call& call) {
  const Shape& data = call[0].shape();
  return {data.begin(), data.begin() + call.node.integer("batch_dims") + call[1].shape().back()};
}

Term tuple_rows(const Call& call) {
  const Shape indexed = indexed_axes(call);
  if (indexed.size() == 1) return call[1];
  const int batch_axes = static_cast<int>(call.node.integer("batch_dims"));
  Axes strides;
  for (int axis = batch_axes; axis < indexed.size(); ++axis)
    strides.push_back(elements_in(indexed, axis + 1, std::ssize(indexed)));
  const int last = call[1].rank() - 1;
  const auto for_each_part = [&](const Axes& items) {
    return list_along(call[1].draft(), last + 1, last, items);
  };
  const Term parts = from_start(call[1], for_each_part(Axes(indexed.begin() + batch_axes, indexed.end())));
  const Term rows =
      strides.size() == 1 ? parts : reduce(Combine::kSum, parts * for_each_part(strides), {last});
  return with_positions(rows, indexed, 0, batch_axes);
}

Term gather_elements(const Call& call) {
  return gather_along(reshape(call[0], {element_count(call[0].shape())}), 0, element_offsets(call, 0));
}

Term gather_tuples(const Call& call) {
  const std::int64_t rows = element_count(indexed_axes(call));
  return gather_along(reshape(call[0], {rows, element_count(call[0].shape()) / rows}), 0, tuple_rows(call));
}

/// Sees the data as [outer, rows, the rest].
Term scatter(const Call& call, std::int64_t outer, std::int64_t rows, Term indices, Term updates) {
  const std::map<std::string, std::optional<Combine>> combines = {{"none", std::nullopt},
                                                                  {"add", Combine::kSum},
                                                                  {"mul", Combine::kProduct},
                                                                  {"max", Combine::kMax},
                                                                  {"min", Combine::kMin}};
  const Scatter how{call.node.has("reduction") ? combines.at(call.node.text("reduction")) : std::nullopt};
  const DataType type = call.input_type(0);
  // The kernel converts nothing, and an integer may be held as a boolean or a floating number.
  const auto stored = [&](Term x) {
    return x.primitive().type == type ? x : map(MapOp::kSub, {x, 0.0}, type);
  };
  const Shape shape{outer, rows, element_count(call.shape()) / outer / rows};
  const std::int64_t count = element_count(indices.shape()) / outer;
  return emit(indices.draft(), how,
              {reshape(stored(call[0]), shape), reshape(indices, {outer, count}),
               reshape(stored(updates), {outer, count, shape[2]})},
              shape, type);
}

Term scatter_elements(const Call& call) {
  const Shape& data = call.shape();
  const auto axis = data.begin() + call.node.integer("axis");
  const int first =
      static_cast<int>(std::mismatch(data.begin(), axis, call[1].shape().begin()).first - data.begin());
  return scatter(call, elements_in(data, 0, first), elements_in(data, first, std::ssize(data)),
                 element_offsets(call, first), call[2]);
}

Term scatter_tuples(const Call& call) {
  return scatter(call, 1, element_count(indexed_axes(call)), tuple_rows(call), call[2]);
}

Term scatter_into_cache(const Call& call) {
  const int axis = static_cast<int>(call.node.integer("axis"));
  const Shape entries(call[1].shape().begin(), call[1].shape().begin() + axis + 1);
  const std::int64_t size = call.shape()[axis];
  Draft& draft = call[0].draft();
  draft.type = DataType::kInt;
  Term rows = positions_along(draft, axis + 1, axis, entries[axis]);
  if (call.has(2)) {
    Axes leading(axis + 1, View::kNone);
    leading[0] = 0;
    rows = rows + transpose(call[2], leading);
    const auto length = static_cast<double>(size);
    if (call.node.text("mode") == "circular") rows = rows - floor(rows / length) * length;
  }
  return scatter(call, elements_in(entries, 0, axis), size, expand(rows, entries), call[1]);
}

Term one_hot(const Call& call) {
  const int axis = static_cast<int>(call.node.integer("axis"));
  Shape column = call.shape();
  const std::int64_t depth = std::exchange(column[axis], 1);
  const Term index = from_start(reshape(call[0], column), static_cast<double>(depth));
  const Term hot = equal(index, positions_along(index.draft(), index.rank(), axis, depth));
  return map(MapOp::kSelect, {hot, slice(call[2], 0, 1, 1), slice(call[2], 0, 0, 1)}, call.input_type(2));
}

}  // namespace

Term from_start(Term indices, Term size) {
  indices.draft().type = DataType::kInt;
  return select(less(indices, 0.0), indices + size, indices);
}

Term gather_along(Term x, int axis, Term indices) {
  const std::int64_t size = x.shape()[axis];
  if (const auto index = indices.number(); index && *index >= -size && *index < size) {
    return slice(x, axis, (static_cast<std::int64_t>(*index) + size) % size, 1);
  }
  Shape shape = x.shape();
  shape[axis] = element_count(indices.shape());
  return emit(x.draft(), Gather{axis}, {x, reshape(indices, {shape[axis]})}, shape, x.primitive().type);
}

Rules indexing_rules() {
  return {
      {"Gather",
       [](const Call& c) { return gather_along(c[0], static_cast<int>(c.node.integer("axis")), c[1]); }},
      {"GatherElements", gather_elements},
      {"GatherND", gather_tuples},
      {"OneHot", one_hot},
      {"ScatterElements", scatter_elements},
      {"ScatterND", scatter_tuples},
      {"TensorScatter", scatter_into_cache},
  };
}

}  // namespace swsim::lowering
