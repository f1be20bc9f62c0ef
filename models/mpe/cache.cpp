#include "models/mpe/cache.h"

#include <algorithm>

namespace swsim::cores {

Cache::Cache(const CacheConfig& config, Bytes line)
    : ways_(std::clamp<std::int64_t>(config.size / line, 1, config.ways)),
      sets_(std::max<std::int64_t>(config.size / line / ways_, 1)) {}

Cache::Way* Cache::set_of(std::int64_t line) {
  if (tags_.empty()) tags_.resize(sets_ * ways_);
  return &tags_[line % sets_ * ways_];
}

bool Cache::touch(std::int64_t line, bool write) {
  Way* const set = set_of(line);
  Way* const way = std::find_if(set, set + ways_, [&](const Way& other) { return other.line == line; });
  if (way == set + ways_) return false;
  way->dirty = way->dirty || write;
  std::rotate(set, way, way + 1);
  return true;
}

std::optional<std::int64_t> Cache::insert(std::int64_t line, bool dirty) {
  Way* const set = set_of(line);
  const Way evicted = set[ways_ - 1];
  std::copy_backward(set, set + ways_ - 1, set + ways_);
  set[0] = {line, dirty};
  return evicted.dirty ? std::optional(evicted.line) : std::nullopt;
}

std::vector<std::int64_t> Cache::flush() {
  std::vector<std::int64_t> dirty;
  for (const Way& way : tags_) {
    if (way.dirty) dirty.push_back(way.line);
  }
  tags_.clear();
  return dirty;
}

}  // namespace swsim::cores
