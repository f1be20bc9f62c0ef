#include "models/cpe/ldm_store.h"

#include <algorithm>

#include "models/isa/instruction.h"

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
  incoming_zones_ = busy_zones_ = reply_words_ = 0;
  written_zones_ = moves_data ? UINT64_MAX : 0;
  transfers_.clear();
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
  std::uint64_t word = 0;  // the low bytes come first on every supported host
  std::memcpy(&word, at(transfer->reply), transfer->reply_bytes);
  ++word;
  std::memcpy(at(transfer->reply), &word, transfer->reply_bytes);
  note_written(transfer->reply);
  transfers_.erase(transfers_.begin() + (transfer - transfers_.data()));
  incoming_zones_ = busy_zones_ = reply_words_ = 0;
  for (const Transfer& rest : transfers_) mark(rest);
}

void LdmStore::mark(const Transfer& transfer) {
  reply_words_ |= word_of(transfer.reply);
  if (transfer.begin == transfer.end) return;
  // The quick tests look at an access's first byte only, which may lie up to a vector before the buffer.
  const std::uint64_t zones = zones_of(std::max<Bytes>(transfer.begin - kMaxLanes * 8, 0), transfer.end);
  busy_zones_ |= zones;
  if (transfer.incoming) incoming_zones_ |= zones;
}

}  // namespace swsim::cores
