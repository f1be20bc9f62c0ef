// Finds where a mask makes the exponents of a softmax so low that they count for nothing.
#pragma once

#include <optional>
#include <vector>

#include "sim/compiler/kernel/structure.h"

namespace swsim::compiler {

/// A term that tells whether the index along `column` is more than `limit` past that along `row`.
struct Edge {
  TermId test = kNone;
  DimId row = kNone;
  DimId column = kNone;
  std::int64_t limit = 0;
};

/// The band outside which exp(x - max x) is zero, with the maximum taken along the product's summed channels.
std::optional<Product::Band> visible_band(const Structure& structure, const Product& product, TermId x,
                                          const std::vector<Edge>& edges, DataType precision);

}  // namespace swsim::compiler
