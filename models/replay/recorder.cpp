#include "models/replay/recorder.h"

#include <map>
#include <tuple>

#include "models/cpe/flow.h"

namespace swsim::cores {

void Recorder::begin(const Team& team, std::deque<Footprint>& footprints, const Op* loop, Cycles base,
                     const Team::Timing& entry, const Recording* alike) {
  team_ = &team;
  loop_ = loop;
  base_ = base;
  entry_ = entry;
  reaches_.assign(loop->jump, Reach{});

  team.save_counts(counters_);
  footprints_.clear();
  irregular_.clear();
  skipped_stores_ = false;
  fruitless_turns_ = 0;
  for (Turn& turn : block_turns_) turn.blocks.clear();
  first_turn_.reset();
  alike_ = alike != nullptr ? std::optional(*alike) : std::nullopt;
  entry_registers_.clear();
  absent_lines_.clear();
  const Core& first = *team.cores[0];
  for (std::int64_t line = first.line_of(loop); line <= first.line_of(loop + loop->jump); ++line) {
    if (!first.shared_cache().arrival(line)) absent_lines_.push_back(line);
  }
  for (Core* cpe : team.cores) {
    Footprint* footprint = footprints_.emplace_back(&footprints[cpe->index()]);
    footprint->begin(cpe->state().registers, loop, reaches_.data());
    if (alike_) entry_registers_.push_back(cpe->state().registers);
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
  // A steady loop's last two iterations must run, and only an even number may be left out. A uniform
  // loop needs only its last, for the way out and the values that it leaves.
  const std::int64_t skippable =
      loop.op->uniform ? loop.count - 1 - counter : (loop.count - 2 - counter) / 2 * 2;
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
  note_turn(turns);
  Turn& latest = turns[0];
  latest.counter = counter;
  latest.values.resize(team_->cores.size());
  for (std::size_t member = 0; member < team_->cores.size(); ++member)
    latest.values[member].take(*team_->cores[member]);

  for (const int period : {2, 1}) {
    const Turn& earlier = turns[period];
    if (counter <= period || earlier.counter != counter - period || earlier.timing != latest.timing ||
        earlier.interruptions != latest.interruptions || skippable < period)
      continue;
    repeat(earlier, latest, skippable / period * period);
    return true;
  }
  return false;
}

void Recorder::repeat(const Turn& earlier, const Turn& latest, std::int64_t iterations) {
  const std::int64_t periods = iterations / (latest.counter - earlier.counter);
  const CoreState& first = team_->cores.front()->state();
  skipped_stores_ = skipped_stores_ || team_->cores.front()->job().code.facts_of(first.loop().op).stores;
  team_->cores.front()->check_length(static_cast<double>(latest.base - earlier.base) *
                                     static_cast<double>(periods));
  for (std::size_t member = 0; member < team_->cores.size(); ++member) {
    leave_out(*team_->cores[member], earlier.values[member], iterations);
  }
  repeat_timing(earlier, latest, periods);
}

void Recorder::shorten_blocks() {
  constexpr int kMostFruitless = 64;
  note_turn(block_turns_);
  Turn& latest = block_turns_[0];
  latest.blocks.clear();
  std::int64_t skippable = INT64_MAX;
  for (std::size_t member = 0; member < team_->cores.size(); ++member) {
    const Op* end = footprints_[member]->block_end;
    latest.blocks.emplace_back(end, team_->cores[member]->trips_left(*end));
    skippable = std::min(skippable, latest.blocks.back().second - 1);
  }
  for (const int period : {1, 2}) {
    const Turn& earlier = block_turns_[period];
    const auto follows = [&](const auto& then, const auto& now) {
      return then.first == now.first && then.second - period == now.second;
    };
    if (earlier.timing != latest.timing || earlier.interruptions != latest.interruptions ||
        !std::ranges::equal(earlier.blocks, latest.blocks, follows))
      continue;
    std::map<const Op*, std::vector<const Op*>> work;
    for (std::size_t member = 0; member < team_->cores.size(); ++member) {
      const auto [found, is_new] = work.try_emplace(latest.blocks[member].first);
      if (is_new) found->second = integer_work(found->first);
      team_->cores[member]->compute_integers(found->second, skippable / period * period);
    }
    repeat_timing(earlier, latest, skippable / period);
    fruitless_turns_ = 0;
    for (Turn& turn : block_turns_) turn.blocks.clear();
    return;
  }
  if (++fruitless_turns_ == kMostFruitless) stop_studying_blocks();
}

void Recorder::stop_studying_blocks() {
  for (Footprint* footprint : footprints_) footprint->watches_blocks = false;
}

void Recorder::note(Turn& turn) const {
  turn.base = team_->save(turn.timing);
  team_->save_counts(turn.counters);
  turn.interruptions = total(&Footprint::interruptions) + total(&Footprint::misses);
}

void Recorder::note_turn(std::array<Turn, 3>& turns) const {
  std::rotate(turns.begin(), turns.end() - 1, turns.end());
  note(turns[0]);
}

bool Recorder::join_alike(Region& region) {
  const auto at_first_turn = [](const Core* cpe) { return cpe->state().loop().iteration == 1; };
  if (!team_->whole_group || !std::ranges::all_of(team_->cores, at_first_turn)) return false;
  const Turn& turn = first_turn_.emplace(Turn{});
  note(*first_turn_);
  if (!alike_ || turn.interruptions != 0 || turn.timing != alike_->first_turn->timing) return false;

  Recording& recording = *alike_;
  recording.missed = false;
  recording.shared_fills.clear();
  recording.cycles = turn.base - base_ + recording.first_turn->cycles;
  recording.counts = counts_since(counters_);
  std::ranges::copy(recording.first_turn->counts, std::back_inserter(recording.counts));
  // The team goes back to the entry, and is replayed from there. The replay covers what it has done to its
  // LDM.
  for (std::size_t member = 0; member < counters_.size(); ++member) team_->counts(member) = counters_[member];
  for (std::size_t member = 0; member < team_->cores.size(); ++member) {
    CoreState& state = team_->cores[member]->state();
    state.registers = entry_registers_[member];
    --state.depth;
  }
  recording.replay(*team_, loop_, base_);
  region.add(std::move(entry_), entry_scalars(), region.inputs(), std::move(recording));
  abandon();
  return true;
}

void Recorder::repeat_timing(const Turn& earlier, const Turn& latest, std::int64_t periods) const {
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

std::vector<Count> Recorder::counts_since(const std::vector<CoreCounts>& earlier) const {
  for (Core* cpe : team_->cores) cpe->own_counts();
  std::vector<Count> counts;
  for (int member = 0; member < std::ssize(earlier); ++member)
    append_counts(member, team_->counts(member).since(earlier[member]), counts);
  return counts;
}

std::vector<Scalars> Recorder::entry_scalars() const {
  std::vector<Scalars> scalars;
  scalars.reserve(footprints_.size());
  for (const Footprint* footprint : footprints_) scalars.push_back(footprint->entry);
  return scalars;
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
  for (std::size_t member = 0; member < team_->cores.size(); ++member) {
    const Footprint& footprint = *footprints_[member];
    inputs |= footprint.pinned;
    recording.effects.emplace_back(footprint, *team_->cores[member]);
  }
  recording.counts = counts_since(counters_);
  recording.instructions = (loop_[loop_->jump].number - loop_->number) * std::ssize(team_->cores);
  for (const Count& count : recording.counts)
    recording.instructions += count.slot == Counters::kInstructions.slot() ? count.amount : 0;
  if (first_turn_ && first_turn_->interruptions == total(&Footprint::misses)) {
    recording.first_turn = {std::move(first_turn_->timing), base_ + recording.cycles - first_turn_->base,
                            counts_since(first_turn_->counters)};
  }
  region.add(std::move(entry_), entry_scalars(), inputs, std::move(recording));
  abandon();
}

void Recorder::abandon() {
  for (Core* cpe : team_->cores) cpe->record(nullptr);
  loop_ = nullptr;
}

}  // namespace swsim::cores
