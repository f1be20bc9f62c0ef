// Each CPE fetches a slice of its messages by DMA, plays its part in the rounds, and writes back what it got.
#include <fmt/core.h>

#include <algorithm>
#include <numeric>

#include "models/base/error.h"
#include "sim/codegen/all_reduce.h"
#include "sim/workloads/collective/bus_schedule.h"
#include "sim/workloads/handwritten.h"

namespace swsim::collective {
namespace {

/// The reply word is at 0, and the slots follow.
constexpr Bytes kFirstSlot = kMaxLanes * 8;
constexpr std::int64_t kMaxBusInstructions = 4'000'000;

class BusKernel {
 public:
  BusKernel(const Config& config, const Collective& collective)
      : config_(config),
        collective_(collective),
        grid_(grid_of(config, collective.scope)),
        slots_(config, collective),
        type_(lane_type(collective)),
        vector_(vector_bytes(config, collective)) {
    if (collective.plan) schedule_.emplace(*collective.plan, slots_, grid_);
    choose_slice();
    for (int node = 0; node < slots_.nodes(); ++node) {
      inputs_.push_back(inputs_.back() + slots_.sent(node) + slots_.own(node));
      outputs_.push_back(outputs_.back() + slots_.own(node) + slots_.received(node));
    }
  }

  SlicedProgram build(bool staging) {
    only_in_scope([&] { staging ? all_slices() : exchange(); });
    const Bytes slice = slice_ * vector_;
    SlicedProgram program{.slice_bytes = slice, .slices = slices_};
    const int input =
        add_array(program.compiled, {.name = "input", .bytes = slices_ * inputs_.back() * slice});
    const int output =
        add_array(program.compiled, {.name = "output", .bytes = slices_ * outputs_.back() * slice});
    add_launch(program.compiled,
               {.name = std::string(name_of(collective_.kind)),
                .ldm_bytes = ldm_needed(slice_),
                .code = code_.take()},
               {{input}, {output}}, "Collective", 0, 1);
    program.input = [input, slice, first = inputs_](int node, int slot, std::int64_t number) {
      return Argument{input, (number * first.back() + first[node] + slot) * slice};
    };
    program.output = [output, slice, first = outputs_, slots = slots_](int node, int slot,
                                                                       std::int64_t number) {
      return Argument{output, (number * first.back() + first[node] + slot - slots.sent(node)) * slice};
    };
    return program;
  }

 private:
  enum : Reg {
    kNode = 1,
    kSlice,
    kInput,
    kInputSize,
    kOutput,
    kOutputSize,
    kOutputSlot,
    kCounter,
    kPointer,
    kTest,
    kValue
  };
  static constexpr int kBatch = 4;
  static constexpr int kUnroll = 8;

  Bytes ldm_needed(std::int64_t slice) const {
    return kFirstSlot + (schedule_ ? schedule_->vectors_needed(slice) : slice) * vector_;
  }

  void choose_slice() {
    if (ldm_needed(1) > config_.cpe.ldm) {
      throw Infeasible(std::string(name_of(collective_.kind)),
                       fmt::format("one vector of each message needs {} bytes of LDM, and cpe.ldm is {}",
                                   ldm_needed(1), config_.cpe.ldm));
    }
    const std::int64_t vectors = ceil_div(collective_.message_bytes(slots_.nodes()), vector_);
    std::int64_t longest = 1;
    while (longest < vectors && ldm_needed(longest + 1) <= config_.cpe.ldm) ++longest;
    slices_ = ceil_div(vectors, longest);
    slice_ = ceil_div(vectors, slices_);
  }

  void only_in_scope(const Assembler::Body& body) {
    code_.op(Opcode::kRow, kTest);
    code_.op(Opcode::kColumn, kNode);
    if (collective_.scope == Scope::kRow) return code_.unless(Opcode::kBranchNotZero, kTest, body);
    if (collective_.scope == Scope::kColumn) {
      return code_.unless(Opcode::kBranchNotZero, kNode, [&] {
        code_.op(Opcode::kRow, kNode);
        body();
      });
    }
    code_.opi(Opcode::kMul, kTest, kTest, grid_.columns);
    code_.op(Opcode::kAdd, kNode, kNode, kTest);
    body();
  }

