#include "sim/workloads/collective/collective.h"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "models/chip/simulate.h"
#include "sim/workloads/collective/bus_schedule.h"
#include "sim/workloads/handwritten.h"

namespace swsim::collective {
namespace {

Bytes element_bytes(const Collective& collective) {
  return collective.kind == Kind::kAllReduce ? bytes_of(lane_type(collective)) : 1;
}

Shape output_shape(const Collective& collective, int nodes) {
  if (collective.kind == Kind::kAllToAll) return {nodes, nodes, collective.bytes};
  return {nodes, collective.bytes / element_bytes(collective)};
}

/// What the nodes hold at first: a broadcast's [byte], a scatter's [destination, byte], a gather's
/// [source, byte], an all-to-all's [source, destination, byte] or an all-reduce's [source, element].
Tensor initial_data(const Collective& collective, int nodes) {
  const Shape shape =
      collective.kind == Kind::kBroadcast ? Shape{collective.bytes} : output_shape(collective, nodes);
  const bool reduces = collective.kind == Kind::kAllReduce;
  Tensor data = seeded_tensor(reduces ? collective.dtype : DataType::kInt, shape, 1);
  // Values around 1 keep a product over hundreds of nodes in range.
  for (double& value : data.data)
    value = reduces ? static_cast<float>(value + 0.5) : std::ceil(value * 256) - 1;
  return data;
}

/// Moves messages between the host's tensors and the slots in the chip's memory.
class Payload {
 public:
  Payload(const Config& config, Collective collective, const SlicedProgram& program)
      : collective_(std::move(collective)),
        slots_(config, collective_),
        layout_{{}, program.slice_bytes, program.slices, program.input, program.output} {}

  void pack(HostMemory& memory) const {
    Tensor data = initial_data(collective_, slots_.nodes());
    std::vector<std::byte> bytes(layout_.slices * layout_.slice_bytes);
    for (const Message message : slots_.messages()) {
      const bool shared = collective_.kind == Kind::kBroadcast;
      const std::span<double> values =
          shared ? data.data : part(data, message.source, message.destination, message);
      std::fill(bytes.begin(), bytes.end(), std::byte{0});
      if (collective_.kind == Kind::kAllReduce) {
        write_elements(bytes, lane_type(collective_), values);
      } else {
        std::transform(values.begin(), values.end(), bytes.begin(),
                       [](double v) { return std::byte(static_cast<int>(v)); });
      }
      for (std::int64_t slice = 0; slice < layout_.slices; ++slice) {
        const Argument at = layout_.input(message.source, slots_.start(message), slice);
        std::memcpy(&memory.bytes(at.array)[at.offset], &bytes[slice * layout_.slice_bytes],
                    layout_.slice_bytes);
      }
    }
  }

  Tensor unpack(const HostMemory& memory) const {
    const bool reduces = collective_.kind == Kind::kAllReduce;
    Tensor result{reduces ? collective_.dtype : DataType::kInt, output_shape(collective_, slots_.nodes())};
    result.data.resize(element_count(result.shape));
    std::vector<std::byte> bytes(layout_.slices * layout_.slice_bytes);
    for (const Message message : slots_.messages()) {
      for (std::int64_t slice = 0; slice < layout_.slices; ++slice) {
        const Argument at = layout_.output(message.destination, slots_.end(message), slice);
        std::memcpy(&bytes[slice * layout_.slice_bytes], &memory.bytes(at.array)[at.offset],
                    layout_.slice_bytes);
      }
      const std::span<double> values = part(result, message.destination, message.source, message);
      if (reduces) {
        read_elements(bytes, lane_type(collective_), values);
      } else {
        for (std::size_t i = 0; i < values.size(); ++i) values[i] = std::to_integer<int>(bytes[i]);
      }
    }
    return result;
  }

 private:
  /// The elements of `message` among those of `holder`, which is one of its ends; `other` is the other end.
  std::span<double> part(Tensor& tensor, int holder, int other, Message message) const {
    const std::int64_t length = tensor.shape.back();
    const auto row = [&](std::int64_t number) {
      return std::span(tensor.data).subspan(number * length, length);
    };
    if (collective_.kind == Kind::kAllToAll) return row(holder * slots_.nodes() + other);
    if (collective_.kind == Kind::kGather) return row(message.source);
    if (collective_.kind != Kind::kAllReduce) return row(message.destination);
    if (!collective_.plan) return row(holder);
    const std::int64_t piece = ceil_div(length, slots_.nodes());
    const std::int64_t first = std::min(length, other * piece);
    return row(holder).subspan(first, std::min(piece, length - first));
  }

  Collective collective_;
  Slots slots_;
  SlicedProgram layout_;
};

double combined(Combine combine, double a, double b) {
  if (combine == Combine::kSum) return a + b;
  if (combine == Combine::kProduct) return a * b;
  return combine == Combine::kMax ? std::max(a, b) : std::min(a, b);
}

}  // namespace

int Collective::nodes(const Config& config) const {
  if (plan) return plan->nodes;
  const Grid grid = grid_of(config, scope);
  return scope == Scope::kGroups ? config.core_groups : grid.rows * grid.columns;
}

Bytes Collective::message_bytes(int nodes) const {
  if (kind != Kind::kAllReduce || !plan) return bytes;
  return ceil_div(bytes / element_bytes(*this), nodes) * element_bytes(*this);
}

Compiled compile_collective(const Config& config, const Collective& collective) {
  SlicedProgram program = collective.scope == Scope::kGroups ? memory_program(config, collective)
                                                             : bus_program(config, collective, true);
  const auto payload = std::make_shared<Payload>(config, collective, program);
  program.compiled.pack = [payload](HostMemory& memory) { payload->pack(memory); };
  program.compiled.unpack = [payload](const HostMemory& memory) {
    return std::vector{payload->unpack(memory)};
  };
  return std::move(program.compiled);
}

Tensor collective_reference(const Config& config, const Collective& collective) {
  const int nodes = collective.nodes(config);
  Tensor before = initial_data(collective, nodes);
  if (collective.kind == Kind::kScatter || collective.kind == Kind::kGather) return before;
  Tensor after{before.type, output_shape(collective, nodes)};
  const std::int64_t length = after.shape.back();
  std::vector<double> common(before.data.begin(), before.data.begin() + length);
  for (int source = 1; source < nodes && collective.kind == Kind::kAllReduce; ++source) {
    for (std::int64_t i = 0; i < length; ++i)
      common[i] = combined(collective.combine, common[i], before.data[source * length + i]);
  }
  for (int node = 0; node < nodes; ++node) {
    if (collective.kind != Kind::kAllToAll) after.data.insert(after.data.end(), common.begin(), common.end());
    for (int source = 0; source < nodes && collective.kind == Kind::kAllToAll; ++source) {
      const auto message = before.data.begin() + (source * nodes + node) * length;
      after.data.insert(after.data.end(), message, message + length);
    }
  }
  return after;
}

Cycles exchange_cycles(const Config& config, const Collective& collective) {
  if (collective.scope == Scope::kGroups) {
    Cycles cycles = 0;
    for (const LaunchResult& launch : simulate(config, memory_program(config, collective).compiled.program))
      cycles += launch.cycles;
    return cycles;
  }
  SlicedProgram program = bus_program(config, collective, false);
  program.compiled.program.launches[0].warm = true;  // this one slice stands for all
  const LaunchResult launch = simulate(config, program.compiled.program).front();
  return (launch.cycles - launch.breakdown[static_cast<int>(Cause::kLaunch)]) * program.slices;
}

}  // namespace swsim::collective
