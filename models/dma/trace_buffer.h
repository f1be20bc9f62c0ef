#pragma once

#include <vector>

#include "models/dma/requests.h"

namespace swsim {

/// Puts a memory trace in order of time. Engines send a turn's transactions at once, so theirs overlap.
class TraceBuffer {
 public:
  explicit TraceBuffer(MemoryTrace sink) : sink_(std::move(sink)) {}

  /// No later transaction has a cycle before `settled`.
  void add(const DramTransaction& transaction, Cycles settled);
  void flush();

 private:
  static constexpr std::size_t kBatch = 8192;

  void pass_on(Cycles before);

  MemoryTrace sink_;
  std::vector<DramTransaction> held_;
  std::size_t limit_ = kBatch;
};

}  // namespace swsim
