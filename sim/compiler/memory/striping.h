// Which core group's memory each tensor lies in. What only one group reads is best in its own, where it
// crosses no crossbar and meets no other group's requests. Tiles are chosen first, so this is the same at
// every level.
#pragma once

#include <map>
#include <set>

#include "sim/compiler/dataflow/dataflow.h"
#include "sim/compiler/tiling/search.h"

namespace swsim::compiler {

/// Takes every kernel twice: all through `propose`, then all through `check`.
class Striping {
 public:
  Striping(const Dataflow& flow, const Config& config) : flow_(flow), config_(config) {}

  /// A tensor that must stay one array.
  void keep_whole(PrimitiveId id) { whole_.insert(flow_.places[id].owner); }
  void propose(const TiledKernel& kernel);
  void check(const TiledKernel& kernel);

  /// For TiledKernel::stripes.
  std::vector<Bytes> stripes(const TiledKernel& kernel) const;

 private:
  bool suits(const TiledKernel& kernel, int site, Bytes stripe) const;
  Bytes packed_stripe(const TiledKernel& kernel, int site) const;

  const Dataflow& flow_;
  const Config& config_;
  std::set<PrimitiveId> whole_;
  std::map<PrimitiveId, std::vector<Bytes>> candidates_;  ///< by owner, best first
};

}  // namespace swsim::compiler