  void for_each_cpe(const std::function<void(int)>& body) {
    emit_switch(code_, kNode, kTest, grid_.rows * grid_.columns, body);
  }

  void all_slices() {
    const Bytes slice = slice_ * vector_;
    for_each_cpe([&](int cpe) {
      const int node = std::min(cpe, slots_.nodes() - 1);
      const int next = cpe < slots_.nodes() ? node + 1 : node;  // a CPE beyond the plan has no data
      code_.li(kInput, inputs_[node] * slice);
      code_.li(kInputSize, (inputs_[next] - inputs_[node]) * slice);
      code_.li(kOutput, outputs_[node] * slice);
      code_.li(kOutputSize, (outputs_[next] - outputs_[node]) * slice);
      code_.li(kOutputSlot, address(slots_.sent(node) * slice_));
    });
    const auto one_slice = [&] {
      code_.li(kValue, kFirstSlot);
      stage(Opcode::kDmaGet, 0, kValue, kInput, kInputSize, inputs_.back() * slice);
      exchange();
      stage(Opcode::kDmaPut, 1, kOutputSlot, kOutput, kOutputSize, outputs_.back() * slice);
    };
    code_.loop(kSlice, slices_, one_slice, collective_.scope == Scope::kMesh);
  }

  void stage(Opcode op, int argument, Reg local, Reg offset, Reg size, Bytes stride) {
    code_.unless(Opcode::kBranchZero, size, [&] {
      code_.store(Opcode::kStore, Element::kI64, kZero, kZero, 0);
      code_.opi(Opcode::kMul, kPointer, kSlice, stride);
      code_.arg(kTest, argument);
      code_.op(Opcode::kAdd, kTest, kTest, offset);
      code_.op(Opcode::kAdd, kPointer, kPointer, kTest);
      code_.emit({.op = op, .a = local, .b = kPointer, .dma = {.size = size}});
      code_.li(kTest, 1);
      code_.emit({.op = Opcode::kDmaWait, .a = kTest});
    });
  }

  void exchange() {
    if (!schedule_) return reduce_in_registers();
    const std::vector<Round> rounds = schedule_->rounds(slice_, false);
    const bool reduces = collective_.kind == Kind::kAllReduce;
    const std::vector<Round> sharing = reduces ? schedule_->rounds(slice_, true) : std::vector<Round>{};
    for_each_cpe([&](int cpe) {
      for (const Round& round : rounds) play(round, cpe);
      if (reduces && cpe < slots_.nodes()) combine_received(cpe);
      for (const Round& round : sharing) play(round, cpe);
      if (code_.here() > kMaxBusInstructions) {
        throw Infeasible(std::string(name_of(collective_.kind)),
                         fmt::format("the plan needs more than {} instructions", kMaxBusInstructions));
      }
    });
  }

  Bytes address(std::int64_t vector) const { return kFirstSlot + vector * vector_; }

  /// Calls `body(base, offset, count)` for batches of vectors. A long run becomes a loop.
  void for_batches(Run run, int batch, const std::function<void(Reg, Bytes, int)>& body) {
    const std::int64_t passes = run.vectors < 2 * kUnroll ? 0 : run.vectors / kUnroll;
    if (passes > 0) {
      code_.li(kPointer, address(run.start));
      code_.loop(kCounter, passes, [&] {
        for (int v = 0; v < kUnroll; v += batch) body(kPointer, v * vector_, batch);
        code_.opi(Opcode::kAdd, kPointer, kPointer, kUnroll * vector_);
      });
    }
    for (std::int64_t v = passes * kUnroll; v < run.vectors; v += batch) {
      body(kZero, address(run.start + v), static_cast<int>(std::min<std::int64_t>(batch, run.vectors - v)));
    }
  }

  void load(Reg first, Reg base, Bytes offset, int count) {
    for (int v = 0; v < count; ++v) code_.load(Opcode::kVLoad, type_, first + v, base, offset + v * vector_);
  }

