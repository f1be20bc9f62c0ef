#include "sim/compiler/compile.h"

#include <fmt/format.h>

#include <algorithm>

#include "models/base/error.h"
#include "models/base/text.h"
#include "sim/compiler/launches.h"

namespace swsim {
namespace {

std::vector<ValueId> find_cuts(const Graph& graph, const std::vector<std::string>& names) {
  std::vector<ValueId> cuts;
  for (const std::string& name : names) {
    cuts.push_back(graph.find(name));
    if (cuts.back() != kAbsent) continue;
    std::vector<std::string> known;
    known.reserve(graph.values.size());
    for (const Value& value : graph.values) known.push_back(value.name);
    throw InputError("--cut", unknown_word("tensor", name, known));
  }
  return cuts;
}

/// Folds scales into weights, except where the schedule keeps the two nodes apart.
PrimitiveGraph lower_as_scheduled(const Graph& graph, LoweringOptions options,
                                  const compiler::Schedule& schedule) {
  PrimitiveGraph lowered = lower(graph, options);
  const std::size_t cuts = options.cuts.size();
  for (const auto& [folded, into] : lowered.folded) {
    if (!schedule.separates(folded, into)) continue;
    for (const ValueId input : graph.nodes[folded].inputs) {
      if (input != kAbsent && graph.values[input].role == Value::Role::kComputed)
        options.cuts.push_back(input);
    }
  }
  return options.cuts.size() == cuts ? lowered : lower(graph, options);
}

/// One way to divide a graph into kernels.
struct Draft {
  std::shared_ptr<const compiler::Dataflow> flow;
  compiler::Schedule schedule;
  compiler::Fuser fuser;
};

Compiled compile_lowered(const Graph& graph, const PrimitiveGraph& lowered, const ValueSource& values,
                         const Config& config, const CompileOptions& options,
                         const compiler::Schedule& schedule) {
  using namespace compiler;
  Tiler tiler(config);
  const auto draft = [&](bool fold_copies, Fusion level) {
    const auto flow = std::make_shared<const Dataflow>(make_dataflow(
        graph, lowered, config, {fold_copies, find_cuts(graph, options.cuts), schedule.whole_nodes()}));
    auto result = std::make_unique<Draft>(Draft{flow, schedule, Fuser(graph, *flow, config, tiler)});
    result->fuser.fuse_within_nodes();
    result->schedule.impose(*flow, result->fuser);
    result->fuser.fuse_across_nodes(level);
    return result;
  };
  const bool primitive = options.fusion == Fusion::kPrimitive;
  std::unique_ptr<Draft> best;
  try {
    best = draft(primitive, options.fusion);
  } catch (const InputError&) {
    // A strided view may not fit where its copy does, and a schedule may name a copy.
    if (!primitive) throw;
    best = draft(false, options.fusion);
  }
  // Copies are folded by rule and pairs are merged greedily, so the whole must still beat the level below.
  if (primitive && options.schedule.empty()) {
    for (const Fusion level : {Fusion::kOperator, Fusion::kPrimitive}) {
      std::unique_ptr<Draft> other = draft(false, level);
      if (other->fuser.predicted_cycles() >= best->fuser.predicted_cycles()) break;
      best = std::move(other);
    }
  }
  return write_launches(graph, best->flow, values, config, tiler, best->fuser, best->schedule,
                        options.fusion);
}

}  // namespace

Compiled compile(const Graph& graph, const ValueSource& values, const Config& config,
                 const CompileOptions& options) {
  const compiler::Schedule schedule(graph, options.schedule);
  LoweringOptions lowering{options.fusion != Fusion::kNone, find_cuts(graph, options.cuts)};
  for (;;) {
    const PrimitiveGraph lowered = lower_as_scheduled(graph, lowering, schedule);
    try {
      return compile_lowered(graph, lowered, values, config, options, schedule);
    } catch (const Infeasible&) {
      // What one output of a scan or a window spans must lie in one LDM. Only if it cannot do they pay for
      // being split.
      constexpr std::int64_t kNarrowestReach = 8;
      const std::int64_t tried = lowering.widest_reach > 0 ? lowering.widest_reach : config.cpe.ldm / 16;
      lowering.widest_reach = std::min(widest_reach(lowered), tried) / 2;
      if (lowering.widest_reach < kNarrowestReach) throw;
    }
  }
}

}  // namespace swsim
