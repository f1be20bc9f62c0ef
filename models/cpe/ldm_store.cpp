#include "models/cpe/ldm_store.h"

#include <algorithm>

#include "models/cpe/access.h"
#include "models/cpe/registers.h"

namespace swsim::cores {
namespace {

bool replies_in(const Transfer& transfer, Bytes begin, Bytes end) {
  return begin < transfer.reply + transfer.reply_bytes && transfer.reply < end;
}

}  // namespace

void LdmStore::reset(Bytes limit, bool moves_data) {
  for (int zone = 0; zone < kZones; ++zone) {
    const Bytes begin = Bytes{zone} << zone_shift_;
    if ((written_zones_ >> zone & 1) != 0 && begin < touched_)
      std::memset(at(begin), 0, std::min(Bytes{1} << zone_shift_, touched_ - begin));
  }
  shadow.clear();
  limit_ = limit;
  touched_ = quick_limit_ = 0;
  zone_shift_ = 3;
  while ((Bytes{kZones} << zone_shift_) < limit) ++zone_shift_;
  written_zones_ = moves_data ? UINT64_MAX : 0;
  transfers_.clear();
  mark_afresh();
}

bool LdmStore::expects_reply(Bytes begin, Bytes end) const {
  return std::any_of(transfers_.begin(), transfers_.end(),
                     [&](const Transfer& transfer) { return replies_in(transfer, begin, end); });
}

bool LdmStore::answered(Bytes begin, Bytes end) const {
  return std::none_of(transfers_.begin(), transfers_.end(), [&](const Transfer& transfer) {
    return replies_in(transfer, begin, end) && transfer.done == kNever;
  });
}

const Transfer* LdmStore::first_reply(Bytes begin, Bytes end) const {
  const Transfer* first = nullptr;
  for (const Transfer& transfer : transfers_) {
    if (replies_in(transfer, begin, end) && transfer.done < (first != nullptr ? first->done : kNever))
      first = &transfer;
  }
  return first;
}

void LdmStore::expect(const Transfer& transfer) {
  transfers_.push_back(transfer);
  touch(std::max(transfer.begin == transfer.end ? 0 : transfer.end, transfer.reply + transfer.reply_bytes));
  if (shadow.knows_access(transfer.reply, transfer.reply_bytes))
    shadow.learn_access(transfer.reply, transfer.reply_bytes);
  mark(transfer);
}

void LdmStore::answer(int requester, Cycles done) {
  for (Transfer& transfer : transfers_) {
    if (transfer.requester != requester || transfer.done != kNever) continue;
    transfer.done = done;
    return;
  }
}

void LdmStore::retire(const Transfer* transfer) {
  const Stored word = transfer->reply_bytes == 8 ? Stored::kBits64 : Stored::kI32;
  write_element(word, wrapping_add(read_element(word, at(transfer->reply)), 1), at(transfer->reply));
  note_written(transfer->reply);
  transfers_.erase(transfers_.begin() + (transfer - transfers_.data()));
  mark_afresh();
}

void LdmStore::mark_afresh() {
  lowest_buffer_ = INT64_MAX;
  incoming_zones_ = busy_zones_ = reply_words_ = 0;
  for (const Transfer& transfer : transfers_) mark(transfer);
}

void LdmStore::mark(const Transfer& transfer) {
  reply_words_ |= word_of(transfer.reply);
  if (transfer.begin == transfer.end) return;
  lowest_buffer_ = std::min(lowest_buffer_, transfer.begin);
  // The quick tests look at an access's first byte only, which may lie up to a vector before the buffer.
  const std::uint64_t zones = zones_of(std::max<Bytes>(transfer.begin - kMaxLanes * 8, 0), transfer.end);
  busy_zones_ |= zones;
  if (transfer.incoming) incoming_zones_ |= zones;
}

}  // namespace swsim::cores
