#include "models/replay/region.h"

#include <bit>

#include "models/trace/opcodes.h"

namespace swsim::cores {
namespace {

bool fits(const Recording::Range& range, std::int64_t base, const Ldm& ldm) {
  const Bytes begin = wrapping_add(base, range.begin);
  const Bytes end = wrapping_add(base, range.end);
  return begin >= 0 && begin < end && end <= ldm.limit() &&
         ldm.clash(begin, end, range.written, kNever) == nullptr &&
         !(range.integers && ldm.expects_reply(begin, end));
}

/// Whether the CPE would read the same integers, and neither fault nor meet a reply.
bool fits(const Recording& recording, const Recording::Effect& effect, Cpe& cpe) {
  const Ldm& ldm = cpe.ldm();
  for (const Recording::Base& base : effect.bases) {
    const std::int64_t value = cpe.state().integers[base.reg];
    if ((value & base.alignment) != base.low_bits) return false;
    for (const Recording::Range& range : recording.ranges) {
      if (range.origin == base.reg && !fits(range, value, ldm)) return false;
    }
  }
  return std::all_of(effect.words_read.begin(), effect.words_read.end(),
                     [&](const Word& word) { return ldm.read<std::uint32_t>(word.address) == word.value; });
}

bool fits(const Recording& recording, const Team& team) {
  for (std::size_t member = 0; member < team.cpes.size(); ++member) {
    if (!fits(recording, recording.effects[member], *team.cpes[member])) return false;
  }
  return true;
}

void apply_effect(const Recording::Effect& effect, const Op* loop, Cpe& cpe) {
  CoreState& core = cpe.state();
  core.pc = loop + loop->jump + 1;
  core.counters.add(effect.counters);
  const Integers entry = core.integers;
  for (const Recording::Output& output : effect.outputs) {
    core.integers[output.reg] = wrapping_add(entry[output.origin], output.offset);
  }
  for (const Word& word : effect.words_written) cpe.ldm().write_integer(word.address, word.value);
}

Bytes bytes_of(const Recording& recording) {
  std::size_t bytes = sizeof recording + recording.exit.size() * sizeof(Cycles);
  bytes += recording.ranges.size() * sizeof(Recording::Range);
  for (const Recording::Effect& effect : recording.effects) {
    bytes += sizeof effect + effect.outputs.size() * sizeof(Recording::Output) +
             (effect.words_read.size() + effect.words_written.size()) * sizeof(Word);
  }
  return static_cast<Bytes>(bytes);
}

Region::Scope scope_of(const Op* loop) {
  std::array<bool, 2> used{};
  for (const Op* op = loop; op != loop + loop->jump; ++op) {
    if (uses_bus(op->opcode)) used[op->bus] = true;
  }
  if (used[0]) return used[1] ? Region::Scope::kGroup : Region::Scope::kRow;
  return used[1] ? Region::Scope::kColumn : Region::Scope::kCpe;
}

std::string code_of(const Op* loop) {
  std::string code;
  for (const Op* op = loop; op <= loop + loop->jump; ++op) {
    const std::int64_t value = op->action == Action::kBranch ? op->jump : op->imm;
    const std::uint8_t fields[] = {static_cast<std::uint8_t>(op->opcode), op->d,   op->a,     op->b, op->c,
                                   static_cast<std::uint8_t>(op->type),   op->bus, op->steady};
    code.append(reinterpret_cast<const char*>(fields), sizeof fields);
    code.append(reinterpret_cast<const char*>(&value), sizeof value);
  }
  return code;
}

}  // namespace

std::size_t Region::Hash::operator()(const Team::Timing& key) const {
  return std::hash<std::string_view>()(
      {reinterpret_cast<const char*>(key.data()), key.size() * sizeof(Cycles)});
}

bool Region::pays() const {
  constexpr std::int64_t kFewestInstructions = 48;
  constexpr std::int64_t kTrials = 16;
  // Each CPE of a core group may well need recordings of its own before any is used again.
  const std::int64_t patience = scope_ == Scope::kCpe ? 300 : 64;
  if (extrapolates_ || hits_ + misses_ < kTrials) return true;
  return most_instructions_ >= kFewestInstructions && (misses_ < patience || hits_ * 2 > misses_);
}

void Region::append_inputs(const Integers& integers, Team::Timing& key) const {
  for (std::uint64_t rest = inputs_; rest != 0; rest &= rest - 1)
    key.push_back(integers[std::countr_zero(rest)]);
}

bool Region::replay(const Team& team, const Op* loop, Cycles base, Team::Timing& entry) {
  const std::size_t timing_size = entry.size();
  for (const Cpe* cpe : team.cpes) append_inputs(cpe->state().integers, entry);
  const auto found = recordings_.find(entry);
  entry.resize(timing_size);
  if (found == recordings_.end()) return false;
  for (const Recording& recording : found->second) {
    if (!fits(recording, team)) continue;
    for (std::size_t member = 0; member < team.cpes.size(); ++member) {
      apply_effect(recording.effects[member], loop, *team.cpes[member]);
    }
    team.restore(base + recording.cycles, recording.exit);
    ++hits_;
    return true;
  }
  return false;
}

void Region::add(Team::Timing entry, const std::vector<Integers>& integers, std::uint64_t inputs,
                 Recording recording) {
  constexpr std::size_t kMostAlike = 64;
  inputs &= ~(std::uint64_t{1} << kZero);
  if ((inputs & ~inputs_) != 0) {
    forget();  // their keys lack the new inputs
    inputs_ |= inputs;
  }
  for (const Integers& member : integers) append_inputs(member, entry);
  std::int64_t instructions = 0;
  for (const Recording::Effect& effect : recording.effects)
    instructions += effect.counters[Counters::kInstructions];
  most_instructions_ = std::max(most_instructions_, instructions);
  bytes_ += bytes_of(recording) + static_cast<Bytes>(entry.size() * sizeof(Cycles));
  std::vector<Recording>& alike = recordings_[std::move(entry)];
  if (alike.size() == kMostAlike) alike.erase(alike.begin());
  alike.push_back(std::move(recording));
}

void Region::forget() {
  recordings_.clear();
  bytes_ = 0;
}

void RegionLibrary::start(Job& job) {
  job_ = &job;
  at_.assign(job.ops.size(), nullptr);
  for (std::size_t at = 0; at < job.ops.size(); ++at) {
    const Op* loop = &job.ops[at];
    if (loop->action != Action::kLoop || touches_main_memory(loop)) continue;
    at_[at] = &regions_.try_emplace(code_of(loop), scope_of(loop)).first->second;
    job.stops_at[at] = at_[at]->pays() ? 1 : 0;
  }
}

Region* RegionLibrary::find(const Op* loop) {
  return at_[loop - job_->ops.data()];
}

void RegionLibrary::review(const Op* loop) {
  constexpr Bytes kMostBytes = Bytes{20} << 20;
  constexpr std::int64_t kReviewsPerCount = 64;
  Region& region = *find(loop);
  if (!region.pays()) {
    job_->stops_at[loop - job_->ops.data()] = 0;
    region.forget();
  }
  if (++reviews_ % kReviewsPerCount != 0) return;
  Bytes bytes = 0;
  for (const auto& entry : regions_) bytes += entry.second.bytes();
  if (bytes <= kMostBytes) return;
  for (auto& entry : regions_) entry.second.forget();
}

void RegionLibrary::note_extrapolation(const Op* loop) {
  find(loop)->note_extrapolation();
  job_->left_out_iterations = true;
}

bool touches_main_memory(const Op* loop) {
  return std::any_of(loop, loop + loop->jump,
                     [](const Op& op) { return is_dma(op.opcode) || is_direct_access(op.opcode); });
}

}  // namespace swsim::cores
