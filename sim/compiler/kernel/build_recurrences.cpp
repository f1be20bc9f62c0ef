// Recurrences. The steps become the innermost digit of the outermost loop, and a state stays in the buffer in
// which the step before left it. A product reads it there too, as its result is spread over the mesh just as
// its left operand must be.
#include "sim/compiler/kernel/builder.h"

namespace swsim::compiler {
namespace {

constexpr const char* kOwnTiles = "a recurrence must be tiled like the kernel's output";

}  // namespace

TermId Builder::recurrence_term(int scope, const Primitive& primitive, const Indices& indices) {
  for (int axis = 0; axis < indices.size(); ++axis) {
    if (primitive.shape[axis] > 1 && indices[axis].whole(k_, primitive.shape[axis]) == kNone)
      throw Refusal{kOwnTiles};
  }
  const DimId steps = indices[0].parts[0].dim;
  const bool backwards = std::get<Recurrence>(primitive.kind).backwards;
  const bool agrees = k_.sequence == kNone || (k_.sequence == steps && k_.backwards == backwards);
  if (scope != 0 || recurrence_ || !agrees) throw Refusal{kOwnTiles};
  k_.sequence = steps;
  k_.backwards = backwards;
  k_.dims[steps].extent = Dim::Extent::kOne;

  recurrence_ = indices;
  Few<TermId> states;
  for (int i = 0; i < primitive.inputs.size(); i += 2)
    states.push_back(term(0, primitive.inputs[i + 1], indices));
  recurrence_.reset();
  for (int i = 0; i < states.size(); ++i) {
    k_.terms[states[i]].buffered = true;
    for (const auto& [state, previous] : previous_) {
      if (state == primitive.inputs[2 * i]) k_.terms[previous].index = states[i];
    }
  }
  return states[0];
}

TermId Builder::state_term(int scope, PrimitiveId id, const Indices& indices) {
  const DimId units = indices.back().whole(k_, flow_[id].shape.back());
  if (!recurrence_ || units == kNone || !std::equal(indices.begin(), indices.end() - 1, recurrence_->begin()))
    throw Refusal{kOwnTiles};
  const DimId own = recurrence_->back().parts[0].dim;
  if (units != own) {
    if (k_.dims[units].kind != Dim::Kind::kTiled || !k_.loops[k_.dims[units].loop].is_product)
      throw Refusal{kOwnTiles};
    k_.dims[units].follows = own;
    k_.dims[units].name.clear();
  }
  const TermId previous =
      add_term(k_, {.kind = Term::Kind::kPrevious, .scope = scope, .dims = dims_of(indices)});
  previous_.emplace_back(id, previous);
  const TermId step = add_term(k_, {.kind = Term::Kind::kPosition, .scope = scope, .dims = {k_.sequence}});
  const double first = k_.backwards ? static_cast<double>(k_.dims[k_.sequence].size - 1) : 0;
  const TermId since = add_map(k_, scope, MapOp::kSub, {step, add_scalar(k_, scope, first)}, DataType::kF64);
  const TermId state = add_map(k_, scope, MapOp::kSelect,
                               {since, previous, term(scope, flow_[id].inputs[0], indices)}, DataType::kF64);
  // It is taken before this step overwrites it.
  k_.terms[state].buffered = scope == 0;
  return state;
}

}  // namespace swsim::compiler
