#include "sim/compiler/kernel/hidden.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <map>

namespace swsim::compiler {
namespace {

/// Upper bounds of terms on one side of an edge. What nothing is known of counts as an ordinary number: added
/// to the type's lowest value, it leaves that as it is.
class Bounds {
 public:
  Bounds(const Structure& k, TermId test, bool holds, double lowest)
      : k_(k), test_(test), holds_(holds), lowest_(lowest) {}

  double most(TermId id) {
    const auto [known, is_new] = most_.try_emplace(id);
    if (is_new) known->second = compute(k_.terms[id]);
    return known->second;
  }

 private:
  std::optional<double> exactly(TermId id) const {
    const Term& term = k_.terms[id];
    if (id == test_) return holds_ ? 1 : 0;
    if (term.kind == Term::Kind::kScalar) return term.value;
    if (term.kind != Term::Kind::kMap || term.op != MapOp::kSelect) return std::nullopt;
    if (const auto test = exactly(term.inputs[0])) return exactly(term.inputs[*test != 0 ? 1 : 2]);
    const auto then = exactly(term.inputs[1]);
    return then && then == exactly(term.inputs[2]) ? then : std::nullopt;
  }

  double compute(const Term& term) {
    if (term.kind == Term::Kind::kScalar) return term.value;
    if (term.kind != Term::Kind::kMap) return HUGE_VAL;
    const auto input = [&](int i) { return most(term.inputs[i]); };
    if (term.op == MapOp::kSelect) {
      const auto test = exactly(term.inputs[0]);
      return test ? input(*test != 0 ? 1 : 2) : std::max(input(1), input(2));
    }
    if (term.op == MapOp::kMax) return std::max(input(0), input(1));
    if (term.op == MapOp::kAdd)
      return std::min(input(0), input(1)) <= lowest_ ? std::min(input(0), input(1)) : HUGE_VAL;
    for (int side = 0; side < (term.op == MapOp::kMul ? 2 : term.op == MapOp::kDiv ? 1 : 0); ++side) {
      if (input(side) == -HUGE_VAL && exactly(term.inputs[1 - side]) > 0.0) return -HUGE_VAL;
    }
    return HUGE_VAL;
  }

  const Structure& k_;
  TermId test_;
  bool holds_;
  double lowest_;
  std::map<TermId, double> most_;
};

bool follows_position(const Structure& k, TermId id) {
  const Term& term = k.terms[id];
  if (term.kind != Term::Kind::kMap)
    return term.kind == Term::Kind::kPosition || term.kind == Term::Kind::kScalar;
  return std::ranges::all_of(term.inputs, [&](TermId input) { return follows_position(k, input); });
}

}  // namespace

std::optional<Product::Band> visible_band(const Structure& k, const Product& product, TermId x,
                                          const std::vector<Edge>& edges, DataType precision) {
  const double lowest = precision == DataType::kF32 ? std::numeric_limits<float>::lowest()
                                                    : std::numeric_limits<double>::lowest();
  const std::int64_t columns = k.dims[product.depth].size;
  std::optional<Product::Band> band;
  bool finite = false;
  bool other_masks = false;
  for (TermId id = 0; id <= x; ++id) {
    const Term& term = k.terms[id];
    if (term.scope != product.left) continue;
    const auto is_lowest = [&](TermId input) {
      return k.terms[input].kind == Term::Kind::kScalar && k.terms[input].value <= lowest;
    };
    const bool by_data =
        std::ranges::any_of(term.inputs, is_lowest) && std::ranges::any_of(term.inputs, [&](TermId input) {
          return (term.op != MapOp::kSelect || input == term.inputs[0]) && !follows_position(k, input);
        });
    other_masks = other_masks || term.kind == Term::Kind::kLoad || (by_data && term.op != MapOp::kMax);
  }
  for (const Edge& edge : edges) {
    if (k.terms[edge.test].scope != product.left) continue;
    const bool usable =
        edge.column == product.depth && k.dims[edge.row].loop == 0 && (!band || band->row == edge.row);
    const double beyond = Bounds(k, edge.test, true, lowest).most(x);
    const double before = Bounds(k, edge.test, false, lowest).most(x);
    if (!usable || std::min(beyond, before) > lowest) {
      other_masks = true;
      continue;
    }
    if (!band) band = {edge.row, -k.full_size(edge.row), columns};
    if (beyond <= lowest) band->high = std::min(band->high, edge.limit);
    if (before <= lowest) band->low = std::max(band->low, edge.limit + 1);
    finite = finite || (beyond <= lowest && beyond > -HUGE_VAL) || (before <= lowest && before > -HUGE_VAL);
  }
  if (!band || band->low > band->high) return std::nullopt;
  // Where a row holds nothing above the lowest value, all its elements share alike.
  const bool every_row_sees = band->high >= 0 && k.full_size(band->row) - 1 + band->low < columns;
  return !finite || (every_row_sees && !other_masks) ? band : std::nullopt;
}

}  // namespace swsim::compiler
