#include "models/replay/recorder.h"

#include <tuple>

namespace swsim::cores {

namespace {

/// A bit for each register that the loop changes only by adding what is the same in every iteration.
std::uint64_t stepped_registers(const Op* loop) {
  std::uint64_t written = 0;
  for (const Op* op = loop; op != loop + loop->jump; ++op) written |= std::uint64_t{1} << op->d;
  std::uint64_t stepped = written;
  for (const Op* op = loop; op != loop + loop->jump; ++op) {
    const bool steps = (op->opcode == Opcode::kAdd || op->opcode == Opcode::kSub) && op->a == op->d &&
                       (written >> op->b & 1) == 0;
    if (!steps) stepped &= ~(std::uint64_t{1} << op->d);
  }
  return stepped;
}

Recording::Effect effect_of(const Footprint& footprint, Cpe& cpe, const Counters& before) {
  Recording::Effect effect{.counters = cpe.state().counters.since(before),
                           .words_read = footprint.words_read,
                           .words_written = footprint.words_written};
  for (Reg reg = 0; reg < kSinkRegister; ++reg) {
    if ((footprint.outputs >> reg & 1) != 0) {
      const Reg origin = footprint.origins[reg];
      effect.outputs.push_back(
          {wrapping_subtract(cpe.state().integers[reg], footprint.entry[origin]), reg, origin});
    }
    if (footprint.alignments[reg] != 0) {
      const auto alignment = static_cast<std::uint8_t>(footprint.alignments[reg]);
      effect.bases.push_back({reg, alignment, static_cast<std::uint8_t>(footprint.entry[reg] & alignment)});
    }
  }
  for (Word& word : effect.words_written) word.value = cpe.ldm().read<std::uint32_t>(word.address);
  return effect;
}

}  // namespace

void Recorder::begin(const Team& team, std::deque<Footprint>& footprints, const Op* loop, Cycles base,
                     const Team::Timing& entry) {
  team_ = &team;
  loop_ = loop;
  base_ = base;
  entry_ = entry;
  reaches_.assign(loop->jump, Reach{});

  counters_.clear();
  footprints_.clear();
  irregular_.clear();
  for (Cpe* cpe : team.cpes) {
    counters_.push_back(cpe->state().counters);
    Footprint* footprint = footprints_.emplace_back(&footprints[cpe->index()]);
    footprint->begin(cpe->state().integers, loop, reaches_.data());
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
  latest.integers.clear();
  for (const Cpe* cpe : team_->cpes) {
    latest.counters.push_back(cpe->state().counters);
    latest.integers.push_back(cpe->state().integers);
  }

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
  const CoreState& first = team_->cpes.front()->state();
  const Op* loop = first.loops[first.depth - 1].op;
  const std::uint64_t stepped = stepped_registers(loop);
  team_->cpes.front()->check_length(static_cast<double>(latest.base - earlier.base) *
                                    static_cast<double>(periods));
  for (std::size_t member = 0; member < team_->cpes.size(); ++member) {
    CoreState& core = team_->cpes[member]->state();
    core.counters.add(latest.counters[member].since(earlier.counters[member]), periods);
    core.integers[loop->d] += iterations;
    for (int reg = 1; reg < kRegisters; ++reg) {
      if ((stepped >> reg & 1) == 0) continue;
      const std::int64_t step =
          wrapping_subtract(latest.integers[member][reg], earlier.integers[member][reg]);
      core.integers[reg] = wrapping_add(core.integers[reg], compute_integer(Opcode::kMul, step, periods, 0));
    }
  }
  team_->restore(latest.base + (latest.base - earlier.base) * periods, latest.timing);
}

std::vector<Recording::Range> Recorder::ranges() const {
  std::vector<Recording::Range> all;
  for (std::size_t at = 0; at < reaches_.size(); ++at) {
    if (reaches_[at].empty()) continue;
    const Action action = loop_[at].action;
    all.push_back({.origin = reaches_[at].origin,
                   .begin = reaches_[at].lowest,
                   .end = wrapping_add(reaches_[at].highest, loop_[at].size),
                   .written = action == Action::kStore || action == Action::kVectorStore,
                   .integers = action == Action::kLoad || action == Action::kStore});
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

void Recorder::finish(Region& region) {
  Recording recording{.ranges = ranges()};
  recording.cycles = team_->save(recording.exit) - base_;
  recording.effects.reserve(team_->cpes.size());
  std::uint64_t inputs = 0;
  std::vector<Integers> integers;
  for (std::size_t member = 0; member < team_->cpes.size(); ++member) {
    const Footprint& footprint = *footprints_[member];
    inputs |= footprint.pinned;
    integers.push_back(footprint.entry);
    recording.effects.push_back(effect_of(footprint, *team_->cpes[member], counters_[member]));
  }
  region.add(std::move(entry_), integers, inputs, std::move(recording));
  abandon();
}

void Recorder::abandon() {
  for (Cpe* cpe : team_->cpes) cpe->record(nullptr);
  loop_ = nullptr;
}

}  // namespace swsim::cores
