// Micron's method, as DRAMPower 4.1 has it: each command draws its current over the background's.
#pragma once

#include "models/config/config.h"

namespace swsim {

/// What one device did. Times are in seconds.
struct DramActivity {
  double rows = 0;  ///< opened, and closed again
  double reading = 0;
  double writing = 0;
  double refreshes = 0;
  double open = 0;  ///< with a row open in any bank
  double closed = 0;
};

/// In joules, without the pins.
struct DramEnergy {
  double activate = 0;
  double precharge = 0;
  double read = 0;
  double write = 0;
  double refresh = 0;
  double open = 0;
  double closed = 0;

  double total() const { return activate + precharge + read + write + refresh + open + closed; }
};

DramEnergy device_energy(const DramPower& device, const DramTimings& timing, const DramActivity& activity);

}  // namespace swsim
