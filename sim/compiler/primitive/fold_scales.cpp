// (sum of x w) s + b is the sum of x (w s), plus b, wherever s varies only along axes that w has too.
#include <algorithm>

#include "sim/compiler/primitive/rules.h"

namespace swsim::lowering {
namespace {

class ScaleFolder {
 public:
  ScaleFolder(Draft& draft, const std::vector<PrimitiveId>& kept)
      : draft_(draft), count_(draft.size()), uses_(count_), consumer_(count_, -1), holder_(count_) {
    for (const PrimitiveId id : kept) ++uses_[id];
    for (PrimitiveId id = count_ - 1; id >= 0; --id) {
      holder_[id] = id;
      if (uses_[id] == 0) continue;
      for (const PrimitiveId input : draft[id].inputs) {
        ++uses_[input];
        consumer_[input] = id;
      }
    }
  }

  std::vector<std::pair<int, int>> run(std::vector<PrimitiveId>& of_value) {
    for (PrimitiveId id = 0; id < count_; ++id) {
      if (uses_[id] > 0 && !draft_.entries[id].exact && has_constant_weights(draft_[id]))
        fold(id, chain_after(id));
    }
    for (PrimitiveId id = 0; id < count_; ++id) {
      for (PrimitiveId& input : draft_[id].inputs) input = holder_[input];
    }
    for (PrimitiveId& id : of_value) {
      if (id >= 0) id = holder_[id];
    }
    return std::move(folded_);
  }

 private:
  bool has_constant_weights(const Primitive& primitive) const {
    const auto* window = primitive.as<Window>();
    const bool sums = window != nullptr && window->combine == Combine::kSum && primitive.inputs.size() == 2;
    return (sums || primitive.is<Contraction>()) && !primitive.constant && is_floating(primitive.type) &&
           draft_[primitive.inputs[1]].constant;
  }

  static bool scales(const Primitive& step) {
    return step.as<Map>()->op == MapOp::kMul || step.as<Map>()->op == MapOp::kDiv;
  }

  /// Whether `step` scales or shifts `x` by a constant that varies only where `weights` do.
  bool is_affine(const Primitive& step, PrimitiveId x, const Shape& weights) const {
    const auto* map = step.as<Map>();
    if (map == nullptr || !is_floating(step.type)) return false;
    const bool x_first = step.inputs[0] == x;
    const bool any_order = map->op == MapOp::kAdd || map->op == MapOp::kSub || map->op == MapOp::kMul;
    if (!any_order && !(map->op == MapOp::kDiv && x_first)) return false;
    const Primitive& other = draft_[step.inputs[x_first ? 1 : 0]];
    const auto fits = [](std::int64_t size, std::int64_t whole) { return size == 1 || size == whole; };
    return other.constant && std::equal(other.shape.begin(), other.shape.end(), weights.begin(), fits);
  }

  std::vector<PrimitiveId> chain_after(PrimitiveId head) const {
    const Shape& weights = draft_[draft_[head].inputs[1]].shape;
    std::vector<PrimitiveId> chain;
    for (PrimitiveId x = head; uses_[x] == 1 && consumer_[x] >= 0; x = chain.back()) {
      if (!is_affine(draft_[consumer_[x]], x, weights)) break;
      chain.push_back(consumer_[x]);
    }
    return chain;
  }

  void fold(PrimitiveId head, const std::vector<PrimitiveId>& chain) {
    if (chain.empty() || (chain.size() == 1 && !scales(draft_[chain[0]]))) return;
    draft_.node = draft_[head].node;
    draft_.type = draft_[chain.back()].type;
    Term weights(draft_, draft_[head].inputs[1]);
    std::optional<Term> shift;
    PrimitiveId x = head;
    for (const PrimitiveId id : chain) {
      const Primitive& step = draft_[id];
      const MapOp op = step.as<Map>()->op;
      const bool x_first = step.inputs[0] == x;
      const Term other(draft_, step.inputs[x_first ? 1 : 0]);
      if (scales(step)) {
        Shape shape = other.shape();
        shape.resize(weights.rank(), 1);
        weights = map(op, {weights, reshape(other, shape)});
        if (shift) shift = map(op, {*shift, other});
      } else if (op == MapOp::kSub && !x_first) {
        weights = -weights;
        shift = shift ? other - *shift : other;
      } else {
        const Term term = op == MapOp::kSub ? -other : other;
        shift = shift ? *shift + term : term;
      }
      if (step.node != draft_.node) folded_.emplace_back(step.node, draft_.node);
      holder_[x] = -1;
      x = id;
    }
    const Primitive old = draft_[head];
    const Term sum =
        emit(draft_, old.kind, {Term(draft_, holder_[old.inputs[0]]), weights}, old.shape, old.type);
    holder_[x] = (shift ? sum + *shift : sum).id();
  }

  Draft& draft_;
  int count_;
  std::vector<int> uses_;
  std::vector<PrimitiveId> consumer_;
  std::vector<PrimitiveId> holder_;  ///< the primitive that now holds its value; -1 if none does
  std::vector<std::pair<int, int>> folded_;
};

}  // namespace

std::vector<std::pair<int, int>> fold_scales(Draft& draft, const std::vector<PrimitiveId>& kept,
                                             std::vector<PrimitiveId>& of_value) {
  return ScaleFolder(draft, kept).run(of_value);
}

}  // namespace swsim::lowering
