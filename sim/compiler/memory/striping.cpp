#include "sim/compiler/memory/striping.h"

#include <algorithm>
#include <numeric>

#include "sim/compiler/emit/site_memory.h"

namespace swsim::compiler {
namespace {

constexpr std::size_t kMostCandidates = 4;

/// Without interleaving, stripes are the only way for a tensor to use every controller.
bool any_stripes_help(const Config& config) {
  return config.memory.placement == Placement::kPrivate;
}

}  // namespace

void Striping::propose(const TiledKernel& kernel) {
  for (int id = 0; id < kernel.structure.sites.size() && config_.core_groups > 1; ++id) {
    const Site& site = kernel.structure.sites[id];
    if (site.packed) continue;
    std::vector<Bytes>& candidates = candidates_[flow_.places[site.primitive].owner];
    const auto offer = [&](Bytes stripe, bool first) {
      if (stripe <= 0 || stripe % config_.dma.transaction != 0 ||
          std::ranges::count(candidates, stripe) > 0 || candidates.size() == kMostCandidates) {
        return;
      }
      candidates.insert(first ? candidates.begin() : candidates.end(), stripe);
    };
    offer(SiteMemory(kernel, id, config_, 0).natural_stripe(), !site.store);
    if (any_stripes_help(config_)) offer(SiteMemory(kernel, id, config_, 0).outermost_stripe(), false);
  }
}

void Striping::check(const TiledKernel& kernel) {
  for (int id = 0; id < kernel.structure.sites.size(); ++id) {
    const Site& site = kernel.structure.sites[id];
    if (site.packed) continue;
    std::erase_if(candidates_[flow_.places[site.primitive].owner],
                  [&](Bytes stripe) { return !suits(kernel, id, stripe); });
  }
}

bool Striping::suits(const TiledKernel& kernel, int id, Bytes stripe) const {
  const SiteMemory memory(kernel, id, config_, stripe);
  if (!memory.is_possible()) return false;
  if (any_stripes_help(config_) || memory.is_local()) return true;
  // Other groups may write it, unless they would all queue at one controller for long.
  const Site& site = kernel.structure.sites[id];
  Bytes written = bytes_of(site.type);
  for (const DimId dim : site.dims) written *= kernel.structure.full_size(dim);
  constexpr int kSmallShare = 8;
  return site.store && (stripe <= config_.memory.interleave ||
                        written * kSmallShare <= flow_.bytes(flow_.places[site.primitive].owner));
}

Bytes Striping::packed_stripe(const TiledKernel& kernel, int site) const {
  if (config_.core_groups == 1) return 0;
  const Bytes natural = SiteMemory(kernel, site, config_, 0).natural_stripe();
  if (natural > 0 && suits(kernel, site, natural)) return natural;
  const Bytes tiles = std::lcm(kernel.tiling.sites[site].stride, config_.dma.transaction);
  return any_stripes_help(config_) && suits(kernel, site, tiles) ? tiles : 0;
}

std::vector<Bytes> Striping::stripes(const TiledKernel& kernel) const {
  std::vector<Bytes> stripes;
  for (int id = 0; id < kernel.structure.sites.size(); ++id) {
    const Site& site = kernel.structure.sites[id];
    const PrimitiveId owner = flow_.places[site.primitive].owner;
    const auto found = candidates_.find(owner);
    const bool dealt = found != candidates_.end() && !found->second.empty() && !whole_.contains(owner);
    stripes.push_back(whole_.contains(owner) ? 0
                      : site.packed          ? packed_stripe(kernel, id)
                      : dealt                ? found->second[0]
                                             : 0);
  }
  return stripes;
}

}  // namespace swsim::compiler
