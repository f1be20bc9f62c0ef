// The calling convention. Arguments of any type go in $16 to $21, and then in 8-byte slots from 0($sp), where
// a vector takes four and is aligned. A structure goes as its 8-byte words. Results come back from $0 on.
#include <fmt/format.h>

#include "sim/athread/backend/selector.h"

namespace swsim::slave_cc {
namespace {

/// Gives out the places of a call's arguments, in order.
class ArgumentPlaces {
 public:
  /// A register, or else kNoRegister and an offset on the stack.
  std::pair<Vreg, std::int64_t> next(bool vector) {
    if (registers_ < kArgumentRegisters) return {kFirstArgument + registers_++, 0};
    const int size = vector ? kVectorBytes : kWordBytes;
    bytes_ = aligned_up(bytes_, size) + size;
    return {kNoRegister, bytes_ - size};
  }

  int registers() const { return registers_; }
  std::int64_t stack_bytes() const { return bytes_; }

 private:
  int registers_ = 0;
  std::int64_t bytes_ = 0;
};

/// clang passes two floats of a structure as a vector.
bool is_packed_word(const llvm::Type* type) {
  return type->isVectorTy() && type->getPrimitiveSizeInBits() == 64;
}

}  // namespace

void Selector::receive_arguments() {
  const int incoming = routine_.new_slot({.place = FrameSlot::Place::kIncoming});
  Parts registers;
  for (int at = 0; at < kArgumentRegisters; ++at)
    registers.push_back(code_.copy_of(kFirstArgument + at, false));
  ArgumentPlaces places;
  const auto receive = [&](const llvm::Type* type) {
    const auto [from, offset] = places.next(type->isVectorTy());
    Vreg value = from != kNoRegister ? registers[from - kFirstArgument]
                                     : access(type->isVectorTy() ? Opcode::vldd : Opcode::ldl,
                                              {.offset = offset, .slot = incoming});
    routine_.wide[value] = type->isVectorTy();
    return type->isIntegerTy() ? code_.canonical(value, bits_of(type)) : value;
  };
  llvm::Type* word = llvm::Type::getInt64Ty(function_.getContext());
  for (llvm::Argument& argument : function_.args()) {
    llvm::Type* type = argument.getType();
    check_type(type);
    if (argument.hasByValAttr()) {
      const std::int64_t bytes =
          aligned_up(layout_.getTypeAllocSize(argument.getParamByValType()), kWordBytes);
      const Location copy = locations_[&argument] =
          new_local(bytes, std::max<std::int64_t>(argument.getParamAlign().valueOrOne().value(), kWordBytes));
      for (std::int64_t at = 0; at < bytes; at += kWordBytes) access(Opcode::stl, copy + at, receive(word));
    } else if (is_packed_word(type)) {
      values_[&argument] = reinterpret(word, type, {receive(word)});
    } else {
      for (const llvm::Type* part : part_types(type)) values_[&argument].push_back(receive(part));
    }
  }
  if (!function_.isVarArg()) return;
  // The remaining registers go just below the arguments on the stack, which makes one array of them all.
  routine_.variadic = true;
  const int unused = kArgumentRegisters - places.registers();
  variadic_arguments_ = {.offset = places.stack_bytes() - kWordBytes * unused, .slot = incoming};
  for (int at = 0; at < unused; ++at)
    access(Opcode::stl, variadic_arguments_ + kWordBytes * at, registers[places.registers() + at]);
}

/// x86-64's va_list, with both its kinds of register marked as used up.
void Selector::start_variadic(llvm::Value* list) {
  constexpr int kIntegersEnd = 48;
  constexpr int kFloatsEnd = 176;
  const Location fields = accessed(list, false);
  access(Opcode::stw, fields, code_.constant(kIntegersEnd));
  access(Opcode::stw, fields + 4, code_.constant(kFloatsEnd));
  access(Opcode::stl, fields + 8, address_of(variadic_arguments_));
}

Parts Selector::select_call(llvm::CallInst& call) {
  if (call.isInlineAsm()) return select_assembly(call);
  if (auto* intrinsic = llvm::dyn_cast<llvm::IntrinsicInst>(&call)) return select_intrinsic(*intrinsic);
  if (call.canReturnTwice()) refuse("setjmp is not supported on a CPE");
  const auto* callee = llvm::dyn_cast<llvm::Function>(call.getCalledOperand()->stripPointerCasts());
  llvm::LLVMContext& context = call.getContext();
  Parts arguments;
  std::vector<bool> vectors;
  for (unsigned at = 0; at < call.arg_size(); ++at) {
    llvm::Value* argument = call.getArgOperand(at);
    llvm::Type* type = argument->getType();
    const bool unnamed = at >= call.getFunctionType()->getNumParams();
    const llvm::Align alignment = call.getParamAlign(at).valueOrOne();
    if (unnamed && (is_native_vector(type) || (call.isByValArgument(at) && alignment.value() > kWordBytes)))
      refuse("a vector cannot be among a function's variable arguments; pass its lanes or its address");
    if (call.isByValArgument(at)) {
      const Location from = accessed(argument, false);
      const auto bytes = static_cast<std::int64_t>(layout_.getTypeAllocSize(call.getParamByValType(at)));
      for (std::int64_t offset = 0; offset < bytes; offset += kWordBytes)
        arguments.push_back(
            load_bytes(std::min<std::int64_t>(bytes - offset, kWordBytes), from + offset, alignment));
    } else if (is_packed_word(type) || (unnamed && type->isFloatTy())) {
      llvm::Type* bits = llvm::Type::getIntNTy(context, type->getPrimitiveSizeInBits());
      arguments.append(reinterpret(type, bits, parts(argument)));
    } else if (call.paramHasAttr(at, llvm::Attribute::SExt)) {
      arguments.push_back(code_.sign_extended(reg(argument), bits_of(type)));
    } else {
      arguments.append(parts(argument));
      for (const llvm::Type* part : part_types(type)) vectors.push_back(part->isVectorTy());
    }
    vectors.resize(arguments.size());
  }
  const auto types = part_types(call.getType());
  if (types.size() > kFirstPreserved) refuse("this function's result does not fit the registers");
  Operation operation;
  if (callee != nullptr) {
    operation.text = names_.name_of(*callee);
  } else {
    operation.reads = {reg(call.getCalledOperand())};
  }
  for (Vreg part = 0; part < std::ssize(types); ++part) operation.writes.push_back(part);
  pass(std::move(operation), arguments, vectors);
  Parts result;
  for (Vreg part = 0; part < std::ssize(types); ++part)
    result.push_back(code_.copy_of(part, types[part]->isVectorTy()));
  for (auto [part, type] : llvm::zip(result, types)) {
    if (type->isIntegerTy()) part = code_.canonical(part, bits_of(type));
  }
  return result;
}

/// An indirect `call` comes with its target in `reads`.
void Selector::pass(Operation call, const Parts& arguments, const std::vector<bool>& vectors) {
  ArgumentPlaces places;
  std::vector<std::tuple<Vreg, Vreg, bool>> copies;
  if (call.text.empty()) copies.emplace_back(kCallee, call.reads[0], false);
  for (std::size_t at = 0; at < arguments.size(); ++at) {
    const auto [to, offset] = places.next(vectors[at]);
    if (to != kNoRegister) {
      copies.emplace_back(to, arguments[at], vectors[at]);
    } else {
      access(vectors[at] ? Opcode::vstd : Opcode::stl, {.offset = offset}, arguments[at]);
    }
  }
  routine_.outgoing_bytes = std::max(routine_.outgoing_bytes, places.stack_bytes());
  call.reads.clear();
  for (const auto& [to, from, vector] : copies) {
    code_.copy(to, from, vector);
    call.reads.push_back(to);
  }
  call.kind = Operation::Kind::kCall;
  call.holds = Operation::Holds::kEverything;
  call.writes.push_back(kReturnAddress);
  code_.append(std::move(call));
}

Vreg Selector::call_library(const std::string& name, const Parts& arguments) {
  pass({.text = names_.library_function(name), .writes = {0}}, arguments,
       std::vector<bool>(arguments.size()));
  return code_.copy_of(0, false);
}

void Selector::select_return(llvm::ReturnInst& instruction) {
  Operation operation{.kind = Operation::Kind::kReturn};
  if (llvm::Value* value = instruction.getReturnValue()) {
    Parts result = parts(value);
    if (result.size() > kFirstPreserved) refuse("this function's result does not fit the registers");
    if (function_.hasRetAttribute(llvm::Attribute::SExt))
      result[0] = code_.sign_extended(result[0], bits_of(value->getType()));
    for (Vreg part = 0; part < std::ssize(result); ++part) {
      code_.copy(part, result[part], is_native_vector(part_types(value->getType())[part]));
      operation.reads.push_back(part);
    }
  }
  code_.append(std::move(operation));
}

}  // namespace swsim::slave_cc
