#include <random>

#include "models/base/text.h"
#include "sim/workloads/settings.h"
#include "sim/workloads/sparse/reference.h"
#include "sim/workloads/sparse/stream.h"
#include "sim/workloads/sparse/workloads.h"
#include "tests/support/catch.h"
#include "tests/support/move_data.h"
#include "tests/support/paths.h"

namespace swsim::sparse {
namespace {

using SharedTensor = std::shared_ptr<const SparseTensor>;

Config random_chip(std::mt19937& random) {
  Config config = load_config();
  config.core_groups = static_cast<int>(1 + random() % 3);
  config.mesh.rows = static_cast<int>(1 + random() % 3);
  config.mesh.columns = static_cast<int>(1 + random() % 3);
  config.cpe.vector_lanes = 1 << random() % 4;
  config.cpe.ldm = 8192 << random() % 4;
  return config;
}

double limit_of(DataType dtype) {
  return dtype == DataType::kF32 ? 1e-4 : 1e-10;
}

double mttkrp_error(const MatrixTarget& target, const SharedTensor& tensor, int mode) {
  const Factors factors = seeded_factors(tensor->shape, target.rank, target.dtype, 1);
  const Compiled compiled = compile_mttkrp(target, tensor, mode, [&] { return Factors(factors); });
  return test::relative_error(test::move_data(target.config, compiled)[0],
                              mttkrp_reference(*tensor, factors, mode));
}

CpAlsResult decompose(const MatrixTarget& target, const SharedTensor& tensor, const Factors& start,
                      const CpAlsOptions& options) {
  return cp_als(target, tensor, start, options,
                [&](const Compiled& step) { return test::move_data(target.config, step); });
}

SharedTensor tensor_in(const std::string& path) {
  return std::make_shared<SparseTensor>(parse_tensor(read_text_file(path, 1 << 24), path).tensor);
}

TEST_CASE("STREAM's kernels are right in every mapping") {
  std::mt19937 random(1);
  for (int trial = 0; trial < 48; ++trial) {
    const Config config = random_chip(random);
    const StreamSpec spec{static_cast<StreamKernel>(trial % 4),
                          static_cast<std::int64_t>(1 + random() % (trial < 24 ? 99 : 30000)),
                          static_cast<MappingKind>(trial % 3),
                          random() % 2 == 0,
                          random() % 2 == 0 ? DataType::kF32 : DataType::kF64,
                          random() % 2 == 0};
    CAPTURE(trial);
    REQUIRE(test::relative_error(test::move_data(config, compile_stream(config, spec))[0],
                                 stream_reference(spec)) <= limit_of(spec.dtype));
  }
}

TEST_CASE("triad on one core group is within 15% of silicon") {
  const auto [mapping, measured] =
      GENERATE(table<MappingKind, double>({{MappingKind::kDma, 22.6e9}, {MappingKind::kDirect, 1.48e9}}));
  const Config config = load_config("sw26010", {"core_groups=1"});
  const StreamSpec spec{StreamKernel::kTriad, 1 << 23, mapping};
  const auto cycles = static_cast<double>(test::total_cycles(config, compile_stream(config, spec).program));
  CHECK(static_cast<double>(stream_bytes(spec)) * config.clock / cycles == Approx(measured).epsilon(0.15));
}

TEST_CASE("the largest sizes still fit the instructions' fields") {
  const Config config = load_config("sw26010", {GENERATE("cpe.vector_lanes=4", "cpe.vector_lanes=16")});
  const auto mapping = GENERATE(MappingKind::kMpe, MappingKind::kDirect, MappingKind::kDma);
  const StreamSpec spec{StreamKernel::kTriad, (std::int64_t{1} << 32) - 1, mapping};
  CHECK_THAT(test::first_unreal(compile_stream(config, spec).program, config), Catch::Matchers::Equals(""));
  for (const auto& [order, rank] : {std::pair(2, 65536), std::pair(32, 128), std::pair(9, 4)}) {
    const auto tensor = std::make_shared<SparseTensor>(random_tensor(Shape(order, 127), 20000, 1));
    CHECK_THAT(test::first_unreal(
                   compile_mttkrp({config, mapping, DataType::kF64, rank}, tensor, 0, {}).program, config),
               Catch::Matchers::Equals(""));
  }
}

TEST_CASE("the reference MTTKRP of a small tensor, by hand") {
  const SparseTensor tensor{{2, 2, 2}, {0, 1, 0, 0, 0, 1, 1, 1, 1}, {2, 3, 5}};
  const Factors factors = {{DataType::kF64, {2, 1}, {9, 9}},
                           {DataType::kF64, {2, 1}, {7, 11}},
                           {DataType::kF64, {2, 1}, {10, 100}}};
  CHECK(mttkrp_reference(tensor, factors, 0).data ==
        std::vector<double>{2 * 11 * 10 + 3 * 7 * 100, 5 * 11 * 100});
}

TEST_CASE("MTTKRP is right for any order, mode, rank and mapping") {
  std::mt19937 random(2);
  for (int trial = 0; trial < 90; ++trial) {
    const MatrixTarget target{random_chip(random), static_cast<MappingKind>(trial % 3),
                              random() % 2 == 0 ? DataType::kF32 : DataType::kF64,
                              static_cast<int>(1 + random() % (trial % 4 == 0 ? 70 : 12))};
    Shape shape(2 + random() % 5);
    for (std::int64_t& size : shape)
      size = static_cast<std::int64_t>(1 + random() % (random() % 2 == 0 ? 3 : 900));
    const auto tensor = std::make_shared<SparseTensor>(
        random_tensor(shape, static_cast<std::int64_t>(1 + random() % (trial % 5 == 0 ? 9 : 2500)), trial));
    CAPTURE(trial, shape, target.rank);
    REQUIRE(mttkrp_error(target, tensor, static_cast<int>(random() % shape.size())) <=
            limit_of(target.dtype));
  }
}

TEST_CASE("MTTKRP's time follows the indices") {
  const SparseTensor scattered = random_tensor({100, 100000, 100000}, 20000, 1);
  SparseTensor local = scattered;
  for (std::int32_t& index : local.indices) index %= 100;
  const MatrixTarget target{load_config(), MappingKind::kMpe, DataType::kF64, 16};
  const auto cycles = [&](const SparseTensor& tensor, Mode mode) {
    return test::total_cycles(
        target.config, compile_mttkrp(target, std::make_shared<SparseTensor>(tensor), 0, {}).program, mode);
  };
  CHECK(cycles(scattered, Mode::kFast) > 2 * cycles(local, Mode::kFast));
  CHECK(cycles(scattered, Mode::kFast) == cycles(scattered, Mode::kExact));
}

TEST_CASE("CP-ALS on the chip follows the plain loops") {
  std::mt19937 random(3);
  for (int trial = 0; trial < 9; ++trial) {
    const MatrixTarget target{random_chip(random), static_cast<MappingKind>(trial % 3), DataType::kF64,
                              trial < 6 ? 1 + trial : 35};
    const auto tensor = std::make_shared<SparseTensor>(random_tensor({40, 61, 37}, 1500, trial));
    Decomposition expected{{}, seeded_factors(tensor->shape, target.rank, target.dtype, 1)};
    const CpAlsResult result = decompose(target, tensor, expected.factors, {0, 2});
    for (int i = 0; i < 2; ++i) expected = als_iteration_reference(*tensor, expected.factors);
    std::sort(expected.weights.rbegin(), expected.weights.rend());
    CAPTURE(trial);
    for (int r = 0; r < target.rank; ++r)
      REQUIRE(result.model.weights[r] == Approx(expected.weights[r]).epsilon(1e-9));
  }
}

TEST_CASE("every shared tensor is right in every mode") {
  const auto folder = test::shared_path("workloads/tensors/");
  if (!folder) return;
  const MatrixTarget target{load_config(), MappingKind::kDma, DataType::kF64, 5};
  for (const char* name : {"genten/C_sptensor.txt", "genten/aminoacid_data.txt", "parti/3D_12031.tns",
                           "parti/3d_7.tns", "sparten/cpapr_10x10x10.txt",
                           "sparten/sptensor_one_based_index.tns", "sparten/sptensor_zero_based_index.tns",
                           "splatt/med.tns", "splatt/small.tns", "splatt/small4_zeroidx.tns"}) {
    const SharedTensor tensor = tensor_in(*folder + "/" + name);
    CAPTURE(name);
    for (int mode = 0; mode < tensor->order(); ++mode) CHECK(mttkrp_error(target, tensor, mode) < 1e-12);
  }
}

TEST_CASE("CP-ALS through the chip gives GenTen's amino-acid weights") {
  const auto path = test::shared_path("workloads/tensors/genten/aminoacid_data.txt");
  if (!path) return;
  const SharedTensor tensor = tensor_in(*path);
  const MatrixTarget target{load_config("sw26010", {"core_groups=1", "mesh.rows=2"}), MappingKind::kDma,
                            DataType::kF64, 3};
  const Factors start = shifted_factors(tensor->shape, {{0, 1, 2}, {0, 49, 89}, {0, 14, 29}}, target.dtype);
  const CpAlsResult result = decompose(target, tensor, start, {1e-5, 100});
  CHECK(result.iterations == 74);
  CHECK(result.fit == Approx(0.974896).epsilon(0).margin(1e-6));
  CHECK_THAT(result.model.weights,
             Catch::Matchers::Approx(std::vector<double>{33588, 23382, 21188}).epsilon(0).margin(1));
}

TEST_CASE("a sweep finds the names of a random tensor's sizes") {
  const WorkloadText text{"w", "", "mttkrp: {tensor: {shape: [I, 4], nonzeros: N}, rank: R, mapping: dma}"};
  CHECK(WorkloadSettings::dimension_names(text) == std::vector<std::string>{"I", "N", "R"});
}

TEST_CASE("a faulty sparse workload is refused with its line") {
  const std::string tensor = "tensor: {shape: [3, 4], nonzeros: 5}";
  const auto load = [](const std::string& keys) {
    return load_mttkrp({"w", "", "mttkrp: {" + keys + "}"}, {});
  };
  CHECK_THROWS_WITH(load(tensor + ", rank: 2, mode: 2"), test::contains("w:1: mode is 2"));
  CHECK_THROWS_WITH(load(tensor + ", rank: 0"), test::contains("rank must be from 1"));
  CHECK_THROWS_WITH(load(tensor + ", rank: 2, maping: dma"), test::contains("'mapping'"));
  CHECK_THROWS_WITH(load("tensor: none.tns, rank: 2"), test::contains("no file 'none.tns'"));
}

}  // namespace
}  // namespace swsim::sparse
