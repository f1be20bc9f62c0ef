#include "models/trace/text.h"

#include <random>

#include "models/base/error.h"
#include "models/base/text.h"
#include "models/trace/assembler.h"
#include "models/trace/host_memory.h"
#include "models/trace/opcodes.h"
#include "tests/support/catch.h"
#include "tests/support/paths.h"

namespace swsim::test {
namespace {

/// Every opcode, with random operands.
Program random_program(std::mt19937_64& random) {
  const auto reg = [&] { return static_cast<Reg>(random() % (kRegisters - 1)); };
  Assembler code;
  code.loop(
      31, 5,
      [&] {
        for (const OpcodeInfo& info : opcodes()) {
          if (info.op >= Opcode::kLoop) continue;
          Instruction in{info.op, reg(), reg(),
                         reg(),   reg(), static_cast<std::int64_t>(random()) >> (random() % 64)};
          in.type = static_cast<Element>(info.suffix == Suffix::kInteger ? 2 + random() % 2 : random() % 4);
          in.bus = static_cast<Bus>(random() % 2);
          in.dma = {reg(), reg(), reg(), reg()};
          if (info.has('B') && random() % 2 == 0) in.b = kImmediate;
          if (info.has('i') && info.op != Opcode::kLi) in.imm &= 1;
          if (info.has('t')) in.imm = 1 + (in.imm & 31);
          code.emit(normalised(in));
        }
      },
      true);
  Program program;
  program.arrays = {{.name = "a \"b\" \\ #\n\xC2\xA0", .bytes = 64, .home = 2, .misalignment = 16},
                    {.name = "", .bytes = 400, .home = Array::kInterleaved, .index = true}};
  for (Array& array : program.arrays) {
    array.contents.resize(random() % 64);
    for (std::byte& value : array.contents) value = static_cast<std::byte>(random());
  }
  program.kernels = {{.name = "k(1)", .computes_indices = true, .ldm_bytes = 512, .code = code.take()},
                     {.name = "end", .on_mpe = true}};
  program.launches = {{"=first", 0, {{1, -8}, {0, 32}}, 3}, {"end", 1}};
  return program;
}

std::string refusal(const std::string& text) {
  try {
    parse_trace(text, "t.trace");
  } catch (const InputError& error) {
    return error.what();
  }
  return "accepted";
}

/// The code starts at line 2.
std::string code_refusal(const std::string& code, const std::string& flags = "") {
  return refusal("kernel k " + flags + "\n" + code + "\nend\nlaunch k");
}

}  // namespace

TEST_CASE("a written trace reads back as the same program") {
  std::mt19937_64 random(GENERATE(range(0, 20)));
  const Program program = random_program(random);
  const std::string text = write_trace(program);
  Program again = parse_trace(text, "t.trace");
  for (Instruction& instruction : again.kernels[0].code) instruction.line = 0;
  CHECK(again.kernels[0].code == program.kernels[0].code);
  CHECK(again.arrays[0].name == program.arrays[0].name);
  CHECK(again.arrays[0].contents == program.arrays[0].contents);
  CHECK(again.arrays[1].contents == program.arrays[1].contents);
  CHECK(again.launches[0].arguments[0].offset == -8);
  CHECK(write_trace(again) == text);
}

TEST_CASE("a kernel keeps its lanes") {
  const Program program{.kernels = {{.name = "k", .lanes = 2}}, .launches = {{"k"}}};
  CHECK(parse_trace(write_trace(program), "t.trace").kernels[0].lanes == 2);
}

TEST_CASE("arrays that share a name stay apart") {
  Program program{
      .arrays = {{"x", 4}, {"x", 8}, {"x.1", 12}}, .kernels = {{"k"}}, .launches = {{"k", 0, {{1}, {2}}}}};
  const Program again = parse_trace(write_trace(program), "t.trace");
  CHECK(again.launches[0].arguments[0].array == 1);
  CHECK(again.launches[0].arguments[1].array == 2);
}

TEST_CASE("untidy text gives the tidy program") {
  const std::string tidy =
      "array x bytes=2048\nkernel k ldm=1024\nvload.f64 r1, [r2 - 32]\nend\nlaunch k(x + 16)";
  const std::string untidy =
      "\xEF\xBB\xBF# title\r\n\r\nARRAY x Bytes = 2 KB\r\nKernel k LDM=1KiB\r\n\tVLOAD R1,[R2-0x20] # "
      "why\r\nEND\r\nlaunch k ( x+16 )\r\n";
  CHECK(write_trace(parse_trace(untidy, "t.trace")) == write_trace(parse_trace(tidy, "t.trace")));
}

TEST_CASE("the example in the manual is a valid trace") {
  const std::string manual = read_text_file(source_path("docs/trace.md"), kMaxTraceBytes);
  const std::size_t start = manual.find("```\n") + 4;
  const Program program = parse_trace(manual.substr(start, manual.find("```", start) - start), "trace.md");
  CHECK(program.launches.size() == 1);
  for (const OpcodeInfo& info : opcodes()) CHECK_THAT(manual, contains("`" + std::string(info.name)));
}

TEST_CASE("host memory starts as the contents, then zeros") {
  const HostMemory memory(
      parse_trace("trace launches=0\narray x bytes=16\ndata f32 1.5, -2e3\ndata hex 0000803f", "t.trace"));
  const std::span<float> values = memory.as<float>(0);
  CHECK(std::vector<float>(values.begin(), values.end()) == std::vector<float>{1.5, -2000, 1, 0});
  CHECK_THROWS_AS(HostMemory(Program{.arrays = {{"x", Bytes{1} << 42}, {"y", Bytes{1} << 42}}}), InputError);
}

TEST_CASE("a malformed instruction is refused with its line") {
  CHECK_THAT(code_refusal("nop\nvfmaa r1, r2, r3, r4"), contains("t.trace:3: unknown instruction 'vfmaa'"));
  CHECK_THAT(code_refusal("add r1, r2"), contains("t.trace:2: expected ','"));
  CHECK_THAT(code_refusal("vadd r1, r2, 3"), contains("expected a register"));
  CHECK_THAT(code_refusal("li r32, 0"), contains("they end at r31"));
  CHECK_THAT(code_refusal("li r1, 1.5"), contains("expected an integer"));
  CHECK_THAT(code_refusal("li r1, 9223372036854775808"), contains("does not fit"));
  CHECK_THAT(code_refusal("nop r1"), contains("expected the end of the line"));
  CHECK_THAT(code_refusal("get r1"), contains("needs .row or .column"));
  CHECK_THAT(code_refusal("load.f64 r1, [0]"), contains("i32 or an i64"));
  CHECK_THAT(code_refusal("dma_get ldm=r1, memory=r2, reply=[0]"), contains("needs 'size='"));
  CHECK_THAT(code_refusal("vec_to_int r1, r2"), contains("marked 'indices'"));
  CHECK_THAT(code_refusal("barrier.row", "mpe"), contains("the MPE has no"));
}

TEST_CASE("malformed control flow is refused with its line") {
  CHECK_THAT(code_refusal("top:\njump tpo"), contains("t.trace:3: unknown label 'tpo'"));
  CHECK_THAT(code_refusal("a: a: nop"), contains("defined twice"));
  CHECK_THAT(code_refusal("nop\nloop r1, 2"), contains("t.trace:3: this loop has no 'next'"));
  CHECK_THAT(code_refusal("next"), contains("without a loop"));
  CHECK_THAT(code_refusal("loop r1, 2\nli r1, 0\nnext"),
             contains("t.trace:3: writes r1, which counts the loop at t.trace:2"));
  CHECK_THAT(code_refusal("loop r1, 2\njump out\nnext\nout:"), contains("may not enter or leave"));
  CHECK_THAT(code_refusal("jump in\nloop r1, 2\nin: next"), contains("may not enter or leave"));
  CHECK(code_refusal("loop r1, 2\njump on\nnop\non: next") == "accepted");
}

TEST_CASE("malformed declarations are refused with their line") {
  CHECK_THAT(refusal(""), contains("no 'launch'"));
  CHECK_THAT(refusal("trace format=3"), contains("reads formats 1 and 2"));
  CHECK_THAT(refusal("trace launches=2\nkernel k\nend\nlaunch k"), contains("cut short"));
  CHECK_THAT(refusal("kernel k\nnop"), contains("t.trace:1: this kernel has no 'end'"));
  CHECK_THAT(refusal("array x byts=4"), contains("nearest known key is 'bytes='"));
  CHECK_THAT(refusal("array x bytes=4\ndata i32 1 2"), contains("t.trace:2: the data does not fit"));
  CHECK_THAT(refusal("array x bytes=4\ndata i32 3000000000"), contains("no value of this type"));
  CHECK_THAT(refusal("trace launches=0\narray x bytes=-4"), contains("t.trace:2: an array holds"));
  CHECK_THAT(refusal("kernel k\nend\nlaunch k(x)"), contains("t.trace:3: unknown array 'x'"));
  CHECK_THAT(code_refusal("arg r1, 0"), contains("t.trace:4: kernel 'k' reads argument 0"));
}

TEST_CASE("a damaged trace is refused or read, and then writes and reads again") {
  std::mt19937_64 random(1);
  const std::string text = write_trace(random_program(random));
  int refused = 0;
  for (int trial = 0; trial < 1000; ++trial) {
    std::string damaged = text;
    const std::string piece = text.substr(random() % text.size(), random() % 4);
    damaged.replace(random() % text.size(), random() % 3, piece);
    if (refusal(damaged) != "accepted") {
      ++refused;
    } else {
      REQUIRE(refusal(write_trace(parse_trace(damaged, "t.trace"))) == "accepted");
    }
  }
  CHECK(refused > 300);
}

}  // namespace swsim::test