  void store(Reg first, Reg base, Bytes offset, int count) {
    for (int v = 0; v < count; ++v)
      code_.store(Opcode::kVStore, type_, first + v, base, offset + v * vector_);
  }

  void play(const Round& round, int cpe) {
    for (const Bus bus : {Bus::kRow, Bus::kColumn}) {
      const auto on_this_bus = [&](const BusTransfer& t) {
        return grid_.line(t.from, t.bus) == grid_.line(cpe, bus);
      };
      if (std::any_of(round.begin(), round.end(), on_this_bus)) code_.barrier(bus);
    }
    for (const BusTransfer& transfer : round) {
      if (transfer.from == cpe) send(transfer);
      for (const Delivery& delivery : transfer.deliveries) {
        if (delivery.to == cpe) receive(transfer, delivery);
      }
    }
  }

  void send(const BusTransfer& transfer) {
    Instruction put{.op = Opcode::kBroadcast, .bus = transfer.bus};
    if (transfer.deliveries.size() == 1) {
      put = {.op = Opcode::kPut,
             .b = kImmediate,
             .imm = grid_.position(transfer.deliveries[0].to, transfer.bus),
             .bus = transfer.bus};
    }
    for (const Run run : transfer.runs) {
      for_batches(run, kBatch, [&](Reg base, Bytes offset, int count) {
        load(kValue, base, offset, count);
        for (put.a = kValue; put.a < kValue + count; ++put.a) code_.emit(put);
      });
    }
  }

  void receive(const BusTransfer& transfer, const Delivery& delivery) {
    const bool overheard = delivery.runs.empty();
    for (const Run run : overheard ? transfer.runs : delivery.runs) {
      for_batches(run, 1, [&](Reg base, Bytes offset, int) {
        code_.emit({.op = Opcode::kGet, .d = kValue, .bus = transfer.bus});
        if (!overheard) store(kValue, base, offset, 1);
      });
    }
  }

  /// Folds the received slots into the node's own.
  void combine_received(int node) {
    constexpr Reg kOperand = kValue + kUnroll;
    for_batches({slots_.sent(node) * slice_, slice_}, kUnroll, [&](Reg base, Bytes offset, int count) {
      load(kValue, base, offset, count);
      for (int slot = 1; slot <= slots_.received(node); ++slot) {
        load(kOperand, base, offset + slot * slice_ * vector_, count);
        for (int v = 0; v < count; ++v)
          emit_combine(code_, collective_.combine, kValue + v, kOperand + v, kTest);
      }
      store(kValue, base, offset, count);
    });
  }

  void reduce_in_registers() {
    static_assert(kUnroll == kMaxAllReduceVectors);
    std::vector<Reg> registers(kRegisters - kValue);
    std::iota(registers.begin(), registers.end(), Reg{kValue});
    for_batches({0, slice_}, kUnroll, [&](Reg base, Bytes offset, int count) {
      const auto reduce = [&](Bus bus) {
        emit_all_reduce(code_, config_, bus, collective_.combine, std::span(registers).first(count),
                        std::span(registers).subspan(count));
      };
      load(kValue, base, offset, count);
      if (grid_.columns > 1) reduce(Bus::kRow);
      if (grid_.rows > 1) reduce(Bus::kColumn);
      store(kValue, base, offset, count);
    });
  }

  const Config& config_;
  const Collective& collective_;
  Grid grid_;
  Slots slots_;
  Element type_;
  Bytes vector_;
  std::optional<BusSchedule> schedule_;
  std::int64_t slice_ = 0;  ///< vectors
  std::int64_t slices_ = 0;
  std::vector<std::int64_t> inputs_ = {0};  ///< the slots in main memory before each node's, and in all
  std::vector<std::int64_t> outputs_ = {0};
  Assembler code_;
};

}  // namespace

SlicedProgram bus_program(const Config& config, const Collective& collective, bool staging) {
  return BusKernel(config, collective).build(staging);
}

}  // namespace swsim::collective
