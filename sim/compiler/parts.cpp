#include "sim/compiler/parts.h"

#include <fmt/format.h>

#include <algorithm>
#include <stdexcept>

#include "models/base/error.h"
#include "sim/compiler/emit/kernel.h"
#include "sim/compiler/emit/site_memory.h"
#include "sim/compiler/explain.h"
#include "sim/compiler/kernel/build.h"

namespace swsim::compiler {

Bytes code_bytes(const std::vector<Part>& parts) {
  Bytes bytes = 0;
  for (const Part& part : parts)
    bytes += kInstructionBytes * std::ranges::count_if(part.kernel.code, is_real, &Instruction::op);
  return bytes;
}

PartWriter::PartWriter(const Graph& graph, const Dataflow& flow, const Config& config, Tiler& tiler,
                       const Partition& partition, const Arrays& arrays)
    : graph_(graph), flow_(flow), config_(config), tiler_(tiler), partition_(partition), arrays_(arrays) {}

bool PartWriter::is_tiled(GroupId id) const {
  return !flow_[partition_[id].members[0]].is_indexed();
}

Structure PartWriter::structure(GroupId id) const {
  std::string refusal;
  auto built = build_structure(flow_, partition_[id].members, config_.cpe.vector_lanes, refusal);
  if (!built) throw std::logic_error("a kernel that was priced cannot be built: " + refusal);
  return std::move(*built);
}

const Planned& PartWriter::plan(GroupId id, const Structure& structure) {
  const Group& group = partition_[id];
  const Planned& planned = tiler_.plan(structure, group.tile, spare_[id]);
  if (planned.plan) return planned;
  const Node& node = graph_.nodes[flow_[group.members[0]].node];
  throw Infeasible(group.tile.empty() ? node.place : group.scheduled_at,
                   fmt::format("{} '{}' does not fit this chip: {}", node.op, node.name, planned.refusal));
}

void PartWriter::place(const std::vector<std::vector<GroupId>>& launches) {
  Striping& striping = striping_.emplace(flow_, config_);
  for (PrimitiveId id = 0; id < flow_.size(); ++id) {
    if (arrays_.yields_indices(id) || flow_[id].is_indexed()) striping.keep_whole(id);
    for (const PrimitiveId input : flow_[id].inputs) {
      if (flow_[id].is_indexed()) striping.keep_whole(input);
    }
  }
  for (const auto pass : {&Striping::propose, &Striping::check}) {
    for (const std::vector<GroupId>& launch : launches) {
      for (const GroupId id : launch) {
        if (!is_tiled(id) || config_.core_groups == 1) continue;
        const Structure built = structure(id);
        (striping.*pass)(tiler_.apply(built, plan(id, built).plan.value_or(Plan{}), kMostUnroll));
      }
    }
  }
}

std::vector<PartWriter::Batch> PartWriter::settle(const std::vector<std::vector<GroupId>>& launches) {
  // With less, loops wait for their own results, which costs more than misses outside them do.
  constexpr int kLeastUnroll = 2;
  for (;;) {
    place(launches);
    std::vector<Batch> batches;
    bool settled = true;
    for (const std::vector<GroupId>& launch : launches) {
      Batch& batch = batches.emplace_back();
      for (int unroll = kMostUnroll; unroll >= kLeastUnroll; unroll /= 2) {
        batch.clear();
        for (const GroupId id : launch) batch.emplace_back(id, unroll);
        if (!is_tiled(launch[0])) break;
        const auto written = parts(batch);
        if (!written) {
          Bytes& spare = spare_[lacking_.value_or(launch[0])];
          spare = 2 * spare + 256;
          settled = false;
        }
        if (!written || code_bytes(*written) <= config_.cpe.icache) break;
      }
    }
    if (settled) return batches;
  }
}

std::optional<std::vector<Part>> PartWriter::parts(const Batch& batch) {
  std::vector<Part> parts;
  std::vector<const Planned*> plans;
  std::vector<int> firsts{0};
  for (const auto& [id, unroll] : batch) {
    const Structure built = structure(id);
    plans.push_back(&plan(id, built));
    const Plan chosen = plans.back()->plan.value_or(Plan{});
    TiledKernel tiled = tiler_.apply(built, chosen, unroll);
    if (striping_) tiled.stripes = striping_->stripes(tiled);
    firsts.push_back(firsts.back());
    for (int site = 0; site < built.sites.size(); ++site) firsts.back() += arrays_of(tiled, site, config_);
    const Estimate estimate = estimate_kernel(tiled.structure, tiled.tiling, tiled.stages, config_);
    parts.push_back(
        {{}, describe(built, chosen), estimate, explain_tiling(tiled, estimate), std::move(tiled)});
  }
  for (std::size_t i = 0; i < parts.size(); ++i) {
    const TiledKernel& tiled = parts[i].tiled;
    std::vector<std::int64_t> key{firsts[i], firsts.back(), batch[i].second};
    for (int site = 0; site < tiled.stripes.size(); ++site)
      key.insert(key.end(), {tiled.stripes[site], SiteMemory(tiled, site, config_).own_offset()});
    const auto [emitted, is_new] = emitted_.try_emplace({plans[i], key});
    std::optional<Kernel>& kernel = emitted->second;
    if (is_new) kernel = emit_kernel(tiled, config_, firsts[i], firsts.back());
    if (!kernel) {
      lacking_ = batch[i].first;
      return std::nullopt;
    }
    parts[i].kernel = *kernel;
  }
  return parts;
}

}  // namespace swsim::compiler
