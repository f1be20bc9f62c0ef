#include "models/replay/replayer.h"

namespace swsim::cores {

Replayer::Replayer(const Config& config, const std::vector<Core*>& cores, Mesh& mesh, bool stock,
                   std::vector<int>& ready)
    : rows_(config.mesh.rows),
      ready_(ready),
      alone_(cores.size()),
      together_(mesh.buses().size() + 1),
      recording_(cores.size()),
      rounds_missed_(cores.size()) {
  for (Core* core : cores) {
    footprints_.emplace_back(config.cpe.ldm);
    for (const auto scope :
         {Region::Scope::kCpe, Region::Scope::kRow, Region::Scope::kColumn, Region::Scope::kGroup}) {
      meeting_for(*core, scope).team.cores.push_back(core);
    }
  }
  for (std::size_t bus = 0; bus < mesh.buses().size(); ++bus) {
    together_[bus].team.buses.push_back(mesh.buses()[bus].get());
    together_.back().team.buses.push_back(mesh.buses()[bus].get());
  }
  together_.back().team.whole_group = true;
  if (stock) rounds_.emplace(config.mesh, together_.back().team, footprints_);
}

Replayer::Meeting& Replayer::meeting_for(const Core& cpe, Region::Scope scope) {
  if (scope == Region::Scope::kCpe) return alone_[cpe.index()];
  if (scope == Region::Scope::kRow) return together_[cpe.position().row];
  if (scope == Region::Scope::kColumn) return together_[rows_ + cpe.position().column];
  return together_.back();
}

bool Replayer::arrive(Core& cpe, Stop stop, const Op* loop) {
  if (runs_stand_ins()) {
    if (rounds_->arrive()) wake_after_rounds();
    return false;
  }
  if (stop == Stop::kAtLoop) {
    Meeting& meeting = meeting_for(cpe, library_->find(loop)->scope());
    const std::int32_t end = loop[loop->jump].number;
    if (end == loop->number || cpe.holds_instruction(end - 1) || meeting.team.owns_its_misses())
      return attend(meeting, cpe, stop, loop);
    // Its first iteration brings it into the cache.
    cpe.enter_loop(Entry::kAskLater);
    return true;
  }
  Meeting* meeting = recording_[cpe.index()];
  if (meeting == nullptr) return true;
  if (is_round(*meeting, stop, loop)) {
    if (!footprints_[cpe.index()].watches_rounds) return true;
    if (rounds_missed_[cpe.index()] == 0) return attend(*meeting, cpe, stop, loop);
    --rounds_missed_[cpe.index()];
    return true;
  }
  const Recorder& recorder = meeting->recorder;
  const bool meets =
      stop == Stop::kLoopExit ? loop == recorder.loop() : stop == Stop::kBlockTurn || recorder.studies(loop);
  return !meets || attend(*meeting, cpe, stop, loop);
}

bool Replayer::attend(Meeting& meeting, Core& cpe, Stop stop, const Op* loop) {
  if (!meeting.waiting.empty() && (meeting.stop != stop || meeting.loop != loop)) {
    give_up(meeting);
    dismiss(meeting);
    return arrive(cpe, stop, loop);
  }
  meeting.stop = stop;
  meeting.loop = loop;
  meeting.waiting.push_back(&cpe);
  if (meeting.waiting.size() < meeting.team.cores.size()) {
    ++waiting_;
    return false;
  }
  if (!meeting.team.drained()) {
    give_up(meeting);
  } else if (!is_round(meeting, stop, loop)) {
    hold(meeting);
  } else if (!rounds_->begin(library_->rounds_of(loop))) {
    miss_round();
  } else {
    fruitless_rounds_ = 0;
    waiting_ -= static_cast<int>(meeting.waiting.size()) - 1;
    meeting.waiting.clear();
    wake_after_rounds();
    return false;
  }
  meeting.waiting.pop_back();
  dismiss(meeting);
  return true;
}

void Replayer::hold(Meeting& meeting) {
  if (meeting.stop == Stop::kAtLoop) {
    enter(meeting);
  } else if (meeting.stop == Stop::kLoopTurn) {
    const Op* const region = meeting.recorder.loop();
    if (meeting.loop == region && meeting.recorder.join_alike(*library_->find(region))) {
      set_recording(meeting, false);
    } else if (meeting.recorder.extrapolate()) {
      library_->note_extrapolation(region);
    }
  } else if (meeting.stop == Stop::kBlockTurn) {
    meeting.recorder.shorten_blocks();
  } else {
    meeting.recorder.finish(*library_->find(meeting.loop));
    set_recording(meeting, false);
    library_->review(meeting.loop);
  }
}

void Replayer::enter(Meeting& meeting) {
  Region& region = *library_->find(meeting.loop);
  const Cycles base = meeting.team.save(timing_);
  if (meeting.team.owns_its_misses()) meeting.team.save_caches(meeting.loop, base, timing_);
  if (region.replay(meeting.team, meeting.loop, base, timing_)) {
    if (!region.pays()) library_->review(meeting.loop);
    return;
  }
  region.miss();
  meeting.recorder.begin(meeting.team, footprints_, meeting.loop, base, timing_,
                         region.find_alike(meeting.team));
  set_recording(meeting, true);
  if (rounds_ && meeting.team.whole_group) watch_rounds(true);
}

bool Replayer::is_round(const Meeting& meeting, Stop stop, const Op* loop) {
  return stop == Stop::kLoopTurn && loop->in_rounds && loop != meeting.recorder.loop();
}

void Replayer::watch_rounds(bool on) {
  for (Footprint& footprint : footprints_) footprint.watches_rounds = on;
  std::ranges::fill(rounds_missed_, 0);
  fruitless_rounds_ = 0;
}

/// A round may fail for a passing reason, such as a transfer that is still in flight.
void Replayer::miss_round() {
  constexpr int kMostFruitless = 8;
  if (++fruitless_rounds_ == kMostFruitless) watch_rounds(false);
}

void Replayer::wake_after_rounds() {
  std::ranges::copy(rounds_->runners(), std::back_inserter(ready_));
  if (!rounds_->runners().empty()) return;
  for (const Core* cpe : together_.back().team.cores) ready_.push_back(cpe->index());
}

void Replayer::give_up(Meeting& meeting) {
  if (meeting.stop == Stop::kAtLoop) {
    for (Core* cpe : meeting.waiting) cpe->enter_loop(Entry::kPlain);
    library_->find(meeting.loop)->miss();
    library_->review(meeting.loop);
  } else if (is_round(meeting, meeting.stop, meeting.loop)) {
    for (int& missed : rounds_missed_) ++missed;
    for (const Core* cpe : meeting.waiting) --rounds_missed_[cpe->index()];
    miss_round();
  } else if (meeting.stop == Stop::kLoopTurn) {
    meeting.recorder.stop_studying(meeting.loop);
  } else if (meeting.stop == Stop::kBlockTurn) {
    meeting.recorder.stop_studying_blocks();
  } else {
    meeting.recorder.abandon();
    set_recording(meeting, false);
    library_->review(meeting.loop);
  }
}

void Replayer::dismiss(Meeting& meeting) {
  for (const Core* cpe : meeting.waiting) ready_.push_back(cpe->index());
  waiting_ -= static_cast<int>(meeting.waiting.size());
  meeting.waiting.clear();
}

void Replayer::set_recording(Meeting& meeting, bool on) {
  for (const Core* cpe : meeting.team.cores) recording_[cpe->index()] = on ? &meeting : nullptr;
}

Cycles Replayer::quiet_until() const {
  Cycles quiet = kNever;
  if (waiting_ == 0) return quiet;
  for (const Meeting& meeting : together_) {
    for (const Core* cpe : meeting.waiting)
      quiet = std::min({quiet, cpe->quiet_until(0), cpe->quiet_until(1)});
  }
  return quiet;
}

Cycles Replayer::earliest() const {
  Cycles time = kNever;
  if (waiting_ == 0) return time;
  for (const Meeting& meeting : together_) {
    for (const Core* cpe : meeting.waiting) time = std::min(time, cpe->elapsed());
  }
  return time;
}

bool Replayer::release_all() {
  if (runs_stand_ins()) {
    rounds_->abandon();
    watch_rounds(false);
    wake_after_rounds();
    return true;
  }
  if (waiting_ == 0) return false;
  for (Meeting& meeting : together_) {
    if (meeting.waiting.empty()) continue;
    give_up(meeting);
    dismiss(meeting);
  }
  return true;
}

}  // namespace swsim::cores
