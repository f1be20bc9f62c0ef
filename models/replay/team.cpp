#include "models/replay/team.h"

namespace swsim::cores {
namespace {

/// A time that is over when the next instruction can issue has no effect, so it is saved as that cycle.
void save_core(const CoreState& core, int registers, Cycles base, Team::Timing& timing) {
  const Pipeline& pipeline = core.pipeline;
  const Cycles now = pipeline.now;
  const Cycles next = std::max(now, std::min(pipeline.p0, pipeline.p1));
  timing.insert(timing.end(), {now - base, std::max(pipeline.p0, now) - now, std::max(pipeline.p1, now) - now,
                               std::max(core.divider, next) - now});
  for (int reg = 1; reg < registers; ++reg) {
    if (core.ready[reg] > next) timing.push_back((core.ready[reg] - now) * kDecodedRegisters + reg);
  }
  timing.push_back(0);
}

void restore_core(CoreState& core, Cycles base, const Cycles*& timing) {
  const Cycles now = base + *timing++;
  core.pipeline.now = now;
  core.pipeline.p0 = now + *timing++;
  core.pipeline.p1 = now + *timing++;
  core.divider = now + *timing++;
  core.ready.fill(0);
  for (; *timing != 0; ++timing) core.ready[*timing % kDecodedRegisters] = now + *timing / kDecodedRegisters;
  ++timing;
}

}  // namespace

bool Team::drained() const {
  return std::all_of(buses.begin(), buses.end(), [](const RegisterBus* bus) { return bus->drained(); });
}

void Team::save_counts(std::vector<CoreCounts>& counts) const {
  counts.clear();
  for (Core* core : cores) counts.push_back(core->own_counts());
  for (const RegisterBus* bus : buses) counts.push_back(bus->counts);
}

void Team::save_caches(const Op* loop, Cycles base, Timing& timing) const {
  const std::int64_t first = cores[0]->line_of(loop);
  const std::int64_t last = cores[0]->line_of(loop + loop->jump);
  for (std::int64_t line = first; line <= last; ++line) {
    const std::optional<Cycles> arrival = cores[0]->shared_cache().arrival(line);
    timing.push_back(arrival ? std::max<Cycles>(*arrival - base, 0) : -1);
  }
  for (std::int64_t word = first / 64; word <= last / 64; ++word) {
    const std::uint64_t lines = (word == first / 64 ? UINT64_MAX << first % 64 : UINT64_MAX) &
                                (word == last / 64 ? UINT64_MAX >> (63 - last % 64) : UINT64_MAX);
    for (const Core* core : cores)
      timing.push_back(static_cast<Cycles>(core->cache().resident(word) & lines));
  }
}

Cycles Team::save(Timing& timing) const {
  Cycles base = kNever;
  for (const Core* cpe : cores) base = std::min(base, cpe->state().pipeline.now);
  timing.clear();
  for (const Core* cpe : cores) save_core(cpe->state(), cpe->job().code.registers(), base, timing);
  for (const RegisterBus* bus : buses) bus->save(base, timing);
  return base;
}

void Team::restore(Cycles base, const Timing& timing) const {
  const Cycles* next = timing.data();
  for (Core* cpe : cores) restore_core(cpe->state(), base, next);
  for (RegisterBus* bus : buses) bus->restore(base, next);
}

}  // namespace swsim::cores
