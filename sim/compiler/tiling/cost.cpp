#include "sim/compiler/tiling/cost.h"

#include <algorithm>
#include <cmath>

#include "sim/compiler/tiling/demand.h"

namespace swsim::compiler {
namespace {

constexpr int kSiteCycles = 30;  ///< to find a tile's address, describe its request and wait for it
constexpr int kLoopCycles = 40;  ///< to split an iteration's index into tile indices
constexpr int kKernelCycles = 150;
constexpr int kKernelInstructions = 20;
constexpr int kSiteInstructions = 25;

// CPEs and core groups do not run in step, which no closed form captures. These allow for it. They were
// chosen against the simulator, on about 500 kernels of the built-in networks, and never affect simulated
// time.
constexpr double kEndsExposed = 0.9;  ///< of the first gets and the last put, where CPEs run free
/// Of the first gets, where one product can run while another's arrive and DMA has time to spare.
constexpr double kFirstHidden = 0.6;
constexpr double kSlowestCpe = 1.35;   ///< at a barrier, against the mean wait for a request
constexpr double kNestStalls = 1.2;    ///< remainders and loop changes, against the estimate for a nest
constexpr double kUnevenness = 0.1;    ///< see side_by_side
constexpr double kOtherStripe = 0.8;   ///< row visits for a block on another controller than the one before
constexpr double kOtherRow = 0.65;     ///< the same, if its request spans more rows than the banks keep open
constexpr double kFarGets = 0.1;       ///< of both, for a get: other CPEs read the same rows
constexpr double kSmallAtHome = 0.7;   ///< of the gain of a group's own memory: other kernels may forbid it
constexpr double kLargeAtHome = 0.3;   ///< the same, for tiles that put each CPE in another DRAM row
constexpr double kFetchExposed = 0.7;  ///< of first fetches; the others pass while DMA runs
constexpr double kSingleBuffered = 0.4;  ///< more unevenness, where a CPE waits for its own requests

/// One iteration of a product's loop, during which DMA fetches the next one's operands.
struct Chunk {
  double cycles = 0;  ///< of instructions, without the loops inside
  Demand gets;
  double dma = 0;  ///< for those alone
};

/// One run of a scope, or of a loop inside it.
struct Run {
  double cycles = 0;  ///< with the stalls of the loops inside
  double looped = 0;  ///< the part of that in the loops inside
  double compute = 0;
  double dma = 0;  ///< of the loops inside
  /// What the very last run saves because its products have nothing to fetch ahead.
  double saved_at_end = 0;
  double chunks = 0;
  Chunk first;
  Chunk last;
  Demand gets;
  Demand puts;

  void add_compute(double more) {
    cycles += more;
    compute += more;
  }
  void add(const Run& other) {
    cycles += other.cycles;
    looped += other.looped;
    compute += other.compute;
    dma += other.dma;
    saved_at_end += other.saved_at_end;
    gets += other.gets;
    if (chunks == 0) first = other.first;
    if (other.chunks > 0) last = other.last;
    chunks += other.chunks;
  }
};

/// The time for two activities that overlap. Neither is quite even, so the shorter shows when they are close.
double side_by_side(double a, double b, double unevenness) {
  const auto [shorter, longer] = std::minmax(a, b);
  return longer + unevenness * shorter * shorter / std::max(longer, 1.0);
}

class Estimator {
 public:
  Estimator(const Structure& k, const Tiling& t, const Nests& nests, const Config& config)
      : k_(k), t_(t), nests_(nests), config_(config), latency_(dma_latency(config)) {
    const LoopTiling& root = t.loops[0];
    groups_ = static_cast<int>(std::min<std::int64_t>(config.core_groups, root.work));
    const double slots = static_cast<double>(root.positions[0]) / config.core_groups;
    teams_ = std::min(
        slots, static_cast<double>(ceil_div(root.work, config.core_groups) * root.steps) / root.iterations);
  }

