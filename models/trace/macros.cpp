#include "models/trace/macros.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "models/base/error.h"
#include "models/trace/emitter.h"
#include "models/trace/opcodes.h"
#include "models/trace/validate.h"

namespace swsim {
namespace {

constexpr Reg kScratch0 = kPositionRegisters + 3;
constexpr Reg kScratch1 = kScratch0 + 1;
constexpr Reg kScratch2 = kScratch0 + 2;
constexpr Reg kScratchBase = kScratch0 + 3;
constexpr Reg kFirstLimit = kScratch0 + 4;  ///< the rest keep the counts of loops that overwrite theirs

/// The macros that are one real instruction with the same operands, as long as B is a register or a literal.
Opcode twin_of(Opcode macro) {
  using enum Opcode;
  static constexpr std::pair<Opcode, Opcode> kTwins[] = {{kAdd, addl},
                                                         {kSub, subl},
                                                         {kMul, mull},
                                                         {kAnd, and_},
                                                         {kOr, bis},
                                                         {kXor, xor_},
                                                         {kShl, sll},
                                                         {kShr, sra},
                                                         {kSlt, cmplt},
                                                         {kSeq, cmpeq},
                                                         {kSel, selne},
                                                         {kNop, nop},
                                                         {kVAdd, vaddd},
                                                         {kVSub, vsubd},
                                                         {kVMul, vmuld},
                                                         {kVFma, vmad},
                                                         {kVFnma, vnmad},
                                                         {kVDiv, vdivd},
                                                         {kVSqrt, vsqrtd},
                                                         {kVSelEq, vseleq},
                                                         {kVSelLt, vsellt},
                                                         {kVAnd, vandw},
                                                         {kVOr, vbisw},
                                                         {kVXor, vxorw},
                                                         {kVAddInt, vaddl},
                                                         {kVRoundF32, vsubs},
                                                         {kVCmpEq, vfcmpeq},
                                                         {kVCmpLt, vfcmplt},
                                                         {kVCmpLe, vfcmple},
                                                         {kBranchZero, beq},
                                                         {kBranchNotZero, bne},
                                                         {kBranchNegative, blt},
                                                         {kBranchNotNegative, bge},
                                                         {kJump, br}};
  const auto* found = std::ranges::find(kTwins, macro, &std::pair<Opcode, Opcode>::first);
  if (found == std::end(kTwins))
    throw std::logic_error(fmt::format("the macro '{}' has no expansion", info_of(macro).name));
  return found->second;
}

class Expander {
  using enum Opcode;

 public:
  Expander(const Config& config, const Program& program, const Kernel& kernel)
      : config_(config), program_(program), kernel_(kernel), lanes_(config.cpe.vector_lanes), out_(config) {}

  MachineCode run() {
    MachineCode result;
    std::vector<std::int64_t> starts;
    starts.reserve(kernel_.code.size() + 1);
    for (at_ = 0; at_ < kernel_.code.size(); ++at_) {
      starts.push_back(out_.here());
      const Instruction& instruction = kernel_.code[at_];
      is_macro(instruction.op) ? expand(normalised(instruction)) : copy(normalised(instruction));
      result.sources.resize(out_.here(), static_cast<int>(at_));
    }
    starts.push_back(out_.here());
    result.code = out_.take();
    for (std::size_t at = 0; at < result.code.size(); ++at) {
      Instruction& real = result.code[at];
      const Instruction& source = kernel_.code[result.sources[at]];
      real.line = source.line;
      if (is_branch(source.op)) real.imm = starts[source.imm];
      if (source.op == kArg) real.imm = 8 * source.imm;
    }
    return result;
  }

 private:
  struct OpenLoop {
    Instruction macro;
    std::int64_t skip = -1;  ///< the branch round it
    std::int64_t head = 0;
  };

  [[noreturn]] void refuse(const std::string& cause) const {
    throw InputError(place_of(program_, kernel_, at_), cause);
  }

  void copy(const Instruction& in) {
    if (is_real(in.op)) {
      if (const std::string misfit = out_.ranges().misfit(in); !misfit.empty()) refuse(misfit);
      if (!config_.cpe.has(in.op))
        refuse(fmt::format("this chip has no '{}'; `swsim config` lists the keys that add instructions",
                           instruction_info(in.op).mnemonic));
    }
    out_.emit(in);
  }

