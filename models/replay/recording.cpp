#include "models/replay/recording.h"

#include <algorithm>
#include <bit>

namespace swsim::cores {
namespace {

bool range_fits(const Recording::Range& range, std::int64_t base, const LdmStore& ldm) {
  const Bytes begin = wrapping_add(base, range.begin);
  const Bytes end = wrapping_add(base, range.end);
  if (begin < 0 || begin >= end || end > ldm.limit() ||
      ldm.clash(begin, end, range.written, kNever) != nullptr)
    return false;
  if (range.integers) return !ldm.expects_reply(begin, end);
  // A replay forgets the whole range, gaps and all.
  return !range.written || !ldm.may_be_written(begin, end) || !ldm.shadow.holds_given(begin, end);
}

bool effect_fits(const Recording& recording, const Recording::Effect& effect, const Core& core, bool fills) {
  const LdmStore& ldm = core.ldm();
  const Registers& registers = core.state().registers;
  for (const CodeLines& lines : effect.lines) {
    if (!fills && (lines.bits & ~core.cache().resident(lines.word)) != 0) return false;
  }
  for (const Recording::Base& base : effect.bases) {
    const std::int64_t value = registers[base.reg];
    if (!registers.knows(base.reg) || (value & base.alignment) != base.low_bits) return false;
    for (const Recording::Range& range : recording.ranges) {
      if (range.origin == base.reg && !range_fits(range, value, ldm)) return false;
    }
  }
  const auto lane_agrees = [&](const LaneValue& lane) {
    return registers.knows(lane.reg, lane.lane) && registers.vector(lane.reg)[lane.lane] == lane.value;
  };
  return std::ranges::all_of(effect.lanes_read, lane_agrees) &&
         std::ranges::all_of(effect.words_read,
                             [&](const Word& word) { return Word::at(ldm, word.address) == word; });
}

void replay_on_ldm(const Recording& recording, const Recording::Effect& effect, Core& core) {
  LdmStore& ldm = core.ldm();
  for (const Recording::Base& base : effect.bases) {
    const std::int64_t value = core.state().registers[base.reg];
    if (base.end == INT64_MIN) continue;
    ldm.touch(wrapping_add(value, base.end));
    for (const Recording::Range& range : recording.ranges) {
      if (range.origin == base.reg && range.written && !range.integers)
        ldm.shadow.forget(value + range.begin, std::min(value + range.end, ldm.touched()));
    }
  }
  if (recording.skipped_stores) ldm.shadow.forget_fresh();
  for (const Word& word : effect.words_written) {
    write_element(Stored::kI32, word.value, ldm.at(word.address));
    ldm.note_written(word.address);
    word.known ? ldm.shadow.learn_access(word.address, Shadow::kWordBytes)
               : ldm.shadow.forget_access(word.address, Shadow::kWordBytes);
  }
}

void replay_on_registers(const Recording::Effect& effect, const Op& loop, Registers& registers) {
  Scalars results;
  std::ranges::transform(effect.outputs, results.begin(), [&](const Recording::Output& output) {
    return output.known && registers.knows(output.origin)
               ? wrapping_add(registers[output.origin], output.offset)
               : kUnknown;
  });
  const Doubt doubt = doubt_from(loop);
  for (std::uint64_t rest = effect.overwritten; rest != 0; rest &= rest - 1)
    registers.doubts[std::countr_zero(rest)] = doubt;
  for (const LaneValue& lane : effect.lanes_written) {
    registers.vector(lane.reg)[lane.lane] = lane.value;
    registers.doubts[lane.reg] &= ~(Doubt{1} << lane.lane);
  }
  for (std::size_t at = 0; at < effect.outputs.size(); ++at) {
    const Reg reg = effect.outputs[at].reg;
    results[at] == kUnknown ? registers.forget(reg, doubt) : registers.set(reg, results[at]);
  }
}

template <class... Vectors>
std::size_t bytes_in(const Vectors&... vectors) {
  return (std::span(vectors).size_bytes() + ...);
}

}  // namespace

Recording::Effect::Effect(const Footprint& footprint, const Core& core)
    : overwritten(footprint.whole_outputs),
      lanes_read(footprint.lanes_read),
      words_read(footprint.words_read),
      words_written(footprint.words_written),
      lines(footprint.lines) {
  const Registers& registers = core.state().registers;
  for (Reg reg = 0; reg < kSinkRegister; ++reg) {
    const bool whole = (overwritten >> reg & 1) != 0;
    if (whole) Footprint::append_known_lanes(registers, reg, lanes_written);
    if ((footprint.outputs >> reg & 1) != 0 && (!whole || registers.knows(reg))) {
      const Reg origin = footprint.origins[reg];
      outputs.push_back(
          {wrapping_subtract(registers[reg], footprint.entry[origin]), reg, origin, registers.knows(reg)});
    }
    if (footprint.alignments[reg] != 0) {
      const auto alignment = static_cast<std::uint8_t>(footprint.alignments[reg]);
      bases.push_back(
          {reg, alignment, static_cast<std::uint8_t>(footprint.entry[reg] & alignment), footprint.ends[reg]});
    }
  }
  for (Word& word : words_written) word = Word::at(core.ldm(), word.address);
}

bool Recording::fits(const Team& team) const {
  if (missed && !team.owns_its_misses()) return false;
  for (std::size_t member = 0; member < team.cores.size(); ++member) {
    if (!effect_fits(*this, effects[member], *team.cores[member], missed)) return false;
  }
  return true;
}

bool Recording::fits_warm(const Team& team) const {
  return std::ranges::equal(effects, team.cores, [&](const Effect& effect, const Core* core) {
    return effect_fits(*this, effect, *core, false);
  });
}

void Recording::replay(const Team& team, const Op* loop, Cycles base) const {
  for (std::size_t member = 0; member < team.cores.size(); ++member) {
    const Effect& effect = effects[member];
    Core& core = *team.cores[member];
    CoreState& state = core.state();
    state.pc = loop + loop->jump + 1;
    for (const CodeLines& lines : effect.lines) core.cache().fill(lines.word, lines.bits);
    replay_on_ldm(*this, effect, core);
    replay_on_registers(effect, *loop, state.registers);
  }
  team.add(counts);
  for (const auto& [line, arrival] : shared_fills) team.cores[0]->shared_cache().fill(line, base + arrival);
  team.restore(base + cycles, exit);
}

Bytes Recording::bytes() const {
  std::size_t total = sizeof *this + bytes_in(exit, counts, ranges, effects);
  if (first_turn) total += bytes_in(first_turn->timing, first_turn->counts);
  for (const Effect& effect : effects) {
    total += bytes_in(effect.outputs, effect.lanes_written, effect.lanes_read, effect.bases,
                      effect.words_read, effect.words_written, effect.lines);
  }
  return static_cast<Bytes>(total);
}

}  // namespace swsim::cores
