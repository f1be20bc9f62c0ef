// The whole chip as a SystemC module, for use inside another model. Everyone else calls simulate().
#pragma once

#include <memory>
#include <systemc>

#include "models/chip/simulate.h"
#include "models/dma/memory_system.h"

namespace swsim {

/// Needs SystemC's default time resolution of 1 ps.
class Chip : public sc_core::sc_module {
 public:
  /// `make_controller` replaces the DDR3 controllers with another DRAM model.
  Chip(const sc_core::sc_module_name& name, const Config& config,
       const ControllerFactory& make_controller = {});
  Chip(const sc_core::sc_module_name& name, const Config& config, const Replacements& replacements);
  ~Chip() override;

  /// Call it from one SC_THREAD at a time. It returns when the program has ended, and SystemC's time has then
  /// moved on by its cycles. `fast` mode with data runs the program twice: for the time, then for the data.
  /// More than one job forks the process, so leave that to simulate(). Throws as simulate() does. A chip that
  /// has faulted runs nothing more.
  std::vector<LaunchResult> run(const Program& program, const SimulationOptions& options = {});

 private:
  class Parts;
  std::unique_ptr<Parts> parts_;
};

}  // namespace swsim