  void expand(const Instruction& in) {
    if (in.op >= kLoad && in.op <= kGlobalVStoreLane) return access(in);
    if (in.op >= kVInsert && in.op <= kVShuffle && (in.imm < 0 || in.imm >= lanes_))
      refuse(fmt::format("there is no lane {}: the kernel has {}, by its own lanes or cpe.vector_lanes",
                         in.imm, lanes_));
    if (uses_bus(in.op)) return bus(in);
    if (is_request(in.op)) return request(in);
    const int lane = static_cast<int>(in.imm);
    // clang-format off
    switch (in.op) {
      case kLi: return out_.constant(in.d, in.imm);
      case kGroup: return out_.move(in.d, kGroupRegister);
      case kRow: return out_.read_control(in.d, kRowCsr);
      case kColumn: return out_.read_control(in.d, kColumnCsr);
      case kArg: return out_.load(ldl, in.d, kArgumentsRegister, 0);
      case kVCmpEq: case kVCmpLt: case kVCmpLe: return compare(in);
      case kVShl: case kVShr: return shift_lanes(in);
      case kVInsert: return out_.insert(in.d, in.b, in.a, lane);
      case kVExtract: return out_.shuffle(in.d, in.a, [&](int) { return lane; });
      case kVShuffle: return out_.shuffle(in.d, in.a, [&](int i) { return i ^ lane; });
      case kIntToVec: out_.op(fcvtld, kScratch0, in.a); return splat(in.d, kScratch0);
      case kVecToInt: return out_.opi(fcvtdlr, in.d, in.a, kTowardZero);
      case kDmaWait: return wait(in);
      case kLoop: return begin_loop(in);
      case kNext: return end_loop();
      default: return plain(in);
    }
    // clang-format on
  }

  void plain(const Instruction& in) {
    const Opcode real = twin_of(in.op);
    if (in.b != kImmediate) return out_.op(real, in.d, in.a, in.b, in.c);
    const std::int64_t value = in.op == kShl || in.op == kShr ? in.imm & 63 : in.imm;
    if (OperandRanges::fits_literal(value) && in.op != kSel) return out_.opi(real, in.d, in.a, value);
    if (in.op == kAdd) return out_.add(in.d, in.a, value, kScratch0);
    if (in.op == kSub && value != INT64_MIN) return out_.add(in.d, in.a, -value, kScratch0);
    out_.constant(kScratch0, value);
    out_.op(real, in.d, in.a, kScratch0, in.c);
  }

  void splat(Reg d, Reg a) {
    out_.shuffle(d, a, [](int) { return 0; });
  }

  /// The bits of 2.0, less a 1024th of them, are those of 1.0.
  void compare(const Instruction& in) {
    out_.op(twin_of(in.op), kScratch0, in.a, in.b);
    out_.opi(vsrlw, kScratch1, kScratch0, 10);
    out_.op(vsubw, in.d, kScratch0, kScratch1);
  }

  /// The whole vector shifts, and a mask removes what crossed from lane to lane.
  void shift_lanes(const Instruction& in) {
    const bool left = in.op == kVShl;
    out_.constant(kScratch1, static_cast<std::int64_t>(left ? UINT64_MAX << in.imm : UINT64_MAX >> in.imm));
    splat(kScratch1, kScratch1);
    out_.opi(left ? sllow : srlow, kScratch0, in.a, in.imm);
    out_.op(vandw, in.d, kScratch0, kScratch1);
  }

  /// A base and an offset that reach `bytes` from base + offset on.
  std::pair<Reg, std::int64_t> reach(Reg base, std::int64_t offset, Bytes bytes = 0) {
    const OperandRanges& ranges = out_.ranges();
    if (ranges.fits_offset(offset) && ranges.fits_offset(offset + bytes)) return {base, offset};
    const std::int64_t low = static_cast<std::int16_t>(offset);
    const std::int64_t rest = ranges.fits_offset(low + bytes) ? low : 0;
    out_.add(kScratchBase, base, static_cast<std::int64_t>(static_cast<std::uint64_t>(offset) - rest));
    return {kScratchBase, rest};
  }

