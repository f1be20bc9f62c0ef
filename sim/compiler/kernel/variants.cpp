#include "sim/compiler/kernel/variants.h"

#include <algorithm>
#include <cstdlib>

#include "sim/compiler/kernel/stages.h"

namespace swsim::compiler {
namespace {

/// The dimensions that reductions run over and that a loop could deal out, by reduction.
std::vector<Dims> spreadable(const Structure& k) {
  std::vector<Dims> lists;
  for (const Term& term : k.terms) {
    if (term.kind != Term::Kind::kReduce && term.kind != Term::Kind::kStream) continue;
    Dims dims;
    for (const DimId dim : term.reduced) {
      const bool is_tap = std::ranges::count(k.dims, dim, &Dim::tap) > 0;
      if (k.dims[dim].kind == Dim::Kind::kTiled && k.dims[dim].loop != kNone && !is_tap) dims.push_back(dim);
    }
    if (!dims.empty()) lists.push_back(dims);
  }
  return lists;
}

/// The mesh product fixes most levels: columns take the output channels and the summed channels, and may take
/// nothing else that it has; rows may take nothing that its right operand has.
class Dealer {
 public:
  explicit Dealer(Structure& k) : k_(k), forbidden_(k.dims.size()) {}

  bool deal(int spread) {
    for (const Product& product : k_.products) {
      for (const DimId dim : product.rows) forbid(dim, Level::kColumn);
      for (const DimId dim : product.batch) forbid(dim, Level::kColumn), forbid(dim, Level::kRow);
      for (const DimId dim : product.taps) forbid(dim, Level::kColumn), forbid(dim, Level::kRow);
    }
    forbid(k_.sequence, Level::kColumn), forbid(k_.sequence, Level::kRow);
    for (const Product& product : k_.products) {
      for (const DimId dim : product.outer_columns) {
        forbid(dim, Level::kRow);
        const DimId columns = k_.base_of(product.columns);
        if (columns == kNone || k_.dims[dim].loop != k_.dims[columns].loop) forbid(dim, Level::kColumn);
      }
    }
    for (const Product& product : k_.products) {
      if (!put(product.columns, Level::kColumn) || !put(product.depth, Level::kColumn)) return false;
      for (const DimId dim : product.outer_columns) put(dim, Level::kColumn);
    }
    for (const Dims& reduced : spreadable(k_)) spread_out(reduced, spread);
    const bool rows_taken =
        std::any_of(k_.dims.begin(), k_.dims.end(), [](const Dim& d) { return d.level == Level::kRow; });
    for (const Product& product : k_.products) {
      for (const DimId dim : product.rows) {
        const DimId base = k_.base_of(dim);
        if (!rows_taken && base != kNone && k_.dims[base].loop == 0) put(base, Level::kRow);
      }
    }
    fill_loops();
    return std::all_of(k_.scopes.begin(), k_.scopes.end(),
                       [&](const Scope& scope) { return is_consistent(scope); });
  }

 private:
  void spread_out(const Dims& reduced, int spread) {
    for (int i = 0; i < reduced.size() && spread > 0; ++i) {
      const DimId dim = reduced[i];
      if (k_.dims[dim].level != Level::kTime) continue;
      const bool to_rows = k_.products.empty() ? spread == 2 && i == 0 && reduced.size() > 1 : spread == 2;
      if (to_rows) put(dim, Level::kRow);
      if (!to_rows && k_.products.empty()) put(dim, Level::kColumn);
    }
  }

  void forbid(DimId dim, Level level) {
    if (k_.base_of(dim) != kNone) forbidden_[k_.base_of(dim)][static_cast<int>(level)] = true;
  }

  bool put(DimId dim, Level level) {
    const DimId base = k_.base_of(dim);
    if (base == kNone) return true;
    if (forbidden_[base][static_cast<int>(level)]) return false;
    k_.dims[base].level = level;
    return true;
  }

  void fill_loops() {
    for (DimId id = 0; id < k_.dims.size(); ++id) {
      const Dim& dim = k_.dims[id];
      if (dim.kind != Dim::Kind::kTiled || dim.loop == kNone || id == k_.sequence) continue;
      k_.loops[dim.loop].dims[static_cast<int>(dim.level)].push_back(id);
      if (dim.level == Level::kTime) continue;
      // CPEs that work together on inner loops must agree on the outermost one's tile.
      k_.loops[dim.loop].deals[static_cast<int>(dim.level)] = true;
      k_.loops[0].deals[static_cast<int>(dim.level)] = true;
    }
    if (!k_.products.empty()) k_.loops[0].deals = {false, true, true};
  }

  /// A scope's tile can differ along a mesh axis for one reason only.
  bool is_consistent(const Scope& scope) const {
    if (scope.kind != Scope::Kind::kStream) return true;
    return std::none_of(scope.dims.begin(), scope.dims.end(), [&](DimId dim) {
      const DimId base = k_.base_of(dim);
      return base != kNone && k_.dims[base].loop != scope.loop &&
             k_.loops[scope.loop].deals_out(k_.dims[base].level);
    });
  }

