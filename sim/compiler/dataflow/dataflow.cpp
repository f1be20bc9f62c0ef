#include "sim/compiler/dataflow/dataflow.h"

#include <algorithm>
#include <stdexcept>

#include "sim/compiler/dataflow/blocking.h"
#include "sim/compiler/dataflow/copies.h"

namespace swsim::compiler {
namespace {

/// Gives every tensor its place, and turns the copies that this makes needless into views.
class Placer {
 public:
  Placer(Dataflow& flow, const Graph& graph, const Config& config, const DataflowOptions& options)
      : flow_(flow), config_(config), options_(options), users_(flow.size()), settled_(flow.size()) {
    const std::vector<bool> blocked =
        choose_blocked(flow.graph, options.blocks ? config.cpe.vector_lanes : 1, options.regroups);
    for (PrimitiveId id = 0; id < flow.size(); ++id) {
      const int axis = blocked[id] ? kChannelAxis : Layout::kPlain;
      flow.places.push_back({id, dense_layout(flow[id].shape, axis, config.cpe.vector_lanes)});
      for (const PrimitiveId input : flow[id].inputs) users_[input].push_back(id);
    }
    for (const ValueId output : graph.outputs) mark(outputs_, output);
    for (const ValueId cut : options.cuts) mark(cuts_, cut);
  }

  void run() {
    for (PrimitiveId id = 0; id < flow_.size() && options_.regroups; ++id) pad_rows(id);
    for (PrimitiveId id = flow_.size() - 1; id >= 0; --id) {
      if (flow_[id].is<Concat>() && !flow_[id].constant) place_parts(id);
    }
    for (PrimitiveId id = 0; id < flow_.size(); ++id) {
      if (flow_.is_copy(id) && can_fold_into_readers(id)) make_view(id);
      if (!flow_.is_view(id)) continue;
      const Place& input = flow_.places[flow_[id].inputs[0]];
      const auto layout = layout_through(id, input.layout);
      if (!layout) throw std::logic_error("a view does not suit the layout that was chosen for its input");
      flow_.places[id] = {input.owner, *layout};
    }
  }

 private:
  void mark(std::set<PrimitiveId>& marked, ValueId value) const {
    if (const PrimitiveId id = flow_.graph.of_value[value]; id >= 0) marked.insert(flow_.viewed(id));
  }

  /// Rows that fall a little short of whole transactions are padded, or each would straddle one more.
  void pad_rows(PrimitiveId id) {
    constexpr int kLeastRowPerSlack = 16;
    const Primitive& primitive = flow_[id];
    Place& place = flow_.places[id];
    if (primitive.constant || flow_.is_view(id) || primitive.is_indexed() || primitive.shape.empty() ||
        place.layout.blocked != Layout::kPlain) {
      return;
    }
    Shape padded = primitive.shape;
    padded.back() =
        round_up(padded.back(), std::max<Bytes>(1, config_.dma.transaction / bytes_of(flow_.element(id))));
    const std::int64_t slack = padded.back() - primitive.shape.back();
    const Layout layout = dense_layout(padded, Layout::kPlain, place.layout.lanes);
    if (slack > 0 && slack * kLeastRowPerSlack <= primitive.shape.back() && suits_users(id, layout))
      place = {id, layout, slack};
  }

  void place_parts(PrimitiveId id) {
    const auto is_new = [&](PrimitiveId part) {
      return flow_.is_computed(flow_.viewed(flow_[part].inputs[0]));
    };
    // The host puts what it is given where it belongs, so that a cache is appended to in place.
    const bool appends = options_.regroups && std::ranges::any_of(flow_[id].inputs, is_new);
    const int axis = std::get<Concat>(flow_[id].kind).axis;
    const Place whole = flow_.places[id];
    std::int64_t start = 0;
    for (const PrimitiveId part : flow_[id].inputs) {
      Place place = whole;
      place.layout.offset += whole.layout.along(axis, start);
      start += flow_[part].shape[axis];
      flow_.places[part] = place;
      settled_[part] = true;
      const PrimitiveId source = stored_tensor(flow_[part].inputs[0], place.layout, appends);
      if (source >= 0 && flow_.element(source) != flow_.element(id)) continue;
      if (source < 0 || !may_fold(part) || cuts_.contains(source) || !suits_users(source, place.layout))
        continue;
      flow_.places[source] = place;
      settled_[source] = true;
      make_view(part);
    }
  }