  void access(const Instruction& in) {
    const Space space = is_direct_access(in.op) ? Space::kMemory : Space::kLdm;
    const bool stores = info_of(in.op).has('b');
    const bool integer = info_of(in.op).suffix == Suffix::kInteger;
    const bool one = integer || in.op == kVLoadSplat || in.op == kVStoreLane || in.op == kGlobalVLoadSplat ||
                     in.op == kGlobalVStoreLane;
    const bool aligned = in.op == kVLoad || in.op == kVStore;
    const Bytes element = bytes_of(in.type);
    const Bytes vector = lanes_ * element;
    const auto place = reach(in.a, in.imm, one ? 0 : vector);
    const auto move = [&](Opcode as_8_bytes, Opcode as_4_bytes, Reg reg, Bytes further = 0) {
      const Opcode op = element == 8 ? as_8_bytes : as_4_bytes;
      stores ? out_.store(op, reg, place.first, place.second + further, space)
             : out_.load(op, reg, place.first, place.second + further, space);
    };
    if (integer) return stores ? move(stl, stw, in.b) : move(ldl, ldw, in.d);
    if (in.type == Element::kI64 || in.type == Element::kI32) {
      // Only scalars convert between integers and doubles.
      for (int lane = 0; lane < (one ? 1 : lanes_); ++lane) {
        if (stores) {
          lane_to_integer(in.b, lane, in.type);
          move(stl, stw, kScratch0, lane * element);
        } else {
          move(ldl, ldw, kScratch0, lane * element);
          out_.op(fcvtld, kScratch0, kScratch0);
          if (!one)
            out_.insert(lane == lanes_ - 1 ? in.d : kScratch1, kScratch0, lane == 0 ? kZero : kScratch1,
                        lane);
        }
      }
      if (one && !stores) splat(in.d, kScratch0);
    } else if (one) {
      stores ? move(fstd, fsts, in.b) : move(ldde, ldse, in.d);
    } else if (aligned) {
      stores ? move(vstd, vsts, in.b) : move(vldd, vlds, in.d);
    } else if (stores) {
      move(vstd_ul, vsts_ul, in.b);
      move(vstd_uh, vsts_uh, in.b, vector);
    } else {
      move(vldd_ul, vlds_ul, kScratch0);
      move(vldd_uh, vlds_uh, kScratch1, vector);
      out_.op(vbisw, in.d, kScratch0, kScratch1);
    }
  }

  /// Into kScratch0, truncated and saturated.
  void lane_to_integer(Reg vector, int lane, Element type) {
    if (lane != 0) out_.opi(vextf, kScratch0, vector, lane);
    out_.opi(fcvtdlr, kScratch0, lane != 0 ? kScratch0 : vector, kTowardZero);
    if (type == Element::kI64) return;
    for (const std::int64_t limit : {std::int64_t{INT32_MIN}, std::int64_t{INT32_MAX}}) {
      out_.constant(kScratch1, limit);
      out_.op(cmplt, kScratch2, limit < 0 ? kScratch0 : kScratch1, limit < 0 ? kScratch1 : kScratch0);
      out_.op(selne, kScratch0, kScratch2, kScratch1, kScratch0);
    }
  }

  void bus(const Instruction& in) {
    const bool row = in.bus == Bus::kRow;
    if (in.op == kBroadcast) return out_.broadcast(in.bus, in.a);
    if (in.op == kGet) return out_.get(in.bus, in.d);
    if (in.op == kBarrier) return out_.barrier(in.bus, kScratch0);
    if (in.op == kPut) {
      Instruction put{.op = row ? putr : putc, .a = in.a, .b = in.b, .imm = in.imm, .format1 = true};
      if (!OperandRanges::fits_literal(in.imm)) out_.constant(put.b = kScratch0, std::exchange(put.imm, 0));
      return out_.emit(put);
    }
    const auto [base, offset] = reach(in.a, in.imm);
    // What is sent must pass through a register.
    const Reg d = in.d == kZero ? kScratch0 : in.d;
    out_.load(in.op == kLoadBroadcast ? (row ? vldr : vldc) : (row ? ldder : lddec), d, base, offset);
  }

