// Blocks, values and control flow.
#include <fmt/format.h>
#include <llvm/Analysis/BlockFrequencyInfo.h>
#include <llvm/Analysis/BranchProbabilityInfo.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/DebugInfoMetadata.h>
#include <llvm/IR/Module.h>

#include "models/base/error.h"
#include "sim/athread/backend/selector.h"

namespace swsim::slave_cc {
namespace {

/// Reverse post-order, in which a block's likelier successor follows it: forward branches are guessed not
/// taken.
std::vector<llvm::BasicBlock*> likely_order(llvm::Function& function,
                                            const llvm::BranchProbabilityInfo& odds) {
  std::vector<llvm::BasicBlock*> order;
  llvm::SmallPtrSet<llvm::BasicBlock*, 32> seen;
  std::vector<std::pair<llvm::BasicBlock*, bool>> work{{&function.getEntryBlock(), false}};
  while (!work.empty()) {
    const auto [block, finished] = work.back();
    work.pop_back();
    if (finished) order.push_back(block);
    if (finished || !seen.insert(block).second) continue;
    work.emplace_back(block, true);
    llvm::SmallVector<llvm::BasicBlock*, 2> next(llvm::successors(block));
    if (next.size() == 2 && odds.getEdgeProbability(block, 1U) > odds.getEdgeProbability(block, 0U))
      std::swap(next[0], next[1]);
    for (llvm::BasicBlock* successor : next) work.emplace_back(successor, false);
  }
  std::reverse(order.begin(), order.end());
  return order;
}

void keep_loops_together(const std::vector<llvm::BasicBlock*>& order, const llvm::LoopInfo& loops,
                         const llvm::Loop* loop, std::vector<llvm::BasicBlock*>& placed) {
  for (llvm::BasicBlock* block : order) {
    const llvm::Loop* inner = loops.getLoopFor(block);
    if (inner == loop) {
      placed.push_back(block);
    } else if (inner != nullptr && inner->getHeader() == block && inner->getParentLoop() == loop) {
      keep_loops_together(order, loops, inner, placed);
    }
  }
}

}  // namespace

bool is_native_vector(const llvm::Type* type) {
  const auto* vector = llvm::dyn_cast<llvm::FixedVectorType>(type);
  if (vector == nullptr) return false;
  const llvm::Type* lane = vector->getElementType();
  if (vector->getNumElements() == 8) return lane->isIntegerTy(32);
  return vector->getNumElements() == 4 && (lane->isDoubleTy() || lane->isFloatTy() || lane->isIntegerTy(64));
}

bool is_wide_integer(const llvm::Type* type) {
  return type->isIntegerTy() && bits_of(type) > 64;
}

llvm::SmallVector<llvm::Type*, 4> part_types(llvm::Type* type) {
  llvm::SmallVector<llvm::Type*, 4> types;
  if (type->isStructTy()) {
    for (llvm::Type* member : type->subtypes()) types.append(part_types(member));
  } else if (type->isArrayTy()) {
    for (unsigned at = 0; at < type->getArrayNumElements(); ++at)
      types.append(part_types(type->getArrayElementType()));
  } else if (type->isVectorTy() && !is_native_vector(type)) {
    for (unsigned at = 0; at < llvm::cast<llvm::FixedVectorType>(type)->getNumElements(); ++at)
      types.append(part_types(type->getScalarType()));
  } else if (is_wide_integer(type)) {
    types.assign((bits_of(type) + 63) / 64, llvm::Type::getInt64Ty(type->getContext()));
  } else if (!type->isVoidTy()) {
    types.push_back(type);
  }
  return types;
}

int bits_of(const llvm::Type* type) {
  return type->isPtrOrPtrVectorTy() ? 64 : static_cast<int>(type->getScalarSizeInBits());
}

Selector::Selector(llvm::Function& function, ModuleNames& names)
    : function_(function),
      layout_(function.getParent()->getDataLayout()),
      names_(names),
      dominators_(function),
      loops_(dominators_) {}

Routine Selector::run() {
  routine_.name = names_.name_of(function_);
  routine_.place = place();
  if (const llvm::DISubprogram* source = function_.getSubprogram())
    routine_.line = names_.line_in(*source, source->getLine());
  lay_out_blocks();
  code_.set_line(routine_.line);
  receive_arguments();
  for (llvm::BasicBlock* block : order_) {
    code_.move_to(numbers_.at(block));
    for (llvm::Instruction& instruction : *block) select(instruction);
  }
  return std::move(routine_);
}

void Selector::lay_out_blocks() {
  const llvm::BranchProbabilityInfo odds(function_, loops_);
  const llvm::BlockFrequencyInfo frequencies(function_, odds, loops_);
  keep_loops_together(likely_order(function_, odds), loops_, nullptr, order_);
  for (const llvm::BasicBlock* block : order_) numbers_.emplace(block, numbers_.size());
  const auto dominator = [&](const llvm::BasicBlock* block) {
    const auto* node = dominators_.getNode(block)->getIDom();
    return node == nullptr ? kNone : numbers_.at(node->getBlock());
  };
  for (const llvm::BasicBlock* block : order_) {
    const llvm::Loop* loop = loops_.getLoopFor(block);
    routine_.blocks.push_back(
        {.frequency = static_cast<double>(frequencies.getBlockFreq(block).getFrequency()) /
                      static_cast<double>(frequencies.getEntryFreq()),
         .dominator = dominator(block),
         .before_loop = loop == nullptr ? kNone : dominator(loop->getHeader())});
  }
}

void Selector::select(llvm::Instruction& instruction) {
  if (const llvm::DILocation* source = instruction.getDebugLoc();
      source != nullptr && source->getLine() != 0) {
    current_ = &instruction;
    code_.set_line(names_.line_in(*source->getScope(), source->getLine()));
  }
  check_type(instruction.getType());
  for (const llvm::Value* operand : instruction.operand_values()) check_type(operand->getType());
  if (Parts result = result_of(instruction); !result.empty()) values_[&instruction] = std::move(result);
}

Parts Selector::result_of(llvm::Instruction& instruction) {
  using llvm::cast;
  using Ir = llvm::Instruction;
  const auto operand = [&](unsigned index) { return instruction.getOperand(index); };
  const auto located = [&](const Location& location) {
    locations_[&instruction] = location;
    return location.slot == kNone ? Parts{address_of(location)} : Parts{};
  };
  if (works_on_wide_lanes(instruction)) return wide_lane_result(instruction);
  switch (instruction.getOpcode()) {
    case Ir::PHI: {
      Parts result = phi_inputs(cast<llvm::PHINode>(instruction));
      for (Vreg& part : result) part = code_.copy_of(part, routine_.wide[part]);
      return result;
    }
    case Ir::Br:
      select_branch(cast<llvm::BranchInst>(instruction));
      return {};
    case Ir::Ret:
      select_return(cast<llvm::ReturnInst>(instruction));
      return {};
    case Ir::Unreachable:
      call_library("abort", {});
      return {};
    case Ir::Call:
      return select_call(cast<llvm::CallInst>(instruction));
    case Ir::Alloca:
      reserve(cast<llvm::AllocaInst>(instruction));
      return {};
    case Ir::GetElementPtr:
      return located(element_location(cast<llvm::GetElementPtrInst>(instruction)));
    case Ir::BitCast:
      if (instruction.getType()->isPointerTy()) return located(location_of(operand(0)));
      return reinterpret(operand(0)->getType(), instruction.getType(), parts(operand(0)));
    case Ir::Load:
      return select_load(cast<llvm::LoadInst>(instruction));
    case Ir::Store: {
      const auto& write = cast<llvm::StoreInst>(instruction);
      const Parts value = parts(operand(0));
      store(operand(0)->getType(), value, accessed(operand(1), !write.isSimple()), write.getAlign());
      return {};
    }
    case Ir::AtomicRMW:
      return {select_atomic(cast<llvm::AtomicRMWInst>(instruction))};
    case Ir::AtomicCmpXchg:
      refuse("a CPE has no compare-and-swap; its only atomic operation adds 1");
    case Ir::Fence:
      code_.append({.op = Opcode::memb, .holds = Operation::Holds::kAccesses});
      return {};
    case Ir::Freeze:
      return parts(operand(0));
    case Ir::ExtractValue:
      return member(instruction, cast<llvm::ExtractValueInst>(instruction).getIndices());
    case Ir::InsertValue:
      return member(instruction, cast<llvm::InsertValueInst>(instruction).getIndices());
    case Ir::InsertElement:
      return insert_lane(cast<llvm::InsertElementInst>(instruction));
    case Ir::ExtractElement:
      return {extract_lane(cast<llvm::ExtractElementInst>(instruction))};
    case Ir::ShuffleVector:
      return shuffle(cast<llvm::ShuffleVectorInst>(instruction));
    case Ir::Select:
      if (operand(0)->getType()->isVectorTy()) return lane_by_lane(instruction);
      return select_whole(cast<llvm::SelectInst>(instruction));
    case Ir::ZExt:
      if (llvm::isKnownNonNegative(operand(0), layout_) && instruction.getType()->isIntegerTy() &&
          !is_wide_integer(instruction.getType()))
        return parts(operand(0));
      return lane_by_lane(instruction);
    case Ir::IndirectBr:
    case Ir::CallBr:
      refuse("a computed goto, or assembly that jumps to a C label, is not supported");
    default:
      if (instruction.isBinaryOp() || instruction.isUnaryOp() || instruction.isCast() ||
          llvm::isa<llvm::CmpInst>(instruction))
        return lane_by_lane(instruction);
      refuse(fmt::format("LLVM's '{}' is not supported on a CPE", instruction.getOpcodeName()));
  }
}

/// Predecessors write these, and the phi copies them. So no edge needs a block of its own.
const Parts& Selector::phi_inputs(const llvm::PHINode& phi) {
  const auto [found, is_new] = phi_inputs_.try_emplace(&phi);
  if (is_new) {
    for (const llvm::Type* type : part_types(phi.getType()))
      found->second.push_back(routine_.new_register(type->isVectorTy()));
  }
  return found->second;
}

void Selector::select_branch(llvm::BranchInst& branch) {
  const bool decides = branch.isConditional();
  const Condition condition = decides ? condition_of(branch.getCondition()) : Condition{kZeroRegister};
  for (llvm::BasicBlock* successor : llvm::successors(&branch)) {
    for (const llvm::PHINode& phi : successor->phis()) {
      check_type(phi.getType());
      const Parts value = parts(phi.getIncomingValueForBlock(branch.getParent()));
      for (const auto [to, from] : llvm::zip(phi_inputs(phi), value)) code_.copy(to, from);
    }
  }
  using enum Opcode;
  if (decides) {
    constexpr Opcode kBranches[] = {beq, bne, blt, bge, ble, bgt};
    code_.append(
        {.op = kBranches[condition.test], .a = condition.reg, .target = numbers_.at(branch.getSuccessor(0))});
  }
  code_.append({.op = br, .d = kZeroRegister, .target = numbers_.at(branch.getSuccessor(decides ? 1 : 0))});
}

/// Extracts a member of a structure, or inserts one.
Parts Selector::member(llvm::Instruction& instruction, llvm::ArrayRef<unsigned> indices) {
  Parts whole = parts(instruction.getOperand(0));
  llvm::Type* type = instruction.getOperand(0)->getType();
  Vreg* first = whole.begin();
  for (const unsigned index : indices) {
    for (unsigned before = 0; before < index; ++before)
      first += part_types(llvm::ExtractValueInst::getIndexedType(type, before)).size();
    type = llvm::ExtractValueInst::getIndexedType(type, index);
  }
  if (llvm::isa<llvm::ExtractValueInst>(instruction)) return Parts(first, first + part_types(type).size());
  llvm::copy(parts(instruction.getOperand(1)), first);
  return whole;
}

Parts Selector::parts(llvm::Value* value) {
  if (auto* constant = llvm::dyn_cast<llvm::Constant>(value)) return constant_parts(constant);
  if (const auto found = values_.find(value); found != values_.end()) return found->second;
  if (part_types(value->getType()).empty()) return {};
  return {address_of(locations_.at(value))};
}

Parts Selector::constant_parts(llvm::Constant* constant) {
  llvm::Type* type = constant->getType();
  if (llvm::isa<llvm::UndefValue>(constant) || constant->isNullValue())
    return Parts(part_types(type).size(), kZeroRegister);
  if (const auto* integer = llvm::dyn_cast<llvm::ConstantInt>(constant)) {
    if (is_wide_integer(type)) {
      Parts words;
      for (unsigned at = 0; at < integer->getValue().getNumWords(); ++at)
        words.push_back(code_.constant(static_cast<std::int64_t>(integer->getValue().getRawData()[at])));
      return words;
    }
    return {code_.constant(bits_of(type) == 32 ? integer->getSExtValue()
                                               : static_cast<std::int64_t>(integer->getZExtValue()))};
  }
  if (const auto* real = llvm::dyn_cast<llvm::ConstantFP>(constant))
    return {code_.constant(std::bit_cast<std::int64_t>(real->getValueAPF().convertToDouble()))};
  if (type->isPointerTy()) {
    const Location location = location_of(constant);
    if (location.offset == 0) return {location.base};
    return {code_.before_loop([&] { return address_of(location_of(constant)); })};
  }
  if (llvm::isa<llvm::ConstantExpr>(constant)) refuse("this constant expression is not supported");
  if (is_native_vector(type)) return {vector_constant(constant)};
  Parts result;
  for (unsigned at = 0; llvm::Constant* element = constant->getAggregateElement(at); ++at)
    result.append(constant_parts(element));
  return result;
}

void Selector::check_type(llvm::Type* type) const {
  for (const llvm::Type* part : part_types(type)) {
    if (part->isFloatingPointTy() && !part->isFloatTy() && !part->isDoubleTy())
      refuse("a CPE's floating types are float and double; long double and others are not supported");
  }
}

std::string Selector::place() const {
  if (current_ != nullptr)
    return fmt::format("{}:{}", current_->getDebugLoc()->getFilename().str(),
                       current_->getDebugLoc().getLine());
  if (const llvm::DISubprogram* source = function_.getSubprogram())
    return fmt::format("{}:{}", source->getFilename().str(), source->getLine());
  return function_.getParent()->getSourceFileName();
}

void Selector::refuse(const std::string& cause) const {
  throw InputError(place(), cause);
}

}  // namespace swsim::slave_cc
