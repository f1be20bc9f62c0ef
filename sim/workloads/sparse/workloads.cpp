#include "sim/workloads/sparse/workloads.h"

#include <fmt/core.h>

#include "sim/workloads/sparse/reference.h"
#include "sim/workloads/sparse/stream.h"
#include "sim/workloads/sparse/tensor_source.h"

namespace swsim::sparse {
namespace {

constexpr std::int64_t kMaxStreamElements = std::int64_t{1} << 32;
constexpr int kMaxMttkrpRank = 65536;
constexpr int kMaxCpRank = 1024;
constexpr int kMaxCpIterations = 10000;

MappingKind mapping_of(const WorkloadSettings& settings) {
  return settings.choice<MappingKind>("mapping", kMappingNames, MappingKind::kDma);
}

class StreamWorkload : public Runnable {
 public:
  explicit StreamWorkload(WorkloadSettings settings)
      : spec_{.kernel = settings.choice<StreamKernel>("kernel", kStreamKernelNames),
              .elements = settings.number("elements", 1, kMaxStreamElements),
              .mapping = mapping_of(settings),
              .dtype = settings.dtype()} {
    if (const YamlNode* simd = settings.find("simd")) spec_.simd = simd->boolean();
    if (const YamlNode* cyclic = settings.find("cyclic")) {
      if (spec_.mapping != MappingKind::kDma) cyclic->fail("cyclic applies only to `mapping: dma`");
      spec_.cyclic = cyclic->boolean();
    }
    settings.refuse_unused_options();
  }

  WorkloadInfo info() const override { return {.dtype = spec_.dtype}; }
  Compiled compile(const Config& config, const CompileOptions&) override {
    return compile_stream(config, spec_);
  }
  std::vector<Tensor> reference(const Config&) override { return {stream_reference(spec_)}; }

  std::vector<Tensor> run(Machine& machine) override {
    std::vector<Tensor> outputs = Runnable::run(machine);
    const double seconds = static_cast<double>(machine.cycles()) / machine.config().clock;
    machine.report("stream_bytes_per_second", static_cast<double>(stream_bytes(spec_)) / seconds);
    return outputs;
  }

 private:
  StreamSpec spec_;
};

/// What `mttkrp` and `cp_als` have in common.
class TensorWorkload : public Runnable {
 public:
  WorkloadInfo info() const override { return {.dtype = dtype_, .files = source_.files()}; }
  std::vector<std::string> notices() const override { return source_.notices(); }

 protected:
  TensorWorkload(WorkloadSettings& settings, int max_rank)
      : source_(settings),
        mapping_(mapping_of(settings)),
        dtype_(settings.dtype()),
        rank_(static_cast<int>(settings.number("rank", 1, max_rank))),
        seed_(settings.number("seed", 0, UINT32_MAX, 1)) {}

  MatrixTarget target(const Config& config) const { return {config, mapping_, dtype_, rank_}; }
  Factors random_factors() { return seeded_factors(source_.get()->shape, rank_, dtype_, seed_); }

  void report_tensor(Machine& machine) {
    const SparseTensor& tensor = *source_.get();
    machine.report("tensor_shape", std::vector<double>(tensor.shape.begin(), tensor.shape.end()));
    machine.report("nonzeros", tensor.nonzeros());
  }

  TensorSource source_;
  MappingKind mapping_;
  DataType dtype_;
  int rank_;
  std::uint64_t seed_;
};

class MttkrpWorkload : public TensorWorkload {
 public:
  explicit MttkrpWorkload(WorkloadSettings settings)
      : TensorWorkload(settings, kMaxMttkrpRank),
        mode_(static_cast<int>(settings.number("mode", 0, kMaxOrder - 1, 0))) {
    if (const YamlNode* mode = settings.find("mode")) mode_node_ = *mode;
    settings.refuse_unused_options();
    if (source_.small()) tensor();
  }

  Compiled compile(const Config& config, const CompileOptions&) override {
    return compile_mttkrp(target(config), tensor(), mode_, [this] { return random_factors(); });
  }

  std::vector<Tensor> run(Machine& machine) override {
    report_tensor(machine);
    return Runnable::run(machine);
  }

  std::vector<Tensor> reference(const Config&) override {
    return {mttkrp_reference(*tensor(), random_factors(), mode_)};
  }

