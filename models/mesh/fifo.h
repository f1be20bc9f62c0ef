#pragma once

#include <array>
#include <boost/align/aligned_allocator.hpp>
#include <limits>
#include <memory>
#include <vector>

#include "models/base/units.h"

namespace swsim::cores {

/// Later than any cycle, and safe to add to.
inline constexpr Cycles kNever = std::numeric_limits<Cycles>::max() / 2;

/// A FIFO whose two ends live in different local times. A full slot knows when it was filled and an empty
/// one when it fell free, so either end can be served long after the other.
class Fifo {
 public:
  struct Slot {
    Cycles time = 0;
    std::int8_t sender = 0;
    std::int8_t target = 0;
    std::uint16_t doubt = 0;       ///< a bit for each lane that a timing run has not computed
    std::int32_t instruction = 0;  ///< that put it
  };

  /// Each item carries `lanes` values.
  Fifo(int depth, int lanes)
      : depth_(static_cast<std::uint16_t>(depth)),
        lines_(std::make_unique<Line[]>(ceil_div(depth, kSlotsInLine))),
        lanes_(lanes),
        values_(static_cast<std::size_t>(depth) * lanes) {}

  bool empty() const { return size_ == 0; }
  bool full() const { return size_ == depth_; }

  /// The oldest item.
  const Slot& front() const { return slot(head_); }
  const std::int64_t* front_values() const { return &values_[head_ * lanes_]; }
  void pop(Cycles free_at) {
    slot(head_).time = last_freed_ = free_at;
    if (++head_ == depth_) head_ = 0;
    --size_;
  }

  /// When the slot for the next item fell free.
  Cycles room() const { return slot(tail_).time; }
  std::int64_t* room_values() { return &values_[tail_ * lanes_]; }
  void push(const Slot& item) {
    slot(tail_) = item;
    if (++tail_ == depth_) tail_ = 0;
    ++size_;
  }

  /// Appends the times after `base` at which the slots of an empty FIFO fell free.
  void save(Cycles base, std::vector<Cycles>& state) const {
    const std::size_t count = state.size();
    state.push_back(0);
    if (last_freed_ <= base) return;
    // Slots fall free in order, so only the newest ones can be later than `base`.
    for (int at = tail_; state[count] < depth_; ++state[count]) {
      at = (at == 0 ? depth_ : at) - 1;
      if (slot(at).time <= base) break;
      state.push_back(slot(at).time - base);
    }
  }

  /// Gives an empty FIFO the times that `save` wrote, and advances `state` past them.
  void restore(Cycles base, const Cycles*& state) {
    const Cycles count = *state++;
    if (count == 0 && last_freed_ <= base) return;
    clear();
    if (count > 0) last_freed_ = base + *state;
    for (int newer = 0; newer < count; ++newer) slot(depth_ - 1 - newer).time = base + *state++;
  }

  void clear() {
    head_ = tail_ = size_ = 0;
    last_freed_ = 0;
    for (int at = 0; at < depth_; ++at) slot(at) = {};
  }

 private:
  /// The simulator's speed depends on how few of the host's cache lines a FIFO takes.
  static constexpr int kSlotsInLine = 4;
  struct alignas(kSlotsInLine * sizeof(Slot)) Line {
    std::array<Slot, kSlotsInLine> slots;
  };

  Slot& slot(unsigned at) const { return lines_[at / kSlotsInLine].slots[at % kSlotsInLine]; }

  std::uint16_t head_ = 0;
  std::uint16_t tail_ = 0;
  std::uint16_t size_ = 0;
  std::uint16_t depth_;
  std::unique_ptr<Line[]> lines_;
  Cycles last_freed_ = 0;
  int lanes_;
  std::vector<std::int64_t, boost::alignment::aligned_allocator<std::int64_t, 64>> values_;
};

}  // namespace swsim::cores
