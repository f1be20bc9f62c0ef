#include "sim/compiler/tiling/search.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cmath>

#include "sim/compiler/kernel/variants.h"
#include "sim/compiler/parallel.h"
#include "sim/compiler/tiling/extents.h"

namespace swsim::compiler {
namespace {

/// A kernel whose products issue FMAs for more of its time is not tried on a smaller part of the mesh.
constexpr double kBusyShare = 0.7;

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

std::optional<int> pinned_number(const TileChoice& pinned, const std::string& key) {
  const auto found = pinned.find(key);
  return found == pinned.end() ? std::nullopt
                               : std::optional<int>(std::clamp<std::int64_t>(found->second, -2, 1000));
}

/// Why `pinned` cannot describe this kernel, or nothing.
std::string check_pinned(const Structure& k, const TileChoice& pinned, const MeshConfig& mesh) {
  for (const auto& entry : pinned) {
    const std::string& key = entry.first;
    const std::int64_t value = entry.second;
    if (key == "fan_out" && !k.products.empty() && (value == 0 || value == 1)) continue;
    if (key == kPersistentKey && k.sequence != kNone && value == 1) continue;
    if (key == "rows") {
      if (value < 1 || value > mesh.rows) return fmt::format("rows must be from 1 to {}", mesh.rows);
      continue;
    }
    if (key == "columns") {
      if (value < 1 || mesh.columns % value != 0) return fmt::format("columns must divide {}", mesh.columns);
      continue;
    }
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

/// The parts of the mesh worth trying, largest first. More CPEs bring no more bandwidth, but each fetches
/// what all share, and a product's first chunk, which nothing hides, grows with its columns.
std::vector<MeshPart> parts_of_mesh(const Structure& k, const TileChoice& pinned, const MeshConfig& mesh) {
  // Up to so many CPEs, smaller tiles leave enough of them idle.
  constexpr int kLeastCpes = 64;
  std::vector<MeshPart> parts{{pinned_number(pinned, "rows").value_or(mesh.rows),
                               pinned_number(pinned, "columns").value_or(mesh.columns)}};
  // An idle column would still have to join such a sum.
  const bool sums_along_rows = k.products.empty() && k.loops[0].deals_out(Level::kColumn);
  while (pinned.empty() && parts.back().rows * parts.back().columns > kLeastCpes) {
    MeshPart part = parts.back();
    const bool narrows = !sums_along_rows && part.columns >= part.rows && part.columns % 2 == 0;
    (narrows ? part.columns : part.rows) /= 2;
    if (part.rows * part.columns < kLeastCpes)
      part = {kLeastCpes / parts.back().columns, parts.back().columns};
    if (part.rows == 0) break;
    parts.push_back(part);
  }
  return parts;
}

}  // namespace

Tiler::Tiler(const Config& config, int jobs) : config_(config) {
  for (int job = 0; job < jobs; ++job) caches_.push_back({RegisterTiles(config), StageCosts(config)});
}

const Planned& Tiler::request(const Structure& structure, const TileChoice& pinned, Bytes spare,
                              double to_beat) {
  std::string key = signature(structure, config_) + std::to_string(spare);
  for (const auto& [name, value] : pinned) key += fmt::format(" {}={}", name, value);
  const auto [found, is_new] = known_.try_emplace(std::move(key));
  Planned& planned = found->second;
  if (is_new || (planned.is_rough && planned.plan && !is_hopeless(planned.plan->estimate.cycles, to_beat))) {
    planned = {};
    requests_.push_back({structure, pinned, spare, to_beat, &planned});
  }
  return planned;
}

void Tiler::answer() {
  // The longest searches first, so that all threads end together.
  std::ranges::stable_sort(requests_, std::greater{},
                           [](const Request& each) { return each.structure.dims.size(); });
  in_parallel(requests_.size(), std::ssize(caches_), [&](std::size_t index, int job) {
    *requests_[index].answer = search(requests_[index], caches_[job]);
  });
  requests_.clear();
}

const Planned& Tiler::plan(const Structure& structure, const TileChoice& pinned, Bytes spare) {
  const Planned& planned = request(structure, pinned, spare, HUGE_VAL);
  answer();
  return planned;
}

Planned Tiler::search(const Request& request, Caches& caches) const {
  const Structure& structure = request.structure;
  const TileChoice& pinned = request.pinned;
  Planned result{.refusal = check_pinned(structure, pinned, config_.mesh)};
  if (!result.refusal.empty()) return result;
  std::optional<int> vector = pinned_number(pinned, "vector");
  for (DimId id = 0; vector && id < structure.dims.size(); ++id) {
    if (structure.dims[id].name == fmt::format("d{}", pinned.at("vector"))) vector = id;
  }
  std::optional<BestExtents> best;
  const int lanes = config_.cpe.vector_lanes;
  for (const Structure& variant :
       variants_of(structure, lanes, vector, pinned_number(pinned, "spread"), result.refusal)) {
    const std::vector<StageCost> stages = caches.stage_costs.of(variant);
    for (const MeshPart mesh : parts_of_mesh(variant, pinned, config_.mesh)) {
      const double to_beat = std::min(request.to_beat, best ? best->cost : HUGE_VAL);
      BestExtents found = search_extents(variant, stages, mesh, pinned, config_.cpe.ldm - request.spare,
                                         to_beat, config_, caches.register_tiles);
      // Fewer CPEs would only have more to do.
      const bool is_last = found.cost >= kDoesNotFit || found.plan.estimate.fma > kBusyShare * found.cost;
      if (!best || found.cost < best->cost) best = std::move(found);
      if (is_last) break;
    }
  }
  if (!best) return result;
  result.lacks_ldm = best->cost >= kDoesNotFit;
  if (!result.lacks_ldm) {
    result.plan = best->plan;
    result.is_rough = is_hopeless(best->cost, request.to_beat);
  } else if (best->holds_reductions) {
    result.refusal = fmt::format("{} needs {} bytes of LDM, and cpe.ldm is {}",
                                 pinned.empty() ? "the smallest tile" : "the tile",
                                 best->needed + request.spare, config_.cpe.ldm);
  } else {
    result.refusal =
        fmt::format("no tile in {} bytes of LDM (cpe.ldm) holds the whole of a reduction", config_.cpe.ldm);
  }
  return result;
}

TiledKernel Tiler::apply(const Structure& structure, const Plan& plan) {
  std::string refusal;
  TiledKernel kernel{std::move(
      variants_of(structure, config_.cpe.vector_lanes, plan.variant.vector, plan.variant.spread, refusal)
          .at(0))};
  kernel.stages = caches_[0].stage_costs.of(kernel.structure);
  unroll(kernel, plan, kMostUnroll);
  return kernel;
}

void Tiler::unroll(TiledKernel& kernel, const Plan& plan, int most_unroll) {
  kernel.tiling = {.most_unroll = most_unroll, .fans_out = plan.variant.fans_out, .mesh = plan.variant.mesh};
  count_tiles(kernel.structure, plan.extents, config_, kernel.tiling);
  size_work(kernel.structure, config_, caches_[0].register_tiles, kernel.tiling);
  size_transfers(kernel.structure, plan.variant.buffers, config_, kernel.tiling);
}

TileChoice describe(const Structure& structure, const Plan& plan, const MeshConfig& mesh) {
  TileChoice tile;
  for (DimId id = 0; id < structure.dims.size(); ++id) {
    if (!structure.dims[id].name.empty()) tile[structure.dims[id].name] = plan.extents[id];
  }
  if (plan.variant.vector != kNone)
    tile["vector"] = std::stoi(structure.dims[plan.variant.vector].name.substr(1));
  if (plan.variant.fans_out) tile["fan_out"] = 1;
  if (plan.variant.mesh.rows < mesh.rows) tile["rows"] = plan.variant.mesh.rows;
  if (plan.variant.mesh.columns < mesh.columns) tile["columns"] = plan.variant.mesh.columns;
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
