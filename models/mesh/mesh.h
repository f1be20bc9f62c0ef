#pragma once

#include <memory>
#include <vector>

#include "models/config/factory.h"
#include "models/mesh/register_bus.h"

namespace swsim::cores {

/// The row and column buses of one core group.
class Mesh {
 public:
  /// Makes them inside the module that is under construction.
  Mesh(const Config& config, RunQueue& queue, const Factory<RegisterBus>& make_row,
       const Factory<RegisterBus>& make_column);

  void reset(bool moves_data);

  /// The bus of row or column `index`.
  RegisterBus& bus(Bus kind, int index) { return *buses_[kind == Bus::kRow ? index : rows_ + index]; }
  const std::vector<std::unique_ptr<RegisterBus>>& buses() const { return buses_; }

  /// Moves every item whose turn on its bus is certain.
  void advance() {
    for (const auto& bus : buses_) bus->advance(quiet_until_);
  }

  /// The earliest put whose turn is not certain yet, or kNever.
  Cycles undecided() const;
  /// Declares that no CPE will put anything more up to and including `time`, and advances.
  void decide(Cycles time);

 private:
  int rows_;
  std::vector<std::unique_ptr<RegisterBus>> buses_;
  Cycles quiet_until_ = 0;
};

}  // namespace swsim::cores
