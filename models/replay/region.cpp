#include "models/replay/region.h"

#include <bit>

namespace swsim::cores {
namespace {

Region::Scope scope_of(const Op* loop) {
  std::array<bool, 2> used{};
  for (const Op* op = loop; op != loop + loop->jump; ++op) {
    if (op->is_instruction() && instruction_info(op->opcode).uses_bus()) used[op->bus] = true;
  }
  if (used[0]) return used[1] ? Region::Scope::kGroup : Region::Scope::kRow;
  return used[1] ? Region::Scope::kColumn : Region::Scope::kCpe;
}

/// With its address, since a recording says which lines of the cache it needs.
std::string code_of(const Op* loop) {
  std::vector<std::int64_t> fields = {loop->number};
  for (const Op* op = loop; op <= loop + loop->jump; ++op) {
    const std::array<std::uint8_t, 8> small = {static_cast<std::uint8_t>(op->action),
                                               op->d,
                                               op->a,
                                               op->b,
                                               op->c,
                                               op->leave_p1,
                                               static_cast<std::uint8_t>(op->space),
                                               static_cast<std::uint8_t>(op->steady << 1 | op->format1)};
    fields.insert(fields.end(),
                  {std::bit_cast<std::int64_t>(small), static_cast<std::int64_t>(op->opcode) << 8 | op->size,
                   op->branches() ? op->jump : op->detail, op->imm});
  }
  return {reinterpret_cast<const char*>(fields.data()), fields.size() * sizeof fields[0]};
}

}  // namespace

bool Region::pays() const {
  constexpr std::int64_t kFewestInstructions = 48;
  constexpr std::int64_t kTrials = 16;
  // Each CPE of a core group may well need recordings of its own before any is used again.
  const std::int64_t patience = scope_ == Scope::kCpe ? 300 : 64;
  if (extrapolates_ || hits_ + misses_ < kTrials) return true;
  return most_instructions_ >= kFewestInstructions && (misses_ < patience || hits_ * 2 > misses_);
}

void Region::append_inputs(const Team& team, Team::Timing& key) const {
  for (const Core* core : team.cores) {
    for (std::uint64_t rest = inputs_; rest != 0; rest &= rest - 1)
      key.push_back(scalar_of(core->state().registers, std::countr_zero(rest)));
  }
}

const Recording* Region::find_alike(const Team& team) const {
  // Only a large team's run costs more than this search.
  constexpr std::size_t kMostSearched = 64;
  if (!team.whole_group || recordings_.size() > kMostSearched) return nullptr;
  Team::Timing inputs;
  append_inputs(team, inputs);
  for (const auto& [key, recordings] : recordings_) {
    if (!std::equal(inputs.rbegin(), inputs.rend(), key.rbegin())) continue;
    for (const Recording& recording : recordings) {
      if (recording.first_turn && recording.fits_warm(team)) return &recording;
    }
  }
  return nullptr;
}

bool Region::replay(const Team& team, const Op* loop, Cycles base, Team::Timing& entry) {
  const std::size_t timing_size = entry.size();
  append_inputs(team, entry);
  const auto found = recordings_.find(entry);
  entry.resize(timing_size);
  if (found == recordings_.end()) return false;
  for (const Recording& recording : found->second) {
    if (!recording.fits(team)) continue;
    recording.replay(team, loop, base);
    ++hits_;
    return true;
  }
  return false;
}

void Region::add(Team::Timing entry, const std::vector<Scalars>& scalars, std::uint64_t inputs,
                 Recording recording) {
  constexpr std::size_t kMostAlike = 64;
  inputs &= ~(std::uint64_t{1} << kZero);
  if ((inputs & ~inputs_) != 0) {
    forget();  // their keys lack the new inputs
    inputs_ |= inputs;
  }
  for (const Scalars& member : scalars) {
    for (std::uint64_t rest = inputs_; rest != 0; rest &= rest - 1)
      entry.push_back(member[std::countr_zero(rest)]);
  }
  most_instructions_ = std::max(most_instructions_, recording.instructions);
  bytes_ += recording.bytes() + static_cast<Bytes>(entry.size() * sizeof(Cycles));
  std::vector<Recording>& alike = recordings_[std::move(entry)];
  if (alike.size() == kMostAlike) alike.erase(alike.begin());
  alike.push_back(std::move(recording));
}

void Region::forget() {
  recordings_.clear();
  bytes_ = 0;
}

void RegionLibrary::start(Job& job, Bytes icache) {
  job_ = &job;
  at_.assign(job.code.ops.size(), nullptr);
  for (std::size_t at = 0; at < job.code.ops.size(); ++at) {
    const Op* loop = &job.code.ops[at];
    if (loop->action != Action::kLoop || touches_main_memory(loop) || is_opaque(loop) ||
        (loop[loop->jump].number - loop->number) * Bytes{kInstructionBytes} > icache)
      continue;
    at_[at] = &regions_.try_emplace(code_of(loop), scope_of(loop)).first->second;
    job.stops_at[at] = at_[at]->pays() ? 1 : 0;
  }
}

Region* RegionLibrary::find(const Op* loop) {
  return at_[loop - job_->code.ops.data()];
}

void RegionLibrary::review(const Op* loop) {
  constexpr Bytes kMostBytes = Bytes{20} << 20;
  constexpr std::int64_t kReviewsPerCount = 64;
  Region& region = *find(loop);
  if (!region.pays()) {
    job_->stops_at[loop - job_->code.ops.data()] = 0;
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
  return std::any_of(loop, loop + loop->jump, [](const Op& op) {
    return op.action == Action::kDma || op.action == Action::kPoll || op.action == Action::kFetchAndAdd ||
           op.space == Space::kMemory;
  });
}

bool is_opaque(const Op* loop) {
  return std::any_of(loop, loop + loop->jump, [](const Op& op) {
    return op.opcode == Opcode::bsr || op.action == Action::kIndirectJump ||
           op.action == Action::kReadControl;
  });
}

}  // namespace swsim::cores
