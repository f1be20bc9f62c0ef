// Addresses, loads and stores. An access that may be misaligned is made of smaller ones.
#include <llvm/Analysis/AliasAnalysis.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/GetElementPtrTypeIterator.h>
#include <llvm/IR/PatternMatch.h>

#include <bit>

#include "sim/athread/backend/selector.h"

namespace swsim::slave_cc {
namespace {

constexpr std::int64_t kLargestLocal = 1 << 30;

/// The widest scalar access that fits `bytes` and the alignment.
int piece_bytes(std::int64_t bytes, llvm::Align alignment) {
  return static_cast<int>(
      std::min<std::uint64_t>({std::bit_floor<std::uint64_t>(bytes), alignment.value(), 8}));
}

/// The members of a structure, an array or a vector that is not native, with their offsets.
std::vector<std::pair<llvm::Type*, std::int64_t>> members_of(llvm::Type* type,
                                                             const llvm::DataLayout& layout) {
  std::vector<std::pair<llvm::Type*, std::int64_t>> members;
  if (auto* structure = llvm::dyn_cast<llvm::StructType>(type)) {
    for (unsigned at = 0; at < structure->getNumElements(); ++at)
      members.emplace_back(structure->getElementType(at),
                           layout.getStructLayout(structure)->getElementOffset(at));
    return members;
  }
  llvm::Type* element = type->getContainedType(0);
  const std::size_t count = type->isArrayTy() ? type->getArrayNumElements() : part_types(type).size();
  for (std::size_t at = 0; at < count; ++at)
    members.emplace_back(element, at * layout.getTypeAllocSize(element));
  return members;
}

bool has_members(const llvm::Type* type) {
  return type->isAggregateType() || (type->isVectorTy() && !is_native_vector(type));
}

/// Splits an index into a variable and a constant that is added to it.
llvm::Value* without_addend(llvm::Value* index, const llvm::DataLayout& layout, std::int64_t& addend) {
  namespace pattern = llvm::PatternMatch;
  llvm::Value* rest = nullptr;
  llvm::ConstantInt* number = nullptr;
  const bool adds =
      pattern::match(index, pattern::m_Add(pattern::m_Value(rest), pattern::m_ConstantInt(number))) ||
      (pattern::match(index, pattern::m_Or(pattern::m_Value(rest), pattern::m_ConstantInt(number))) &&
       llvm::haveNoCommonBitsSet(rest, number, layout));
  if (!adds || bits_of(index->getType()) != 64 || !fits_offset(number->getSExtValue())) return index;
  addend = number->getSExtValue();
  return rest;
}

}  // namespace

void Selector::reserve(llvm::AllocaInst& variable) {
  const auto element = static_cast<std::int64_t>(layout_.getTypeAllocSize(variable.getAllocatedType()));
  const auto alignment = static_cast<std::int64_t>(variable.getAlign().value());
  if (variable.isStaticAlloca()) {
    const std::uint64_t count = llvm::cast<llvm::ConstantInt>(variable.getArraySize())->getZExtValue();
    if (element != 0 && count > kLargestLocal / element) refuse("a local variable is larger than 1 GiB");
    const Location location = locations_[&variable] = new_local(element * count, alignment);
    if (location.slot == kNone) values_[&variable] = {location.base};
    return;
  }
  routine_.moves_stack = true;
  const Vreg count =
      code_.zero_extended(reg(variable.getArraySize()), bits_of(variable.getArraySize()->getType()));
  const std::int64_t slack = std::max<std::int64_t>(alignment - kVectorBytes, 0);
  const Vreg bytes =
      code_.mask(code_.add(code_.multiply(count, element), slack + kVectorBytes - 1), -kVectorBytes);
  const auto holds = Operation::Holds::kEverything;
  code_.append({.op = Opcode::subl, .d = kStackPointer, .a = kStackPointer, .b = bytes, .holds = holds});
  const Vreg start = routine_.new_register(false);
  const int slot = routine_.new_slot({.place = FrameSlot::Place::kDynamic});
  code_.append(
      {.op = Opcode::ldi, .d = start, .a = kStackPointer, .imm = slack, .slot = slot, .holds = holds});
  values_[&variable] = {slack == 0 ? start : code_.mask(start, -alignment)};
}

Selector::Location Selector::new_local(std::int64_t bytes, std::int64_t alignment) {
  if (alignment <= kVectorBytes) return {.slot = routine_.new_slot({bytes, static_cast<int>(alignment)})};
  const std::int64_t slack = alignment - kVectorBytes;
  return {
      code_.mask(code_.slot_address(routine_.new_slot({bytes + slack, kVectorBytes}), slack), -alignment)};
}

Selector::Location Selector::location_of(llvm::Value* pointer) {
  if (llvm::isa<llvm::Constant>(pointer)) {
    llvm::APInt offset(64, 0);
    const llvm::Value* base = pointer->stripAndAccumulateConstantOffsets(layout_, offset, true);
    Location location{kZeroRegister, offset.getSExtValue()};
    if (const auto* global = llvm::dyn_cast<llvm::GlobalValue>(base)) {
      // A string is most often a message, which a loop prints seldom or never.
      const bool hoist = !global->getName().startswith(".str");
      const std::string name = names_.name_of(*global);
      location.base =
          own_section_of(*global).empty() ? code_.memory_address(name, hoist) : code_.own_address(name);
    } else if (!llvm::isa<llvm::ConstantPointerNull, llvm::UndefValue>(base)) {
      refuse("the address of a label is not supported");
    }
    return location;
  }
  const auto found = locations_.find(pointer);
  if (found == locations_.end()) return {reg(pointer)};
  return found->second;
}

Selector::Location Selector::accessed(llvm::Value* pointer, bool is_volatile) {
  Location location = location_of(pointer);
  llvm::SmallVector<const llvm::Value*, 2> objects;
  llvm::getUnderlyingObjects(pointer, objects, nullptr, 0);
  location.object = objects.size() == 1 && llvm::isIdentifiedObject(objects[0]) ? objects[0] : nullptr;
  location.is_volatile = is_volatile;
  return location;
}

Selector::Location Selector::element_location(llvm::GetElementPtrInst& element) {
  if (element.getType()->isVectorTy()) refuse("a vector of addresses is not supported");
  Location location = location_of(element.getPointerOperand());
  for (auto step = llvm::gep_type_begin(element); step != llvm::gep_type_end(element); ++step) {
    llvm::Value* index = step.getOperand();
    const auto* fixed = llvm::dyn_cast<llvm::ConstantInt>(index);
    if (llvm::StructType* structure = step.getStructTypeOrNull()) {
      location.offset += layout_.getStructLayout(structure)->getElementOffset(fixed->getZExtValue());
      continue;
    }
    const std::uint64_t scale = layout_.getTypeAllocSize(step.getIndexedType());
    std::int64_t addend = fixed != nullptr ? fixed->getSExtValue() : 0;
    if (fixed == nullptr) {
      const Vreg variable = reg(without_addend(index, layout_, addend));
      const Vreg base = location.slot == kNone ? location.base : code_.slot_address(location.slot, 0);
      location.base = code_.add_scaled(base, code_.sign_extended(variable, bits_of(index->getType())), scale);
      location.slot = kNone;
    }
    location.offset += addend * scale;
  }
  return location;
}

Vreg Selector::address_of(const Location& location) {
  return location.slot == kNone ? code_.add(location.base, location.offset)
                                : code_.slot_address(location.slot, location.offset);
}

/// A load, or with `stored` a store.
Vreg Selector::access(Opcode op, Location location, Vreg stored) {
  if (location.slot == kNone && location.base != kStackPointer && !fits_offset(location.offset)) {
    const std::int64_t near = static_cast<std::int16_t>(location.offset);
    location.base = code_.add(location.base, location.offset - near);
    location.offset = near;
  }
  const bool wide = instruction_info(op).lanes != Lanes::kOne;
  const Vreg loaded = stored == kNoRegister ? routine_.new_register(wide) : kNoRegister;
  code_.append({.op = op,
                .d = loaded,
                .a = location.base,
                .b = stored,
                .imm = location.offset,
                .slot = location.slot,
                .holds = location.is_volatile ? Operation::Holds::kAccesses : Operation::Holds::kNothing,
                .object = location.object});
  return loaded;
}

Parts Selector::select_load(llvm::LoadInst& instruction) {
  namespace pattern = llvm::PatternMatch;
  llvm::Type* type = instruction.getType();
  const Location from = accessed(instruction.getPointerOperand(), !instruction.isSimple());
  const bool fills_vector = llvm::any_of(instruction.users(), [&](llvm::User* user) {
    return pattern::match(user,
                          pattern::m_InsertElt(pattern::m_Undef(), pattern::m_Value(), pattern::m_Zero())) &&
           is_native_vector(user->getType());
  });
  if (!fills_vector || !instruction.isSimple() || instruction.getAlign() < layout_.getTypeStoreSize(type))
    return load(type, from, instruction.getAlign());
  const bool word = type->isIntegerTy(32);
  const Vreg every = access(word ? Opcode::ldwe : type->isFloatTy() ? Opcode::ldse : Opcode::ldde, from);
  const Vreg scalar = word ? access(Opcode::ldw, from) : every;
  splats_[scalar] = every;
  return {scalar};
}

Parts Selector::load(llvm::Type* type, const Location& from, llvm::Align alignment) {
  using enum Opcode;
  const int bytes = static_cast<int>(layout_.getTypeStoreSize(type));
  const bool single = type->getScalarType()->isFloatTy();
  if (has_members(type)) {
    if (type->isVectorTy() && bits_of(type) % 8 != 0) refuse("a vector of bits in memory is not supported");
    Parts result;
    for (const auto& [member, offset] : members_of(type, layout_))
      result.append(load(member, from + offset, llvm::commonAlignment(alignment, offset)));
    return result;
  }
  if (is_wide_integer(type)) {
    Parts words;
    for (int at = 0; at < bytes; at += kWordBytes)
      words.push_back(
          load_bytes(std::min(bytes - at, kWordBytes), from + at, llvm::commonAlignment(alignment, at)));
    words.back() = code_.mask(words.back(), static_cast<std::int64_t>(UINT64_MAX >> (-bits_of(type) & 63)));
    return words;
  }
  if (alignment.value() < 4 && (single || type->isVectorTy())) {
    const Location copy = new_local(bytes, bytes);
    for (int at = 0; at < bytes; at += 4) access(stw, copy + at, load_bytes(4, from + at, alignment));
    return load(type, copy, llvm::Align(bytes));
  }
  if (type->isVectorTy()) {
    if (alignment.value() >= bytes) return {access(single ? vlds : vldd, from)};
    const bool words = alignment.value() < 8;
    const Vreg low = access(single ? vlds_ul : words ? vldw_ul : vldd_ul, from);
    return {code_.compute(vbisw, low, access(single ? vlds_uh : words ? vldw_uh : vldd_uh, from + bytes))};
  }
  if (single) return {access(flds, from)};
  if (type->isDoubleTy() && alignment.value() >= bytes) return {access(fldd, from)};
  const Vreg value = load_bytes(bytes, from, alignment);
  const bool whole = piece_bytes(bytes, alignment) == bytes && bits_of(type) == 8 * bytes;
  return {whole ? value : code_.canonical(value, bits_of(type))};
}

/// The bits above them are zero, except after a single `ldw`.
Vreg Selector::load_bytes(int bytes, const Location& from, llvm::Align alignment) {
  using enum Opcode;
  const int first = piece_bytes(bytes, alignment);
  const Vreg low = access(first == 1 ? ldbu : first == 2 ? ldhu : first == 4 ? ldw : ldl, from);
  if (first == bytes) return low;
  const Vreg rest = load_bytes(bytes - first, from + first, llvm::commonAlignment(alignment, first));
  const Vreg high = code_.compute_with(sll, rest, 8 * first);
  return code_.compute(bis, code_.zero_extended(low, 8 * first), high);
}

void Selector::store(llvm::Type* type, llvm::ArrayRef<Vreg> value, const Location& to,
                     llvm::Align alignment) {
  using enum Opcode;
  const int bytes = static_cast<int>(layout_.getTypeStoreSize(type));
  const bool single = type->getScalarType()->isFloatTy();
  if (has_members(type)) {
    if (type->isVectorTy() && bits_of(type) % 8 != 0) refuse("a vector of bits in memory is not supported");
    for (const auto& [member, offset] : members_of(type, layout_)) {
      store(member, value, to + offset, llvm::commonAlignment(alignment, offset));
      value = value.drop_front(part_types(member).size());
    }
  } else if (is_wide_integer(type)) {
    for (int at = 0; at < bytes; at += kWordBytes)
      store_bytes(std::min(bytes - at, kWordBytes), value[at / kWordBytes], to + at,
                  llvm::commonAlignment(alignment, at));
  } else if (alignment.value() < 4 && (single || type->isVectorTy())) {
    const Location copy = new_local(bytes, bytes);
    store(type, value, copy, llvm::Align(bytes));
    for (int at = 0; at < bytes; at += 4) store_bytes(4, access(ldw, copy + at), to + at, alignment);
  } else if (type->isVectorTy() && alignment.value() < bytes) {
    const bool words = alignment.value() < 8;
    access(single ? vsts_ul : words ? vstw_ul : vstd_ul, to, value[0]);
    access(single ? vsts_uh : words ? vstw_uh : vstd_uh, to + bytes, value[0]);
  } else if (type->isVectorTy()) {
    access(single ? vsts : vstd, to, value[0]);
  } else if (type->isFloatingPointTy() && alignment.value() >= bytes) {
    access(single ? fsts : fstd, to, value[0]);
  } else {
    store_bytes(bytes, value[0], to, alignment);
  }
}

void Selector::store_bytes(int bytes, Vreg value, const Location& to, llvm::Align alignment) {
  using enum Opcode;
  for (int at = 0; at < bytes;) {
    const int piece = piece_bytes(bytes - at, llvm::commonAlignment(alignment, at));
    access(piece == 1   ? stb
           : piece == 2 ? sth
           : piece == 4 ? stw
                        : stl,
           to + at, at == 0 ? value : code_.compute_with(srl, value, 8 * at));
    at += piece;
  }
}

/// A register holds FP32 as a double, so its bits come only by way of memory.
Parts Selector::reinterpret(llvm::Type* from, llvm::Type* to, const Parts& value) {
  const auto is_plain = [](llvm::Type* type) {
    return !has_members(type) && !type->getScalarType()->isFloatTy();
  };
  if (is_plain(from) && is_plain(to)) {
    if (is_wide_integer(from)) return from_lanes(llvm::FixedVectorType::get(part_types(from)[0], 4), value);
    if (!is_wide_integer(to)) return value;
    Parts words;
    for (int lane = 0; lane < 4; ++lane)
      words.push_back(code_.numbered(Opcode::vextf, value[0], kNoRegister, lane));
    return words;
  }
  if (bits_of(from) == 1 && to->isIntegerTy()) {
    Vreg bits = kZeroRegister;
    for (const Vreg lane : llvm::reverse(value))
      bits = code_.compute(Opcode::bis, code_.compute(Opcode::addl, bits, bits), lane);
    return {code_.canonical(bits, bits_of(to))};
  }
  if (scratch_slot_ == kNone) scratch_slot_ = routine_.new_slot({.alignment = kVectorBytes});
  std::int64_t& bytes = routine_.slots[scratch_slot_].bytes;
  bytes = std::max<std::int64_t>(bytes, layout_.getTypeAllocSize(from));
  const Location scratch{.slot = scratch_slot_, .object = &function_};
  store(from, value, scratch, llvm::Align(kVectorBytes));
  return load(to, scratch, llvm::Align(kVectorBytes));
}

void Selector::select_block_move(llvm::MemIntrinsic& move) {
  constexpr std::uint64_t kMostPieces = 16;
  auto* transfer = llvm::dyn_cast<llvm::MemTransferInst>(&move);
  llvm::Align alignment = move.getDestAlign().valueOrOne();
  if (transfer != nullptr) alignment = std::min(alignment, transfer->getSourceAlign().valueOrOne());
  const auto* length = llvm::dyn_cast<llvm::ConstantInt>(move.getLength());
  const auto* fill = llvm::dyn_cast<llvm::ConstantInt>(move.getArgOperand(1));
  const bool vectors = alignment.value() >= kVectorBytes;
  if (length == nullptr || (transfer == nullptr && fill == nullptr) ||
      length->getZExtValue() > kMostPieces * (vectors ? kVectorBytes : piece_bytes(kWordBytes, alignment))) {
    const char* name = transfer == nullptr                  ? "memset"
                       : llvm::isa<llvm::MemMoveInst>(move) ? "memmove"
                                                            : "memcpy";
    call_library(name, {reg(move.getRawDest()), reg(move.getArgOperand(1)), reg(move.getLength())});
    return;
  }
  const Location to = accessed(move.getRawDest(), move.isVolatile());
  const Location from = transfer != nullptr ? accessed(transfer->getRawSource(), move.isVolatile()) : to;
  std::vector<std::tuple<int, int, Vreg>> pieces;
  for (int at = 0, bytes = static_cast<int>(length->getZExtValue()); at < bytes;) {
    const bool whole = vectors && bytes - at >= kVectorBytes;
    const int piece = whole ? kVectorBytes : piece_bytes(bytes - at, alignment);
    if (transfer != nullptr) {
      pieces.emplace_back(at, piece,
                          whole ? access(Opcode::vldd, from + at) : load_bytes(piece, from + at, alignment));
    } else {
      const auto bits = static_cast<std::int64_t>(fill->getZExtValue() * (UINT64_MAX / UINT8_MAX));
      pieces.emplace_back(at, piece, whole ? code_.splat_constant(bits) : code_.constant(bits));
    }
    at += piece;
  }
  for (const auto& [at, piece, value] : pieces) {
    if (piece == kVectorBytes) {
      access(Opcode::vstd, to + at, value);
    } else {
      store_bytes(piece, value, to + at, alignment);
    }
  }
}

Vreg Selector::select_atomic(llvm::AtomicRMWInst& atomic) {
  const int bits = bits_of(atomic.getType());
  const std::optional<std::int64_t> operand = code_.known(reg(atomic.getValOperand()));
  const Location location = accessed(atomic.getPointerOperand(), true);
  // LLVM writes the addition of 0, which is a read, as an `or`.
  if (operand == 0 &&
      (atomic.getOperation() == llvm::AtomicRMWInst::Add || atomic.getOperation() == llvm::AtomicRMWInst::Or))
    return load(atomic.getType(), location, atomic.getAlign())[0];
  const bool increments = (atomic.getOperation() == llvm::AtomicRMWInst::Add && operand == 1) ||
                          (atomic.getOperation() == llvm::AtomicRMWInst::Sub && operand == -1);
  if (!increments || bits < 32) refuse("a CPE's only atomic operation adds 1 to an int or a long");
  return access(bits == 32 ? Opcode::faaw : Opcode::faal, location);
}

}  // namespace swsim::slave_cc
