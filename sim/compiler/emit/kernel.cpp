#include "sim/compiler/emit/kernel.h"

#include <algorithm>

#include "sim/codegen/dma.h"
#include "sim/compiler/emit/mesh_product.h"
#include "sim/compiler/emit/period.h"
#include "sim/compiler/emit/site_memory.h"
#include "sim/compiler/emit/stage.h"

namespace swsim::compiler {
namespace {

/// Walks the scopes in the order that they run, and places each tile's DMA as early as its buffer allows.
class KernelEmitter {
 public:
  KernelEmitter(Emission& emission, int first_argument)
      : e_(emission),
        code_(emission.code),
        k_(emission.kernel.structure),
        t_(emission.kernel.tiling),
        arguments_({first_argument}) {
    for (int site = 0; site < k_.sites.size(); ++site) {
      channels_.emplace_back(code_);
      arguments_.push_back(arguments_.back() + arrays_of(emission.kernel, site, emission.config));
    }
  }

  void run() {
    code_.when(e_.positions.has_work(e_.now), [&] {
      for (int site = 0; site < k_.sites.size(); ++site) {
        if (!k_.sites[site].store && !t_.sites[site].late) transfer(site, restarted(e_.now, 0));
      }
      prepare_buffers();
    });
    outermost_loop([&] { code_.when(e_.positions.has_work(e_.now), [&] { scope(0); }); });
    for (const Stage::Write& output : k_.outputs) channels_[output.index].wait();
  }

 private:
  void prepare_buffers() {
    emit_iota(e_);
    for (int id = 1; id < k_.scopes.size(); ++id) {
      if (has_halo(id, &DimTiling::pads) && !has_halo(id, &DimTiling::shifts)) fill_scope(id);
    }
    for (int id = 0; id < k_.products.size(); ++id) store_distances(id);
  }

  bool has_halo(int scope, bool DimTiling::*flag) const {
    const Dims& dims = k_.scopes[scope].dims;
    return k_.scopes[scope].kind != Scope::Kind::kOutput &&
           std::any_of(dims.begin(), dims.end(),
                       [&](DimId dim) { return k_.is_own_halo(scope, dim) && t_.dims[dim].*flag; });
  }

  void fill(Bytes base, Bytes bytes, double value) {
    emit_fill(code_, base, bytes, value, e_.config.cpe, e_.scratch);
  }
  void fill_scope(int id) { fill(e_.buffers.scope_base(id), t_.scope_bytes[id], k_.scopes[id].outside); }

  /// Where a mask makes the iterations unlike, only whole periods of them are promised to be alike.
  void outermost_loop(const Code::Body& body) {
    const std::int64_t iterations = t_.loops[0].iterations;
    const std::int64_t period = k_.skips() ? period_of_work(e_.kernel, e_.positions, code_) : 1;
    code_.loop(ceil_div(iterations, period), [&](Expr periods) {
      code_.loop(code_.number(period), [&](Expr within) {
        e_.now[0] = periods * period + within;
        body();
      });
    });
    e_.now[0] = code_.number(0);
  }

  void loop(int id, const Code::Body& body) {
    const Positions::Range range = e_.positions.range(id, e_.now);
    const auto iteration = [&](Expr counter) {
      e_.now[id] = counter + range.first;
      body();
    };
    if (k_.skipping(id) == nullptr) {
      code_.loop(t_.loops[id].iterations, iteration);
    } else {
      code_.loop(clamp(range.last - range.first + 1, 1, t_.loops[id].iterations), iteration);
    }
    e_.now[id] = code_.number(0);
  }

  Expr at_end(int loop, bool last) const {
    const Positions::Range range = e_.positions.range(loop, e_.now);
    return equal(e_.now[loop], last ? range.last : range.first);
  }

  /// Whether each loop from `inner` out to `outer`, but not `outer`, is in its first or its last iteration.
  Expr all_at_end(int inner, int outer, bool last) const {
    Expr result = code_.number(1);
    for (; inner != outer; inner = k_.loops[inner].parent) result = result && at_end(inner, last);
    return result;
  }

  /// With the loops inside `loop` in their first iterations.
  Counters restarted(Counters at, int loop) const {
    for (int inner = loop + 1; inner < at.size(); ++inner) at[inner] = e_.positions.range(inner, at).first;
    return at;
  }

