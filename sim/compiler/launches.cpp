#include "sim/compiler/launches.h"

#include <fmt/format.h>

#include <algorithm>
#include <stdexcept>

#include "models/base/error.h"
#include "models/trace/emitter.h"
#include "sim/compiler/emit/kernel.h"
#include "sim/compiler/explain.h"
#include "sim/compiler/gather/indexed.h"
#include "sim/compiler/kernel/build.h"

namespace swsim::compiler {
namespace {

/// One group's share of a launch.
struct Part {
  Kernel kernel;
  TileChoice tile;
  Estimate estimate;
  std::vector<std::string> reasons;
  TiledKernel tiled;  ///< unless it is a gather or a scatter
};

/// With less, loops wait for their own results, which costs more than misses outside them do.
constexpr int kLeastUnroll = 2;

Bytes code_bytes(const Kernel& kernel) {
  return kInstructionBytes * std::ranges::count_if(kernel.code, is_real, &Instruction::op);
}

class LaunchWriter {
 public:
  LaunchWriter(const Graph& graph, const std::shared_ptr<const Dataflow>& flow, const ValueSource& values,
               const Config& config, Tiler& tiler, Fuser& fuser, const Schedule& schedule)
      : graph_(graph),
        flow_(*flow),
        config_(config),
        tiler_(tiler),
        fuser_(fuser),
        partition_(fuser.partition()),
        schedule_(schedule),
        arrays_(graph, flow, values, compiled_.program),
        explainer_(graph, *flow, config) {}

  Compiled run(Fusion level) {
    for (const std::vector<GroupId>& batch : partition_.launches()) write_launch(batch);
    compiled_.boundaries = explainer_.boundaries(fuser_, arrays_, level);
    for (const auto& pair : flow_.graph.folded) compiled_.folded.push_back(graph_.nodes[pair.first].name);
    arrays_.give_host_work_to(compiled_);
    return std::move(compiled_);
  }

 private:
  void write_launch(const std::vector<GroupId>& batch) {
    Members members;
    for (const GroupId id : batch)
      members.insert(members.end(), partition_[id].members.begin(), partition_[id].members.end());
    KernelReport report = explainer_.report(members);
    Launch launch{.name = graph_.nodes[flow_[members[0]].node].name};
    Kernel kernel{.name = fmt::format("{}", fmt::join(report.ops, "_"))};
    const std::vector<Part> parts = flow_[members[0]].is_indexed()
                                        ? std::vector{indexed_part(members[0], launch)}
                                        : tiled_parts(batch, launch);
    Emitter code(config_);
    Estimate total;
    for (std::size_t i = 0; i < batch.size(); ++i) {
      const Group& group = partition_[batch[i]];
      const Part& part = parts[i];
      code.append(part.kernel.code);
      kernel.parameters = part.kernel.parameters;
      kernel.ldm_bytes = std::max(kernel.ldm_bytes, part.kernel.ldm_bytes);
      kernel.computes_indices = kernel.computes_indices || part.kernel.computes_indices;
      total = {total.cycles + part.estimate.cycles, total.compute + part.estimate.compute,
               total.dma + part.estimate.dma, total.fetch + part.estimate.fetch};
      if (!group.scheduled_at.empty())
        report.reasons.push_back("the schedule fixes it (" + group.scheduled_at + ")");
      report.reasons.insert(report.reasons.end(), group.reasons.begin(), group.reasons.end());
      report.reasons.insert(report.reasons.end(), part.reasons.begin(), part.reasons.end());
      if (i == 0) report.tile = part.tile;
      compiled_.schedule.push_back(schedule_.entry_for(flow_, group.members, part.tile));
    }
    for (const PrimitiveId member : members)
      kernel.computes_indices = kernel.computes_indices || arrays_.yields_indices(member);
    kernel.code = code.take();
    report.ldm_bytes = kernel.ldm_bytes;
    launch.kernel = intern(std::move(kernel));
    const std::vector<Launch>& earlier = compiled_.program.launches;
    if (!earlier.empty() && earlier.back().kernel == launch.kernel) total.cycles -= total.fetch;
    explainer_.predict(report, total);
    compiled_.program.launches.push_back(std::move(launch));
    compiled_.kernels.push_back(std::move(report));
  }

  int intern(Kernel kernel) {
    std::vector<Kernel>& kernels = compiled_.program.kernels;
    const auto same = std::find_if(kernels.begin(), kernels.end(), [&](const Kernel& other) {
      return other.computes_indices == kernel.computes_indices && other.ldm_bytes == kernel.ldm_bytes &&
             other.code == kernel.code;
    });
    if (same != kernels.end()) return static_cast<int>(same - kernels.begin());
    kernel.name += fmt::format("_{}", kernels.size());
    kernels.push_back(std::move(kernel));
    return static_cast<int>(kernels.size()) - 1;
  }

