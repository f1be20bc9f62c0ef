#include "models/cpe/ldm.h"

#include "models/isa/instruction.h"

namespace swsim::cores {

void Ldm::reset(Bytes limit) {
  for (int zone = 0; zone < kZones; ++zone) {
    if ((holds_integers_ >> zone & 1) == 0) continue;
    const Bytes begin = Bytes{zone} << zone_shift_;
    std::memset(at(begin), 0, std::min(Bytes{1} << zone_shift_, limit_ - begin));
  }
  limit_ = limit;
  zone_shift_ = 3;
  while ((Bytes{kZones} << zone_shift_) < limit) ++zone_shift_;
  incoming_zones_ = busy_zones_ = reply_words_ = holds_integers_ = 0;
  transfers_.clear();
}

const Transfer* Ldm::clash(Bytes begin, Bytes end, bool write, Cycles time) const {
  for (const Transfer& transfer : transfers_) {
    const bool overlaps = std::max(begin, transfer.begin) < std::min(end, transfer.end);
    if (overlaps && (write || transfer.incoming) && transfer.issued <= time) return &transfer;
  }
  return nullptr;
}

bool Ldm::expects_reply(Bytes begin, Bytes end) const {
  return std::any_of(transfers_.begin(), transfers_.end(), [&](const Transfer& transfer) {
    return begin < transfer.reply + kReplyBytes && transfer.reply < end;
  });
}

void Ldm::expect(const Transfer& transfer) {
  // A program need never look at its replies. Letting go of old ones keeps every search short.
  constexpr std::size_t kMostRemembered = 64;
  while (transfers_.size() >= kMostRemembered && transfers_.front().done <= transfer.issued) {
    retire(transfers_.begin());
  }
  transfers_.push_back(transfer);
  mark(transfer);
}

void Ldm::answer(int requester, Cycles done) {
  for (Transfer& transfer : transfers_) {
    if (transfer.requester != requester || transfer.done != kNever) continue;
    transfer.done = done;
    return;
  }
}

Cycles Ldm::await(Bytes word, std::int64_t value) {
  const std::int64_t present = read<std::int64_t>(word);
  if (present >= value) return 0;
  const auto known = std::count_if(transfers_.begin(), transfers_.end(), [&](const Transfer& transfer) {
    return transfer.reply == word && transfer.done != kNever;
  });
  if (static_cast<std::uint64_t>(value) - present > static_cast<std::uint64_t>(known)) return kNever;
  Cycles last = 0;
  for (std::int64_t count = present; count < value; ++count) {
    const auto transfer = first_reply(word);
    last = transfer->done;
    retire(transfer);
  }
  return last;
}

bool Ldm::answered(Bytes word) const {
  return std::none_of(transfers_.begin(), transfers_.end(), [&](const Transfer& transfer) {
    return transfer.reply == word && transfer.done == kNever;
  });
}

void Ldm::settle(Bytes word, Cycles time) {
  for (auto next = first_reply(word); next != transfers_.end() && next->done <= time;
       next = first_reply(word)) {
    retire(next);
  }
}

std::vector<Transfer>::iterator Ldm::first_reply(Bytes word) {
  auto first = transfers_.end();
  for (auto transfer = transfers_.begin(); transfer != transfers_.end(); ++transfer) {
    if (transfer->reply == word && (first == transfers_.end() || transfer->done < first->done))
      first = transfer;
  }
  return first;
}

void Ldm::retire(std::vector<Transfer>::iterator transfer) {
  write_integer(transfer->reply, read<std::uint64_t>(transfer->reply) + 1);
  transfers_.erase(transfer);
  incoming_zones_ = busy_zones_ = reply_words_ = 0;
  for (const Transfer& rest : transfers_) mark(rest);
}

void Ldm::mark(const Transfer& transfer) {
  reply_words_ |= word_of(transfer.reply);
  if (transfer.begin == transfer.end) return;
  // The quick tests look at an access's first byte only, which may lie up to a vector before the buffer.
  const Bytes first = std::max<Bytes>(transfer.begin - kMaxLanes * Bytes{sizeof(double)}, 0);
  const std::uint64_t zones = (zone_of(transfer.end - 1) << 1) - zone_of(first);
  busy_zones_ |= zones;
  if (transfer.incoming) incoming_zones_ |= zones;
}

}  // namespace swsim::cores
