#include "sim/compiler/tiling/descent.h"

#include <limits>
#include <unordered_map>

namespace swsim::compiler {
namespace {

class Descent {
 public:
  Descent(const std::vector<int>& sizes, const std::function<double(const std::vector<int>&)>& cost)
      : sizes_(sizes), cost_(cost) {}

  double from(std::vector<int>& point) {
    point_ = point;
    best_ = cost_of(point_);
    while (scan() || trade()) {
    }
    point = point_;
    return best_;
  }

 private:
  double cost_of(const std::vector<int>& point) {
    std::uint64_t key = 0;
    for (const int index : point) key = key * 1000003 + index;
    const auto [found, is_new] = known_.try_emplace(key);
    if (is_new) found->second = cost_(point);
    return found->second;
  }

  /// Gains too small to matter end the search.
  bool consider(const std::vector<int>& point) {
    const double cost = cost_of(point);
    if (cost >= best_) return false;
    const bool worthwhile = cost < best_ * 0.998;
    best_ = cost;
    point_ = point;
    return worthwhile;
  }

  bool scan() {
    bool improved = false;
    for (int i = 0; i < sizes_.size(); ++i) {
      trial_ = point_;
      for (trial_[i] = 0; trial_[i] < sizes_[i]; ++trial_[i]) improved = consider(trial_) || improved;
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
    const std::vector<int> centre = point_;
    trial_ = centre;
    for (int more = 1; more <= kReach && centre[up] + more < sizes_[up]; ++more) {
      for (int less = 1; less <= kReach && centre[down] >= less; ++less) {
        trial_[up] = centre[up] + more;
        trial_[down] = centre[down] - less;
        improved = consider(trial_) || improved;
      }
    }
    return improved;
  }

  const std::vector<int>& sizes_;
  const std::function<double(const std::vector<int>&)>& cost_;
  std::unordered_map<std::uint64_t, double> known_;
  std::vector<int> point_;
  std::vector<int> trial_;
  double best_ = 0;
};

}  // namespace

std::vector<int> descend(const std::vector<int>& sizes, const std::vector<std::vector<int>>& starts,
                         const std::function<double(const std::vector<int>&)>& cost) {
  Descent descent(sizes, cost);
  std::vector<int> best;
  double least = std::numeric_limits<double>::infinity();
  for (std::vector<int> point : starts) {
    const double reached = descent.from(point);
    if (reached < least || best.empty()) {
      least = reached;
      best = point;
    }
  }
  return best;
}

}  // namespace swsim::compiler
