#include "sim/compiler/kernel/running.h"

#include <algorithm>
#include <limits>

#include "sim/compiler/kernel/terms.h"

namespace swsim::compiler {
namespace {

bool is_map(const Term& term, MapOp op) {
  return term.kind == Term::Kind::kMap && term.op == op;
}

bool is_number(const Term& term, double value) {
  return term.kind == Term::Kind::kScalar && term.value == value;
}

}  // namespace

RunningSums::RunningSums(Structure& structure, int product, DataType precision)
    : k_(structure),
      product_(product),
      left_(structure.products[product].left),
      depth_(structure.products[product].depth),
      precision_(precision) {}

std::shared_ptr<RunningSums> RunningSums::of(Structure& k, int index, const std::vector<Edge>& edges,
                                             DataType precision) {
  auto sums = std::make_shared<RunningSums>(k, index, precision);
  const std::size_t terms = k.terms.size();
  if (!sums->analyse()) {
    k.terms.resize(terms);
    return nullptr;
  }
  if (sums->rescales_ && sums->all_rescale_)
    k.products[index].band =
        visible_band(k, k.products[index], k.terms[sums->top_].inputs[0], edges, precision);
  sums->rewrite();
  return sums;
}

bool RunningSums::analyse() {
  const Product& product = k_.products[product_];
  const TermId result = k_.scopes[left_].result;
  if (!product.taps.empty() || k_.dims[depth_].segment != kNone || !waits(result)) return false;
  operand_ = without_factors(without_guard(result));
  const std::optional<int> exponentials = degree(operand_);
  rescales_ = exponentials == 1;
  if (!exponentials || !std::ranges::all_of(factors_, [&](const Factor& f) { return can_follow(f.term); }))
    return false;
  // Only a division by a plain sum makes NaN of a wholly masked row, as -inf - -inf would have.
  const auto divides = [&](const Factor& factor) { return summand_of_divisor(factor) != kNone; };
  if (rescales_ && std::ranges::none_of(factors_, divides)) return false;
  return !guarded_ || (rescales_ && is_map(k_.terms[operand_], MapOp::kExp) && factors_.size() == 1 &&
                       summand_of_divisor(factors_[0]) == operand_);
}

bool RunningSums::is_reduction(TermId id) const {
  return contains(k_.terms[id].reduced, depth_);
}

/// Whether a term needs a reduction along the summed channels.
bool RunningSums::waits(TermId id) {
  if (const auto known = waits_.find(id); known != waits_.end()) return known->second;
  const bool result = is_reduction(id) ||
                      std::ranges::any_of(k_.terms[id].inputs, [&](TermId input) { return waits(input); });
  return waits_[id] = result;
}

/// PyTorch follows a softmax with `where(isnan(p), 0, p)`, for rows that are wholly masked.
TermId RunningSums::without_guard(TermId id) {
  const Term& select = k_.terms[id];
  if (!is_map(select, MapOp::kSelect) || !is_number(k_.terms[select.inputs[1]], 0)) return id;
  const TermId shares = select.inputs[2];
  const Term& test = k_.terms[select.inputs[0]];
  if (!is_map(test, MapOp::kEqual) || !is_number(k_.terms[test.inputs[1]], 0)) return id;
  const Term& same = k_.terms[test.inputs[0]];
  guarded_ = is_map(same, MapOp::kEqual) && same.inputs[0] == shares && same.inputs[1] == shares;
  return guarded_ ? shares : id;
}

TermId RunningSums::without_factors(TermId id) {
  const Term term = k_.terms[id];
  if (!waits(id) || !(is_map(term, MapOp::kMul) || is_map(term, MapOp::kDiv))) return id;
  for (int side = 1; side >= (term.op == MapOp::kMul ? 0 : 1); --side) {
    if (!waits(term.inputs[side]) || contains(k_.terms[term.inputs[side]].dims, depth_)) continue;
    factors_.push_back({term.op, term.inputs[side]});
    return without_factors(term.inputs[1 - side]);
  }
  Few<TermId> inputs = term.inputs;
  inputs[0] = without_factors(inputs[0]);
  if (term.op == MapOp::kMul) inputs[1] = without_factors(inputs[1]);
  return inputs == term.inputs ? id : add_map(k_, left_, term.op, inputs, term.precision);
}

/// 0 for a term that needs no reduction, 1 for one that is proportional to exp(x - max x), otherwise nothing.
std::optional<int> RunningSums::degree(TermId id) {
  const Term& term = k_.terms[id];
  if (!waits(id)) return 0;
  if (is_map(term, MapOp::kMul) || is_map(term, MapOp::kDiv)) {
    if (!waits(term.inputs[1])) return degree(term.inputs[0]);
    return term.op == MapOp::kMul && !waits(term.inputs[0]) ? degree(term.inputs[1]) : std::nullopt;
  }
  if (!is_map(term, MapOp::kExp) || !is_map(k_.terms[term.inputs[0]], MapOp::kSub)) return std::nullopt;
  const TermId x = k_.terms[term.inputs[0]].inputs[0];
  const TermId top = k_.terms[term.inputs[0]].inputs[1];
  const Term& maximum = k_.terms[top];
  if (maximum.kind != Term::Kind::kReduce || maximum.reduced != Dims{depth_} ||
      maximum.combine != Combine::kMax || maximum.inputs[0] != x || waits(x) ||
      (top_ != kNone && top_ != top)) {
    return std::nullopt;
  }
  top_ = top;
  return 1;
}

/// Whether a factor can be computed after the product, from running values alone.
bool RunningSums::can_follow(TermId id) {
  const Term& term = k_.terms[id];
  if (term.kind == Term::Kind::kScalar) return true;
  if (term.kind == Term::Kind::kMap)
    return std::ranges::all_of(term.inputs, [&](TermId input) { return can_follow(input); });
  const Dims& rows = k_.products[product_].rows;
  if (term.kind != Term::Kind::kReduce || term.reduced != Dims{depth_} ||
      !std::ranges::all_of(term.dims, [&](DimId dim) { return contains(rows, dim); })) {
    return false;
  }
  const std::optional<int> exponentials = degree(term.inputs[0]);
  all_rescale_ = all_rescale_ && exponentials == 1;
  return exponentials == 0 || (exponentials && term.combine == Combine::kSum);
}

/// What is summed, if a factor divides by a sum of such exponentials; otherwise kNone.
TermId RunningSums::summand_of_divisor(const Factor& factor) {
  const Term* sum = &k_.terms[factor.term];
  if (factor.op == MapOp::kMul) {
    if (!is_map(*sum, MapOp::kDiv) || !is_number(k_.terms[sum->inputs[0]], 1)) return kNone;
    sum = &k_.terms[sum->inputs[1]];
  }
  return sum->kind == Term::Kind::kReduce && waits(sum->inputs[0]) ? sum->inputs[0] : kNone;
}

/// Terms run in the order of their numbers, so those that wait are made anew, and the old ones left as
/// numbers that nothing reads.
void RunningSums::rewrite() {
  before_ = k_.terms;
  std::vector<TermId> old;
  for (TermId id = 0; id < k_.terms.size(); ++id) {
    if (k_.terms[id].scope == left_ && waits(id)) old.push_back(id);
  }
  if (top_ != kNone) {
    // From -inf, a chunk that is wholly masked would give -inf - -inf.
    Term chunk = before_[top_];
    chunk.by_chunk = true;
    const TermId so_far = add_term(k_, {.kind = Term::Kind::kCarried,
                                        .scope = left_,
                                        .dims = chunk.dims,
                                        .value = std::numeric_limits<double>::lowest()});
    const TermId top = add_map(k_, left_, MapOp::kMax, {so_far, add_term(k_, chunk)}, DataType::kF64);
    const TermId fall = add_map(k_, left_, MapOp::kSub, {so_far, top}, DataType::kF64);
    shrink_ = add_map(k_, left_, MapOp::kExp, {fall}, precision_);
    k_.terms[top].buffered = k_.terms[shrink_].buffered = true;
    update(so_far, top);
    running_[top_] = top;
    totals_[top_] = so_far;
  }
  const TermId operand = running(operand_);
  k_.scopes[left_].result = operand;
  for (const TermId id : old) {
    if (is_reduction(id) && id != top_) totals_[id] = carry(id);
  }
  for (const TermId id : old) k_.terms[id] = {.scope = left_};
}

/// A term with the maximum so far in place of the whole row's.
TermId RunningSums::running(TermId id) {
  if (!waits(id)) return id;
  if (const auto known = running_.find(id); known != running_.end()) return known->second;
  Term copy = before_[id];
  for (TermId& input : copy.inputs) input = running(input);
  return running_[id] = add_term(k_, copy);
}

TermId RunningSums::carry(TermId reduction) {
  Term chunk = before_[reduction];
  const bool shrinks = waits(chunk.inputs[0]);
  chunk.inputs[0] = running(chunk.inputs[0]);
  chunk.by_chunk = true;
  chunk.rounds = false;
  const TermId total = add_term(k_, {.kind = Term::Kind::kCarried,
                                     .scope = left_,
                                     .dims = chunk.dims,
                                     .value = identity_of(chunk.combine)});
  const TermId part = add_term(k_, chunk);
  const TermId so_far = shrinks ? add_map(k_, left_, MapOp::kMul, {total, shrink_}, DataType::kF64) : total;
  update(total, add_map(k_, left_, pairwise(chunk.combine), {so_far, part}, DataType::kF64));
  return total;
}

void RunningSums::update(TermId target, TermId value) {
  add_term(k_, {.kind = Term::Kind::kUpdate,
                .scope = left_,
                .dims = k_.terms[target].dims,
                .inputs = {value},
                .index = target});
}

/// A term as the product's own scope computes it, once all chunks are done.
TermId RunningSums::afterwards(TermId id) {
  if (const auto known = afterwards_.find(id); known != afterwards_.end()) return known->second;
  Term copy = before_[id];
  copy.scope = k_.products[product_].scope;
  if (totals_.contains(id)) {
    const TermId total = add_map(k_, copy.scope, MapOp::kCopy, {totals_.at(id)}, precision_);
    k_.terms[total].rounds = copy.rounds;
    return afterwards_[id] = total;
  }
  for (TermId& input : copy.inputs) input = afterwards(input);
  return afterwards_[id] = add_term(k_, copy);
}

TermId RunningSums::finish(TermId sum) {
  if (rescales_) update(sum, add_map(k_, left_, MapOp::kMul, {sum, shrink_}, DataType::kF64));
  const int scope = k_.products[product_].scope;
  for (const Factor& factor : factors_) {
    TermId by = afterwards(factor.term);
    if (factor.op == MapOp::kDiv)
      by = add_map(k_, scope, MapOp::kDiv, {add_scalar(k_, scope, 1), by}, precision_);
    sum = add_map(k_, scope, MapOp::kMul, {sum, by}, precision_);
    if (!guarded_) continue;
    // The sum of the exponentials is at least 1, unless the whole row of shares is NaN.
    const TermId usable = add_map(k_, scope, MapOp::kLess, {by, add_scalar(k_, scope, 2)}, precision_);
    sum = add_map(k_, scope, MapOp::kSelect, {usable, sum, add_scalar(k_, scope, 0)}, precision_);
  }
  return sum;
}

}  // namespace swsim::compiler
