#include "models/mpe/mpe.h"

#include <set>

namespace swsim::cores {
namespace {

/// One vector can span this many of the shortest lines.
constexpr int kMostLinesOfAnAccess = 9;

}  // namespace

Mpe::Mpe(const sc_core::sc_module_name& name, const Config& config, int group, Join& join)
    : sc_module(name),
      config_(config),
      group_(group),
      join_(join),
      time_(config),
      stack_(config.cpe.ldm),
      core_(config, *this),
      l1_(config.mpe.l1, config.mpe.line),
      l2_(config.mpe.l2, config.mpe.line),
      fills_(config.mpe.misses + kMostLinesOfAnAccess) {
  core_.place({.group = group});
  core_.connect({&stack_});
  SC_HAS_PROCESS(Mpe);
  SC_METHOD(activate);
  sensitive << wake_;
  dont_initialize();
}

void Mpe::spawn(Job& job, Cycles time, int first, int count) {
  cpes_running_ += count;
  end_ = spawned(time);
  for (int cpe = first; cpe < first + count; ++cpe) cpes[cpe]->launch(job, spawned(time));
}

void Mpe::finished(Cycles time) {
  end_ = std::max(end_, time);
  if (--cpes_running_ == 0) join_.arrive(end_ + config_.mpe.join);
}

void Mpe::start(Job& job, Cycles time) {
  core_.start(job, time);
  running_ = true;
  stop_ = Stop::kClock;
  fills_started_ = 0;
  end_ = time;
  wake_.notify(time_.until(time));
}

void Mpe::activate() {
  if (running_) join_.guard([this] { run(); });
}

void Mpe::run() {
  if (stop_ == Stop::kAccess) {
    const Cycles filled = awaited_fills();
    if (filled == kNever) return;
    core_.finish_access(filled);
  }
  if (stop_ != Stop::kFinished) {
    stop_ = core_.run(time_.now());
    if (stop_ == Stop::kFinished) flush();
  }
  if (stop_ == Stop::kFinished && unanswered_ == 0) {
    running_ = false;
    join_.arrive(std::max(end_, core_.elapsed()));
  }
}

void Mpe::flush() {
  std::set<std::int64_t> dirty;
  for (Cache* cache : {&l1_, &l2_}) {
    for (const std::int64_t line : cache->flush()) dirty.insert(line);
  }
  for (const std::int64_t line : dirty) transfer(line, true, core_.elapsed(), 0);
}

std::optional<CorePort::Completion> Mpe::access(const DirectAccess& access) {
  first_fill_of_access_ = fills_started_;
  Cycles latency = 0;
  const Bytes size = config_.mpe.line;
  for (std::int64_t line = access.address / size; line * size < access.address + access.size; ++line) {
    latency = std::max(latency, fetch(line, access.write, access.time));
  }
  if (fills_started_ == first_fill_of_access_) return Completion{access.time, access.time + latency};
  awaits_data_ = !access.write;
  const Cycles filled = awaited_fills();
  if (filled == kNever) return std::nullopt;
  return Completion{filled, filled};
}

Cycles Mpe::awaited_fills() const {
  Cycles last = 0;
  for (std::int64_t fill = first_fill_of_access_; fill < fills_started_; ++fill) {
    // There must be room for the next fill.
    const std::int64_t oldest = fill + 1 - config_.mpe.misses;
    if (oldest >= 0) last = std::max(last, fills_[oldest % fills_.size()]);
    if (awaits_data_) last = std::max(last, fills_[fill % fills_.size()]);
  }
  return last;
}

Cycles Mpe::fetch(std::int64_t line, bool write, Cycles time) {
  if (l1_.touch(line, write)) return config_.mpe.l1.latency;
  const bool in_l2 = l2_.touch(line, false);
  if (!in_l2) {
    fills_[fills_started_ % fills_.size()] = kNever;
    transfer(line, false, time, fills_started_++);
    keep_in_l2(line, false, time);
  }
  const auto evicted = l1_.insert(line, write);
  if (evicted && !l2_.touch(*evicted, true)) keep_in_l2(*evicted, true, time);
  return in_l2 ? config_.mpe.l2.latency : 0;
}

void Mpe::keep_in_l2(std::int64_t line, bool dirty, Cycles time) {
  if (const auto evicted = l2_.insert(line, dirty)) transfer(*evicted, true, time, 0);
}

void Mpe::transfer(std::int64_t line, bool write, Cycles time, std::int64_t tag) {
  ++unanswered_;
  memory->submit(DirectAccess{.write = write,
                              .from_mpe = true,
                              .group = group_,
                              .time = time,
                              .address = line * config_.mpe.line,
                              .size = config_.mpe.line,
                              .tag = static_cast<std::uint64_t>(tag)});
}

void Mpe::access_done(const DirectAccess& access, Cycles time) {
  --unanswered_;
  end_ = std::max(end_, time);
  if (!access.write) fills_[access.tag % fills_.size()] = time;
  const bool can_go_on = stop_ == Stop::kAccess ? awaited_fills() != kNever : unanswered_ == 0;
  if (can_go_on) wake_.notify(time_.until(time));
}

}  // namespace swsim::cores