  Estimate run() {
    const Run tile = scope(0);
    const double tiles = static_cast<double>(t_.loops[0].iterations);
    Estimate estimate{0, tiles * (tile.compute + kLoopCycles) + kKernelCycles,
                      tiles * (tile.dma + both(tile)) + time(once_)};
    const double spare = k_.products.size() > 1 ? std::max(0.0, 1 - estimate.dma / estimate.compute) : 0;
    const double start = time(first_) * (1 - kFirstHidden * spare * spare);
    const double ends = start + time(tile.puts) + 2 * latency_;
    const double work = tiles * (tile.cycles + kLoopCycles);
    if (k_.products.empty()) {
      const double each =
          overlapped(tile.cycles + kLoopCycles, tile.dma, both(tile), tile.gets, tile.puts, 0);
      // CPEs finish their first gets one after another, and the early ones' work is hidden.
      estimate.cycles = std::max(estimate.dma + 2 * latency_ + tile.compute / 2,
                                 kEndsExposed * ends + (tiles - 1) * each + tile.cycles);
    } else {
      estimate.cycles =
          ends + work + (tiles - 1) * between_tiles(tile) + stall_before_epilogue(tile) - tile.saved_at_end;
    }
    estimate.fetch = kFetchExposed * cold_fetch_cycles(instructions_, config_);
    estimate.cycles = std::max(estimate.cycles, estimate.dma) + kKernelCycles + estimate.fetch;
    estimate.fma = fma_cycles(k_, t_, config_.cpe.vector_lanes);
    return estimate;
  }

 private:
  double time(const Demand& demand) const {
    if (demand.requests == 0) return 0;
    return traffic_cycles(config_, demand.traffic, std::max(1, static_cast<int>(std::lround(demand.cpes))),
                          groups_, {demand.traffic.transactions / demand.per_column, true, true});
  }

  double both(const Run& run) const {
    Demand all = run.gets;
    return time(all += run.puts);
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
    // CPEs that do not wait for each other drift apart, and then some compute while others wait.
    const double share =
        single ? 1 : std::max(0.0, 1 - config_.dma.queue_depth / (gets.requests + puts.requests + 1e-9));
    return std::max(
        side_by_side(cycles + share * latency_, inner_dma + dma, kUnevenness + kSingleBuffered * share),
        latency_);
  }

  double chunk_cycles(const Chunk& chunk) const {
    if (chunk.gets.requests == 0) return chunk.cycles;
    const double dma = chunk.dma + kSlowestCpe * latency_;
    return side_by_side(chunk.cycles + dma * chunk.gets.stalled_share(config_.dma.queue_depth), dma,
                        kUnevenness);
  }

  /// With the requests of `ahead` in the queues before its own.
  double chunk_cycles(const Chunk& chunk, const Demand& ahead) const {
    if (ahead.requests == 0) return chunk_cycles(chunk);
    Chunk both{chunk.cycles, ahead};
    both.dma = time(both.gets += chunk.gets);
    return chunk_cycles(both);
  }

  /// A tile's put shares the next tile's first chunk, and the epilogue's operands its last one.
  double between_tiles(const Run& tile) const {
    const double last = chunk_cycles(tile.last);
    Demand with_last = tile.chunks > 1 ? Demand{} : tile.puts;
    double stalls = chunk_cycles(tile.last, with_last += tile.gets) - last;
    const double hidden_by_epilogue = std::min(own_compute_, stalls + last - tile.last.cycles);
    if (tile.chunks > 1) stalls += chunk_cycles(tile.first, tile.puts) - chunk_cycles(tile.first);
    return stalls - hidden_by_epilogue;
  }

  double stall_before_epilogue(const Run& tile) const {
    return chunk_cycles({tile.last.cycles}, tile.gets) - tile.last.cycles;
  }

  double runs_of(int loop) const { return loop == kNone ? 1 : t_.loops[loop].executions; }

  /// How many positions along a mesh axis move a tile in this scope, on average; 0 if it is left to the
  /// teams.
  double movers(int scope, Level level) const {
    const int loop = dealer_of(k_, t_, scope, level);
    if (loop == kNone) return 0;
    const int digit = static_cast<int>(k_.loops[loop].is_product ? Level::kColumn : level);
    const LoopTiling& size = t_.loops[loop];
    // With one block each, the kernel waits for the core group that has a full one.
    if (loop == 0 && size.iterations == 1)
      return static_cast<double>(std::min(size.tiles[digit], size.positions[digit]));
    return static_cast<double>(size.tiles[digit]) / size.blocks[digit];
  }