 private:
  const std::shared_ptr<const SparseTensor>& tensor() {
    const int order = source_.get()->order();
    if (mode_ >= order) {
      mode_node_.fail(fmt::format("mode is {}, and the tensor has modes 0 to {}", mode_, order - 1));
    }
    return source_.get();
  }

  int mode_;
  YamlNode mode_node_;
};

class CpAlsWorkload : public TensorWorkload {
 public:
  explicit CpAlsWorkload(WorkloadSettings settings) : TensorWorkload(settings, kMaxCpRank) {
    options_.max_iterations =
        static_cast<int>(settings.number("iterations", 1, kMaxCpIterations, options_.max_iterations));
    if (const YamlNode* tolerance = settings.find("tolerance")) {
      options_.tolerance = tolerance->real();
      if (options_.tolerance < 0) tolerance->fail("tolerance must not be negative");
    }
    if (const YamlNode* start = settings.find("start")) read_shifts(settings, *start);
    settings.refuse_unused_options();
    if (source_.small()) tensor();
  }

  std::vector<std::string> notices() const override {
    std::vector<std::string> notices = TensorWorkload::notices();
    if (result_.iterations > 0 && !result_.converged && options_.tolerance > 0) {
      notices.push_back(fmt::format(
          "cp_als stopped at its limit of {} iterations, before the fit had settled", result_.iterations));
    }
    return notices;
  }

  Compiled compile(const Config& config, const CompileOptions&) override {
    return compile_als_step(target(config), tensor(), 0);
  }

  std::vector<Tensor> run(Machine& machine) override {
    report_tensor(machine);
    Factors start = shifts_.empty() ? random_factors() : shifted_factors(tensor()->shape, shifts_, dtype_);
    result_ = cp_als(target(machine.config()), tensor(), std::move(start), options_,
                     [&](const Compiled& step) { return machine.execute(step, true); });
    machine.report("iterations", std::int64_t{result_.iterations});
    machine.report("converged", result_.converged);
    machine.report("fit", result_.fit);
    machine.report("weights", result_.model.weights);
    return outputs(result_.model);
  }

  /// Rounding errors grow without bound over a slow run of ALS, so only the last iteration is repeated.
  std::vector<Tensor> reference(const Config&) override {
    return outputs(als_iteration_reference(*tensor(), result_.before_last_iteration));
  }

 private:
  void read_shifts(WorkloadSettings& settings, const YamlNode& start) {
    start_node_ = start;
    for (const YamlNode& mode : start.list()) {
      if (std::ssize(mode.list()) != rank_)
        mode.fail(fmt::format("start needs {} shifts for each mode", rank_));
      shifts_.emplace_back();
      for (const YamlNode& shift : mode.list())
        shifts_.back().push_back(settings.number(shift, 0, kMaxModeSize));
    }
  }

  const std::shared_ptr<const SparseTensor>& tensor() {
    const int order = source_.get()->order();
    if (!shifts_.empty() && std::ssize(shifts_) != order) {
      start_node_.fail(fmt::format("start has {} lists, and the tensor has {} modes", shifts_.size(), order));
    }
    return source_.get();
  }

  std::vector<Tensor> outputs(const Decomposition& model) const {
    std::vector<Tensor> outputs = {{dtype_, {rank_}, model.weights}};
    outputs.insert(outputs.end(), model.factors.begin(), model.factors.end());
    return outputs;
  }

  CpAlsOptions options_;
  std::vector<std::vector<std::int64_t>> shifts_;
  YamlNode start_node_;
  CpAlsResult result_;
};

}  // namespace
}  // namespace swsim::sparse

namespace swsim {

std::unique_ptr<Runnable> load_stream(const WorkloadText& text, const WorkloadOptions& options) {
  return std::make_unique<sparse::StreamWorkload>(
      WorkloadSettings(text, options, "stream", {"kernel", "elements", "mapping", "simd", "cyclic"}));
}

std::unique_ptr<Runnable> load_mttkrp(const WorkloadText& text, const WorkloadOptions& options) {
  return std::make_unique<sparse::MttkrpWorkload>(WorkloadSettings(
      text, options, "mttkrp", {"tensor", "first_index", "rank", "mode", "mapping", "seed"}));
}

std::unique_ptr<Runnable> load_cp_als(const WorkloadText& text, const WorkloadOptions& options) {
  return std::make_unique<sparse::CpAlsWorkload>(WorkloadSettings(
      text, options, "cp_als",
      {"tensor", "first_index", "rank", "tolerance", "iterations", "mapping", "seed", "start"}));
}

}  // namespace swsim
