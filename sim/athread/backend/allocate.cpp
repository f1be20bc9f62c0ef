// Linear scan over lifetimes with holes. A value that finds no register takes that of values which gain less
// from one. Those go to the frame, and the scan starts again.
#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <map>

#include "models/base/error.h"
#include "sim/athread/backend/passes.h"
#include "sim/athread/backend/spiller.h"

namespace swsim::slave_cc {
namespace {

constexpr double kIndispensable = std::numeric_limits<double>::infinity();

/// Operation n reads at position 2n and writes at 2n + 1.
struct Lifetime {
  std::vector<std::pair<int, int>>
      spans;        ///< from the last to the first; each ends before its second position
  double gain = 0;  ///< accesses to the frame that a register saves
  double weight = kIndispensable;
  std::vector<Vreg> partners;  ///< in copies

  void cover(int from, int to) {
    if (!spans.empty() && spans.back().first <= to) {
      spans.back().first = std::min(spans.back().first, from);
    } else {
      spans.emplace_back(from, to);
    }
  }
};

std::vector<Lifetime> find_lifetimes(const Routine& routine, const Spiller& spiller) {
  std::vector<Lifetime> lifetimes(routine.registers());
  std::vector<LiveSet> ends = live_at_ends(routine);
  std::vector<int> read_until(routine.registers());
  int position = 0;
  for (const BasicBlock& block : routine.blocks) position += 2 * static_cast<int>(block.operations.size());
  for (std::size_t at = ends.size(); at-- > 0;) {
    const BasicBlock& block = routine.blocks[at];
    LiveSet& live = ends[at];
    LiveSet crossing;
    for (const unsigned reg : live) read_until[reg] = position;
    for (auto operation = block.operations.rbegin(); operation != block.operations.rend(); ++operation) {
      position -= 2;
      for_each_write(*operation, [&](Vreg reg) {
        lifetimes[reg].cover(position + (operation->writes_early ? 0 : 1),
                             live.test(reg) ? read_until[reg] : position + 2);
        if (!spiller.is_constant(reg)) lifetimes[reg].gain += block.frequency;
        live.reset(reg);
      });
      if (operation->kind == Operation::Kind::kCall) crossing |= live;
      for_each_read(*operation, [&](Vreg reg) {
        if (is_tracked(reg) && live.test_and_set(reg)) read_until[reg] = position + 1;
        lifetimes[reg].gain += block.frequency;
      });
      if (operation->kind == Operation::Kind::kCopy) {
        lifetimes[operation->d].partners.push_back(operation->a);
        lifetimes[operation->a].partners.push_back(operation->d);
      }
    }
    for (const unsigned reg : live) lifetimes[reg].cover(position, read_until[reg]);
    for (const unsigned reg : crossing)
      lifetimes[reg].gain -= block.frequency * (spiller.writers(reg) > 1 ? 2 : 1);
  }
  for (Vreg reg = kFirstVirtual; reg < routine.registers(); ++reg) {
    if (spiller.is_temporary(reg)) continue;
    double length = 1;
    for (const auto& [from, to] : lifetimes[reg].spans) length += to - from;
    lifetimes[reg].weight = lifetimes[reg].gain / std::sqrt(length) / (spiller.is_constant(reg) ? 2 : 1);
  }
  return lifetimes;
}

class LinearScan {
 public:
  LinearScan(const Routine& routine, const Spiller& spiller)
      : routine_(routine),
        lifetimes_(find_lifetimes(routine, spiller)),
        places_(routine.registers(), kNoRegister) {
    for (Vreg reg = 0; reg < kFirstVirtual; ++reg) places_[reg] = reg;
    for (Vreg reg = 0; reg < kAllocatable; ++reg) occupy(reg, reg);
  }

  /// The registers that got no place.
  LiveSet run() {
    std::vector<std::pair<int, Vreg>> starts;
    for (Vreg reg = kFirstVirtual; reg < routine_.registers(); ++reg) {
      if (!lifetimes_[reg].spans.empty()) starts.emplace_back(lifetimes_[reg].spans.back().first, reg);
    }
    std::sort(starts.begin(), starts.end());
    for (const auto& [start, reg] : starts) {
      if (lifetimes_[reg].weight < 0 || !(take_free(reg) || take_by_force(reg))) spilled_.set(reg);
    }
    return spilled_;
  }

  Vreg place_of(Vreg reg) const { return places_[reg]; }

 private:
  struct Occupant {
    int from;
    Vreg reg;
  };

