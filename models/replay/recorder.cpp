#include "models/replay/recorder.h"

#include <tuple>

namespace swsim::cores {

void Recorder::begin(const Team& team, std::deque<Footprint>& footprints, const Op* loop, Cycles base,
                     const Team::Timing& entry) {
  team_ = &team;
  loop_ = loop;
  base_ = base;
  entry_ = entry;
  reaches_.assign(loop->jump, Reach{});

  team.save_counts(counters_);
  footprints_.clear();
  irregular_.clear();
  skipped_stores_ = false;
  absent_lines_.clear();
  const Core& first = *team.cores[0];
  for (std::int64_t line = first.line_of(loop); line <= first.line_of(loop + loop->jump); ++line) {
    if (!first.shared_cache().arrival(line)) absent_lines_.push_back(line);
  }
  for (Core* cpe : team.cores) {
    Footprint* footprint = footprints_.emplace_back(&footprints[cpe->index()]);
    footprint->begin(cpe->state().registers, loop, reaches_.data());
    cpe->record(footprint);
    cpe->enter_loop(Entry::kWatched);
  }
}

bool Recorder::studies(const Op* loop) const {
  return loop->steady && std::find(irregular_.begin(), irregular_.end(), loop) == irregular_.end();
}

bool Recorder::extrapolate() {
  constexpr std::int64_t kMostStudied = 32;
  const CoreState& first = team_->cores.front()->state();
  const CoreState::Loop& loop = first.loop();
  const std::int64_t counter = loop.iteration;
  // A steady loop's last two iterations must run, and only an even number may be left out.
  const std::int64_t skippable = (loop.count - 2 - counter) / 2 * 2;
  if (skippable <= 0) return false;
  const bool in_step = std::all_of(team_->cores.begin(), team_->cores.end(), [&](const Core* cpe) {
    const CoreState& core = cpe->state();
    return core.loop().iteration == counter && core.loop().count == loop.count;
  });
  if (!in_step || counter > kMostStudied) {
    stop_studying(loop.op);
    return false;
  }

  turns_.resize(std::max<std::size_t>(turns_.size(), first.depth));
  std::array<Turn, 3>& turns = turns_[first.depth - 1];
  std::rotate(turns.begin(), turns.end() - 1, turns.end());
  Turn& latest = turns[0];
  latest.counter = counter;
  latest.base = team_->save(latest.timing);
  team_->save_counts(latest.counters);
  latest.values.resize(team_->cores.size());
  latest.interruptions = total(&Footprint::interruptions) + total(&Footprint::misses);
  for (std::size_t member = 0; member < team_->cores.size(); ++member)
    latest.values[member].take(*team_->cores[member]);

  for (const int period : {2, 1}) {
    const Turn& earlier = turns[period];
    if (counter <= period || earlier.counter != counter - period || earlier.timing != latest.timing ||
        earlier.interruptions != latest.interruptions)
      continue;
    repeat(earlier, latest, skippable);
    return true;
  }
  return false;
}

void Recorder::repeat(const Turn& earlier, const Turn& latest, std::int64_t iterations) {
  const std::int64_t periods = iterations / (latest.counter - earlier.counter);
  const CoreState& first = team_->cores.front()->state();
  skipped_stores_ = skipped_stores_ || stores_in(first.loop().op);
  team_->cores.front()->check_length(static_cast<double>(latest.base - earlier.base) *
                                     static_cast<double>(periods));
  for (std::size_t member = 0; member < team_->cores.size(); ++member) {
    leave_out(*team_->cores[member], earlier.values[member], iterations);
  }
  for (std::size_t member = 0; member < latest.counters.size(); ++member)
    team_->counts(member).add(latest.counters[member].since(earlier.counters[member]), periods);
  team_->restore(latest.base + (latest.base - earlier.base) * periods, latest.timing);
}

std::vector<Recording::Range> Recorder::ranges() const {
  std::vector<Recording::Range> all;
  for (std::size_t at = 0; at < reaches_.size(); ++at) {
    if (reaches_[at].empty()) continue;
    const Op& op = loop_[at];
    all.push_back({.origin = reaches_[at].origin,
                   .begin = reaches_[at].begin,
                   .end = reaches_[at].end,
                   .written = op.writes_memory(),
                   .integers = op.action == Action::kLoad || op.action == Action::kStore});
  }
  const auto kind = [](const Recording::Range& range) {
    return std::tie(range.origin, range.written, range.integers);
  };
  std::sort(all.begin(), all.end(), [&](const Recording::Range& a, const Recording::Range& b) {
    return kind(a) != kind(b) ? kind(a) < kind(b) : a.begin < b.begin;
  });
  std::vector<Recording::Range> merged;
  for (const Recording::Range& range : all) {
    if (!merged.empty() && kind(merged.back()) == kind(range) && range.begin <= merged.back().end) {
      merged.back().end = std::max(merged.back().end, range.end);
    } else {
      merged.push_back(range);
    }
  }
  return merged;
}

std::int64_t Recorder::total(std::int64_t Footprint::*what) const {
  std::int64_t all = 0;
  for (const Footprint* footprint : footprints_) all += footprint->*what;
  return all;
}

void Recorder::finish(Region& region) {
  const bool missed = total(&Footprint::misses) != 0;
  if (total(&Footprint::interruptions) != 0 || (missed && !team_->owns_its_misses())) return abandon();
  Recording recording{.ranges = ranges(), .skipped_stores = skipped_stores_, .missed = missed};
  for (const std::int64_t line : absent_lines_) {
    if (const auto arrival = team_->cores[0]->shared_cache().arrival(line); arrival && missed)
      recording.shared_fills.emplace_back(line, *arrival - base_);
  }
  recording.cycles = team_->save(recording.exit) - base_;
  recording.effects.reserve(team_->cores.size());
  std::uint64_t inputs = 0;
  std::vector<Scalars> scalars;
  for (std::size_t member = 0; member < team_->cores.size(); ++member) {
    const Footprint& footprint = *footprints_[member];
    inputs |= footprint.pinned;
    scalars.push_back(footprint.entry);
    recording.effects.emplace_back(footprint, *team_->cores[member]);
  }
  std::vector<CoreCounts> counts;
  team_->save_counts(counts);
  recording.instructions = (loop_[loop_->jump].number - loop_->number) * std::ssize(team_->cores);
  for (int member = 0; member < std::ssize(counts); ++member) {
    const CoreCounts added = counts[member].since(counters_[member]);
    recording.instructions += added[Counters::kInstructions];
    for (int slot = 0; slot < kMostStatistics; ++slot) {
      if (added.values[slot] != 0) recording.counts.push_back({member, slot, added.values[slot]});
    }
  }
  region.add(std::move(entry_), scalars, inputs, std::move(recording));
  abandon();
}

void Recorder::abandon() {
  for (Core* cpe : team_->cores) cpe->record(nullptr);
  loop_ = nullptr;
}

}  // namespace swsim::cores
