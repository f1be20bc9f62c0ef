#include "sim/compiler/tiling/extents.h"

#include <algorithm>
#include <cmath>
#include <set>

namespace swsim::compiler {
namespace {

/// Extents worth trying, ascending: those that cut the dimension into equal tiles, thinned out.
std::vector<std::int64_t> candidates(const Dim& dim, std::int64_t multiple, MeshPart mesh,
                                     const Config& config) {
  if (dim.extent == Dim::Extent::kOne) return {1};
  if (dim.extent == Dim::Extent::kWhole) return {dim.size};
  std::set<std::int64_t> extents;
  if (dim.extent == Dim::Extent::kDivisor) {
    for (std::int64_t extent = 1; extent <= dim.size; ++extent) {
      if (dim.size % extent == 0) extents.insert(extent);
    }
    return {extents.begin(), extents.end()};
  }
  const std::int64_t most = config.cpe.ldm / 4;
  const auto offer = [&](std::int64_t extent) {
    extent = std::min(dim.size, round_up(extent, multiple));
    if (extent <= most) extents.insert(extent);
  };
  const std::int64_t side = dim.level == Level::kRow ? mesh.rows : mesh.columns;
  for (std::int64_t count = 1; count < 2 * dim.size; count *= 2) {
    offer(count);
    for (const std::int64_t factor : {std::int64_t{1}, std::int64_t{3}, side, 3 * side})
      offer(ceil_div(dim.size, count * factor));
    for (const std::int64_t factor : {5, 7}) {
      if (dim.size % (count * factor) == 0 || (dim.level == Level::kColumn && count == side))
        offer(ceil_div(dim.size, count * factor));
    }
    // Long rows are best cut at transaction boundaries.
    if (dim.size / count > config.dma.transaction)
      offer(round_up(ceil_div(dim.size, count), config.dma.transaction / 4));
  }
  return {extents.begin(), extents.end()};
}

/// LDM for parameters, reply words, addresses, constants, masks and spills.
Bytes reserve(const Structure& k, const Tiling& tiling, const std::vector<StageCost>& stages,
              const Config& config) {
  Bytes bytes = 256 + 72 * k.sites.size() + 40 * config.cpe.vector_lanes;
  for (const StageCost& stage : stages) bytes += 8 * stage.constants;
  for (const ProductTiling& product : tiling.products) bytes += 4 * product.passes;
  for (const Term& term : k.terms) {
    if (term.kind == Term::Kind::kPosition) bytes += 16 + 8 * tiling.dims[term.dims[0]].extent;
    for (const DimId dim : term.reduced)
      bytes += needs_mask(k, tiling, dim) ? 8 * tiling.dims[dim].extent : 0;
  }
  return bytes;
}

/// For the results and the right operands, whatever the register tiles.
Bytes least_product_bytes(const Structure& k, const Tiling& tiling) {
  const auto elements = [&](const Dims& dims) {
    std::int64_t count = 1;
    for (const DimId dim : dims) count *= tiling.dims[dim].extent;
    return count;
  };
  Bytes bytes = 0;
  for (const Product& product : k.products) {
    const std::int64_t columns = product.columns == kNone ? 1 : tiling.dims[product.columns].extent;
    bytes +=
        8 * columns * (elements(product.rows) + elements(product.taps) * tiling.dims[product.depth].extent);
  }
  return bytes;
}

class TileSearch {
 public:
  TileSearch(const Structure& k, const std::vector<StageCost>& stages, MeshPart mesh,
             const TileChoice& pinned, Bytes ldm, const Config& config, RegisterTiles& register_tiles)
      : k_(k), stages_(stages), ldm_(ldm), config_(config), register_tiles_(register_tiles) {
    plan_.variant = k.variant;
    plan_.variant.mesh = tiling_.mesh = mesh;
    plan_.extents.resize(k.dims.size(), 1);
    for (DimId id = 0; id < k.dims.size(); ++id) {
      const Dim& dim = k.dims[id];
      if (dim.kind != Dim::Kind::kTiled || dim.follows != kNone) continue;
      const bool has_lanes =
          std::any_of(k.scopes.begin(), k.scopes.end(), [&](const Scope& s) { return s.vector == id; });
      const int multiple = has_lanes ? config.cpe.vector_lanes : dim.alignment;
      const auto pin = pinned.find(dim.name);
      add_variable(id,
                   pin != pinned.end() ? std::vector{pin->second} : candidates(dim, multiple, mesh, config));
    }
    // Each list ends with the usual choice. A pinned tile fans out only if it says so.
    const auto last = pinned.find(k.products.empty() ? "buffers" : "fan_out");
    add_variable(kNone, last != pinned.end() ? std::vector{last->second}
                        : k.products.empty() ? std::vector<std::int64_t>{1, 2}
                        : pinned.empty()     ? std::vector<std::int64_t>{1, 0}
                                             : std::vector<std::int64_t>{0});
  }