  bool is_usable(Vreg place) const {
    return place >= 0 && place < kAllocatable && !(routine_.moves_stack && place == kFramePointer);
  }

  void occupy(Vreg reg, Vreg place) {
    places_[reg] = place;
    for (const auto& [from, to] : lifetimes_[reg].spans) occupants_[place][to] = {from, reg};
  }

  /// Stops at the first for which `visit` is false, and says whether it never was.
  template <class Visit>
  bool all_rivals(Vreg reg, Vreg place, Visit visit) const {
    const std::map<int, Occupant>& occupants = occupants_[place];
    for (const auto& [from, to] : lifetimes_[reg].spans) {
      for (auto other = occupants.upper_bound(from); other != occupants.end() && other->second.from < to;
           ++other) {
        if (!visit(other->second.reg)) return false;
      }
    }
    return true;
  }

  bool is_free(Vreg reg, Vreg place) const {
    return is_usable(place) && all_rivals(reg, place, [](Vreg) { return false; });
  }

  /// Best is one that saves a copy; then one that needs no saving; then the longest idle, which leaves the
  /// scheduler most freedom.
  bool take_free(Vreg reg) {
    const Lifetime& lifetime = lifetimes_[reg];
    Vreg best = kNoRegister;
    std::tuple<bool, int, int> best_rank;
    for (Vreg place = 0; place < kAllocatable; ++place) {
      if (!is_free(reg, place)) continue;
      const bool partnered =
          std::ranges::any_of(lifetime.partners, [&](Vreg other) { return places_[other] == place; });
      const bool preserved = place >= kFirstPreserved && place <= kFramePointer;
      const auto next = occupants_[place].upper_bound(lifetime.spans.back().first);
      const std::tuple rank{!partnered,
                            place == kReturnAddress                  ? 2
                            : preserved && occupants_[place].empty() ? 1
                                                                     : 0,
                            next == occupants_[place].begin() ? 0 : std::prev(next)->first};
      if (best == kNoRegister || rank < best_rank) std::tie(best, best_rank) = std::tie(place, rank);
    }
    if (best != kNoRegister) occupy(reg, best);
    return best != kNoRegister;
  }

  bool take_by_force(Vreg reg) {
    Vreg best = kNoRegister;
    double least = lifetimes_[reg].weight;
    LiveSet evicted;
    for (Vreg place = 0; place < kAllocatable; ++place) {
      LiveSet rivals;
      double loss = 0;
      const bool better = is_usable(place) && all_rivals(reg, place, [&](Vreg rival) {
                            if (rivals.test_and_set(rival)) loss += lifetimes_[rival].weight;
                            return loss < least;
                          });
      if (better) std::tie(best, least, evicted) = std::tie(place, loss, rivals);
    }
    if (best == kNoRegister && lifetimes_[reg].weight == kIndispensable)
      throw InputError(routine_.place, "assembly in this function needs more registers than a CPE has");
    if (best == kNoRegister) return false;
    for (const unsigned rival : evicted) {
      for (const auto& [from, to] : lifetimes_[rival].spans) occupants_[best].erase(to);
      places_[rival] = kNoRegister;
    }
    occupy(reg, best);
    for (const unsigned rival : evicted) {
      if (!take_free(rival)) spilled_.set(rival);
    }
    return true;
  }

  const Routine& routine_;
  std::vector<Lifetime> lifetimes_;
  std::vector<Vreg> places_;
  std::array<std::map<int, Occupant>, kAllocatable> occupants_;  ///< by where their spans end
  LiveSet spilled_;
};

void use_places(Routine& routine, const LinearScan& scan) {
  for (BasicBlock& block : routine.blocks) {
    for (Operation& operation : block.operations) {
      if (operation.kind == Operation::Kind::kCopy)
        operation.op = routine.wide[operation.d] && routine.wide[operation.a] ? Opcode::vfmov : Opcode::mov;
      const auto rename = [&](Vreg& reg) { reg = scan.place_of(reg); };
      for_each_read(operation, rename);
      for_each_write(operation, rename);
    }
  }
}

}  // namespace

void allocate_registers(Routine& routine) {
  Spiller spiller(routine);
  for (;;) {
    LinearScan scan(routine, spiller);
    if (const LiveSet spilled = scan.run(); !spilled.empty()) {
      spiller.spill(spilled);
      continue;
    }
    spiller.save_around_calls();
    use_places(routine, scan);
    routine.allocated = true;
    return;
  }
}

}  // namespace swsim::slave_cc
