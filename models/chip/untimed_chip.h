// Moves a program's data without time. The cores are those of the chip, but nothing stands between them: a
// put is in its receivers' FIFOs at once, and a request is answered as it is made.
#pragma once

#include <memory>
#include <vector>

#include "models/cpe/core.h"

namespace swsim::cores {

class UntimedChip {
 public:
  explicit UntimedChip(const Config& config);
  ~UntimedChip();

  /// Runs a job that moves data and is `untimed` on the CPEs of the first `groups`. Throws SimulationFault.
  void run(Job& job, int groups);

 private:
  class Group;
  int lanes_;
  std::vector<std::unique_ptr<Group>> groups_;
};

}  // namespace swsim::cores
