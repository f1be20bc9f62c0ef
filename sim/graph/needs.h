// What random values must be like to be valid, worked out from consumers back to inputs and weights.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "sim/graph/graph.h"

namespace swsim {

struct Need {
  enum class Sign { kAny, kPositive, kNegative };
  Sign sign = Sign::kAny;
  double magnitude = 0;              ///< of the elements; 0 if any will do
  std::int64_t fan_in = 1;           ///< of a weight: how many products are summed
  double gain = 0;                   ///< that the contraction before this value should have; 0 if any will do
  std::int64_t index_limit = 0;      ///< of an index: the size of the axis
  std::optional<double> zero_point;  ///< of a quantised weight
};

/// One node's step: reads what its first output needs, and adds to what its inputs need.
struct NeedFlow {
  const Graph& graph;
  const Node& node;
  Need wanted;
  std::vector<Need>& needs;

  /// Does nothing for an absent input.
  void require(int slot, const Need& need) const;
  /// The rule for contractions, whose result stays the size of their data at any depth.
  void weigh(int data_slot, int weight_slot, int bias_slot, std::int64_t fan_in) const;
};

inline constexpr Need kPositiveNeed{Need::Sign::kPositive};
inline constexpr Need kNegativeNeed{Need::Sign::kNegative};
inline constexpr Need kSmallNeed{Need::Sign::kAny, 0.1};

// Rules that many operators share.
void needs_same_of_first(const NeedFlow& flow);  ///< moves its first input's elements
void needs_same_of_all(const NeedFlow& flow);
void needs_same_sign(const NeedFlow& flow);  ///< has the sign that all its inputs share
void needs_positive(const NeedFlow& flow);   ///< is defined for positive numbers

/// One for each value.
std::vector<Need> find_needs(const Graph& graph);

}  // namespace swsim
