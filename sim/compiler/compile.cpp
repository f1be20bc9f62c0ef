#include "sim/compiler/compile.h"

#include <algorithm>
#include <cmath>
#include <list>

#include "models/base/error.h"
#include "models/base/text.h"
#include "sim/compiler/lanes.h"
#include "sim/compiler/launches.h"
#include "sim/compiler/trials.h"
#include "sim/graph/training/step.h"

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

Config with_lanes(Config config, int lanes) {
  config.cpe.vector_lanes = lanes;
  return config;
}

/// One way to divide a graph into kernels.
struct Draft {
  std::shared_ptr<const compiler::Dataflow> flow;
  compiler::Schedule schedule;
  compiler::Fuser fuser;
};

/// The plans for a graph on so many of the chip's lanes.
class Compilation {
 public:
  Compilation(const Graph& graph, const ValueSource& values, const Config& config, int lanes,
              const CompileOptions& options, bool has_trials, bool regroups)
      : graph_(graph),
        values_(values),
        config_(with_lanes(config, lanes)),
        is_narrowed_(lanes < config.cpe.vector_lanes),
        options_(options),
        has_trials_(has_trials),
        regroups_(regroups),
        schedule_(graph, options.schedule),
        workshop_(config_, options.jobs),
        lowering_{.fold_scales = options.fusion != Fusion::kNone,
                  .cuts = find_cuts(graph, options.cuts),
                  .sparse_windows = regroups,
                  .recomputes = schedule_.recomputes(),
                  .core_groups = config.core_groups} {}

