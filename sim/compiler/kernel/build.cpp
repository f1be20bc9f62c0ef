#include "sim/compiler/kernel/build.h"

#include <algorithm>
#include <map>
#include <tuple>

namespace swsim::compiler {
namespace {

/// Registers for loop counters run out beyond this.
constexpr int kMaxLoopDepth = 4;
/// Recomputation in nested scopes can multiply terms; no kernel that large would pay.
constexpr int kMaxTerms = 600;
/// A window with more taps is a loop, not straight-line code.
constexpr int kMaxUnrolledTaps = 27;

struct Refusal {
  std::string reason;
};

Dims present(const Dims& axes) {
  Dims dims;
  std::copy_if(axes.begin(), axes.end(), std::back_inserter(dims), [](DimId dim) { return dim != kNone; });
  return dims;
}

bool broadcasts_to(const Shape& shape, const Shape& whole) {
  return std::equal(shape.begin(), shape.end(), whole.begin(), whole.end(),
                    [](std::int64_t size, std::int64_t full) { return size == 1 || size == full; });
}

class Builder {
 public:
  Builder(const Dataflow& flow, const std::vector<PrimitiveId>& members, int lanes)
      : flow_(flow), members_(members), lanes_(lanes) {}

  Structure run() {
    std::vector<PrimitiveId> outputs;
    for (const PrimitiveId id : members_) {
      const auto& readers = flow_.readers[id];
      const auto inside = std::count_if(readers.begin(), readers.end(), [&](int r) { return is_member(r); });
      if (inside > 0 && flow_.is_cut[id]) throw Refusal{"the user cut it"};
      if (flow_[id].is<Gather>()) throw Refusal{"a gather's addresses come from data, so it runs alone"};
      if (flow_[id].is<Scatter>()) throw Refusal{"a scatter's addresses come from data, so it runs alone"};
      if (inside < readers.size() || flow_.is_result[id]) outputs.push_back(id);
    }
    std::reverse(outputs.begin(), outputs.end());
    std::stable_sort(outputs.begin(), outputs.end(), [&](PrimitiveId a, PrimitiveId b) {
      return element_count(flow_[a].shape) > element_count(flow_[b].shape);
    });
    const Shape& shape = flow_[outputs.at(0)].shape;
    k_.loops.emplace_back();
    Dims axes;
    for (int axis = 0; axis < shape.size(); ++axis) {
      axes.push_back(shape[axis] == 1 ? kNone : add_dim("d" + std::to_string(axis), shape[axis], 0));
    }
    add_scope(Scope::Kind::kOutput, kNone, 0, axes);
    for (const PrimitiveId id : outputs) store(id, axes, shape);
    align_blocked_dims();
    check_reductions();
    return std::move(k_);
  }

 private:
  bool is_member(PrimitiveId id) const { return std::binary_search(members_.begin(), members_.end(), id); }

  bool comes_from_member(PrimitiveId id) const {
    const auto& producers = flow_.producers[id];
    return std::any_of(producers.begin(), producers.end(), [&](PrimitiveId p) { return is_member(p); });
  }

  void store(PrimitiveId id, const Dims& root_axes, const Shape& root_shape) {
    const Shape& shape = flow_[id].shape;
    Dims axes = root_axes;
    const auto known = terms_.lower_bound({0, id, {}});
    if (known != terms_.end() && std::get<0>(known->first) == 0 && std::get<1>(known->first) == id) {
      axes = std::get<2>(known->first);
    } else if (!broadcasts_to(shape, root_shape)) {
      throw Refusal{"another kernel needs it too, and its tiles are not those of the fused kernel's output"};
    }
    const TermId value = term(0, id, axes);
    k_.outputs.push_back({value, Stage::Write::To::kSite, add_site(0, id, axes, true)});
  }

  TermId term(int scope, PrimitiveId id, Dims axes) {
    for (int axis = 0; axis < axes.size(); ++axis) {
      if (flow_[id].shape[axis] == 1) axes[axis] = kNone;
    }
    const std::tuple key{scope, id, axes};
    if (const auto known = terms_.find(key); known != terms_.end()) return known->second;
    const TermId made = make_term(scope, id, axes);
    k_.terms[made].rounds |= flow_[id].rounds;
    terms_[key] = made;
    return made;
  }

