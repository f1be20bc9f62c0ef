#include "sim/compiler/tiling/descent.h"

#include <algorithm>
#include <boost/unordered/unordered_flat_map.hpp>
#include <cmath>
#include <random>

namespace swsim::compiler {
namespace {

constexpr int kKicks = 3;  ///< more gain under 0.1% on the built-in networks
constexpr int kKick = 4;   ///< steps in each variable, at most
/// A direction is given up at points that cost so many times the best. Going on takes 45% more points, and
/// gains nothing on the built-in networks.
constexpr double kFarOff = 1.3;

class Descent {
 public:
  Descent(const std::vector<int>& sizes, const CostFunction& cost) : sizes_(sizes), cost_(cost) {}

  double from(std::vector<int>& point) {
    point_ = point;
    best_ = cost_of(point_, HUGE_VAL);
    while (scan() || trade()) {
    }
    point = point_;
    return best_;
  }

 private:
  double cost_of(const std::vector<int>& point, double limit) {
    std::uint64_t key = 0;
    for (const int index : point) key = key * 1000003 + index;
    const auto [found, is_new] = known_.try_emplace(key);
    Cost& cost = found->second;
    if (is_new || (cost.is_bound && cost.value < limit)) cost = cost_(point, limit);
    return cost.value;
  }

  /// Gains too small to matter end the search.
  bool consider(const std::vector<int>& point) {
    const double cost = latest_ = cost_of(point, best_);
    if (cost >= best_) return false;
    const bool worthwhile = cost < best_ * 0.998;
    best_ = cost;
    point_ = point;
    return worthwhile;
  }

  bool is_far_off() const { return best_ < kDoesNotFit && latest_ > kFarOff * best_; }

  bool scan() {
    bool improved = false;
    for (int i = 0; i < sizes_.size(); ++i) {
      const int centre = point_[i];
      trial_ = point_;
      for (const int step : {-1, 1}) {
        int far_off = 0;  // one such point may only be badly balanced
        for (trial_[i] = centre + step; trial_[i] >= 0 && trial_[i] < sizes_[i] && far_off < 2;
             trial_[i] += step) {
          improved = consider(trial_) || improved;
          far_off = is_far_off() ? far_off + 1 : 0;
        }
      }
    }
    return improved;
  }

  bool trade() {
    bool improved = false;
    for (int up = 0; up < sizes_.size(); ++up) {
      for (int down = 0; down < sizes_.size(); ++down) {
        if (up != down) improved = trade(up, down) || improved;
      }
    }
    return improved;
  }

  bool trade(int up, int down) {
    constexpr int kReach = 3;
    bool improved = false;
    const int up_from = point_[up];
    const int down_from = point_[down];
    trial_ = point_;
    for (int more = 1; more <= kReach && up_from + more < sizes_[up]; ++more) {
      bool any_fits = best_ >= kDoesNotFit;
      for (int less = 1; less <= kReach && down_from >= less; ++less) {
        trial_[up] = up_from + more;
        trial_[down] = down_from - less;
        improved = consider(trial_) || improved;
        any_fits = any_fits || latest_ < kDoesNotFit;
        if (latest_ < kDoesNotFit && is_far_off()) break;
      }
      if (!any_fits) break;
    }
    return improved;
  }

  const std::vector<int>& sizes_;
  const CostFunction& cost_;
  boost::unordered_flat_map<std::uint64_t, Cost> known_{1024};
  std::vector<int> point_;
  std::vector<int> trial_;
  double best_ = 0;
  double latest_ = 0;  ///< of the point that was last considered
};

}  // namespace

std::vector<int> descend(const std::vector<int>& sizes, const std::vector<std::vector<int>>& starts,
                         const CostFunction& cost, const std::function<bool(double)>& is_hopeless) {
  Descent descent(sizes, cost);
  std::vector<int> best;
  double least = HUGE_VAL;
  const auto improve = [&](std::vector<int> point) {
    const double reached = descent.from(point);
    if (reached >= least && !best.empty()) return;
    least = reached;
    best = std::move(point);
  };
  for (const std::vector<int>& point : starts) improve(point);
  // Load balance makes the cost jagged, so the best point is also left for a few random ones nearby.
  std::minstd_rand random;  // Always the same sequence: equal inputs must give equal programs.
  for (int kick = 0; kick < kKicks && !is_hopeless(least); ++kick) {
    std::vector<int> point = best;
    for (int i = 0; i < point.size(); ++i) {
      point[i] = std::clamp(point[i] + static_cast<int>(random() % (2 * kKick + 1)) - kKick, 0, sizes[i] - 1);
    }
    improve(point);
  }
  return best;
}

}  // namespace swsim::compiler
