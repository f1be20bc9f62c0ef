#include <algorithm>
#include <functional>
#include <random>

#include "tests/sim/codegen/machine.h"
#include "tests/support/catch.h"

namespace swsim::test {
namespace {

Block unrolled(MapOp op, int operands, int copies) {
  Block block = new_block();
  for (int copy = 0; copy < copies; ++copy) {
    std::vector<Var> inputs(operands);
    for (int i = 0; i < operands; ++i) inputs[i] = load_vector(block, 100 * i + copy);
    store_vector(block, apply(block, op, inputs, DataType::kF32), 500 + copy);
  }
  return block;
}

/// A 3 x 3 window with loaded weights, over `columns` outputs of one row.
Block nine_taps(int columns) {
  Block block = new_block();
  for (int column = 0; column < columns; ++column) {
    Var sum = block.constant(-0.0);
    for (int tap = 0; tap < 9; ++tap) {
      const Var x = load_vector(block, 100 * (tap / 3) + column + tap % 3);
      sum = block.op(Opcode::vaddd, sum, block.op(Opcode::vmuld, x, load_vector(block, 400 + tap)));
    }
    store_vector(block, sum, 500 + column);
  }
  return block;
}

ScheduledBlock scheduled(const Block& block, int free = 22) {
  return Machine().prepare(block, free);
}

/// Small whole numbers, so that the results are exact with or without contraction.
void check_random_block(unsigned seed) {
  std::mt19937 random(seed);
  const auto below = [&](std::size_t count) { return static_cast<int>(random() % count); };
  constexpr Reg kFirstFixed = 26;
  Block block = new_block();
  Machine machine;
  std::vector<std::pair<Var, double>> values;
  for (Reg reg = kFirstFixed; reg < kRegisters; ++reg) {
    values.emplace_back(block.input(reg), machine.registers[reg] = below(19));
  }
  auto expected_registers = machine.registers;
  std::map<Bytes, double> expected_ldm;
  const int memory = 2 + below(60);
  const auto pick = [&] {
    const int back = below(8) == 0 ? below(values.size()) : below(std::min<int>(memory, values.size()));
    return values[values.size() - 1 - back];
  };
  for (int i = 0, count = below(250); i < count; ++i) {
    const auto a = pick();
    const auto b = pick();
    const auto c = pick();
    const int choice = below(12);
    if (choice < 2) {
      values.emplace_back(load_vector(block, i), machine.ldm[32 * i] = below(19) - 9);
    } else if (choice == 2) {
      const double constant = below(15) - 7;
      values.emplace_back(block.constant(constant), constant);
    } else if (choice == 3) {
      store_vector(block, a.first, i);
      expected_ldm[32 * i] = a.second;
    } else if (choice == 4) {
      const Var updated = block.op(Opcode::vaddd, load_vector(block, i), a.first);
      store_vector(block, updated, i);
      expected_ldm[32 * i] = (machine.ldm[32 * i] = 5) + a.second;
      values.emplace_back(load_vector(block, i), 5);
    } else {
      constexpr std::array kOps{Opcode::vaddd, Opcode::vsubd, Opcode::vmuld, Opcode::vmad, Opcode::vsellt};
      const std::array results{a.second + b.second, a.second - b.second, a.second * b.second,
                               a.second * b.second + c.second, a.second < 0 ? b.second : c.second};
      const int which = below(kOps.size());
      const Opcode op = kOps[which];
      const double result = results[which];
      const Var third = op == Opcode::vmad || op == Opcode::vsellt ? c.first : kNoVar;
      if (std::abs(result) < 1e6) values.emplace_back(block.op(op, a.first, b.first, third), result);
    }
  }
  for (Reg reg = kFirstFixed; reg < kRegisters; ++reg) {
    if (below(3) == 0) continue;
    const auto value = pick();
    block.assign(reg, value.first);
    expected_registers[reg] = value.second;
  }

  const int free = 4 + below(2) * below(21);
  machine.run(machine.prepare(block, free).body);
  bool same = std::equal(machine.registers.begin() + free + 1, machine.registers.end(),
                         expected_registers.begin() + free + 1);
  for (const auto& [address, value] : expected_ldm) same = same && machine.ldm.at(address) == value;
  CAPTURE(seed);
  REQUIRE(same);
}

}  // namespace

TEST_CASE("a block shares, folds, contracts and drops operations") {
  Block block = new_block();
  const Var x = load_vector(block, 0);
  const Var y = load_vector(block, 1);
  CHECK(load_vector(block, 0) == x);
  CHECK(block.op(Opcode::vmuld, x, y) == block.op(Opcode::vmuld, y, x));
  CHECK(block.op(Opcode::vsubd, x, y) != block.op(Opcode::vsubd, y, x));
  CHECK(block.known(block.op(Opcode::vmuld, block.constant(3), block.constant(4))) == 12.0);
  store_vector(block, block.op(Opcode::vsubd, x, block.op(Opcode::vmuld, x, y)), 2);

  const ScheduledBlock result = scheduled(block);
  REQUIRE(result.body.size() == 4);
  CHECK(result.body[2].op == Opcode::vnmad);
  // Loads at 0 and 1, the FMA at 5, the store at 12, and the next pass at 13.
  CHECK(result.cycles == 13);
  CHECK(scheduled(new_block()).body.empty());
}

TEST_CASE("rounding to FP32 costs an instruction only where no FP32 form does it") {
  const auto computations = [](const std::function<Var(Block&, Var, Var)>& compute) {
    Block block = new_block();
    const Var x = block.assume_single(load_vector(block, 0));
    store_vector(block, block.to_single(compute(block, x, load_vector(block, 1))), 2);
    std::vector<Opcode> ops;
    for (const Instruction& instruction : scheduled(block).body) {
      if (!instruction_info(instruction.op).accesses()) ops.push_back(instruction.op);
    }
    return ops;
  };
  using enum Opcode;
  CHECK(computations([](Block&, Var x, Var) { return x; }).empty());
  CHECK(computations([](Block& b, Var x, Var) { return b.op(vmuld, x, x); }) == std::vector{vmuls});
  CHECK(computations([](Block& b, Var x, Var wide) { return b.op(vmuld, x, wide); }) ==
        std::vector{vmuld, vsubs});
  CHECK(computations([](Block& b, Var x, Var) { return b.op(vaddd, b.op(vmuld, x, x), x); }) ==
        std::vector{vmas});
  CHECK(computations([](Block& b, Var x, Var) { return b.op(vaddd, b.to_single(b.op(vmuld, x, x)), x); }) ==
        std::vector{vmuls, vadds});
}

TEST_CASE("accumulators stay in their registers") {
  Block block = new_block();
  for (Reg reg = 16; reg < 32; ++reg) {
    Var sum = block.input(reg);
    for (int k = 0; k < 4; ++k) {
      sum = block.op(Opcode::vmad, load_vector(block, 8 * k + reg % 4), load_vector(block, 8 * k + reg / 4),
                     sum);
    }
    block.assign(reg, sum);
  }
  const ScheduledBlock result = scheduled(block, 12);
  CHECK(result.body.size() == 64 + 32);
  CHECK(result.cycles <= 72);
}

TEST_CASE("assignments may swap two registers") {
  Block block = new_block();
  block.assign(20, block.input(21));
  block.assign(21, block.input(20));
  Machine machine;
  machine.registers[20] = 1;
  machine.registers[21] = 2;
  machine.run(machine.prepare(block, 4).body);
  CHECK(machine.registers[20] == 2);
  CHECK(machine.registers[21] == 1);
}

TEST_CASE("unrolled bodies come close to their pipe bound") {
  CHECK(scheduled(unrolled(MapOp::kRelu, 1, 8)).cycles == 16);
  CHECK(scheduled(unrolled(MapOp::kRelu, 1, 32)).cycles == 64);
  CHECK(scheduled(unrolled(MapOp::kAdd, 2, 16)).cycles == 48);
  CHECK(scheduled(unrolled(MapOp::kMax, 2, 16)).cycles == 48);
  CHECK(scheduled(nine_taps(8)).cycles <= 1.2 * 72);
  CHECK(scheduled(nine_taps(7)).cycles <= 1.2 * 63);
  CHECK(scheduled(unrolled(MapOp::kExp, 1, 7)).cycles <= 1.2 * 7 * 16);
  CHECK(scheduled(unrolled(MapOp::kExp, 1, 16)).cycles <= 1.3 * 16 * 16);
  CHECK(scheduled(unrolled(MapOp::kErf, 1, 12)).cycles <= 1.2 * 12 * 20);
}

TEST_CASE("random blocks compute their values with any number of registers") {
  for (unsigned seed = 0; seed < 1500; ++seed) check_random_block(seed);
}

TEST_CASE("scratch grows from its base and aligns spills") {
  Scratch scratch(1000, 4);
  CHECK(scratch.constant(7) == 1000);
  CHECK(scratch.spill_slot(0) == 1024);
  CHECK(scratch.constant(7) == 1000);
  CHECK(scratch.constant(8) == 1056);
  CHECK(scratch.bytes() == 64);
}

}  // namespace swsim::test
