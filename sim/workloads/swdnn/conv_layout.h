#pragma once

#include "sim/workloads/swdnn/conv_plan.h"

namespace swsim::swdnn {

/// Where a plan keeps things in LDM: words, two input buffers, two weight buffers, then the outputs.
struct ConvLayout {
  static constexpr Bytes kValue = 8;
  static constexpr Bytes kWordBytes = 128;

  ConvLayout(const Config& config, const Conv& conv)
      : side(config.mesh.rows),
        images(conv.plan == Plan::kImage ? config.cpe.vector_lanes : conv.batch / side),
        in_channels(conv.in_channels / side),
        out_channels(conv.out_channels / side),
        pixel(images * kValue),
        input_buffer(in_channels * pixel * (conv.plan == Plan::kImage ? conv.column_block : 1)),
        matrix(in_channels * out_channels * kValue),
        weight_buffer(matrix * (conv.plan == Plan::kBatchRows ? conv.filter_columns : 1)),
        weights(inputs + 2 * input_buffer),
        outputs(round_up(weights + 2 * weight_buffer, kWordBytes)),
        end(outputs + conv.column_block * out_channels * pixel) {}

  int side;  ///< of the mesh

  // One CPE's share.
  std::int64_t images;
  std::int64_t in_channels;
  std::int64_t out_channels;
  Bytes pixel;  ///< of one channel
  Bytes input_buffer;
  Bytes matrix;  ///< of weights
  Bytes weight_buffer;

  Bytes inputs = kWordBytes;
  Bytes weights;
  Bytes outputs;
  Bytes end;
};

}  // namespace swsim::swdnn
