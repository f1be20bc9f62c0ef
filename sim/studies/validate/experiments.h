// What was run on silicon, as something that the simulator can repeat. No experiment sees a measured value.
#pragma once

#include "sim/studies/validate/probes.h"
#include "sim/studies/validate/trace_probes.h"
#include "sim/studies/validate/validate.h"
#include "sim/workloads/swdnn/conv_plan.h"

namespace swsim::validation {

struct Experiment {
  std::string label;  ///< those of a set with the same label are simulated once
  PointParameters parameters;
  /// The result in the set's unit. Throws Infeasible if the chip cannot run it.
  std::function<double(const Config&, Mode)> simulate;
  bool scored = true;
  std::string shared_run;  ///< in place of the label, where points that differ need the same simulation

  const std::string& run_name() const { return shared_run.empty() ? label : shared_run; }
};

struct Measurement {
  Experiment experiment;
  double value = 0;
};

struct MeasurementSet {
  std::string name;
  std::string source;
  std::string unit;
  std::vector<Measurement> measurements;
  bool reference = false;
};

/// Seconds for 100 launches on the whole chip, and for starting the threads that make them.
Experiment swdnn_conv(const swdnn::Conv& conv);
/// GB/s of the DMA probe in the same job.
Experiment swdnn_dma(std::int64_t batch, std::int64_t in_channels);
/// GB/s.
Experiment swdnn_table2(bool put, Bytes block);
/// GFLOPS of one core group.
Experiment swdnn_table3(const swdnn::Conv& conv);
/// Seconds.
Experiment swcandle_copy(Bytes request, Bytes block, Bytes gap, std::int64_t rounds);
/// Seconds.
Experiment swcaffe_relu(std::int64_t elements);
/// GB/s.
Experiment swcaffe_dma(bool strided, bool put, int cpes, Bytes bytes);
/// GFLOPS, without launch and join.
Experiment ldm_gemm(std::int64_t m, std::int64_t k, std::int64_t n);
/// Time as a multiple of that of the DMA alone, when the compute alone takes `compute_share` of it.
Experiment overlap(const std::string& name, OverlapProbe::Coupling coupling, double compute_share);
/// GB/s of STREAM's triad on one core group, by DMA or by direct loads and stores.
Experiment stream_triad(bool dma);
/// Seconds for a launch.
Experiment swdnn_groups(const swdnn::Conv& conv, Placement placement);
/// Seconds.
Experiment swcandle_broadcast(Bytes request, std::int64_t rounds);
/// Seconds for a launch.
Experiment swstendsl_stencil(const Stencil& stencil);
/// GB/s, without launch and join.
Experiment thesis_strided_dma(Bytes block, Bytes gap, std::int64_t blocks);
/// GB/s of the whole chip, when each core group reads its own memory.
Experiment private_streams();

// These run our compiler's code, and not the code that was measured.
/// GFLOPS of an FP32 3 x 3 convolution on the whole chip, without launch and join. `side` is the output's.
Experiment swatop_conv(std::int64_t batch, std::int64_t in_channels, std::int64_t out_channels,
                       std::int64_t side);
/// GFLOPS of an FP32 product on one core group.
Experiment swgemm_sgemm(std::int64_t m, std::int64_t k, std::int64_t n);
/// The speed-up from no fusion to the highest level, on one core group.
Experiment thesis_lstm_fusion(std::int64_t steps, std::int64_t batch, std::int64_t hidden);

/// The sets in a file, or none if it is of no known kind.
std::vector<MeasurementSet> read_job_log(const std::string& text, const std::string& file);
std::vector<MeasurementSet> read_table(const std::string& text, const std::string& file);
/// The columns of each kind of table, for a message.
std::string table_headers();
std::vector<MeasurementSet> published_sets();

}  // namespace swsim::validation
