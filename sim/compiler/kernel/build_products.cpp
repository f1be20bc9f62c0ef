// Contractions. Those with the same left operand and the same tiles become branches of one product.
#include <algorithm>

#include "sim/compiler/kernel/builder.h"

namespace swsim::compiler {

TermId Builder::product_term(int scope, const Primitive& primitive, const Indices& indices) {
  const Contraction& contraction = std::get<Contraction>(primitive.kind);
  const Index& channels = indices[contraction.channel_axis];
  if (contraction.groups > 1 && channels.whole(k_, primitive.shape[contraction.channel_axis]) == kNone)
    throw Refusal{"a grouped convolution must be tiled along its own groups"};
  const DimId columns = choose_columns(channels);
  Dims outer_columns = dims_of({channels});
  erase(outer_columns, columns);
  Indices rows = indices;
  rows[contraction.channel_axis] = {};

  const auto is_sibling = [&](const Shared& other) {
    const Product& product = k_.products[other.product];
    const Contraction& its = std::get<Contraction>(other.primitive->kind);
    const Shape& weights = flow_[primitive.inputs[1]].shape;
    const Shape& its_weights = flow_[other.primitive->inputs[1]].shape;
    const auto alike = [](std::int64_t a, std::int64_t b) { return (a > 1) == (b > 1); };
    return product.scope == scope && other.rows == rows && product.columns == columns &&
           product.outer_columns == outer_columns && other.primitive->inputs[0] == primitive.inputs[0] &&
           its.axes == contraction.axes && its.groups == contraction.groups &&
           its.channel_axis == contraction.channel_axis && std::ranges::equal(weights, its_weights, alike);
  };
  const auto sibling = std::ranges::find_if(shared_, is_sibling);
  const Shared shared = sibling != shared_.end() ? *sibling : add_product(scope, primitive, indices, columns);
  k_.products[shared.product].outer_columns = outer_columns;
  const Product product = k_.products[shared.product];

  Dims dims = product.batch;
  dims.insert(dims.end(), outer_columns.begin(), outer_columns.end());
  dims.insert(dims.end(), product.taps.begin(), product.taps.end());
  dims.push_back(product.twin);
  if (columns != kNone) dims.push_back(columns);
  const int right = add_scope(Scope::Kind::kRight, scope, product.loop, dims);
  Indices both = indices;
  both.insert(both.end(), shared.taps.begin(), shared.taps.end());
  fill_scope(right, primitive.inputs[1], both);
  prepare_right_operand(right, primitive, product.twin);
  const TermId sum = add_term(
      k_, {.kind = Term::Kind::kProduct, .scope = scope, .dims = dims_of(indices), .index = shared.product});
  k_.products[shared.product].branches.push_back({right, sum});
  return shared.running ? shared.running->finish(sum) : sum;
}

/// The part of the output channels that the lanes run along. Where the innermost is too short for that, as
/// the phases of a transposed convolution are, each of its indices gets a branch.
DimId Builder::choose_columns(const Index& channels) {
  if (channels.parts.empty()) return kNone;
  // RoPE pairs each half with the other. Unrolled, both orders need the same two products.
  for (const Index::Part& part : channels.parts) {
    if (part.step < 0 && channels.parts.size() > 1 && k_.dims[part.dim].size == 2) try_to_unroll(part.dim, 1);
  }
  const auto size_of = [&](const Index::Part& part) { return k_.dims[part.dim].size; };
  const Index::Part& innermost = channels.parts.back();
  const Index::Part& longest = *std::ranges::max_element(channels.parts, {}, size_of);
  if (size_of(innermost) >= std::min<std::int64_t>(2 * lanes_, size_of(longest))) return innermost.dim;
  constexpr int kMostBranches = 4;
  if (pieces() == 1 && size_of(innermost) <= kMostBranches) try_to_unroll(innermost.dim, 1);
  return longest.dim;
}

Builder::Shared& Builder::add_product(int scope, const Primitive& primitive, const Indices& indices,
                                      DimId columns) {
  const Contraction& contraction = std::get<Contraction>(primitive.kind);
  const int channels = contraction.channel_axis;
  const Shape& from = flow_[primitive.inputs[0]].shape;
  const Shape& weights = flow_[primitive.inputs[1]].shape;
  Product product{.scope = scope, .loop = add_loop(scope, true), .columns = columns};
  product.depth = add_dim(next_name('k'), from[channels] / contraction.groups, product.loop);
  product.twin = add_dim("", k_.dims[product.depth].size, product.loop);
  k_.dims[product.twin].kind = Dim::Kind::kTwin;
  k_.dims[product.twin].parent = product.depth;
  if (contraction.groups > 1) split_into_groups(product, contraction.groups);

  Shared shared{.primitive = &primitive, .rows = indices};
  shared.rows[channels] = {};
  Indices left = shared.rows;
  for (int axis = 0; axis < indices.size(); ++axis) {
    const WindowAxis& along = contraction.axes[axis];
    const DimId tap =
        along.taps > 1 ? add_dim(next_name('t'), along.taps, product.loop, Dim::Extent::kDivisor) : kNone;
    shared.taps.push_back(Index::along(axis == channels ? product.twin : tap));
    if (tap != kNone) product.taps.push_back(tap);
    if (axis == channels) continue;
    for (const Index::Part& part : indices[axis].parts) {
      product.rows.push_back(part.dim);
      if (weights[axis] > 1) product.batch.push_back(part.dim);
    }
    if (weights[axis] == 1 && (along != WindowAxis{} || from[axis] != primitive.shape[axis]))
      left[axis] = add_halo(from[axis], indices[axis], tap, along);
  }
  Dims left_dims = dims_of(left);
  left_dims.push_back(product.depth);
  left[channels] = Index::along(product.depth);
  product.left = add_scope(Scope::Kind::kLeft, scope, product.loop, left_dims);
  fill_scope(product.left, primitive.inputs[0], left);
  shared.product = static_cast<int>(k_.products.size());
  k_.products.push_back(product);
  shared.running = RunningSums::of(k_, shared.product, edges_, flow_.dtype);
  return shared_.emplace_back(std::move(shared));
}

/// No tile may straddle two groups, so the group becomes a dimension of its own.
void Builder::split_into_groups(const Product& product, std::int64_t groups) {
  const DimId columns = product.columns;
  if (k_.dims[columns].loop != 0) throw Refusal{"a grouped convolution must be tiled along its own groups"};
  if (k_.dims[columns].segment == kNone) {
    const DimId segment = add_dim("", groups, 0, Dim::Extent::kOne);
    k_.dims[columns].segment = segment;
    k_.dims[columns].size /= groups;
  }
  const DimId segment = k_.dims[columns].segment;
  if (k_.dims[segment].size != groups) throw Refusal{"the convolutions have different groups"};
  k_.dims[product.depth].segment = segment;
}

void Builder::prepare_right_operand(int scope, const Primitive& contraction, DimId twin) {
  for (const Term& term : k_.terms) {
    if (term.scope == scope && term.kind != Term::Kind::kScalar && term.kind != Term::Kind::kLoad &&
        term.kind != Term::Kind::kMap && term.kind != Term::Kind::kPosition) {
      throw Refusal{"only element-wise work can precede a contraction's second operand"};
    }
  }
  const Term& result = k_.terms[k_.scopes[scope].result];
  if (result.kind != Term::Kind::kLoad) return;
  // A graph input that serves as weights is packed like them, unless another node rearranges it first.
  PrimitiveId source = contraction.inputs[1];
  while (flow_.is_view(source) && flow_[source].node == contraction.node) source = flow_[source].inputs[0];
  Site& site = k_.sites[result.index];
  site.packed = site.packed || (flow_[source].is<Source>() && flow_[source].as<Source>()->packable);
  if (site.packed && contains(site.dims, twin)) site.zero_overlap = twin;
}

/// Where the right operand only repeats itself, as keys do for a group of query heads, the products share it.
void Builder::settle_batch(Product& product) {
  for (const DimId dim : Dims(product.batch)) {
    const auto varies = [&](const Product::Branch& branch) {
      return contains(k_.terms[k_.scopes[branch.right].result].dims, dim);
    };
    const bool separate = std::ranges::any_of(product.branches, varies);
    erase(separate ? product.rows : product.batch, dim);
    if (separate) continue;
    for (const Product::Branch& branch : product.branches) erase(k_.scopes[branch.right].dims, dim);
  }
  erase(product.rows, k_.sequence);
  Dims& left = k_.scopes[product.left].dims;
  std::stable_partition(left.begin(), left.end(), [&](DimId dim) { return contains(product.batch, dim); });
  for (const Dims* dims : {&product.batch, &product.outer_columns}) {
    for (const DimId id : *dims) {
      Dim& dim = k_.dims[id];
      if (dim.kind != Dim::Kind::kTiled) throw Refusal{"a window runs across separate matrix products"};
      // Products that are summed afterwards, as Winograd's are, can share the tile that their operands come
      // from.
      const bool summed = dims == &product.batch && dim.loop != 0 && !k_.loops[dim.loop].is_product;
      dim.extent = summed && dim.extent != Dim::Extent::kOne ? Dim::Extent::kDivisor : Dim::Extent::kOne;
    }
  }
}

}  // namespace swsim::compiler
