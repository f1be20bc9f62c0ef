#include "sim/compiler/tiling/register_tile.h"

#include <algorithm>

namespace swsim::compiler {
namespace {

constexpr int kLongestSide = 14;
constexpr int kTileSetUp = 30;         ///< cycles of address arithmetic for a register tile
constexpr int kRoundSetUp = 16;        ///< cycles to find a CPE's role and its pointers
constexpr double kWrongGuesses = 2.5;  ///< in a round: the end of its loop, and most tests of a role
constexpr int kLoopInstructions = 4;
constexpr int kFmasInPass = 48;

/// The fewest steps that divide the depth and make a pass long enough to hide its loop control. More would
/// only be more to fetch, in each of a CPE's four roles.
int unroll_for(const ChunkShape& shape, int accumulators) {
  int unroll = 1;
  for (int steps = 2; steps <= shape.most_unroll && unroll * accumulators < kFmasInPass; ++steps) {
    if (shape.depth % steps == 0) unroll = steps;
  }
  return unroll;
}

/// A ring must come full circle in one pass of the loop.
int ring_of_at_least(int wanted, int moves) {
  int ring = std::min(wanted, moves);
  while (moves % ring != 0) ++ring;
  return ring;
}

}  // namespace

std::size_t ChunkShape::Hash::operator()(const ChunkShape& shape) const noexcept {
  std::size_t hash = shape.registers;
  for (const std::int64_t size :
       {shape.rows[0], shape.rows[1], shape.vectors, shape.depth, shape.taps, shape.rounds})
    hash = hash * 1000003 + size;
  return hash;
}

bool RegisterTiles::choose_rings(RegisterTile& tile, int registers) const {
  const int lead = static_cast<int>(std::min<Cycles>(config_.cpe.latency.load, 4));
  int fewest = registers - tile.scalars() * tile.vectors + 1;
  bool fits = false;
  for (const bool left_inner : {false, true}) {
    const int inner = left_inner ? tile.scalars() : tile.vectors;
    const int outer = left_inner ? tile.vectors : tile.scalars();
    const int inner_ring = ring_of_at_least(inner >= lead ? inner : 2 * inner, inner * tile.unroll);
    const int outer_ring = ring_of_at_least(static_cast<int>(ceil_div(lead, inner)) + 1, outer * tile.unroll);
    if (inner_ring + outer_ring >= fewest) continue;
    fewest = inner_ring + outer_ring;
    tile.left_inner = left_inner;
    tile.left_ring = left_inner ? inner_ring : outer_ring;
    tile.right_ring = left_inner ? outer_ring : inner_ring;
    fits = true;
  }
  return fits;
}

Cycles RegisterTiles::cycles_of_pass(const RegisterTile& tile) const {
  const int moves = tile.scalars() + tile.vectors;
  return std::max<Cycles>({tile.scalars() * tile.vectors * tile.unroll,
                           moves * tile.unroll + kLoopInstructions, config_.cpe.latency.fma * tile.unroll}) +
         config_.cpe.taken_branch;
}

RegisterTile RegisterTiles::best(const ChunkShape& shape) {
  const auto [found, is_new] = known_.try_emplace(shape);
  if (!is_new) return found->second;
  unsigned divisors = 0;
  for (int steps = 1; steps <= shape.most_unroll; ++steps)
    divisors |= (shape.depth % steps == 0 ? 1U : 0U) << steps;
  std::vector<Candidate>& tiles = shapes_[{divisors, shape.registers}];
  if (tiles.empty()) {
    for (int high = 1; high <= kLongestSide; ++high) {
      for (int wide = 1; high * wide <= kLongestSide; ++wide) {
        for (int vectors = 1; vectors <= kLongestSide; ++vectors) {
          RegisterTile tile{{high, wide}, vectors, unroll_for(shape, high * wide * vectors)};
          if (choose_rings(tile, shape.registers)) tiles.push_back({tile, cycles_of_pass(tile)});
        }
      }
    }
  }
  // A search asks for thousands of shapes, so each division is done once.
  const auto quotients = [](std::int64_t count) {
    std::array<std::int64_t, kLongestSide + 1> all{};
    for (int side = 1; side <= kLongestSide && side <= count; ++side) all[side] = ceil_div(count, side);
    return all;
  };
  const auto high = quotients(shape.rows[0]);
  const auto wide = quotients(shape.rows[1]);
  const auto across = quotients(shape.vectors);
  const auto steps = quotients(shape.depth);
  // A round's senders received in the round before, and most CPEs' operands come over two buses in turn.
  const Cycles change_of_sender = shape.rounds > 1 ? 2 * config_.mesh.latency : 0;
  const double overhead =
      kRoundSetUp + kWrongGuesses * config_.cpe.mispredict + config_.cpe.latency.load + change_of_sender;
  RegisterTile& best = found->second;
  for (const auto& [tile, pass] : tiles) {
    if (tile.rows[0] > shape.rows[0]) break;
    const std::int64_t count = high[tile.rows[0]] * wide[tile.rows[1]] * across[tile.vectors];
    if (count == 0) continue;
    const double round = static_cast<double>(steps[tile.unroll] * shape.taps) * pass + overhead;
    const double cycles = count * (kTileSetUp + 2 * tile.scalars() * tile.vectors + shape.rounds * round);
    if (best.cycles > 0 && cycles >= best.cycles) continue;
    best = tile;
    best.cycles = cycles;
  }
  return best;
}

}  // namespace swsim::compiler
