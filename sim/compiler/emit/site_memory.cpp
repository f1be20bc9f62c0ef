#include "sim/compiler/emit/site_memory.h"

#include <algorithm>

namespace swsim::compiler {
namespace {

Bytes stripe_of(const TiledKernel& kernel, int site) {
  return kernel.stripes.empty() ? 0 : kernel.stripes[site];
}

}  // namespace

int arrays_of(const TiledKernel& kernel, int site, const Config& config) {
  return stripe_of(kernel, site) == 0 ? 1 : config.core_groups;
}

SiteMemory::SiteMemory(const TiledKernel& kernel, int site, const Config& config)
    : SiteMemory(kernel, site, config, stripe_of(kernel, site)) {}

SiteMemory::SiteMemory(const TiledKernel& kernel, int site, const Config& config, Bytes stripe)
    : kernel_(kernel),
      site_(kernel.structure.sites[site]),
      size_(kernel.tiling.sites[site]),
      config_(config),
      stripe_(stripe),
      round_(stripe * config.core_groups),
      offset_(site_.packed ? 0 : site_.layout.offset * bytes_of(site_.type)) {
  const Structure& k = kernel.structure;
  const std::vector<DimTiling>& dims = kernel.tiling.dims;
  if (site_.packed) {
    const Dims indices = k.indices_of(site_.dims);
    Bytes step = size_.stride;
    for (auto dim = indices.rbegin(); dim != indices.rend(); step *= dims[*dim++].count)
      axes_.push_back({*dim, step, dims[*dim].count});
  }
  for (int axis = 0; axis < site_.dims.size() && !site_.packed; ++axis) {
    const DimId dim = site_.dims[axis];
    const int lanes = axis == site_.layout.blocked ? site_.layout.lanes : 1;
    axes_.push_back({dim, site_.layout.strides[axis] * bytes_of(site_.type), k.full_size(dim) / lanes,
                     dims[dim].extent / lanes, lanes});
  }
  if (stripe > 0) assign_roles();
}

void SiteMemory::assign_roles() {
  unit_ = stripe_;
  const int lanes = site_.layout.blocked == Layout::kPlain ? 1 : site_.layout.lanes;
  Bytes reach = site_.packed ? size_.block : lanes * bytes_of(site_.type);
  for (Axis& axis : axes_) {
    const Bytes span = axis.stride * (axis.size - 1);
    axis.role = span < stripe_              ? Axis::Role::kWithin
                : axis.stride % round_ == 0 ? Axis::Role::kRounds
                                            : Axis::Role::kAcross;
    if (axis.role == Axis::Role::kWithin) reach += span;
    if (axis.role == Axis::Role::kAcross) unit_ = std::min(unit_, axis.stride);
    possible_ = possible_ && axis.stride > 0;
  }
  // An axis that is shorter than a stripe still counts units, if those are smaller.
  for (Axis& axis : axes_) {
    if (axis.role != Axis::Role::kWithin || axis.size == 1 || axis.stride < unit_) continue;
    axis.role = Axis::Role::kAcross;
    reach -= axis.stride * (axis.size - 1);
  }
  possible_ = possible_ && stripe_ % unit_ == 0 && own_offset() % unit_ + reach <= unit_;
  if (!possible_) return;

  // A tile may be several units long, if every tile starts at a multiple of that.
  std::int64_t length = 1;
  std::int64_t most_units = own_offset() / unit_;
  for (const Axis& axis : axes_) {
    if (axis.role != Axis::Role::kAcross) continue;
    possible_ = possible_ && axis.stride % unit_ == 0;
    most_units += axis.stride / unit_ * axis.size;
    if (axis.extent == 1) continue;
    const Dim& dim = kernel_.structure.dims[axis.dim];
    possible_ = possible_ && length == 1 && axis.stride == unit_ && dim.kind != Dim::Kind::kHalo &&
                dim.size % (axis.extent * axis.per_unit) == 0;
    length = axis.extent;
  }
  for (const Axis& axis : axes_) {
    if (axis.role == Axis::Role::kAcross && axis.extent == 1)
      possible_ = possible_ && axis.stride / unit_ % length == 0;
  }
  possible_ = possible_ && stripe_ / unit_ % length == 0 && own_offset() / unit_ % length == 0 &&
              most_units <= INT32_MAX;
}

Bytes SiteMemory::natural_stripe() const {
  const Structure& k = kernel_.structure;
  const LoopTiling& root = kernel_.tiling.loops[0];
  const auto axis = std::ranges::find(axes_, dealt_to_groups(k, kernel_.tiling), &Axis::dim);
  if (root.work < config_.core_groups || axis == axes_.end()) return 0;
  const Level level = k.dims[axis->dim].level;
  const Bytes stripe =
      axis->stride * axis->extent * (level == Level::kTime ? 1 : root.positions[static_cast<int>(level)]);
  return stripe > 0 && stripe % config_.dma.transaction == 0 ? stripe : 0;
}

Bytes SiteMemory::outermost_stripe() const {
  Bytes stripe = 0;
  for (const Axis& axis : axes_)
    stripe = std::max(stripe, axis.extent < axis.size ? axis.stride * axis.extent : 0);
  return stripe;
}

bool SiteMemory::is_local() const {
  const Structure& k = kernel_.structure;
  for (const Axis& axis : axes_) {
    const Dim& dim = k.dims[axis.dim];
    if (axis.role == Axis::Role::kAcross && (dim.loop != 0 || axis.dim == k.sequence)) return false;
  }
  constexpr std::int64_t kSamples = 13;
  const LoopTiling& root = kernel_.tiling.loops[0];
  Code code(config_, 0, 0);
  const Positions positions(code, kernel_, config_);
  Counters at(k.loops.size(), code.number(0));
  for (std::int64_t sample = 0; sample < kSamples; ++sample) {
    const std::int64_t work = (root.work * sample / kSamples + sample) % root.work;
    at[0] = code.number(work / root.positions[0] * root.steps);
    const Expr stripe = units(positions.of_team(work % root.positions[0]), at) / (stripe_ / unit_);
    if ((stripe.lowest() - work) % config_.core_groups != 0) return false;
  }
  return true;
}

Bytes SiteMemory::argument_offset() const {
  return stripe_ == 0 ? offset_ : offset_ / round_ * stripe_;
}

Bytes SiteMemory::in_array(Bytes distance) const {
  return stripe_ > 0 && distance % round_ == 0 ? distance / config_.core_groups : distance;
}

Expr SiteMemory::position(const Axis& axis, const Positions& positions, const Counters& at) const {
  if (site_.packed) return clamp(positions.index(axis.dim, at), 0, axis.size - 1);
  return positions.origin(axis.dim, at) / axis.per_unit;
}

Expr SiteMemory::units(const Positions& positions, const Counters& at) const {
  Expr sum = at[0].code().number(own_offset() / unit_);
  for (const Axis& axis : axes_) {
    if (axis.role == Axis::Role::kAcross) sum = sum + position(axis, positions, at) * (axis.stride / unit_);
  }
  return sum;
}

Expr SiteMemory::address(int first_argument, const Positions& positions, const Counters& at) const {
  Code& code = at[0].code();
  Expr address = code.argument(first_argument);
  if (stripe_ > 0) {
    const Expr count = units(positions, at);
    const Expr stripe = count / (stripe_ / unit_);
    address = code.argument(stripe % config_.core_groups + first_argument) +
              stripe / config_.core_groups * stripe_ + count % (stripe_ / unit_) * unit_ +
              own_offset() % unit_;
  }
  address = address + size_.memory_start;
  for (const Axis& axis : axes_) {
    if (axis.role == Axis::Role::kAcross) continue;
    // A blocked axis starts on a whole block, and its stride is a multiple of the lanes.
    const Bytes stride = axis.role == Axis::Role::kRounds ? axis.stride / config_.core_groups : axis.stride;
    address = address + (site_.packed ? position(axis, positions, at) * stride
                                      : positions.origin(axis.dim, at) * (stride / axis.per_unit));
  }
  return address;
}

}  // namespace swsim::compiler
