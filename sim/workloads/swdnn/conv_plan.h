// swDNN's convolution plans (Fang et al., IPDPS 2017): FP64, stride 1, no padding.
#pragma once

#include <array>
#include <string>
#include <string_view>

#include "models/trace/program.h"
#include "sim/workloads/swdnn/mesh_gemm.h"

namespace swsim::swdnn {

enum class Plan {
  kBatchRows,  ///< M is the batch; holds a filter row's weights
  kBatch,      ///< the paper's Algorithm 2: the same, but holds one weight matrix
  kImage,      ///< Algorithm 1: M is a block of columns of a few images
};
inline constexpr std::array<std::string_view, 3> kPlanNames = {"swdnn-batch-rows", "swdnn-batch",
                                                               "swdnn-image"};

struct Conv {
  Plan plan = Plan::kBatchRows;
  MicroKernel kernel = MicroKernel::kReleased;
  std::int64_t batch = 0;
  std::int64_t in_channels = 0;
  std::int64_t out_channels = 0;
  std::int64_t out_rows = 0;
  std::int64_t out_columns = 0;
  std::int64_t filter_rows = 3;
  std::int64_t filter_columns = 3;
  std::int64_t column_block = 0;  ///< 0 for the widest that fits
  int groups = 0;                 ///< core groups, which share the output rows; 0 for all

  std::int64_t in_rows() const { return out_rows + filter_rows - 1; }
  std::int64_t in_columns() const { return out_columns + filter_columns - 1; }
  std::int64_t macs() const {
    return batch * in_channels * out_channels * out_rows * out_columns * filter_rows * filter_columns;
  }
};

/// The arrays of conv_program, in order. Weights are [filter row][filter column][out][in]. Activations are
/// [row][column][channel][batch], or for kImage [row][batch / lanes][channel][column][lanes].
enum ConvArray { kInputArray, kWeightArray, kOutputArray };

/// Fills in the column block and the groups. Throws Infeasible at `place` with what the plan cannot do.
Conv fit_conv(const Config& config, Conv conv, const std::string& place);

/// One launch, of a convolution from fit_conv.
Program conv_program(const Config& config, const Conv& conv);

}  // namespace swsim::swdnn
