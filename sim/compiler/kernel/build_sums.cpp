// Reductions, scans and windows.
#include <algorithm>

#include "sim/compiler/kernel/builder.h"

namespace swsim::compiler {
namespace {

/// A window with more taps is a loop, not straight-line code.
constexpr int kMaxUnrolledTaps = 27;
/// For each tap and lane, what the smallest tile of a window takes: padded on both sides, in FP64.
constexpr Bytes kBytesPerTap = 32;

Term combined(Term::Kind kind, Combine combine, int scope, TermId input, const Dims& dims, const Dims& over) {
  return {.kind = kind, .scope = scope, .dims = dims, .inputs = {input}, .combine = combine, .reduced = over};
}

Term streamed(Combine combine, int scope, int child, const Dims& dims, const Dims& over) {
  return {.kind = Term::Kind::kStream,
          .scope = scope,
          .dims = dims,
          .combine = combine,
          .index = child,
          .reduced = over};
}

Dims joined(Dims first, const Dims& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

}  // namespace

/// Consecutive dimensions of the scope, the innermost that are not taken, with so many indices between them.
Index Builder::resident_index(int scope, std::int64_t size, const Dims& taken) const {
  const Dims& dims = k_.scopes[scope].dims;
  for (int last = static_cast<int>(dims.size()) - 1; last >= 0; --last) {
    if (!contains(taken, dims[last]) && k_.dims[dims[last]].size == size) return Index::along(dims[last]);
  }
  for (int last = static_cast<int>(dims.size()) - 1; last >= 0; --last) {
    Index index;
    std::int64_t covered = 1;
    for (int first = last; first >= 0 && covered < size && !contains(taken, dims[first]); --first) {
      index.parts.insert(index.parts.begin(), {dims[first], covered});
      covered *= k_.dims[dims[first]].size;
    }
    const auto same_axis = [&](const Index::Part& part) {
      return parts_.contains(part.dim) && parts_.at(part.dim).axis == parts_.at(dims[last]).axis;
    };
    if (covered == size && parts_.contains(dims[last]) && std::ranges::all_of(index.parts, same_axis))
      return index;
  }
  return {};
}

/// If the scope runs over the reduced axes anyway, as a softmax does, they stay in LDM. Otherwise they
/// stream.
TermId Builder::reduce_term(int scope, PrimitiveId id, Combine combine, const Indices& indices) {
  const Primitive& primitive = flow_[id];
  const Shape& from = flow_[primitive.inputs[0]].shape;
  const Dims kept = dims_of(indices);
  Indices inner = indices;
  Few<int> axes;
  bool resident = true;
  for (int axis = static_cast<int>(from.size()) - 1; axis >= 0; --axis) {
    if (from[axis] == primitive.shape[axis]) continue;
    axes.insert(axes.begin(), axis);
    inner[axis] = resident_index(scope, from[axis], dims_of(inner));
    resident = resident && !inner[axis].parts.empty();
  }
  const int loop = resident ? kNone : add_loop(scope, false);
  Dims reduced;
  for (const int axis : axes) {
    if (!resident) inner[axis] = add_axis({id, axis}, from[axis], loop);
    reduced = joined(reduced, dims_of({inner[axis]}));
  }
  if (resident) {
    const TermId input = term(scope, primitive.inputs[0], inner);
    return reduced.empty()
               ? input
               : add_term(k_, combined(Term::Kind::kReduce, combine, scope, input, kept, reduced));
  }
  const int child = add_scope(Scope::Kind::kStream, scope, loop, dims_of(inner));
  fill_scope(child, primitive.inputs[0], inner);
  return add_term(k_, streamed(combine, scope, child, kept, reduced));
}

TermId Builder::scan_term(int scope, const Primitive& primitive, const Scan& scan, const Indices& indices) {
  const std::int64_t length = primitive.shape[scan.axis];
  const DimId along = indices[scan.axis].whole(k_, length);
  if (along == kNone && length > 1) throw Refusal{"a scan must be tiled along its own whole axis"};
  const TermId input = term(scope, primitive.inputs[0], indices);
  if (along == kNone) return input;
  return add_term(k_, combined(Term::Kind::kScan, scan.combine, scope, input, dims_of(indices), {along}));
}

/// A window too large for LDM streams its taps, and fetches a part of its halo for each chunk of them.
TermId Builder::window_term(int scope, const Primitive& primitive, const Window& window,
                            const Indices& indices) {
  std::int64_t count = 1;
  for (const WindowAxis& along : window.axes) count *= window.unfolds ? 1 : along.taps;
  const bool streams =
      flow_.regroups && count > kMaxUnrolledTaps && count * lanes_ * kBytesPerTap > flow_.ldm / 2;
  const int loop = streams ? add_loop(scope, false) : kNone;

  const Shape& from = flow_[primitive.inputs[0]].shape;
  Indices inner = indices;
  Indices both = indices;
  Dims taps;
  for (int axis = 0; axis < indices.size(); ++axis) {
    const WindowAxis& along = window.axes[axis];
    DimId tap = kNone;
    if (window.unfolds && axis > 0 && window.axes[axis - 1].taps > 1) {
      inner[axis] = {};
      continue;
    }
    if (window.unfolds && along.taps > 1) {
      tap = indices[axis + 1].whole(k_, along.taps);
      if (tap == kNone || k_.dims[tap].kind != Dim::Kind::kTiled || k_.dims[tap].segment != kNone)
        throw Refusal{"a window's taps must be tiled along their own axis"};
    } else if (along.taps > 1) {
      tap = streams ? add_dim(next_name('t'), along.taps, loop)
                    : add_dim("", along.taps, kNone, Dim::Extent::kWhole);
      taps.push_back(tap);
    }
    if (!window.unfolds) both.push_back(Index::along(tap));
    if (along != WindowAxis{} || from[axis] != primitive.shape[axis])
      inner[axis] = add_halo(from[axis], indices[axis], tap, along);
  }
  const int reader = streams ? add_scope(Scope::Kind::kStream, scope, loop, dims_of(both)) : scope;
  const int child = add_scope(Scope::Kind::kWindow, reader, k_.scopes[reader].loop, dims_of(inner));
  k_.scopes[child].outside = window.outside;
  fill_scope(child, primitive.inputs[0], inner);

  // The buffer does not repeat its input along a dimension that this lacks.
  Dims padded = dims_of(both);
  for (const DimId dim : dims_of(inner)) {
    if (!contains(padded, dim) || contains(k_.terms[k_.scopes[child].result].dims, dim)) continue;
    if (k_.dims[dim].kind != Dim::Kind::kTiled) continue;
    erase(padded, dim);
    erase(k_.scopes[child].dims, dim);
  }
  TermId value = add_term(k_, {.kind = Term::Kind::kPadded, .scope = reader, .dims = padded, .index = child});
  if (primitive.inputs.size() > 1) {
    if (comes_from_member(primitive.inputs[1])) throw Refusal{"a window takes its weights from memory"};
    const TermId weight = term(reader, primitive.inputs[1], both);
    if (window.sparse)
      value = add_map(k_, reader, MapOp::kSelect, {weight, value, add_scalar(k_, reader, -0.0)}, flow_.dtype);
    value = add_map(k_, reader, MapOp::kMul, {value, weight}, flow_.dtype);
  }
  if (taps.empty()) return value;
  if (streams) {
    k_.scopes[reader].result = value;
    return add_term(k_, streamed(window.combine, scope, reader, dims_of(indices), taps));
  }
  const Term::Kind kind = count <= kMaxUnrolledTaps ? Term::Kind::kTaps : Term::Kind::kReduce;
  return add_term(k_, combined(kind, window.combine, scope, value, dims_of(indices), taps));
}

/// A slice of a window's output is a window with another stride and padding, on a slice of its input.
Index Builder::add_halo(std::int64_t size, const Index& output, DimId tap, WindowAxis window) {
  if (output.parts.size() > 1 || (!output.parts.empty() && output.parts[0].step < 0))
    throw Refusal{"a window would run along an axis that is regrouped or reversed"};
  window.pad -= output.offset * window.stride;
  const std::int64_t skipped = std::max<std::int64_t>(0, -window.pad);
  if (skipped >= size) throw Refusal{"the consumer reads only a window's padding"};
  window.pad += skipped;
  const DimId parent = output.parts.empty() ? kNone : output.parts[0].dim;
  if (parent != kNone) window.stride *= output.parts[0].step;
  k_.dims.push_back(
      {.kind = Dim::Kind::kHalo, .size = size - skipped, .parent = parent, .tap = tap, .window = window});
  return {{{static_cast<DimId>(k_.dims.size()) - 1, 1}}, skipped};
}

void Builder::check_reductions() const {
  for (const Term& term : k_.terms) {
    for (const DimId dim : term.reduced) {
      if (k_.dims[dim].segment != kNone) throw Refusal{"a reduction runs across a convolution's groups"};
    }
  }
}

}  // namespace swsim::compiler
