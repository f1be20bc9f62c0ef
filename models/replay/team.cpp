#include "models/replay/team.h"

namespace swsim::cores {

void append_counts(int member, const CoreCounts& added, std::vector<Count>& counts) {
  for (int slot = 0; slot < kMostStatistics; ++slot) {
    if (added.values[slot] != 0) counts.push_back({member, slot, added.values[slot]});
  }
}

std::size_t Team::Hash::operator()(const Timing& timing) const {
  std::size_t hash = 0;
  for (const Cycles value : timing) hash = hash * 1000003 + value;
  return hash;
}

/// A time that is over when the next instruction can issue has no effect, so it is saved as that cycle.
void save_core(const Core& cpe, Cycles base, Team::Timing& timing) {
  const CoreState& core = cpe.state();
  const int registers = cpe.job().code.registers();
  const Pipeline& pipeline = core.pipeline;
  const Cycles now = pipeline.now;
  const Cycles next = std::max(now, std::min(pipeline.p0, pipeline.p1));
  timing.push_back(now - base);
  timing.push_back(std::max(pipeline.p0, now) - now);
  timing.push_back(std::max(pipeline.p1, now) - now);
  timing.push_back(std::max(core.divider, next) - now);
  const auto first = core.ready.begin();
  const auto end = first + registers;
  const auto is_pending = [next](Cycles time) { return time > next; };
  for (auto ready = first; (ready = std::find_if(ready + 1, end, is_pending)) != end;)
    timing.push_back((*ready - now) * kDecodedRegisters + (ready - first));
  timing.push_back(0);
}

void restore_core(Core& cpe, Cycles base, const Cycles*& timing) {
  CoreState& core = cpe.state();
  const Cycles now = base + *timing++;
  core.pipeline.now = now;
  core.pipeline.p0 = now + *timing++;
  core.pipeline.p1 = now + *timing++;
  core.divider = now + *timing++;
  // Time only moves on, so what the other registers wait for is over.
  for (; *timing != 0; ++timing) core.ready[*timing % kDecodedRegisters] = now + *timing / kDecodedRegisters;
  ++timing;
}

bool Team::drained() const {
  return std::all_of(buses.begin(), buses.end(), [](const RegisterBus* bus) { return bus->drained(); });
}

void Team::save_counts(std::vector<CoreCounts>& counts) const {
  counts.clear();
  counts.reserve(cores.size() + buses.size());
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

void Team::add(std::span<const Count> added) const {
  for (auto count = added.begin(); count != added.end();) {
    const int member = count->member;
    for (auto& values = counts(member).values; count != added.end() && count->member == member; ++count)
      values[count->slot] += count->amount;
  }
}

Cycles Team::earliest() const {
  Cycles time = kNever;
  for (const Core* cpe : cores) time = std::min(time, cpe->state().pipeline.now);
  return time;
}

Cycles Team::save(Timing& timing) const {
  const Cycles base = earliest();
  timing.clear();
  for (const Core* cpe : cores) save_core(*cpe, base, timing);
  for (const RegisterBus* bus : buses) bus->save(base, timing);
  return base;
}

void Team::restore(Cycles base, const Timing& timing) const {
  const Cycles* next = timing.data();
  for (Core* cpe : cores) restore_core(*cpe, base, next);
  for (RegisterBus* bus : buses) bus->restore(base, next);
}

}  // namespace swsim::cores
