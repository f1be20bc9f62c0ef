#include "sim/workloads/sparse/stream.h"

#include <algorithm>
#include <bit>

#include "sim/workloads/handwritten.h"

namespace swsim::sparse {
namespace {

constexpr int kStreamScalar = 3;
constexpr int kStreamUnroll = 8;

int stream_inputs(StreamKernel kernel) {
  return kernel == StreamKernel::kAdd || kernel == StreamKernel::kTriad ? 2 : 1;
}

Tensor stream_input(const StreamSpec& spec, int input) {
  return seeded_tensor(spec.dtype, {spec.elements}, input + 1);
}

/// One item is `accesses` loads or stores of `width` bytes each.
struct StreamItem {
  bool simd;
  int accesses;
  Bytes width;
};

/// The streams are a, b and, for two inputs, c.
void emit_stream(Mapping& mapping, const StreamSpec& spec, const StreamItem& item, std::int64_t items) {
  constexpr Reg kScalar = 14;
  constexpr Reg kB = 15;
  constexpr Reg kC = kB + kStreamUnroll;
  const FloatOpcodes opcodes = float_opcodes(element_of(spec.dtype), item.simd);
  Emitter& out = mapping.out();
  out.constant(kScalar, std::bit_cast<std::int64_t>(double{kStreamScalar}));
  if (item.simd) out.shuffle(kScalar, kScalar, [](int) { return 0; });
  const auto load = [&](int i) {
    mapping.load(opcodes.load, kB + i, mapping.item(1), i * item.width);
    if (stream_inputs(spec.kernel) == 2) mapping.load(opcodes.load, kC + i, mapping.item(2), i * item.width);
  };
  const auto compute = [&](int i) {
    if (spec.kernel == StreamKernel::kScale) out.op(opcodes.multiply, kB + i, kScalar, kB + i);
    if (spec.kernel == StreamKernel::kAdd) out.op(opcodes.add, kB + i, kB + i, kC + i);
    if (spec.kernel == StreamKernel::kTriad) out.op(opcodes.fma, kB + i, kScalar, kC + i, kB + i);
  };
  const auto store = [&](int i) { mapping.store(opcodes.store, kB + i, mapping.item(0), i * item.width); };
  mapping.for_share(items, [&] {
    for (int i = 0; i < item.accesses; ++i) load(i);
    for (int i = 0; i < item.accesses; ++i) compute(i);
    for (int i = 0; i < item.accesses; ++i) store(i);
  });
}

}  // namespace

Compiled compile_stream(const Config& config, const StreamSpec& spec) {
  const Element type = element_of(spec.dtype);
  const bool simd = spec.simd.value_or(spec.mapping != MappingKind::kMpe);
  const int lanes = simd ? config.cpe.vector_lanes : 1;
  const StreamItem item{simd, simd ? kStreamUnroll : 1, Bytes{lanes} * bytes_of(type)};
  const std::int64_t items = ceil_div(spec.elements, lanes * item.accesses);
  const int workers = static_cast<int>(std::min<std::int64_t>(worker_count(config, spec.mapping), items));

  Compiled compiled;
  KernelData data{.name = std::string(kStreamKernelNames[static_cast<int>(spec.kernel)]),
                  .workers = workers,
                  .items = ceil_div(items, workers),
                  .cyclic = spec.cyclic,
                  .arguments = 1 + stream_inputs(spec.kernel)};
  std::vector<Argument> arguments;
  for (int s = 0; s <= stream_inputs(spec.kernel); ++s) {
    const Bytes item_bytes = item.accesses * item.width;
    arguments.push_back(
        {add_array(compiled, {.name = std::string(1, "abc"[s]), .bytes = items * item_bytes})});
    data.streams.push_back({s, item_bytes, s == 0});
  }
  const auto mapping = Mapping::make(spec.mapping, config, data);
  add_launch(compiled, mapping->build([&] { emit_stream(*mapping, spec, item, items); }), arguments, "Stream",
             spec.kernel == StreamKernel::kTriad ? spec.elements : 0);

  compiled.pack = [spec, type](HostMemory& memory) {
    for (int input = 0; input < stream_inputs(spec.kernel); ++input) {
      write_elements(memory.bytes(input + 1), type, stream_input(spec, input).data);
    }
  };
  compiled.unpack = [spec, type](const HostMemory& memory) {
    std::vector<Tensor> outputs(1);
    outputs[0] = {spec.dtype, {spec.elements}, std::vector<double>(spec.elements)};
    read_elements(memory.bytes(0), type, outputs[0].data);
    return outputs;
  };
  return compiled;
}

Tensor stream_reference(const StreamSpec& spec) {
  Tensor a = stream_input(spec, 0);
  if (spec.kernel == StreamKernel::kScale) {
    for (double& value : a.data) value *= kStreamScalar;
  } else if (spec.kernel != StreamKernel::kCopy) {
    const Tensor c = stream_input(spec, 1);
    const double factor = spec.kernel == StreamKernel::kTriad ? kStreamScalar : 1;
    for (std::size_t i = 0; i < a.data.size(); ++i) a.data[i] += factor * c.data[i];
  }
  return a;
}

Bytes stream_bytes(const StreamSpec& spec) {
  return (1 + stream_inputs(spec.kernel)) * spec.elements * bytes_of(element_of(spec.dtype));
}

}  // namespace swsim::sparse
