#include "models/replay/rounds.h"

#include <bit>

namespace swsim::cores {
namespace {

std::uint64_t mask_of(const std::vector<int>& positions) {
  std::uint64_t mask = 0;
  for (const int position : positions) mask |= std::uint64_t{1} << position;
  return mask;
}

}  // namespace

Rounds::Rounds(const MeshConfig& mesh, const Team& group, std::deque<Footprint>& footprints)
    : rows_(mesh.rows),
      columns_(mesh.columns),
      cpes_(rows_ * columns_),
      group_(group),
      footprints_(footprints),
      states_(cpes_ + rows_ + columns_),
      starts_(cpes_),
      paths_(cpes_),
      misses_(cpes_),
      values_(states_.size()),
      twins_(rows_, columns_) {}

bool Rounds::begin(RoundBook& book) {
  book_ = &book;
  moved_ = false;
  if (book.is_full()) return false;
  // What the rounds leave uncomputed is to be traced to them.
  for (Footprint& footprint : footprints_) footprint.origins.blank = 0;
  base_ = group_.earliest();
  for (int member = 0; member < std::ssize(states_); ++member) states_[member] = state_of(member, base_);
  go_on();
  return moved_ || !runners_.empty();
}

bool Rounds::arrive() {
  if (++arrived_ < runners_.size()) return false;
  if (!fetched_in_time()) {
    abandon();
    return true;
  }
  apply(learn());
  go_on();
  return true;
}

void Rounds::abandon() {
  for (std::size_t at = 0; at < twins_.members().size(); ++at) {
    const int member = twins_.members()[at];
    if (member < cpes_) {
      Core& core = *group_.cores[member];
      core.own_counts();
      core.state().ready.fill(0);
      core.cache() = caches_before_[at];
      core.record(&footprints_[member]);
    } else {
      group_.buses[member - cpes_]->reset(false);
    }
    group_.counts(member) = counts_before_[at];
  }
  if (!absent_.empty()) shared_cache() = *shared_cache_before_;
  unscout(cpes_);
  for (int member = 0; member < std::ssize(states_); ++member) restore(member);
  runners_.clear();
}

void Rounds::go_on() {
  runners_.clear();
  const auto in_loop = [&](const Core* core) { return core->state().depth == starts_[core->index()].depth; };
  while ((!moved_ || std::ranges::all_of(group_.cores, in_loop)) && scout()) {
    const auto known = book_->outcomes.find(key_);
    if (known == book_->outcomes.end()) return start_runners();
    apply(known->second);
  }
  for (int member = 0; moved_ && member < std::ssize(states_); ++member) restore(member);
}

/// Takes every CPE through the next round but for its timing, and makes the key; or leaves all as they were.
bool Rounds::scout() {
  constexpr std::int64_t kEffortOfScouting = 50;
  int scouted = 0;
  bool clear = true;
  for (; clear && scouted < cpes_; ++scouted) {
    Core& core = *group_.cores[scouted];
    Start& start = starts_[scouted];
    start.integers.clear();
    for (const Reg reg : book_->scout.integers()) start.integers.push_back(core.state().registers[reg]);
    start.doubts = core.state().registers.doubts;
    start.loop = core.state().loop();
    start.depth = core.state().depth;
    start.origins = footprints_[scouted].origins;
    paths_[scouted] = book_->scout.run(core, footprints_[scouted]);
    clear = paths_[scouted] != nullptr;
  }
  group_.cores[0]->add_effort(scouted * kEffortOfScouting);
  if (clear && is_self_contained() && describe()) return true;
  unscout(scouted);
  return false;
}

void Rounds::unscout(int cpes) {
  for (int cpe = 0; cpe < cpes; ++cpe) {
    rewind(cpe);
    footprints_[cpe].origins = starts_[cpe].origins;
  }
}

void Rounds::rewind(int cpe) {
  CoreState& state = group_.cores[cpe]->state();
  const Start& start = starts_[cpe];
  for (std::size_t at = 0; at < start.integers.size(); ++at)
    state.registers[book_->scout.integers()[at]] = start.integers[at];
  state.registers.doubts = start.doubts;
  state.depth = start.depth;
  state.loop() = start.loop;
  state.pc = start.loop.op + 1;
}

bool Rounds::is_self_contained() const {
  const auto is_taken = [&](int bus, int first, int step, int count) {
    std::int64_t items = 0;
    for (int at = 0; at < count; ++at) items = std::max(items, paths_[first + at * step]->puts[bus]);
    int senders = 0;
    for (int at = 0; at < count; ++at) {
      const Path& path = *paths_[first + at * step];
      senders += path.puts[bus] != 0 ? 1 : 0;
      if (path.gets[bus] != (path.puts[bus] != 0 ? 0 : items)) return false;
    }
    // Only a get shows that an item has left the bus.
    return senders <= 1 && senders < count;
  };
  for (int row = 0; row < rows_; ++row) {
    if (!is_taken(static_cast<int>(Bus::kRow), row * columns_, 1, columns_)) return false;
  }
  for (int column = 0; column < columns_; ++column) {
    if (!is_taken(static_cast<int>(Bus::kColumn), column, columns_, rows_)) return false;
  }
  return true;
}

/// Finds the twins, the key and the lines that the shared cache lacks.
bool Rounds::describe() {
  std::vector<CodeLines> missing;
  std::ranges::copy(states_, values_.begin());
  for (int cpe = 0; cpe < cpes_; ++cpe) {
    scratch_.clear();
    misses_[cpe] = 0;
    for (const CodeLines& lines : paths_[cpe]->lines) {
      const std::uint64_t bits = lines.bits & ~group_.cores[cpe]->cache().resident(lines.word);
      if (bits == 0) continue;
      scratch_.insert(scratch_.end(), {lines.word, static_cast<std::int64_t>(bits)});
      add_lines(missing, {lines.word, bits});
      misses_[cpe] += std::popcount(bits);
    }
    const std::int64_t lacks = scratch_.empty() ? 0 : 1 + book_->misses.number_of(scratch_);
    values_[cpe] |= (lacks << RoundBook::kNumberBits | paths_[cpe]->number) << RoundBook::kNumberBits;
  }
  if ((!missing.empty() && !group_.owns_its_misses()) || book_->is_full()) return false;

  twins_.find(values_);
  key_ = {std::ssize(twins_.rows()), std::ssize(twins_.columns())};
  for (const int member : twins_.members()) key_.push_back(values_[member]);
  absent_.clear();
  for (const CodeLines& lines : missing) {
    for (std::uint64_t rest = lines.bits; rest != 0; rest &= rest - 1) {
      const std::int64_t line = lines.word * 64 + std::countr_zero(rest);
      const std::optional<Cycles> arrival = shared_cache().arrival(line);
      if (!arrival) absent_.push_back(line);
      // 0 stands for an absent line, since one that has arrived is left out.
      if (!arrival || *arrival > base_) key_.insert(key_.end(), {line, arrival.value_or(base_) - base_});
    }
  }
  return true;
}

/// Their footprints already have the round.
void Rounds::start_runners() {
  arrived_ = 0;
  counts_before_.clear();
  caches_before_.clear();
  if (!absent_.empty()) shared_cache_before_ = shared_cache();
  for (const int member : twins_.members()) {
    restore(member);
    if (member < cpes_) {
      rewind(runners_.emplace_back(member));
      group_.cores[member]->record(nullptr);
      counts_before_.push_back(group_.cores[member]->own_counts());
      caches_before_.push_back(group_.cores[member]->cache());
    } else {
      group_.buses[member - cpes_]->narrow(
          mask_of(member < cpes_ + rows_ ? twins_.columns() : twins_.rows()));
      counts_before_.push_back(group_.counts(member));
    }
  }
}

/// The first CPE to ask for a line decides when it arrives. That must not be one that has gone on from the
/// round.
bool Rounds::fetched_in_time() const {
  Cycles first_end = kNever;
  for (const int cpe : runners_) first_end = std::min(first_end, group_.cores[cpe]->elapsed());
  return std::ranges::all_of(absent_, [&](std::int64_t line) {
    return shared_cache().asked(shared_cache().arrival(line).value_or(kNever)) <= first_end;
  });
}

const RoundBook::Outcome& Rounds::learn() {
  Cycles base = kNever;
  for (const int cpe : runners_) {
    Core& core = *group_.cores[cpe];
    core.record(&footprints_[cpe]);
    core.own_counts();
    base = std::min(base, core.state().pipeline.now);
  }
  RoundBook::Outcome& outcome = book_->outcomes[key_];
  outcome.cycles = base - base_;
  for (const std::int64_t line : absent_)
    outcome.arrivals.push_back(shared_cache().arrival(line).value_or(kNever) - base_);
  for (const int member : twins_.members()) {
    const CoreCounts& before = counts_before_[outcome.states.size()];
    outcome.states.push_back(state_of(member, base));
    CoreCounts added = std::exchange(group_.counts(member), before).since(before);
    added[Counters::kSharedMisses] = 0;  // its twins do not repeat those
    append_counts(member, added, outcome.counts.emplace_back());
    if (member >= cpes_) group_.buses[member - cpes_]->widen();
  }
  return outcome;
}

void Rounds::apply(const RoundBook::Outcome& outcome) {
  moved_ = true;
  for (std::size_t at = 0; at < absent_.size(); ++at)
    shared_cache().fill(absent_[at], base_ + outcome.arrivals[at]);
  group_.counts(0)[Counters::kSharedMisses] += std::ssize(absent_);
  base_ += outcome.cycles;
  for (int member = 0; member < std::ssize(states_); ++member) {
    const int stand_in = twins_.stand_ins()[member];
    states_[member] = outcome.states[stand_in];
    CoreCounts& counts = group_.counts(member);
    for (const Count& count : outcome.counts[stand_in]) counts.values[count.slot] += count.amount;
    if (member >= cpes_ || misses_[member] == 0) continue;
    footprints_[member].misses += misses_[member];
    for (const CodeLines& lines : paths_[member]->lines)
      group_.cores[member]->cache().fill(lines.word, lines.bits);
  }
}

BusPort& Rounds::port_of(int cpe, Bus bus) const {
  const Core::Position& position = group_.cores[cpe]->position();
  return bus == Bus::kRow ? group_.buses[position.row]->port(position.column)
                          : group_.buses[rows_ + position.column]->port(position.row);
}

int Rounds::state_of(int member, Cycles base) {
  scratch_.clear();
  if (member < cpes_) {
    save_core(*group_.cores[member], base, scratch_);
    for (const Bus bus : {Bus::kRow, Bus::kColumn}) port_of(member, bus).save(base, scratch_);
  } else {
    group_.buses[member - cpes_]->save_wire(base, scratch_);
  }
  return book_->states.number_of(scratch_);
}

void Rounds::restore(int member) {
  const Cycles* state = book_->states[states_[member]].data();
  if (member >= cpes_) return group_.buses[member - cpes_]->restore_wire(base_, state);
  restore_core(*group_.cores[member], base_, state);
  for (const Bus bus : {Bus::kRow, Bus::kColumn}) port_of(member, bus).restore(base_, state);
}

}  // namespace swsim::cores
