// What a CPE's local data memory holds, and the DMA transfers that have a claim on parts of it.
#pragma once

#include <cstdint>
#include <cstring>
#include <optional>
#include <span>
#include <vector>

#include "models/cpe/shadow.h"
#include "models/mesh/fifo.h"
#include "models/trace/pages.h"

namespace swsim::cores {

/// A moment in a core's life, and its loads and stores on the LDM until then.
struct LdmUse {
  Cycles time = 0;
  std::int64_t accesses = 0;
};

/// A DMA request as the LDM sees it, from its issue until the program has seen its reply.
struct Transfer {
  Bytes begin = 0;
  Bytes end = 0;
  Bytes reply = 0;
  int reply_bytes = 4;
  bool incoming = false;
  int requester = 0;    ///< another CPE for a broadcast
  int instruction = 0;  ///< the op that made the request
  LdmUse issued;        ///< on the requester
  Cycles done = kNever;

  /// Whether it was issued by `time`, and has a claim against an access to [from, to).
  bool clashes(Bytes from, Bytes to, bool write, Cycles time) const {
    return std::max(from, begin) < std::min(to, end) && (write || incoming) && issued.time <= time;
  }
};

class LdmStore {
 public:
  explicit LdmStore(Bytes capacity) : shadow(capacity), pages_(capacity) {}

  /// Starts a launch that may use the first `limit` bytes, which are all zero. Only one that `moves_data`
  /// writes bytes without saying so through note_written.
  void reset(Bytes limit, bool moves_data);
  Bytes limit() const { return limit_; }
  /// The end of the highest byte that the launch has used.
  Bytes touched() const { return touched_; }
  void touch(Bytes end) {
    touched_ = std::max(touched_, end);
    quick_limit_ = checks_every_access ? 0 : touched_;
  }

  std::byte* at(Bytes address) const { return pages_.data() + address; }
  void note_written(Bytes address) { written_zones_ |= zone_of(address); }
  void note_written(Bytes begin, Bytes end) { written_zones_ |= zones_of(begin, end); }
  /// Whether a timing run may have a value of the program's in [begin, end).
  bool may_be_written(Bytes begin, Bytes end) const { return (written_zones_ & zones_of(begin, end)) != 0; }

  bool contains(Bytes address, Bytes size) const { return address >= floor && address <= limit_ - size; }

  /// Quick tests, which may be too careful, for an access of at most one vector. The first must pass first.
  bool is_familiar(Bytes address, Bytes size) const {
    return address >= floor && address <= quick_limit_ - size;
  }
  bool may_clash(Bytes address, Bytes size, bool write) const {
    return address + size > lowest_buffer_ &&
           ((write ? busy_zones_ : incoming_zones_) & zone_of(address)) != 0;
  }
  bool may_be_reply(Bytes address) const { return (reply_words_ & word_of(address)) != 0; }

  /// The transfer, issued by `time`, with which an access to [begin, end) of the LDM clashes, or null.
  const Transfer* clash(Bytes begin, Bytes end, bool write, Cycles time) const {
    if (begin >= end || ((write ? busy_zones_ : incoming_zones_) & zones_of(begin, end)) == 0) return nullptr;
    for (const Transfer& transfer : transfers_) {
      if (transfer.clashes(begin, end, write, time)) return &transfer;
    }
    return nullptr;
  }
  /// Whether a reply is still to be added to a word in [begin, end).
  bool expects_reply(Bytes begin, Bytes end) const;
  /// Whether the time of every such reply is known.
  bool answered(Bytes begin, Bytes end) const;
  /// The earliest of those whose time is known, or null.
  const Transfer* first_reply(Bytes begin, Bytes end) const;

  void expect(const Transfer& transfer);
  /// Gives the oldest unanswered transfer of `requester` its time.
  void answer(int requester, Cycles done);
  /// Oldest first.
  std::span<const Transfer> transfers() const { return transfers_; }
  /// Adds one of those to its reply word. Its buffer is then the program's again.
  void retire(const Transfer* transfer);

  Shadow shadow;
  /// An access below this faults, so that a null pointer does.
  Bytes floor = 0;
  /// For an LDM module with timing of its own.
  bool checks_every_access = false;

 private:
  static constexpr int kZones = 64;

  std::uint64_t zone_of(Bytes address) const { return std::uint64_t{1} << (address >> zone_shift_); }
  std::uint64_t zones_of(Bytes begin, Bytes end) const { return (zone_of(end - 1) << 1) - zone_of(begin); }
  static std::uint64_t word_of(Bytes address) { return std::uint64_t{1} << ((address >> 3) & 63); }
  void mark(const Transfer& transfer);
  void mark_afresh();

  Pages pages_;
  Bytes quick_limit_ = 0;
  int zone_shift_ = 0;
  Bytes lowest_buffer_ = INT64_MAX;  ///< spares the integers below it, which share its zone
  std::uint64_t incoming_zones_ = 0;
  std::uint64_t busy_zones_ = 0;
  std::uint64_t reply_words_ = 0;
  std::uint64_t written_zones_ = 0;
  Bytes limit_ = 0;
  Bytes touched_ = 0;
  std::vector<Transfer> transfers_;
};

}  // namespace swsim::cores