  void request(const Instruction& in) {
    const bool fixed_reply = in.c == kZero && in.imm >= 0 && in.imm < config_.cpe.ldm_window();
    out_.descriptor(kScratch1,
                    {.direction = in.op == kDmaPut ? DmaDescriptor::kPut : DmaDescriptor::kGet,
                     .mode = in.op == kDmaBroadcast ? DmaDescriptor::kBroadcast : DmaDescriptor::kOneCpe,
                     .reply = fixed_reply ? in.imm : 0},
                    kScratch0, in.dma);
    if (!fixed_reply) {
      out_.add(kScratchBase, in.c, in.imm);
      out_.opi(vextf, kScratch0, kScratch1, 1);
      out_.op(addl, kScratch0, kScratch0, kScratchBase);
      out_.insert(kScratch1, kScratch0, kScratch1, 1);
    }
    out_.emit({.op = dma, .a = kScratch1, .b = in.b, .c = in.a, .dma = in.dma, .format1 = true});
  }

  void wait(const Instruction& in) {
    const auto [base, offset] = reach(in.c, in.imm);
    const std::int64_t poll = out_.here();
    out_.load(ldl, kScratch0, base, offset, Space::kLdm);
    if (in.a != kZero) out_.op(cmplt, kScratch0, kScratch0, in.a);
    out_.branch(in.a != kZero ? bne : blt, kScratch0, poll);
  }

  /// Whether the loop that begins here writes `reg`.
  bool loop_writes(Reg reg) const {
    int depth = 0;
    for (std::size_t at = at_; at == at_ || depth > 0; ++at) {
      const Instruction in = normalised(kernel_.code[at]);
      if (in.d == reg) return true;
      depth += in.op == kLoop ? 1 : in.op == kNext ? -1 : 0;
    }
    return false;
  }

  void begin_loop(Instruction in) {
    if (in.b != kImmediate && in.b != kZero && loop_writes(in.b)) {
      if (next_limit_ == kAllRegisters) {
        refuse(fmt::format("at most {} loops that overwrite their count's register may nest",
                           kAllRegisters - kFirstLimit));
      }
      out_.move(next_limit_, in.b);
      in.b = next_limit_++;
    }
    OpenLoop loop{in};
    out_.constant(in.d, 0);
    if (in.b != kImmediate || in.imm <= 0) {
      loop.skip = out_.here();
      in.b == kImmediate ? out_.branch(br, kZero, 0) : out_.branch(ble, in.b, 0);
    }
    out_.emit({.op = kLoopNote, .a = in.d, .b = in.b, .imm = in.imm, .steady = in.steady, .step = 1});
    loop.head = out_.here();
    open_.push_back(loop);
  }

  void end_loop() {
    const OpenLoop loop = open_.back();
    open_.pop_back();
    const Instruction& in = loop.macro;
    if (in.b == kImmediate) {
      out_.add(kScratch0, in.d, 1 - std::max<std::int64_t>(in.imm, 1));
      out_.opi(addl, in.d, in.d, 1);
    } else {
      out_.opi(addl, in.d, in.d, 1);
      out_.op(cmplt, kScratch0, in.d, in.b);
      if (in.b >= kFirstLimit) --next_limit_;
    }
    out_.branch(bne, kScratch0, loop.head);
    out_.emit({.op = kEndNote});
    if (loop.skip >= 0) out_.land(loop.skip);
  }

  const Config& config_;
  const Program& program_;
  const Kernel& kernel_;
  int lanes_;
  Emitter out_;
  std::size_t at_ = 0;
  std::vector<OpenLoop> open_;
  Reg next_limit_ = kFirstLimit;
};

}  // namespace

MachineCode expand_macros(const Config& config, const Program& program, const Kernel& kernel) {
  Config seen = config;
  if (kernel.lanes > 0) seen.cpe.vector_lanes = kernel.lanes;
  MachineCode machine = Expander(seen, program, kernel).run();
  machine.lanes = seen.cpe.vector_lanes;
  return machine;
}

}  // namespace swsim