  /// The first is predicted to be fastest. They refer to this object.
  std::vector<compiler::Contender> run() {
    for (;;) {
      lowered_ = lower_as_scheduled(graph_, lowering_, schedule_);
      blocks_ = true;
      plain_.reset();
      try {
        return contenders(choose());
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
    return std::make_unique<Draft>(
        Draft{flow, schedule_, compiler::Fuser(graph_, *flow, config_, workshop_.tiler)});
  }

  /// With copies and steps as `none` has them. Several drafts start from it, and share its prices.
  const Draft& plain() {
    if (!plain_) plain_ = unfused(lowered_, false);
    return *plain_;
  }

  std::unique_ptr<Draft> draft(const PrimitiveGraph& lowered, bool fold_copies, Fusion level) {
    std::unique_ptr<Draft> result = &lowered == &lowered_ && !fold_copies ? std::make_unique<Draft>(plain())
                                                                          : unfused(lowered, fold_copies);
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
      compiler::Fuser fuser(graph_, flow, config_, workshop_.tiler);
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

  std::vector<std::unique_ptr<Draft>> choose() {
    const bool primitive = options_.fusion == Fusion::kPrimitive;
    if (regroups_ && has_awkward_blocks(*plain().flow, config_) && !gains_from_blocks()) {
      blocks_ = false;
      plain_.reset();
    }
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
    if (primitive && options_.schedule.empty() && is_step(graph_)) try_recomputing(drafts[0]);
    // Copies are folded by rule and pairs are merged greedily, so the whole must still beat the levels below.
    if (primitive && options_.schedule.empty()) {
      drafts.push_back(draft(lowered_, false, Fusion::kOperator));
      if (drafts[1]->fuser.predicted_cycles() < drafts[0]->fuser.predicted_cycles())
        drafts.push_back(draft(lowered, false, Fusion::kPrimitive));
    }
    if (primitive && options_.schedule.empty() && has_trials_) add_bolder(drafts);
    if (options_.fusion != Fusion::kNone && options_.schedule.empty() && has_trials_)
      drafts.push_back(draft(lowered_, false, Fusion::kNone));
    std::ranges::stable_sort(drafts, {}, [](const auto& each) { return each->fuser.predicted_cycles(); });
    return drafts;
  }

  /// Takes a step that saves fewer forward values, if that is predicted to be faster. The two differ in most
  /// kernels, so a trial would cost as much as the run.
  void try_recomputing(std::unique_ptr<Draft>& saving) {
    LoweringOptions options = lowering_;
    options.recomputes = true;
    const PrimitiveGraph lowered = lower(graph_, options);
    if (!lowered.recomputes) return;
    try {
      std::unique_ptr<Draft> rival = draft(lowered, true, Fusion::kPrimitive);
      if (rival->fuser.predicted_cycles() < saving->fuser.predicted_cycles()) saving = std::move(rival);
    } catch (const Infeasible&) {
      return;  // a strided view does not fit, and the first draft remains
    }
  }

  /// The first draft with its doubtful merges made, if they concern enough of its time to repay a trial.
  static void add_bolder(std::vector<std::unique_ptr<Draft>>& drafts) {
    constexpr double kLeastShare = 0.2;
    auto bolder = std::make_unique<Draft>(*drafts[0]);
    bolder->fuser.fuse_in_doubt();
    if (compiler::share_in_doubt(drafts[0]->fuser.forecast(), bolder->fuser.forecast()) >= kLeastShare)
      drafts.push_back(std::move(bolder));
  }

  Compiled write(Draft& draft) {
    Compiled compiled = compiler::write_launches(graph_, draft.flow, values_, workshop_, draft.fuser,
                                                 draft.schedule, options_.fusion);
    if (is_narrowed_) compiler::restrict_lanes(compiled, config_.cpe.vector_lanes);
    return compiled;
  }

  /// The first is written at once, since only that shows whether it fits.
  std::vector<compiler::Contender> contenders(std::vector<std::unique_ptr<Draft>> drafts) {
    drafts_ = std::move(drafts);
    first_ = write(*drafts_[0]);
    std::vector<compiler::Contender> all;
    all.reserve(drafts_.size());
    for (const std::unique_ptr<Draft>& each : drafts_)
      all.push_back({each->fuser.forecast(),
                     [this, &each] { return each == drafts_[0] ? std::move(first_) : write(*each); }});
    return all;
  }

  const Graph& graph_;
  const ValueSource& values_;
  Config config_;
  bool is_narrowed_;
  const CompileOptions& options_;
  bool has_trials_;
  bool regroups_;
  bool blocks_ = true;
  compiler::Schedule schedule_;
  compiler::Workshop workshop_;
  LoweringOptions lowering_;
  PrimitiveGraph lowered_;  ///< with recurrences step by step
  std::unique_ptr<Draft> plain_;
  std::vector<std::unique_ptr<Draft>> drafts_;
  Compiled first_;
};

Compiled on_best_lanes(const Graph& graph, const ValueSource& values, const Config& config,
                       CompileOptions options, const Stopwatch& stopwatch, bool regroups) {
  std::list<Compilation> compilations;
  std::vector<compiler::Contender> contenders;
  double least = HUGE_VAL;
  // Tiles are pinned for one number of lanes.
  const bool pins =
      std::ranges::any_of(options.schedule, [](const ScheduledGroup& entry) { return !entry.tile.empty(); });
  for (int lanes = compiler::take_scheduled_lanes(options.schedule, config);; lanes /= 2) {
    const auto is_last = [&] { return pins || !compiler::is_worth_halving(lanes, least, graph, config); };
    try {
      const std::vector<compiler::Contender> more =
          compilations.emplace_back(graph, values, config, lanes, options, stopwatch != nullptr, regroups)
              .run();
      least = std::min(least, more[0].forecast.cycles);
      contenders.insert(contenders.end(), more.begin(), more.end());
    } catch (const Infeasible&) {
      if (contenders.empty() && is_last()) throw;
    } catch (const InputError&) {
      if (contenders.empty()) throw;  // else the schedule's groups suit only more lanes
    }
    if (is_last()) return compiler::fastest(std::move(contenders), stopwatch);
  }
}

}  // namespace

Compiled compile(const Graph& graph, const ValueSource& values, const Config& config,
                 const CompileOptions& options, const Stopwatch& stopwatch) {
  try {
    return on_best_lanes(graph, values, config, options, stopwatch, true);
  } catch (const InputError&) {
    if (options.schedule.empty()) throw;
    // A schedule of format 1 may name parts of a node that is now one kernel, or pin tiles for other layouts.
    const std::exception_ptr refusal = std::current_exception();
    try {
      return on_best_lanes(graph, values, config, options, stopwatch, false);
    } catch (const InputError&) {
      std::rethrow_exception(refusal);
    }
  }
}

}  // namespace swsim
