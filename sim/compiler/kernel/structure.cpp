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

void Structure::add_indices(DimId dim, Dims& indices) const {
  if (dim == kNone) return;
  if (dims[dim].kind == Dim::Kind::kHalo) {
    add_indices(dims[dim].parent, indices);
    add_indices(dims[dim].tap, indices);
    return;
  }
  add_indices(dims[dim].segment, indices);
  if (!contains(indices, dim)) indices.push_back(dim);
}

}  // namespace swsim::compiler
