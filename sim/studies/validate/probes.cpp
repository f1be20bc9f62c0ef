#include "sim/studies/validate/probes.h"

#include <fmt/core.h>

#include <stdexcept>

#include "models/base/error.h"
#include "sim/workloads/swdnn/mesh_gemm.h"

namespace swsim {
namespace {

using codegen::DmaShape;
using codegen::Expr;

constexpr Bytes kBuffer = 128;  ///< after the words

// Nobody recorded where the measured programs' arrays began, so each has one assumed offset from a
// transaction.
/// Partial-write costs in swCandle's strided rows come out only if its arrays begin far into a transaction.
constexpr Bytes kCopySourceOffset = 112;
constexpr Bytes kCopyTargetOffset = 112;

class ProbeWriter {
 public:
  ProbeWriter(const Config& config, int arguments)
      : code(config, 0, arguments), config_(config), channel_(code) {}

  /// This CPE's number as athread gives it, counting along the rows.
  Expr cpe() { return code.row() * config_.mesh.columns + code.column(); }
  /// This CPE's slice of an argument.
  Expr slice(int argument, Bytes bytes) { return code.argument(argument) + cpe() * bytes; }

  /// A blocking request.
  void transfer(DmaDescriptor::Direction direction, Expr memory, const DmaShape& request) {
    channel_.start(direction, code.number(kBuffer), memory, request);
    channel_.wait();
  }

  Program finish(const std::string& name, Bytes buffer, std::vector<Array> arrays) {
    if (code.words_end() > kBuffer) throw std::logic_error("a probe's words overflow");
    Program program{.arrays = std::move(arrays)};
    program.kernels = {{.name = name,
                        .ldm_bytes = kBuffer + buffer,
                        .code = code.finish(),
                        .parameters = code.parameters()}};
    program.launches = {{.name = name, .groups = 1}};
    for (int array = 0; array < program.arrays.size(); ++array)
      program.launches[0].arguments.push_back({array});
    return program;
  }

  codegen::Code code;

