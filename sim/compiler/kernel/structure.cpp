#include "sim/compiler/kernel/structure.h"

#include <algorithm>

namespace swsim::compiler {

bool contains(const Dims& dims, DimId dim) {
  return std::find(dims.begin(), dims.end(), dim) != dims.end();
}

void erase(Dims& dims, DimId dim) {
  dims.erase(std::remove(dims.begin(), dims.end(), dim), dims.end());
}

std::int64_t Structure::full_size(DimId dim) const {
  return dims[dim].size * (dims[dim].segment == kNone ? 1 : dims[dims[dim].segment].size);
}

const Product* Structure::skipping(int loop) const {
  const auto found = std::ranges::find(products, loop, &Product::loop);
  return found != products.end() && found->band ? &*found : nullptr;
}

bool Structure::skips() const {
  return std::ranges::any_of(products, [](const Product& product) { return product.band.has_value(); });
}

std::int64_t Structure::index_in_piece(DimId dim, int piece) const {
  for (auto inner = unrolled.rbegin(); *inner != dim; ++inner) piece /= dims[*inner].size;
  return piece % dims[dim].size;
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
