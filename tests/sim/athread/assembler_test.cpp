#include "models/base/error.h"
#include "sim/athread/assembler/unit.h"
#include "tests/support/catch.h"

namespace swsim::athread {
namespace {

std::string refusal(const std::string& text, Origin origin = Origin::kWritten) {
  try {
    assemble(text, "k.s", origin);
  } catch (const InputError& error) {
    return error.what();
  }
  return "";
}

TEST_CASE("Operands are expressions, with the precedence of GNU as") {
  const Unit unit =
      assemble("N = 3\n.set M, N*2\nldl $1,-(M+2)*8($sp); addl $1,1+2&1,$2 /* ; */ # ;\nldi $3,010", "k.s");
  CHECK(unit.code[0].imm == -64);
  CHECK(unit.code[0].a == assembly_register(30));
  CHECK(unit.code[1].imm == 1);
  CHECK(unit.code[2].imm == 8);
  CHECK(unit.lines[1].line == 3);
}

TEST_CASE("A numbered label is the nearest in its direction") {
  const Unit unit = assemble("1: nop\n1: bne $1,1b\nbr 1f\nnop\n1: br .-4", "k.s");
  std::vector<Bytes> targets;
  for (const Reference& reference : unit.references)
    targets.push_back(unit.symbols.at(reference.target.symbol).offset + reference.target.offset);
  CHECK(targets == std::vector<Bytes>{4, 16, 12});
}

TEST_CASE("Data lies where its directives say") {
  const Unit unit = assemble(R"(.section .tdata_local,"waT","progbits"
                                .byte 1, -1
                                .align 3
                             x: .ascii "a\x00\101#;"
                                .org 0x20
                                .quad x+4
                                .long .-x)",
                             "k.s");
  const Section& section = unit.sections.at(unit.symbols.at("x").section);
  CHECK(section.home == Home::kLdm);
  CHECK(section.size == 44);
  CHECK(section.contents ==
        std::map<Bytes, std::string>{{0, "\x01\xff"}, {8, {"a\0A#;", 5}}, {40, {"\x20\0\0\0", 4}}});
  CHECK(section.pointers.at(32).offset == 4);
}

TEST_CASE("Code is aligned with nops, and a wide constant takes two instructions") {
  const Unit unit = assemble("nop\n.align 4\nf: mov 0x12345,$1\ng:", "k.s");
  CHECK(unit.symbols.at("f").offset == 16);
  CHECK(unit.symbols.at("g").offset == 24);
}

TEST_CASE("A synonym is one instruction") {
  CHECK(assemble("unop; clr $1; negl $1,$2; fmov $1, $2; vcpyf $3,$4; vstw $4,8*4($sp)", "k.s").code ==
        assemble("nop; mov 0,$1; subl $31,$1,$2; fcpys $1,$1,$2; vshff $3,$3,0,$4; vstd $4,32($30)", "k.s")
            .code);
  CHECK(refusal("\nclr $1,$2").starts_with("k.s:2: "));
  CHECK(refusal("\nfmov $1").starts_with("k.s:2: "));
}

TEST_CASE("Lines are the preprocessor's, or those of .loc in compiled code") {
  const std::string text = "# 40 \"a.S\"\n#  7  \"a comment\"\n.file 1 \"a.c\"\n.loc 1 9 0\nfrob";
  CHECK(refusal(text).starts_with("a.S:43: unknown instruction"));
  CHECK(refusal(text, Origin::kCompiled).starts_with("a.c:9: unknown instruction"));
}

TEST_CASE("What cannot be assembled is refused with its line and cause") {
  const auto [text, cause] =
      GENERATE(table<std::string, std::string>({{"addl $1,256,$2", "from 0 to 255"},
                                                {"ldl $1,40000($2)", "offset"},
                                                {"addl $1,$32,$2", "no register"},
                                                {"beq $1,nowhere", "no label 'nowhere'"},
                                                {"br 2f", "no label '2'"},
                                                {"a: a:", "defined twice"},
                                                {"ldi $1,x($31)", "needs !literal"},
                                                {"ldih $1,x($gp) !gprelhigh", "'!gprelhigh'"},
                                                {"ldl $1,8($gp) !literal", "a symbol"},
                                                {".long 5", "code cannot hold data"},
                                                {".data; nop", "must be in .text1"},
                                                {".data; .byte 256", "255"},
                                                {".data; x: .text; br x", "is data"},
                                                {".data; .skip 8; .org 4", ".org"},
                                                {".macro m", "C preprocessor"},
                                                {"mov 09,$1", "a leading 0 means octal"},
                                                {"mov 1/0,$1", "division by zero"},
                                                {"rcsr $1,9", "not modelled"},
                                                {".data; .ascii \"a", "closing quote"},
                                                {"mov " + std::string(1000, '(') + "1,$1", "too deeply"}}));
  const std::string message = refusal("\n" + text);
  INFO(text << " gives " << message);
  CHECK(message.starts_with("k.s:2: "));
  CHECK(message.find(cause) != std::string::npos);
}

}  // namespace
}  // namespace swsim::athread
