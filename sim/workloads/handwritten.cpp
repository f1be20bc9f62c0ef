#include "sim/workloads/handwritten.h"

#include <fmt/core.h>

#include <cstring>
#include <random>

#include "models/base/error.h"

namespace swsim {

int add_array(Compiled& compiled, Array array) {
  compiled.program.arrays.push_back(std::move(array));
  return static_cast<int>(compiled.program.arrays.size()) - 1;
}

void add_launch(Compiled& compiled, Kernel kernel, std::vector<Argument> arguments, const std::string& op,
                std::int64_t macs, int groups) {
  Program& program = compiled.program;
  compiled.kernels.push_back(
      {.nodes = {kernel.name}, .ops = {op}, .macs = macs, .ldm_bytes = kernel.ldm_bytes});
  program.launches.push_back(
      {kernel.name, static_cast<int>(program.kernels.size()), std::move(arguments), groups});
  program.kernels.push_back(std::move(kernel));
}

void write_elements(std::span<std::byte> memory, Element type, std::span<const double> values) {
  if (type == Element::kF64) {
    std::memcpy(memory.data(), values.data(), values.size_bytes());
    return;
  }
  for (std::size_t i = 0; i < values.size(); ++i) {
    const auto narrow = static_cast<float>(values[i]);
    std::memcpy(&memory[i * sizeof narrow], &narrow, sizeof narrow);
  }
}

void read_elements(std::span<const std::byte> memory, Element type, std::span<double> values) {
  if (type == Element::kF64) {
    std::memcpy(values.data(), memory.data(), values.size_bytes());
    return;
  }
  for (std::size_t i = 0; i < values.size(); ++i) {
    float narrow = 0;
    std::memcpy(&narrow, &memory[i * sizeof narrow], sizeof narrow);
    values[i] = narrow;
  }
}

Tensor seeded_tensor(DataType type, const Shape& shape, std::uint64_t seed) {
  if (element_count(shape) > kMaxMovedElements) {
    throw InputError(fmt::format("moving real data needs a tensor of {} elements, and the limit is {}",
                                 element_count(shape), kMaxMovedElements));
  }
  Tensor tensor{type, shape, std::vector<double>(element_count(shape))};
  std::mt19937_64 random(seed);
  for (double& value : tensor.data) value = static_cast<double>((random() >> 40) + 1) * 0x1p-24;
  return tensor;
}

}  // namespace swsim
