// A CPE's local data memory.
#pragma once

#include <cmath>
#include <systemc>

#include "models/cpe/core.h"

namespace swsim {

/// What a CPE sees of its LDM.
class LdmInterface : public virtual sc_core::sc_interface {
 public:
  /// The bytes. The CPE keeps their address from elaboration on, and works on them directly.
  virtual cores::LdmStore& store() = 0;
  /// The cycles by which a load or a store is held up, if it could issue at `time`.
  virtual Cycles delay(Bytes address, Bytes size, bool write, Cycles time) = 0;
  /// The cycles that the pipeline has lost to one DMA transfer.
  virtual Cycles conflicts(const cores::LdmOverlap& overlap) = 0;
};

/// It has one port, and DMA goes first. To replace it, derive from it and override `delay` or `conflicts`.
class Ldm : public sc_core::sc_module, public LdmInterface {
 public:
  Ldm(const sc_core::sc_module_name& name, const Config& config)
      : sc_module(name), store_(config.cpe.ldm), port_bytes_(config.cpe.ldm_port) {}

  cores::LdmStore& store() final { return store_; }
  Cycles delay(Bytes, Bytes, bool, Cycles) override { return 0; }
  Cycles conflicts(const cores::LdmOverlap& overlap) override {
    return std::llround(overlap.bytes / static_cast<double>(port_bytes_) * overlap.density);
  }

  /// Before each launch.
  virtual void reset() {}
  /// Whether `delay` is always 0, so that it need not be called. A derived class must say so itself;
  /// otherwise `fast` mode replays no region.
  virtual bool can_replay() const { return typeid(*this) == typeid(Ldm); }

 private:
  cores::LdmStore store_;
  Bytes port_bytes_;
};

}  // namespace swsim
