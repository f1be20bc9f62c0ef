// A computing processing element: a core, its LDM, and ports to the rest of its core group.
#pragma once

#include <memory>
#include <systemc>

#include "models/config/factory.h"
#include "models/cpe/ldm.h"
#include "models/mesh/register_bus.h"

namespace swsim {

/// What the MPE sees of a CPE.
class LaunchInterface : public virtual sc_core::sc_interface {
 public:
  virtual void launch(cores::Job& job, Cycles time) = 0;
};

/// What a CPE sees of the MPE.
class JoinInterface : public virtual sc_core::sc_interface {
 public:
  /// The CPE and its last request end at `time`.
  virtual void finished(Cycles time) = 0;
};

/// What a CPE sees of its core group.
class GroupInterface : public virtual sc_core::sc_interface {
 public:
  /// The group is to call Cpe::run from `time` on.
  virtual void schedule(int cpe, Cycles time) = 0;
  virtual void request(const DmaRequest& request, const cores::Transfer& transfer) = 0;
  virtual void access(const DirectAccess& access) = 0;
  virtual cores::SharedInstructionCache& shared_cache() = 0;
  /// The CPE is at the start or the end of a long stall.
  virtual void sample(const cores::Core& core) = 0;
};

/// It needs no process: its core group calls `run`. To replace it, derive from it and override `launch` or
/// `run`, or give this class a configuration of its own.
class Cpe : public sc_core::sc_module, public LaunchInterface, private cores::CorePort {
 public:
  sc_core::sc_port<BusInterface> row_bus{"row_bus"};
  sc_core::sc_port<BusInterface> column_bus{"column_bus"};
  sc_core::sc_port<LdmInterface> ldm_port{"ldm_port"};
  sc_core::sc_port<GroupInterface> group{"group"};
  sc_core::sc_port<JoinInterface> mpe{"mpe"};

  Cpe(const sc_core::sc_module_name& name, const Config& config);
  /// CPEs that share one configuration take less of the host's cache.
  Cpe(const sc_core::sc_module_name& name, std::shared_ptr<const Config> config);
  /// Gives it its place and its LDM.
  void place(cores::Core::Position position, const Factory<Ldm>& make_ldm);

  void launch(cores::Job& job, Cycles time) override;
  /// Runs as far as it can, and tells the MPE if that is the end. Every reply up to `chip_time` is known.
  virtual cores::Stop run(Cycles chip_time);

  /// Whether its core's state is all that its timing depends on. A derived class must say so itself;
  /// otherwise `fast` mode replays no region.
  virtual bool can_replay() const { return typeid(*this) == typeid(Cpe); }

  cores::Core& core() { return core_; }
  const Ldm& ldm() const { return *ldm_; }

 protected:
  void end_of_elaboration() override;

 private:
  std::optional<Completion> access(const DirectAccess& access) override;
  void request(const DmaRequest& request, const cores::Transfer& transfer) override;
  void enter_barrier(Bus bus, Cycles time, std::uint64_t mask) override;
  Cycles ldm_delay(Bytes address, Bytes size, bool write, Cycles time) override;
  Cycles ldm_conflicts(const cores::LdmOverlap& overlap) override;
  void sample() override;

  // What the ports lead to, beside the core in the host's memory.
  std::array<BusInterface*, 2> buses_{};
  LdmInterface* ldm_interface_ = nullptr;
  GroupInterface* group_ = nullptr;
  std::shared_ptr<const Config> config_;
  cores::Core core_;
  std::unique_ptr<Ldm> ldm_;
};

}  // namespace swsim
