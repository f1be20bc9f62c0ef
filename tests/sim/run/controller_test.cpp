// Memory controllers of one's own, given to run().
#include <unistd.h>

#include <cstdio>

#include "models/base/error.h"
#include "models/memory/controller.h"
#include "sim/run/run.h"
#include "sim/run/utilisation.h"
#include "tests/support/catch.h"

namespace swsim::test {
namespace {

const MemoryStatistic kServed("slow.served", "transactions", "Were served by the slow controller");

enum class Manner { kAnnotates, kWaits, kRefuses, kForgetsDelay };

/// Serves one transaction at a time.
class SerialController final : public MemoryController {
 public:
  SerialController(const char* name, Ticks period, Manner manner)
      : MemoryController(name), period_(period), manner_(manner) {}

  void b_transport(tlm::tlm_generic_payload& payload, sc_core::sc_time& delay) override {
    const Ticks now = to_ticks(sc_core::sc_time_stamp());
    free_ = std::max(free_, now + to_ticks(delay)) + period_;
    (payload.is_write() ? statistics_.write_bytes : statistics_.read_bytes) += 128;
    statistics_.busy += period_;
    ++counts_[kServed];
    delay = to_sc_time(free_ - now);
    if (manner_ == Manner::kWaits) wait(delay);
    if (manner_ != Manner::kAnnotates) delay = sc_core::SC_ZERO_TIME;
    payload.set_response_status(manner_ == Manner::kRefuses ? tlm::TLM_ADDRESS_ERROR_RESPONSE
                                                            : tlm::TLM_OK_RESPONSE);
  }
  void reset(Ticks) override {
    statistics_ = {};
    counts_ = {};
  }
  DramStatistics statistics() const override { return statistics_; }
  MemoryCounts counts() const override { return counts_; }

 private:
  Ticks period_;
  Manner manner_;
  Ticks free_ = 0;
  DramStatistics statistics_;
  MemoryCounts counts_;
};

constexpr Ticks kMicrosecond = 1'000'000;

RunRequest with_controller(Manner manner, Ticks period = kMicrosecond) {
  RunRequest request{.workload = "conv-relu", .config = load_config()};
  request.replacements.controller = [=](const char* name, const Config&) {
    return std::make_unique<SerialController>(name, period, manner);
  };
  return request;
}

TEST_CASE("a replacement controller runs a whole comparison, and its statistics arrive") {
  const RunRequest request = with_controller(Manner::kAnnotates);
  for (const RunResult& result : run_every_level(*open_workload(request.workload), request, 2)) {
    const std::int64_t served = result.total.statistics["slow.served"];
    CHECK(served ==
          result.total.statistics["dma.transactions"] + result.total.statistics["dma.direct_accesses"]);
    CHECK(result.total.dram_read_bytes + result.total.dram_write_bytes == 128 * served);
    CHECK(result.seconds() > 1e-6 * served / 4);
    CHECK(bottleneck(request.config, result.total) == "dram");
  }
}

TEST_CASE("a controller that waits computes the same, in the same time") {
  RunRequest request = with_controller(Manner::kWaits);
  request.check = true;
  const RunResult waited = run(request);
  CHECK_FALSE(waited.check_failed());
  CHECK(waited.total.cycles == Approx(run(with_controller(Manner::kAnnotates)).total.cycles).epsilon(0.01));
}

TEST_CASE("a replacement may be faster than the configured pins") {
  RunRequest request = with_controller(Manner::kAnnotates, 1000);
  request.config.memory.data_rate = 1e7;
  const RunResult result = run(request);
  CHECK(result.total.dram_read_bytes > result.seconds() * request.config.peak_dram_bytes_per_second());
}

TEST_CASE("a factory that gives null leaves the stock controller") {
  RunRequest request{.workload = "conv-relu", .config = load_config()};
  const Cycles stock = run(request).total.cycles;
  request.replacements.controller = [](const char*, const Config&) { return nullptr; };
  CHECK(run(request).total.cycles == stock);
}

TEST_CASE("a controller that refuses, or answers too early, faults the run") {
  CHECK_THROWS_WITH(run(with_controller(Manner::kRefuses)),
                    contains("main memory answered TLM_ADDRESS_ERROR_RESPONSE (in launch 0"));
  CHECK_THROWS_WITH(run(with_controller(Manner::kForgetsDelay)), contains("answered before it was asked"));
}

/// Runs its workload's program twice.
class Twice final : public Runnable {
 public:
  WorkloadInfo info() const override { return inner_->info(); }
  std::vector<Tensor> reference(const Config&) override { return {}; }
  Compiled compile(const Config& config, const CompileOptions& options) override {
    return inner_->compile(config, options);
  }
  std::vector<Tensor> run(Machine& machine) override {
    inner_->run(machine);
    return inner_->run(machine);
  }

 private:
  std::unique_ptr<Runnable> inner_ = open_workload("conv-relu");
};

TEST_CASE("a memory trace has what a replacement served, and counts on over programs") {
  std::FILE* const file = std::tmpfile();
  RunRequest request = with_controller(Manner::kWaits);
  request.memory_trace = [&](std::span<const DramTransaction> batch) {
    if (write(fileno(file), batch.data(), batch.size_bytes()) < 0) throw std::runtime_error("cannot write");
  };
  Twice workload;
  const RunResult result = run(workload, request);
  std::vector<DramTransaction> trace(result.total.statistics["slow.served"] + 1);
  std::rewind(file);
  trace.resize(std::fread(trace.data(), sizeof trace[0], trace.size(), file));
  std::fclose(file);

  CHECK(result.request.mode == Mode::kExact);
  REQUIRE(std::ssize(trace) == result.total.statistics["slow.served"]);
  const std::size_t half = trace.size() / 2;
  CHECK(trace[half].cycle == trace[0].cycle + result.total.cycles / 2);
  CHECK(trace[half].address == trace[0].address);
}

}  // namespace
}  // namespace swsim::test
