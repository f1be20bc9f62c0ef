#include "sim/compiler/tiling/stage_cost.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>

#include "sim/codegen/all_reduce.h"
#include "sim/codegen/pipes.h"
#include "sim/compiler/kernel/stages.h"

namespace swsim::compiler {
namespace {

constexpr int kUsualFreeRegisters = 22;
constexpr int kNestSetUp = 25;
constexpr int kLoopControl = 4;
constexpr double kRemainders = 1.25;  ///< a nest's code, against its unrolled body

/// Cycles on P1 for a vector that lies side by side in LDM, or else element by element.
double access_cycles(bool contiguous, int lanes) {
  return contiguous ? 1 : lanes;
}

bool is_contiguous(const Site& site, DimId vector) {
  if (site.packed || !contains(site.dims, vector)) return true;
  const auto axis = std::find(site.dims.begin(), site.dims.end(), vector) - site.dims.begin();
  return axis == site.layout.blocked || site.layout.strides[axis] == 1;
}

bool reads_contiguously(const Structure& k, const Term& term, DimId vector) {
  if (!contains(term.dims, vector)) return true;
  if (term.kind == Term::Kind::kLoad) return is_contiguous(k.sites[term.index], vector);
  if (term.kind == Term::Kind::kPosition) return true;
  if (term.kind == Term::Kind::kProduct) return k.products[term.index].columns == vector;
  if (term.kind != Term::Kind::kPadded) return innermost_of_term(k, term) == vector;
  const DimId innermost = k.scopes[term.index].vector;
  return innermost == vector ||
         (innermost != kNone && k.dims[innermost].parent == vector && k.dims[innermost].window.stride == 1);
}

bool writes_contiguously(const Structure& k, const Stage::Write& write, DimId vector) {
  if (write.to == Stage::Write::To::kSite) return is_contiguous(k.sites[write.index], vector);
  return write.to == Stage::Write::To::kTerm || innermost_of_scope(k, write.index) == vector;
}

/// Whether a window's taps move along the lanes.
bool slides_along(const Structure& k, const Term& term, DimId vector) {
  if (term.kind != Term::Kind::kPadded) return false;
  const DimId innermost = k.scopes[term.index].vector;
  return innermost != kNone && innermost != vector && k.dims[innermost].parent == vector;
}

/// Whether a term's last instruction has an FP32 form, or passes on an FP32 value.
bool rounds_by_itself(const Structure& k, const Term& term) {
  if (term.kind == Term::Kind::kTaps) return term.combine == Combine::kMax || term.combine == Combine::kMin;
  const auto is_exact = [&](TermId id) {
    const Term& input = k.terms[id];
    return input.rounds || input.kind == Term::Kind::kScalar || is_stored_single(k, id);
  };
  const bool approximates = term.op == MapOp::kPow || (term.op >= MapOp::kExp && term.op <= MapOp::kCos);
  return !approximates && std::ranges::all_of(term.inputs, is_exact);
}

}  // namespace

StageCost StageCosts::of_operation(const Structure& structure, const Term& term) {
  int position = kNone;
  for (int i = 0; i < term.inputs.size(); ++i) {
    if (structure.terms[term.inputs[i]].kind == Term::Kind::kScalar) position = i;
  }
  const double known = position == kNone ? 0 : structure.terms[term.inputs[position]].value;
  const auto [found, is_new] =
      operations_.try_emplace({term.op, term.precision, position, std::bit_cast<std::uint64_t>(known)});
  if (!is_new) return found->second;

  std::vector<Reg> free(kUsualFreeRegisters);
  std::iota(free.begin(), free.end(), 2);
  const Bytes vector = config_.cpe.vector_lanes * 8;
  Scratch scratch(0, config_.cpe.vector_lanes);
  const auto cycles = [&](int copies, bool with_operation) {
    Block block(config_.cpe);
    for (int copy = 0; copy < copies; ++copy) {
      std::vector<Var> operands;
      for (int i = 0; i < term.inputs.size(); ++i) {
        const Bytes offset = (copy * 3 + i) * vector;
        operands.push_back(i == position && with_operation
                               ? block.constant(known)
                               : block.load(Lanes::kWhole, Element::kF64, 1, offset));
      }
      const Var result = with_operation ? apply(block, term.op, operands, term.precision) : operands[0];
      block.store(Lanes::kWhole, Element::kF64, result, 1, (copy + 3 * kMostUnroll) * vector);
    }
    return schedule(block, free, scratch);
  };
  const ScheduledBlock alone = cycles(1, true);
  StageCost& cost = found->second;
  for (const Instruction& instruction : alone.body) {
    if (codegen::pipe_of(instruction.op) != 0) continue;
    cost.issue += codegen::uses_divider(instruction.op) ? config_.cpe.divide_interval : 1;
    ++cost.instructions;
  }
  cost.latency = std::max<double>(0, alone.cycles - cycles(1, false).cycles);
  // A long sequence needs more registers than there are for enough copies to hide its latencies.
  if (cost.issue > kMostUnroll)
    cost.issue =
        std::max(cost.issue, (cycles(kMostUnroll, true).cycles - cost.latency / 2) / kMostUnroll - 2);
  cost.constants = static_cast<int>(scratch.bytes() / 8);
  return cost;
}

StageCost StageCosts::of(const Structure& k, const Stage& stage) {
  const int lanes = config_.cpe.vector_lanes;
  const Latencies& latency = config_.cpe.latency;
  const auto combining = [&](const Term& term) {
    return term.combine == Combine::kMax || term.combine == Combine::kMin ? 2 : 1;
  };
  StageCost cost;
  double p0 = 0;
  double p1 = 0;
  double waits = 0;  // the part of p0 that is no instruction
  std::map<TermId, double> ready;
  const auto round = [&](TermId id, int instructions) {
    p0 += instructions;
    ready[id] += latency.fma;
  };
  for (const TermId id : stage.terms) {
    const Term& term = k.terms[id];
    double taps = 1;
    for (const DimId dim : term.kind == Term::Kind::kTaps ? term.reduced : term.dims) {
      if (!contains(stage.dims, dim)) taps *= k.dims[dim].size;
    }
    if (is_read(term, stage, id)) {
      if (term.kind == Term::Kind::kPosition) ++p0;
      const double cycles = access_cycles(reads_contiguously(k, term, stage.vector), lanes);
      // Neighbouring outputs share the loads of what they have in common.
      const bool shared = taps > 1 || term.dims.size() < stage.dims.size();
      p1 += cycles * taps * (shared ? 0.5 : 1);
      p0 += (cycles - 1) * taps * (shared ? 0.5 : 1);
      ready[id] = latency.load + cycles - 1;
      if (cycles == 1 && slides_along(k, term, stage.vector)) {
        // Most taps are unaligned, and take a second load and a join.
        p1 += 0.75 * taps * (shared ? 0.5 : 1);
        p0 += 0.75 * taps * (shared ? 0.5 : 1);
      }
      if (term.rounds && !is_stored_single(k, id)) round(id, 1);
      continue;
    }
    for (const TermId input : term.inputs) ready[id] = std::max(ready[id], ready[input]);
    if (term.kind == Term::Kind::kTaps) {
      p0 += (taps - 1) * combining(term);
      ready[id] += (taps - 1) * latency.fma;
    } else if (term.kind == Term::Kind::kMap && taps == 1) {
      const StageCost operation = of_operation(k, term);
      p0 += operation.issue;
      waits += operation.issue - operation.instructions;
      ready[id] += operation.latency;
      cost.constants += operation.constants;
    }
    if (term.rounds && !rounds_by_itself(k, term)) round(id, term.is_quotient ? 3 : 1);
    cost.latency = std::max(cost.latency, ready[id]);
  }
  for (const Stage::Write& write : stage.writes) {
    cost.latency = std::max(cost.latency, ready[write.value]);
    if (stage.reduction != kNone && &write == stage.writes.data()) {
      p0 += combining(k.terms[stage.reduction]);
      cost.latency += 2 * latency.fma;
      if (k.terms[stage.reduction].kind != Term::Kind::kScan) continue;
    }
    const double cycles = access_cycles(writes_contiguously(k, write, stage.vector), lanes);
    p1 += cycles;
    p0 += cycles - 1;
  }
  cost.issue = std::max(p0, p1);
  cost.instructions = p0 + p1 - waits;
  return cost;
}

std::vector<StageCost> StageCosts::of(const Structure& structure) {
  std::vector<StageCost> costs;
  costs.reserve(structure.stages.size());
  for (const Stage& stage : structure.stages) costs.push_back(of(structure, stage));
  return costs;
}

NestCost plan_nest(const Structure& k, const Tiling& tiling, const Stage& stage, const StageCost& cost,
                   const Config& config) {
  const int lanes = config.cpe.vector_lanes;
  const Term* reduction = stage.reduction == kNone ? nullptr : &k.terms[stage.reduction];
  double vectors = 1;
  double results = 1;
  for (const DimId dim : stage.dims) {
    const std::int64_t count = ceil_div(tiling.dims[dim].extent, dim == stage.vector ? lanes : 1);
    vectors *= count;
    if (reduction != nullptr && !contains(reduction->reduced, dim)) results *= count;
  }
  const int home = tiling.scope_home[stage.scope];
  const double runs = home == kNone ? 1 : tiling.loops[home].executions;
  NestCost best;
  double least = HUGE_VAL;
  for (int unroll = tiling.most_unroll; unroll >= 1; unroll /= 2) {
    const double bodies = std::ceil(vectors / unroll);
    const double issue = vectors / bodies * cost.issue;
    const double body = std::max(issue + cost.latency / 4, issue / 2 + cost.latency) + kLoopControl;
    const NestCost nest{unroll, kNestSetUp + bodies * body,
                        kNestSetUp + cost.instructions * std::min(vectors, kRemainders * unroll)};
    const double total = runs * nest.cycles + cold_fetch_cycles(nest.instructions, config);
    if (total > least) break;
    least = total;
    best = nest;
  }
  if (reduction == nullptr) return best;
  const Cycles across_lanes =
      contains(reduction->reduced, stage.vector) ? std::bit_width<unsigned>(lanes) - 1 : 0;
  best.cycles += std::ceil(results / 4) * ((across_lanes + 1) * (config.cpe.latency.fma + 3) +
                                           2 * kLoopControl + config.cpe.mispredict);
  best.instructions += std::min(results, 4.0) * 3 * (across_lanes + 1);
  if (reduction->kind == Term::Kind::kReduce)
    best.cycles += exchange_cycles(k, tiling, stage.reduction, config);
  return best;
}

double cold_fetch_cycles(double instructions, const Config& config) {
  return instructions * kInstructionBytes / config.cpe.fetch.line * config.cpe.fetch.memory_latency;
}

double exchange_cycles(const Structure& k, const Tiling& tiling, TermId reduction, const Config& config) {
  const std::int64_t vectors = tiling.term_bytes[reduction] / (config.cpe.vector_lanes * 8);
  const int at_once = static_cast<int>(std::min<std::int64_t>(vectors, kMaxAllReduceVectors));
  double cycles = 0;
  for (const auto& [level, bus] :
       {std::pair(Level::kColumn, Bus::kRow), std::pair(Level::kRow, Bus::kColumn)}) {
    if (!is_spread(k, tiling, k.terms[reduction], level)) continue;
    const Cycles each =
        all_reduce_cycles(config, bus, k.terms[reduction].combine, at_once) + 2 * at_once + kNestSetUp;
    cycles += each * static_cast<double>(vectors) / at_once;
  }
  return cycles;
}

}  // namespace swsim::compiler
