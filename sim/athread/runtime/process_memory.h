// Main memory as the CPEs see it: this process's own, by its pointers.
#pragma once

#include <map>

#include "models/cpe/main_memory.h"
#include "models/trace/pages.h"

namespace swsim::athread {

/// Each CPE has memory of its own at this address: `__thread` variables, and without `bsub -b` its stack.
inline constexpr Address kPrivateBase = Address{1} << 30;

/// A mapping of the process gets its place in the simulated memory when a CPE first touches it, so address
/// randomisation changes no cycle.
class ProcessMemory : public cores::MainMemory {
 public:
  /// `cross` memory lies as `memory.placement` says, and any other at core group 0's controller.
  ProcessMemory(const Config& config, bool cross, Bytes private_bytes, std::span<const char> program);

  Extent* find(Address address, Bytes size, int cpe) override;
  std::string describe_stray(Address address, Bytes size) const override;

  std::byte* private_bytes(int cpe) const { return private_extents_[cpe].bytes; }
  /// The host may have unmapped what it mapped by itself. Call it only while no CPE runs.
  void distrust() {
    std::erase_if(current_, [](const auto& entry) { return !entry.second.lasts; });
  }

 private:
  struct Mapping {
    Extent* extent = nullptr;
    bool lasts = false;
  };

  Extent& behind(const DmaRequest& request) override;
  const Mapping* known(Address address) const;
  void look_up(Address address, int cpe);

  const Config& config_;
  bool cross_;
  std::span<const char> program_;  ///< its code and static data
  Array array_;
  Pages private_pages_;
  std::vector<Extent> private_extents_;
  std::map<Address, Extent> placed_;      ///< by the simulated address
  std::map<Address, Mapping> current_;    ///< by the host's
  std::map<Address, Extent*> ever_seen_;  ///< likewise
  Bytes used_;                            ///< of each segment
};

}  // namespace swsim::athread
