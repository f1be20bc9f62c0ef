#include "sim/compiler/kernel/stages.h"

#include <algorithm>
#include <set>

namespace swsim::compiler {
namespace {

/// Pointers and loop counters of one nest; the other registers hold vectors and the outer loops' counters.
constexpr int kMaxNestRegisters = 20;

bool is_cheap(const Term& term) {
  static const std::set<MapOp> cheap = {MapOp::kAdd,  MapOp::kSub, MapOp::kMul, MapOp::kNeg,  MapOp::kAbs,
                                        MapOp::kRelu, MapOp::kMin, MapOp::kMax, MapOp::kLess, MapOp::kSelect};
  return term.kind == Term::Kind::kMap && cheap.contains(term.op);
}

bool is_inline(const Term& term) {
  return term.kind == Term::Kind::kMap || term.kind == Term::Kind::kTaps;
}

class Stager {
 public:
  explicit Stager(Structure& k) : k_(k) {}

  void run() {
    for (int scope = 0; scope < k_.scopes.size(); ++scope) {
      std::vector<Stage> last = final_stages(scope);
      choose_buffers(scope, last);
      for (TermId id = 0; id < k_.terms.size(); ++id) {
        if (k_.terms[id].scope == scope) add_step(id);
      }
      for (Stage& stage : last) add_stage(std::move(stage));
    }
  }

 private:
  /// The nests that hand a scope's results on. Outputs with the same dimensions share one.
  std::vector<Stage> final_stages(int index) const {
    const Scope& scope = k_.scopes[index];
    if (scope.kind == Scope::Kind::kStream) {
      const auto sum = std::find_if(k_.terms.begin(), k_.terms.end(), [&](const Term& term) {
        return term.kind == Term::Kind::kStream && term.index == index;
      });
      const auto id = static_cast<TermId>(sum - k_.terms.begin());
      return {{index, scope.dims, kNone, id, {{scope.result, Stage::Write::To::kTerm, id}}}};
    }
    if (scope.kind != Scope::Kind::kOutput) {
      if (sum_of_result(index) != kNone) return {};
      return {{index, scope.dims, kNone, kNone, {{scope.result, Stage::Write::To::kScope, index}}}};
    }
    std::vector<Stage> stages;
    for (const Stage::Write& write : k_.outputs) {
      Dims dims = k_.sites[write.index].dims;
      for (const DimId dim : k_.unrolled) erase(dims, dim);
      auto stage = std::find_if(stages.begin(), stages.end(), [&](const Stage& other) {
        return std::is_permutation(dims.begin(), dims.end(), other.dims.begin(), other.dims.end());
      });
      if (stage == stages.end()) stage = stages.insert(stage, {index, dims});
      stage->writes.push_back(write);
    }
    return stages;
  }

  /// A running sum of a left operand, whose nest then also hands that on; or kNone.
  TermId sum_of_result(int scope) const {
    const auto found = std::ranges::find_if(k_.terms, [&](const Term& term) {
      return term.by_chunk && term.scope == scope && term.inputs[0] == k_.scopes[scope].result &&
             term.dims.size() + 1 == k_.scopes[scope].dims.size();
    });
    return found == k_.terms.end() ? kNone : static_cast<TermId>(found - k_.terms.begin());
  }

  /// A term goes to LDM if a nest would otherwise repeat it along a dimension that it lacks, or if several
  /// nests need it and it is dear to compute.
  void choose_buffers(int scope, const std::vector<Stage>& last) {
    struct Uses {
      std::set<int> nests;
      bool repeated = false;
    };
    std::vector<Uses> uses(k_.terms.size());
    for (int i = 0; i < last.size(); ++i) {
      for (const Stage::Write& write : last[i].writes) {
        uses[write.value].nests.insert(-1 - i);
        uses[write.value].repeated |= k_.terms[write.value].dims.size() < last[i].dims.size();
      }
    }
    for (TermId id = static_cast<TermId>(k_.terms.size()) - 1; id >= 0; --id) {
      Term& term = k_.terms[id];
      if (term.scope != scope) continue;
      if (is_inline(term)) {
        term.buffered |= uses[id].repeated || (uses[id].nests.size() > 1 && !is_cheap(term));
      } else {
        term.buffered =
            !term.reduced.empty() || term.kind == Term::Kind::kProduct || term.kind == Term::Kind::kCarried;
      }
      const bool own_nest = term.buffered || term.kind == Term::Kind::kUpdate;
      for (const TermId input : term.inputs) {
        if (own_nest) uses[input].nests.insert(id);
        if (!own_nest) uses[input].nests.insert(uses[id].nests.begin(), uses[id].nests.end());
        uses[input].repeated |= k_.terms[input].dims.size() < term.dims.size();
      }
    }
  }