  TermId make_term(int scope, PrimitiveId id, const Dims& axes) {
    const Primitive& primitive = flow_[id];
    if (const auto* scalar = primitive.as<Scalar>()) return add({.scope = scope, .value = scalar->value});
    if (!comes_from_member(id)) {
      const int site = add_site(scope, id, axes, false);
      return add({.kind = Term::Kind::kLoad, .scope = scope, .dims = present(axes), .index = site});
    }
    if (primitive.is<Reshape>()) throw Refusal{"a reshape regroups its axes, so the tiles would not line up"};
    if (primitive.is<Concat>()) throw Refusal{"it is only one part of a concatenation"};
    if (const auto* view = primitive.as<View>()) return through_view(scope, primitive, *view, axes);
    if (const auto* map = primitive.as<Map>()) return map_term(scope, primitive, map->op, axes);
    if (const auto* reduce = primitive.as<Reduce>())
      return reduce_term(scope, primitive, reduce->combine, axes);
    if (const auto* window = primitive.as<Window>()) return window_term(scope, primitive, *window, axes);
    if (const auto* product = primitive.as<Contraction>())
      return product_term(scope, primitive, *product, axes);
    const Scan& scan = std::get<Scan>(primitive.kind);
    const TermId input = term(scope, primitive.inputs[0], axes);
    if (axes[scan.axis] == kNone) return input;
    return combined(Term::Kind::kScan, scan.combine, scope, input, present(axes), {axes[scan.axis]});
  }

  TermId through_view(int scope, const Primitive& primitive, const View& view, const Dims& axes) {
    const Shape& from = flow_[primitive.inputs[0]].shape;
    if (!only_relabels(view, from, primitive.shape)) throw Refusal{"the consumer reads only a slice of it"};
    Dims inner(from.size(), kNone);
    for (int axis = 0; axis < axes.size(); ++axis) {
      if (view.axes[axis].input_axis != View::kNone) inner[view.axes[axis].input_axis] = axes[axis];
    }
    return term(scope, primitive.inputs[0], inner);
  }

  TermId map_term(int scope, const Primitive& primitive, MapOp op, const Dims& axes) {
    Few<TermId> inputs;
    for (const PrimitiveId input : primitive.inputs) inputs.push_back(term(scope, input, axes));
    if (op == MapOp::kCopy) return inputs[0];
    const DataType precision = primitive.type == DataType::kF32 ? flow_.dtype : DataType::kF64;
    const Term divisor = k_.terms[inputs.back()];
    if (op == MapOp::kDiv && is_floating(primitive.type) && divisor.kind != Term::Kind::kScalar &&
        divisor.dims.size() < k_.terms[inputs[0]].dims.size() && precision == DataType::kF32) {
      // One division for the whole row. FP64 lanes have the range and the digits to spare.
      inputs[1] = mapped(MapOp::kDiv, scope, {add({.scope = scope, .value = 1}), inputs[1]}, precision);
      const TermId product = mapped(MapOp::kMul, scope, inputs, precision);
      k_.terms[product].is_quotient = true;
      return product;
    }
    return mapped(op, scope, inputs, precision);
  }

  TermId mapped(MapOp op, int scope, const Few<TermId>& inputs, DataType precision) {
    Dims dims;
    for (const TermId input : inputs) {
      for (const DimId dim : k_.terms[input].dims) {
        if (!contains(dims, dim)) dims.push_back(dim);
      }
    }
    return add({Term::Kind::kMap, scope, dims, inputs, op, Combine::kSum, 0, precision});
  }

  TermId combined(Term::Kind kind, Combine combine, int scope, TermId input, const Dims& dims,
                  const Dims& over) {
    return add(
        {.kind = kind, .scope = scope, .dims = dims, .inputs = {input}, .combine = combine, .reduced = over});
  }

