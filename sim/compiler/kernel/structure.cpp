#include "sim/compiler/kernel/structure.h"

#include <algorithm>

namespace swsim::compiler {

bool contains(const Dims& dims, DimId dim) {
  return std::find(dims.begin(), dims.end(), dim) != dims.end();
}

DimId Structure::base_of(DimId dim) const {
  while (dim != kNone && dims[dim].kind != Dim::Kind::kTiled) dim = dims[dim].parent;
  return dim;
}

bool Structure::is_own_halo(int scope, DimId dim) const {
  return dims[dim].kind == Dim::Kind::kHalo && !contains(scopes[scopes[scope].parent].dims, dim);
}

Dims Structure::indices_of(const Dims& placed) const {
  Dims indices;
  const auto add = [&](const auto& self, DimId dim) -> void {
    if (dim == kNone) return;
    if (dims[dim].kind == Dim::Kind::kHalo) {
      self(self, dims[dim].parent);
      self(self, dims[dim].tap);
      return;
    }
    self(self, dims[dim].segment);
    if (!contains(indices, dim)) indices.push_back(dim);
  };
  for (const DimId dim : placed) add(add, dim);
  return indices;
}

}  // namespace swsim::compiler