  /// The tensor that could be written in `layout` in place of `id`, or -1. Axes of size 1 may have been added
  /// to it, in which case `layout` loses them.
  PrimitiveId stored_tensor(PrimitiveId id, Layout& layout, bool by_host) const {
    while (flow_.is_view(id)) {
      const auto* view = flow_[id].as<View>();
      const Shape& from = flow_[flow_[id].inputs[0]].shape;
      if (view == nullptr || !only_relabels(*view, from, flow_[id].shape)) return -1;
      Layout inner{.offset = layout.offset, .strides = Shape(from.size()), .lanes = layout.lanes};
      const auto dense = layout_of_view(dense_layout(from), *view, flow_[id].shape);
      if (!dense || !is_row_major(*dense, flow_[id].shape) || layout.blocked != Layout::kPlain) return -1;
      for (int axis = 0; axis < view->axes.size(); ++axis) {
        if (flow_[id].shape[axis] > 1) inner.strides[view->axes[axis].input_axis] = layout.strides[axis];
      }
      layout = inner;
      id = flow_[id].inputs[0];
    }
    const bool written = flow_.is_computed(id) ? !flow_[id].is_indexed() : flow_[id].is<Concat>();
    const bool given = flow_[id].constant || flow_[id].is<Source>();
    const bool movable = (given ? by_host : written) && !settled_[id];
    return movable && flow_.places[id].layout.blocked == layout.blocked ? id : -1;
  }

  bool may_fold(PrimitiveId copy) const {
    return options_.fold_copies && !options_.kept_nodes.contains(flow_[copy].node) && !cuts_.contains(copy);
  }

  /// Where the view leaves runs shorter than a transaction, the cost model decides instead.
  bool can_fold_into_readers(PrimitiveId copy) const {
    if (settled_[copy] || outputs_.contains(copy) || !may_fold(copy)) return false;
    const Layout& layout = flow_.places[flow_[copy].inputs[0]].layout;
    const Bytes run = longest_run(layout, flow_[copy].shape) * bytes_of(flow_.element(copy));
    const bool small = element_count(flow_[copy].shape) <= config_.cpes_per_group() * config_.dma.transaction;
    const bool alike =
        layout.blocked == Layout::kPlain || layout.blocked == flow_.places[copy].layout.blocked;
    return (small || run >= config_.dma.transaction) && alike && suits_users(copy, layout);
  }

  bool suits_users(PrimitiveId id, const Layout& layout) const {
    return std::all_of(users_[id].begin(), users_[id].end(), [&](PrimitiveId user) {
      if (flow_[user].is_indexed()) return is_row_major(layout, flow_[id].shape);
      if (!flow_.is_view(user)) return true;
      const auto seen = layout_through(user, layout);
      return seen && suits_users(user, *seen);
    });
  }

  std::optional<Layout> layout_through(PrimitiveId id, const Layout& input) const {
    const Primitive& primitive = flow_[id];
    if (const auto* view = primitive.as<View>()) return layout_of_view(input, *view, primitive.shape);
    return layout_of_reshape(input, flow_[primitive.inputs[0]].shape, primitive.shape);
  }

  void make_view(PrimitiveId id) {
    flow_.graph.primitives[id].kind = identity_view(flow_[id].shape.size());
    flow_.is_folded_copy[id] = true;
  }

