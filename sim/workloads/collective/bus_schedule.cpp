#include "sim/workloads/collective/bus_schedule.h"

#include <algorithm>
#include <map>

namespace swsim::collective {
namespace {

/// A CPE moves an item in two cycles and a bus in one, so two pairs keep a bus busy.
constexpr int kPairsThatFillABus = 2;

void append_run(std::vector<Run>& runs, Run run) {
  if (!runs.empty() && runs.back().start + runs.back().vectors == run.start) {
    runs.back().vectors += run.vectors;
  } else {
    runs.push_back(run);
  }
}

/// What a CPE sends alike to most of a bus becomes one broadcast.
std::vector<BusTransfer> join_broadcasts(const std::map<std::pair<int, int>, BusTransfer>& puts,
                                         const Grid& grid) {
  std::map<std::tuple<int, Bus, std::vector<Run>>, std::vector<Delivery>> alike;
  for (const auto& [ends, put] : puts) alike[{put.from, put.bus, put.runs}].push_back(put.deliveries[0]);
  std::vector<BusTransfer> transfers;
  for (auto& [key, deliveries] : alike) {
    const auto& [from, bus, runs] = key;
    std::vector<int> others = grid.others_on(from, bus);
    if (deliveries.size() < 2 || 2 * deliveries.size() <= others.size()) {
      for (Delivery& delivery : deliveries) transfers.push_back({from, bus, runs, {std::move(delivery)}});
      continue;
    }
    for (const Delivery& delivery : deliveries) std::erase(others, delivery.to);
    for (const int other : others) deliveries.push_back({other, {}});
    transfers.push_back({from, bus, runs, std::move(deliveries)});
  }
  return transfers;
}

/// Who does what in a round.
class Roles {
 public:
  explicit Roles(const Grid& grid) : sender_of_(static_cast<std::size_t>(grid.rows) * grid.columns, kFree) {}

  bool idle(int node) const { return sender_of_[node] == kFree; }

  bool allow(const BusTransfer& transfer) const {
    return (idle(transfer.from) || sender_of_[transfer.from] == kSends) &&
           std::all_of(transfer.deliveries.begin(), transfer.deliveries.end(), [&](const Delivery& delivery) {
             return idle(delivery.to) || sender_of_[delivery.to] == transfer.from;
           });
  }

  void add(const BusTransfer& transfer) {
    sender_of_[transfer.from] = kSends;
    for (const Delivery& delivery : transfer.deliveries) sender_of_[delivery.to] = transfer.from;
  }

