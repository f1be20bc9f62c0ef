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
  integers_.clear();
  counters_.clear();
  footprints_.clear();
  irregular_.clear();
  for (Cpe* cpe : team.cpes) {
    integers_.push_back(cpe->state().integers);
    counters_.push_back(cpe->state().counters);
    Footprint* footprint = footprints_.emplace_back(&footprints[cpe->index()]);
    footprint->begin(loop, reaches_.data());
    cpe->record(footprint);
    cpe->enter_loop(true);
  }
}

bool Recorder::studies(const Op* loop) const {
  return loop->steady && std::find(irregular_.begin(), irregular_.end(), loop) == irregular_.end();
}

bool Recorder::extrapolate() {
  constexpr std::int64_t kMostStudied = 32;
  const CoreState& first = team_->cpes.front()->state();
  const CoreState::Loop& loop = first.loops[first.depth - 1];
  const std::int64_t counter = first.integers[loop.op->d];
  // A steady loop's last two iterations must run, and only an even number may be left out.
  const std::int64_t skippable = (loop.count - 2 - counter) / 2 * 2;
  if (skippable <= 0) return false;
  const bool in_step = std::all_of(team_->cpes.begin(), team_->cpes.end(), [&](const Cpe* cpe) {
    const CoreState& core = cpe->state();
    return core.integers[loop.op->d] == counter && core.loops[core.depth - 1].count == loop.count;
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
  latest.counters.clear();
  for (const Cpe* cpe : team_->cpes) latest.counters.push_back(cpe->state().counters);

  for (const int period : {2, 1}) {
    const Turn& earlier = turns[period];
    if (counter <= period || earlier.counter != counter - period || earlier.timing != latest.timing) continue;
    repeat(earlier, latest, skippable);
    return true;
  }
  return false;
}

void Recorder::repeat(const Turn& earlier, const Turn& latest, std::int64_t iterations) const {
  const std::int64_t periods = iterations / (latest.counter - earlier.counter);
  for (std::size_t member = 0; member < team_->cpes.size(); ++member) {
    CoreState& core = team_->cpes[member]->state();
    core.counters.add(latest.counters[member].since(earlier.counters[member]), periods);
    core.integers[core.loops[core.depth - 1].op->d] += iterations;
  }
  team_->restore(latest.base + (latest.base - earlier.base) * periods, latest.timing);
}

std::vector<Recording::Range> Recorder::ranges() const {
  std::vector<Recording::Range> all;
  for (std::size_t at = 0; at < reaches_.size(); ++at) {
    if (reaches_[at].highest < 0) continue;
    const Action action = loop_[at].action;
    all.push_back({.begin = reaches_[at].lowest,
                   .end = reaches_[at].highest + loop_[at].size,
                   .written = action == Action::kStore || action == Action::kVectorStore,
                   .integers = action == Action::kLoad || action == Action::kStore});
  }
  std::sort(all.begin(), all.end(), [](const Recording::Range& a, const Recording::Range& b) {
    return std::tie(a.written, a.integers, a.begin) < std::tie(b.written, b.integers, b.begin);
  });
  std::vector<Recording::Range> merged;
  for (const Recording::Range& range : all) {
    if (!merged.empty() && merged.back().written == range.written &&
        merged.back().integers == range.integers && range.begin <= merged.back().end) {
      merged.back().end = std::max(merged.back().end, range.end);
    } else {
      merged.push_back(range);
    }
  }
  return merged;
}

void Recorder::finish(Region& region) {
  Recording recording{.ranges = ranges()};
  recording.cycles = team_->save(recording.exit) - base_;
  recording.effects.reserve(team_->cpes.size());
  std::uint64_t inputs = 0;
  for (std::size_t member = 0; member < team_->cpes.size(); ++member) {
    Cpe& cpe = *team_->cpes[member];
    const Footprint& footprint = *footprints_[member];
    inputs |= footprint.inputs;
    Recording::Effect effect{.counters = cpe.state().counters.since(counters_[member]),
                             .outputs = footprint.outputs,
                             .words_read = footprint.words_read,
                             .words_written = footprint.words_written};
    for (int reg = 0; reg < kDecodedRegisters; ++reg) {
      if ((effect.outputs >> reg & 1) != 0) effect.values.push_back(cpe.state().integers[reg]);
    }
    for (Word& word : effect.words_written) word.value = cpe.ldm().read<std::uint32_t>(word.address);
    recording.effects.push_back(std::move(effect));
  }
  region.add(std::move(entry_), integers_, inputs, std::move(recording));
  abandon();
}

void Recorder::abandon() {
  for (Cpe* cpe : team_->cpes) cpe->record(nullptr);
  loop_ = nullptr;
}

}  // namespace swsim::cores
