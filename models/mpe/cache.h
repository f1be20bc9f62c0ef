#pragma once

#include <optional>
#include <vector>

#include "models/config/config.h"

namespace swsim::cores {

/// The tags of a set-associative write-back cache that evicts the line used least recently. Lines are
/// numbered by address over line size.
class Cache {
 public:
  Cache(const CacheConfig& config, Bytes line);

  /// Whether the line is present. If so, it becomes the most recent, and dirty on a write.
  bool touch(std::int64_t line, bool write);
  /// Takes in an absent line. Returns the one that it evicts, if that is dirty.
  std::optional<std::int64_t> insert(std::int64_t line, bool dirty);
  /// Empties the cache, and returns the lines that were dirty.
  std::vector<std::int64_t> flush();

 private:
  struct Way {
    std::int64_t line = -1;
    bool dirty = false;
  };

  /// The most recent way comes first.
  Way* set_of(std::int64_t line);

  std::int64_t ways_;
  std::int64_t sets_;
  std::vector<Way> tags_;
};

}  // namespace swsim::cores
