#include "sim/compiler/tiling/tiling.h"

#include <algorithm>
#include <cmath>

#include "sim/compiler/kernel/stages.h"
#include "sim/compiler/tiling/transfer.h"

namespace swsim::compiler {
namespace {

constexpr int kTime = static_cast<int>(Level::kTime);
constexpr int kRows = static_cast<int>(Level::kRow);
constexpr int kColumns = static_cast<int>(Level::kColumn);
constexpr Bytes kLane = bytes_of(Element::kF64);

class Sizer {
 public:
  Sizer(const Structure& k, const Config& config, Tiling& t)
      : k_(k), config_(config), t_(t), lanes_(config.cpe.vector_lanes) {}

  void size_dims(const std::vector<std::int64_t>& extents) {
    t_.dims.resize(k_.dims.size());
    for (DimId id = 0; id < k_.dims.size(); ++id) {
      const Dim& dim = k_.dims[id];
      const std::int64_t extent = extents[dim.follows == kNone ? id : dim.follows];
      if (dim.kind == Dim::Kind::kTiled) t_.dims[id] = {extent, ceil_div(dim.size, extent), extent};
      if (dim.kind == Dim::Kind::kTwin) t_.dims[id] = t_.dims[dim.parent];
      if (dim.kind == Dim::Kind::kHalo) t_.dims[id] = size_halo(dim);
    }
  }

  void size_loops() {
    t_.loops.resize(k_.loops.size());
    t_.leaves_idle = t_.fans_out || t_.mesh.rows * t_.mesh.columns < config_.cpes_per_group();
    for (int id = 0; id < k_.loops.size(); ++id) {
      const Loop& loop = k_.loops[id];
      LoopTiling size;
      const auto [rows, columns] = t_.mesh;
      if (loop.deals[kRows]) size.positions[kRows] = rows;
      if (loop.deals[kColumns])
        size.positions[kColumns] = loop.is_product ? std::min(rows, columns) : columns;
      if (id == 0)
        size.positions[kTime] =
            config_.core_groups * (loop.deals[kRows] ? 1 : rows) * (loop.deals[kColumns] ? 1 : columns);
      for (int level = kColumns; level >= kTime; --level) {
        for (const DimId dim : loop.dims[level]) size.tiles[level] *= t_.dims[dim].count;
      }
      if (id == 0 && t_.fans_out && !k_.skips()) {
        const std::int64_t others =
            size.tiles[kTime] * ceil_div(size.tiles[kColumns], size.positions[kColumns]);
        const std::int64_t work = round_up(others * ceil_div(size.tiles[kRows], rows), config_.core_groups);
        size.positions[kRows] = ceil_div(size.tiles[kRows], work / others);
      }
      for (int level = kColumns; level >= kTime; --level) {
        size.blocks[level] =
            level == kTime ? size.tiles[level] : ceil_div(size.tiles[level], size.positions[level]);
        size.work *= size.blocks[level];
        size.varies[level] = size.blocks[level] > 1 && size.positions[kTime] % size.work != 0;
      }
      size.iterations = ceil_div(size.work, size.positions[kTime]);
      if (size.iterations == 1) size.varies = {};
      if (id == 0 && k_.sequence != kNone) size.steps = k_.dims[k_.sequence].size;
      size.iterations *= size.steps;
      if (const Product* product = k_.skipping(id)) size.visible = visible_share(*product, size);
      size.executions = size.iterations * size.visible * (id == 0 ? 1 : t_.loops[loop.parent].executions);
      // Around a loop that skips, the outermost one is two: over periods, and within one.
      const int counters = id == 0 && k_.skips() ? 2 : 1;
      size.depth = (id == 0 ? 0 : t_.loops[loop.parent].depth) + (size.iterations > 1 ? counters : 0);
      t_.loops[id] = size;
    }
  }

  void size_products(RegisterTiles& register_tiles) {
    t_.products.resize(k_.products.size());
    for (int id = 0; id < k_.products.size(); ++id) {
      const Product& product = k_.products[id];
      ProductTiling& size = t_.products[id];
      group_rows(product, size);
      const LoopTiling& loop = t_.loops[product.loop];
      ChunkShape shape{.vectors = ceil_div(extent(product.columns), lanes_),
                       .depth = extent(product.depth),
                       .rounds = std::min(loop.tiles[kColumns], loop.positions[kColumns]),
                       .registers = kRegisters - 1 - kProductControlRegisters - loop.depth,
                       .most_unroll = t_.most_unroll};
      for (const DimId tap : product.taps) shape.taps *= extent(tap);
      const int outer = static_cast<int>(size.rows.size()) - 2;
      size.batch = 1;
      for (const DimId dim : product.batch) size.batch *= extent(dim);
      size.outer_rows = size.batch;
      for (int i = 0; i < size.rows.size(); ++i)
        (i < outer ? size.outer_rows : shape.rows[i - outer]) *= size.rows[i].count;
      size.tile = register_tiles.best(shape);
      for (int i = std::max(outer, 0); i < size.rows.size(); ++i)
        size.rows[i].tile = size.tile.rows[i - outer];
      size.pitch = round_up(shape.vectors, size.tile.vectors) * lanes_;
      size.rounds = shape.rounds;
      size.passes = shape.depth / size.tile.unroll * shape.taps;
    }
  }

