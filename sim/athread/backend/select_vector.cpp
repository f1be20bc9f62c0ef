// Vectors: by one instruction where the CPE has it, and else lane by lane.
#include <llvm/Analysis/VectorUtils.h>

#include "sim/athread/backend/selector.h"

namespace swsim::slave_cc {
namespace {

bool has_word_lanes(const llvm::Type* type) {
  return type->getScalarType()->isIntegerTy(32);
}

int lane_count(const llvm::Type* type) {
  const auto* vector = llvm::dyn_cast<llvm::FixedVectorType>(type);
  return vector == nullptr ? 1 : static_cast<int>(vector->getNumElements());
}

}  // namespace

/// A scalar counts as a vector of one lane.
Parts Selector::lane_by_lane(llvm::Instruction& instruction) {
  if (is_wide_integer(instruction.getType()) || is_wide_integer(instruction.getOperand(0)->getType()))
    return wide_result(instruction);
  if (const auto result = fused(instruction)) return {*result};
  if (const auto result = whole_vector_result(instruction)) return {*result};
  const auto* call = llvm::dyn_cast<llvm::CallInst>(&instruction);
  std::vector<Parts> operands;
  for (unsigned at = 0; at < (call != nullptr ? call->arg_size() : instruction.getNumOperands()); ++at)
    operands.push_back(lanes_of(instruction.getOperand(at)));
  Parts lanes;
  for (int lane = 0; lane < lane_count(instruction.getType()); ++lane) {
    Parts sources;
    for (const Parts& operand : operands) sources.push_back(operand[operand.size() == 1 ? 0 : lane]);
    lanes.push_back(scalar_result(instruction, sources));
  }
  return from_lanes(instruction.getType(), lanes);
}

std::optional<Vreg> Selector::whole_vector_result(llvm::Instruction& instruction) {
  using enum Opcode;
  using Ir = llvm::Instruction;
  llvm::Type* type = instruction.getType();
  if (!is_native_vector(type)) return std::nullopt;
  const auto source = [&](unsigned index) { return reg(instruction.getOperand(index)); };
  const auto binary = [&](Opcode op) {
    const Vreg a = source(0);
    return code_.compute(op, a, source(1));
  };
  switch (const unsigned opcode = instruction.getOpcode()) {
    case Ir::FAdd:
    case Ir::FSub:
    case Ir::FMul:
    case Ir::FDiv: {
      const Vreg a = source(0);
      return floating_operation(opcode, type, a, source(1));
    }
    case Ir::FNeg: {
      const Vreg a = source(0);
      return code_.compute(vxorw, a, code_.splat_constant(INT64_MIN));
    }
    case Ir::FPExt:
      return source(0);
    case Ir::FPTrunc:
      return code_.compute(vsubs, source(0), kZeroRegister);
    case Ir::Add:
      return binary(has_word_lanes(type) ? vaddw : vaddl);
    case Ir::Sub:
      return binary(has_word_lanes(type) ? vsubw : vsubl);
    case Ir::And:
      return binary(vandw);
    case Ir::Or:
      return binary(vbisw);
    case Ir::Xor:
      return binary(vxorw);
    case Ir::Shl:
    case Ir::LShr:
    case Ir::AShr: {
      llvm::Value* count = llvm::getSplatValue(instruction.getOperand(1));
      if (count == nullptr || !has_word_lanes(type)) return std::nullopt;
      const Vreg a = source(0);
      return code_.compute(opcode == Ir::Shl ? vsllw : opcode == Ir::LShr ? vsrlw : vsraw, a, reg(count));
    }
    default:
      return std::nullopt;
  }
}

Parts Selector::lanes_of(llvm::Value* value) {
  const llvm::Type* type = value->getType();
  if (!is_native_vector(type)) return parts(value);
  Parts lanes;
  for (int lane = 0; lane < lane_count(type); ++lane) {
    if (auto* constant = llvm::dyn_cast<llvm::Constant>(value);
        constant && constant->getAggregateElement(lane)) {
      lanes.push_back(reg(constant->getAggregateElement(lane)));
    } else if (has_word_lanes(type)) {
      lanes.push_back(code_.numbered(Opcode::vextw, reg(value), kNoRegister, lane));
    } else {
      lanes.push_back(lane == 0 ? reg(value) : code_.numbered(Opcode::vextf, reg(value), kNoRegister, lane));
    }
  }
  return lanes;
}

Parts Selector::from_lanes(llvm::Type* type, const Parts& lanes) {
  if (!is_native_vector(type)) return lanes;
  if (llvm::is_splat(lanes)) return {splat(type, lanes[0])};
  Vreg vector = lanes[0];
  for (int lane = 1; lane < std::ssize(lanes); ++lane)
    vector = code_.numbered(has_word_lanes(type) ? Opcode::vinsw : Opcode::vinsf, lanes[lane], vector, lane);
  return {vector};
}

Vreg Selector::splat(llvm::Type* type, Vreg scalar) {
  if (const auto loaded = splats_.find(scalar); loaded != splats_.end() && has_word_lanes(type))
    return loaded->second;
  if (has_word_lanes(type)) scalar = code_.numbered(Opcode::vinsw, scalar, scalar, 1);
  if (const auto loaded = splats_.find(scalar); loaded != splats_.end() && loaded->second == scalar)
    return scalar;
  return code_.numbered(Opcode::vshff, scalar, scalar, 0);
}

/// Built from literals, since a table of constants would lie in main memory.
Vreg Selector::vector_constant(llvm::Constant* constant) {
  const Parts lanes = lanes_of(constant);
  const bool words = has_word_lanes(constant->getType());
  std::vector<std::int64_t> bits;
  for (const Vreg lane : lanes) bits.push_back(code_.known(lane).value_or(0));
  for (int lane = 0; words && lane < 4; ++lane)
    bits[lane] = (bits[2 * lane] & UINT32_MAX) | bits[2 * lane + 1] << 32;
  bits.resize(4);
  if (llvm::is_splat(bits)) return code_.splat_constant(bits[0]);
  return code_.before_loop([&] {
    Vreg vector = kZeroRegister;
    for (int lane = 0; lane < 4; ++lane) {
      if (bits[lane] != 0) vector = code_.numbered(Opcode::vinsf, code_.constant(bits[lane]), vector, lane);
    }
    return vector;
  });
}

Parts Selector::insert_lane(llvm::InsertElementInst& insert) {
  llvm::Type* type = insert.getType();
  const Vreg scalar = reg(insert.getOperand(1));
  const Vreg index = reg(insert.getOperand(2));
  const std::optional<std::int64_t> fixed = code_.known(index);
  if (fixed && is_native_vector(type)) {
    if (fixed == 0 && llvm::isa<llvm::UndefValue>(insert.getOperand(0))) return {scalar};
    return {code_.numbered(has_word_lanes(type) ? Opcode::vinsw : Opcode::vinsf, scalar,
                           reg(insert.getOperand(0)), *fixed & (lane_count(type) - 1))};
  }
  Parts lanes = lanes_of(insert.getOperand(0));
  for (int lane = 0; lane < std::ssize(lanes); ++lane) {
    if (fixed == lane) lanes[lane] = scalar;
    if (!fixed) lanes[lane] = choose({code_.compute_with(Opcode::cmpeq, index, lane)}, scalar, lanes[lane]);
  }
  return from_lanes(type, lanes);
}

Vreg Selector::extract_lane(llvm::ExtractElementInst& extract) {
  const Parts lanes = lanes_of(extract.getVectorOperand());
  const Vreg index = reg(extract.getIndexOperand());
  if (const auto fixed = code_.known(index)) return lanes[static_cast<std::size_t>(*fixed) % lanes.size()];
  Vreg chosen = lanes[0];
  for (int lane = 1; lane < std::ssize(lanes); ++lane)
    chosen = choose({code_.compute_with(Opcode::cmpeq, index, lane)}, lanes[lane], chosen);
  return chosen;
}

Parts Selector::shuffle(llvm::ShuffleVectorInst& shuffle) {
  llvm::Type* type = shuffle.getType();
  if (llvm::Value* scalar = llvm::getSplatValue(&shuffle); scalar != nullptr && is_native_vector(type))
    return {splat(type, reg(scalar))};
  llvm::SmallVector<int> picks(shuffle.getShuffleMask().begin(), shuffle.getShuffleMask().end());
  // A lane that does not matter goes with its neighbour.
  for (std::size_t lane = 0; lane < picks.size(); ++lane) {
    if (picks[lane] < 0) picks[lane] = std::max(picks[std::min(lane ^ 1, picks.size() - 1)], 0);
  }
  if (is_native_vector(type) && picks.size() == 4 && !shuffle.changesLength() &&
      picks[0] / 4 == picks[1] / 4 && picks[2] / 4 == picks[3] / 4) {
    const Vreg low = reg(shuffle.getOperand(picks[0] / 4));
    return {code_.numbered(Opcode::vshff, reg(shuffle.getOperand(picks[2] / 4)), low,
                           picks[0] % 4 | picks[1] % 4 << 2 | picks[2] % 4 << 4 | picks[3] % 4 << 6)};
  }
  Parts both = lanes_of(shuffle.getOperand(0));
  both.append(lanes_of(shuffle.getOperand(1)));
  Parts lanes;
  for (const int pick : picks) lanes.push_back(both[pick]);
  return from_lanes(type, lanes);
}

/// One condition for all the parts.
Parts Selector::select_whole(llvm::SelectInst& select) {
  const Condition condition = condition_of(select.getCondition());
  const Parts yes = parts(select.getTrueValue());
  Parts result = parts(select.getFalseValue());
  const auto types = part_types(select.getType());
  for (std::size_t part = 0; part < result.size(); ++part) {
    if (types[part]->isVectorTy()) {
      const Vreg two = code_.compute_with(Opcode::sll, boolean_of(condition), 62);
      result[part] =
          code_.compute(Opcode::vseleq, code_.numbered(Opcode::vshff, two, two, 0), result[part], yes[part]);
    } else {
      result[part] = choose(condition, yes[part], result[part]);
    }
  }
  return result;
}

}  // namespace swsim::slave_cc