  Part indexed_part(PrimitiveId id, Launch& launch) {
    const auto plan = plan_indexed(flow_, id, config_);
    if (!plan) throw std::logic_error("a gather or a scatter that was priced has no plan");
    const std::vector<PrimitiveId>& inputs = flow_[id].inputs;
    launch.arguments = {
        arrays_.tensor(inputs[0]),
        plan->index_type == Element::kI64 ? arrays_.host_indices(id) : arrays_.tensor(inputs[1]),
        arrays_.tensor(id)};
    if (inputs.size() > 2) launch.arguments.push_back(arrays_.tensor(inputs[2]));
    return {plan->emit(), {}, plan->estimate, {plan->reason}};
  }

  /// Unrolls less and less until the parts fit the instruction cache together.
  std::vector<Part> tiled_parts(const std::vector<GroupId>& batch, Launch& launch) {
    std::vector<Structure> structures;
    int arguments = 0;
    for (const GroupId id : batch) {
      std::string refusal;
      auto structure = build_structure(flow_, partition_[id].members, config_.cpe.vector_lanes, refusal);
      if (!structure) throw std::logic_error("a kernel that was priced cannot be built: " + refusal);
      arguments += static_cast<int>(structure->sites.size());
      structures.push_back(std::move(*structure));
    }
    std::vector<Part> parts;
    for (int unroll = kMostUnroll; unroll >= kLeastUnroll; unroll /= 2) {
      parts.clear();
      Bytes bytes = 0;
      int first_argument = 0;
      for (std::size_t i = 0; i < batch.size(); ++i) {
        parts.push_back(tiled_part(partition_[batch[i]], structures[i], first_argument, arguments, unroll));
        first_argument += static_cast<int>(structures[i].sites.size());
        bytes += code_bytes(parts.back().kernel);
      }
      if (bytes <= config_.cpe.icache) break;
    }
    for (const Part& part : parts) {
      for (int site = 0; site < part.tiled.structure.sites.size(); ++site) {
        const Site& where = part.tiled.structure.sites[site];
        launch.arguments.push_back(where.packed ? arrays_.packed(part.tiled, site)
                                                : arrays_.tensor(where.primitive));
      }
    }
    return parts;
  }

  Part tiled_part(const Group& group, const Structure& structure, int first_argument, int arguments,
                  int unroll) {
    // The search only estimates the LDM that constants and spills take. Where that falls short, it tries
    // again.
    for (Bytes spare = 0;; spare = 2 * spare + 256) {
      const Planned& planned = tiler_.plan(structure, group.tile, spare);
      if (!planned.plan) {
        const Node& node = graph_.nodes[flow_[group.members[0]].node];
        throw Infeasible(
            group.tile.empty() ? node.place : group.scheduled_at,
            fmt::format("{} '{}' does not fit this chip: {}", node.op, node.name, planned.refusal));
      }
      const TiledKernel tiled = tiler_.apply(structure, *planned.plan, unroll);
      const auto [emitted, is_new] = emitted_.try_emplace({&planned, first_argument, arguments, unroll});
      std::optional<Kernel>& kernel = emitted->second;
      if (is_new) kernel = emit_kernel(tiled, config_, first_argument, arguments);
      if (!kernel) continue;
      const Estimate estimate = estimate_kernel(tiled.structure, tiled.tiling, tiled.stages, config_);
      return {*kernel, describe(structure, *planned.plan), estimate, explain_tiling(tiled, estimate), tiled};
    }
  }

  const Graph& graph_;
  const Dataflow& flow_;
  const Config& config_;
  Tiler& tiler_;
  Fuser& fuser_;
  const Partition& partition_;
  const Schedule& schedule_;
  Compiled compiled_;
  Arrays arrays_;
  Explainer explainer_;
  std::map<std::tuple<const Planned*, int, int, int>, std::optional<Kernel>> emitted_;
};

}  // namespace

Compiled write_launches(const Graph& graph, const std::shared_ptr<const Dataflow>& flow,
                        const ValueSource& values, const Config& config, Tiler& tiler, Fuser& fuser,
                        const Schedule& schedule, Fusion level) {
  return LaunchWriter(graph, flow, values, config, tiler, fuser, schedule).run(level);
}

}  // namespace swsim::compiler
