// The frame, from $sp upward: outgoing arguments, the slots from the smallest on, and a variadic function's
// register arguments. Where $sp moves, $15 points to the frame. A call preserves only $sp, so a copy of $15
// lies just above the outgoing arguments, and moves with them.
#include <algorithm>
#include <bit>
#include <map>
#include <numeric>

#include "models/base/error.h"
#include "sim/athread/backend/passes.h"

namespace swsim::slave_cc {
namespace {

class FrameWriter {
 public:
  explicit FrameWriter(Routine& routine) : routine_(routine) {}

  void run() {
    find_preserved();
    place_slots();
    for (BasicBlock& block : routine_.blocks) {
      if (&block == &routine_.blocks.front()) enter();
      for (const Operation& operation : block.operations) write(operation);
      block.operations = std::exchange(out_, {});
    }
  }

 private:
  using Kind = Operation::Kind;
  static constexpr auto kBarrier = Operation::Holds::kEverything;

  void find_preserved() {
    const auto note = [&](Vreg reg) {
      const bool preserved = reg == kReturnAddress || (reg >= kFirstPreserved && reg <= kFramePointer);
      if (preserved && !preserved_.contains(reg)) preserved_[reg] = routine_.new_slot({kWordBytes});
    };
    if (routine_.moves_stack) note(kFramePointer);
    for (const BasicBlock& block : routine_.blocks) {
      for (const Operation& operation : block.operations) for_each_write(operation, note);
    }
  }

  void place_slots() {
    const std::vector<FrameSlot>& slots = routine_.slots;
    std::vector<bool> used(slots.size());
    for (const auto& [reg, slot] : preserved_) used[slot] = true;
    for (const BasicBlock& block : routine_.blocks) {
      for (const Operation& operation : block.operations) {
        if (operation.slot != kNone) used[operation.slot] = true;
      }
    }
    std::vector<int> order(slots.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order, {}, [&](int slot) { return slots[slot].bytes; });
    const std::int64_t reserved = routine_.moves_stack
                                      ? aligned_up(routine_.outgoing_bytes + kWordBytes, kVectorBytes)
                                      : routine_.outgoing_bytes;
    std::int64_t end = reserved;
    offsets_.assign(slots.size(), reserved);
    for (const int slot : order) {
      if (!used[slot] || slots[slot].place != FrameSlot::Place::kLocal) continue;
      offsets_[slot] = aligned_up(end, slots[slot].alignment);
      end = offsets_[slot] + slots[slot].bytes;
    }
    routine_.frame_bytes =
        aligned_up(end + (routine_.variadic ? kArgumentRegisters * kWordBytes : 0), kVectorBytes);
    if (routine_.frame_bytes > 1 << 30)
      throw InputError(routine_.place, "the local variables take more than 1 GiB");
    for (const int slot : order) {
      if (slots[slot].place == FrameSlot::Place::kIncoming) offsets_[slot] = routine_.frame_bytes;
    }
  }

  void add(Operation operation) {
    operation.line = line_;
    if (operation.kind == Kind::kReal && instruction_info(operation.op).has('m') &&
        !fits_offset(operation.imm)) {
      const std::int64_t near = static_cast<std::int16_t>(operation.imm);
      add({.op = Opcode::ldih, .d = kScratch, .a = operation.a, .imm = (operation.imm - near) >> 16});
      operation.a = kScratch;
      operation.imm = near;
    }
    out_.push_back(std::move(operation));
  }

  void keep_frame_pointer() {
    add({.op = Opcode::stl,
         .a = kStackPointer,
         .b = kFramePointer,
         .imm = routine_.outgoing_bytes,
         .holds = kBarrier});
  }

  void move_stack(std::int64_t bytes) {
    if (bytes != 0)
      add({.op = Opcode::ldi, .d = kStackPointer, .a = kStackPointer, .imm = bytes, .holds = kBarrier});
  }

