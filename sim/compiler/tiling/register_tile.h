// The shape of the mesh product's innermost step.
#pragma once

#include <array>
#include <boost/unordered/unordered_flat_map.hpp>
#include <cstdint>
#include <map>

#include "models/config/config.h"

namespace swsim::compiler {

inline constexpr int kMostUnroll = 8;

/// Accumulators for rows[0] x rows[1] scalars of the left operand by `vectors` vectors of the right one.
/// Operands pass through two rings of registers, so that each arrives well before its first use.
struct RegisterTile {
  std::array<int, 2> rows{1, 1};
  int vectors = 1;
  int unroll = 1;           ///< steps in one pass of the loop
  bool left_inner = false;  ///< whether consecutive FMAs differ in the left operand rather than the right
  int left_ring = 1;
  int right_ring = 1;
  double cycles = 0;  ///< estimated, for the whole chunk

  int scalars() const { return rows[0] * rows[1]; }
  /// In one pass.
  int instructions() const { return (scalars() * vectors + scalars() + vectors) * unroll; }
};

/// One CPE's part of a chunk of a mesh product.
struct ChunkShape {
  std::array<std::int64_t, 2> rows{1, 1};  ///< the last two row dimensions
  std::int64_t vectors = 1;
  std::int64_t depth = 1;  ///< summed channels in a round
  std::int64_t taps = 1;
  std::int64_t rounds = 1;
  int registers = 0;  ///< for accumulators and operands
  int most_unroll = kMostUnroll;

  bool operator==(const ChunkShape&) const = default;
  struct Hash {
    std::size_t operator()(const ChunkShape& shape) const noexcept;
  };
};

/// Registers that the mesh product needs for its own counters and pointers.
inline constexpr int kProductControlRegisters = 6;

class RegisterTiles {
 public:
  explicit RegisterTiles(const Config& config) : config_(config) {}
  RegisterTile best(const ChunkShape& shape);

 private:
  struct Candidate {
    RegisterTile tile;
    Cycles pass = 0;
  };

  Cycles cycles_of_pass(const RegisterTile& tile) const;
  bool choose_rings(RegisterTile& tile, int registers) const;

  const Config& config_;
  boost::unordered_flat_map<ChunkShape, RegisterTile, ChunkShape::Hash> known_;
  std::map<std::pair<unsigned, int>, std::vector<Candidate>> shapes_;  ///< by possible unrolls and registers
};

}  // namespace swsim::compiler
