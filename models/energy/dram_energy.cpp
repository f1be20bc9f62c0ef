#include "models/energy/dram_energy.h"

namespace swsim {

DramEnergy device_energy(const DramPower& device, const DramTimings& timing, const DramActivity& activity) {
  const double volts = device.voltage;
  return {.activate = volts * (device.idd0 - device.idd3n) * timing.ras * activity.rows,
          .precharge = volts * (device.idd0 - device.idd2n) * timing.rp * activity.rows,
          .read = volts * (device.idd4r - device.idd3n) * activity.reading,
          .write = volts * (device.idd4w - device.idd3n) * activity.writing,
          .refresh = volts * (device.idd5 - device.idd3n) * timing.rfc * activity.refreshes,
          .open = volts * device.idd3n * activity.open,
          .closed = volts * device.idd2n * activity.closed};
}

}  // namespace swsim