  void scope(int id) {
    const Scope& scope = k_.scopes[id];
    const int home = scope.kind == Scope::Kind::kWindow ? scope.loop : t_.scope_home[id];
    code_.when(all_at_end(scope.loop, home, false), [&] {
      if (has_halo(id, &DimTiling::pads) && has_halo(id, &DimTiling::shifts)) fill_scope(id);
      for (TermId term = 0; term < k_.terms.size(); ++term) {
        if (k_.terms[term].kind != Term::Kind::kCarried || k_.terms[term].scope != id) continue;
        code_.when(at_end(scope.loop, false),
                   [&] { fill(e_.buffers.term_base(term), t_.term_bytes[term], k_.terms[term].value); });
      }
      for (int site = 0; site < k_.sites.size(); ++site) {
        if (k_.sites[site].scope != id || k_.sites[site].store || t_.sites[site].slots == 1) continue;
        channels_[site].wait();
        fetch_next(site);
      }
      for (const Step& step : scope.steps) {
        if (step.kind == Step::Kind::kStage) stage(step.index);
        if (step.kind == Step::Kind::kWindow) this->scope(step.index);
        if (step.kind == Step::Kind::kProduct) product(step.index);
        if (step.kind == Step::Kind::kStream) stream(step.index);
      }
    });
  }

  void stage(int id) {
    const Stage& stage = k_.stages[id];
    Few<int> outputs;
    for (const Stage::Write& write : stage.writes) {
      if (write.to == Stage::Write::To::kSite && !contains(outputs, write.index))
        outputs.push_back(write.index);
    }
    for (const int site : stage.sites) {
      if (t_.sites[site].slots == 1) channels_[site].wait();
    }
    for (const int site : outputs) {
      if (t_.sites[site].slots == 1) channels_[site].wait();
    }
    emit_stage(e_, id);
    for (const int site : stage.sites) {
      if (k_.sites[site].last_stage == id && t_.sites[site].slots == 1 && !t_.sites[site].late)
        fetch_next(site);
    }
    for (const int site : outputs) {
      if (t_.sites[site].slots > 1) channels_[site].wait();
      transfer(site, e_.now);
    }
    if (stage.reduction != kNone && k_.terms[stage.reduction].kind == Term::Kind::kReduce)
      emit_exchange(e_, stage.reduction);
  }

  void stream(TermId id) {
    const Term& term = k_.terms[id];
    const int inner = k_.scopes[term.index].loop;
    if (t_.loops[inner].iterations > 1)
      fill(e_.buffers.term_base(id), t_.term_bytes[id], identity_of(term.combine));
    loop(inner, [&] { scope(term.index); });
    emit_exchange(e_, id);
  }

  void product(int id) {
    const Product& product = k_.products[id];
    for (const Product::Branch& branch : product.branches) {
      if (t_.loops[product.loop].iterations > 1)
        fill(e_.buffers.term_base(branch.term), t_.term_bytes[branch.term], 0);
    }
    loop(product.loop, [&] {
      // A loop inside would wait for the epilogue's operands along with its own.
      const bool nested = std::any_of(k_.loops.begin(), k_.loops.end(),
                                      [&](const Loop& l) { return l.parent == product.loop; });
      if (nested) scope(product.left);
      code_.when(at_end(product.loop, true), [&] { fetch_late(id); });
      if (!nested) scope(product.left);
      for (const Product::Branch& branch : product.branches) {
        scope(branch.right);
        emit_mesh_product(code_, mesh_product(id, branch), e_.config);
      }
    });
  }

  MeshProduct mesh_product(int id, const Product::Branch& branch) const {
    const Product& product = k_.products[id];
    const ProductTiling& size = t_.products[id];
    const Access left = e_.buffers.read(product.left, code_);
    const Access result = e_.buffers.term(branch.term, code_);
    MeshProduct mesh{.tile = size.tile,
                     .left = left.base,
                     .right = e_.buffers.scope_base(branch.right),
                     .result = result.base,
                     .pitch = size.pitch * bytes_of(Element::kF64),
                     .passes = size.passes,
                     .distances = e_.buffers.distances_end(id),
                     .rounds = e_.positions.rounds(product, e_.now),
                     .accumulates = t_.loops[product.loop].iterations > 1,
                     .spacing = e_.config.mesh.columns / t_.mesh.columns};
    const Access right = e_.buffers.read(branch.right, code_);
    for (const DimId dim : product.batch) {
      if (t_.dims[dim].extent == 1) continue;
      mesh.rows.push_back(
          {t_.dims[dim].extent, 1, left.stride(dim).step, result.stride(dim).step, right.stride(dim).step});
    }
    for (const ProductTiling::Rows& rows : size.rows) {
      const DimId dim = rows.dims.back();
      mesh.rows.push_back(
          {ceil_div(rows.count, rows.tile), rows.tile, left.stride(dim).step, result.stride(dim).step});
    }
    return mesh;
  }

