#include "sim/compiler/explain.h"

#include <fmt/format.h>

#include <cmath>
#include <set>

#include "sim/graph/operators.h"
#include "sim/graph/training/step.h"

namespace swsim::compiler {
namespace {

/// The multiply-accumulates of a primitive as it is lowered; 0 for any but a product.
double products_in(const Dataflow& flow, PrimitiveId id) {
  const Primitive& primitive = flow[id];
  if (!primitive.is<Contraction>() && !(primitive.is<Window>() && primitive.inputs.size() > 1)) return 0;
  const Shape& weights = flow[primitive.inputs[1]].shape;
  return static_cast<double>(element_count(primitive.shape)) *
         element_count({weights.begin() + std::ssize(primitive.shape), weights.end()});
}

std::string tiles_of(const TiledKernel& kernel, const Dims& dims) {
  std::vector<std::string> parts;
  for (const DimId id : dims) {
    const Dim& dim = kernel.structure.dims[id];
    const DimTiling& tiled = kernel.tiling.dims[id];
    if (tiled.count > 1)
      parts.push_back(fmt::format("{} ({} tiles of {})", dim.name.empty() ? "groups" : dim.name, tiled.count,
                                  tiled.extent));
  }
  return fmt::format("{}", fmt::join(parts, " x "));
}

}  // namespace

Explainer::Explainer(const Graph& graph, const Dataflow& flow, const Config& config)
    : graph_(graph), flow_(flow), config_(config) {
  // A node's count, which leaves padding out, is shared among its products in proportion.
  std::map<int, Members> by_node;
  for (PrimitiveId id = 0; id < flow.size(); ++id) {
    if (flow.is_computed(id)) by_node[flow[id].node].push_back(id);
  }
  for (const auto& [node, members] : by_node) {
    double total = 0;
    for (const PrimitiveId id : members) total += products_in(flow, id);
    const std::int64_t macs = node_macs(graph, graph.nodes[node]);
    double so_far = 0;
    std::int64_t given = 0;
    for (const PrimitiveId id : members) {
      so_far += products_in(flow, id);
      macs_[id] = (so_far == total ? macs : std::llround(macs * (so_far / total))) - given;
      given += macs_[id];
    }
  }
}

KernelReport Explainer::report(const Members& members) const {
  KernelReport report;
  std::set<int> nodes;
  for (const PrimitiveId member : members) {
    nodes.insert(flow_[member].node);
    report.macs += macs_.at(member);
  }
  report.phase = phase_of(graph_.nodes[*nodes.rbegin()]);
  for (const auto& [folded, into] : flow_.graph.folded) {
    if (!nodes.contains(into)) continue;
    nodes.insert(folded);
    report.reasons.push_back(fmt::format("{} is folded into the weights of {}", graph_.nodes[folded].name,
                                         graph_.nodes[into].name));
  }
  for (const PrimitiveId member : members) {
    for (PrimitiveId input : flow_[member].inputs) {
      for (; flow_.is_view(input); input = flow_[input].inputs[0]) {
        if (!flow_.is_folded_copy[input] || !nodes.insert(flow_[input].node).second) continue;
        report.reasons.push_back(
            fmt::format("{} is folded into this kernel's DMA", graph_.nodes[flow_[input].node].name));
      }
    }
    const PrimitiveId owner = flow_.places[member].owner;
    if (owner != member && nodes.insert(flow_[owner].node).second) {
      report.reasons.push_back(
          fmt::format("it writes straight into {}", graph_.nodes[flow_[owner].node].name));
    }
  }
  for (const int node : nodes) {
    report.nodes.push_back(graph_.nodes[node].name);
    report.ops.push_back(graph_.nodes[node].op);
  }
  return report;
}

void Explainer::predict(KernelReport& report, const Estimate& estimate) const {
  const Cycles launch = config_.mpe.launch + config_.mpe.join;
  report.predicted_cycles = launch + std::llround(estimate.cycles);
  report.bound = estimate.cycles < launch ? "launch" : estimate.compute > estimate.dma ? "compute" : "memory";
}

std::vector<Boundary> Explainer::boundaries(Fuser& fuser, const Arrays& arrays, Fusion level) const {
  std::vector<Boundary> boundaries;
  for (PrimitiveId id = 0; id < flow_.size(); ++id) {
    std::set<GroupId> seen = {fuser.partition().group_of(id)};
    for (const PrimitiveId reader : flow_.readers[id]) {
      const GroupId consumer = fuser.partition().group_of(reader);
      if (!seen.insert(consumer).second) continue;
      boundaries.push_back({arrays.name(id), graph_.nodes[flow_[id].node].name,
                            graph_.nodes[flow_[reader].node].name,
                            fuser.why_apart(fuser.partition().group_of(id), consumer, level)});
    }
  }
  return boundaries;
}

std::vector<std::string> explain_tiling(const TiledKernel& kernel, const Estimate& estimate) {
  const Structure& k = kernel.structure;
  std::vector<std::string> lines;
  for (int id = 0; id < k.loops.size(); ++id) {
    const std::array takers = {id == 0 ? "in turn and side by side" : "in turn", "over mesh rows",
                               "over mesh columns"};
    std::vector<std::string> parts;
    for (int level = 0; level < takers.size(); ++level) {
      const std::string tiles = tiles_of(kernel, k.loops[id].dims[level]);
      if (!tiles.empty()) parts.push_back(tiles + " " + takers[level]);
    }
    if (parts.empty()) parts.emplace_back("one tile");
    lines.push_back(fmt::format("{}: {}; {} iteration{}", id == 0 ? "output" : "sum", fmt::join(parts, ", "),
                                kernel.tiling.loops[id].iterations,
                                kernel.tiling.loops[id].iterations > 1 ? "s" : ""));
  }
  for (const ProductTiling& product : kernel.tiling.products) {
    lines.push_back(fmt::format("mesh product: register tiles of {} scalars by {} vectors",
                                product.tile.scalars(), product.tile.vectors));
  }
  lines.push_back(fmt::format("predicted alone: {:.0f} cycles of instructions, {:.0f} of DMA",
                              estimate.compute, estimate.dma));
  return lines;
}

}  // namespace swsim::compiler
