// Most of a run that only moves data is FMAs whose factors come over the buses. If all the items of such a
// stretch of code have arrived, the FMAs can read them where they lie, and the gets cost nothing.
#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "models/cpe/decode.h"

namespace swsim::cores {

struct ProductRun {
  /// Places are counted in lanes: from the next item of a bus, or from the first register.
  struct Operand {
    static constexpr std::uint16_t kRegisterFile = 2;
    std::uint16_t source = kRegisterFile;  ///< or a bus
    std::uint16_t place = 0;
  };
  struct Fma {
    Operand a;
    Operand b;
    std::uint16_t c = 0;
    std::uint16_t d = 0;
  };

  int ops = 0;
  std::array<std::uint16_t, 2> items{};  ///< that it takes from each bus
  std::vector<Fma> fmas;
  std::vector<std::pair<Reg, Operand>> kept;  ///< the items that registers hold at its end
};

/// Gives the FMA that begins each one its number, from 1, in `detail`. Registers and items are `lanes` apart.
std::vector<ProductRun> find_product_runs(std::vector<Op>& ops, int lanes);

}  // namespace swsim::cores
