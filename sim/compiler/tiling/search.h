// Chooses tile sizes with the cost model.
#pragma once

#include <cmath>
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
  bool is_rough = false;   ///< the search ended early, far above the cycles that it had to beat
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
  Tiler(const Config& config, int jobs);

  /// The best plan found that agrees with `pinned` and leaves `spare` bytes of LDM beyond the usual reserve.
  /// Kernels of the same structure are searched once.
  const Planned& plan(const Structure& structure, const TileChoice& pinned = {}, Bytes spare = 0);
  /// The same, but empty until `answer` has run, which searches for several at once.
  const Planned& request(const Structure& structure, const TileChoice& pinned, Bytes spare, double to_beat);
  void answer();

  TiledKernel apply(const Structure& structure, const Plan& plan);
  /// Sizes it again for another limit on the copies of a loop's body.
  void unroll(TiledKernel& kernel, const Plan& plan, int most_unroll);

 private:
  struct Request {
    Structure structure;
    TileChoice pinned;
    Bytes spare = 0;
    double to_beat = HUGE_VAL;
    Planned* answer = nullptr;
  };
  struct Caches {
    RegisterTiles register_tiles;
    StageCosts stage_costs;
  };
  Planned search(const Request& request, Caches& caches) const;

  const Config& config_;
  std::vector<Caches> caches_;  ///< one for each thread
  std::vector<Request> requests_;
  std::unordered_map<std::string, Planned> known_;
};

/// A plan under the names that a schedule file uses.
TileChoice describe(const Structure& structure, const Plan& plan, const MeshConfig& mesh);

}  // namespace swsim::compiler
