// Which element of a tensor a position in a kernel's tiles stands for. Views and reshapes only change this.
#pragma once

#include <optional>
#include <tuple>

#include "sim/compiler/kernel/structure.h"

namespace swsim::compiler {

/// Along one axis: `offset`, plus each part's step times the position along its dimension.
struct Index {
  struct Part {
    DimId dim = kNone;
    std::int64_t step = 1;

    bool operator==(const Part&) const = default;
    bool operator<(const Part& other) const { return std::tie(dim, step) < std::tie(other.dim, other.step); }
  };
  boost::container::small_vector<Part, 2> parts;  ///< longest step first
  std::int64_t offset = 0;

  static Index along(DimId dim) { return dim == kNone ? Index{} : Index{{{dim, 1}}}; }
  std::int64_t lowest(const Structure& structure) const;
  std::int64_t highest(const Structure& structure) const;
  /// Whether it takes each index of an axis once, in order.
  bool covers(const Structure& structure, std::int64_t size) const;
  /// The dimension that covers an axis by itself, or kNone.
  DimId whole(const Structure& structure, std::int64_t size) const;

  bool operator==(const Index&) const = default;
  bool operator<(const Index& other) const {
    return std::tie(parts, offset) < std::tie(other.parts, other.offset);
  }
};

/// One for each axis of a tensor.
using Indices = std::vector<Index>;

Dims dims_of(const Indices& indices);

/// The same elements in the input of a view.
Indices before_view(const View& view, const Indices& indices);

/// The same for a reshape. That may need a dimension cut in two, or be impossible.
struct Regrouped {
  std::optional<Indices> indices;
  DimId cut = kNone;
  std::int64_t inner_size = 0;
};
Regrouped before_reshape(const Structure& structure, const Shape& from, const Shape& to,
                         const Indices& indices);

/// A tensor's layout, with an axis for each of `dims_of(indices)`. None if that would split its blocks.
std::optional<Layout> layout_along_dims(const Layout& layout, const Indices& indices);

}  // namespace swsim::compiler
