#pragma once

#include <vector>

#include "models/isa/instruction.h"
#include "models/mesh/register_bus.h"

namespace swsim::cores {

/// The row and column buses of one core group.
class Mesh {
 public:
  /// Adds a waiting CPE to `woken` when it can go on.
  Mesh(const Config& config, std::vector<int>& woken);

  void reset(bool moves_data);

  /// The bus of row or column `index`.
  RegisterBus& bus(Bus kind, int index) { return buses_[kind == Bus::kRow ? index : rows_ + index]; }
  std::vector<RegisterBus>& buses() { return buses_; }

  /// Moves every item whose turn on its bus is certain.
  void advance() {
    for (RegisterBus& bus : buses_) bus.advance(quiet_until_);
  }
  /// The earliest put whose turn is not certain yet, or kNever.
  Cycles undecided() const;
  /// Declares that no CPE will put anything more up to and including `time`, and advances.
  void decide(Cycles time);

 private:
  int rows_;
  std::vector<RegisterBus> buses_;
  Cycles quiet_until_ = 0;
};

}  // namespace swsim::cores
