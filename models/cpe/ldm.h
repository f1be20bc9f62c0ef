// A CPE's local data memory, and the DMA transfers that have a claim on parts of it.
#pragma once

#include <cstring>
#include <vector>

#include "models/mesh/fifo.h"
#include "models/trace/pages.h"

namespace swsim::cores {

/// A DMA request as the LDM sees it, from its issue until the program has seen its reply.
struct Transfer {
  Bytes begin = 0;
  Bytes end = 0;
  Bytes reply = 0;
  bool incoming = false;
  int requester = 0;    ///< another CPE for a broadcast
  int instruction = 0;  ///< that made the request
  Cycles issued = 0;
  Cycles done = kNever;
};

class Ldm {
 public:
  static constexpr Bytes kReplyBytes = 8;

  explicit Ldm(Bytes capacity) : pages_(capacity) {}

  /// Starts a launch that may use the first `limit` bytes. No integer of an earlier launch survives.
  void reset(Bytes limit);
  Bytes limit() const { return limit_; }
  std::byte* at(Bytes address) const { return pages_.data() + address; }

  template <class T>
  T read(Bytes address) const {
    T value;
    std::memcpy(&value, at(address), sizeof value);
    return value;
  }

  template <class T>
  void write_integer(Bytes address, T value) {
    std::memcpy(at(address), &value, sizeof value);
    holds_integers_ |= zone_of(address);
  }

  bool contains(Bytes address, Bytes size) const { return address >= 0 && address <= limit_ - size; }

  /// Quick tests, which may say yes in error, for an access of at most one vector at a valid address.
  bool read_may_clash(Bytes address) const { return (incoming_zones_ & zone_of(address)) != 0; }
  bool write_may_clash(Bytes address) const { return (busy_zones_ & zone_of(address)) != 0; }
  bool may_be_reply(Bytes address) const { return (reply_words_ & word_of(address)) != 0; }

  /// The transfer, issued by `time`, with which an access to [begin, end) clashes, or null.
  const Transfer* clash(Bytes begin, Bytes end, bool write, Cycles time) const;
  /// Whether a reply is still to be added to a word in [begin, end).
  bool expects_reply(Bytes begin, Bytes end) const;

  void expect(const Transfer& transfer);
  /// Gives the oldest unanswered transfer of `requester` its time.
  void answer(int requester, Cycles done);

  /// Adds replies to `word` until it reaches `value`, and returns the time of the last one that it took, or
  /// kNever if too few are known. Their buffers are then the program's again.
  Cycles await(Bytes word, std::int64_t value);
  /// Whether the time of every reply that is due at `word` is known.
  bool answered(Bytes word) const;
  /// Adds every reply that reaches `word` by `time`.
  void settle(Bytes word, Cycles time);

 private:
  static constexpr int kZones = 64;

  std::uint64_t zone_of(Bytes address) const { return std::uint64_t{1} << (address >> zone_shift_); }
  static std::uint64_t word_of(Bytes address) { return std::uint64_t{1} << ((address >> 3) & 63); }
  std::vector<Transfer>::iterator first_reply(Bytes word);
  void retire(std::vector<Transfer>::iterator transfer);
  void mark(const Transfer& transfer);

  Pages pages_;
  Bytes limit_ = 0;
  int zone_shift_ = 0;
  std::uint64_t incoming_zones_ = 0;
  std::uint64_t busy_zones_ = 0;
  std::uint64_t reply_words_ = 0;
  std::uint64_t holds_integers_ = 0;
  std::vector<Transfer> transfers_;
};

}  // namespace swsim::cores
