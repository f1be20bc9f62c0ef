// List scheduling between barriers: each cycle, each pipe takes the ready operation with the longest chain
// after it. sim/codegen's scheduler cannot serve here, since its blocks have no aliasing, no integer work and
// no effects.
#include <algorithm>
#include <array>
#include <map>
#include <numeric>

#include "sim/athread/backend/liveness.h"
#include "sim/athread/backend/passes.h"

namespace swsim::slave_cc {
namespace {

/// Keeps the time linear in a block's size.
constexpr int kLongestRegion = 256;

bool touches_memory(const Operation& operation) {
  return operation.holds != Operation::Holds::kNothing ||
         (operation.kind == Operation::Kind::kReal && instruction_info(operation.op).accesses());
}

/// An unaligned vector's parts lie on either side of their address.
std::pair<std::int64_t, std::int64_t> extent_of(const Operation& access) {
  const InstructionInfo& info = instruction_info(access.op);
  const int bytes = info.lanes == Lanes::kOne || info.lanes == Lanes::kEvery ? bytes_of(info.stored)
                    : info.stored == Stored::kSingle                         ? kVectorBytes / 2
                                                                             : kVectorBytes;
  const std::int64_t first = info.lanes == Lanes::kHigh ? access.imm - bytes : access.imm;
  return {first, first + bytes};
}

class RegionScheduler {
 public:
  /// `live` is what is live after the operations.
  RegionScheduler(std::span<const Operation> operations, LiveSet live, const CpeConfig& cpe)
      : operations_(operations), nodes_(operations.size()) {
    for (int at = 0; at < std::ssize(operations); ++at) describe(at, cpe);
    for (const auto& [reg, value] : current_) values_[value].outlives = live.test(reg);
    for (int at = static_cast<int>(nodes_.size()) - 1; at >= 0; --at) {
      Node& node = nodes_[at];
      node.height = node.latency;
      for (const auto& [next, delay] : node.followers)
        node.height = std::max(node.height, delay + nodes_[next].height);
      step_back(operations[at], live);
    }
    live_at_start_ = static_cast<int>(live.count());
  }

  /// The fastest order found that needs no more registers than there are, or than the given order does.
  std::vector<int> best_order(bool allocated) const {
    std::vector<int> given(nodes_.size());
    std::iota(given.begin(), given.end(), 0);
    if (allocated) return order_within(INT32_MAX);
    const int allowed = std::max(kAllocatable - 1, peak_of(given));
    for (int limit = kAllocatable - 1; limit > 0; limit -= 3) {
      if (std::vector<int> order = order_within(limit); peak_of(order) <= allowed) return order;
    }
    return given;
  }

 private:
  struct Node {
    std::vector<std::pair<int, Cycles>> followers;
    std::vector<int> sources;  ///< values
    std::vector<int> results;
    int base = kNone;  ///< the value of an access's register
    int blockers = 0;
    Pipe pipe = Pipe::kEither;
    Cycles latency = 1;
    Cycles height = 0;
  };

  /// What a register holds between two writes.
  struct Content {
    int writer = kNone;
    std::vector<int> readers;
    bool outlives = false;
  };

  void link(int from, int to, Cycles delay) {
    if (from == to) return;
    nodes_[from].followers.emplace_back(to, delay);
    ++nodes_[to].blockers;
  }

  int value_in(Vreg reg) {
    const auto [found, is_new] = current_.try_emplace(reg, values_.size());
    if (is_new) values_.emplace_back();
    return found->second;
  }

  void describe(int at, const CpeConfig& cpe) {
    const Operation& operation = operations_[at];
    Node& node = nodes_[at];
    node.pipe = instruction_info(operation.op).pipe;
    node.latency = cpe.latency_of(operation.op);
    const auto after_writer = [&](const Content& value) {
      if (value.writer != kNone) link(value.writer, at, nodes_[value.writer].latency);
    };
    if (operation.a != kNoRegister) node.base = value_in(operation.a);
    for_each_read(operation, [&](Vreg reg) {
      const int value = value_in(reg);
      if (!is_tracked(reg) || std::ranges::count(node.sources, value) != 0) return;
      node.sources.push_back(value);
      values_[value].readers.push_back(at);
      after_writer(values_[value]);
    });
    for_each_write(operation, [&](Vreg reg) {
      const Content& old = values_[value_in(reg)];
      after_writer(old);
      for (const int reader : old.readers) link(reader, at, 0);
      node.results.push_back(current_[reg] = static_cast<int>(values_.size()));
      values_.push_back({at});
    });
    if (!touches_memory(operation)) return;
    for (const int earlier : accesses_) {
      if (stay_in_order(earlier, at)) link(earlier, at, 0);
    }
    accesses_.push_back(at);
  }

  bool stay_in_order(int first, int second) const {
    const Operation& a = operations_[first];
    const Operation& b = operations_[second];
    if (a.spill || b.spill) return a.slot == b.slot && (a.has_role(Role::kStore) || b.has_role(Role::kStore));
    if (a.holds != Operation::Holds::kNothing || b.holds != Operation::Holds::kNothing) return true;
    if (!a.has_role(Role::kStore) && !b.has_role(Role::kStore)) return false;
    if (a.object != nullptr && b.object != nullptr && a.object != b.object) return false;
    if (nodes_[first].base != nodes_[second].base || a.slot != b.slot) return true;
    return extent_of(a).first < extent_of(b).second && extent_of(b).first < extent_of(a).second;
  }

