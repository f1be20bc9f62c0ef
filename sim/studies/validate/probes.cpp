#include "sim/studies/validate/probes.h"

#include <fmt/core.h>

#include "models/base/error.h"
#include "sim/workloads/swdnn/mesh_gemm.h"

namespace swsim {
namespace {

using Scalar = ScalarCode::Value;

constexpr ScalarCode::Word kReply{0};
constexpr Bytes kBuffer = 128;
constexpr Reg kRepeat = 25;
constexpr Reg kInner = 26;
constexpr Reg kSource = 27;
constexpr Reg kTarget = 28;
constexpr Reg kCursor = 29;

// Nobody recorded where the measured programs' arrays began, so each has one assumed offset from a
// transaction.
/// Partial-write costs in swCandle's strided rows come out only if its target is far into a transaction.
constexpr Bytes kCopySourceOffset = 32;
constexpr Bytes kCopyTargetOffset = 112;
/// What malloc gives for a large block.
constexpr Bytes kReluOffset = 16;

class ProbeWriter {
 public:
  explicit ProbeWriter(const Config& config) : config_(config) { s.store(kReply, {}); }

  /// This CPE's number, counting down the columns.
  Scalar cpe() {
    const Scalar row = s.position(Opcode::kRow);
    return s.offset(row, s.position(Opcode::kColumn), config_.mesh.rows);
  }

  /// Points `reg` at this CPE's slice of an argument.
  void point(Reg reg, int argument, Bytes slice) {
    const Scalar array = s.argument(argument);
    code.op(Opcode::kAdd, reg, s.offset(array, cpe(), slice).reg);
    s.release();
  }

  /// A blocking request, `step` bytes further on in each repeat.
  void transfer(Opcode op, Reg base, Bytes step, const ScalarCode::Blocks& request) {
    const Scalar memory = step == 0 ? Scalar{base} : s.offset({base}, {kRepeat}, step);
    s.request(op, s.constant(kBuffer), memory, request, kReply);
    s.await(kReply);
    s.release();
  }

  Program finish(const std::string& name, Bytes buffer, std::vector<Array> arrays) {
    Program program{.arrays = std::move(arrays)};
    program.kernels = {{.name = name, .ldm_bytes = kBuffer + buffer, .code = code.take()}};
    program.launches = {{.name = name, .groups = 1}};
    for (int array = 0; array < program.arrays.size(); ++array)
      program.launches[0].arguments.push_back({array});
    return program;
  }

  Assembler code;
  ScalarCode s{code};

