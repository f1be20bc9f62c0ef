// The CPEs of an athread program: their code, stacks and LDM heaps, and the chip that they are on.
#pragma once

#include <set>

#include "models/chip/hosted_chip.h"
#include "sim/athread/runtime/image.h"
#include "sim/athread/runtime/process_memory.h"
#include "sim/athread/session/session.h"

namespace swsim::athread {

class Cpes : public cores::Supervisor {
 public:
  using Warn = std::function<void(const std::string&)>;

  /// Throws InputError.
  Cpes(const swsim_linked& linked, const Config& config, const Submission& submission, Warn warn);

  const Config& config() const { return config_; }
  HostedChip& chip() { return chip_; }

  /// Calls a function on `count` CPEs of a group, and returns its name.
  const std::string& spawn(int group, int first, int count, Address function, Address argument, Cycles time,
                           std::int64_t timeline_spans);
  /// Where one CPE has the variable that the host knows at `address`.
  void* ldm_variable(Address address, int group, int cpe);
  /// The most that variables, heap and stack have needed on a CPE of the group since this was last asked.
  Bytes take_ldm_peak(int group) { return std::exchange(ldm_peaks_[group], 0); }
  std::vector<ProfileLine> profile() const;

  /// The LDM's heap grows from the variables towards the stack. 0 if there is no room.
  Address allocate(const cores::Core& core, Bytes bytes);
  /// Whether a block began there. The blocks that follow go too, as far as `bytes` covers them.
  bool release(const cores::Core& core, Address block, Bytes bytes);
  Bytes allocatable(const cores::Core& core) const;

  void begin(cores::Core& core) override;
  bool visit(cores::Core& core, const cores::Op& hook, bool chip_is_here) override;
  const cores::Op& site(const cores::Core& core, const cores::Op& op) const override;
  std::string place(const cores::Op& op) const override { return image_.place(op.number); }
  void warn(const cores::Core& core, const cores::Op& op, const std::function<std::string()>& cause) override;

 private:
  struct CpeState {
    const cores::Op* entry = nullptr;
    Address argument = 0;
    bool filled = false;                ///< its variables have their first values
    std::map<Address, Address> blocks;  ///< of ldm_malloc: begin and end
  };

  cores::Job make_job();
  void fill_ldm(int group, int cpe);
  std::string describe_full_ldm() const;
  Address heap_end(const cores::Core& core) const;
  /// Calls `visit` with the begin and end of each free range of the heap, lowest first.
  template <class Visit>
  void each_gap(const cores::Core& core, Visit visit) const;
  void check_stack(const cores::Core& core, const cores::Op& cause);
  void note_peak(const cores::Core& core);

  const swsim_linked& linked_;
  const Config& config_;
  bool stacks_in_ldm_;
  Warn warn_;
  Image image_;
  Bytes private_bytes_;
  ProcessMemory memory_;
  cores::Job job_;
  cores::Profile profile_;
  HostedChip chip_;
  std::vector<CpeState> states_;
  std::vector<Bytes> ldm_peaks_;
  std::set<const cores::Op*> warned_;
};

}  // namespace swsim::athread
