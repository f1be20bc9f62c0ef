#include "sim/compiler/emit/packing.h"

#include <algorithm>
#include <cstring>

#include "models/base/half.h"

namespace swsim::compiler {
namespace {

void write_element(double value, Element type, std::byte* to) {
  const auto put = [&](auto narrowed) { std::memcpy(to, &narrowed, sizeof narrowed); };
  if (type == Element::kF64) put(value);
  if (type == Element::kF32) put(static_cast<float>(value));
  if (type == Element::kF16) put(f16_bits(static_cast<float>(value)));
  if (type == Element::kBF16) put(bf16_bits(static_cast<float>(value)));
  if (type == Element::kI64) put(static_cast<std::int64_t>(value));
}

double read_element(Element type, const std::byte* from) {
  const auto get = [&](auto value) {
    std::memcpy(&value, from, sizeof value);
    return value;
  };
  if (type == Element::kF16) return f16_value(get(std::uint16_t{}));
  if (type == Element::kBF16) return bf16_value(get(std::uint16_t{}));
  return type == Element::kF32 ? get(0.0F) : get(0.0);
}

class TilePacker {
 public:
  TilePacker(const TiledKernel& kernel, int site)
      : dims_(kernel.structure.dims),
        sizes_(kernel.tiling.dims),
        site_(kernel.structure.sites[site]),
        shape_(kernel.tiling.sites[site]),
        indices_(kernel.structure.indices_of(site_.dims)) {}

  void operator()(const Tensor& tensor, std::span<std::byte> array) const {
    const Shape& strides = site_.source.strides;
    std::vector<std::int64_t> index(dims_.size());
    for (Bytes tile = 0; tile * shape_.stride < array.size(); ++tile) {
      std::int64_t rest = tile;
      for (auto dim = indices_.rbegin(); dim != indices_.rend(); rest /= sizes_[*dim++].count)
        index[*dim] = rest % sizes_[*dim].count;
      const double* from = tensor.data.data() + site_.source.offset;
      for (int axis = 0; axis < strides.size(); ++axis)
        from += origin(site_.dims[axis], index) * strides[axis];
      const DimId shared = site_.zero_overlap;
      const std::int64_t overlap =
          shared == kNone ? 0 : index[shared] * sizes_[shared].extent - origin(shared, index);
      copy(static_cast<int>(shape_.pieces.size()) - 1, from, &array[tile * shape_.stride], strides, overlap);
    }
  }

 private:
  /// As Positions::origin.
  std::int64_t origin(DimId id, const std::vector<std::int64_t>& index) const {
    if (id == kNone) return 0;
    const Dim& dim = dims_[id];
    std::int64_t nominal = index[id] * sizes_[id].extent;
    if (dim.kind == Dim::Kind::kHalo) {
      nominal = origin(dim.parent, index) * dim.window.stride + origin(dim.tap, index) * dim.window.dilation -
                dim.window.pad;
      nominal &= -dim.alignment;
    }
    return std::clamp<std::int64_t>(nominal, 0, dim.size - sizes_[id].extent) +
           (dim.segment == kNone ? 0 : index[dim.segment] * dim.size);
  }

  void copy(int level, const double* from, std::byte* to, const Shape& strides, std::int64_t overlap) const {
    if (level < 0) return write_element(*from, site_.type, to);
    const Piece& piece = shape_.pieces[level];
    for (std::int64_t i = site_.dims[piece.axis] == site_.zero_overlap ? overlap : 0; i < piece.count; ++i) {
      copy(level - 1, from + i * strides[piece.axis], to + i * piece.ldm, strides, overlap);
    }
  }

  std::vector<Dim> dims_;
  std::vector<DimTiling> sizes_;
  Site site_;
  SiteTiling shape_;
  Dims indices_;
};

}  // namespace

Bytes packed_bytes(const TiledKernel& kernel, int site) {
  Bytes bytes = kernel.tiling.sites[site].stride;
  for (const DimId dim : kernel.structure.indices_of(kernel.structure.sites[site].dims))
    bytes *= kernel.tiling.dims[dim].count;
  return bytes;
}

Packer tile_packer(const TiledKernel& kernel, int site) {
  return TilePacker(kernel, site);
}

void write_tensor(const Tensor& tensor, const Layout& layout, Element type, std::span<std::byte> array) {
  auto value = tensor.data.begin();
  for_each_offset(layout, tensor.shape, [&](std::int64_t offset) {
    write_element(*value++, type, &array[offset * bytes_of(type)]);
  });
}

void read_tensor(Tensor& tensor, const Layout& layout, Element type, std::span<const std::byte> array) {
  tensor.data.clear();
  for_each_offset(layout, tensor.shape, [&](std::int64_t offset) {
    tensor.data.push_back(read_element(type, &array[offset * bytes_of(type)]));
  });
}

}  // namespace swsim::compiler