  void size_scopes() {
    for (DimId id = 0; id < k_.dims.size(); ++id) t_.dims[id].home = home_of(id);
    t_.scope_bytes.assign(k_.scopes.size(), 0);
    t_.scope_home.resize(k_.scopes.size());
    for (int id = 0; id < k_.scopes.size(); ++id) {
      const Scope& scope = k_.scopes[id];
      const bool operand = scope.kind == Scope::Kind::kLeft || scope.kind == Scope::Kind::kRight;
      t_.scope_home[id] = scope.kind == Scope::Kind::kWindow   ? t_.scope_home[scope.parent]
                          : operand && !has_inner_loops(scope) ? home_of(scope.dims)
                                                               : scope.loop;
      if (scope.kind == Scope::Kind::kWindow) t_.scope_bytes[id] = dense_bytes(scope.dims, scope.vector, id);
    }
    for (int id = 0; id < k_.products.size(); ++id) size_operands(k_.products[id], t_.products[id]);
  }

  void size_terms() {
    t_.term_bytes.assign(k_.terms.size(), 0);
    t_.violation = 0;
    for (TermId id = 0; id < k_.terms.size(); ++id) {
      const Term& term = k_.terms[id];
      if (term.kind == Term::Kind::kProduct) {
        const ProductTiling& product = t_.products[term.index];
        t_.term_bytes[id] = product.batch * product.pitch * kLane;
        for (const ProductTiling::Rows& rows : product.rows)
          t_.term_bytes[id] *= round_up(rows.count, rows.tile);
      } else if (term.buffered) {
        t_.term_bytes[id] = dense_bytes(term.dims, innermost_of_term(k_, term), kNone);
      }
      if ((term.kind == Term::Kind::kReduce && !term.by_chunk) || term.kind == Term::Kind::kScan)
        check_resident(term);
    }
    // A product reads a state where it lies, so one chunk must take all of it.
    for (const Dim& dim : k_.dims) {
      if (dim.follows == kNone) continue;
      const double tiles = static_cast<double>(t_.loops[0].tiles[kColumns]);
      t_.violation += std::max(0.0, std::log2(tiles / t_.loops[dim.loop].positions[kColumns])) +
                      std::abs(std::log2(tiles / t_.dims[dim.follows].count));
    }
  }

  void size_sites(int buffers) {
    t_.sites.resize(k_.sites.size());
    for (int id = 0; id < k_.sites.size(); ++id) {
      const Site& site = k_.sites[id];
      const Scope& scope = k_.scopes[site.scope];
      SiteTiling& size = t_.sites[id];
      plan_transfer(k_, t_, site, config_, size);
      size.home = site.store ? 0 : home_of(site.dims);
      size.late = site.product_before != kNone && !site.packed &&
                  (size.home == scope.loop || t_.loops[scope.loop].executions == 1);
      // Elsewhere a tile is first copied to a padded or widened buffer, which is its second one.
      const bool exposed = k_.products.empty() && scope.kind != Scope::Kind::kWindow;
      size.slots = exposed && size.home == scope.loop && t_.loops[scope.loop].executions > 1 ? buffers : 1;
      // A window's weights and bias are small. With a second buffer they can go ahead of its input in the
      // queue.
      const bool early = site.packed && scope.kind == Scope::Kind::kLeft && site.product_before == kNone &&
                         scope.steps[0].kind == Step::Kind::kWindow && !k_.skips();
      if (early && size.home == scope.loop) size.slots = 2;
      // The last vector of a row may reach past the tile.
      size.bytes = round_up(size.bytes + (lanes_ - 1) * bytes_of(site.type), lanes_ * kLane);
    }
  }

