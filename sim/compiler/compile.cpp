#include "sim/compiler/compile.h"

#include <fmt/format.h>

#include <algorithm>

#include "models/base/error.h"
#include "models/base/text.h"
#include "sim/compiler/fusion/doubt.h"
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

class Compilation {
 public:
  Compilation(const Graph& graph, const ValueSource& values, const Config& config,
              const CompileOptions& options, const Stopwatch& stopwatch, bool regroups)
      : graph_(graph),
        values_(values),
        config_(config),
        options_(options),
        stopwatch_(stopwatch),
        regroups_(regroups),
        schedule_(graph, options.schedule),
        tiler_(config),
        lowering_{.fold_scales = options.fusion != Fusion::kNone,
                  .cuts = find_cuts(graph, options.cuts),
                  .sparse_windows = regroups,
                  .core_groups = config.core_groups} {}

  Compiled run() {
    for (;;) {
      lowered_ = lower_as_scheduled(graph_, lowering_, schedule_);
      try {
        return choose();
      } catch (const Infeasible&) {
        // What one output of a scan or a window spans must lie in one LDM. Only if it cannot do they pay for
        // being split.
        constexpr std::int64_t kNarrowestReach = 8;
        const std::int64_t tried = lowering_.widest_reach > 0 ? lowering_.widest_reach : config_.cpe.ldm / 16;
        lowering_.widest_reach = std::min(widest_reach(lowered_), tried) / 2;
        if (lowering_.widest_reach < kNarrowestReach) throw;
      }
    }
  }

 private:
  std::unique_ptr<Draft> unfused(const PrimitiveGraph& lowered, bool fold_copies) {
    const auto flow = std::make_shared<const compiler::Dataflow>(
        compiler::make_dataflow(graph_, lowered, config_,
                                {fold_copies, lowering_.cuts, schedule_.whole_nodes(), regroups_, blocks_}));
    return std::make_unique<Draft>(Draft{flow, schedule_, compiler::Fuser(graph_, *flow, config_, tiler_)});
  }

  std::unique_ptr<Draft> draft(const PrimitiveGraph& lowered, bool fold_copies, Fusion level) {
    std::unique_ptr<Draft> result = unfused(lowered, fold_copies);
    result->fuser.fuse_within_nodes();
    result->schedule.impose(*result->flow, result->fuser);
    result->fuser.fuse_across_nodes(level);
    return result;
  }

  /// From the unfused graph alone, so that every level and schedule has the same layouts.
  bool gains_from_blocks() {
    const PrimitiveGraph plain =
        lower(graph_, {.widest_reach = lowering_.widest_reach, .core_groups = config_.core_groups});
    std::array<double, 2> cycles{};
    for (const bool blocks : {true, false}) {
      const compiler::Dataflow flow = compiler::make_dataflow(graph_, plain, config_, {.blocks = blocks});
      if (blocks && !has_awkward_blocks(flow, config_)) return true;
      compiler::Fuser fuser(graph_, flow, config_, tiler_);
      try {
        fuser.fuse_within_nodes();
        cycles[blocks] = fuser.predicted_cycles();
      } catch (const Infeasible&) {
        return !blocks;
      }
    }
    return cycles[true] <= cycles[false];
  }

  /// With each recurrence that fits LDM as one primitive, if there is any.
  std::optional<PrimitiveGraph> with_recurrences() {
    LoweringOptions options = lowering_;
    for (int node = 0; node < graph_.nodes.size(); ++node) {
      if (can_roll(graph_, graph_.nodes[node]) &&
          schedule_.persistent(node).value_or(options_.fusion == Fusion::kPrimitive))
        options.rolled.insert(node);
    }
    if (options.rolled.empty()) return std::nullopt;
    for (const int node :
         unfused(lower_as_scheduled(graph_, options, schedule_), false)->fuser.unfit_recurrences()) {
      if (!schedule_.persistent(node)) options.rolled.erase(node);
    }
    if (options.rolled.empty()) return std::nullopt;
    return lower_as_scheduled(graph_, options, schedule_);
  }

