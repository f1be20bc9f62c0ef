// A kernel's buffers in LDM.
#pragma once

#include <vector>

#include "sim/compiler/emit/nest.h"
#include "sim/compiler/emit/position.h"

namespace swsim::compiler {

/// Places the buffers from address `start` upwards, and says how loop nests reach their elements.
class Buffers {
 public:
  Buffers(const TiledKernel& kernel, const Config& config, Bytes start);

  Bytes end() const { return end_; }
  Bytes site_base(int site) const { return sites_[site]; }
  Bytes term_base(TermId term) const { return terms_[term]; }
  Bytes scope_base(int scope) const { return scopes_[scope]; }
  /// The numbers 0, 1, 2... as FP64, for masks and positions; `iota_length` of them.
  Bytes iota() const { return iota_; }
  std::int64_t iota_length() const { return iota_length_; }
  /// Just past a product's table of distances, or 0 if it has none.
  Bytes distances_end(int product) const { return distances_[product]; }

  /// Bytes from a site's first slot to the one that an iteration uses.
  Expr slot(int site, const Counters& at) const;

  /// A tile may be used in several pieces.
  Access site(int site, const Counters& at, int piece = 0) const;
  Access term(TermId term, Code& code) const;
  /// A scope's buffer as the scope writes it, and as the window or product outside reads it.
  Access written(int scope, const Positions& positions, const Counters& at) const;
  Access read(int scope, Code& code) const;

 private:
  Bytes take(Bytes bytes);
  Access padded(int scope, Code& code) const;

  const Structure& k_;
  const Tiling& t_;
  int lanes_;
  Bytes end_;
  std::vector<Bytes> sites_;
  std::vector<Bytes> terms_;
  std::vector<Bytes> scopes_;
  std::vector<Bytes> distances_;
  Bytes iota_ = 0;
  std::int64_t iota_length_ = 0;
};

/// The dimensions along which a stage must replace what is not its own by the sum's identity.
Dims masked_dims(const Structure& structure, const Tiling& tiling, const Stage& stage);

}  // namespace swsim::compiler