  /// A residual that is added after a product needs no buffer beside the result's.
  void overlay_sites() {
    for (SiteTiling& site : t_.sites) site.becomes = kNone;
    for (int index = 0; index < k_.stages.size(); ++index) {
      const Stage& stage = k_.stages[index];
      if (stage.writes.size() != 1 || stage.writes[0].to != Stage::Write::To::kSite) continue;
      const int store = stage.writes[0].index;
      const auto lies_alike = [&](int id) {
        const Site& site = k_.sites[id];
        const auto same = [&](const Piece& a, const Piece& b) {
          return site.dims[a.axis] == k_.sites[store].dims[b.axis] && a.count == b.count && a.ldm == b.ldm;
        };
        return t_.sites[id].late && site.last_stage == index && site.type == k_.sites[store].type &&
               t_.loops[k_.products[site.product_before].loop].iterations > 1 &&
               t_.sites[id].bytes == t_.sites[store].bytes &&
               t_.sites[id].ldm_start == t_.sites[store].ldm_start &&
               std::ranges::equal(t_.sites[id].pieces, t_.sites[store].pieces, same);
      };
      if (const auto load = std::ranges::find_if(stage.sites, lies_alike); load != stage.sites.end())
        t_.sites[*load].becomes = store;
    }
  }

  void add_up_work() {
    t_.buffer_bytes = 0;
    for (const Bytes bytes : t_.term_bytes) t_.buffer_bytes += bytes;
    for (const Bytes bytes : t_.scope_bytes) t_.buffer_bytes += bytes;
  }

  void add_up_sites() {
    for (const SiteTiling& site : t_.sites)
      t_.buffer_bytes += site.becomes == kNone ? site.bytes * site.slots : 0;
  }

 private:
  std::int64_t extent(DimId dim) const { return dim == kNone ? 1 : t_.dims[dim].extent; }

  std::int64_t last_origin(DimId id) const { return id == kNone ? 0 : k_.full_size(id) - extent(id); }

  /// From a few blocks of rows, evenly spaced.
  double visible_share(const Product& product, const LoopTiling& loop) const {
    constexpr int kSamples = 7;
    const Product::Band band = product.band.value_or(Product::Band{});
    const std::int64_t size = k_.full_size(band.row);
    std::int64_t side_by_side = t_.loops[0].positions[static_cast<int>(k_.dims[band.row].level)];
    if (k_.dims[band.row].level == Level::kTime) side_by_side = 1;
    const std::int64_t rows = std::min(size, extent(band.row) * side_by_side);
    const std::int64_t width = extent(product.depth) * loop.positions[kColumns];
    const auto chunk_of = [&](std::int64_t column) {
      return std::clamp<std::int64_t>(column, 0, k_.dims[product.depth].size - 1) / width;
    };
    double chunks = 0;
    for (int sample = 0; sample < kSamples; ++sample) {
      const std::int64_t first = ceil_div(size, rows) * (2 * sample + 1) / (2 * kSamples) * rows;
      chunks += static_cast<double>(chunk_of(first + rows - 1 + band.high) - chunk_of(first + band.low) + 1);
    }
    return chunks / kSamples / static_cast<double>(loop.iterations);
  }

  DimTiling size_halo(const Dim& dim) const {
    const WindowAxis& window = dim.window;
    const std::int64_t reach =
        (extent(dim.parent) - 1) * window.stride + (extent(dim.tap) - 1) * window.dilation + 1;
    const std::int64_t first = -window.pad;
    const std::int64_t last =
        last_origin(dim.parent) * window.stride + last_origin(dim.tap) * window.dilation + first;
    DimTiling halo{.extent = std::min(dim.size, round_up(reach + dim.alignment - 1, dim.alignment))};
    const std::int64_t last_shift = std::clamp<std::int64_t>(last, 0, dim.size - halo.extent) - last;
    // A tile that lies wholly outside the reach is never read, so it need not go any further out.
    const std::int64_t least =
        first == last ? last_shift : std::min<std::int64_t>(last_shift, 1 - dim.alignment);
    halo.least_shift = std::clamp(least, -halo.extent, reach);
    halo.most_shift = std::min(window.pad, reach);
    halo.shifts = halo.least_shift != halo.most_shift;
    halo.margin = std::max<std::int64_t>(0, -halo.least_shift);
    halo.length = halo.margin + std::max(reach, halo.most_shift + halo.extent);
    halo.pads = first < 0 || last + reach > dim.size;
    return halo;
  }

  void group_rows(const Product& product, ProductTiling& size) const {
    const Dims& left = k_.scopes[product.left].dims;
    const bool even =
        std::none_of(left.begin(), left.end(), [&](DimId dim) { return k_.is_own_halo(product.left, dim); });
    size.rows.clear();
    for (const DimId dim : product.rows) {
      if (extent(dim) == 1) continue;
      if (size.rows.empty() || !even) size.rows.emplace_back();
      size.rows.back().dims.push_back(dim);
      size.rows.back().count *= extent(dim);
    }
  }