 private:
  const Config& config_;
};

/// x = x <= 0 ? 0 : x, as a compiler leaves it without vectors or unrolling.
void relu_chunk(ProbeWriter& w, Reg base, Bytes step, std::int64_t elements) {
  const ScalarCode::Blocks chunk{.block = elements * bytes_of(Element::kF32)};
  w.transfer(Opcode::kDmaGet, base, step, chunk);
  const auto element = [&] {
    w.code.opi(Opcode::kShl, kCursor, kInner, 2);
    w.code.load(Opcode::kVLoadSplat, Element::kF32, 1, kCursor, kBuffer);
    w.code.op(Opcode::kVCmpLe, 2, 1, kZero);
    w.code.op(Opcode::kVSelEq, 1, 2, 1, kZero);
    w.code.store(Opcode::kVStoreLane, Element::kF32, 1, kCursor, kBuffer);
  };
  w.code.loop(kInner, elements, element, true);
  w.transfer(Opcode::kDmaPut, base, step, chunk);
}

/// FMAs on 16 sums, one a cycle. With `broadcasts`, column 0 and row 0 supply the operands.
void overlap_compute(ProbeWriter& w, Cycles fmas, bool broadcasts) {
  constexpr int kSums = 16;
  constexpr Reg kOperand = 17;
  const auto share = [&](Reg position, Bus bus, Reg reg) {
    w.code.if_else(
        position, [&] { w.code.emit({.op = Opcode::kGet, .d = reg, .bus = bus}); },
        [&] { w.code.emit({.op = Opcode::kBroadcast, .a = reg, .bus = bus}); });
  };
  w.code.op(Opcode::kColumn, kTarget);
  w.code.op(Opcode::kRow, kCursor);
  const auto step = [&] {
    if (broadcasts) {
      share(kTarget, Bus::kRow, kOperand);
      share(kCursor, Bus::kColumn, kOperand + 1);
    }
    for (int repeat = 0; repeat < kSums; ++repeat) {
      for (Reg sum = 1; sum <= kSums; ++sum) w.code.op(Opcode::kVFma, sum, kOperand, kOperand + 1, sum);
    }
  };
  w.code.loop(kInner, fmas / (kSums * kSums), step, true);
}

}  // namespace

Program request_probe(const Config& config, const RequestProbe& probe) {
  const int cpes = probe.cpes == 0 ? config.cpes_per_group() : probe.cpes;
  const ScalarCode::Blocks& request = probe.request;
  ProbeWriter w(config);
  w.point(kSource, 0, probe.between_cpes);
  w.code.unless(Opcode::kBranchZero, w.s.less(w.cpe(), cpes).reg, [&] {
    const auto once = [&] { w.transfer(probe.put ? Opcode::kDmaPut : Opcode::kDmaGet, kSource, 0, request); };
    w.code.loop(kRepeat, probe.repeats, once, true);
  });
  const Bytes bytes = cpes * probe.between_cpes + (request.count - 1) * request.stride + request.block;
  return w.finish("requests", request.count * request.block,
                  {{.name = "data", .bytes = bytes, .home = probe.home}});
}

Program copy_probe(const Config& config, const ScalarCode::Blocks& request, std::int64_t rounds) {
  const Bytes step = request.count * request.stride;
  ProbeWriter w(config);
  w.point(kSource, 0, rounds * step);
  w.point(kTarget, 1, rounds * step);
  const auto round = [&] {
    w.transfer(Opcode::kDmaGet, kSource, step, request);
    w.transfer(Opcode::kDmaPut, kTarget, step, request);
  };
  w.code.loop(kRepeat, rounds, round, true);
  const Bytes bytes = config.cpes_per_group() * rounds * step;
  return w.finish("copy", request.count * request.block,
                  {{.name = "source", .bytes = bytes, .home = 0, .misalignment = kCopySourceOffset},
                   {.name = "target", .bytes = bytes, .home = 0, .misalignment = kCopyTargetOffset}});
}

Program relu_probe(const Config& config, std::int64_t elements) {
  constexpr Bytes kChunk = 8192;
  constexpr Bytes kElement = bytes_of(Element::kF32);
  const Bytes slice = ceil_div(elements, config.cpes_per_group()) * kElement;
  ProbeWriter w(config);
  w.point(kSource, 0, slice);
  w.code.loop(
      kRepeat, slice / kChunk, [&] { relu_chunk(w, kSource, kChunk, kChunk / kElement); }, true);
  if (slice % kChunk != 0) {
    w.code.opi(Opcode::kAdd, kSource, kSource, slice - slice % kChunk);
    relu_chunk(w, kSource, 0, slice % kChunk / kElement);
  }
  return w.finish("relu", kChunk,
                  {{.name = "tensor",
                    .bytes = slice * config.cpes_per_group(),
                    .home = Array::kInterleaved,
                    .misalignment = kReluOffset}});
}

Program ldm_gemm_probe(const Config& config, std::int64_t m, std::int64_t k, std::int64_t n,
                       const std::string& place) {
  const int side = config.mesh.rows;
  const int strip = side * swdnn::kTile * config.cpe.vector_lanes;
  if (side != config.mesh.columns || m % strip != 0 || k % side != 0 || n % (side * swdnn::kTile) != 0) {
    throw Infeasible(
        place, fmt::format("the mesh GEMM needs a square mesh, and m, k and n in multiples of {}, {} and {}",
                           strip, side, side * swdnn::kTile));
  }
  const swdnn::GemmShare share{m / side, k / side, n / side};
  const Bytes a = share.m * share.k * sizeof(double);
  const Bytes c = share.m * share.n * sizeof(double);
  ProbeWriter w(config);
  w.code.li(swdnn::kPointerA, kBuffer);
  w.code.li(swdnn::kPointerC, kBuffer + a);
  w.code.li(swdnn::kPointerW, kBuffer + a + c);
  swdnn::emit_mesh_gemm(w.code, config, swdnn::MicroKernel::kTuned, share, kReply.address);
  return w.finish("ldm_gemm", a + c + share.k * share.n * sizeof(double), {});
}

Program overlap_probe(const Config& config, const OverlapProbe& probe) {
  constexpr Bytes kChunk = 32768;
  constexpr std::int64_t kChunks = OverlapProbe::kChunks;
  ProbeWriter w(config);
  w.point(kSource, 0, kChunks * kChunk);
  const auto round = [&] {
    w.transfer(Opcode::kDmaGet, kSource, kChunk, {.block = kChunk});
    overlap_compute(w, probe.compute, probe.coupling == OverlapProbe::Coupling::kBroadcasts);
    if (probe.coupling == OverlapProbe::Coupling::kBarrier) {
      w.code.barrier(Bus::kRow);
      w.code.barrier(Bus::kColumn);
    }
    w.transfer(Opcode::kDmaPut, kSource, kChunk, {.block = kChunk});
  };
  w.code.loop(kRepeat, kChunks, round, true);
  return w.finish(
      "overlap", kChunk,
      {{.name = "data", .bytes = config.cpes_per_group() * kChunks * kChunk, .home = Array::kInterleaved}});
}

}  // namespace swsim
