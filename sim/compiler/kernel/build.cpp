#include "sim/compiler/kernel/build.h"

#include <algorithm>

#include "sim/compiler/kernel/builder.h"

namespace swsim::compiler {
namespace {

/// Registers for loop counters run out beyond this.
constexpr int kMaxLoopDepth = 4;
constexpr const char* kSplitsBlocks = "its tiles would split the channel blocks of a tensor in memory";

bool broadcasts_to(const Shape& shape, const Shape& whole) {
  return std::equal(shape.begin(), shape.end(), whole.begin(), whole.end(),
                    [](std::int64_t size, std::int64_t full) { return size == 1 || size == full; });
}

Indices without_unit_axes(Indices indices, const Shape& shape) {
  for (int axis = 0; axis < indices.size(); ++axis) {
    if (shape[axis] == 1) indices[axis] = {};
  }
  return indices;
}

}  // namespace

Structure Builder::run() {
  const std::vector<PrimitiveId> stored = outputs();
  const Shape& shape = flow_[stored.at(0)].shape;
  k_.loops.emplace_back();
  names_['d'] = static_cast<int>(shape.size());
  Indices root;
  for (int axis = 0; axis < shape.size(); ++axis) root.push_back(add_axis({stored[0], axis}, shape[axis], 0));
  add_scope(Scope::Kind::kOutput, kNone, 0, dims_of(in_piece(root, 0)));
  for (const PrimitiveId id : stored) store(id, root, shape);
  for (Product& product : k_.products) settle_batch(product);
  align_blocked_dims();
  check_reductions();
  take_in_slack();
  return std::move(k_);
}

bool Builder::is_member(PrimitiveId id) const {
  return std::ranges::binary_search(members_, id);
}

bool Builder::comes_from_member(PrimitiveId id) const {
  return std::ranges::any_of(flow_.producers[id], [&](PrimitiveId producer) { return is_member(producer); });
}

/// Largest first: the kernel's tiles are its.
std::vector<PrimitiveId> Builder::outputs() const {
  std::vector<PrimitiveId> outputs;
  for (const PrimitiveId id : members_) {
    const auto& readers = flow_.readers[id];
    const auto inside = std::ranges::count_if(readers, [&](PrimitiveId reader) { return is_member(reader); });
    if (inside > 0 && flow_.is_cut[id]) throw Refusal{"the user cut it"};
    if (flow_[id].is<Gather>()) throw Refusal{"a gather's addresses come from data, so it runs alone"};
    if (flow_[id].is<Scatter>()) throw Refusal{"a scatter's addresses come from data, so it runs alone"};
    if (inside < readers.size() || flow_.is_result[id]) outputs.push_back(id);
  }
  std::ranges::reverse(outputs);
  std::ranges::stable_sort(outputs, std::greater{},
                           [&](PrimitiveId id) { return element_count(flow_[id].shape); });
  return outputs;
}

void Builder::store(PrimitiveId id, const Indices& root, const Shape& root_shape) {
  const Shape& shape = flow_[id].shape;
  const auto covers = [&](const Index& index, std::int64_t size) { return index.covers(k_, size); };
  std::optional<Indices> indices;
  for (auto known = terms_.lower_bound({0, id, {}}); !indices && known != terms_.end(); ++known) {
    const auto& [scope, primitive, seen] = known->first;
    if (scope != 0 || primitive != id) break;
    if (std::ranges::equal(seen, shape, covers)) indices = seen;
  }
  if (!indices && !broadcasts_to(shape, root_shape))
    throw Refusal{"another kernel needs it too, and its tiles are not those of the fused kernel's output"};
  if (!indices) indices = without_unit_axes(root, shape);
  const Dims dims = dims_of(*indices);
  const std::size_t first = k_.outputs.size();
  for (int piece = 0; piece < pieces(); ++piece) {
    const auto repeats = [&](DimId dim) { return !contains(dims, dim) && k_.index_in_piece(dim, piece) > 0; };
    if (std::ranges::any_of(k_.unrolled, repeats)) continue;
    piece_ = piece;
    k_.outputs.push_back({term(0, id, *indices), Stage::Write::To::kSite, kNone, piece});
  }
  const int site = add_site(0, id, *indices, true);
  for (std::size_t i = first; i < k_.outputs.size(); ++i) k_.outputs[i].index = site;
}

int Builder::pieces() const {
  std::int64_t count = 1;
  for (const DimId dim : k_.unrolled) count *= k_.dims[dim].size;
  return static_cast<int>(count);
}

Indices Builder::in_piece(Indices indices, int piece) const {
  for (Index& index : indices) {
    for (const DimId dim : k_.unrolled) {
      const auto part = std::ranges::find(index.parts, dim, &Index::Part::dim);
      if (part == index.parts.end()) continue;
      index.offset += part->step * k_.index_in_piece(dim, piece);
      index.parts.erase(part);
    }
  }
  return indices;
}

TermId Builder::term(int scope, PrimitiveId id, Indices indices) {
  indices = without_unit_axes(std::move(indices), flow_[id].shape);
  const std::tuple key{scope, id, in_piece(indices, piece_)};
  if (const auto known = terms_.find(key); known != terms_.end()) return known->second;
  // Unrolled dimensions stay in the indices as long as they can, so that the pieces share their DMA.
  const bool passes_on = !comes_from_member(id) || flow_[id].is<Map>() || flow_[id].is<View>();
  const TermId made = make_term(scope, id, passes_on ? indices : std::get<Indices>(key));
  k_.terms[made].rounds |= flow_[id].rounds;
  return terms_[key] = made;
}

TermId Builder::make_term(int scope, PrimitiveId id, const Indices& indices) {
  const Primitive& primitive = flow_[id];
  if (const auto* scalar = primitive.as<Scalar>()) return add_scalar(k_, scope, scalar->value);
  if (!comes_from_member(id)) return load_term(scope, id, indices);
  if (const auto* view = primitive.as<View>())
    return term(scope, primitive.inputs[0], before_view(*view, indices));
  if (primitive.is<Reshape>()) return reshape_term(scope, primitive, indices);
  if (primitive.is<Concat>()) return concat_term(scope, primitive, indices);
  if (const auto* map = primitive.as<Map>()) return map_term(scope, primitive, map->op, indices);
  if (const auto* reduce = primitive.as<Reduce>()) return reduce_term(scope, id, reduce->combine, indices);
  if (const auto* window = primitive.as<Window>()) return window_term(scope, primitive, *window, indices);
  if (primitive.is<Contraction>()) return product_term(scope, primitive, indices);
  if (primitive.is<Recurrence>()) return recurrence_term(scope, primitive, indices);
  if (primitive.is<State>()) return state_term(scope, id, indices);
  return scan_term(scope, primitive, std::get<Scan>(primitive.kind), indices);
}

TermId Builder::load_term(int scope, PrimitiveId id, const Indices& indices) {
  if (const auto band = band_term(scope, id, in_piece(indices, piece_))) return *band;
  const auto [site, is_new] = loads_.try_emplace({scope, id, indices});
  if (is_new) site->second = add_site(scope, id, indices, false);
  Dims dims = k_.sites[site->second].dims;
  for (const DimId dim : k_.unrolled) erase(dims, dim);
  return add_term(
      k_, {.kind = Term::Kind::kLoad, .scope = scope, .dims = dims, .index = site->second, .piece = piece_});
}

TermId Builder::map_term(int scope, const Primitive& primitive, MapOp op, const Indices& indices) {
  Few<TermId> inputs;
  for (const PrimitiveId input : primitive.inputs) inputs.push_back(term(scope, input, indices));
  if (op == MapOp::kCopy) return inputs[0];
  const DataType precision = primitive.type == DataType::kF32 ? flow_.dtype : DataType::kF64;
  const Term divisor = k_.terms[inputs.back()];
  if (op == MapOp::kDiv && is_floating(primitive.type) && divisor.kind != Term::Kind::kScalar &&
      divisor.dims.size() < k_.terms[inputs[0]].dims.size() && precision == DataType::kF32) {
    // One division for the whole row. FP64 lanes have the range and the digits to spare.
    inputs[1] = add_map(k_, scope, MapOp::kDiv, {add_scalar(k_, scope, 1), inputs[1]}, precision);
    const TermId product = add_map(k_, scope, MapOp::kMul, inputs, precision);
    k_.terms[product].is_quotient = true;
    return product;
  }
  return add_map(k_, scope, op, inputs, precision);
}

void Builder::align_blocked_dims() {
  for (const Site& site : k_.sites) {
    if (site.packed || site.layout.blocked == Layout::kPlain) continue;
    DimId dim = site.dims[site.layout.blocked];
    if (k_.dims[dim].kind == Dim::Kind::kTwin) dim = k_.dims[dim].parent;
    if (k_.dims[dim].size % lanes_ != 0 || k_.dims[dim].extent == Dim::Extent::kOne ||
        k_.dims[dim].extent == Dim::Extent::kDivisor) {
      throw Refusal{kSplitsBlocks};
    }
    k_.dims[dim].alignment = lanes_;
  }
}

/// Where every tensor has padding at the end of a dimension and nothing depends on its size, the kernel works
/// on the padding too. Then no tile has to step back off a transaction's start.
void Builder::take_in_slack() {
  for (const DimId dim : k_.scopes[0].dims) {
    std::set<std::int64_t> slacks;
    for (const Site& site : k_.sites) {
      if (contains(site.dims, dim)) slacks.insert(site.row == dim && !site.packed ? site.slack : 0);
    }
    const auto reduces = [&](const Term& term) { return contains(term.reduced, dim); };
    if (slacks.size() != 1 || *slacks.begin() == 0 || !k_.products.empty() ||
        std::ranges::any_of(k_.terms, reduces) || std::ranges::count(k_.dims, dim, &Dim::parent) > 0) {
      continue;
    }
    k_.dims[dim].size += *slacks.begin();
    for (Site& site : k_.sites) site.slack = site.row == dim ? 0 : site.slack;
  }
}

void Builder::fill_scope(int scope, PrimitiveId id, const Indices& indices) {
  const TermId result = term(scope, id, indices);
  k_.scopes[scope].result = result;
}

int Builder::add_site(int scope, PrimitiveId id, const Indices& indices, bool store) {
  const Place& place = flow_.places[id];
  // What a view repeats is fetched once.
  Indices varying = indices;
  for (int axis = 0; axis < varying.size(); ++axis) {
    if (place.layout.strides[axis] == 0) varying[axis] = {};
  }
  const auto layout = layout_along_dims(place.layout, varying);
  const auto source = layout_along_dims(dense_layout(flow_[id].shape), varying);
  if (!layout || !source) throw Refusal{kSplitsBlocks};
  Site site{id, scope, dims_of(varying), *layout, flow_.element(id), store, flow_[id].constant};
  site.source = *source;
  if (const std::int64_t slack = flow_.places[place.owner].slack; slack > 0) {
    for (int axis = 0; axis < site.dims.size(); ++axis) {
      if (site.layout.strides[axis] != 1 || k_.dims[site.dims[axis]].size != flow_[place.owner].shape.back())
        continue;
      site.row = site.dims[axis];
      site.slack = slack;
    }
  }
  k_.sites.push_back(std::move(site));
  return static_cast<int>(k_.sites.size()) - 1;
}

DimId Builder::add_dim(const std::string& name, std::int64_t size, int loop, Dim::Extent extent) {
  k_.dims.push_back({.name = name, .size = size, .loop = loop, .extent = extent});
  return static_cast<DimId>(k_.dims.size()) - 1;
}

int Builder::add_loop(int scope, bool is_product) {
  int depth = 1;
  for (int loop = k_.scopes[scope].loop; loop != kNone; loop = k_.loops[loop].parent) ++depth;
  if (depth > kMaxLoopDepth) throw Refusal{"too many sums would be nested"};
  k_.loops.push_back({.parent = k_.scopes[scope].loop, .is_product = is_product});
  return static_cast<int>(k_.loops.size()) - 1;
}

int Builder::add_scope(Scope::Kind kind, int parent, int loop, const Dims& dims) {
  k_.scopes.push_back({.kind = kind, .parent = parent, .loop = loop, .dims = dims});
  return static_cast<int>(k_.scopes.size()) - 1;
}

std::optional<Structure> build_structure(const Dataflow& flow, const std::vector<PrimitiveId>& members,
                                         int lanes, std::string& refusal) {
  for (Regrouping regrouping;;) {
    try {
      return Builder(flow, members, lanes, regrouping).run();
    } catch (const Regrouping::Restart&) {
      continue;
    } catch (const Refusal& refused) {
      refusal = refused.reason;
      return std::nullopt;
    }
  }
}

}  // namespace swsim::compiler
