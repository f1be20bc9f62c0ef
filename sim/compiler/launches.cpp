#include "sim/compiler/launches.h"

#include <fmt/format.h>

#include <algorithm>
#include <stdexcept>

#include "models/trace/emitter.h"
#include "sim/compiler/explain.h"
#include "sim/compiler/gather/indexed.h"

namespace swsim::compiler {
namespace {

bool uses_buses(const Part& part) {
  const Structure& k = part.tiled->structure;
  return std::ranges::any_of(k.loops,
                             [](const Loop& loop) { return std::ranges::count(loop.deals, true) > 0; });
}

class LaunchWriter {
 public:
  LaunchWriter(const Graph& graph, const std::shared_ptr<const Dataflow>& flow, const ValueSource& values,
               Workshop& workshop, Fuser& fuser, const Schedule& schedule)
      : graph_(graph),
        flow_(*flow),
        config_(workshop.config),
        fuser_(fuser),
        partition_(fuser.partition()),
        schedule_(schedule),
        arrays_(graph, flow, values, config_, compiled_.program),
        explainer_(graph, *flow, config_),
        writer_(graph, *flow, workshop, partition_, arrays_) {}

  Compiled run(Fusion level) {
    Batch launch;
    for (const Batch& next : writer_.settle(partition_.launches())) {
      Batch both = launch;
      both.insert(both.end(), next.begin(), next.end());
      if (!launch.empty() && may_share(launch, next, level) && fits_one_launch(both)) {
        joiners_.insert(next[0].first);
        launch = both;
        continue;
      }
      if (!launch.empty()) write_launch(launch);
      launch = next;
    }
    if (!launch.empty()) write_launch(launch);
    if (flow_.graph.recomputes) {
      compiled_.schedule[0].tile[kRecomputesKey] = 1;
      compiled_.kernels[0].reasons.emplace_back(
          "gradients compute cheap forward values again, instead of saving them");
    }
    compiled_.boundaries = explainer_.boundaries(fuser_, arrays_, level);
    for (const auto& pair : flow_.graph.folded) compiled_.folded.push_back(graph_.nodes[pair.first].name);
    arrays_.give_host_work_to(compiled_);
    return std::move(compiled_);
  }

 private:
  using Batch = PartWriter::Batch;

  Members members_of(const Batch& batch) const {
    Members members;
    for (const auto& entry : batch) {
      const Members& own = partition_[entry.first].members;
      members.insert(members.end(), own.begin(), own.end());
    }
    return members;
  }

  /// Kernels that do not need each other need no join between them. Only `primitive` makes use of that.
  bool may_share(const Batch& launch, const Batch& next, Fusion level) const {
    for (const Batch* batch : {&launch, &next}) {
      const auto runs_alone = [&](PrimitiveId id) {
        return flow_[id].is_indexed() || arrays_.yields_indices(id);
      };
      if (std::ranges::any_of(members_of(*batch), runs_alone)) return false;
    }
    for (const auto& entry : next) {
      for (const GroupId needed : partition_.producers(entry.first)) {
        if (std::ranges::count(launch, needed, &Batch::value_type::first) > 0) return false;
      }
    }
    if (const Group& group = partition_[next[0].first]; !group.scheduled_at.empty()) return group.joins;
    // The code of two is never warm, so the launch must cost more than fetching it.
    const double fetch =
        cold_fetch_cycles(static_cast<double>(config_.cpe.icache) / kInstructionBytes / 2, config_);
    return level == Fusion::kPrimitive && partition_[launch.back().first].scheduled_at.empty() &&
           static_cast<double>(config_.mpe.launch + config_.mpe.join) > fetch;
  }

  bool fits_one_launch(const Batch& batch) {
    constexpr Bytes kBarriers = 4 * kInstructionBytes;
    const std::optional<Bytes> bytes = writer_.code_bytes(batch);
    return bytes && *bytes + kBarriers * std::ssize(batch) <= config_.cpe.icache;
  }

  void write_launch(const Batch& batch) {
    const Members members = members_of(batch);
    KernelReport report = explainer_.report(members);
    Launch launch{.name = graph_.nodes[flow_[members[0]].node].name};
    Kernel kernel{.name = fmt::format("{}", fmt::join(report.ops, "_"))};
    const std::vector<Part> parts = flow_[members[0]].is_indexed()
                                        ? std::vector{indexed_part(members[0], launch)}
                                        : tiled_parts(batch, launch);
    Emitter code(config_);
    Estimate total;
    for (std::size_t i = 0; i < batch.size(); ++i) {
      const Group& group = partition_[batch[i].first];
      const Part& part = parts[i];
      // No CPE may send on a bus while another still expects the last part's items.
      if (i > 0 && uses_buses(part)) {
        if (config_.mesh.columns > 1) code.barrier(Bus::kRow, 1);
        if (config_.mesh.rows > 1) code.barrier(Bus::kColumn, 1);
      }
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
      if (!joiners_.contains(batch[i].first)) continue;
      compiled_.schedule.back().tile[kJoinsKey] = 1;
      report.reasons.push_back(fmt::format("{} shares this launch, as it needs nothing else in it",
                                           graph_.nodes[flow_[group.members[0]].node].name));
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

  std::vector<Part> tiled_parts(const Batch& batch, Launch& launch) {
    std::vector<Part> parts = writer_.parts(batch);
    for (const Part& part : parts) {
      for (int site = 0; site < part.tiled->structure.sites.size(); ++site) {
        const std::vector<Argument> arguments = arrays_.site(*part.tiled, site);
        launch.arguments.insert(launch.arguments.end(), arguments.begin(), arguments.end());
      }
    }
    return parts;
  }

  const Graph& graph_;
  const Dataflow& flow_;
  const Config& config_;
  Fuser& fuser_;
  const Partition& partition_;
  const Schedule& schedule_;
  Compiled compiled_;
  Arrays arrays_;
  Explainer explainer_;
  PartWriter writer_;
  std::set<GroupId> joiners_;
};

}  // namespace

Compiled write_launches(const Graph& graph, const std::shared_ptr<const Dataflow>& flow,
                        const ValueSource& values, Workshop& workshop, Fuser& fuser, const Schedule& schedule,
                        Fusion level) {
  return LaunchWriter(graph, flow, values, workshop, fuser, schedule).run(level);
}

}  // namespace swsim::compiler
