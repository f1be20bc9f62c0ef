// Chooses tile sizes with the cost model.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "sim/compiler/tiling/cost.h"

namespace swsim::compiler {

using TileChoice = std::map<std::string, std::int64_t>;

/// In a TileChoice: the kernel runs all steps of a recurrence.
inline constexpr const char* kPersistentKey = "persistent";

struct Plan {
  Variant variant;
  std::vector<std::int64_t> extents;  ///< by DimId
  Estimate estimate;
};

/// A plan, or why there is none.
struct Planned {
  std::optional<Plan> plan;
  std::string refusal;
  bool lacks_ldm = false;  ///< a larger LDM would lift the refusal
};

/// A plan with all that the code generator needs.
struct TiledKernel {
  Structure structure;
  Tiling tiling;
  std::vector<StageCost> stages;
  /// By site, or empty: if not 0, its tensor is dealt to the core groups' own memories in stripes of this
  /// size.
  std::vector<Bytes> stripes;
};

class Tiler {
 public:
  explicit Tiler(const Config& config) : config_(config), register_tiles_(config), stage_costs_(config) {}

  /// The best plan found that agrees with `pinned` and leaves `spare` bytes of LDM beyond the usual reserve.
  /// Kernels of the same structure are searched once.
  const Planned& plan(const Structure& structure, const TileChoice& pinned = {}, Bytes spare = 0);

  TiledKernel apply(const Structure& structure, const Plan& plan, int most_unroll);

 private:
  Planned search(const Structure& structure, const TileChoice& pinned, Bytes spare);
  std::vector<StageCost> stage_costs(const Structure& variant);

  const Config& config_;
  RegisterTiles register_tiles_;
  StageCosts stage_costs_;
  std::unordered_map<std::string, Planned> known_;
};

/// A plan under the names that a schedule file uses.
TileChoice describe(const Structure& structure, const Plan& plan);

}  // namespace swsim::compiler
