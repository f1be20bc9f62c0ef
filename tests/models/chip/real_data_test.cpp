// What real code computes, and what a timing run refuses to guess.
#include <fmt/core.h>

#include <algorithm>
#include <numeric>

#include "models/trace/text.h"
#include "tests/models/chip/bench.h"
#include "tests/support/catch.h"

namespace swsim::test {
namespace {

using Longs = std::vector<std::int64_t>;

/// The first words of y, after `code` has run with x in $16 and y in $17. Byte n of x holds n mod 256.
Longs result_of(const std::string& code, int words, const Config& config = small_chip(1, 1)) {
  const Program program = assembly_of("ldl $16,16008($31)\nldl $17,16016($31)\n" + code);
  HostMemory memory(program);
  std::iota(memory.as<std::uint8_t>(0).begin(), memory.as<std::uint8_t>(0).end(), 0);
  simulate(config, program, {.mode = Mode::kExact, .data = &memory});
  return {memory.as<std::int64_t>(1).begin(), memory.as<std::int64_t>(1).begin() + words};
}

std::string real_fault(const std::string& code) {
  return fault_of(assembly_of(code));
}

std::int64_t bits_of(double value) {
  return std::bit_cast<std::int64_t>(value);
}

}  // namespace

TEST_CASE("the address alone decides between LDM and main memory") {
  const std::string copy =
      "ldbu $1,255($2)\nldhu $3,254($2)\nldw $4,252($2)\nstl $1,0($17)\nstl $3,8($17)\nstl $4,16($17)\n"
      "stb $1,25($17)\nsth $3,28($17)";
  const Longs expected = {0xFF, 0xFFFE, -0x10204, 0xFFFE0000FF00};
  CHECK(result_of("mov $16,$2\n" + copy, 4) == expected);
  CHECK(result_of("vldd $1,224($16)\nvstd $1,224($31)\n" + copy, 4) == expected);
}

TEST_CASE("one register holds integers, floats and vectors") {
  // A scalar load or result leaves the other lanes alone.
  CHECK(result_of("ldi $1,7\nvshff $1,$1,0,$1\naddl $1,1,$1\nvstd $1,0($17)\nldbu $1,3($16)\nvstd $1,32($17)",
                  8) == Longs{8, 7, 7, 7, 3, 7, 7, 7});
  CHECK(result_of("ldi $1,3\nfcvtld $1,$1\nfsts $1,0($31)\nldse $2,0($31)\nvstd $2,0($17)\nldwe "
                  "$2,0($31)\nstl $2,32($17)",
                  5) == Longs{bits_of(3), bits_of(3), bits_of(3), bits_of(3), 0x40400000'40400000});
}

TEST_CASE("an unaligned vector moves in two parts") {
  const int offset = GENERATE(0, 4, 8, 28);
  const Longs moved =
      result_of(fmt::format("vldw_ul $1,{0}($16)\nvldw_uh $2,{0}+32($16)\nvbisw $1,$2,$1\n"
                            "vstw_ul $1,12($31)\nvstw_uh $1,44($31)\n"
                            "vldd $1,0($31)\nvstd $1,0($17)\nvldd $1,32($31)\nvstd $1,32($17)",
                            offset),
                8);
  std::vector<std::uint8_t> expected(64);
  std::iota(expected.begin() + 12, expected.begin() + 44, offset);
  CHECK(std::ranges::equal(std::as_bytes(std::span(moved)), std::as_bytes(std::span(expected))));
}

TEST_CASE("a descriptor moves blocks, and its reply word has 32 bits") {
  // A get of 16 bytes in blocks of 8, with 24 skipped between them, and the reply at 64.
  const std::string code =
      "ldi $1,-1\nstl $1,64($31)\nldi $1,24\nsll $1,32,$1\nldi $1,64($1)\nvinsf $1,$31,1,$1\n"
      "ldih $1,256\nldi $1,8($1)\nsll $1,32,$1\nldi $1,16($1)\ndma $1,$16,$31\n"
      "poll: ldw $2,64($31)\nbne $2,poll\nldl $2,64($31)\nstl $2,16($31)\nvldd $2,0($31)\nvstd $2,0($17)";
  CHECK(result_of(code, 3) == Longs{0x0706050403020100, 0x2726252423222120, -(1LL << 32)});
}

TEST_CASE("atomics give every CPE of the chip a number of its own") {
  Longs taken = result_of(
      "faal $1,0($17)\ns8addl $1,$17,$2\nldl $3,16000($31)\nrcsr $4,0\ns4addl $3,$4,$3\nstl $3,8($2)", 9,
      small_chip(2, 2, {"core_groups=2"}));
  CHECK(taken[0] == 8);
  std::sort(taken.begin(), taken.end());
  CHECK(taken == Longs{0, 1, 2, 3, 4, 5, 6, 7, 8});
}

TEST_CASE("calls nest through a stack") {
  const std::string factorial =
      "ldi $sp,1024\nldi $1,10\nbsr $26,f\nstl $0,0($17)\nret $31,($31),1\n"
      "f: ldi $0,1\nbeq $1,done\nldi $sp,-16($sp)\nstl $26,0($sp)\nstl $1,8($sp)\nsubl $1,1,$1\nbsr $26,f\n"
      "ldl $1,8($sp)\nldl $26,0($sp)\nldi $sp,16($sp)\nmull $0,$1,$0\ndone: ret";
  CHECK(result_of(factorial, 1) == Longs{3628800});
}

TEST_CASE("control registers tell the time and the state of the FIFOs") {
  // The put of cycle 3 arrives at 14.
  const std::string code =
      "putr $31,0\nrcsr $1,0x34\nrcsr $2,4\nvdivd $5,$5,$5\nvfmov $5,$5\nrcsr $3,0x34\nrcsr $4,4\ngetr $5\n"
      "subl $4,$2,$2\nstl $1,0($17)\nstl $3,8($17)\nstl $2,16($17)";
  CHECK(result_of(code, 3) == Longs{1, 0, 35});
}

TEST_CASE("real code faults with its line") {
  CHECK_THAT(real_fault("nop\nldih $1,1\nldl $1,0($1)"),
             contains("t.trace:3: CPE 0 (group 0, row 0, column 0): the access is outside every array"));
  CHECK_THAT(real_fault("ldl $1,-8($31)"), contains("LDM overrun"));
  CHECK_THAT(real_fault("faaw $1,8($31)"), contains("an atomic works only on main memory"));
  CHECK_THAT(real_fault("ldi $1,12\njmp $31,($1)"), contains("outside the kernel"));
  CHECK_THAT(real_fault("f: bsr $26,g\nbr f\ng: ret"), contains("endless loop"));
  CHECK_THAT(real_fault("ldi $1,2\nsll $1,60,$1\ndma $1,$31,$31"), contains("DMA mode 2 is not modelled"));
  CHECK_THAT(real_fault("ldi $1,2\nsynr $1"), contains("leaves this CPE out"));
  CHECK_THAT(real_fault("ldi $1,5\n#@ loop $1, 0, -1\ntop: subl $1,2,$1\nbne $1,top\n#@ next"),
             contains("note is wrong"));
}

TEST_CASE("a timing run lets no uncomputed value steer it") {
  const std::string get =
      "arg r1, 0\nli r2, 64\nli r3, 1\ndma_get ldm=r0, memory=r1, size=r2, reply=[64]\ndma_wait [64], r3\n";
  // Each leaves a value in r4, by the instruction on line 6.
  const std::string source =
      GENERATE_COPY(get + "load r4, [8]\n", get + "global_load r4, [r1]\n",
                    "nop\nnop\nnop\nstore r0, [0]\nvstore r9, [0]\nload r4, [8]\n",
                    get + "load r5, [8]\nmul r5, r5, 3\nstore r5, [128]\nadd r4, r5, 8\n");
  const std::string use =
      GENERATE("loop r6, r4\nnext", "branch_zero r4, out\nout:", "vload r6, [r4]", "store r0, [r4]",
               "put.row r0, r4", "dma_get ldm=r0, memory=r0, size=r4, reply=[512]");
  const std::string fault = fault_of(source + use);
  CHECK_THAT(fault, contains("a timing run does not compute. It comes from the load at t.trace:6"));
  CHECK_THAT(fault, contains("'index'"));
  CHECK(
      fault_of(source + "store r4, [256]\nli r4, 0\n" + use + (use[0] == 'p' ? "\nget.row r0" : "")).empty());
}

TEST_CASE("a value stays uncomputed through memory, buses and launches") {
  const std::string declarations = R"(
      array a bytes=8
      array n bytes=8 index
      kernel fill
        arg r1, 0
        global_vstore_lane r2, [r1]
      end
      kernel convert ldm=64 indices
        arg r1, 0
        global_vload_splat r2, [r1]
        vstore r2, [0]
        vload r2, [0]
        put.row r2, 0
        get.row r3
        vec_to_int r3, r3
        arg r1, 1
        global_store r3, [r1]
      end
      kernel spin
        arg r1, 0
        global_load r2, [r1]
        loop r3, r2
        next
      end
  )";
  const auto fault = [&](const std::string& launches) {
    return fault_of(parse_trace(declarations + launches, "t"));
  };
  CHECK(fault("launch convert(a, n)\nlaunch spin(n)").empty());
  CHECK_THAT(fault("launch fill(n)\nlaunch spin(n)"), contains("does not compute"));
  CHECK_THAT(fault("launch fill(a)\nlaunch convert(a, n)\nlaunch spin(n)"), contains("does not compute"));
}

TEST_CASE("what a timing run lacks is computed in a second run") {
  const std::string wait =
      "arg r1, 0\nli r2, 64\nli r3, 1\ndma_get ldm=r2, memory=r1, size=r2, reply=[0]\ndma_wait [0], r3\n";
  const std::string request =
      "arg r1, 0\nli r3, 4096\nli r4, 1\nstore r0, [8192]\n"
      "dma_get ldm=r0, memory=r1, size=r3, reply=[8192]\ndma_wait [8192], r4\n";
  // Each leaves a count in r5.
  const std::string code = GENERATE_COPY(
      std::string("arg r1, 0\nglobal_load r5, [r1]\n"), "vstore r0, [0]\n" + wait + "load r5, [64]\n",
      std::string("loop r2, 1000 steady\nadd r5, r5, r2\nnext\n"),
      std::string("loop r2, 1000 steady\nshl r3, r2, 3\nstore r2, [r3]\nnext\nload r5, [4000]\n"),
      std::string("loop r2, 1000 steady\nload r5, [0]\nadd r5, r5, 3\nstore r5, [0]\nnext\n"),
      "loop r2, 30000 steady\n" + request + "add r5, r5, r2\nnext\nshr r5, r5, 12\n");
  CAPTURE(code);
  Program program = kernel_of(code + "loop r6, r5\nnext");
  program.arrays[0].contents = {std::byte{200}};
  HostMemory memory(program);
  const Cycles truth = simulate(small_chip(1, 1), program, {.mode = Mode::kExact, .data = &memory})[0].cycles;
  int reruns = 0;
  CHECK(simulate(small_chip(1, 1), program, {.before_rerun = [&](const auto&, auto*) { ++reruns; }})[0]
            .cycles == truth);
  CHECK(reruns == 1);
}

TEST_CASE("a poll sees every reply that has come") {
  const std::string get = "dma_get ldm=r0, memory=r16, size=r2, reply=[2048]\n";
  const std::string other = "dma_get ldm=r2, memory=r16, size=r2, reply=[2048]\n";
  CHECK(result_of("mov $16,$15\nli r2, 64\n" + get + other +
                      "loop r3, 5000\nnext\n"
                      "poll: ldl $9,2048($31)\nbeq $9,poll\nvload r4, [64]\nstl $9,0($17)",
                  1) == Longs{2});
}

TEST_CASE("replay forgets and keeps what running would") {
  // The request keeps the outer loop from being one region, so the inner one is recorded and then replayed.
  const auto after = [](const std::string& before, const std::string& region, const std::string& use) {
    return real_fault(
        fmt::format("ldi $20,40\nouter: dma $31,$31,$31\n{}\n#@ region\n{}\n{}#@ next\n"
                    "subl $20,1,$20\nbne $20,outer\n{}",
                    before, region, repeated("nop", 60), use));
  };
  CHECK_THAT(after("ldi $1,8", "vaddd $2,$2,$1", "beq $1,out\nout:"), contains("does not compute"));
  CHECK_THAT(after("sll $20,5,$3", "vstd $2,0($3)", "ldl $1,32($31)\nbeq $1,out\nout:"),
             contains("does not compute"));
  CHECK_THAT(after("stl $31,64($31)", "vstd $2,64($31)", "ldl $1,64($31)\nbeq $1,out\nout:"),
             contains("does not compute"));
  // Lane 2 of $1 is -8 in the last iteration, and the load that it leads to faults.
  CHECK_THAT(after("s8subl $20,16,$3\nvinsf $3,$31,2,$1", "vextf $1,2,$4\nvinsf $4,$31,3,$5",
                   "vextf $5,3,$4\nldl $4,0($4)"),
             contains("8 bytes at address -8"));
}

}  // namespace swsim::test
