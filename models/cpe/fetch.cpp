#include "models/cpe/fetch.h"

#include <algorithm>

namespace swsim::cores {

void InstructionCache::reset(Bytes code, bool warm) {
  lines_ = ceil_div(code, line_);
  resident_.assign(lines_ / 64 + 1, 0);
  for (std::int64_t line = std::max<std::int64_t>(lines_ - sets_, 0); warm && line < lines_; ++line)
    fill(line);
}

void InstructionCache::fill(std::int64_t line) {
  for (std::int64_t rival = line % sets_; rival < lines_; rival += sets_)
    resident_[rival >> 6] &= ~(std::uint64_t{1} << (rival & 63));
  resident_[line >> 6] |= std::uint64_t{1} << (line & 63);
}

void SharedInstructionCache::reset(Bytes code, bool warm) {
  tags_.reset(code, warm);
  arrivals_.assign(ceil_div(code, config_.line), 0);
}

SharedInstructionCache::Answer SharedInstructionCache::fetch(std::int64_t line, Cycles time) {
  const bool missed = !tags_.holds(line);
  if (missed) fill(line, time + config_.memory_latency);
  return {std::max(time + config_.shared_latency, arrivals_[line]), missed};
}

}  // namespace swsim::cores