 private:
  static constexpr int kFree = -1;
  static constexpr int kSends = -2;
  std::vector<int> sender_of_;
};

/// First fit, one transfer a CPE, so that many senders work at once.
std::vector<Round> match_transfers(std::vector<BusTransfer> transfers, const Grid& grid) {
  // Transfers with equal (from XOR to) pair the CPEs off.
  const auto rank = [](const BusTransfer& t) { return std::pair(-t.vectors(), t.from ^ t.deliveries[0].to); };
  std::stable_sort(transfers.begin(), transfers.end(),
                   [&](const auto& a, const auto& b) { return rank(a) < rank(b); });
  const bool both_directions = std::any_of(transfers.begin(), transfers.end(),
                                           [&](const BusTransfer& t) { return t.bus != transfers[0].bus; });
  std::vector<Round> rounds;
  std::vector<Roles> roles;
  std::vector<std::vector<int>> pairs;  // on each bus
  for (BusTransfer& transfer : transfers) {
    const int line = grid.line(transfer.from, transfer.bus);
    const auto fits = [&](std::size_t r) {
      return roles[r].idle(transfer.from) && roles[r].allow(transfer) &&
             (!both_directions || pairs[r][line] < kPairsThatFillABus);
    };
    std::size_t r = 0;
    while (r < rounds.size() && !fits(r)) ++r;
    if (r == rounds.size()) {
      rounds.emplace_back();
      roles.emplace_back(grid);
      pairs.emplace_back(grid.rows + grid.columns);
    }
    roles[r].add(transfer);
    ++pairs[r][line];
    rounds[r].push_back(std::move(transfer));
  }
  return rounds;
}

/// Leaves out the barriers that nothing needs, as between the puts of a scatter.
std::vector<Round> join_rounds(std::vector<Round> rounds, const Grid& grid) {
  std::vector<Round> joined;
  Roles roles(grid);
  for (Round& round : rounds) {
    if (joined.empty() ||
        !std::all_of(round.begin(), round.end(), [&](const auto& t) { return roles.allow(t); })) {
      joined.emplace_back();
      roles = Roles(grid);
    }
    for (BusTransfer& transfer : round) {
      roles.add(transfer);
      joined.back().push_back(std::move(transfer));
    }
  }
  return joined;
}

}  // namespace

Grid grid_of(const Config& config, Scope scope) {
  return {scope == Scope::kRow ? 1 : config.mesh.rows, scope == Scope::kColumn ? 1 : config.mesh.columns};
}

std::vector<int> Grid::others_on(int node, Bus bus) const {
  const int stride = bus == Bus::kRow ? 1 : columns;
  std::vector<int> others;
  for (int i = 0; i < (bus == Bus::kRow ? columns : rows); ++i) {
    if (i != position(node, bus)) others.push_back(node + (i - position(node, bus)) * stride);
  }
  return others;
}

std::int64_t BusTransfer::vectors() const {
  std::int64_t sum = 0;
  for (const Run& run : runs) sum += run.vectors;
  return sum;
}

BusSchedule::BusSchedule(const Plan& plan, const Slots& slots, const Grid& grid)
    : slots_(slots),
      grid_(grid),
      chunks_(plan.chunks),
      hops_(hops_of(plan)),
      transit_(hops_.size()),
      transit_size_(plan.nodes) {
  std::map<std::pair<int, int>, std::vector<int>> vacant;  // places, by node and size
  std::size_t released = 0;
  for (std::size_t h = 0; h < hops_.size(); ++h) {
    const Hop& hop = hops_[h];
    for (; hops_[released].step < hop.step; ++released) {
      const Hop& done = hops_[released];
      if (done.previous >= 0 && !hops_[done.previous].keep)
        vacant[{done.from, done.chunks}].push_back(transit_[done.previous]);
    }
    if (hop.keep) continue;
    std::vector<int>& places = vacant[{hop.to, hop.chunks}];
    if (places.empty()) {
      transit_[h] = transit_size_[hop.to];
      transit_size_[hop.to] += hop.chunks;
    } else {
      transit_[h] = places.back();
      places.pop_back();
    }
  }
}

std::int64_t BusSchedule::vectors_needed(std::int64_t slice) const {
  std::int64_t most = 0;
  for (int node = 0; node < slots_.nodes(); ++node) {
    most = std::max(most, slots_.count(node) * slice + transit_size_[node] * ceil_div(slice, chunks_));
  }
  return most;
}

std::int64_t BusSchedule::arrival(int hop, std::int64_t slice) const {
  const Hop& h = hops_[hop];
  if (h.keep) return slots_.end(h.message) * slice + chunk_start(h.first_chunk, slice);
  return slots_.count(h.to) * slice + transit_[hop] * ceil_div(slice, chunks_);
}

std::vector<Round> BusSchedule::rounds(std::int64_t slice, bool from_own_slot) const {
  std::vector<Round> rounds;
  for (std::size_t h = 0; h < hops_.size();) {
    std::map<std::pair<int, int>, BusTransfer> puts;
    for (const int step = hops_[h].step; h < hops_.size() && hops_[h].step == step; ++h) {
      const Hop& hop = hops_[h];
      const std::int64_t offset = chunk_start(hop.first_chunk, slice);
      const std::int64_t vectors = chunk_start(hop.first_chunk + hop.chunks, slice) - offset;
      if (vectors == 0) continue;
      const int slot = slots_.start(from_own_slot ? Message{hop.from, hop.from} : hop.message);
      const BusTransfer empty{hop.from, grid_.bus_between(hop.from, hop.to), {}, {{hop.to, {}}}};
      BusTransfer& put = puts.try_emplace({hop.from, hop.to}, empty).first->second;
      append_run(put.runs,
                 {hop.previous < 0 ? slot * slice + offset : arrival(hop.previous, slice), vectors});
      append_run(put.deliveries[0].runs, {arrival(static_cast<int>(h), slice), vectors});
    }
    for (Round& round : match_transfers(join_broadcasts(puts, grid_), grid_))
      rounds.push_back(std::move(round));
  }
  return join_rounds(std::move(rounds), grid_);
}

}  // namespace swsim::collective
