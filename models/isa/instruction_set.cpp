#include "models/isa/instruction_set.h"

#include <algorithm>
#include <array>

#include "models/isa/meaning.h"

namespace swsim {
namespace {

using enum Stored;
using enum Lanes;

constexpr Behaviour does(Role role) {
  return {role};
}

constexpr Behaviour on(Bus bus, Role role) {
  return {.role = role, .bus = bus};
}

constexpr Behaviour load(Stored stored, Lanes lanes) {
  return {Role::kLoad, stored, lanes};
}

constexpr Behaviour store(Stored stored, Lanes lanes) {
  return {Role::kStore, stored, lanes};
}

constexpr Behaviour load_and_send(Lanes lanes, Bus bus) {
  return {Role::kLoadAndSend, kBits64, lanes, bus};
}

constexpr Behaviour fetch_and_add(Stored stored) {
  return {Role::kFetchAndAdd, stored};
}

#define SWSIM_PIPE(name, statistic, pipe, ...) Pipe::pipe,
constexpr Pipe kPipes[] = {SWSIM_UNITS(SWSIM_PIPE)};

/// C++ keeps the words `and`, `or` and `xor`, so their opcodes end in an underscore.
constexpr InstructionInfo row(Behaviour behaviour, Opcode op, std::string_view name,
                              std::string_view operands, ExecutionUnit unit) {
  if (name.ends_with('_')) name.remove_suffix(1);
  return {behaviour, op, name, operands, unit, kPipes[static_cast<int>(unit)]};
}

#define SWSIM_BEHAVIOUR_Scalar(meaning) does(Role::kScalar)
#define SWSIM_BEHAVIOUR_Vector(meaning) does(Role::kVector)
#define SWSIM_BEHAVIOUR_Branch(meaning) does(Role::kBranch)
#define SWSIM_BEHAVIOUR_Access(meaning) meaning
#define SWSIM_BEHAVIOUR_Other(meaning) meaning
#define SWSIM_ROW(name, operands, unit, form, meaning) \
  row(SWSIM_BEHAVIOUR_##form(meaning), Opcode::name, #name, operands, ExecutionUnit::unit),
constexpr InstructionInfo kInstructionSet[] = {SWSIM_INSTRUCTIONS(SWSIM_ROW)};

}  // namespace

std::span<const InstructionInfo> instruction_set() {
  return kInstructionSet;
}

const InstructionInfo& instruction_info(Opcode op) {
  return kInstructionSet[static_cast<int>(op) - static_cast<int>(kInstructionSet[0].op)];
}

const InstructionInfo* find_instruction(std::string_view mnemonic) {
  const auto* found = std::ranges::find(kInstructionSet, mnemonic, &InstructionInfo::mnemonic);
  return found == std::end(kInstructionSet) ? nullptr : found;
}

std::optional<std::int64_t> evaluate(Opcode op, std::int64_t a, std::int64_t b, std::int64_t c,
                                     std::optional<std::int64_t> literal, int lanes) {
  const InstructionInfo& info = instruction_info(op);
  std::array<std::array<std::int64_t, kMaxLanes>, 3> vectors{};
  vectors[0].fill(a);
  vectors[1].fill(literal && (info.has('B') || info.has('W')) ? 0 : b);
  vectors[2].fill(literal && info.has('C') ? 0 : c);
  const isa::Sources sources{vectors[0].data(), vectors[1].data(), vectors[2].data(), literal.value_or(0)};
  if (info.role == Role::kScalar) return isa::scalar_result(op, sources);
  if (info.role != Role::kVector) return std::nullopt;
  std::array<std::int64_t, kMaxLanes> result{};
  isa::vector_result(op, sources, lanes, result.data());
  if (std::count(result.begin(), result.begin() + lanes, result[0]) != lanes) return std::nullopt;
  return result[0];
}

}  // namespace swsim