  /// If the scope runs over the reduced axes anyway, as a softmax does, they stay in LDM. Otherwise they
  /// stream.
  TermId reduce_term(int scope, const Primitive& primitive, Combine combine, const Dims& axes) {
    const Shape& from = flow_[primitive.inputs[0]].shape;
    Dims inner = axes;
    Dims reduced;
    Few<int> reduced_axes;
    for (int axis = static_cast<int>(from.size()) - 1; axis >= 0; --axis) {
      if (from[axis] == primitive.shape[axis]) continue;
      reduced_axes.insert(reduced_axes.begin(), axis);
      for (const DimId dim : k_.scopes[scope].dims) {
        if (k_.dims[dim].size == from[axis] && !contains(inner, dim) && !contains(reduced, dim))
          inner[axis] = dim;
      }
      if (inner[axis] != kNone) reduced.insert(reduced.begin(), inner[axis]);
    }
    if (reduced.size() == reduced_axes.size()) {
      const TermId input = term(scope, primitive.inputs[0], inner);
      return reduced.empty() ? input
                             : combined(Term::Kind::kReduce, combine, scope, input, present(axes), reduced);
    }
    const int loop = add_loop(scope, false);
    reduced.clear();
    for (const int axis : reduced_axes)
      reduced.push_back(inner[axis] = add_dim(next_name('r'), from[axis], loop));
    const int child = add_scope(Scope::Kind::kStream, scope, loop, inner);
    fill_scope(child, primitive.inputs[0], inner);
    return add({.kind = Term::Kind::kStream,
                .scope = scope,
                .dims = present(axes),
                .combine = combine,
                .index = child,
                .reduced = reduced});
  }

  TermId window_term(int scope, const Primitive& primitive, const Window& window, const Dims& axes) {
    const Shape& from = flow_[primitive.inputs[0]].shape;
    Dims inner = axes;
    Dims tap_axes(axes.size(), kNone);
    std::int64_t taps = 1;
    for (int axis = 0; axis < axes.size(); ++axis) {
      const WindowAxis& along = window.axes[axis];
      if (along == WindowAxis{} && from[axis] == primitive.shape[axis]) continue;
      if (along.taps > 1) tap_axes[axis] = add_dim("", along.taps, kNone, Dim::Extent::kWhole);
      inner[axis] = add_halo(from[axis], axes[axis], tap_axes[axis], along);
      taps *= along.taps;
    }
    const int child = add_scope(Scope::Kind::kWindow, scope, k_.scopes[scope].loop, inner);
    k_.scopes[child].outside = window.outside;
    fill_scope(child, primitive.inputs[0], inner);
    Dims both = axes;
    both.insert(both.end(), tap_axes.begin(), tap_axes.end());
    TermId value = add({.kind = Term::Kind::kPadded, .scope = scope, .dims = present(both), .index = child});
    if (primitive.inputs.size() > 1) {
      if (comes_from_member(primitive.inputs[1])) throw Refusal{"a window takes its weights from memory"};
      value = mapped(MapOp::kMul, scope, {value, term(scope, primitive.inputs[1], both)}, flow_.dtype);
    }
    if (taps == 1) return value;
    const Term::Kind kind = taps <= kMaxUnrolledTaps ? Term::Kind::kTaps : Term::Kind::kReduce;
    return combined(kind, window.combine, scope, value, present(axes), present(tap_axes));
  }

  TermId product_term(int scope, const Primitive& primitive, const Contraction& contraction,
                      const Dims& axes) {
    const int rank = static_cast<int>(axes.size());
    const Shape& weights = flow_[primitive.inputs[1]].shape;
    Dims batch;
    for (int axis = 0; axis < rank; ++axis) {
      if (axis != contraction.channel_axis && weights[axis] > 1) batch.push_back(axes[axis]);
    }
    const auto sibling = std::find_if(shared_.begin(), shared_.end(), [&](const Shared& other) {
      const Product& product = k_.products[other.product];
      return product.scope == scope && other.axes == axes && product.batch == batch &&
             other.left == primitive.inputs[0] && other.contraction->axes == contraction.axes &&
             other.contraction->groups == contraction.groups &&
             other.contraction->channel_axis == contraction.channel_axis;
    });
    const Shared shared = sibling != shared_.end() ? *sibling : add_product(scope, primitive, axes, batch);
    const Product product = k_.products[shared.product];
    Dims right_dims = batch;
    right_dims.insert(right_dims.end(), product.taps.begin(), product.taps.end());
    right_dims.push_back(product.twin);
    right_dims.push_back(product.columns);
    const int right = add_scope(Scope::Kind::kRight, scope, product.loop, right_dims);
    fill_scope(right, primitive.inputs[1], shared.right_axes);
    prepare_right_operand(right, primitive, product.twin);
    const TermId result =
        add({.kind = Term::Kind::kProduct, .scope = scope, .dims = present(axes), .index = shared.product});
    k_.products[shared.product].branches.push_back({right, result});
    return result;
  }

