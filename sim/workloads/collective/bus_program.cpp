// Each CPE fetches a slice of its messages by DMA, plays its part in the rounds, and writes back what it got.
#include <fmt/core.h>

#include <algorithm>

#include "models/base/error.h"
#include "sim/codegen/all_reduce.h"
#include "sim/codegen/dma.h"
#include "sim/workloads/collective/bus_schedule.h"
#include "sim/workloads/handwritten.h"

namespace swsim::collective {
namespace {

using codegen::Expr;

/// After the words.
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
    code_.holding(kRegisters - kCounter, [&](std::span<const Reg>) {
      code_.when(in_scope(), [&] {
        if (!reaches(ldm_needed(slice_))) code_.out().constant(kTop, top());
        staging ? all_slices() : exchange();
      });
    });
    const Bytes slice = slice_ * vector_;
    SlicedProgram program{.slice_bytes = slice, .slices = slices_};
    const int input =
        add_array(program.compiled, {.name = "input", .bytes = slices_ * inputs_.back() * slice});
    const int output =
        add_array(program.compiled, {.name = "output", .bytes = slices_ * outputs_.back() * slice});
    add_launch(program.compiled,
               {.name = std::string(name_of(collective_.kind)),
                .ldm_bytes = ldm_needed(slice_),
                .code = code_.finish(),
                .parameters = code_.parameters()},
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
  /// The held registers; `Code::loop` takes the one below them. Vectors are in the free ones, from kValue on.
  enum : Reg {
    kValue = 1,
    kCounter = 24,
    kPointer,
    kTop,
    kInput,
    kInputSize,
    kOutput,
    kOutputSize,
    kOutputSlot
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

  Expr in_scope() {
    if (collective_.scope == Scope::kMesh) return code_.number(1);
    return equal(collective_.scope == Scope::kRow ? code_.row() : code_.column(), 0);
  }

  void for_each_cpe(const std::function<void(int)>& body) {
    const Expr node = collective_.scope == Scope::kMesh  ? code_.row() * grid_.columns + code_.column()
                      : collective_.scope == Scope::kRow ? code_.column()
                                                         : code_.row();
    code_.cases(node, grid_.rows * grid_.columns, body);
  }

  void all_slices() {
    const Bytes slice = slice_ * vector_;
    for_each_cpe([&](int cpe) {
      const int node = std::min(cpe, slots_.nodes() - 1);
      const int next = cpe < slots_.nodes() ? node + 1 : node;  // a CPE beyond the plan has no data
      Emitter& out = code_.out();
      out.constant(kInput, inputs_[node] * slice);
      out.constant(kInputSize, (inputs_[next] - inputs_[node]) * slice);
      out.constant(kOutput, outputs_[node] * slice);
      out.constant(kOutputSize, (outputs_[next] - outputs_[node]) * slice);
      out.constant(kOutputSlot, address(slots_.sent(node) * slice_));
    });
    const auto held = [&](Reg reg) { return code_.contents(reg, 0, codegen::kAnyAddress); };
    const auto one_slice = [&](Expr number) {
      stage(DmaDescriptor::kGet, code_.number(kFirstSlot),
            code_.argument(0) + held(kInput) + number * (inputs_.back() * slice), held(kInputSize));
      exchange();
      stage(DmaDescriptor::kPut, held(kOutputSlot),
            code_.argument(1) + held(kOutput) + number * (outputs_.back() * slice), held(kOutputSize));
    };
    // A loop is steady only if nobody is left out of it.
    if (collective_.scope == Scope::kMesh) return code_.loop(slices_, one_slice);
    code_.loop(code_.number(slices_), one_slice);
  }

  void stage(DmaDescriptor::Direction direction, Expr local, Expr memory, Expr size) {
    code_.when(size, [&] {
      channel_.expect(1);
      channel_.send(direction, local, memory, size);
      channel_.wait();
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
      if (code_.out().here() > kMaxBusInstructions) {
        throw Infeasible(std::string(name_of(collective_.kind)),
                         fmt::format("the plan needs more than {} instructions", kMaxBusInstructions));
      }
    });
  }

  Bytes address(std::int64_t vector) const { return kFirstSlot + vector * vector_; }
  bool reaches(Bytes offset) { return code_.out().ranges().fits_offset(offset); }
  /// In kTop, from where negative offsets reach the upper half of LDM.
  Bytes top() const { return config_.cpe.ldm_window(); }

  /// Calls `body(base, offset, count)` for batches of vectors. A long run becomes a loop.
  void for_batches(Run run, int batch, const std::function<void(Reg, Bytes, int)>& body) {
    Emitter& out = code_.out();
    const std::int64_t passes = run.vectors < 2 * kUnroll ? 0 : run.vectors / kUnroll;
    if (passes > 0) {
      out.constant(kPointer, address(run.start));
      out.repeat(kCounter, passes, [&] {
        for (int v = 0; v < kUnroll; v += batch) body(kPointer, v * vector_, batch);
        out.add(kPointer, kPointer, kUnroll * vector_);
      });
    }
    for (std::int64_t v = passes * kUnroll; v < run.vectors; v += batch) {
      const Bytes start = address(run.start + v);
      const int count = static_cast<int>(std::min<std::int64_t>(batch, run.vectors - v));
      if (reaches(start + (count - 1) * vector_)) {
        body(kZero, start, count);
      } else if (!reaches(start)) {
        body(kTop, start - top(), count);
      } else {
        out.constant(kPointer, start);
        body(kPointer, 0, count);
      }
    }
  }

  void load(Reg first, Reg base, Bytes offset, int count) {
    for (int v = 0; v < count; ++v)
      code_.out().load(float_opcodes(type_).load, first + v, base, offset + v * vector_);
  }

  void store(Reg first, Reg base, Bytes offset, int count) {
    for (int v = 0; v < count; ++v)
      code_.out().store(float_opcodes(type_).store, first + v, base, offset + v * vector_);
  }

  void play(const Round& round, int cpe) {
    for (const Bus bus : {Bus::kRow, Bus::kColumn}) {
      const auto on_this_bus = [&](const BusTransfer& t) {
        return grid_.line(t.from, t.bus) == grid_.line(cpe, bus);
      };
      if (std::any_of(round.begin(), round.end(), on_this_bus)) code_.out().barrier(bus, code_.spare());
    }
    for (const BusTransfer& transfer : round) {
      if (transfer.from == cpe) send(transfer);
      for (const Delivery& delivery : transfer.deliveries) {
        if (delivery.to == cpe) receive(transfer, delivery);
      }
    }
  }

  void send(const BusTransfer& transfer) {
    const auto put = [&](Reg value) {
      if (transfer.deliveries.size() != 1) return code_.out().broadcast(transfer.bus, value);
      code_.out().put(transfer.bus, value, grid_.position(transfer.deliveries[0].to, transfer.bus));
    };
    for (const Run run : transfer.runs) {
      for_batches(run, kBatch, [&](Reg base, Bytes offset, int count) {
        load(kValue, base, offset, count);
        for (int v = 0; v < count; ++v) put(kValue + v);
      });
    }
  }

  void receive(const BusTransfer& transfer, const Delivery& delivery) {
    const bool overheard = delivery.runs.empty();
    for (const Run run : overheard ? transfer.runs : delivery.runs) {
      for_batches(run, 1, [&](Reg base, Bytes offset, int) {
        code_.out().get(transfer.bus, kValue);
        if (!overheard) store(kValue, base, offset, 1);
      });
    }
  }

  /// Folds the received slots into the node's own.
  void combine_received(int node) {
    constexpr Reg kOperand = kValue + kUnroll;
    constexpr Reg kTest = kOperand + kUnroll;
    for_batches({slots_.sent(node) * slice_, slice_}, kUnroll, [&](Reg base, Bytes offset, int count) {
      load(kValue, base, offset, count);
      for (int slot = 1; slot <= slots_.received(node); ++slot) {
        const Bytes far = offset + slot * slice_ * vector_;
        if (reaches(far + kUnroll * vector_)) {
          load(kOperand, base, far, count);
        } else {
          code_.out().add(kTest, base, far);
          load(kOperand, kTest, 0, count);
        }
        for (int v = 0; v < count; ++v)
          emit_combine(code_.out(), collective_.combine, kValue + v, kOperand + v, kTest, type_);
      }
      store(kValue, base, offset, count);
    });
  }

  void reduce_in_registers() {
    static_assert(kUnroll == kMaxAllReduceVectors);
    const std::vector<Reg> registers = code_.free_registers();
    for_batches({0, slice_}, kUnroll, [&](Reg base, Bytes offset, int count) {
      const auto reduce = [&](Bus bus) {
        emit_all_reduce(code_.out(), config_, bus, collective_.combine, std::span(registers).first(count),
                        std::span(registers).subspan(count), type_);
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
  codegen::Code code_{config_, 0, 2};
  codegen::Channel channel_{code_};
};

}  // namespace

SlicedProgram bus_program(const Config& config, const Collective& collective, bool staging) {
  return BusKernel(config, collective).build(staging);
}

}  // namespace swsim::collective
