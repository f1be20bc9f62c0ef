#pragma once

#include <vector>

#include "models/memory/blocking.h"
#include "models/memory/dram.h"

namespace swsim {

/// A core group's memory controller. To use another DRAM model, derive from this and name a factory in
/// Replacements. A payload lies within one transaction, has the controller's own address, and carries no real
/// data. b_transport may add to the delay or call wait(); while it waits, other threads call it too.
class MemoryController : public sc_core::sc_module, public BlockingTarget {
 public:
  tlm::tlm_target_socket<> socket{"socket"};

  explicit MemoryController(const sc_core::sc_module_name& name) : sc_module(name) { socket.bind(*this); }

  /// Before each launch, which starts at `now`. Everything is counted from here.
  virtual void reset(Ticks now) = 0;
  virtual DramStatistics statistics() const = 0;
  /// Statistics that this kind of controller has registered for itself.
  virtual MemoryCounts counts() const { return {}; }
  /// Whether this write reads its transaction first, which a memory trace then shows.
  virtual bool merges(Address /*address*/, Bytes /*size*/) const { return false; }
};

/// A controller's own counts, and its DramStatistics under their registered names.
MemoryCounts all_counts(const MemoryController& controller, const Clock& clock);

/// The stock one. With other parameters it is DDR4 or HBM2 too.
class Ddr3Controller final : public MemoryController {
 public:
  Ddr3Controller(const sc_core::sc_module_name& name, const Config& config);

  void b_transport(tlm::tlm_generic_payload& payload, sc_core::sc_time& delay) override;
  /// What b_transport does with a valid payload. Returns when it answers.
  Ticks serve(bool write, Address address, Bytes size, Ticks arrival);
  /// The same for each in turn, whose time becomes that of its answer.
  void serve(std::span<Transaction> transactions);
  void reset(Ticks now) override;
  DramStatistics statistics() const override;
  MemoryCounts counts() const override;
  bool merges(Address address, Bytes size) const override { return channels_[0].merges(address, size); }

 private:
  Bytes transaction_;
  Bytes stripe_;
  std::vector<Dram> channels_;
};

}  // namespace swsim
