#include <fmt/core.h>

#include <random>
#include <regex>

#include "models/base/error.h"
#include "models/base/text.h"
#include "models/isa/meaning.h"
#include "models/trace/emitter.h"
#include "models/trace/macros.h"
#include "models/trace/opcodes.h"
#include "models/trace/text.h"
#include "tests/support/catch.h"
#include "tests/support/paths.h"

namespace swsim::test {
namespace {

/// The code starts at line 3.
Program assembled(const std::string& code) {
  return parse_trace("trace format=2\nkernel k\n" + code + "\nend\nlaunch k", "t.s");
}

std::string assembly_refusal(const std::string& code, const std::vector<std::string>& settings = {}) {
  try {
    const Program program = assembled(code);
    expand_macros(load_config("sw26010", settings), program, program.kernels[0]);
  } catch (const InputError& error) {
    return error.what();
  }
  return "accepted";
}

std::vector<Instruction> without_lines(std::vector<Instruction> code) {
  for (Instruction& instruction : code) instruction.line = 0;
  return code;
}

}  // namespace

TEST_CASE("operands are in the chip's order") {
  const auto code = without_lines(assembled("top: vmad $1,$2,$3,$4\nvldd $0,0+32($sp)\nstl $31,-8($gp)\n"
                                            "addl $30, 0xff, $0 # and $5\nbr top\nret")
                                      .kernels[0]
                                      .code);
  CHECK(code == std::vector<Instruction>{{Opcode::vmad, 5, 2, 3, 4},
                                         {Opcode::vldd, 1, 31, 0, 0, 32},
                                         {Opcode::stl, 0, 30, 0, 0, -8},
                                         {Opcode::addl, 1, 31, kImmediate, 0, 255},
                                         {Opcode::br},
                                         {Opcode::ret, 0, 27}});
}

TEST_CASE("a leading 0 means octal in assembly, but not in a macro") {
  const auto code = assembled("addl $1,010,$2\nldl $1,-010+020-0x10($sp)\nli r1, 010").kernels[0].code;
  CHECK(code[0].imm == 8);
  CHECK(code[1].imm == -8);
  CHECK(code[2].imm == 10);
  CHECK_THAT(assembly_refusal("addl $1,08,$2"),
             contains("t.s:3: '08' is no number: a leading 0 means octal"));
}

TEST_CASE("every real instruction reads back from a trace and from a listing") {
  std::mt19937_64 random(GENERATE(range(0, 10)));
  const Config config = load_config("sw26010", {"cpe.exp_instruction=true", "cpe.half_loads=true"});
  const auto reg = [&] { return static_cast<Reg>(random() % kRegisters); };
  Emitter out(config);
  for (const InstructionInfo& info : instruction_set()) {
    Instruction in{info.op, reg(), reg(), reg(), reg(), static_cast<std::int64_t>(random() % 3)};
    if (info.op == Opcode::fcvtdlr) in.imm += kTowardZero;
    if (info.has('m')) in.imm = static_cast<std::int16_t>(random());
    if ((info.has('B') || info.has('W')) && random() % 2 == 0) in.b = kImmediate;
    if (info.has('C') && random() % 2 == 0) in.c = kImmediate;
    in.space = static_cast<Space>(random() % 3);
    out.emit(normalised(in));
  }
  out.region([&] {
    out.repeat(
        3, 70000, [&] { out.loop_by_register(4, 5, 6, [] {}); }, true);
  });
  Program program;
  program.arrays = {{.name = "x", .bytes = 8, .index = true, .contents = {8, std::byte{7}}}};
  program.kernels = {{.name = "a b", .ldm_bytes = 64, .code = out.take(), .parameters = 16}};
  program.launches = {{.name = "a b", .arguments = {{0, 4}}, .warm = true}};

  for (const std::string& text : {write_trace(program), write_assembly(program, config)}) {
    const Program again = parse_trace(text, "t");
    CHECK(without_lines(again.kernels[0].code) == program.kernels[0].code);
    CHECK(write_trace(again) == write_trace(program));
  }
}

TEST_CASE("the table has the instructions of the chip's description, and no other but the optional ones") {
  const auto path = shared_path("athread/README.md");
  if (!path) return;
  std::string text = read_text_file(*path, kMaxTraceBytes);
  text = text.substr(text.find("| Scalar | Does |"));
  text = text.substr(0, text.find("Rare, and safe to refuse"));
  const CpeConfig sw26010 = load_config().cpe;
  const auto names = [&](std::string_view mnemonic) {
    return std::regex_search(text, std::regex(fmt::format("[` ]{}[` ]", mnemonic)));
  };
  for (const InstructionInfo& info : instruction_set()) {
    std::string as_double(info.mnemonic);
    if (as_double.starts_with('v') && as_double.ends_with('s')) as_double.back() = 'd';
    CAPTURE(info.mnemonic);
    CHECK((names(info.mnemonic) || names(as_double)) == sw26010.has(info.op));
  }
  const std::regex first_cell("\n\\| `([a-z][a-z0-9_ ]+)`");
  int listed = 0;
  for (std::sregex_iterator row(text.begin(), text.end(), first_cell), end; row != end; ++row) {
    const std::string cell = (*row)[1];
    for (const std::string_view mnemonic : split(cell, ' ')) {
      CAPTURE(mnemonic);
      CHECK((find_instruction(mnemonic) != nullptr || mnemonic == "a"));
      ++listed;
    }
  }
  CHECK(listed > 100);
}

TEST_CASE("the manual lists every real instruction") {
  const std::string manual = read_text_file(source_path("docs/instructions.md"), kMaxTraceBytes);
  for (const InstructionInfo& info : instruction_set()) {
    CAPTURE(info.mnemonic);
    if (info.unit != ExecutionUnit::kOptional)
      CHECK(std::regex_search(manual, std::regex(fmt::format("[` ]{}[` ]", info.mnemonic))));
  }
}

TEST_CASE("operands must fit their fields, which widen with the chip") {
  CHECK_THAT(assembly_refusal("nop\naddl $1,256,$1"),
             contains("t.s:4: the literal of 'addl' is from 0 to 255"));
  CHECK_THAT(assembly_refusal("addl $1,-1,$1"), contains("from 0 to 255, not -1"));
  CHECK_THAT(assembly_refusal("vldd $1,32768($31)"), contains("from -32768 to 32767"));
  CHECK(assembly_refusal("vldd $1,32768($31)", {"cpe.ldm=128KiB"}) == "accepted");
  CHECK_THAT(assembly_refusal("vextf $1,4,$2"), contains("lane of 'vextf' is from 0 to 3"));
  CHECK(assembly_refusal("vextf $1,4,$2\nvshff $1,$1,4000,$2", {"cpe.vector_lanes=8"}) == "accepted");
  CHECK_THAT(assembly_refusal("vexpd $1,$2"), contains("this chip has no 'vexpd'"));
  CHECK(assembly_refusal("vexpd $1,$2", {"cpe.exp_instruction=true"}) == "accepted");
}

TEST_CASE("a loop's label may stand before, on or after the line of its note") {
  const std::string rest = "subl $1,1,$1\nbne $1,top\n#@ next";
  const auto code = without_lines(assembled("#@ loop $1, 0, -1\ntop: " + rest).kernels[0].code);
  CHECK(without_lines(assembled("top:\n#@ loop $1, 0, -1\n" + rest).kernels[0].code) == code);
  CHECK(without_lines(assembled("top: #@ loop $1, 0, -1\n" + rest).kernels[0].code) == code);
}

TEST_CASE("malformed assembly is refused with its line") {
  CHECK_THAT(assembly_refusal("vmadd $1,$2,$3,$4"), contains("t.s:3: unknown instruction 'vmadd'"));
  CHECK_THAT(assembly_refusal("vmadd $1,$2,$3,$4"), contains("'vmad'"));
  CHECK_THAT(assembly_refusal("addl $1,$32,$1"), contains("no register '$32'"));
  CHECK_THAT(assembly_refusal("addl $1,$2"), contains("expected ','"));
  CHECK_THAT(assembly_refusal("rcsr $1,9"), contains("control register 9 is not modelled"));
  CHECK_THAT(assembly_refusal(".quad 5"), contains("unknown directive"));
  CHECK_THAT(assembly_refusal("#@ loop $1, 0, -1\nnop\n#@ next"),
             contains("must end with a conditional branch"));
  CHECK_THAT(assembly_refusal("#@ region\nbeq $1,out\n#@ next\nout:"), contains("may not enter or leave"));
  CHECK_THAT(assembly_refusal("addl $1,1,$1 #@ memory"), contains("takes no note"));
  CHECK_THROWS_WITH(parse_trace("trace format=1\nkernel k\naddl $1,1,$1\nend\nlaunch k", "t"),
                    contains("needs format=2"));
  CHECK(parse_trace("trace format=1\n#@ a remark\nkernel k\n#@ end\nnop\nend\nlaunch k", "t")
            .kernels[0]
            .code.size() == 1);
}

TEST_CASE("any constant is built in at most five instructions") {
  std::mt19937_64 random(1);
  std::vector<std::int64_t> values = {0,         32767,      32768,     -32769,    INT32_MAX,
                                      INT32_MIN, UINT32_MAX, INT64_MAX, INT64_MIN, 0x7FFF8000};
  for (int trial = 0; trial < 2000; ++trial)
    values.push_back(static_cast<std::int64_t>(random()) >> random() % 64 << random() % 64 ^
                     (random() % 2 * random() % 70000));
  const Config config = load_config();
  std::size_t longest = 0;
  int wrong = 0;
  for (const std::int64_t value : values) {
    Emitter out(config);
    out.constant(1, value);
    const std::vector<Instruction> code = out.take();
    std::array<std::int64_t, 2> registers{};
    for (const Instruction& in : code)
      registers[1] = isa::scalar_result(in.op, {&registers[in.a], &registers[0], &registers[0], in.imm});
    wrong += registers[1] != value ? 1 : 0;
    longest = std::max(longest, code.size());
  }
  CHECK(wrong == 0);
  CHECK(longest == 5);
}

}  // namespace swsim::test
