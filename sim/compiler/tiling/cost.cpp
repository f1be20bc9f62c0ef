#include "sim/compiler/tiling/cost.h"

#include <algorithm>

#include "sim/traffic/traffic.h"

namespace swsim::compiler {
namespace {

constexpr int kSiteCycles = 45;  ///< to find a tile's address, request it and wait for it
constexpr int kLoopCycles = 40;  ///< to split an iteration's index into tile indices
constexpr int kKernelCycles = 150;

/// DMA that one run of a scope starts.
struct Demand {
  Traffic traffic;
  double requests = 0;  ///< of one CPE
  double cpes = 0;      ///< of one core group, for the tile that most of them move

  Demand& operator+=(const Demand& other) {
    traffic += other.traffic;
    requests += other.requests;
    cpes = std::max(cpes, other.cpes);
    return *this;
  }
};

/// One run of a scope, or of a loop inside it.
struct Run {
  double cycles = 0;  ///< with the stalls of the loops inside
  double compute = 0;
  double dma = 0;    ///< of the loops inside
  double slack = 0;  ///< for which DMA rests in one chunk of the innermost product; negative if it is behind
  double chunks = 0;
  Demand gets;
  Demand puts;

  void add_compute(double more) {
    cycles += more;
    compute += more;
  }
  void add(const Run& other, double times) {
    cycles += other.cycles * times;
    compute += other.compute * times;
    dma += other.dma * times;
    gets += other.gets;
    if (other.chunks > 0) slack = other.slack;
    chunks += other.chunks;
  }
};

class Estimator {
 public:
  Estimator(const Structure& k, const Tiling& t, const std::vector<StageCost>& stages, const Config& config)
      : k_(k), t_(t), stages_(stages), config_(config), latency_(dma_latency(config)) {
    const LoopTiling& root = t.loops[0];
    groups_ = static_cast<int>(std::min<std::int64_t>(config.core_groups, root.work));
    const double slots = static_cast<double>(root.positions[0]) / config.core_groups;
    teams_ = std::min(slots, static_cast<double>(ceil_div(root.work, config.core_groups)) / root.iterations);
  }

  Estimate run() {
    const Run tile = scope(0);
    const double tiles = static_cast<double>(t_.loops[0].iterations);
    const double get = time(tile.gets);
    const double put = time(tile.puts);
    const double first = time(first_) + latency_;
    Estimate estimate{0, tiles * (tile.compute + kLoopCycles) + kKernelCycles,
                      tiles * (tile.dma + both(tile))};
    estimate.dma += time(once_);
    if (k_.products.empty()) {
      const double each =
          overlapped(tile.cycles + kLoopCycles, tile.dma, both(tile), tile.gets, tile.puts, 0);
      estimate.cycles =
          std::max(first + (tiles - 1) * each + tile.cycles + put, estimate.dma + latency_) + latency_;
    } else {
      // The put shares the first chunk's time, and the epilogue's operands the last one's.
      const double slack = std::max(0.0, tile.slack);
      const double late = std::max(0.0, get - slack);
      const double exposed =
          tile.chunks > 1 ? late + std::max(0.0, put - slack) : std::max(0.0, get + put - slack);
      const double hidden = std::min(own_compute_, std::max(0.0, -tile.slack) + exposed);
      // The very last chunk fetches nothing ahead.
      const double last = std::max(0.0, get - gemm_) - std::max(0.0, -tile.slack);
      estimate.cycles = first + tiles * (tile.cycles + kLoopCycles) + (tiles - 1) * (exposed - hidden) +
                        last + put + latency_;
    }
    estimate.cycles = std::max(estimate.cycles, estimate.dma) + kKernelCycles;
    return estimate;
  }

 private:
  double time(const Demand& demand) const {
    if (demand.requests == 0) return 0;
    return traffic_cycles(config_, demand.traffic, std::max(1, static_cast<int>(demand.cpes + 0.5)), groups_);
  }

  double both(const Run& run) const {
    Demand all = run.gets;
    return time(all += run.puts);
  }

  /// The share of a batch of requests that a CPE sits through because its queue is full.
  double queued_share(double requests) const {
    return requests > config_.dma.queue_depth ? 1 - config_.dma.queue_depth / requests : 0;
  }

  /// An iteration in which instructions and DMA overlap as far as buffers and queues allow.
  double overlapped(double cycles, double inner_dma, double dma, const Demand& gets, const Demand& puts,
                    int loop) const {
    bool single = false;
    for (int id = 0; id < k_.sites.size(); ++id) {
      const Scope& scope = k_.scopes[k_.sites[id].scope];
      single = single ||
               (t_.sites[id].home == loop && scope.kind != Scope::Kind::kWindow && t_.sites[id].slots == 1);
    }
    const double share = single ? 1 : queued_share(gets.requests + puts.requests);
    // CPEs that do not wait for each other drift apart, and then some compute while others wait.
    const double stall = share * (std::min(dma, cycles) / 2 + latency_);
    return std::max({cycles + stall, inner_dma + dma + stall / 2, latency_});
  }

  double runs_of(int loop) const { return loop == kNone ? 1 : t_.loops[loop].executions; }

  /// How many of a core group's CPEs move a tile in this scope.
  double movers(int scope) const {
    double cpes = teams_;
    for (const Level level : {Level::kRow, Level::kColumn}) {
      const int loop = dealer_of(k_, t_, scope, level);
      if (loop == kNone) continue;
      const int digit = static_cast<int>(k_.loops[loop].is_product ? Level::kColumn : level);
      cpes *= static_cast<double>(t_.loops[loop].tiles[digit]) / t_.loops[loop].blocks[digit];
    }
    return cpes;
  }

