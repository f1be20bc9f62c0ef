// What a program that runs on the host, and spawns functions on the CPEs, adds to its Job.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "models/cpe/decode.h"

namespace swsim::cores {

class Core;

/// With one, the LDM and the instruction caches outlive a launch, loops may run as long as they like, and
/// what programs get away with on silicon is a warning.
class Supervisor {
 public:
  virtual ~Supervisor() = default;

  /// A core has started: give it its registers, and call Core::go_to.
  virtual void begin(Core& core) = 0;
  /// The core is at an Action::kHook. Returns false to be called again when the whole chip has come so far.
  virtual bool visit(Core& core, const Op& hook, bool chip_is_here) = 0;
  /// What to blame for an instruction that the core is at: inside a library, the call.
  virtual const Op& site(const Core& core, const Op& op) const = 0;
  virtual std::string place(const Op& op) const = 0;
  /// `cause` is called only for the first warning at an op.
  virtual void warn(const Core& core, const Op& op, const std::function<std::string()>& cause) = 0;
};

/// Where the cores' cycles went, by op. A cycle belongs to the instruction that ends the wait.
struct Profile {
  struct Entry {
    std::int64_t issues = 0;
    Cycles cycles = 0;
    Cycles active = 0;  ///< of those, the ones in which it was the first to issue
  };

  explicit Profile(std::size_t ops) : entries(ops), stalls(ops) {}

  std::vector<Entry> entries;
  std::vector<Counters> stalls;  ///< the cycles that have a cause of their own
};

}  // namespace swsim::cores
