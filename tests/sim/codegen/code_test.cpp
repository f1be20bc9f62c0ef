// The builder's code runs on the simulated chip, against the host's arithmetic.
#include <algorithm>
#include <numeric>
#include <random>

#include "models/chip/simulate.h"
#include "sim/codegen/dma.h"
#include "tests/support/catch.h"
#include "tests/support/real_code.h"

namespace swsim::codegen {
namespace {

using Integers = std::vector<std::int64_t>;

constexpr Bytes kData = 4096;

Program program_of(Code& code, const Config& config, std::vector<Array> arrays) {
  Program program{.arrays = std::move(arrays),
                  .kernels = {{.name = "k",
                               .ldm_bytes = config.cpe.ldm,
                               .code = code.finish(),
                               .parameters = code.parameters()}},
                  .launches = {{"k"}}};
  for (int array = 0; array < program.arrays.size(); ++array)
    program.launches[0].arguments.push_back({array});
  REQUIRE(test::first_unreal(program, config).empty());
  return program;
}

/// The last array, after a run in which the first begins as 0, 1, 2...
Integers result_of(const Program& program, const Config& config) {
  HostMemory memory(program);
  const std::span<std::int64_t> first = memory.as<std::int64_t>(0);
  std::iota(first.begin(), first.end(), 0);
  simulate(config, program, {.data = &memory});
  const std::span<std::int64_t> last = memory.as<std::int64_t>(static_cast<int>(program.arrays.size()) - 1);
  return {last.begin(), last.end()};
}

Config one_cpe() {
  return load_config("sw26010", {"core_groups=1", "mesh.rows=1", "mesh.columns=1"});
}

/// An expression, and the host's value of it at each point.
struct Sample {
  Expr expr;
  Integers values;
};

template <class Function>
Sample sample_of(Expr expr, const Sample& a, const Sample& b, Function function) {
  Sample result{expr, a.values};
  std::transform(a.values.begin(), a.values.end(), b.values.begin(), result.values.begin(), function);
  return result;
}

Sample random_sample(std::mt19937_64& random, const std::vector<Sample>& leaves, int depth) {
  if (depth == 0) return leaves[random() % leaves.size()];
  const Sample a = random_sample(random, leaves, depth - 1);
  const Sample b = random_sample(random, leaves, static_cast<int>(random() % depth));
  const auto of = [&](Expr expr, auto function) { return sample_of(expr, a, b, function); };
  const auto size = [](const Sample& s) { return std::max(-s.expr.lowest(), s.expr.highest()); };
  const bool small = size(a) <= INT32_MAX && size(b) < 1 << 20;
  const bool divides = small && a.expr.lowest() >= 0;
  const auto wide = static_cast<std::int64_t>(random()) >> (16 + random() % 48);
  const auto n = static_cast<std::int64_t>(1 + random() % (random() % 2 == 0 ? 40 : 70000));
  const std::int64_t power = std::int64_t{1} << random() % 12;
  // clang-format off
  switch (random() % 13) {
    case 0: return of(a.expr - b.expr, [](auto x, auto y) { return x - y; });
    case 1: return of(a.expr + wide, [&](auto x, auto) { return x + wide; });
    case 2: if (small) return of(a.expr * (n - 9), [&](auto x, auto) { return x * (n - 9); }); break;
    case 3: if (small) return of(a.expr * b.expr, [](auto x, auto y) { return x * y; }); break;
    case 4: if (divides) return of(a.expr / n, [&](auto x, auto) { return x / n; }); break;
    case 5: if (divides) return of(a.expr % n, [&](auto x, auto) { return x % n; }); break;
    case 6: return of(select(less(a.expr, b.expr), a.expr, b.expr), [](auto x, auto y) { return std::min(x, y); });
    case 7: return of(clamp(a.expr, -n, n), [&](auto x, auto) { return std::clamp(x, -n, n); });
    case 8: return of(round_down(a.expr, power), [&](auto x, auto) { return x & -power; });
    case 9: return of(equal(a.expr, b.expr) && less(a.expr, n), [&](auto x, auto y) { return x == y && x < n; });
    case 10: if (small) return of(a.expr * power + b.expr, [&](auto x, auto y) { return x * power + y; }); break;
    default: break;
  }
  // clang-format on
  return of(a.expr + b.expr, [](auto x, auto y) { return x + y; });
}

TEST_CASE("seeded expressions in nested loops give the host's values") {
  const Config config = load_config("sw26010", {"core_groups=2", "mesh.rows=2", "mesh.columns=3"});
  constexpr int kExpressions = 8;
  constexpr std::array kCounts = {2, 2, 3, 3, 2, 4};  // group, row, column, and three kinds of loop
  constexpr int kPoints = 2 * 2 * 3 * 3 * 2 * 4;
  std::mt19937_64 random(1);
  for (int trial = 0; trial < 40; ++trial) {
    Code code(config, 0, 1);
    Integers expected(kPoints * kExpressions);
    const auto store_samples = [&](const std::array<Expr, 6>& indices) {
      std::vector<Sample> leaves;
      Expr point = code.number(0);
      for (int axis = 0, stride = 1; axis < indices.size(); stride *= kCounts[axis++]) {
        Sample& leaf = leaves.emplace_back(Sample{indices[axis]});
        for (int p = 0; p < kPoints; ++p) leaf.values.push_back(p / stride % kCounts[axis]);
        point = point + indices[axis] * stride;
      }
      for (int e = 0; e < kExpressions; ++e) {
        const Sample sample = random_sample(random, leaves, 1 + e % 5);
        code.store(Opcode::stl, sample.expr, code.argument(0) + (point + e * kPoints) * 8);
        std::copy(sample.values.begin(), sample.values.end(), expected.begin() + e * kPoints);
      }
    };
    const Variable count(code, 1, 9);
    const Variable inner(code, 0, 3);
    count.set(code.number(2));
    code.loop(3, [&](Expr outer) {
      code.loop(count.value(), [&](Expr middle) {
        inner.count_up(4, [&] {
          store_samples({code.group(), code.row(), code.column(), outer, middle, inner.value()});
        });
      });
    });
    CAPTURE(trial);
    REQUIRE(
        (result_of(program_of(code, config, {{"values", kPoints * kExpressions * 8}}), config) == expected));
  }
}

TEST_CASE("what does not change in a loop is computed before it") {
  const Config config = load_config();
  Code code(config, 0, 1);
  code.loop(100, [&](Expr i) { code.load(Opcode::ldl, 1, code.argument(0) + i * 8 + code.row() * 1000); });
  std::vector<Opcode> body;
  for (const Instruction& in : code.finish()) body.push_back(in.op);
  body.erase(body.begin(), std::find(body.begin(), body.end(), Opcode::kLoopNote));
  CHECK(std::count(body.begin(), body.end(), Opcode::mull) == 0);
  CHECK(std::count(body.begin(), body.end(), Opcode::rcsr) == 0);
  CHECK(std::count(body.begin(), body.end(), Opcode::s8addl) == 1);
}

TEST_CASE("each CPE runs its own case") {
  const Config config = load_config("sw26010", {"core_groups=1", "mesh.rows=1", "mesh.columns=5"});
  Code code(config, 0, 1);
  code.cases(code.column(), 5, [&](int i) {
    code.store(Opcode::stl, code.number(7 * i + 1), code.argument(0) + code.column() * 8);
  });
  CHECK(result_of(program_of(code, config, {{"values", 40}}), config) == Integers{1, 8, 15, 22, 29});
}

TEST_CASE("a transfer gathers its blocks and repeats") {
  const Config config = one_cpe();
  Code code(config, 0, 2);
  const Channel channel(code);
  const Variable bytes(code, 8, 1024);
  const DmaShape shape{.block = 8, .blocks = 2, .stride = 24, .repeats = {{2, 80, 16}, {2, 800, 32}}};
  CHECK(shape.requests() == 4);
  channel.start(DmaDescriptor::kGet, code.number(kData), code.argument(0), shape);
  channel.wait();
  bytes.set(code.number(64));
  channel.send(DmaDescriptor::kPut, code.number(kData), code.argument(1), bytes.value());
  channel.wait_for(code.number(1));
  CHECK(result_of(program_of(code, config, {{"from", 1024}, {"to", 64}}), config) ==
        Integers{0, 3, 10, 13, 100, 103, 110, 113});
}

TEST_CASE("a gap that no descriptor holds takes a request for each block") {
  const Config config = one_cpe();
  constexpr Bytes kGap = Bytes{1} << 32;
  CHECK(DmaShape{128, 3, 128 + kGap - 4}.requests() == 1);
  CHECK(DmaShape{128, 3, 128 + kGap}.requests() == 3);
  const auto run = [&](Bytes array) {
    Code code(config, 0, 1);
    const Channel channel(code);
    channel.start(DmaDescriptor::kGet, code.number(kData), code.argument(0), {128, 3, 128 + kGap});
    channel.wait();
    simulate(config, program_of(code, config, {{"from", array}}));
  };
  CHECK_NOTHROW(run(2 * kGap + 3 * 128));
  CHECK_THROWS(run(2 * kGap + 2 * 128));
}

}  // namespace
}  // namespace swsim::codegen