  Compiled choose() {
    const bool primitive = options_.fusion == Fusion::kPrimitive;
    blocks_ = !regroups_ || gains_from_blocks();
    const std::optional<PrimitiveGraph> rolled = with_recurrences();
    const PrimitiveGraph& lowered = rolled ? *rolled : lowered_;
    std::vector<std::unique_ptr<Draft>> drafts;
    try {
      drafts.push_back(draft(lowered, primitive, options_.fusion));
    } catch (const InputError&) {
      // A strided view may not fit where its copy does, and a schedule may name a copy.
      if (!primitive) throw;
      drafts.push_back(draft(lowered, false, options_.fusion));
    }
    // Copies are folded by rule and pairs are merged greedily, so the whole must still beat the levels below.
    if (primitive && options_.schedule.empty()) {
      drafts.push_back(draft(lowered_, false, Fusion::kOperator));
      if (drafts[1]->fuser.predicted_cycles() < drafts[0]->fuser.predicted_cycles())
        drafts.push_back(draft(lowered, false, Fusion::kPrimitive));
    }
    if (primitive && options_.schedule.empty() && stopwatch_) add_bolder(drafts);
    if (options_.fusion != Fusion::kNone && options_.schedule.empty() && stopwatch_)
      drafts.push_back(draft(lowered_, false, Fusion::kNone));
    std::ranges::stable_sort(drafts, {}, [](const auto& each) { return each->fuser.predicted_cycles(); });
    return fastest(drafts);
  }

  /// The first draft with its doubtful merges made, if they concern enough of its time to repay a trial.
  static void add_bolder(std::vector<std::unique_ptr<Draft>>& drafts) {
    constexpr double kLeastShare = 0.2;
    auto bolder = std::make_unique<Draft>(*drafts[0]);
    bolder->fuser.fuse_in_doubt();
    if (compiler::differing_share(drafts[0]->fuser, bolder->fuser) >= kLeastShare)
      drafts.push_back(std::move(bolder));
  }

  /// The first draft, unless the cost model cannot tell it from another that then proves faster.
  Compiled fastest(const std::vector<std::unique_ptr<Draft>>& drafts) {
    const auto write = [&](Draft& draft) {
      return compiler::write_launches(graph_, draft.flow, values_, config_, tiler_, draft.fuser,
                                      draft.schedule, options_.fusion);
    };
    Compiled best = write(*drafts[0]);
    for (std::size_t i = 1; i < drafts.size() && stopwatch_; ++i) {
      const auto same = [&](const auto& earlier) {
        return compiler::are_alike(earlier->fuser, drafts[i]->fuser);
      };
      if (std::any_of(drafts.begin(), drafts.begin() + std::ptrdiff_t(i), same) ||
          compiler::is_surely_faster(drafts[0]->fuser, drafts[i]->fuser)) {
        continue;
      }
      Compiled rival = write(*drafts[i]);
      const Cycles own = stopwatch_(compiler::launches_apart(best, rival));
      const Cycles its = stopwatch_(compiler::launches_apart(rival, best));
      const std::string verdict = fmt::format(
          "the cost model could not tell this plan from another, so the kernels that differ were simulated: "
          "{} "
          "cycles against {}",
          std::min(own, its), std::max(own, its));
      if (its < own) best = std::move(rival);
      if (!best.kernels.empty()) best.kernels[0].reasons.push_back(verdict);
    }
    return best;
  }

  const Graph& graph_;
  const ValueSource& values_;
  const Config& config_;
  const CompileOptions& options_;
  const Stopwatch& stopwatch_;
  bool regroups_;
  bool blocks_ = true;
  compiler::Schedule schedule_;
  compiler::Tiler tiler_;
  LoweringOptions lowering_;
  PrimitiveGraph lowered_;  ///< with recurrences step by step
};

}  // namespace

Compiled compile(const Graph& graph, const ValueSource& values, const Config& config,
                 const CompileOptions& options, const Stopwatch& stopwatch) {
  try {
    return Compilation(graph, values, config, options, stopwatch, true).run();
  } catch (const InputError&) {
    if (options.schedule.empty()) throw;
    // A schedule of format 1 may name parts of a node that is now one kernel, or pin tiles for other layouts.
    const std::exception_ptr refusal = std::current_exception();
    try {
      return Compilation(graph, values, config, options, stopwatch, false).run();
    } catch (const InputError&) {
      std::rethrow_exception(refusal);
    }
  }
}

}  // namespace swsim