  void add_site(int id, double cpes, Run& run) {
    const Site& site = k_.sites[id];
    const SiteTiling& size = t_.sites[id];
    if (site.store) {
      for (const Dims& level : k_.loops[0].dims) {
        for (const DimId dim : level) {
          if (!contains(site.dims, dim) && !k_.dims[dim].name.empty()) cpes /= t_.dims[dim].count;
        }
      }
    }
    Demand demand{.requests = static_cast<double>(size.request_count), .cpes = cpes};
    demand.traffic.add(config_, {site.store, size.block, size.blocks, size.stride, size.alignment},
                       cpes * demand.requests);
    const int loop = k_.scopes[site.scope].loop;
    if (!site.store && (site.product_before == kNone || size.home != loop)) first_ += demand;
    const bool lone_chunk = size.home == kNone && t_.loops[loop].executions == 1;
    if (size.home == kNone && !lone_chunk) {
      once_ += demand;
      return;
    }
    const double share = runs_of(size.home) / runs_of(loop);
    demand.traffic = demand.traffic * share;
    demand.requests *= share;
    if (site.store || !lone_chunk) (site.store ? run.puts : run.gets) += demand;
    if (!site.store && lone_chunk) once_ += demand;
    run.add_compute(share * (kSiteCycles + 4 * (size.request_count - 1)));
  }

  Run scope(int index) {
    const Scope& scope = k_.scopes[index];
    const double share = runs_of(t_.scope_home[index]) / runs_of(scope.loop);
    Run run;
    const double cpes = movers(index);
    for (int id = 0; id < k_.sites.size(); ++id) {
      if (k_.sites[id].scope == index) add_site(id, cpes, run);
    }
    double own = fill_cycles(index);
    for (const Step& step : scope.steps) {
      if (step.kind == Step::Kind::kStage)
        own += stage_cycles(k_, t_, k_.stages[step.index], stages_[step.index], config_);
      if (step.kind == Step::Kind::kWindow) run.add(this->scope(step.index), 1);
      if (step.kind == Step::Kind::kProduct) run.add(product(step.index), 1);
      if (step.kind == Step::Kind::kStream) run.add(stream(step.index), 1);
    }
    run.add_compute(own * share);
    own_compute_ = own;
    return run;
  }

  double fill_cycles(int index) const {
    const Dims& dims = k_.scopes[index].dims;
    const auto any = [&](bool DimTiling::*flag) {
      return std::any_of(dims.begin(), dims.end(), [&](DimId dim) { return t_.dims[dim].*flag; });
    };
    return any(&DimTiling::pads) && any(&DimTiling::shifts) ? vectors_in(t_.scope_bytes[index]) * 1.2 : 0;
  }

  double vectors_in(Bytes bytes) const { return static_cast<double>(bytes) / (config_.cpe.vector_lanes * 8); }

  Run product(int index) {
    const Product& product = k_.products[index];
    const ProductTiling& size = t_.products[index];
    const LoopTiling& loop = t_.loops[product.loop];
    const int columns = static_cast<int>(Level::kColumn);
    const double rounds_used =
        static_cast<double>(loop.tiles[columns]) / (loop.blocks[columns] * size.rounds);
    Run chunk = scope(product.left);
    for (const Product::Branch& branch : product.branches) chunk.add(scope(branch.right), 1);
    gemm_ = product.branches.size() *
            (size.outer_rows * size.tile.cycles * rounds_used + 2 * config_.mesh.barrier);
    chunk.add_compute(gemm_ + kLoopCycles);

    const double dma = time(chunk.gets);
    const double stall = dma * queued_share(chunk.gets.requests);
    const double busy = dma > 0 ? dma + chunk.dma + latency_ : 0;
    const double chunks = static_cast<double>(loop.iterations);
    Run run{.cycles = chunks * std::max(chunk.cycles + stall, busy),
            .compute = chunks * chunk.compute,
            .dma = chunks * (dma + chunk.dma),
            .slack = chunk.cycles + stall - busy,
            .chunks = chunks};
    if (loop.iterations > 1)
      run.add_compute(product.branches.size() * vectors_in(t_.term_bytes[product.branches[0].term]) * 1.2);
    return run;
  }

  Run stream(TermId id) {
    const int inner = k_.terms[id].index;
    const int loop = k_.scopes[inner].loop;
    Run chunk = scope(inner);
    chunk.add_compute(kLoopCycles);
    Run run;
    const double chunks = static_cast<double>(t_.loops[loop].iterations);
    if (chunks == 1) {
      run.add(chunk, 1);
    } else {
      const double dma = time(chunk.gets);
      run.cycles = chunks * overlapped(chunk.cycles, chunk.dma, dma, chunk.gets, {}, loop);
      run.compute = chunks * chunk.compute;
      run.dma = chunks * (dma + chunk.dma);
      // The first chunk's wait is counted at the start of the kernel.
      run.cycles -= std::max(0.0, run.cycles / chunks - chunk.cycles) / runs_of(k_.loops[loop].parent);
    }
    run.add_compute(exchange_cycles(k_, t_, id, config_));
    return run;
  }

  const Structure& k_;
  const Tiling& t_;
  const std::vector<StageCost>& stages_;
  const Config& config_;
  double latency_;
  int groups_ = 1;
  double teams_ = 1;  ///< in a core group, that each work on a tile of the outermost loop
  Demand first_;      ///< requested at the start of the kernel
  Demand once_;       ///< and never again
  double own_compute_ = 0;
  double gemm_ = 0;
};

}  // namespace

Estimate estimate_kernel(const Structure& structure, const Tiling& tiling,
                         const std::vector<StageCost>& stages, const Config& config) {
  return Estimator(structure, tiling, stages, config).run();
}

}  // namespace swsim::compiler
