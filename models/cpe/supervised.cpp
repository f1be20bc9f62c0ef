// What a core does only for a job that has a Supervisor.
#include <algorithm>

#include "models/cpe/core.h"

namespace swsim::cores {

void Core::load(Job& job) {
  job_ = &job;
  state_.pc = &job.code.ops.back();
  cache_.reset(job.code.bytes(), false);
  ldm_->reset(job.kernel->ldm_bytes, true);
}

void Core::rest() {
  state_.pc = &job_->code.ops.back();
  state_.pipeline = {};
  state_.counters = received_ = {};
  job_->code.count_before(state_.pc, state_.counters, -1);
  last_reply_ = 0;
}

void Core::go_to(const Op& target) {
  job_->code.count_before(state_.pc, state_.counters);
  job_->code.count_before(&target, state_.counters, -1);
  state_.pc = &target;
  if (!cache_.holds(line_of(&target))) errand_ = Errand::kFetch;
}

const Op& Core::site(const Op& op) const {
  return job_->supervisor != nullptr ? job_->supervisor->site(*this, op) : op;
}

void Core::charge(const Op& op) {
  Profile::Entry& entry = job_->profile->entries[job_->code.index_of(&op)];
  entry.cycles += state_.pipeline.now - std::exchange(charged_.cycles, state_.pipeline.now);
  entry.active += state_.pipeline.active - std::exchange(charged_.active, state_.pipeline.active);
}

Stop Core::wait_for_chip() {
  wake_time_ = elapsed();
  return Stop::kClock;
}

Stop Core::visit(const Op& hook) {
  if (!job_->supervisor->visit(*this, hook, elapsed() <= chip_time_)) return wait_for_chip();
  retire();
  return Stop::kNot;
}

/// The bytes of a transfer move when its time becomes known, so the core, which runs ahead, must not touch
/// them before that.
bool Core::meet_transfers(const Op& op, Bytes begin, Bytes end, bool write) {
  const Cycles time = state_.pipeline.earliest_p1(operands_ready(op));
  for (std::size_t at = 0; at < ldm_->transfers().size();) {
    const Transfer& transfer = ldm_->transfers()[at];
    const bool clashes = transfer.clashes(begin, end, write, time);
    if (clashes && transfer.done == kNever) return false;
    if (clashes && transfer.done <= time) {
      see_reply(&transfer);
      continue;
    }
    if (clashes)
      job_->supervisor->warn(*this, site(op), [&] { return describe_clash(transfer, begin, end, write); });
    ++at;
  }
  return true;
}

Stop Core::meet_transfers(const Op& op) {
  if (!meet_transfers(op, piece_.address, piece_.address + piece_.bytes, op.writes_memory()))
    return Stop::kReply;
  errand_ = Errand::kNone;
  transfers_met_ = true;
  return Stop::kNot;
}

bool Core::notice_write(Cycles time) {
  const auto same = [](const Watched& word) { return read_element(word.stored, word.bytes) == word.value; };
  if (std::ranges::all_of(watched_, same)) return false;
  watched_.clear();
  stall(Counters::kMemoryStall, time);
  return true;
}

}  // namespace swsim::cores
