// Chooses the CPE's instructions for a function of LLVM IR. Each IR instruction gets its own code, even if
// its users fold it into theirs; what is then unused goes afterwards.
#pragma once

#include <llvm/ADT/SmallVector.h>
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/IntrinsicInst.h>

#include <unordered_map>

#include "sim/athread/backend/builder.h"
#include "sim/athread/backend/symbols.h"

namespace swsim::slave_cc {

/// The registers of a value. A scalar or one of simd.h's vectors has one. Any other vector has one for each
/// lane, a wide integer one for each word, and a structure those of its members.
using Parts = llvm::SmallVector<Vreg, 4>;

/// Whether the type is a vector that one register holds.
bool is_native_vector(const llvm::Type* type);
bool is_wide_integer(const llvm::Type* type);
/// Whether it does more than move a vector whose lanes are such integers.
bool works_on_wide_lanes(const llvm::Instruction& instruction);
/// The types of a value's parts.
llvm::SmallVector<llvm::Type*, 4> part_types(llvm::Type* type);
/// Of an integer or a pointer, or of each lane of a vector of them.
int bits_of(const llvm::Type* type);

class Selector {
 public:
  Selector(llvm::Function& function, ModuleNames& names);
  /// Throws InputError for what a CPE cannot do.
  Routine run();

 private:
  /// How a register compares with zero. Flipping the lowest bit negates it.
  enum Test : std::uint8_t { kIsZero, kNotZero, kNegative, kNotNegative, kNotPositive, kPositive };
  struct Condition {
    Vreg reg;
    Test test = kNotZero;
    bool boolean = false;  ///< the register is 0 or 1

    Condition operator!() const { return {reg, static_cast<Test>(test ^ 1), boolean}; }
  };
  struct Location {
    Vreg base = kStackPointer;
    std::int64_t offset = 0;
    int slot = kNone;
    const void* object = nullptr;
    bool is_volatile = false;

    Location operator+(std::int64_t bytes) const { return {base, offset + bytes, slot, object, is_volatile}; }
  };

  // select.cpp
  void lay_out_blocks();
  void select(llvm::Instruction& instruction);
  Parts result_of(llvm::Instruction& instruction);
  void select_branch(llvm::BranchInst& branch);
  Parts member(llvm::Instruction& instruction, llvm::ArrayRef<unsigned> indices);
  const Parts& phi_inputs(const llvm::PHINode& phi);
  Parts parts(llvm::Value* value);
  Vreg reg(llvm::Value* value) { return parts(value)[0]; }
  Parts constant_parts(llvm::Constant* constant);
  void check_type(llvm::Type* type) const;
  std::string place() const;
  [[noreturn]] void refuse(const std::string& cause) const;

  // select_scalar.cpp
  Vreg scalar_result(llvm::Instruction& instruction, const Parts& sources);
  Vreg integer_operation(unsigned opcode, int bits, Vreg a, Vreg b);
  Vreg divide(bool is_signed, int bits, Vreg a, Vreg b);
  Vreg divide_by_constant(bool is_signed, int bits, Vreg a, std::int64_t divisor);
  Vreg signed_high_product(Vreg a, Vreg b);
  Vreg floating_operation(unsigned opcode, llvm::Type* type, Vreg a, Vreg b);
  std::optional<Vreg> fused(llvm::Instruction& instruction);
  Vreg convert(unsigned opcode, llvm::Type* from, llvm::Type* to, Vreg value);
  Condition compare(llvm::CmpInst::Predicate predicate, llvm::Type* type, Vreg a, Vreg b);
  Condition compare_floating(llvm::CmpInst::Predicate predicate, Vreg a, Vreg b);
  Condition condition_of(llvm::Value* value);
  Vreg boolean_of(Condition condition);
  Vreg choose(Condition condition, Vreg yes, Vreg no);

  // select_vector.cpp
  Parts lane_by_lane(llvm::Instruction& instruction);
  std::optional<Vreg> whole_vector_result(llvm::Instruction& instruction);
  Parts lanes_of(llvm::Value* value);
  Parts from_lanes(llvm::Type* type, const Parts& lanes);
  Vreg splat(llvm::Type* type, Vreg scalar);
  Vreg vector_constant(llvm::Constant* constant);
  Parts insert_lane(llvm::InsertElementInst& insert);
  Vreg extract_lane(llvm::ExtractElementInst& extract);
  Parts shuffle(llvm::ShuffleVectorInst& shuffle);
  Parts select_whole(llvm::SelectInst& select);

  // select_wide.cpp
  Parts wide_result(llvm::Instruction& instruction);
  Parts wide_arithmetic(unsigned opcode, const Parts& a, const Parts& b);
  Parts wide_lane_result(llvm::Instruction& instruction);

  // select_memory.cpp
  void reserve(llvm::AllocaInst& variable);
  Location new_local(std::int64_t bytes, std::int64_t alignment);
  Location location_of(llvm::Value* pointer);
  Location accessed(llvm::Value* pointer, bool is_volatile);
  Location element_location(llvm::GetElementPtrInst& element);
  Vreg address_of(const Location& location);
  Vreg access(Opcode op, Location location, Vreg stored = kNoRegister);
  Parts select_load(llvm::LoadInst& instruction);
  Parts load(llvm::Type* type, const Location& from, llvm::Align alignment);
  void store(llvm::Type* type, llvm::ArrayRef<Vreg> value, const Location& to, llvm::Align alignment);
  Vreg load_bytes(int bytes, const Location& from, llvm::Align alignment);
  void store_bytes(int bytes, Vreg value, const Location& to, llvm::Align alignment);
  Parts reinterpret(llvm::Type* from, llvm::Type* to, const Parts& value);
  void select_block_move(llvm::MemIntrinsic& move);
  Vreg select_atomic(llvm::AtomicRMWInst& atomic);

  // select_call.cpp
  void receive_arguments();
  Parts select_call(llvm::CallInst& call);
  void pass(Operation call, const Parts& arguments, const std::vector<bool>& vectors);
  Vreg call_library(const std::string& name, const Parts& arguments);
  void select_return(llvm::ReturnInst& instruction);
  void start_variadic(llvm::Value* list);

  // select_intrinsic.cpp
  Parts select_intrinsic(llvm::IntrinsicInst& call);
  Vreg scalar_intrinsic(llvm::IntrinsicInst& call, const Parts& sources);
  Vreg bit_intrinsic(llvm::Intrinsic::ID id, int bits, const Parts& sources);
  Parts with_overflow(llvm::BinaryOpIntrinsic& call, Vreg a, Vreg b);

  // select_assembly.cpp
  Parts select_assembly(llvm::CallInst& call);

  llvm::Function& function_;
  const llvm::DataLayout& layout_;
  ModuleNames& names_;
  llvm::DominatorTree dominators_;
  llvm::LoopInfo loops_;
  Routine routine_;
  RoutineBuilder code_{routine_};
  const llvm::Instruction* current_ = nullptr;
  std::vector<llvm::BasicBlock*> order_;
  std::unordered_map<const llvm::BasicBlock*, int> numbers_;
  std::unordered_map<const llvm::Value*, Parts> values_;
  std::unordered_map<const llvm::Value*, Parts> phi_inputs_;
  std::unordered_map<const llvm::Value*, Location> locations_;
  std::unordered_map<const llvm::Value*, Condition> conditions_;
  std::unordered_map<Vreg, Vreg> splats_;  ///< of scalars that were also loaded into every lane
  Location variadic_arguments_;
  int scratch_slot_ = kNone;
};

}  // namespace swsim::slave_cc
