#include "sim/compiler/tiling/stage_cost.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>

#include "sim/codegen/all_reduce.h"
#include "sim/compiler/kernel/stages.h"

namespace swsim::compiler {
namespace {

constexpr int kUnroll = 8;
constexpr int kUsualFreeRegisters = 22;
constexpr int kNestSetUp = 25;
constexpr int kLoopControl = 4;

/// Cycles on P1 for a vector that lies side by side in LDM, or else element by element.
double access_cycles(bool contiguous, int lanes) {
  return contiguous ? 1 : lanes;
}

bool is_contiguous(const Site& site, DimId vector) {
  if (site.packed || !contains(site.dims, vector)) return true;
  const auto axis = std::find(site.axes.begin(), site.axes.end(), vector) - site.axes.begin();
  return axis == site.layout.blocked || site.layout.strides[axis] == 1 || site.layout.strides[axis] == 0;
}

bool reads_contiguously(const Structure& k, const Term& term, DimId vector) {
  if (!contains(term.dims, vector)) return true;
  if (term.kind == Term::Kind::kLoad) return is_contiguous(k.sites[term.index], vector);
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
    Block block;
    for (int copy = 0; copy < copies; ++copy) {
      std::vector<Var> operands;
      for (int i = 0; i < term.inputs.size(); ++i) {
        const Bytes offset = (copy * 3 + i) * vector;
        operands.push_back(i == position && with_operation
                               ? block.constant(known)
                               : block.load(Opcode::kVLoad, Element::kF64, 1, offset));
      }
      const Var result = with_operation ? apply(block, term.op, operands, term.precision) : operands[0];
      block.store(Opcode::kVStore, Element::kF64, result, 1, (copy + 3 * kUnroll) * vector);
    }
    return schedule(block, config_.cpe, free, scratch);
  };
  const ScheduledBlock alone = cycles(1, true);
  StageCost& cost = found->second;
  for (const Instruction& instruction : alone.body) {
    const bool divides = instruction.op == Opcode::kVDiv || instruction.op == Opcode::kVSqrt;
    if (instruction.op >= Opcode::kVAdd && instruction.op <= Opcode::kVShuffle)
      cost.issue += divides ? config_.cpe.divide_interval : 1;
  }
  cost.latency = std::max<double>(0, alone.cycles - cycles(1, false).cycles);
  // A long sequence needs more registers than there are for enough copies to hide its latencies.
  if (cost.issue > kUnroll)
    cost.issue = std::max(cost.issue, (cycles(kUnroll, true).cycles - cost.latency / 2) / kUnroll - 2);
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
  std::map<TermId, double> ready;
  for (const TermId id : stage.terms) {
    const Term& term = k.terms[id];
    double taps = 1;
    for (const DimId dim : term.kind == Term::Kind::kTaps ? term.reduced : term.dims) {
      if (!contains(stage.dims, dim)) taps *= k.dims[dim].size;
    }
    if (is_read(term, stage, id)) {
      const double cycles = access_cycles(reads_contiguously(k, term, stage.vector), lanes);
      // Neighbouring outputs share the loads of what they have in common.
      const bool shared = taps > 1 || term.dims.size() < stage.dims.size();
      p1 += cycles * taps * (shared ? 0.5 : 1);
      p0 += (cycles - 1) * taps * (shared ? 0.5 : 1);
      ready[id] = latency.load + cycles - 1;
      continue;
    }
    for (const TermId input : term.inputs) ready[id] = std::max(ready[id], ready[input]);
    if (term.kind == Term::Kind::kTaps) {
      p0 += (taps - 1) * combining(term);
      ready[id] += (taps - 1) * latency.fma;
    } else if (term.kind == Term::Kind::kMap && taps == 1) {
      const StageCost operation = of_operation(k, term);
      p0 += operation.issue;
      ready[id] += operation.latency;
      cost.constants += operation.constants;
    }
    cost.latency = std::max(cost.latency, ready[id]);
  }
  for (const Stage::Write& write : stage.writes) {
    cost.latency = std::max(cost.latency, ready[write.value]);
    if (stage.reduction != kNone) {
      p0 += combining(k.terms[stage.reduction]);
      cost.latency += 2 * latency.fma;
      if (k.terms[stage.reduction].kind != Term::Kind::kScan) continue;
    }
    const double cycles = access_cycles(writes_contiguously(k, write, stage.vector), lanes);
    const bool rounds = write.to == Stage::Write::To::kSite && k.sites[write.index].type == Element::kF32;
    p1 += cycles;
    p0 += cycles - 1 + (rounds ? 1 : 0);
    cost.latency += rounds ? latency.convert : 0;
  }
  cost.issue = std::max(p0, p1);
  cost.unroll = cost.issue > 128 ? kUnroll / 2 : kUnroll;
  return cost;
}

double stage_cycles(const Structure& k, const Tiling& tiling, const Stage& stage, const StageCost& cost,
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
  const double bodies = std::ceil(vectors / cost.unroll);
  const double issue = vectors / bodies * cost.issue;
  double cycles =
      kNestSetUp + bodies * (std::max(issue + cost.latency / 4, issue / 2 + cost.latency) + kLoopControl);
  if (reduction == nullptr) return cycles;
  const Cycles across_lanes =
      contains(reduction->reduced, stage.vector) ? std::bit_width<unsigned>(lanes) - 1 : 0;
  cycles += std::ceil(results / 4) * ((across_lanes + 1) * (config.cpe.latency.fma + 3) + 2 * kLoopControl);
  return cycles +
         (reduction->kind == Term::Kind::kReduce ? exchange_cycles(k, tiling, stage.reduction, config) : 0);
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
