// A function as the CPE's instructions, first on any number of registers and then on the real ones.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "models/isa/instruction_set.h"

namespace swsim::slave_cc {

/// $0 to $31 by their numbers, and virtual registers above them.
using Vreg = int;
inline constexpr Vreg kNoRegister = -1;
inline constexpr Vreg kFirstArgument = 16;
inline constexpr int kArgumentRegisters = 6;
inline constexpr Vreg kFirstPreserved = 9;
/// The last of those that a callee preserves. Only a function whose $sp moves uses it as a frame pointer.
inline constexpr Vreg kFramePointer = 15;
inline constexpr Vreg kReturnAddress = 26;
inline constexpr Vreg kCallee = 27;
/// Nothing needs the value of $gp, so it is free to reach the far parts of a frame.
inline constexpr Vreg kScratch = 29;
inline constexpr Vreg kStackPointer = 30;
inline constexpr Vreg kZeroRegister = 31;
inline constexpr Vreg kFirstVirtual = 32;
/// $0 to $28 hold values.
inline constexpr int kAllocatable = 29;

inline constexpr int kWordBytes = 8;
inline constexpr int kVectorBytes = 32;
inline constexpr int kNone = -1;

constexpr bool is_virtual(Vreg reg) {
  return reg >= kFirstVirtual;
}

constexpr bool fits_offset(std::int64_t value) {
  return value >= INT16_MIN && value <= INT16_MAX;
}

constexpr bool fits_literal(std::int64_t value) {
  return value >= 0 && value <= UINT8_MAX;
}

constexpr std::int64_t aligned_up(std::int64_t value, std::int64_t alignment) {
  return (value + alignment - 1) / alignment * alignment;
}

struct SourceLine {
  int file = 0;  ///< the number of its `.file`
  int line = 0;

  bool operator==(const SourceLine&) const = default;
};

struct Operation {
  enum class Kind : std::uint8_t {
    kReal,
    kCopy,        ///< d = a
    kConstant,    ///< d = imm
    kSplat,       ///< every 64-bit lane of d = imm
    kOwnAddress,  ///< d = the address of `text`, a variable of this CPE's own
    kCall,        ///< of `text`, or else of the address in kCallee
    kReturn,
    kAssembly,  ///< `text`, in which operand_mark() stands for a register. It is timed as `op`
  };
  /// What may not pass it, besides what shares its registers or its bytes.
  enum class Holds : std::uint8_t { kNothing, kAccesses, kEverything };

  Kind kind = Kind::kReal;
  Opcode op = Opcode::nop;
  /// As in Instruction. Where `imm` stands for b or c, that is kNoRegister.
  Vreg d = kNoRegister;
  Vreg a = kNoRegister;
  Vreg b = kNoRegister;
  Vreg c = kNoRegister;
  std::int64_t imm = 0;
  int slot = kNone;             ///< the address is `imm` bytes into this part of the frame
  int target = kNone;           ///< a branch's block
  std::string text;             ///< of a real instruction: a symbol that stands for `imm`
  const char* relocation = "";  ///< of that symbol
  std::vector<Vreg> reads;      ///< by a call, a return or assembly
  std::vector<Vreg> writes;
  bool writes_early = false;  ///< before it has read everything
  Holds holds = Holds::kNothing;
  const void* object = nullptr;  ///< the variable that it accesses, if that is known
  bool spill = false;            ///< it accesses a slot that no pointer reaches
  SourceLine line;

  bool has_role(Role role) const { return kind == Kind::kReal && instruction_info(op).role == role; }
  bool ends_block() const { return target != kNone || kind == Kind::kReturn; }
  /// Whether it gives the same result anywhere in the function, without touching memory.
  bool is_constant() const;
  bool has_effect() const;
};

/// `visit` gets a reference to each register. $sp and $31 are among them.
template <class AnOperation, class Visit>
void for_each_read(AnOperation& operation, Visit visit) {
  for (auto* reg : {&operation.a, &operation.b, &operation.c}) {
    if (*reg != kNoRegister) visit(*reg);
  }
  for (auto& reg : operation.reads) visit(reg);
}

template <class AnOperation, class Visit>
void for_each_write(AnOperation& operation, Visit visit) {
  if (operation.d != kNoRegister) visit(operation.d);
  for (auto& reg : operation.writes) visit(reg);
}

/// In the text of assembly, kOperandMark and one more character stand for an entry of `writes` or `reads`.
inline constexpr char kOperandMark = '\1';
inline constexpr int kFirstReadMark = 128;
std::string operand_mark(bool written, std::size_t index);

struct BasicBlock {
  /// They end with a return, or with a jump that a branch may precede, or with a call that never returns.
  std::vector<Operation> operations;
  double frequency = 1;     ///< estimated runs for each call of the function
  int dominator = kNone;    ///< the nearest
  int before_loop = kNone;  ///< the block that leads into its innermost loop
};

struct FrameSlot {
  enum class Place : std::uint8_t {
    kLocal,
    kIncoming,  ///< where $sp was at the call
    kDynamic,   ///< what the last move of $sp made room for
  };
  std::int64_t bytes = 0;
  int alignment = kWordBytes;
  Place place = Place::kLocal;
};

struct Routine {
  std::string name;
  std::string place;  ///< for messages
  SourceLine line;
  std::vector<BasicBlock> blocks;  ///< in the order of the text
  /// For each register, whether more than its low 64 bits matter.
  std::vector<bool> wide = std::vector<bool>(kFirstVirtual, true);
  std::vector<FrameSlot> slots;
  std::int64_t outgoing_bytes = 0;  ///< of arguments on the stack
  std::int64_t frame_bytes = 0;
  bool allocated = false;  ///< only real registers are left
  bool variadic = false;
  bool moves_stack = false;

  int registers() const { return static_cast<int>(wide.size()); }
  Vreg new_register(bool is_wide);
  int new_slot(const FrameSlot& slot);
};

}  // namespace swsim::slave_cc