  struct Shared {
    int product;
    PrimitiveId left;
    const Contraction* contraction;
    Dims axes;
    Dims right_axes;
  };

  Shared add_product(int scope, const Primitive& primitive, const Dims& axes, const Dims& batch) {
    const Contraction& contraction = std::get<Contraction>(primitive.kind);
    const int channels = contraction.channel_axis;
    const Shape& from = flow_[primitive.inputs[0]].shape;
    Product product{.scope = scope, .loop = add_loop(scope, true), .batch = batch, .columns = axes[channels]};
    product.depth = add_dim(next_name('k'), from[channels] / contraction.groups, product.loop);
    product.twin = add_dim("", k_.dims[product.depth].size, product.loop);
    k_.dims[product.twin].kind = Dim::Kind::kTwin;
    k_.dims[product.twin].parent = product.depth;
    if (contraction.groups > 1) split_into_groups(product, contraction.groups);
    Dims left_axes = axes;
    Dims right_axes = axes;
    left_axes[channels] = product.depth;
    for (int axis = 0; axis < axes.size(); ++axis) {
      const WindowAxis& along = contraction.axes[axis];
      const DimId tap =
          along.taps > 1 ? add_dim(next_name('t'), along.taps, product.loop, Dim::Extent::kDivisor) : kNone;
      right_axes.push_back(axis == channels ? product.twin : tap);
      if (tap != kNone) product.taps.push_back(tap);
      if (axis == channels || contains(batch, axes[axis])) continue;
      if (axes[axis] != kNone) product.rows.push_back(axes[axis]);
      if (along != WindowAxis{} || from[axis] != primitive.shape[axis]) {
        left_axes[axis] = add_halo(from[axis], axes[axis], tap, along);
      }
    }
    for (const DimId dim : batch) {
      if (k_.dims[dim].kind != Dim::Kind::kTiled)
        throw Refusal{"a window runs across separate matrix products"};
      k_.dims[dim].extent = Dim::Extent::kOne;
    }
    Dims left_dims = left_axes;
    std::rotate(left_dims.begin() + channels, left_dims.begin() + channels + 1, left_dims.end());
    product.left = add_scope(Scope::Kind::kLeft, scope, product.loop, left_dims);
    fill_scope(product.left, primitive.inputs[0], left_axes);
    k_.products.push_back(product);
    const int index = static_cast<int>(k_.products.size()) - 1;
    return shared_.emplace_back(Shared{index, primitive.inputs[0], &contraction, axes, right_axes});
  }

