#include "sim/compiler/parts.h"

#include <fmt/format.h>

#include <algorithm>
#include <stdexcept>
#include <utility>

#include "models/base/error.h"
#include "sim/compiler/emit/kernel.h"
#include "sim/compiler/emit/site_memory.h"
#include "sim/compiler/explain.h"
#include "sim/compiler/kernel/build.h"
#include "sim/compiler/parallel.h"

namespace swsim::compiler {

PartWriter::PartWriter(const Graph& graph, const Dataflow& flow, Workshop& workshop,
                       const Partition& partition, const Arrays& arrays)
    : graph_(graph),
      flow_(flow),
      config_(workshop.config),
      workshop_(workshop),
      partition_(partition),
      arrays_(arrays) {}

bool PartWriter::is_tiled(GroupId id) const {
  return !flow_[partition_[id].members[0]].is_indexed();
}

PartWriter::Tiled& PartWriter::tiled(GroupId id) {
  if (const auto known = tiled_.find(id); known != tiled_.end()) return known->second;
  const Group& group = partition_[id];
  std::string refusal;
  const auto built = build_structure(flow_, group.members, config_.cpe.vector_lanes, refusal);
  if (!built) throw std::logic_error("a kernel that was priced cannot be built: " + refusal);
  const Planned& planned = workshop_.tiler.plan(*built, group.tile, spare_[id]);
  if (planned.plan)
    return tiled_[id] = {&planned, *planned.plan, workshop_.tiler.apply(*built, *planned.plan)};
  const Node& node = graph_.nodes[flow_[group.members[0]].node];
  throw Infeasible(group.tile.empty() ? node.place : group.scheduled_at,
                   fmt::format("{} '{}' does not fit this chip: {}", node.op, node.name, planned.refusal));
}

void PartWriter::place(const std::vector<std::vector<GroupId>>& launches) {
  Striping striping(flow_, config_);
  for (PrimitiveId id = 0; id < flow_.size(); ++id) {
    if (arrays_.yields_indices(id) || flow_[id].is_indexed()) striping.keep_whole(id);
    for (const PrimitiveId input : flow_[id].inputs) {
      if (flow_[id].is_indexed()) striping.keep_whole(input);
    }
  }
  for (const auto pass : {&Striping::propose, &Striping::check}) {
    for (const std::vector<GroupId>& launch : launches) {
      for (const GroupId id : launch) {
        if (!is_tiled(id)) continue;
        const TiledKernel& kernel = tiled(id).kernel;
        if (config_.core_groups > 1) (striping.*pass)(kernel);
      }
    }
  }
  for (auto& [id, each] : tiled_) each.kernel.stripes = striping.stripes(each.kernel);
}

std::vector<PartWriter::Batch> PartWriter::settle(const std::vector<std::vector<GroupId>>& launches) {
  // With less, loops wait for their own results, which costs more than misses outside them do.
  constexpr int kLeastUnroll = 2;
  std::vector<Batch> batches(launches.size());
  for (bool settled = false; !std::exchange(settled, true);) {
    place(launches);
    std::vector<Batch*> open;
    for (std::size_t i = 0; i < launches.size(); ++i) {
      batches[i].clear();
      for (const GroupId id : launches[i]) batches[i].emplace_back(id, kMostUnroll);
      if (is_tiled(launches[i][0])) open.push_back(&batches[i]);
    }
    for (int unroll = kMostUnroll; !open.empty(); unroll /= 2) {
      emit({open.begin(), open.end()});
      for (Batch* batch : std::exchange(open, {})) {
        const std::optional<Bytes> bytes = code_bytes(*batch);
        if (!bytes) {
          spare_[lacking_] = 2 * spare_[lacking_] + 256;
          tiled_.erase(lacking_);
          settled = false;
        } else if (*bytes > config_.cpe.icache && unroll > kLeastUnroll) {
          for (auto& entry : *batch) entry.second = unroll / 2;
          open.push_back(batch);
        }
      }
    }
  }
  return batches;
}

std::vector<PartWriter::Order> PartWriter::emit(const std::vector<const Batch*>& batches) {
  std::vector<Order> orders;
  for (const Batch* batch : batches) {
    std::vector<int> firsts{0};
    for (const auto& [id, unroll] : *batch) {
      Tiled& each = tiled(id);
      if (each.kernel.tiling.most_unroll != unroll) workshop_.tiler.unroll(each.kernel, each.plan, unroll);
      firsts.push_back(firsts.back());
      for (int site = 0; site < each.kernel.stripes.size(); ++site)
        firsts.back() += arrays_of(each.kernel, site, config_);
    }
    for (std::size_t i = 0; i < batch->size(); ++i) {
      const Tiled& each = tiled((*batch)[i].first);
      std::vector<std::int64_t> key{firsts[i], firsts.back(), (*batch)[i].second};
      for (int site = 0; site < each.kernel.stripes.size(); ++site)
        key.insert(key.end(),
                   {each.kernel.stripes[site], SiteMemory(each.kernel, site, config_).own_offset()});
      const auto [emitted, is_new] = workshop_.emitted.try_emplace({each.planned, std::move(key)});
      orders.push_back({&emitted->second, is_new, &each.kernel, firsts[i], firsts.back()});
    }
  }
  const int jobs = std::ranges::count(orders, true, &Order::is_new) > 1 ? workshop_.jobs : 1;
  in_parallel(orders.size(), jobs, [&](std::size_t index, int) {
    const Order& order = orders[index];
    if (order.is_new)
      *order.code = emit_kernel(*order.kernel, config_, order.first_argument, order.arguments);
  });
  return orders;
}

std::optional<Bytes> PartWriter::code_bytes(const Batch& batch) {
  Bytes bytes = 0;
  const std::vector<Order> orders = emit({&batch});
  for (std::size_t i = 0; i < batch.size(); ++i) {
    const std::optional<Kernel>& kernel = *orders[i].code;
    lacking_ = batch[i].first;
    if (!kernel) return std::nullopt;
    bytes += kInstructionBytes * std::ranges::count_if(kernel->code, is_real, &Instruction::op);
  }
  return bytes;
}

std::vector<Part> PartWriter::parts(const Batch& batch) {
  std::vector<Part> parts;
  for (const Order& order : emit({&batch})) {
    const std::optional<Kernel>& code = *order.code;
    if (!code) throw std::logic_error("a kernel that was written no longer fits");
    const TiledKernel& kernel = *order.kernel;
    const Estimate estimate = estimate_kernel(kernel.structure, kernel.tiling, kernel.stages, config_);
    parts.push_back({*code, describe(kernel.structure, tiled(batch[parts.size()].first).plan, config_.mesh),
                     estimate, explain_tiling(kernel, estimate), &kernel});
  }
  return parts;
}

}  // namespace swsim::compiler
