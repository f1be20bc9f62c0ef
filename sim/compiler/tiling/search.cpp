#include "sim/compiler/tiling/search.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <set>

#include "sim/compiler/kernel/variants.h"
#include "sim/compiler/tiling/descent.h"

namespace swsim::compiler {
namespace {

/// Above any kernel's cycles; costs beyond it say how far a tiling is from fitting.
constexpr double kDoesNotFit = 1e18;

/// Everything about a kernel that its best plan depends on.
std::string signature(const Structure& k, const Config& config) {
  std::string text;
  const auto put = [&](auto... numbers) {
    for (const std::int64_t number : {static_cast<std::int64_t>(numbers)...}) {
      text.append(reinterpret_cast<const char*>(&number), sizeof number);
    }
  };
  const auto list = [&](const auto& numbers) {
    put(numbers.size());
    for (const auto number : numbers) put(number);
  };
  put(k.dims.size(), k.terms.size(), k.sites.size(), k.outputs.size(), k.sequence, k.backwards);
  list(k.unrolled);
  for (const Dim& d : k.dims) {
    put(d.kind, d.size, d.loop, d.extent, d.alignment, d.segment, d.parent, d.tap, d.window.stride,
        d.window.dilation, d.window.pad, d.follows);
  }
  for (const Term& t : k.terms) {
    put(t.kind, t.scope, t.op, t.combine, std::bit_cast<std::int64_t>(t.value), t.precision, t.index,
        t.rounds, t.is_quotient, t.buffered, t.piece, t.by_chunk);
    list(t.dims), list(t.inputs), list(t.reduced);
  }
  for (const Site& s : k.sites) {
    put(s.scope, s.type, s.store, s.packed, s.zero_overlap, s.layout.blocked, s.row, s.slack,
        s.layout.offset * bytes_of(s.type) % config.dma.transaction);
    list(s.dims), list(s.layout.strides);
  }
  for (const Stage::Write& write : k.outputs) put(write.value, write.index, write.piece);
  for (const Scope& scope : k.scopes)
    put(scope.kind, scope.parent, scope.result, std::bit_cast<std::int64_t>(scope.outside)), list(scope.dims);
  for (const Product& product : k.products) {
    put(product.columns), list(product.batch), list(product.outer_columns);
    if (product.band) put(product.band->row, product.band->low, product.band->high);
  }
  return text;
}

/// Extents worth trying, ascending: those that cut the dimension into equal tiles, thinned out.
std::vector<std::int64_t> candidates(const Dim& dim, std::int64_t multiple, const Config& config) {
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
  const std::int64_t side = dim.level == Level::kRow ? config.mesh.rows : config.mesh.columns;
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

std::optional<int> pinned_number(const TileChoice& pinned, const std::string& key) {
  const auto found = pinned.find(key);
  return found == pinned.end() ? std::nullopt
                               : std::optional<int>(std::clamp<std::int64_t>(found->second, -2, 1000));
}

/// Why `pinned` cannot describe this kernel, or nothing.
std::string check_pinned(const Structure& k, const TileChoice& pinned) {
  for (const auto& entry : pinned) {
    const std::string& key = entry.first;
    const std::int64_t value = entry.second;
    if (key == "fan_out" && !k.products.empty() && (value == 0 || value == 1)) continue;
    if (key == kPersistentKey && k.sequence != kNone && value == 1) continue;
    if (key == "buffers" || key == "spread") {
      const int least = key == "buffers" ? 1 : 0;
      if (value < least || value > 2) return fmt::format("{} must be from {} to 2", key, least);
      continue;
    }
    const std::string name = key == "vector" ? fmt::format("d{}", value) : key;
    const auto dim = std::find_if(k.dims.begin(), k.dims.end(),
                                  [&](const Dim& d) { return d.name == name && !name.empty(); });
    if (key == "vector") {
      if (dim == k.dims.end()) return fmt::format("vector: the output has no axis {} to tile", value);
      continue;
    }
    if (dim == k.dims.end()) {
      std::string names;
      for (const Dim& d : k.dims) names += d.name.empty() ? "" : d.name + ", ";
      return fmt::format("the tile has no '{}'; it has {}vector, spread and buffers", key, names);
    }
    if (value < 1 || value > dim->size) return fmt::format("{} must be from 1 to {}", key, dim->size);
    if (value % dim->alignment != 0) return fmt::format("{} must be a multiple of {}", key, dim->alignment);
    if (dim->extent == Dim::Extent::kOne && value != 1)
      return fmt::format("{} counts separate products, and must be 1", key);
    if (dim->extent == Dim::Extent::kDivisor && dim->size % value != 0)
      return fmt::format("{} must divide {}", key, dim->size);
  }
  return {};
}

/// The search over one variant's extents.
class TileSearch {
 public:
  TileSearch(const Structure& k, std::vector<StageCost> stages, const TileChoice& pinned, Bytes ldm,
             const Config& config, RegisterTiles& register_tiles)
      : k_(k), stages_(std::move(stages)), ldm_(ldm), config_(config), register_tiles_(register_tiles) {
    plan_.variant = k.variant;
    plan_.extents.resize(k.dims.size(), 1);
    for (DimId id = 0; id < k.dims.size(); ++id) {
      const Dim& dim = k.dims[id];
      if (dim.kind != Dim::Kind::kTiled || dim.follows != kNone) continue;
      const bool has_lanes =
          std::any_of(k.scopes.begin(), k.scopes.end(), [&](const Scope& s) { return s.vector == id; });
      const int multiple = has_lanes ? config.cpe.vector_lanes : dim.alignment;
      const auto pin = pinned.find(dim.name);
      add_variable(id, pin != pinned.end() ? std::vector{pin->second} : candidates(dim, multiple, config));
    }
    // Each list ends with the usual choice. A pinned tile fans out only if it says so.
    const auto last = pinned_number(pinned, k.products.empty() ? "buffers" : "fan_out");
    add_variable(kNone, last                 ? std::vector<std::int64_t>{*last}
                        : k.products.empty() ? std::vector<std::int64_t>{1, 2}
                        : pinned.empty()     ? std::vector<std::int64_t>{1, 0}
                                             : std::vector<std::int64_t>{0});
  }

  /// Returns the best cost; `plan()` is then its plan.
  double run() {
    std::vector<int> sizes;
    sizes.reserve(choices_.size());
    for (const auto& choices : choices_) sizes.push_back(static_cast<int>(choices.size()));
    const auto cost = [&](const std::vector<int>& point) { return this->cost(point); };
    std::vector<std::vector<int>> starts = {start(false)};
    if (!k_.products.empty()) starts.push_back(start(true));
    return cost(descend(sizes, starts, cost));
  }

  const Plan& plan() const { return plan_; }
  Bytes needed() const { return needed_; }
  bool holds_reductions() const { return tiling_.violation == 0; }

 private:
  void add_variable(DimId dim, std::vector<std::int64_t> choices) {
    variables_.push_back(dim);
    choices_.push_back(std::move(choices));
  }

  double misfit(const std::vector<int>& point) {
    for (int i = 0; i + 1 < point.size(); ++i) plan_.extents[variables_[i]] = choices_[i][point[i]];
    const auto last = static_cast<int>(choices_.back()[point.back()]);
    plan_.variant.buffers = k_.products.empty() ? last : 1;
    tiling_.fans_out = plan_.variant.fans_out = !k_.products.empty() && last == 1;
    double elements = 1;
    for (const DimId dim : k_.scopes[0].dims) elements *= plan_.extents[dim];
    needed_ = std::numeric_limits<Bytes>::max();
    if (elements > 1e9) return std::log2(elements);
    size_kernel(k_, plan_.extents, plan_.variant.buffers, config_, register_tiles_, tiling_);
    needed_ = tiling_.buffer_bytes + reserve(k_, tiling_, stages_, config_);
    return 4 * tiling_.violation + (needed_ > ldm_ ? std::log2(static_cast<double>(needed_) / ldm_) : 0);
  }

  double cost(const std::vector<int>& point) {
    if (const double distance = misfit(point); distance > 0) return kDoesNotFit * (1 + distance);
    plan_.estimate = estimate_kernel(k_, tiling_, stages_, config_);
    return plan_.estimate.cycles;
  }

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
  std::vector<StageCost> stages_;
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

const Planned& Tiler::plan(const Structure& structure, const TileChoice& pinned, Bytes spare) {
  std::string key = signature(structure, config_) + std::to_string(spare);
  for (const auto& [name, value] : pinned) key += fmt::format(" {}={}", name, value);
  const auto [found, is_new] = known_.try_emplace(std::move(key));
  if (is_new) found->second = search(structure, pinned, spare);
  return found->second;
}

Planned Tiler::search(const Structure& structure, const TileChoice& pinned, Bytes spare) {
  Planned result{.refusal = check_pinned(structure, pinned)};
  if (!result.refusal.empty()) return result;
  std::optional<int> vector = pinned_number(pinned, "vector");
  for (DimId id = 0; vector && id < structure.dims.size(); ++id) {
    if (structure.dims[id].name == fmt::format("d{}", pinned.at("vector"))) vector = id;
  }
  double least = std::numeric_limits<double>::infinity();
  const int lanes = config_.cpe.vector_lanes;
  for (const Structure& variant :
       variants_of(structure, lanes, vector, pinned_number(pinned, "spread"), result.refusal)) {
    TileSearch search(variant, stage_costs(variant), pinned, config_.cpe.ldm - spare, config_,
                      register_tiles_);
    const double cost = search.run();
    if (cost >= least) continue;
    least = cost;
    result.lacks_ldm = cost >= kDoesNotFit;
    if (!result.lacks_ldm) {
      result.plan = search.plan();
    } else if (search.holds_reductions()) {
      result.refusal = fmt::format("{} needs {} bytes of LDM, and cpe.ldm is {}",
                                   pinned.empty() ? "the smallest tile" : "the tile", search.needed() + spare,
                                   config_.cpe.ldm);
    } else {
      result.refusal =
          fmt::format("no tile in {} bytes of LDM (cpe.ldm) holds the whole of a reduction", config_.cpe.ldm);
    }
  }
  return result;
}

std::vector<StageCost> Tiler::stage_costs(const Structure& variant) {
  std::vector<StageCost> costs;
  costs.reserve(variant.stages.size());
  for (const Stage& stage : variant.stages) costs.push_back(stage_costs_.of(variant, stage));
  return costs;
}

TiledKernel Tiler::apply(const Structure& structure, const Plan& plan, int most_unroll) {
  std::string refusal;
  TiledKernel kernel{
      variants_of(structure, config_.cpe.vector_lanes, plan.variant.vector, plan.variant.spread, refusal)
          .at(0)};
  kernel.tiling.most_unroll = most_unroll;
  kernel.tiling.fans_out = plan.variant.fans_out;
  size_kernel(kernel.structure, plan.extents, plan.variant.buffers, config_, register_tiles_, kernel.tiling);
  kernel.stages = stage_costs(kernel.structure);
  return kernel;
}

TileChoice describe(const Structure& structure, const Plan& plan) {
  TileChoice tile;
  for (DimId id = 0; id < structure.dims.size(); ++id) {
    if (!structure.dims[id].name.empty()) tile[structure.dims[id].name] = plan.extents[id];
  }
  if (plan.variant.vector != kNone)
    tile["vector"] = std::stoi(structure.dims[plan.variant.vector].name.substr(1));
  if (plan.variant.fans_out) tile["fan_out"] = 1;
  if (structure.sequence != kNone) tile[kPersistentKey] = 1;
  if (structure.products.empty()) tile["buffers"] = plan.variant.buffers;
  if (std::any_of(structure.terms.begin(), structure.terms.end(), [](const Term& t) {
        return t.kind == Term::Kind::kReduce || t.kind == Term::Kind::kStream;
      })) {
    tile["spread"] = plan.variant.spread;
  }
  return tile;
}

}  // namespace swsim::compiler