  /// Visits to DRAM rows that a request adds because its blocks lie far apart.
  double far_visits(const SiteTiling& size) const {
    if (size.blocks == 1) return 0;
    const MemoryConfig& memory = config_.memory;
    const double stripes = std::min(1.0, static_cast<double>(size.stride) / memory.interleave);
    const double rows = static_cast<double>(size.stride) * size.blocks /
                        (memory.row * memory.banks * memory.ranks * memory.channels * config_.core_groups);
    return size.blocks * (kOtherStripe * stripes + kOtherRow * std::min(1.0, rows));
  }

  /// A guess, for places are chosen later: weights that one group reads, and whole tiles of element-wise
  /// work.
  double share_at_home(const Site& site, const SiteTiling& size) const {
    const LoopTiling& root = t_.loops[0];
    const DimId dealt = dealt_to_groups(k_, t_);
    if (dealt == kNone || !contains(site.dims, dealt)) return 0;
    const std::int64_t blocks = root.blocks[static_cast<int>(k_.dims[dealt].level)];
    if (site.packed) return blocks == root.work || blocks % config_.core_groups == 0 ? 1 : 0;
    if (!k_.products.empty() || k_.dims[dealt].size % t_.dims[dealt].extent != 0) return 0;
    return size.block * size.blocks * t_.mesh.columns <= config_.memory.row * config_.memory.channels
               ? kSmallAtHome
               : kLargeAtHome;
  }

  void add_site(int id, double rows, double columns, Run& run) {
    double cpes = teams_ * std::max(rows, 1.0) * std::max(columns, 1.0);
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
    demand.traffic.row_visits += cpes * demand.requests * far_visits(size) * (site.store ? 1 : kFarGets);
    demand.traffic.own = share_at_home(site, size) * demand.traffic.transactions;
    demand.per_column = demand.traffic.transactions /
                        (columns > 0 ? columns : std::clamp<double>(teams_, 1, t_.mesh.columns)) *
                        t_.mesh.columns / config_.mesh.columns;
    instructions_ += kSiteInstructions;
    if (!site.store && !size.late) first_ += demand;
    if (size.home == kNone && !size.late) {
      once_ += demand;
      return;
    }
    const double share = runs_of(size.home) / runs_of(k_.scopes[site.scope].loop);
    demand.traffic = demand.traffic * share;
    demand.requests *= share;
    demand.per_column *= share;
    demand.tiles = {{demand.requests, demand.traffic.transactions}};
    (site.store ? run.puts : run.gets) += demand;
    run.add_compute(share * (kSiteCycles + config_.cpe.mispredict + 4 * (size.request_count - 1)));
  }

  Run scope(int index) {
    const Scope& scope = k_.scopes[index];
    const double share = runs_of(t_.scope_home[index]) / runs_of(scope.loop);
    Run run;
    const double rows = movers(index, Level::kRow);
    const double columns = movers(index, Level::kColumn);
    const auto add_sites = [&](bool early) {
      for (int id = 0; id < k_.sites.size(); ++id) {
        if (k_.sites[id].scope == index && (t_.sites[id].slots > 1) == early)
          add_site(id, rows, columns, run);
      }
    };
    add_sites(true);
    double own = padding_cycles(index);
    for (const Step& step : scope.steps) {
      if (step.kind == Step::Kind::kStage) {
        const NestCost& nest = nests_[step.index];
        own += nest.cycles;
        instructions_ += nest.instructions;
      }
      if (step.kind == Step::Kind::kWindow) run.add(this->scope(step.index));
      if (step.kind == Step::Kind::kProduct) run.add(product(step.index));
      if (step.kind == Step::Kind::kStream) run.add(stream(step.index));
    }
    add_sites(false);
    run.add_compute(kNestStalls * own * share);
    own_compute_ = own;
    return run;
  }

  double padding_cycles(int index) const {
    const Dims& dims = k_.scopes[index].dims;
    const auto any = [&](bool DimTiling::*flag) {
      return std::any_of(dims.begin(), dims.end(), [&](DimId dim) { return t_.dims[dim].*flag; });
    };
    return any(&DimTiling::pads) && any(&DimTiling::shifts) ? fill_cycles(t_.scope_bytes[index]) : 0;
  }

  double fill_cycles(Bytes bytes) const { return 1.2 * bytes / (config_.cpe.vector_lanes * 8); }

