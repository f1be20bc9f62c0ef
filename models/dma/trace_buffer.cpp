#include "models/dma/trace_buffer.h"

#include <algorithm>
#include <limits>

namespace swsim {

void TraceBuffer::add(const DramTransaction& transaction, Cycles settled) {
  held_.push_back(transaction);
  if (held_.size() >= limit_) pass_on(settled);
}

void TraceBuffer::flush() {
  pass_on(std::numeric_limits<Cycles>::max());
}

void TraceBuffer::pass_on(Cycles before) {
  std::stable_sort(held_.begin(), held_.end(),
                   [](const DramTransaction& a, const DramTransaction& b) { return a.cycle < b.cycle; });
  const auto end = std::partition_point(held_.begin(), held_.end(),
                                        [&](const DramTransaction& held) { return held.cycle < before; });
  if (end != held_.begin()) sink_({held_.begin(), end});
  held_.erase(held_.begin(), end);
  limit_ = 2 * held_.size() + kBatch;
}

}  // namespace swsim