  BestExtents run(double to_beat) {
    std::vector<int> sizes;
    sizes.reserve(choices_.size());
    for (const auto& choices : choices_) sizes.push_back(static_cast<int>(choices.size()));
    std::vector<std::vector<int>> starts = {start(false)};
    if (!k_.products.empty()) starts.push_back(start(true));
    const double least = cost(descend(
        sizes, starts, [&](const std::vector<int>& point, double limit) { return cost_below(point, limit); },
        [&](double reached) { return is_hopeless(reached, to_beat); }));
    return {least, plan_, needed_, tiling_.violation == 0};
  }

 private:
  void add_variable(DimId dim, std::vector<std::int64_t> choices) {
    variables_.push_back(dim);
    choices_.push_back(std::move(choices));
  }

  Cost cost_below(const std::vector<int>& point, double limit) {
    for (int i = 0; i + 1 < point.size(); ++i) plan_.extents[variables_[i]] = choices_[i][point[i]];
    const auto last = static_cast<int>(choices_.back()[point.back()]);
    plan_.variant.buffers = k_.products.empty() ? last : 1;
    tiling_.fans_out = plan_.variant.fans_out = !k_.products.empty() && last == 1;
    double elements = 1;
    for (const DimId dim : k_.scopes[0].dims) elements *= plan_.extents[dim];
    needed_ = std::numeric_limits<Bytes>::max();
    if (elements > 1e9) return {kDoesNotFit * (1 + std::log2(elements))};

    count_tiles(k_, plan_.extents, config_, tiling_);
    if (const double fmas = fma_cycles(k_, tiling_, config_.cpe.vector_lanes); fmas >= limit)
      return {fmas, true};
    if (limit <= kDoesNotFit && least_product_bytes(k_, tiling_) > ldm_) return {kDoesNotFit, true};
    size_work(k_, config_, register_tiles_, tiling_);
    const bool fits_so_far = tiling_.violation == 0 && tiling_.buffer_bytes <= ldm_;
    double least = fits_so_far ? least_cycles(k_, tiling_) : kDoesNotFit;
    if (least >= limit) return {least, true};
    const Nests nests = plan_nests(k_, tiling_, stages_, config_);
    if (limit < kDoesNotFit) least += least_cycles_of_stages(k_, tiling_, nests);
    if (least >= limit) return {least, true};
    size_transfers(k_, plan_.variant.buffers, config_, tiling_);
    needed_ = tiling_.buffer_bytes + reserve(k_, tiling_, stages_, config_);
    const double misfit =
        4 * tiling_.violation + (needed_ > ldm_ ? std::log2(static_cast<double>(needed_) / ldm_) : 0);
    if (misfit > 0) return {kDoesNotFit * (1 + misfit)};
    plan_.estimate = estimate_kernel(k_, tiling_, nests, config_);
    return {plan_.estimate.cycles};
  }

  double cost(const std::vector<int>& point) { return cost_below(point, HUGE_VAL).value; }

  /// Grows the smallest tile while it fits and keeps the CPEs busy: all extents in turn, or the innermost
  /// first.
  std::vector<int> start(bool innermost_first) {
    std::vector<int> point(choices_.size());
    point.back() = static_cast<int>(choices_.back().size()) - 1;
    double reached = cost(point);
    for (bool grew = true; grew;) {
      grew = false;
      for (int i = static_cast<int>(point.size()) - 2; i >= 0; --i) {
        const Dim& dim = k_.dims[variables_[i]];
        const bool whole = dim.extent == Dim::Extent::kDivisor ||
                           (innermost_first && dim.level == Level::kRow && !k_.scopes[0].dims.empty() &&
                            &dim == &k_.dims[k_.scopes[0].dims.back()]);
        for (int steps = whole ? 100 : 1; steps > 0 && point[i] + 1 < choices_[i].size(); --steps) {
          ++point[i];
          const double grown = cost(point);
          if (grown > reached * (whole ? 3 : 1.15) || (reached >= kDoesNotFit && grown >= reached)) {
            --point[i];
            break;
          }
          reached = grown;
          grew = true;
        }
      }
    }
    return point;
  }

  const Structure& k_;
  const std::vector<StageCost>& stages_;
  Bytes ldm_;
  const Config& config_;
  RegisterTiles& register_tiles_;
  Dims variables_;  ///< the last is the number of buffers or, with a product, whether to fan out
  std::vector<std::vector<std::int64_t>> choices_;
  Plan plan_;
  Tiling tiling_;
  Bytes needed_ = 0;
};

}  // namespace

BestExtents search_extents(const Structure& variant, const std::vector<StageCost>& stages, MeshPart mesh,
                           const TileChoice& pinned, Bytes ldm, double to_beat, const Config& config,
                           RegisterTiles& register_tiles) {
  return TileSearch(variant, stages, mesh, pinned, ldm, config, register_tiles).run(to_beat);
}

}  // namespace swsim::compiler
