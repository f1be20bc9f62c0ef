// The CPE's instruction set, described once. The assembler, the listing, the interpreter and the compiler's
// scheduler all read these tables. docs/instructions.md gives their sources.
#pragma once

// clang-format off

/// UNIT(name, its statistic, pipe, its member of Latencies, what it counts). A unit is a class of instructions
/// that issue alike, and are counted together.
#define SWSIM_UNITS(UNIT) \
  UNIT(kInteger,       "integer",        kEither, integer,        "Scalar integer adds, compares, shifts and logic") \
  UNIT(kMultiply,      "multiply",       kP0,     multiply,       "Integer multiplies") \
  UNIT(kFloating,      "floating",       kP0,     fma,            "Floating adds, multiplies and FMAs") \
  UNIT(kCompare,       "compare",        kP0,     compare,        "Floating compares") \
  UNIT(kSelect,        "select",         kP0,     select,         "Floating selects and changes of sign") \
  UNIT(kConvert,       "convert",        kP0,     convert,        "Conversions") \
  UNIT(kVectorInteger, "vector_integer", kP0,     vector_integer, "Vector integer work and moves between lanes") \
  UNIT(kDivide,        "divide",         kP0,     divide,         "Divides and square roots") \
  UNIT(kOptional,      "optional",       kP0,     fma,            "Instructions that the SW26010 lacks") \
  UNIT(kLoad,          "load",           kP1,     load,           "Loads, with or without a broadcast") \
  UNIT(kStore,         "store",          kP1,     integer,        "Stores") \
  UNIT(kBus,           "bus",            kP1,     get,            "Puts and gets") \
  UNIT(kDma,           "dma",            kP1,     integer,        "DMA requests") \
  UNIT(kBranch,        "branch",         kP1,     integer,        "Branches, calls and returns") \
  UNIT(kSystem,        "system",         kP1,     integer,        "Barriers, fences, atomics and control registers")

/// OPTION(mnemonic, name, what it is): an instruction of the unit kOptional. It gets the
/// parameters cpe.NAME_instruction, which is false on the SW26010, and cpe.NAME_latency; configs/ gives both.
#define SWSIM_OPTIONS(OPTION) \
  OPTION(vexpd, "exp", "e to the power of each lane")

