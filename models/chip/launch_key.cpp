#include "models/chip/launch_key.h"

#include <algorithm>
#include <unordered_map>

#include "models/trace/opcodes.h"

namespace swsim::cores {
namespace {

Instruction essence(const Instruction& instruction) {
  Instruction result = normalised(instruction);
  result.line = 0;
  return result;
}

bool alike(const Kernel& a, const Kernel& b) {
  return a.on_mpe == b.on_mpe && a.ldm_bytes == b.ldm_bytes && a.parameters == b.parameters &&
         a.lanes == b.lanes &&
         std::equal(a.code.begin(), a.code.end(), b.code.begin(), b.code.end(),
                    [](const Instruction& x, const Instruction& y) { return essence(x) == essence(y); });
}

std::uint64_t code_hash(const Kernel& kernel) {
  std::uint64_t hash = 0;
  for (const Instruction& instruction : kernel.code) {
    hash = (hash * 31 + static_cast<std::uint64_t>(instruction.op)) * 1000003 + essence(instruction).imm;
  }
  return hash;
}

}  // namespace

LaunchKeys::LaunchKeys(const Program& program) : program_(program) {
  std::unordered_map<std::uint64_t, std::vector<int>> by_hash;
  for (const Kernel& kernel : program.kernels) {
    std::vector<int>& candidates = by_hash[code_hash(kernel)];
    const auto same = std::find_if(candidates.begin(), candidates.end(),
                                   [&](int other) { return alike(kernel, program.kernels[other]); });
    const int index = static_cast<int>(first_alike_.size());
    first_alike_.push_back(same == candidates.end() ? candidates.emplace_back(index) : *same);
  }
}

bool LaunchKeys::is_warm(const Launch& launch) const {
  if (launch.warm || &launch == program_.launches.data()) return launch.warm;
  const Launch& before = *(&launch - 1);
  return first_alike_[before.kernel] == first_alike_[launch.kernel] && before.groups == launch.groups;
}

std::optional<LaunchKeys::Key> LaunchKeys::of(const Launch& launch) const {
  if (program_.kernels[launch.kernel].computes_indices) return std::nullopt;
  Key key{first_alike_[launch.kernel], launch.groups, is_warm(launch)};
  for (const Argument& argument : launch.arguments) {
    if (program_.arrays[argument.array].index) return std::nullopt;
    key.insert(key.end(), {argument.array, argument.offset});
  }
  return key;
}

LaunchKeys::Key LaunchKeys::of_shape(const Launch& launch) const {
  Key key{-1 - first_alike_[launch.kernel], launch.groups, is_warm(launch)};
  std::unordered_map<int, std::size_t> numbers;
  for (const Argument& argument : launch.arguments) {
    const Array& array = program_.arrays[argument.array];
    const auto number =
        static_cast<std::int64_t>(numbers.try_emplace(argument.array, numbers.size()).first->second);
    key.insert(key.end(), {number, argument.offset, array.home, array.misalignment});
  }
  return key;
}

}  // namespace swsim::cores