  Dataflow& flow_;
  const Config& config_;
  const DataflowOptions& options_;
  std::vector<std::vector<PrimitiveId>> users_;
  std::vector<bool> settled_;  ///< lies inside a Concat
  std::set<PrimitiveId> outputs_;
  std::set<PrimitiveId> cuts_;
};

void connect(Dataflow& flow) {
  flow.producers.resize(flow.size());
  flow.readers.resize(flow.size());
  for (PrimitiveId id = 0; id < flow.size(); ++id) {
    std::vector<PrimitiveId> sources;
    for (const PrimitiveId input : flow[id].inputs) {
      sources.insert(sources.end(), flow.producers[input].begin(), flow.producers[input].end());
    }
    sort_unique(sources);
    if (!flow.is_computed(id)) {
      flow.producers[id] = std::move(sources);
      continue;
    }
    flow.producers[id] = {id};
    for (const PrimitiveId source : sources) flow.readers[source].push_back(id);
  }
}

std::vector<bool> producers_of(const Dataflow& flow, const std::vector<ValueId>& values) {
  std::vector<bool> marked(flow.size());
  for (const ValueId value : values) {
    const PrimitiveId id = flow.graph.of_value[value];
    if (id < 0) continue;
    for (const PrimitiveId producer : flow.producers[id]) marked[producer] = true;
  }
  return marked;
}

}  // namespace

bool Dataflow::is_computed(PrimitiveId id) const {
  const Primitive& primitive = graph[id];
  return !primitive.constant && !is_view(id) && !primitive.is<Source>() && !primitive.is<Scalar>() &&
         !primitive.is<Concat>();
}

bool Dataflow::is_view(PrimitiveId id) const {
  return !graph[id].constant && (graph[id].is<View>() || graph[id].is<Reshape>());
}

PrimitiveId Dataflow::viewed(PrimitiveId id) const {
  while (is_view(id)) id = graph[id].inputs[0];
  return id;
}

bool Dataflow::is_copy(PrimitiveId id) const {
  const auto* map = graph[id].as<Map>();
  return map != nullptr && map->op == MapOp::kCopy && !graph[id].constant;
}

Element Dataflow::element(PrimitiveId id) const {
  const DataType type = graph[places[id].owner].type;
  // A batch's statistics ask for FP64 in any graph.
  const bool is_wide = type == DataType::kF64 && !graph[places[id].owner].rounds;
  return type == DataType::kInt || is_wide ? Element::kF64 : floating;
}

Bytes Dataflow::bytes(PrimitiveId owner) const {
  Shape shape = graph[owner].shape;
  if (places[owner].slack > 0) shape.back() += places[owner].slack;
  return element_count(shape) * bytes_of(element(owner));
}

void sort_unique(std::vector<PrimitiveId>& ids) {
  std::sort(ids.begin(), ids.end());
  ids.erase(std::unique(ids.begin(), ids.end()), ids.end());
}

bool has_awkward_blocks(const Dataflow& flow, const Config& config) {
  constexpr double kLeastShare = 0.7;
  double balance = 0;
  for (PrimitiveId id = 0; id < flow.size(); ++id) {
    const Layout& layout = flow.places[id].layout;
    if (layout.blocked == Layout::kPlain || !(flow[id].is<Contraction>() || flow[id].is<Window>())) continue;
    const std::int64_t blocks = flow[id].shape[layout.blocked] / layout.lanes;
    const bool awkward = blocks < kLeastShare * round_up(blocks, config.mesh.columns);
    balance += static_cast<double>(element_count(flow[id].shape)) * (awkward ? 1 : -1);
  }
  return balance > 0;
}

Dataflow make_dataflow(const Graph& graph, const PrimitiveGraph& lowered, const Config& config,
                       const DataflowOptions& options) {
  Dataflow flow{.graph = with_explicit_copies(lowered, options.regroups),
                .dtype = graph.dtype,
                .floating = graph.storage == DataType::kF16 ? Element::kF16
                            : graph.storage                 ? Element::kBF16
                            : graph.dtype == DataType::kF64 ? Element::kF64
                                                            : Element::kF32,
                .regroups = options.regroups,
                .ldm = config.cpe.ldm};
  flow.is_folded_copy.resize(flow.size());
  Placer(flow, graph, config, options).run();
  connect(flow);
  flow.is_result = producers_of(flow, graph.outputs);
  flow.is_cut = producers_of(flow, options.cuts);
  return flow;
}

}  // namespace swsim::compiler
