// Reshapes, concatenations and regular masks, none of which moves data inside a kernel.
#include <algorithm>
#include <numeric>

#include "sim/compiler/kernel/builder.h"

namespace swsim::compiler {

/// An axis's innermost dimension has its name, so that a cut does not rename what a schedule pins.
Index Builder::add_axis(const Regrouping::Axis& axis, std::int64_t size, int loop) {
  Index index;
  if (size == 1) return index;
  std::set<std::int64_t> steps = regrouping_.steps[axis];
  steps.insert(1);
  for (auto step = steps.rbegin(); step != steps.rend(); size = *step++) {
    const Regrouping::Part part{axis, *step};
    if (loop == 0 && regrouping_.unrolled.contains(part)) {
      k_.unrolled.push_back(add_dim("", size / *step, kNone, Dim::Extent::kWhole));
      index.parts.push_back({k_.unrolled.back(), *step});
      continue;
    }
    const bool innermost = loop == 0 && *step == 1;
    const std::string name = innermost ? "d" + std::to_string(axis.second) : next_name(loop == 0 ? 'd' : 'r');
    index.parts.push_back({add_dim(name, size / *step, loop), *step});
    parts_[index.parts.back().dim] = part;
  }
  return index;
}

void Builder::try_to_cut(DimId dim, std::int64_t inner_size) {
  const auto part = parts_.find(dim);
  if (part == parts_.end() || !flow_.regroups) return;
  regrouping_.steps[part->second.axis].insert(part->second.step * inner_size);
  throw Regrouping::Restart{};
}

/// Unrolls what lies outside the innermost `inner_size` indices of a dimension of the output.
void Builder::try_to_unroll(DimId dim, std::int64_t inner_size) {
  constexpr int kMostPieces = 8;
  const std::int64_t size = k_.full_size(dim);
  if (!parts_.contains(dim) || k_.dims[dim].loop != 0 || !flow_.regroups || size % inner_size != 0 ||
      size == inner_size || pieces() * (size / inner_size) > kMostPieces) {
    return;
  }
  const Regrouping::Part outer{parts_[dim].axis, parts_[dim].step * inner_size};
  regrouping_.steps[outer.axis].insert(outer.step);
  regrouping_.unrolled.insert(outer);
  throw Regrouping::Restart{};
}

TermId Builder::reshape_term(int scope, const Primitive& primitive, const Indices& indices) {
  const Regrouped inner = before_reshape(k_, flow_[primitive.inputs[0]].shape, primitive.shape, indices);
  if (inner.indices && flow_.regroups) return term(scope, primitive.inputs[0], *inner.indices);
  try_to_cut(inner.cut, inner.inner_size);
  throw Refusal{"a reshape regroups its axes, so the tiles would not line up"};
}

TermId Builder::concat_term(int scope, const Primitive& primitive, Indices indices) {
  Index& index = indices[std::get<Concat>(primitive.kind).axis];
  const std::int64_t lowest = index.lowest(k_);
  const std::int64_t highest = index.highest(k_);
  std::int64_t start = 0;
  std::int64_t common = 0;  // divisor of the distances to the joints that the index crosses
  for (const PrimitiveId part : primitive.inputs) {
    const std::int64_t end = start + flow_[part].shape[std::get<Concat>(primitive.kind).axis];
    if (lowest >= start && highest < end) {
      index.offset -= start;
      return term(scope, part, indices);
    }
    if (lowest < end && end <= highest) common = std::gcd(common, end - lowest);
    start = end;
  }
  const Index::Part outermost = index.parts[0];
  if (outermost.step > 0) {
    const std::int64_t inner = common % outermost.step == 0 ? common / outermost.step : 1;
    try_to_unroll(outermost.dim, std::gcd(inner, k_.full_size(outermost.dim)));
  }
  throw Refusal{"it is only one part of a concatenation"};
}

/// A constant that depends only on the diagonal is computed from each element's position.
std::optional<TermId> Builder::band_term(int scope, PrimitiveId id, Indices indices) {
  if (!flow_[id].constant) return std::nullopt;
  while (const auto* view = flow_[id].as<View>()) {
    indices = before_view(*view, indices);
    id = flow_[id].inputs[0];
  }
  const auto* source = flow_[id].as<Source>();
  if (source == nullptr || !source->band) return std::nullopt;
  const Index& row = indices[indices.size() - 2];
  const Index& column = indices.back();
  const auto is_simple = [](const Index& index) {
    return index.parts.size() == 1 && index.parts[0].step == 1;
  };
  if (!is_simple(row) || !is_simple(column)) return std::nullopt;

  const auto map = [&](MapOp op, const Few<TermId>& inputs) {
    return add_map(k_, scope, op, inputs, DataType::kF64);
  };
  const auto position = [&](const Index& index) {
    return add_term(k_, {.kind = Term::Kind::kPosition, .scope = scope, .dims = {index.parts[0].dim}});
  };
  const Band& band = *source->band;
  TermId value = add_scalar(k_, scope, band.values[0]);
  if (band.limits.empty()) return value;
  const TermId rows = position(row);
  const TermId columns = map(MapOp::kCopy, {position(column)});
  for (int i = 0; i < band.limits.size(); ++i) {
    const std::int64_t limit = band.limits[i] + row.offset - column.offset;
    const TermId last = map(MapOp::kAdd, {rows, add_scalar(k_, scope, static_cast<double>(limit))});
    edges_.push_back({map(MapOp::kLess, {last, columns}), row.parts[0].dim, column.parts[0].dim, limit});
    value = map(MapOp::kSelect, {edges_.back().test, add_scalar(k_, scope, band.values[i + 1]), value});
  }
  return value;
}

}  // namespace swsim::compiler
