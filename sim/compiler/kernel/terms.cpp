#include "sim/compiler/kernel/terms.h"

namespace swsim::compiler {

TermId add_term(Structure& k, Term term) {
  // Recomputation in nested scopes can multiply terms; no kernel that large would pay.
  constexpr int kMaxTerms = 600;
  if (k.terms.size() >= kMaxTerms) throw Refusal{"the kernel would be too large"};
  k.terms.push_back(std::move(term));
  return static_cast<TermId>(k.terms.size()) - 1;
}

TermId add_scalar(Structure& k, int scope, double value) {
  return add_term(k, {.scope = scope, .value = value});
}

TermId add_map(Structure& k, int scope, MapOp op, const Few<TermId>& inputs, DataType precision) {
  Dims dims;
  for (const TermId input : inputs) {
    for (const DimId dim : k.terms[input].dims) {
      if (!contains(dims, dim)) dims.push_back(dim);
    }
  }
  return add_term(k, {Term::Kind::kMap, scope, dims, inputs, op, Combine::kSum, 0, precision});
}

}  // namespace swsim::compiler