  Run product(int index) {
    const Product& product = k_.products[index];
    const ProductTiling& size = t_.products[index];
    const LoopTiling& loop = t_.loops[product.loop];
    instructions_ += product.branches.size() * size.tile.instructions() * (size.passes > 1 ? 2 : 1);
    Run chunk = scope(product.left);
    for (const Product::Branch& branch : product.branches) {
      Run right = scope(branch.right);
      // A later branch asks for its tile after the earlier ones' products, when the queue has room again.
      if (&branch != product.branches.data() && chunk.gets.requests > 0) {
        right.gets.requests = 0;
        right.gets.tiles.clear();
      }
      chunk.add(right);
    }
    chunk.add_compute(cycles_of_chunk(k_, t_, index) + product.branches.size() * 2 * config_.mesh.barrier +
                      kLoopCycles);
    // Without a loop of its own, its next operands have all of the outer product's chunk to arrive.
    if (loop.iterations == 1 && k_.scopes[product.scope].kind == Scope::Kind::kLeft) return chunk;

    // A loop inside waits for its own requests, and so for all before them: only its first chunk hides
    // others.
    const Chunk each{chunk.cycles - chunk.looped, chunk.gets, time(chunk.gets)};
    const double slack = std::max(0.0, chunk.first.cycles - chunk.first.dma);
    const double cycles = chunk.looped + std::max(each.cycles, chunk_cycles(each) - slack);
    const double chunks = static_cast<double>(loop.iterations) * loop.visible;
    Run run{.cycles = chunks * cycles,
            .looped = chunks * cycles,
            .compute = chunks * chunk.compute,
            .dma = chunks * (each.dma + chunk.dma),
            .saved_at_end = cycles - chunk.cycles + chunk.saved_at_end,
            .chunks = chunks + chunk.chunks,
            .first = chunk.chunks > 0 ? chunk.first : each,
            .last = each};
    if (loop.iterations > 1)
      run.add_compute(product.branches.size() * fill_cycles(t_.term_bytes[product.branches[0].term]));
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
      run.add(chunk);
    } else {
      const double dma = time(chunk.gets);
      run.cycles = chunks * overlapped(chunk.cycles, chunk.dma, dma, chunk.gets, {}, loop);
      run.compute = chunks * chunk.compute;
      run.dma = chunks * (dma + chunk.dma);
      // The first chunk's wait is counted at the start of the kernel.
      run.cycles -= std::max(0.0, run.cycles / chunks - chunk.cycles) / runs_of(k_.loops[loop].parent);
      run.looped = run.cycles;
    }
    run.add_compute(exchange_cycles(k_, t_, id, config_));
    return run;
  }

  const Structure& k_;
  const Tiling& t_;
  const Nests& nests_;
  const Config& config_;
  double latency_;
  int groups_ = 1;
  double teams_ = 1;  ///< in a core group, that each work on a tile of the outermost loop
  Demand first_;      ///< requested at the start of the kernel
  Demand once_;       ///< and never again
  double own_compute_ = 0;
  double instructions_ = kKernelInstructions;  ///< that the first CPE to run them waits for
};

}  // namespace

double least_cycles(const Structure& structure, const Tiling& tiling) {
  double cycles = 0;
  for (int id = 0; id < structure.products.size(); ++id)
    cycles += tiling.loops[structure.products[id].loop].executions *
              (cycles_of_chunk(structure, tiling, id) + kLoopCycles);
  return cycles;
}

Nests plan_nests(const Structure& structure, const Tiling& tiling, const std::vector<StageCost>& stages,
                 const Config& config) {
  Nests nests;
  for (int id = 0; id < structure.stages.size(); ++id)
    nests.push_back(plan_nest(structure, tiling, structure.stages[id], stages[id], config));
  return nests;
}

double least_cycles_of_stages(const Structure& structure, const Tiling& tiling, const Nests& nests) {
  double cycles = 0;
  for (int id = 0; id < structure.stages.size(); ++id) {
    const int home = tiling.scope_home[structure.stages[id].scope];
    cycles += kNestStalls * nests[id].cycles * (home == kNone ? 1 : tiling.loops[home].executions);
  }
  return cycles;
}

Estimate estimate_kernel(const Structure& structure, const Tiling& tiling, const Nests& nests,
                         const Config& config) {
  return Estimator(structure, tiling, nests, config).run();
}

Estimate estimate_kernel(const Structure& structure, const Tiling& tiling,
                         const std::vector<StageCost>& stages, const Config& config) {
  return estimate_kernel(structure, tiling, plan_nests(structure, tiling, stages, config), config);
}

}  // namespace swsim::compiler
