// The bytes of main memory. The memory system keeps only their time.
#pragma once

#include <algorithm>
#include <deque>
#include <string>
#include <vector>

#include "models/cpe/ldm_store.h"
#include "models/dma/requests.h"
#include "models/trace/host_memory.h"

namespace swsim::cores {

class MainMemory {
 public:
  struct Extent {
    Address begin = 0;
    Address end = 0;
    std::byte* bytes = nullptr;  ///< null where a timing run keeps none
    bool kept = false;           ///< what is written to it must be stored
    const Array* array = nullptr;
    bool uncomputed = false;  ///< something was written to it that this run does not have
    Address shift = 0;        ///< from the program's addresses to the memory system's
    bool read_only = false;
    Bytes reached = 0;  ///< the end of the furthest access

    void reach(Address address) { reached = std::max(reached, address - begin); }
    /// Whether a load gives what the chip's would.
    bool is_known(bool computes_vectors) const { return (kept || computes_vectors) && !uncomputed; }
  };

  /// With `moves_data`, works on `host`. Otherwise it keeps only what can decide an address or a trip count,
  /// and takes index arrays from `host` if there is one.
  MainMemory(const Program& program, const std::vector<Address>& addresses, const HostMemory* host,
             bool moves_data);

  virtual ~MainMemory() = default;

  Address address_of(const Argument& argument) const { return addresses_[argument.array] + argument.offset; }

  /// The array that holds all of [address, address + size) for the chip's CPE number `cpe`, or null.
  virtual Extent* find(Address address, Bytes size, int cpe = 0);
  /// Says where an access that no array holds lies.
  virtual std::string describe_stray(Address address, Bytes size) const;

  /// What a launch did with the array of one argument.
  struct Use {
    bool written = false;
    Bytes reached = 0;
  };
  /// Of a launch that a timing run has just made. Forgets it.
  std::vector<Use> take_uses(const Launch& launch);
  /// Stands in for running a launch that uses its arguments so. Returns false if an array is too small for
  /// that.
  bool repeat_uses(const Launch& launch, const std::vector<Use>& uses);

  /// Moves a request's bytes to or from its buffer. For a kernel that does not compute its vectors, only
  /// index arrays move.
  void move(const DmaRequest& request, LdmStore& ldm, bool computes_vectors);

 protected:
  MainMemory() = default;
  /// The extent in which a checked request begins.
  virtual Extent& behind(const DmaRequest& request) { return *find(request.address, 0); }

 private:
  const Extent* at_or_before(Address address) const;
  /// Null for an empty array.
  Extent* extent_of(const Argument& argument);

  std::vector<Address> addresses_;
  std::vector<Extent> extents_;  ///< by address
  std::deque<Pages> own_;
};

/// Bytes from a request's first to beyond its last, gaps included; -1 if that is absurdly many.
Bytes span_of(const DmaRequest& request);

}  // namespace swsim::cores
