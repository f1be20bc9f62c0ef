#include "models/mesh/untimed_bus.h"

#include <algorithm>

#include "models/isa/instruction_set.h"

namespace swsim::cores {

[[gnu::noinline]] const std::int64_t* UntimedPort::look() {
  bus->skip_own(*this);
  if (!receive.empty() && receive.front().time <= sure) {
    const std::int64_t* values = receive.front_values();
    receive.pop(0);
    ++bus->others_;
    return values;
  }
  const std::int64_t first = sure;
  const std::int64_t end =
      std::min(receive.empty() ? bus->sent_ : receive.front().time, (first | bus->mask_) + 1);
  if (after_own <= first) sure = end;
  while (sure < end && !bus->is_own(*this, sure)) ++sure;
  cursor = &bus->values_[(first & bus->mask_) * lanes];
  limit = cursor + (sure - first) * lanes;
  return cursor != limit ? take() : nullptr;
}

UntimedBus::UntimedBus(int length, int depth, int lanes)
    : lanes_(lanes), mask_(depth - 1), senders_(depth), values_(static_cast<std::size_t>(depth) * lanes) {
  for (int position = 0; position < length; ++position) {
    ports_.push_back({{.receive = Fifo(depth, lanes),
                       .position = static_cast<std::int8_t>(position),
                       .length = static_cast<std::int8_t>(length),
                       .everyone = static_cast<std::int8_t>(broadcast_bit(length)),
                       .send = Fifo(1, lanes)},
                      nullptr,
                      nullptr,
                      0,
                      0,
                      lanes,
                      this});
  }
}

void UntimedBus::reset() {
  sent_ = room_until_ = others_ = 0;
  for (UntimedPort& port : ports_) {
    port.receive.clear();
    port.cursor = port.limit;
    port.sure = port.after_own = 0;
  }
}

std::int64_t UntimedBus::activity() const {
  std::int64_t sum = sent_ + others_;
  for (const UntimedPort& port : ports_) sum += port.next();
  return sum;
}

void UntimedBus::skip_own(UntimedPort& port) const {
  while (port.cursor == port.limit && port.sure < sent_ && is_own(port, port.sure)) ++port.sure;
}

bool UntimedBus::make_room() {
  std::int64_t oldest = sent_;
  for (UntimedPort& port : ports_) {
    skip_own(port);
    oldest = std::min(oldest, port.next());
  }
  room_until_ = oldest + mask_ + 1;
  return sent_ != room_until_;
}

std::int64_t* UntimedBus::put_to(Fifo& receive) {
  std::int64_t* values = receive.room_values();
  receive.push({.time = sent_});
  ++others_;
  return values;
}

}  // namespace swsim::cores