  Structure& k_;
  std::vector<std::array<bool, 3>> forbidden_;
};

/// The dimension of `scope` that `dim`, of a scope inside it, descends from; kNone if there is none.
DimId seen_from(const Structure& k, const Scope& scope, DimId dim) {
  while (dim != kNone && !contains(scope.dims, dim)) {
    dim = k.dims[dim].kind == Dim::Kind::kHalo ? k.dims[dim].parent : kNone;
  }
  return dim;
}

DimId innermost_in_memory(const Site& site) {
  if (site.layout.blocked != Layout::kPlain) return site.dims[site.layout.blocked];
  int best = kNone;
  for (int axis = 0; axis < site.dims.size(); ++axis) {
    if (best == kNone || std::abs(site.layout.strides[axis]) < std::abs(site.layout.strides[best]))
      best = axis;
  }
  return best == kNone ? kNone : site.dims[best];
}

/// What the lanes of a scope could run along, best first: a product's output channels, or what lies side by
/// side in memory, or failing those its longest dimension.
Dims vector_candidates(const Structure& k, const Scope& scope, int lanes) {
  Dims found;
  const auto offer = [&](DimId inner) {
    const DimId dim = seen_from(k, scope, inner);
    if (dim != kNone && !contains(found, dim) && k.dims[dim].extent == Dim::Extent::kAny)
      found.push_back(dim);
  };
  for (const Product& product : k.products) {
    if (&k.scopes[product.scope] == &scope || k.scopes[product.scope].kind == Scope::Kind::kWindow)
      offer(product.columns);
    if (&k.scopes[product.left] == &scope && k.dims[product.depth].follows != kNone) offer(product.depth);
  }
  if (!found.empty()) return found;
  for (const Site& site : k.sites) {
    const Scope& own = k.scopes[site.scope];
    const bool windowed = own.kind == Scope::Kind::kWindow && &k.scopes[own.parent] == &scope;
    const bool full = site.dims.size() >= (windowed ? own : scope).dims.size();
    const bool inside = &own == &scope || windowed || scope.kind == Scope::Kind::kOutput;
    if (!site.packed && full && inside) offer(innermost_in_memory(site));
  }
  const auto length = [&](DimId dim) {
    return k.dims[dim].extent == Dim::Extent::kAny ? k.dims[dim].size : 0;
  };
  if (std::all_of(found.begin(), found.end(), [&](DimId dim) { return k.dims[dim].size < lanes; }) &&
      !scope.dims.empty()) {
    offer(*std::ranges::max_element(scope.dims, {}, length));
  }
  return found;
}

void choose_vectors(Structure& k, int lanes) {
  for (Scope& scope : k.scopes) {
    if (scope.kind == Scope::Kind::kOutput) {
      scope.vector = k.variant.vector;
      continue;
    }
    const Dims candidates = vector_candidates(k, scope, lanes);
    scope.vector = candidates.empty() ? kNone : candidates[0];
    if (scope.kind != Scope::Kind::kWindow) continue;
    const Scope& parent = k.scopes[scope.parent];
    for (const DimId dim : scope.dims) {
      if (parent.vector != kNone && seen_from(k, parent, dim) == parent.vector) scope.vector = dim;
    }
  }
  for (const Product& product : k.products) {
    for (const Product::Branch& branch : product.branches) k.scopes[branch.right].vector = product.columns;
  }
}

std::vector<Level> levels_of(const Structure& k) {
  std::vector<Level> levels;
  levels.reserve(k.dims.size());
  for (const Dim& dim : k.dims) levels.push_back(dim.level);
  return levels;
}

}  // namespace

std::vector<Structure> variants_of(const Structure& structure, int lanes, std::optional<int> vector,
                                   std::optional<int> spread, std::string& refusal) {
  Dims vectors = vector_candidates(structure, structure.scopes[0], lanes);
  if (vector) vectors = {*vector};
  if (vectors.empty()) vectors = {kNone};
  refusal = "both sides need the mesh columns, for different dimensions";
  std::vector<Structure> variants;
  std::vector<std::vector<Level>> seen;
  for (int choice = spread.value_or(0); choice <= spread.value_or(2); ++choice) {
    Structure dealt = structure;
    if (!Dealer(dealt).deal(choice) || std::count(seen.begin(), seen.end(), levels_of(dealt)) > 0) continue;
    seen.push_back(levels_of(dealt));
    for (const DimId dim : vectors) {
      Structure variant = dealt;
      variant.variant = {dim, choice};
      choose_vectors(variant, lanes);
      if (form_stages(variant, refusal)) variants.push_back(std::move(variant));
    }
  }
  return variants;
}

}  // namespace swsim::compiler