 private:
  const Config& config_;
  codegen::Channel channel_;
};

/// Caffe's ReLU, max(x, 0) + slope * min(x, 0) with a slope of 0, without vectors or unrolling.
void relu_chunk(ProbeWriter& w, Expr memory, std::int64_t elements) {
  const DmaShape chunk{.block = elements * bytes_of(Element::kF32)};
  w.transfer(DmaDescriptor::kGet, memory, chunk);
  w.code.loop(elements, [&](Expr element) {
    const Reg cursor = w.code.operand(element * bytes_of(Element::kF32));
    const Reg x = w.code.spare({cursor});
    const Reg test = w.code.spare({cursor, x});
    const Reg above = w.code.spare({cursor, x, test});
    Emitter& out = w.code.out();
    out.load(Opcode::flds, x, cursor, kBuffer);
    out.op(Opcode::fcmple, test, x, kZero);
    out.op(Opcode::fseleq, above, test, x, kZero);
    out.op(Opcode::fseleq, x, test, kZero, x);
    out.op(Opcode::fmas, x, x, kZero, above);
    out.store(Opcode::fsts, x, cursor, kBuffer);
  });
  w.transfer(DmaDescriptor::kPut, memory, chunk);
}

/// FMAs on 16 sums, one a cycle. With `broadcasts`, column 0 and row 0 supply the operands.
void overlap_compute(codegen::Code& code, Cycles fmas, bool broadcasts) {
  constexpr int kSums = 16;
  code.holding(kSums + 2, [&](std::span<const Reg> held) {
    const std::span<const Reg> operands = held.last(2);
    const auto steps = [&](bool receives_on_row, bool receives_on_column) {
      code.loop(fmas / (kSums * kSums), [&](Expr) {
        Emitter& out = code.out();
        if (broadcasts) {
          receives_on_row ? out.get(Bus::kRow, operands[0]) : out.broadcast(Bus::kRow, operands[0]);
          receives_on_column ? out.get(Bus::kColumn, operands[1]) : out.broadcast(Bus::kColumn, operands[1]);
        }
        for (int repeat = 0; repeat < kSums; ++repeat) {
          for (const Reg sum : held.first(kSums)) out.op(Opcode::vmad, sum, operands[0], operands[1], sum);
        }
      });
    };
    if (!broadcasts) return steps(false, false);
    const auto by_row = [&](bool on_row) {
      code.when(
          code.row(), [&] { steps(on_row, true); }, [&] { steps(on_row, false); });
    };
    code.when(
        code.column(), [&] { by_row(true); }, [&] { by_row(false); });
  });
}

}  // namespace

Program request_probe(const Config& config, const RequestProbe& probe) {
  const int cpes = probe.cpes == 0 ? config.cpes_per_group() : probe.cpes;
  const DmaShape& request = probe.request;
  ProbeWriter w(config, 1);
  // In swCaffe's plot, 16 CPEs reach what one data bus carries, so they are taken column by column.
  w.code.when(less(w.code.column() * config.mesh.rows + w.code.row(), cpes), [&] {
    w.code.loop(probe.repeats, [&](Expr) {
      w.transfer(probe.put ? DmaDescriptor::kPut : DmaDescriptor::kGet, w.slice(0, probe.between_cpes),
                 request);
    });
  });
  const Bytes bytes =
      config.cpes_per_group() * probe.between_cpes + (request.blocks - 1) * request.stride + request.block;
  return w.finish("requests", request.blocks * request.block,
                  {{.name = "data", .bytes = bytes, .home = probe.home}});
}

Program copy_probe(const Config& config, const DmaShape& request, std::int64_t rounds) {
  const Bytes step = request.blocks * request.stride;
  ProbeWriter w(config, 2);
  w.code.loop(rounds, [&](Expr round) {
    w.transfer(DmaDescriptor::kGet, w.slice(0, rounds * step) + round * step, request);
    w.transfer(DmaDescriptor::kPut, w.slice(1, rounds * step) + round * step, request);
  });
  const Bytes bytes = config.cpes_per_group() * rounds * step;
  return w.finish("copy", request.blocks * request.block,
                  {{.name = "source", .bytes = bytes, .home = 0, .misalignment = kCopySourceOffset},
                   {.name = "target", .bytes = bytes, .home = 0, .misalignment = kCopyTargetOffset}});
}

Program stream_probe(const Config& config, Bytes request, std::int64_t rounds) {
  constexpr int kMostGroups = 8;  // their arguments lie below kBuffer
  if (config.core_groups > kMostGroups)
    throw Infeasible(fmt::format("this probe serves at most {} core groups", kMostGroups));
  ProbeWriter w(config, config.core_groups);
  std::vector<Array> arrays;
  Expr own = w.code.argument(0);
  for (int group = 0; group < config.core_groups; ++group) {
    arrays.push_back({.name = fmt::format("shard{}", group),
                      .bytes = config.cpes_per_group() * rounds * request,
                      .home = group});
    if (group > 0) own = select(equal(w.code.group(), group), w.code.argument(group), own);
  }
  w.code.loop(rounds, [&](Expr round) {
    w.transfer(DmaDescriptor::kGet, own + w.cpe() * (rounds * request) + round * request, {.block = request});
  });
  Program program = w.finish("stream", request, std::move(arrays));
  program.launches[0].groups = config.core_groups;
  return program;
}

Program relu_probe(const Config& config, std::int64_t elements) {
  constexpr Bytes kChunk = 8192;
  constexpr Bytes kElement = bytes_of(Element::kF32);
  const Bytes slice = ceil_div(elements, config.cpes_per_group()) * kElement;
  const Bytes rest = slice % kChunk;
  ProbeWriter w(config, 1);
  const Expr start = w.slice(0, slice);
  w.code.loop(slice / kChunk, [&](Expr chunk) { relu_chunk(w, start + chunk * kChunk, kChunk / kElement); });
  if (rest != 0) relu_chunk(w, start + (slice - rest), rest / kElement);
  return w.finish(
      "relu", kChunk,
      {{.name = "tensor", .bytes = slice * config.cpes_per_group(), .home = Array::kInterleaved}});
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
  const Bytes buffer = a + c + share.k * share.n * sizeof(double);
  if (kBuffer + buffer > config.cpe.ldm) {
    throw Infeasible(place,
                     fmt::format("needs {} B of LDM, but cpe.ldm is {} B", kBuffer + buffer, config.cpe.ldm));
  }
  ProbeWriter w(config, 0);
  const Expr start = w.code.number(kBuffer);
  swdnn::emit_mesh_gemm(w.code, config, swdnn::MicroKernel::kTuned, share,
                        {.a = start, .w = start + a + c, .c = start + a, .scratch = w.code.new_word()});
  Program program = w.finish("ldm_gemm", buffer, {});
  program.launches[0].warm = true;  // the measured times leave the launch out
  return program;
}

Program overlap_probe(const Config& config, const OverlapProbe& probe) {
  constexpr Bytes kChunk = 32768;
  constexpr std::int64_t kChunks = OverlapProbe::kChunks;
  ProbeWriter w(config, 1);
  w.code.loop(kChunks, [&](Expr chunk) {
    const Expr memory = w.slice(0, kChunks * kChunk) + chunk * kChunk;
    w.transfer(DmaDescriptor::kGet, memory, {.block = kChunk});
    overlap_compute(w.code, probe.compute, probe.coupling == OverlapProbe::Coupling::kBroadcasts);
    if (probe.coupling == OverlapProbe::Coupling::kBarrier) {
      for (const Bus bus : {Bus::kRow, Bus::kColumn}) w.code.out().barrier(bus, w.code.spare());
    }
    w.transfer(DmaDescriptor::kPut, memory, {.block = kChunk});
  });
  return w.finish(
      "overlap", kChunk,
      {{.name = "data", .bytes = config.cpes_per_group() * kChunks * kChunk, .home = Array::kInterleaved}});
}

}  // namespace swsim
