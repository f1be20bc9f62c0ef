#include "sim/compiler/emit/buffers.h"

#include <algorithm>

namespace swsim::compiler {
namespace {

constexpr Bytes kDouble = bytes_of(Element::kF64);

/// Dense strides with `innermost` first, then the rest from last to first.
Few<Access::Stride> dense_strides(const Dims& dims, DimId innermost, std::int64_t pitch,
                                  const std::function<std::int64_t(DimId)>& length) {
  Few<Access::Stride> strides;
  if (innermost != kNone) strides.push_back({innermost, kDouble});
  Bytes step = pitch * kDouble;
  for (auto dim = dims.rbegin(); dim != dims.rend(); ++dim) {
    if (*dim == innermost) continue;
    strides.push_back({*dim, step});
    step *= length(*dim);
  }
  return strides;
}

}  // namespace

Dims masked_dims(const Structure& k, const Tiling& tiling, const Stage& stage) {
  Dims dims;
  const Stage::Write& write = stage.writes[0];
  if (stage.reduction != kNone) {
    dims = k.terms[stage.reduction].reduced;
  } else if (write.to == Stage::Write::To::kScope && k.scopes[write.index].kind == Scope::Kind::kRight) {
    const Term& value = k.terms[write.value];
    if (value.kind == Term::Kind::kLoad && k.sites[value.index].zero_overlap != kNone) return {};
    std::copy_if(stage.dims.begin(), stage.dims.end(), std::back_inserter(dims),
                 [&](DimId dim) { return k.dims[dim].kind == Dim::Kind::kTwin; });
  } else if (write.to == Stage::Write::To::kScope) {
    // The right operand's zeros would make NaN of an infinity in the left one.
    for (const Product& product : k.products) {
      if (product.left == write.index && needs_mask(k, tiling, product.twin)) return {product.depth};
    }
  }
  dims.erase(std::remove_if(dims.begin(), dims.end(), [&](DimId dim) { return !needs_mask(k, tiling, dim); }),
             dims.end());
  return dims;
}

Buffers::Buffers(const TiledKernel& kernel, const Config& config, Bytes start)
    : k_(kernel.structure), t_(kernel.tiling), lanes_(config.cpe.vector_lanes), end_(start) {
  // These come first, so that an offset reaches them.
  for (int id = 0; id < k_.products.size(); ++id) {
    const Dims& taps = k_.products[id].taps;
    const bool uneven =
        std::any_of(taps.begin(), taps.end(), [&](DimId tap) { return t_.dims[tap].extent > 1; });
    const Bytes bytes = (t_.products[id].passes - 1) * bytes_of(Element::kI32);
    distances_.push_back(uneven ? take(bytes) + bytes : 0);
  }
  for (const SiteTiling& site : t_.sites)
    sites_.push_back(take(site.becomes == kNone ? site.bytes * site.slots : 0));
  for (int id = 0; id < sites_.size(); ++id) {
    if (t_.sites[id].becomes != kNone) sites_[id] = sites_[t_.sites[id].becomes];
  }
  for (const Bytes bytes : t_.term_bytes) terms_.push_back(take(bytes));
  for (const Bytes bytes : t_.scope_bytes) scopes_.push_back(take(bytes));
  for (int id = 0; id < k_.products.size(); ++id) {
    for (const Product::Branch& branch : k_.products[id].branches) {
      if (t_.products[id].one_right_buffer)
        scopes_[branch.right] = scopes_[k_.products[id].branches[0].right];
    }
  }
  for (const Stage& stage : k_.stages) {
    for (const DimId dim : masked_dims(k_, t_, stage))
      iota_length_ = std::max(iota_length_, round_up(t_.dims[dim].extent, lanes_));
  }
  for (const Term& term : k_.terms) {
    if (term.kind == Term::Kind::kPosition)
      iota_length_ = std::max(iota_length_, round_up(t_.dims[term.dims[0]].extent, lanes_));
  }
  iota_ = take(iota_length_ * kDouble);
  // The upper part of an unaligned vector has the address just past it, which must be LDM's too.
  take(kDouble);
}

Bytes Buffers::take(Bytes bytes) {
  const Bytes base = end_;
  end_ += round_up(bytes, lanes_ * kDouble);
  return base;
}

Expr Buffers::slot(int site, const Counters& at) const {
  Expr parity = at[0].code().number(0);
  if (t_.sites[site].slots == 1) return parity;
  // Only the parity of the number of iterations so far matters.
  std::int64_t inner = 1;
  for (int loop = t_.sites[site].home; loop != kNone; loop = k_.loops[loop].parent) {
    parity = parity + at[loop] * inner;
    inner = inner * t_.loops[loop].iterations % 2;
  }
  return parity % 2 * t_.sites[site].bytes;
}

Access Buffers::site(int id, const Counters& at, int unrolled_piece) const {
  const Site& site = k_.sites[id];
  const SiteTiling& size = t_.sites[id];
  Access access{sites_[id] + size.ldm_start, slot(id, at), 0, site.type};
  for (const DimId dim : site.dims) {
    Access::Stride stride{dim};
    const bool blocked =
        !site.packed && site.layout.blocked != Layout::kPlain && site.dims[site.layout.blocked] == dim;
    for (const Piece& piece : size.pieces) {
      if (site.dims[piece.axis] == dim) (blocked && !piece.lanes ? stride.block : stride.step) = piece.ldm;
    }
    access.strides.push_back(stride);
    if (!contains(k_.unrolled, dim)) continue;
    const std::int64_t index = k_.index_in_piece(dim, unrolled_piece);
    access.base +=
        blocked ? index / lanes_ * stride.block + index % lanes_ * stride.step : index * stride.step;
  }
  return access;
}

Access Buffers::term(TermId id, Code& code) const {
  const Term& term = k_.terms[id];
  if (term.kind == Term::Kind::kPrevious) {
    Access access = this->term(term.index, code);
    for (Access::Stride& stride : access.strides) {
      if (stride.dim == k_.dims[term.dims.back()].follows) stride.dim = term.dims.back();
    }
    return access;
  }
  Access access{terms_[id], code.number(0)};
  if (term.kind != Term::Kind::kProduct) {
    access.padded = innermost_of_term(k_, term);
    const auto extent = [&](DimId dim) { return t_.dims[dim].extent; };
    access.strides =
        dense_strides(term.dims, access.padded,
                      access.padded == kNone ? 1 : round_up(extent(access.padded), lanes_), extent);
    return access;
  }
  const ProductTiling& product = t_.products[term.index];
  if (k_.products[term.index].columns != kNone)
    access.strides.push_back({k_.products[term.index].columns, kDouble});
  Bytes step = product.pitch * kDouble;
  for (auto rows = product.rows.rbegin(); rows != product.rows.rend(); ++rows) {
    Bytes inner = step;
    for (auto dim = rows->dims.rbegin(); dim != rows->dims.rend(); inner *= t_.dims[*dim++].extent)
      access.strides.push_back({*dim, inner});
    step *= round_up(rows->count, rows->tile);
  }
  const Dims& batch = k_.products[term.index].batch;
  for (auto dim = batch.rbegin(); dim != batch.rend(); step *= t_.dims[*dim++].extent)
    access.strides.push_back({*dim, step});
  return access;
}

Access Buffers::padded(int id, Code& code) const {
  const Scope& scope = k_.scopes[id];
  const DimId innermost = innermost_of_scope(k_, id);
  const auto length = [&](DimId dim) {
    return k_.is_own_halo(id, dim) ? t_.dims[dim].length : t_.dims[dim].extent;
  };
  const bool whole_vectors = innermost == scope.vector;
  std::int64_t pitch = innermost == kNone ? 1 : round_up(length(innermost), whole_vectors ? lanes_ : 1);
  for (int product = 0; product < k_.products.size(); ++product) {
    if (scope.kind == Scope::Kind::kRight && k_.products[product].loop == scope.loop)
      pitch = t_.products[product].pitch;
  }
  Access access{scopes_[id], code.number(0), 0, Element::kF64,
                dense_strides(scope.dims, innermost, pitch, length)};
  if (innermost != kNone && whole_vectors && !k_.is_own_halo(id, innermost)) access.padded = innermost;
  for (const DimId dim : scope.dims) {
    if (k_.is_own_halo(id, dim)) access.base += t_.dims[dim].margin * access.stride(dim).step;
  }
  return access;
}

Access Buffers::written(int scope, const Positions& positions, const Counters& at) const {
  Access access = padded(scope, at[0].code());
  for (const Access::Stride& stride : access.strides) {
    if (!k_.is_own_halo(scope, stride.dim)) continue;
    const Expr shift = positions.shift(stride.dim, at);
    if (shift.is_number()) {
      access.base += shift.lowest() * stride.step;
    } else {
      access.shift = access.shift + shift * stride.step;
      access.shift_multiple |= stride.step;
    }
  }
  return access;
}

Access Buffers::read(int scope, Code& code) const {
  Access access = padded(scope, code);
  Few<Access::Stride> strides;
  for (const Access::Stride& stride : access.strides) {
    const Dim& dim = k_.dims[stride.dim];
    if (!k_.is_own_halo(scope, stride.dim)) {
      strides.push_back(stride);
      continue;
    }
    if (dim.parent != kNone) strides.push_back({dim.parent, stride.step * dim.window.stride});
    if (dim.tap != kNone) strides.push_back({dim.tap, stride.step * dim.window.dilation});
  }
  access.strides = strides;
  return access;
}

}  // namespace swsim::compiler
