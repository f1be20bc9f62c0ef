#include <fmt/core.h>

#include <algorithm>

#include "models/base/error.h"
#include "sim/workloads/swdnn/conv_layout.h"

namespace swsim::swdnn {

Conv fit_conv(const Config& config, Conv conv, const std::string& place) {
  const auto refuse = [&](const std::string& cause) {
    throw Infeasible(place, fmt::format("{} {}", kPlanNames[static_cast<int>(conv.plan)], cause));
  };
  const auto need_multiple = [&](const char* what, std::int64_t value, std::int64_t multiple) {
    if (value > 0 && value % multiple == 0) return;
    refuse(fmt::format("needs {} to be a multiple of {}, not {}", what, multiple, value));
  };
  const int side = config.mesh.rows;
  const bool image = conv.plan == Plan::kImage;
  const std::int64_t columns_at_once = image ? kTile : 1;
  if (side != config.mesh.columns)
    refuse(fmt::format("needs a square mesh, not {} x {}", side, config.mesh.columns));
  need_multiple("the batch size", conv.batch, side * config.cpe.vector_lanes * (image ? 1 : kTile));
  need_multiple("the input channels", conv.in_channels, side);
  need_multiple("the output channels", conv.out_channels, side * kTile);
  need_multiple("the output's width", conv.out_columns, columns_at_once);
  if (conv.groups == 0) conv.groups = config.core_groups;
  if (conv.groups > config.core_groups)
    refuse(fmt::format("was asked to run on {} core groups", conv.groups));

  const std::int64_t asked = conv.column_block;
  if (asked != 0) need_multiple("column_block", asked, columns_at_once);
  conv.column_block = 0;
  const Bytes fixed = ConvLayout(config, conv).end;
  conv.column_block = columns_at_once;
  const Bytes narrowest = ConvLayout(config, conv).end;
  if (narrowest > config.cpe.ldm) {
    refuse(fmt::format("needs {} B of LDM for its narrowest column block, but cpe.ldm is {} B", narrowest,
                       config.cpe.ldm));
  }
  const std::int64_t widest = (config.cpe.ldm - fixed) / (narrowest - fixed) * columns_at_once;
  conv.column_block = std::min(asked != 0 ? asked : widest, conv.out_columns);
  if (conv.column_block > widest) {
    refuse(fmt::format("has room in LDM for a column_block of {}, not {}", widest, asked));
  }
  return conv;
}

}  // namespace swsim::swdnn