  void add_step(TermId id) {
    const Term& term = k_.terms[id];
    std::vector<Step>& steps = k_.scopes[term.scope].steps;
    if (term.kind == Term::Kind::kPadded) {
      steps.push_back({Step::Kind::kWindow, term.index});
    } else if (term.kind == Term::Kind::kStream) {
      steps.push_back({Step::Kind::kStream, id});
    } else if (term.kind == Term::Kind::kProduct) {
      if (k_.products[term.index].branches[0].term == id) steps.push_back({Step::Kind::kProduct, term.index});
    } else if (term.kind == Term::Kind::kUpdate) {
      add_stage(
          {term.scope, term.dims, kNone, kNone, {{term.inputs[0], Stage::Write::To::kTerm, term.index}}});
    } else if (term.buffered && is_inline(term)) {
      add_stage({term.scope, term.dims, kNone, kNone, {{id, Stage::Write::To::kTerm, id}}});
    } else if (!term.reduced.empty() && !is_inline(term)) {
      Dims dims = term.dims;
      if (term.kind == Term::Kind::kReduce) dims.insert(dims.end(), term.reduced.begin(), term.reduced.end());
      Stage stage{term.scope, dims, kNone, id, {{term.inputs[0], Stage::Write::To::kTerm, id}}};
      if (id == sum_of_result(term.scope))
        stage.writes.push_back({term.inputs[0], Stage::Write::To::kScope, term.scope});
      add_stage(std::move(stage));
    }
  }

  void add_stage(Stage stage) {
    Scope& scope = k_.scopes[stage.scope];
    const int index = static_cast<int>(k_.stages.size());
    Dims lane_dims = stage.dims;
    if (stage.reduction != kNone && k_.terms[stage.reduction].kind == Term::Kind::kScan) {
      lane_dims.erase(std::find(lane_dims.begin(), lane_dims.end(), k_.terms[stage.reduction].reduced[0]));
    }
    stage.vector = vector_dim(k_, stage.scope, lane_dims);
    if (const Stage::Write& write = stage.writes[0];
        write.to == Stage::Write::To::kTerm && k_.terms[write.index].kind == Term::Kind::kProduct) {
      stage.vector = k_.products[k_.terms[write.index].index].columns;
    }
    std::set<TermId> terms;
    for (const Stage::Write& write : stage.writes) collect(stage, write.value, terms);
    stage.terms.assign(terms.begin(), terms.end());
    for (const TermId id : stage.terms) {
      if (k_.terms[id].kind != Term::Kind::kLoad) continue;
      if (!contains(stage.sites, k_.terms[id].index)) stage.sites.push_back(k_.terms[id].index);
      Site& site = k_.sites[k_.terms[id].index];
      if (site.last_stage == kNone) {
        site.vector = contains(site.dims, stage.vector) ? stage.vector : kNone;
        for (const Step& step : scope.steps) {
          if (step.kind == Step::Kind::kProduct) site.product_before = step.index;
        }
      }
      site.last_stage = index;
    }
    scope.steps.push_back({Step::Kind::kStage, index});
    k_.stages.push_back(std::move(stage));
  }

  void collect(const Stage& stage, TermId id, std::set<TermId>& terms) const {
    if (!terms.insert(id).second || is_read(k_.terms[id], stage, id)) return;
    for (const TermId input : k_.terms[id].inputs) collect(stage, input, terms);
  }

  Structure& k_;
};

bool yields_single(const Structure& k, TermId id) {
  return k.terms[id].rounds || is_stored_single(k, id);
}

}  // namespace

bool is_stored_single(const Structure& k, TermId id) {
  const Term& term = k.terms[id];
  if (is_inline(term)) return term.rounds;
  if (term.kind == Term::Kind::kLoad) return fits_single(k.sites[term.index].type);
  if (term.kind == Term::Kind::kPadded) {
    const Scope& scope = k.scopes[term.index];
    return yields_single(k, scope.result) && scope.outside == static_cast<float>(scope.outside);
  }
  const bool picks = term.combine == Combine::kMax || term.combine == Combine::kMin;
  return picks &&
         yields_single(k, term.kind == Term::Kind::kStream ? k.scopes[term.index].result : term.inputs[0]);
}

bool is_read(const Term& term, const Stage& stage, TermId id) {
  const Stage::Write& write = stage.writes[0];
  if (write.to == Stage::Write::To::kTerm && write.index == id && write.value == id) return false;
  return term.buffered || term.kind == Term::Kind::kLoad || term.kind == Term::Kind::kPadded ||
         term.kind == Term::Kind::kPosition || term.kind == Term::Kind::kPrevious;
}

DimId vector_dim(const Structure& structure, int scope, const Dims& dims) {
  if (contains(dims, structure.scopes[scope].vector)) return structure.scopes[scope].vector;
  DimId best = kNone;
  for (const DimId dim : dims) {
    const Dim& candidate = structure.dims[dim];
    if (candidate.extent != Dim::Extent::kAny) continue;
    if (best == kNone || candidate.size >= structure.dims[best].size) best = dim;
  }
  return best;
}

bool form_stages(Structure& structure, std::string& refusal) {
  Stager(structure).run();
  for (const Stage& stage : structure.stages) {
    const auto reads = std::count_if(stage.terms.begin(), stage.terms.end(),
                                     [&](TermId id) { return is_read(structure.terms[id], stage, id); });
    // A sum may need a mask for each of its dimensions, and a blocked dimension takes two loops.
    const auto masks = stage.reduction == kNone ? 1 : structure.terms[stage.reduction].reduced.size();
    if (reads + stage.writes.size() + masks + stage.dims.size() + 1 > kMaxNestRegisters) {
      refusal = "one loop would need more pointers than there are registers";
      return false;
    }
  }
  return true;
}

}  // namespace swsim::compiler