  void enter() {
    line_ = routine_.line;
    move_stack(-routine_.frame_bytes);
    for (const auto& [reg, slot] : preserved_)
      add({.op = Opcode::stl,
           .a = kStackPointer,
           .b = reg,
           .imm = offsets_[slot],
           .slot = slot,
           .spill = true});
    if (!routine_.moves_stack) return;
    add({.op = Opcode::mov, .d = kFramePointer, .b = kStackPointer});
    keep_frame_pointer();
  }

  void leave() {
    if (routine_.moves_stack)
      add({.op = Opcode::mov, .d = kStackPointer, .b = kFramePointer, .holds = kBarrier});
    for (const auto& [reg, slot] : preserved_)
      add({.op = Opcode::ldl,
           .d = reg,
           .a = kStackPointer,
           .imm = offsets_[slot],
           .slot = slot,
           .spill = true});
    move_stack(routine_.frame_bytes);
  }

  /// `ldih` and `ldi` add 32 signed bits, and a shift makes room for them.
  void build_constant(Vreg to, std::int64_t value) {
    const auto minus = [](std::int64_t a, std::int64_t b) {
      return static_cast<std::int64_t>(static_cast<std::uint64_t>(a) - b);
    };
    const std::int64_t low = static_cast<std::int16_t>(value);
    const std::int64_t middle = static_cast<std::int16_t>(minus(value, low) >> 16);
    const std::int64_t rest = minus(minus(value, low), middle << 16);
    const int zeros = std::countr_zero<std::uint64_t>(rest);
    Vreg from = kZeroRegister;
    if (rest != 0) {
      build_constant(to, rest >> zeros);
      add({.op = Opcode::sll, .d = to, .a = to, .imm = zeros});
      from = to;
    }
    if (middle != 0) add({.op = Opcode::ldih, .d = to, .a = std::exchange(from, to), .imm = middle});
    if (low != 0 || from != to) add({.op = Opcode::ldi, .d = to, .a = from, .imm = low});
  }

  void write(Operation operation) {
    line_ = operation.line;
    const Vreg to = operation.d;
    switch (operation.kind) {
      case Kind::kCopy:
        if (to == operation.a) return;
        return add(operation.op == Opcode::mov ? Operation{.op = Opcode::mov, .d = to, .b = operation.a}
                                               : Operation{.op = Opcode::vfmov, .d = to, .a = operation.a});
      case Kind::kConstant:
        return build_constant(to, operation.imm);
      case Kind::kSplat:
        build_constant(to, operation.imm);
        return add({.op = Opcode::vshff, .d = to, .a = to, .b = to});
      case Kind::kOwnAddress:
        add({.op = Opcode::ldih,
             .d = to,
             .a = kZeroRegister,
             .text = operation.text,
             .relocation = "tprelhi"});
        return add({.op = Opcode::ldi, .d = to, .a = to, .text = operation.text, .relocation = "tprello"});
      case Kind::kCall:
        add(std::move(operation));
        if (routine_.moves_stack)
          add({.op = Opcode::ldl, .d = kFramePointer, .a = kStackPointer, .imm = routine_.outgoing_bytes});
        return;
      case Kind::kReturn:
        leave();
        return add(std::move(operation));
      case Kind::kAssembly:
        if (routine_.moves_stack && std::ranges::count(operation.writes, kFramePointer) != 0)
          throw InputError(routine_.place,
                           "assembly may not use $15 in a function with alloca or a variable-length array");
        return add(std::move(operation));
      case Kind::kReal:
        if (operation.slot != kNone) {
          operation.imm += offsets_[operation.slot];
          if (routine_.moves_stack && routine_.slots[operation.slot].place != FrameSlot::Place::kDynamic)
            operation.a = kFramePointer;
          if (!fits_offset((operation.imm - INT16_MIN) >> 16))
            throw InputError(routine_.place, "an access lies more than 2 GiB outside its local variable");
        }
        add(std::move(operation));
        if (to == kStackPointer) keep_frame_pointer();
    }
  }

  Routine& routine_;
  std::map<Vreg, int> preserved_;  ///< with their slots
  std::vector<std::int64_t> offsets_;
  std::vector<Operation> out_;
  SourceLine line_;
};

}  // namespace

void lay_out_frame(Routine& routine) {
  FrameWriter(routine).run();
}

}  // namespace swsim::slave_cc