  void size_operands(const Product& product, ProductTiling& size) {
    const Scope& left = k_.scopes[product.left];
    // Register tiles that overhang the rows read on, into whatever follows.
    Bytes stride = round_up(extent(product.depth), left.vector == product.depth ? lanes_ : 1) * kLane;
    Bytes overhang = 0;
    for (auto dim = left.dims.rbegin() + 1; dim != left.dims.rend(); ++dim) {
      const bool halo = k_.is_own_halo(product.left, *dim);
      for (const ProductTiling::Rows& rows : size.rows) {
        if (rows.dims.back() != (halo ? k_.dims[*dim].parent : *dim)) continue;
        overhang += (round_up(rows.count, rows.tile) - rows.count) * stride *
                    (halo ? k_.dims[*dim].window.stride : 1);
      }
      stride *= halo ? t_.dims[*dim].length : extent(*dim);
    }
    t_.scope_bytes[product.left] = round_up(stride + overhang, lanes_ * kLane);
    size.one_right_buffer = std::ranges::all_of(product.branches, [&](const Product::Branch& branch) {
      return t_.scope_home[branch.right] == product.loop;
    });
    for (const Product::Branch& branch : product.branches) {
      t_.scope_bytes[branch.right] = size.batch * size.passes * size.tile.unroll * size.pitch * kLane;
      if (size.one_right_buffer) break;
    }
  }

  Bytes dense_bytes(const Dims& dims, DimId innermost, int padded_for) const {
    const bool padded = padded_for != kNone;
    std::int64_t elements = 1;
    for (const DimId dim : dims) {
      elements *= round_up(padded && k_.is_own_halo(padded_for, dim) ? t_.dims[dim].length : extent(dim),
                           dim == innermost ? lanes_ : 1);
    }
    return round_up(elements + (padded ? lanes_ : 0), lanes_) * kLane;
  }

  bool has_inner_loops(const Scope& scope) const {
    return std::any_of(scope.steps.begin(), scope.steps.end(), [&](const Step& step) {
      return step.kind == Step::Kind::kWindow ? has_inner_loops(k_.scopes[step.index])
                                              : step.kind != Step::Kind::kStage;
    });
  }

  int home_of(const Dims& dims) const {
    int home = kNone;
    for (const DimId dim : dims) home = std::max(home, t_.dims[dim].home);
    return home;
  }

  int home_of(DimId id) const {
    if (id == kNone) return kNone;
    const Dim& dim = k_.dims[id];
    if (dim.kind == Dim::Kind::kHalo) return std::max(home_of(dim.parent), home_of(dim.tap));
    const Dim& base = dim.kind == Dim::Kind::kTiled ? dim : k_.dims[k_.base_of(id)];
    const bool varies = t_.dims[id].count > 1 && t_.loops[base.loop].varies[static_cast<int>(base.level)];
    return std::max({home_of(dim.segment), id == k_.sequence ? 0 : kNone, varies ? base.loop : kNone});
  }

  void check_resident(const Term& term) {
    for (const DimId id : term.reduced) {
      const Dim& dim = k_.dims[id];
      if (extent(id) == dim.size) continue;
      if (dim.kind != Dim::Kind::kTiled || dim.level == Level::kTime || term.kind == Term::Kind::kScan) {
        t_.violation += std::log2(static_cast<double>(dim.size) / extent(id));
        continue;
      }
      const LoopTiling& loop = t_.loops[dim.loop];
      const int level = static_cast<int>(dim.level);
      t_.violation +=
          std::max(0.0, std::log2(static_cast<double>(loop.tiles[level]) / loop.positions[level]));
      for (const DimId other : k_.loops[dim.loop].at(dim.level)) {
        if (!contains(term.reduced, other)) t_.violation += std::log2(t_.dims[other].count);
      }
    }
  }

  const Structure& k_;
  const Config& config_;
  Tiling& t_;
  int lanes_;
};

}  // namespace

void count_tiles(const Structure& structure, const std::vector<std::int64_t>& extents, const Config& config,
                 Tiling& tiling) {
  Sizer sizer(structure, config, tiling);
  sizer.size_dims(extents);
  sizer.size_loops();
}

void size_work(const Structure& structure, const Config& config, RegisterTiles& register_tiles,
               Tiling& tiling) {
  Sizer sizer(structure, config, tiling);
  sizer.size_products(register_tiles);
  sizer.size_scopes();
  sizer.size_terms();
  sizer.add_up_work();
}

void size_transfers(const Structure& structure, int buffers, const Config& config, Tiling& tiling) {
  Sizer sizer(structure, config, tiling);
  sizer.size_sites(buffers);
  sizer.overlay_sites();
  sizer.add_up_sites();
}

}  // namespace swsim::compiler