  void store_distances(int id) {
    const Bytes end = e_.buffers.distances_end(id);
    if (end == 0) return;
    const Product& product = k_.products[id];
    const ProductTiling& size = t_.products[id];
    const Access left = e_.buffers.read(product.left, code_);
    const auto start_of = [&](std::int64_t pass) {
      std::int64_t step = pass * size.tile.unroll;
      Bytes offset = step % t_.dims[product.depth].extent * bytes_of(Element::kF64);
      step /= t_.dims[product.depth].extent;
      for (auto tap = product.taps.rbegin(); tap != product.taps.rend(); step /= t_.dims[*tap++].extent) {
        offset += step % t_.dims[*tap].extent * left.stride(*tap).step;
      }
      return offset;
    };
    // Most distances are the first one.
    constexpr Bytes kWord = bytes_of(Element::kI32);
    const Bytes usual = start_of(1);
    const std::vector<Reg> free = code_.free_registers();
    Emitter& out = code_.out();
    out.constant(free[0], usual);
    out.repeat(free[1], size.passes - 1, [&] {
      out.op(Opcode::s4addl, free[2], free[1]);
      out.store(Opcode::stw, free[0], free[2], end - (size.passes - 1) * kWord);
    });
    Bytes held = usual;
    for (std::int64_t pass = 1; pass < size.passes; ++pass) {
      const Bytes distance = start_of(pass) - start_of(pass - 1);
      if (distance == usual) continue;
      if (distance != held) out.constant(free[0], held = distance);
      out.store(Opcode::stw, free[0], kZero, end - (size.passes - pass) * kWord);
    }
  }

  void fetch_late(int product) {
    for (int site = 0; site < k_.sites.size(); ++site) {
      if (k_.sites[site].product_before != product || !t_.sites[site].late) continue;
      if (t_.sites[site].becomes != kNone) channels_[t_.sites[site].becomes].wait();
      transfer(site, e_.now);
    }
  }

  /// After the last use of a tile, requests the one for the next iteration that needs another.
  void fetch_next(int site) {
    const int home = t_.sites[site].home;
    if (home == kNone) return;
    code_.when(all_at_end(t_.scope_home[k_.sites[site].scope], home, true),
               [&] { advance(site, home, e_.now); });
  }

  void advance(int site, int loop, Counters next) {
    next[loop] = next[loop] + 1;
    const auto fetch = [&] { transfer(site, restarted(next, loop)); };
    if (loop == 0) return code_.when(e_.positions.has_work(next), fetch);
    code_.when(less(next[loop], e_.positions.range(loop, next).last + 1), fetch,
               [&] { advance(site, k_.loops[loop].parent, next); });
  }

  void transfer(int id, const Counters& at) {
    const Site& site = k_.sites[id];
    const SiteTiling& size = t_.sites[id];
    const SiteMemory memory(e_.kernel, id, e_.config);
    codegen::DmaShape shape{size.block, size.blocks, memory.in_array(size.stride)};
    for (const Piece& piece : size.requests)
      shape.repeats.push_back({piece.count, memory.in_array(piece.memory), piece.ldm});
    code_.when(e_.positions.moves(site, at), [&] {
      const Expr ldm = e_.buffers.slot(id, at) + e_.buffers.site_base(id);
      channels_[id].start(site.store ? DmaDescriptor::kPut : DmaDescriptor::kGet, ldm,
                          memory.address(arguments_[id], e_.positions, at), shape);
    });
  }

  Emission& e_;
  Code& code_;
  const Structure& k_;
  const Tiling& t_;
  std::vector<int> arguments_;  ///< each site's first
  std::vector<codegen::Channel> channels_;
};

}  // namespace

std::optional<Kernel> emit_kernel(const TiledKernel& kernel, const Config& config, int first_argument,
                                  int arguments) {
  const Bytes vector = config.cpe.vector_lanes * 8;
  const Bytes room = (config.cpe.ldm - Buffers(kernel, config, 0).end()) / vector * vector;
  // How much the words and the scratch take shows only when the code is written, so this starts from a guess.
  Bytes scratch_base = Kernel::argument_offset(arguments) + 128 + 48 * std::ssize(kernel.structure.sites);
  Bytes scratch_bytes = 4 * vector;
  for (const StageCost& stage : kernel.stages) scratch_bytes += 8 * stage.constants;
  Bytes start = std::min(round_up(scratch_base + scratch_bytes, vector), room);
  while (start > 0 && start <= room) {
    const Buffers buffers(kernel, config, start);
    Code code(config, 0, arguments);
    Scratch scratch(scratch_base, config.cpe.vector_lanes);
    const Positions positions(code, kernel, config);
    Emission emission{kernel,
                      config,
                      buffers,
                      positions,
                      code,
                      scratch,
                      Counters(kernel.structure.loops.size(), code.number(0))};
    KernelEmitter emitter(emission, first_argument);
    code.when(positions.has_team(), [&] { emitter.run(); });
    if (code.words_end() <= scratch_base && scratch_base + scratch.bytes() <= start) {
      scratch.initialise(code.prologue(), code.spare());
      return Kernel{.ldm_bytes = buffers.end(), .code = code.finish(), .parameters = code.parameters()};
    }
    const Bytes words_end = round_up(code.words_end(), vector);
    start = std::max(start + (words_end == scratch_base ? vector : 0),
                     round_up(words_end + scratch.bytes(), vector));
    scratch_base = words_end;
  }
  return std::nullopt;
}

}  // namespace swsim::compiler
