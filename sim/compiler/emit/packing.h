// The host's side of a run that moves data.
#pragma once

#include <cstddef>
#include <functional>
#include <span>

#include "sim/compiler/tiling/search.h"

namespace swsim::compiler {

using Packer = std::function<void(const Tensor&, std::span<std::byte>)>;

/// The size of a packed site's array, and the function that lays a tensor out in it, tile by tile.
Bytes packed_bytes(const TiledKernel& kernel, int site);
Packer tile_packer(const TiledKernel& kernel, int site);

/// Between a tensor and an array in which it has `layout`.
void write_tensor(const Tensor& tensor, const Layout& layout, Element type, std::span<std::byte> array);
void read_tensor(Tensor& tensor, const Layout& layout, Element type, std::span<const std::byte> array);

}  // namespace swsim::compiler