  std::vector<int> reader_counts() const {
    std::vector<int> counts;
    for (const Content& value : values_)
      counts.push_back(static_cast<int>(value.readers.size()) + (value.outlives ? 1 : 0));
    return counts;
  }

  /// In live values, if the node goes next.
  static int growth_of(const Node& node, const std::vector<int>& readers) {
    return static_cast<int>(
        std::ranges::count_if(node.results, [&](int value) { return readers[value] > 0; }) -
        std::ranges::count_if(node.sources, [&](int value) { return readers[value] == 1; }));
  }

  int peak_of(const std::vector<int>& order) const {
    std::vector<int> readers = reader_counts();
    int live = live_at_start_;
    int peak = live;
    for (const int at : order) {
      peak = std::max(peak, live += growth_of(nodes_[at], readers));
      for (const int value : nodes_[at].sources) --readers[value];
    }
    return peak;
  }

  /// With `limit` values live, only the oldest operation may add one.
  std::vector<int> order_within(int limit) const {
    std::vector<int> readers = reader_counts();
    std::vector<int> blockers;
    for (const Node& node : nodes_) blockers.push_back(node.blockers);
    std::vector<Cycles> ready(nodes_.size());
    std::vector<int> waiting(nodes_.size());
    std::iota(waiting.begin(), waiting.end(), 0);
    std::vector<int> order;
    std::array<Cycles, 2> pipe_free{};
    Cycles now = 0;
    int live = live_at_start_;
    while (!waiting.empty()) {
      int best = kNone;
      std::pair<Cycles, Cycles> best_rank;
      for (const int at : waiting) {
        const Node& node = nodes_[at];
        if (blockers[at] > 0 || (at != waiting.front() && live >= limit && growth_of(node, readers) > 0))
          continue;
        const Cycles free = node.pipe == Pipe::kEither ? std::min(pipe_free[0], pipe_free[1])
                                                       : pipe_free[static_cast<int>(node.pipe)];
        const std::pair rank{std::max({now, ready[at], free}), -node.height};
        if (best == kNone || rank < best_rank) std::tie(best, best_rank) = std::tie(at, rank);
      }
      const Node& node = nodes_[best];
      now = best_rank.first;
      const auto wants_p1 = [&](int at) {
        return blockers[at] == 0 && ready[at] <= now && nodes_[at].pipe == Pipe::kP1;
      };
      const bool on_p0 =
          node.pipe == Pipe::kEither
              ? pipe_free[1] > now || (pipe_free[0] <= now && std::ranges::any_of(waiting, wants_p1))
              : node.pipe == Pipe::kP0;
      pipe_free[on_p0 ? 0 : 1] = now + 1;
      live += growth_of(node, readers);
      for (const int value : node.sources) --readers[value];
      for (const auto& [next, delay] : node.followers) {
        --blockers[next];
        ready[next] = std::max(ready[next], now + delay);
      }
      std::erase(waiting, best);
      order.push_back(best);
    }
    return order;
  }

  std::span<const Operation> operations_;
  std::vector<Node> nodes_;
  std::vector<Content> values_;
  std::map<Vreg, int> current_;
  std::vector<int> accesses_;
  int live_at_start_ = 0;
};

/// Until registers are allocated, a copy to or from a real one stays beside what needs it there.
bool is_barrier(const Operation& operation, bool allocated) {
  bool fixed = false;
  const auto note = [&](Vreg reg) { fixed = fixed || reg < kAllocatable; };
  for_each_read(operation, note);
  for_each_write(operation, note);
  return operation.holds == Operation::Holds::kEverything || operation.ends_block() || (fixed && !allocated);
}

}  // namespace

void schedule_blocks(Routine& routine, const CpeConfig& cpe) {
  std::vector<LiveSet> ends = live_at_ends(routine);
  std::map<int, LiveSet> used_in_loop;
  for (const BasicBlock& block : routine.blocks) {
    const auto note = [&used = used_in_loop[block.before_loop]](Vreg reg) { used.set(reg); };
    for (const Operation& operation : block.operations) {
      for_each_read(operation, note);
      for_each_write(operation, note);
    }
  }
  for (std::size_t block = 0; block < ends.size(); ++block) {
    // A value that only passes through a loop can wait in the frame, at no cost to the loop.
    if (const int loop = routine.blocks[block].before_loop; loop != kNone) ends[block] &= used_in_loop[loop];
    std::vector<Operation>& operations = routine.blocks[block].operations;
    for (auto end = operations.end(); end != operations.begin();) {
      auto first = end;
      while (first != operations.begin() && end - first < kLongestRegion &&
             !is_barrier(first[-1], routine.allocated))
        --first;
      if (end - first > 1) {
        std::vector<Operation> ordered;
        for (const int at : RegionScheduler({first, end}, ends[block], cpe).best_order(routine.allocated))
          ordered.push_back(std::move(first[at]));
        std::move(ordered.begin(), ordered.end(), first);
      }
      if (first == end) --first;
      while (end != first) step_back(*--end, ends[block]);
    }
  }
}

}  // namespace swsim::slave_cc