  /// No tile may straddle two groups, so the group becomes a dimension of its own.
  void split_into_groups(const Product& product, std::int64_t groups) {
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

  void prepare_right_operand(int scope, const Primitive& contraction, DimId twin) {
    for (const Term& term : k_.terms) {
      if (term.scope == scope && term.kind != Term::Kind::kScalar && term.kind != Term::Kind::kLoad &&
          term.kind != Term::Kind::kMap) {
        throw Refusal{"only element-wise work can precede a contraction's second operand"};
      }
    }
    const Term& result = k_.terms[k_.scopes[scope].result];
    if (result.kind != Term::Kind::kLoad) return;
    // A graph input that serves as weights is packed like them, unless another node rearranges it first.
    PrimitiveId source = contraction.inputs[1];
    while (flow_.is_view(source) && flow_[source].node == contraction.node) source = flow_[source].inputs[0];
    Site& site = k_.sites[result.index];
    site.packed = site.packed || flow_[source].is<Source>();
    if (site.packed && contains(site.axes, twin)) site.zero_overlap = twin;
  }

  void align_blocked_dims() {
    for (const Site& site : k_.sites) {
      if (site.packed || site.layout.blocked == Layout::kPlain) continue;
      DimId dim = site.axes[site.layout.blocked];
      if (k_.dims[dim].kind == Dim::Kind::kTwin) dim = k_.dims[dim].parent;
      if (k_.dims[dim].size % lanes_ != 0 || k_.dims[dim].extent == Dim::Extent::kOne) {
        throw Refusal{"its tiles would split the channel blocks of a tensor in memory"};
      }
      k_.dims[dim].alignment = lanes_;
    }
  }

  void check_reductions() const {
    for (const Term& term : k_.terms) {
      for (const DimId dim : term.reduced) {
        if (k_.dims[dim].segment != kNone) throw Refusal{"a reduction runs across a convolution's groups"};
      }
    }
  }

  void fill_scope(int scope, PrimitiveId id, const Dims& axes) {
    const TermId result = term(scope, id, axes);
    k_.scopes[scope].result = result;
  }

  TermId add(Term term) {
    if (k_.terms.size() >= kMaxTerms) throw Refusal{"the kernel would be too large"};
    k_.terms.push_back(std::move(term));
    return static_cast<TermId>(k_.terms.size()) - 1;
  }

  int add_site(int scope, PrimitiveId id, const Dims& axes, bool store) {
    Site site{id, scope, axes, flow_.places[id].layout, flow_.element(id), store, flow_[id].constant};
    for (int axis = 0; axis < axes.size(); ++axis) {
      if (flow_[id].shape[axis] == 1) site.axes[axis] = kNone;
    }
    site.dims = present(site.axes);
    k_.sites.push_back(std::move(site));
    return static_cast<int>(k_.sites.size()) - 1;
  }

  DimId add_dim(const std::string& name, std::int64_t size, int loop,
                Dim::Extent extent = Dim::Extent::kAny) {
    k_.dims.push_back({.name = name, .size = size, .loop = loop, .extent = extent});
    return static_cast<DimId>(k_.dims.size()) - 1;
  }

  DimId add_halo(std::int64_t size, DimId parent, DimId tap, const WindowAxis& window) {
    k_.dims.push_back(
        {.kind = Dim::Kind::kHalo, .size = size, .parent = parent, .tap = tap, .window = window});
    return static_cast<DimId>(k_.dims.size()) - 1;
  }

  int add_loop(int scope, bool is_product) {
    int depth = 1;
    for (int loop = k_.scopes[scope].loop; loop != kNone; loop = k_.loops[loop].parent) ++depth;
    if (depth > kMaxLoopDepth) throw Refusal{"too many sums would be nested"};
    k_.loops.push_back({.parent = k_.scopes[scope].loop, .is_product = is_product});
    return static_cast<int>(k_.loops.size()) - 1;
  }

  int add_scope(Scope::Kind kind, int parent, int loop, const Dims& axes) {
    k_.scopes.push_back({.kind = kind, .parent = parent, .loop = loop, .dims = present(axes)});
    return static_cast<int>(k_.scopes.size()) - 1;
  }

  std::string next_name(char letter) { return letter + std::to_string(names_[letter]++); }

  const Dataflow& flow_;
  const std::vector<PrimitiveId>& members_;
  int lanes_;
  Structure k_;
  std::map<std::tuple<int, PrimitiveId, Dims>, TermId> terms_;
  std::vector<Shared> shared_;
  std::map<char, int> names_;
};

}  // namespace

std::optional<Structure> build_structure(const Dataflow& flow, const std::vector<PrimitiveId>& members,
                                         int lanes, std::string& refusal) {
  try {
    return Builder(flow, members, lanes).run();
  } catch (const Refusal& refused) {
    refusal = refused.reason;
    return std::nullopt;
  }
}

}  // namespace swsim::compiler