/// X(mnemonic, operands, unit, form, meaning). InstructionInfo explains the operand letters. By form:
///   Scalar  the meaning is lane 0 of the result; the other lanes stay
///   Vector  it is lane i of the result, for every lane
///   Branch  it says whether the branch is taken
///   Access  it describes a load or a store
///   Other   it names what the core does
/// A meaning sees lane i of the sources as the integers a, b and c and as the doubles x, y and z; whole
/// sources as va and vb, of `lanes` lanes; and the last operand before d, a number or lane 0, as n.
/// meaning.h has its helpers. Only a chip with cpe.half_loads has the accesses to kHalf and kBrain.
#define SWSIM_INSTRUCTIONS(X) \
  X(addl,    "aBd",  kInteger,  Scalar, u(a) + u(b)) \
  X(addw,    "aBd",  kInteger,  Scalar, word(u(a) + u(b))) \
  X(subl,    "aBd",  kInteger,  Scalar, u(a) - u(b)) \
  X(subw,    "aBd",  kInteger,  Scalar, word(u(a) - u(b))) \
  X(and_,    "aBd",  kInteger,  Scalar, (a & b)) \
  X(or_,     "aBd",  kInteger,  Scalar, a | b) \
  X(bis,     "aBd",  kInteger,  Scalar, a | b) \
  X(xor_,    "aBd",  kInteger,  Scalar, a ^ b) \
  X(andnot,  "aBd",  kInteger,  Scalar, (a & ~b)) \
  X(ornot,   "aBd",  kInteger,  Scalar, a | ~b) \
  X(sll,     "aBd",  kInteger,  Scalar, u(a) << (b & 63)) \
  X(srl,     "aBd",  kInteger,  Scalar, u(a) >> (b & 63)) \
  X(sra,     "aBd",  kInteger,  Scalar, a >> (b & 63)) \
  X(s4addl,  "aBd",  kInteger,  Scalar, 4 * u(a) + u(b)) \
  X(s8addl,  "aBd",  kInteger,  Scalar, 8 * u(a) + u(b)) \
  X(s4subl,  "aBd",  kInteger,  Scalar, 4 * u(a) - u(b)) \
  X(s8subl,  "aBd",  kInteger,  Scalar, 8 * u(a) - u(b)) \
  X(cmpeq,   "aBd",  kInteger,  Scalar, a == b) \
  X(cmplt,   "aBd",  kInteger,  Scalar, a < b) \
  X(cmple,   "aBd",  kInteger,  Scalar, a <= b) \
  X(cmpult,  "aBd",  kInteger,  Scalar, u(a) < u(b)) \
  X(cmpule,  "aBd",  kInteger,  Scalar, u(a) <= u(b)) \
  X(seleq,   "aBcd", kInteger,  Scalar, a == 0 ? b : c) \
  X(selne,   "aBcd", kInteger,  Scalar, a != 0 ? b : c) \
  X(sellt,   "aBcd", kInteger,  Scalar, a < 0 ? b : c) \
  X(selle,   "aBcd", kInteger,  Scalar, a <= 0 ? b : c) \
  X(selgt,   "aBcd", kInteger,  Scalar, a > 0 ? b : c) \
  X(selge,   "aBcd", kInteger,  Scalar, a >= 0 ? b : c) \
  X(zap,     "aBd",  kInteger,  Scalar, u(a) & ~byte_mask(b)) \
  X(zapnot,  "aBd",  kInteger,  Scalar, u(a) & byte_mask(b)) \
  X(sextb,   "ad",   kInteger,  Scalar, static_cast<std::int8_t>(a)) \
  X(sexth,   "ad",   kInteger,  Scalar, static_cast<std::int16_t>(a)) \
  X(sextw,   "ad",   kInteger,  Scalar, word(a)) \
  X(ctpop,   "ad",   kInteger,  Scalar, std::popcount(u(a))) \
  X(mov,     "Bd",   kInteger,  Scalar, b) \
  X(ldi,     "dm",   kInteger,  Scalar, u(a) + u(n)) \
  X(ldih,    "dm",   kInteger,  Scalar, u(a) + (u(n) << 16)) \
  X(nop,     "",     kInteger,  Scalar, 0) \
  X(mull,    "aBd",  kMultiply, Scalar, u(a) * u(b)) \
  X(mulw,    "aBd",  kMultiply, Scalar, word(u(a) * u(b))) \
  X(umulh,   "aBd",  kMultiply, Scalar, high_product(a, b)) \
  X(divw,    "abd",  kDivide,   Scalar, word(b) == 0 ? 0 : word(word(a) / word(b))) \
  \
  X(faddd,   "abd",  kFloating, Scalar, x + y) \
  X(fadds,   "abd",  kFloating, Scalar, single(x + y)) \
  X(fsubd,   "abd",  kFloating, Scalar, x - y) \
  X(fsubs,   "abd",  kFloating, Scalar, single(x - y)) \
  X(fmuld,   "abd",  kFloating, Scalar, (x * y)) \
  X(fmuls,   "abd",  kFloating, Scalar, single(x * y)) \
  X(fmad,    "abcd", kFloating, Scalar, std::fma(x, y, z)) \
  X(fmas,    "abcd", kFloating, Scalar, single_fma(x, y, z)) \
  X(fmsd,    "abcd", kFloating, Scalar, std::fma(x, y, -z)) \
  X(fnmad,   "abcd", kFloating, Scalar, std::fma(-x, y, z)) \
  X(fnmsd,   "abcd", kFloating, Scalar, std::fma(-x, y, -z)) \
  X(fdivd,   "abd",  kDivide,   Scalar, x / y) \
  X(fdivs,   "abd",  kDivide,   Scalar, single(x / y)) \
  X(fsqrtd,  "ad",   kDivide,   Scalar, std::sqrt(x)) \
  X(fsqrts,  "ad",   kDivide,   Scalar, single(std::sqrt(x))) \
  X(fcmpeq,  "abd",  kCompare,  Scalar, x == y ? 2.0 : 0.0) \
  X(fcmplt,  "abd",  kCompare,  Scalar, x < y ? 2.0 : 0.0) \
  X(fcmple,  "abd",  kCompare,  Scalar, x <= y ? 2.0 : 0.0) \
  X(fseleq,  "abcd", kSelect,   Scalar, x == 0 ? b : c) \
  X(fsellt,  "abcd", kSelect,   Scalar, x < 0 ? b : c) \
  X(fselle,  "abcd", kSelect,   Scalar, x <= 0 ? b : c) \
  X(fcpys,   "abd",  kSelect,   Scalar, std::copysign(y, x)) \
  X(fabs,    "ad",   kSelect,   Scalar, std::fabs(x)) \
  X(fcvtld,  "ad",   kConvert,  Scalar, static_cast<double>(a)) \
  X(fcvtdlr, "aid",  kConvert,  Scalar, to_integer(x, n)) \
  X(fcvtds,  "ad",   kConvert,  Scalar, single(x)) \
  \
  X(vaddd,   "abd",  kFloating, Vector, x + y) \
  X(vadds,   "abd",  kFloating, Vector, single(x + y)) \
  X(vsubd,   "abd",  kFloating, Vector, x - y) \
  X(vsubs,   "abd",  kFloating, Vector, single(x - y)) \
  X(vmuld,   "abd",  kFloating, Vector, (x * y)) \
  X(vmuls,   "abd",  kFloating, Vector, single(x * y)) \
  X(vmad,    "abcd", kFloating, Vector, std::fma(x, y, z)) \
  X(vmas,    "abcd", kFloating, Vector, single_fma(x, y, z)) \
  X(vmsd,    "abcd", kFloating, Vector, std::fma(x, y, -z)) \
  X(vmss,    "abcd", kFloating, Vector, single_fma(x, y, -z)) \
  X(vnmad,   "abcd", kFloating, Vector, std::fma(-x, y, z)) \
  X(vnmas,   "abcd", kFloating, Vector, single_fma(-x, y, z)) \
  X(vnmsd,   "abcd", kFloating, Vector, std::fma(-x, y, -z)) \
  X(vnmss,   "abcd", kFloating, Vector, single_fma(-x, y, -z)) \
  X(vdivd,   "abd",  kDivide,   Vector, x / y) \
  X(vdivs,   "abd",  kDivide,   Vector, single(x / y)) \
  X(vsqrtd,  "ad",   kDivide,   Vector, std::sqrt(x)) \
  X(vsqrts,  "ad",   kDivide,   Vector, single(std::sqrt(x))) \
  X(vfcmpeq, "abd",  kCompare,  Vector, x == y ? 2.0 : 0.0) \
  X(vfcmplt, "abd",  kCompare,  Vector, x < y ? 2.0 : 0.0) \
  X(vfcmple, "abd",  kCompare,  Vector, x <= y ? 2.0 : 0.0) \
  X(vseleq,  "abcd", kSelect,   Vector, x == 0 ? b : c) \
  X(vsellt,  "abcd", kSelect,   Vector, x < 0 ? b : c) \
  X(vselle,  "abcd", kSelect,   Vector, x <= 0 ? b : c) \
  X(vcpys,   "abd",  kSelect,   Vector, std::copysign(y, x)) \
  X(vexpd,   "ad",   kOptional, Vector, std::exp(x)) \
  \
  X(vfmov,   "ad",   kVectorInteger, Vector, a) \
  X(vaddl,   "aBd",  kVectorInteger, Vector, u(a) + u(b)) \
  X(vsubl,   "aBd",  kVectorInteger, Vector, u(a) - u(b)) \
  X(vaddw,   "aWd",  kVectorInteger, Vector, words(u(a) + u(b), high(a) + high(b))) \
  X(vsubw,   "aWd",  kVectorInteger, Vector, words(u(a) - u(b), high(a) - high(b))) \
  X(vandw,   "aWd",  kVectorInteger, Vector, (a & b)) \
  X(vbicw,   "aWd",  kVectorInteger, Vector, (a & ~b)) \
  X(vbisw,   "aWd",  kVectorInteger, Vector, a | b) \
  X(vornotw, "aWd",  kVectorInteger, Vector, a | ~b) \
  X(vxorw,   "aWd",  kVectorInteger, Vector, a ^ b) \
  X(veqvw,   "aWd",  kVectorInteger, Vector, ~(a ^ b)) \
  X(vsllw,   "aBd",  kVectorInteger, Vector, words(u(a) << (n & 31), high(a) << (n & 31))) \
  X(vsrlw,   "aBd",  kVectorInteger, Vector, words(low(a) >> (n & 31), high(a) >> (n & 31))) \
  X(vsraw,   "aBd",  kVectorInteger, Vector, words(word(a) >> (n & 31), word(high(a)) >> (n & 31))) \
  X(sllow,   "aBd",  kVectorInteger, Vector, bits_from(va, lanes, 64 * i - (n & 255))) \
  X(srlow,   "aBd",  kVectorInteger, Vector, bits_from(va, lanes, 64 * i + (n & 255))) \
  X(vshff,   "abCd", kVectorInteger, Vector, (i < lanes / 2 ? vb : va)[picked_lane(n, i, lanes)]) \
  X(vinsf,   "abid", kVectorInteger, Vector, i == n ? va[0] : b) \
  X(vinsw,   "abid", kVectorInteger, Vector, i != n / 2 ? u(b) : n % 2 == 0 ? words(va[0], high(b)) : words(b, va[0])) \
  X(vextf,   "aid",  kVectorInteger, Scalar, va[n]) \
  X(vextw,   "aid",  kVectorInteger, Scalar, word(n % 2 == 0 ? low(va[n / 2]) : high(va[n / 2]))) \
  \
  X(ldbu,    "dm",   kLoad,  Access, load(kU8, kOne)) \
  X(ldhu,    "dm",   kLoad,  Access, load(kU16, kOne)) \
  X(ldw,     "dm",   kLoad,  Access, load(kI32, kOne)) \
  X(ldl,     "dm",   kLoad,  Access, load(kBits64, kOne)) \
  X(fldd,    "dm",   kLoad,  Access, load(kDouble, kOne)) \
  X(flds,    "dm",   kLoad,  Access, load(kSingle, kOne)) \
  X(vldd,    "dm",   kLoad,  Access, load(kBits64, kWhole)) \
  X(vlds,    "dm",   kLoad,  Access, load(kSingle, kWhole)) \
  X(ldde,    "dm",   kLoad,  Access, load(kBits64, kEvery)) \
  X(ldse,    "dm",   kLoad,  Access, load(kSingle, kEvery)) \
  X(ldwe,    "dm",   kLoad,  Access, load(kI32, kEvery)) \
  X(vldd_ul, "dm",   kLoad,  Access, load(kBits64, kLow)) \
  X(vldd_uh, "dm",   kLoad,  Access, load(kBits64, kHigh)) \
  X(vlds_ul, "dm",   kLoad,  Access, load(kSingle, kLow)) \
  X(vlds_uh, "dm",   kLoad,  Access, load(kSingle, kHigh)) \
  X(vldw_ul, "dm",   kLoad,  Access, load(kI32, kLow)) \
  X(vldw_uh, "dm",   kLoad,  Access, load(kI32, kHigh)) \
  X(vldr,    "dm",   kLoad,  Access, load_and_send(kWhole, Bus::kRow)) \
  X(vldc,    "dm",   kLoad,  Access, load_and_send(kWhole, Bus::kColumn)) \
  X(ldder,   "dm",   kLoad,  Access, load_and_send(kEvery, Bus::kRow)) \
  X(lddec,   "dm",   kLoad,  Access, load_and_send(kEvery, Bus::kColumn)) \
  X(stb,     "bm",   kStore, Access, store(kU8, kOne)) \
  X(sth,     "bm",   kStore, Access, store(kU16, kOne)) \
  X(stw,     "bm",   kStore, Access, store(kI32, kOne)) \
  X(stl,     "bm",   kStore, Access, store(kBits64, kOne)) \
  X(fstd,    "bm",   kStore, Access, store(kDouble, kOne)) \
  X(fsts,    "bm",   kStore, Access, store(kSingle, kOne)) \
  X(vstd,    "bm",   kStore, Access, store(kBits64, kWhole)) \
  X(vsts,    "bm",   kStore, Access, store(kSingle, kWhole)) \
  X(vstd_ul, "bm",   kStore, Access, store(kBits64, kLow)) \
  X(vstd_uh, "bm",   kStore, Access, store(kBits64, kHigh)) \
  X(vsts_ul, "bm",   kStore, Access, store(kSingle, kLow)) \
  X(vsts_uh, "bm",   kStore, Access, store(kSingle, kHigh)) \
  X(vstw_ul, "bm",   kStore, Access, store(kI32, kLow)) \
  X(vstw_uh, "bm",   kStore, Access, store(kI32, kHigh)) \
  X(faaw,    "dm",   kSystem, Access, fetch_and_add(kI32)) \
  X(faal,    "dm",   kSystem, Access, fetch_and_add(kBits64)) \
  \
  X(vldh,     "dm",  kLoad,  Access, load(kHalf, kWhole)) \
  X(ldhe,     "dm",  kLoad,  Access, load(kHalf, kEvery)) \
  X(vldh_ul,  "dm",  kLoad,  Access, load(kHalf, kLow)) \
  X(vldh_uh,  "dm",  kLoad,  Access, load(kHalf, kHigh)) \
  X(fsth,     "bm",  kStore, Access, store(kHalf, kOne)) \
  X(vsth,     "bm",  kStore, Access, store(kHalf, kWhole)) \
  X(vsth_ul,  "bm",  kStore, Access, store(kHalf, kLow)) \
  X(vsth_uh,  "bm",  kStore, Access, store(kHalf, kHigh)) \
  X(vldbf,    "dm",  kLoad,  Access, load(kBrain, kWhole)) \
  X(ldbfe,    "dm",  kLoad,  Access, load(kBrain, kEvery)) \
  X(vldbf_ul, "dm",  kLoad,  Access, load(kBrain, kLow)) \
  X(vldbf_uh, "dm",  kLoad,  Access, load(kBrain, kHigh)) \
  X(fstbf,    "bm",  kStore, Access, store(kBrain, kOne)) \
  X(vstbf,    "bm",  kStore, Access, store(kBrain, kWhole)) \
  X(vstbf_ul, "bm",  kStore, Access, store(kBrain, kLow)) \
  X(vstbf_uh, "bm",  kStore, Access, store(kBrain, kHigh)) \
  \
  X(putr,    "aB",   kBus,    Other, on(Bus::kRow, Role::kPut)) \
  X(putc,    "aB",   kBus,    Other, on(Bus::kColumn, Role::kPut)) \
  X(getr,    "d",    kBus,    Other, on(Bus::kRow, Role::kGet)) \
  X(getc,    "d",    kBus,    Other, on(Bus::kColumn, Role::kGet)) \
  X(synr,    "a",    kSystem, Other, on(Bus::kRow, Role::kBarrier)) \
  X(sync,    "a",    kSystem, Other, on(Bus::kColumn, Role::kBarrier)) \
  X(dma,     "abc",  kDma,    Other, does(Role::kDma)) \
  X(memb,    "",     kSystem, Other, does(Role::kNothing)) \
  X(rcsr,    "di",   kSystem, Other, does(Role::kReadControl)) \
  X(wcsr,    "ai",   kSystem, Other, does(Role::kNothing)) \
  \
  X(beq,     "at",   kBranch, Branch, a == 0) \
  X(bne,     "at",   kBranch, Branch, a != 0) \
  X(blt,     "at",   kBranch, Branch, a < 0) \
  X(ble,     "at",   kBranch, Branch, a <= 0) \
  X(bgt,     "at",   kBranch, Branch, a > 0) \
  X(bge,     "at",   kBranch, Branch, a >= 0) \
  X(fbeq,    "at",   kBranch, Branch, x == 0) \
  X(fbne,    "at",   kBranch, Branch, x != 0) \
  X(br,      "dt",   kBranch, Other, does(Role::kJump)) \
  X(bsr,     "dt",   kBranch, Other, does(Role::kJump)) \
  X(call,    "dj",   kBranch, Other, does(Role::kIndirectJump)) \
  X(jmp,     "dj",   kBranch, Other, does(Role::kIndirectJump)) \
  X(ret,     "dj",   kBranch, Other, does(Role::kIndirectJump))

// clang-format on
