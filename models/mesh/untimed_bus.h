// A bus without time, for a run that only moves data. Items still arrive in the order of their puts. A
// broadcast is stored once, and each receiver has its own place among those.
#pragma once

#include <utility>
#include <vector>

#include "models/mesh/bus_port.h"

namespace swsim::cores {

class UntimedBus;

/// Its `receive` holds the items that were put to it alone. Their time is the number of broadcasts before
/// them.
struct UntimedPort : BusPort {
  /// The next item's values, which it takes; null if there is none.
  const std::int64_t* take() { return cursor != limit ? std::exchange(cursor, cursor + lanes) : look(); }
  /// Whether so many of its next items follow each other in the host's memory. They may then be taken at
  /// once.
  bool holds(int items) const { return limit - cursor >= items * lanes; }
  const std::int64_t* take(int items) { return std::exchange(cursor, cursor + items * lanes); }
  /// The broadcast that it has come to.
  std::int64_t next() const { return sure - (limit - cursor) / lanes; }

  /// The values of the broadcasts that are known to be its next items, and the number of the one after those.
  const std::int64_t* cursor = nullptr;
  const std::int64_t* limit = nullptr;
  std::int64_t sure = 0;
  std::int64_t after_own = 0;  ///< none of its own broadcasts lies here or later
  std::ptrdiff_t lanes = 0;
  UntimedBus* bus = nullptr;

 private:
  const std::int64_t* look();
};

class UntimedBus {
 public:
  /// Each receiver can have `depth` items of either kind waiting, which is a power of two.
  UntimedBus(int length, int depth, int lanes);
  UntimedBus(const UntimedBus&) = delete;

  void reset();
  UntimedPort& port(int position) { return ports_[position]; }
  /// Grows with every item that is put or taken.
  std::int64_t activity() const;

  bool has_room(int target) {
    return target == BusPort::kEveryone ? sent_ != room_until_ || make_room()
                                        : !ports_[target].receive.full();
  }
  /// Returns where the item's values go.
  std::int64_t* put(int sender, int target) {
    if (target != BusPort::kEveryone) return put_to(ports_[target].receive);
    const std::int64_t slot = sent_++ & mask_;
    senders_[slot] = sender;
    ports_[sender].after_own = sent_;
    return &values_[slot * lanes_];
  }

 private:
  friend struct UntimedPort;

  bool make_room();
  std::int64_t* put_to(Fifo& receive);
  bool is_own(const UntimedPort& port, std::int64_t broadcast) const {
    return senders_[broadcast & mask_] == port.position;
  }
  /// Takes a port past its own broadcasts, if it has come to them.
  void skip_own(UntimedPort& port) const;

  int lanes_;
  std::int64_t mask_;
  std::int64_t sent_ = 0;  ///< broadcasts
  std::int64_t room_until_ = 0;
  std::int64_t others_ = 0;  ///< puts and gets of other items
  std::vector<int> senders_;
  std::vector<std::int64_t, boost::alignment::aligned_allocator<std::int64_t, 64>> values_;
  std::vector<UntimedPort> ports_;
};

}  // namespace swsim::cores
