#include "sim/run/run.h"

#include <limits>

#include "sim/graph/builder.h"
#include "sim/run/check.h"
#include "sim/run/gain.h"
#include "sim/run/schedule_file.h"
#include "tests/support/catch.h"

namespace swsim::test {
namespace {

std::unique_ptr<Runnable> small_product() {
  GraphBuilder b("product");
  b.op("Relu", {b.op("MatMul", {b.input("x", {5, 7}), b.weight("w", {7, 3})})});
  return graph_workload(b.finish());
}

/// Runs another workload's program several times, after changing it.
class Repeated final : public Runnable {
 public:
  Repeated(int times, std::function<void(Instruction&)> change) : times_(times), change_(std::move(change)) {}

  WorkloadInfo info() const override { return {.dtype = DataType::kF32}; }
  std::vector<Tensor> reference(const Config& config) override { return inner_->reference(config); }

  Compiled compile(const Config& config, const CompileOptions& options) override {
    Compiled compiled = inner_->compile(config, options);
    for (Instruction& instruction : compiled.program.kernels.at(0).code) change_(instruction);
    return compiled;
  }

  std::vector<Tensor> run(Machine& machine) override {
    std::vector<Tensor> outputs;
    for (std::int64_t turn = 1; turn <= times_; ++turn) {
      outputs = machine.execute(compile(machine.config(), machine.compile_options()), true);
      machine.report("turns", turn);
    }
    return outputs;
  }

 private:
  std::unique_ptr<Runnable> inner_ = small_product();
  int times_;
  std::function<void(Instruction&)> change_;
};

CheckResult check_of(const std::vector<double>& got, const std::vector<double>& expected,
                     DataType type = DataType::kF32) {
  return check_outputs({{type, {std::ssize(got)}, got}}, {{type, {std::ssize(expected)}, expected}},
                       is_floating(type) ? type : DataType::kF32);
}

KernelResult kernel_of(std::vector<std::string> nodes, const std::map<Cause, Cycles>& spent) {
  KernelResult kernel{.report = {.nodes = std::move(nodes)}};
  for (const auto& [cause, cycles] : spent) {
    kernel.simulated.breakdown[static_cast<std::size_t>(cause)] = cycles;
    kernel.simulated.cycles += cycles;
  }
  return kernel;
}

}  // namespace

TEST_CASE("a graph from C++ runs and passes its check") {
  const RunResult result =
      run(*small_product(), {.config = load_config(), .check = true, .keep_outputs = true});
  CHECK(result.macs == 5 * 7 * 3);
  CHECK(result.check.value().passed);
  CHECK(result.outputs.at(0).shape == Shape{5, 3});
}

TEST_CASE("several programs add up to one result") {
  const RunRequest request{.config = load_config(), .check = true};
  const RunResult once = run(*small_product(), request);
  Repeated thrice(3, [](Instruction&) {});
  const RunResult result = run(thrice, request);
  CHECK(result.total.cycles == 3 * once.total.cycles);
  CHECK(result.macs == 3 * once.macs);
  CHECK(result.extras == Extras{{"turns", std::int64_t{3}}});
  CHECK_FALSE(result.check_failed());
}

TEST_CASE("a program that computes something else fails the check") {
  Repeated wrong(1, [](Instruction& instruction) {
    if (instruction.op == Opcode::vmad) instruction.op = Opcode::vnmad;
  });
  const RunResult result = run(wrong, {.config = load_config(), .check = true});
  REQUIRE(result.check_failed());
  CHECK_THAT(result.check->worst, contains("of output 0"));
}

TEST_CASE("the error is relative to the largest magnitude") {
  CHECK(check_of({-100, 0.009}, {-100, 0}).passed);
  CHECK(check_of({-100, 0.009}, {-100, 0}).max_error == Approx(9e-5));
  CHECK_FALSE(check_of({-100, 0.011}, {-100, 0}).passed);
  CHECK(check_of({1 + 5e-11}, {1}, DataType::kF64).passed);
  CHECK_FALSE(check_of({1 + 2e-10}, {1}, DataType::kF64).passed);
  CHECK_FALSE(check_of({1e6 + 1}, {1e6}, DataType::kInt).passed);
  CHECK_FALSE(check_of({1}, {1, 1}).passed);
  CHECK_FALSE(check_outputs({}, {{DataType::kF32, {1}, {1}}}, DataType::kF32).passed);
}

TEST_CASE("what is not finite hides no error") {
  const double nan = std::numeric_limits<double>::quiet_NaN();
  const double infinity = std::numeric_limits<double>::infinity();
  CHECK(check_of({nan, infinity, 1}, {nan, 1e60, 1}).passed);
  CHECK_FALSE(check_of({nan, 1}, {1, 1}).passed);
  CHECK_FALSE(check_of({1, 1}, {nan, 1}).passed);
  CHECK_FALSE(check_of({infinity, 2}, {infinity, 1}).passed);
  CHECK_THAT(reference_warnings({{DataType::kF32, {2}, {1, nan}}}).at(0), contains("not finite"));
  CHECK_THAT(reference_warnings({{DataType::kF32, {2}, {0, 0}}}).at(0), contains("all zero"));
  CHECK(reference_warnings({{DataType::kF32, {2}, {0, 1}}}).empty());
}

TEST_CASE("the gain splits as computed by hand") {
  using enum Cause;
  // A quarter of the convolution's own time is DMA, so 10 of its 40 idle cycles count as DRAM traffic.
  const RunResult base{
      .kernels = {kernel_of({"conv"}, {{kLaunch, 10}, {kCompute, 300}, {kDma, 100}, {kIdle, 40}}),
                  kernel_of({"norm"}, {{kLaunch, 10}, {kDma, 70}}),
                  kernel_of({"relu"}, {{kLaunch, 10}, {kDma, 60}, {kOverhead, 5}}),
                  kernel_of({"pool"}, {{kLaunch, 10}, {kDma, 20}})}};
  const RunResult fused{
      .kernels = {kernel_of({"conv", "norm", "relu"}, {{kLaunch, 10}, {kCompute, 340}, {kDma, 100}}),
                  base.kernels[3]},
      .folded = {"norm"}};
  const Gain gain = split_gain(base, fused);
  CHECK(gain.folded_normalisation == 80);
  CHECK(gain.launches == 10);
  CHECK(gain.dram_traffic == 110 + 60 - 100);
  CHECK(gain.instructions == 330 + 5 - 340);

  const std::vector<FusedGroup> groups = fused_groups(base, fused);
  REQUIRE(groups.size() == 2);
  CHECK(groups[0].nodes == std::vector<std::string>{"conv", "norm", "relu"});
  CHECK(groups[0].base_cycles - groups[0].fused_cycles == gain.total());
  CHECK(groups[0].base_launches == 3);
  CHECK(groups[1].base_cycles == groups[1].fused_cycles);
}

TEST_CASE("a schedule reads back with any node name") {
  const std::vector<std::string> names = {"null", "~",   "a, b]",       "x#2",      "# c",
                                          "*k",   "1e3", " a\u00a0b\n", "\u5377\"'"};
  const auto read = parse_schedule(schedule_yaml({{names, {{"d0", 4}, {"vector", -1}}}, {{"y"}}}), "s.yaml");
  REQUIRE(read.size() == 2);
  CHECK(read[0].nodes == names);
  CHECK(read[0].tile == std::map<std::string, std::int64_t>{{"d0", 4}, {"vector", -1}});
  CHECK(read[1].place == "s.yaml:6");
  CHECK(parse_schedule(schedule_yaml({}), "s.yaml").empty());
}

}  // namespace swsim::test
