#include "models/dma/engine.h"

#include <algorithm>
#include <memory>
#include <tuple>

namespace swsim {
namespace {

const MemoryStatistic kRequests("dma.requests", "requests",
                                "Gets, puts and broadcasts that reached an engine");
const MemoryStatistic kTransactions("dma.transactions", "transactions",
                                    "What the engines cut the requests into");
const MemoryStatistic kRequestedBytes("dma.bytes", "bytes",
                                      "Asked for by the requests; a broadcast counts once");
const MemoryStatistic kDirectAccesses("dma.direct_accesses", "accesses",
                                      "Loads, stores and cache lines that went to main memory without DMA");
const MemoryStatistic kEngineBusy("dma.engine_busy", "cycles",
                                  "A DMA engine took up a request or issued a transaction",
                                  {"dma_engine",
                                   [](const Config& config) -> double { return config.core_groups; }});

}  // namespace

bool DmaEngine::Direct::operator>(const Direct& other) const {
  return std::tie(access.time, access.cpe, order) >
         std::tie(other.access.time, other.access.cpe, other.order);
}

DmaEngine::DmaEngine(const sc_core::sc_module_name& name, const Config& config, ReplyListener& listener)
    : sc_module(name),
      config_(config.dma),
      clock_(config),
      granule_(std::min(config.memory.write_granule, config_.transaction)),
      direct_latency_(config.memory.direct_latency),
      request_time_(clock_.from_cycles(config_.request_cycles)),
      issue_time_(clock_.from_cycles(config_.issue_cycles)),
      small_block_time_(std::max(issue_time_, clock_.from_cycles(config_.small_block_cycles))),
      merge_time_(clock_.from_cycles(config_.merge_cycles)),
      longest_turn_(std::min(config_.grant + 1, config_.outstanding)),
      listener_(listener),
      grant_(longest_turn_),
      buses_(config),
      queues_(config.cpes_per_group()),
      admissions_(config_.buses),
      first_turns_(config.cpes_per_group()),
      later_turns_(config.cpes_per_group()),
      slots_(config_.outstanding) {
  socket.bind(*this);
}

void DmaEngine::reset() {
  buses_.reset();
  std::fill(queues_.begin(), queues_.end(), Queue{});
  std::fill(slots_.begin(), slots_.end(), 0);
  std::fill(admissions_.begin(), admissions_.end(), Admission{});
  first_turns_.clear();
  later_turns_.clear();
  directs_ = {};
  last_freed_ = free_ = 0;
  next_step_ = kNever;
  requested_ = delivered_ = busy_ = 0;
  counts_ = {};
}

MemoryCounts DmaEngine::counts() const {
  MemoryCounts counts = counts_;
  counts.add(buses_.counts());
  counts[kRequestedBytes] = requested_;
  counts[kEngineBusy] = clock_.cycles(busy_);
  return counts;
}

void DmaEngine::submit(const DmaRequest& request) {
  Queue& queue = queues_[request.cpe];
  ++counts_[kRequests];
  const auto of_this_cpe = [&](const InFlight& other) { return other.request.cpe == request.cpe; };
  if (request.size == 0 && queue.requests.empty() &&
      std::none_of(in_flight_.begin(), in_flight_.end(), of_this_cpe)) {
    const Cycles last_reply = queue.done == 0 ? 0 : clock_.cycles(queue.done) + config_.reply;
    listener_.dma_done(request, std::max(request.time + 1, last_reply));
    return;
  }
  requested_ += request.size;
  queue.requests.push_back(request);
  if (queue.requests.size() > 1) return;
  start_oldest(request.cpe);
  find_next_step();
}

void DmaEngine::submit(const DirectAccess& access) {
  ++counts_[kDirectAccesses];
  directs_.push({access, directs_submitted_++});
  find_next_step();
}

void DmaEngine::start_oldest(int cpe) {
  Queue& queue = queues_[cpe];
  const DmaRequest& request = queue.requests.front();
  queue.cursor = {request.address, request.size,
                  request.block > 0 ? std::min(request.block, request.size) : request.size};
  first_turns_.push({std::max(queue.turn_end, clock_.ticks(request.time + config_.startup)), cpe});
}

Ticks DmaEngine::direct_start() const {
  return directs_.empty() ? kNever
                          : std::max(free_, clock_.ticks(directs_.top().access.time + direct_latency_));
}

void DmaEngine::find_next_step() {
  next_step_ = direct_start();
  const bool is_first =
      later_turns_.empty() || (!first_turns_.empty() && first_turns_.top() < later_turns_.top());
  next_turn_ = is_first ? &first_turns_ : &later_turns_;
  if (next_turn_->empty()) return;
  // A turn starts once all its slots are free, so that its transactions follow each other without a pause.
  std::size_t last_slot = next_slot_ + longest_turn_ - 1;
  if (last_slot >= slots_.size()) last_slot -= slots_.size();
  next_step_ = std::min(next_step_, std::max({free_, next_turn_->top().ready, slots_[last_slot]}));
}

Ticks DmaEngine::step() {
  const Ticks replied = direct_start() == next_step_ ? serve_direct() : take_turn();
  // A request that is not admitted takes no time.
  busy_ += std::max<Ticks>(free_ - next_step_, 0);
  find_next_step();
  return replied;
}

bool DmaEngine::admit(int cpe) {
  Admission& bus = admissions_[buses_.bus_of(cpe)];
  if (bus.admitted == config_.requests_per_bus) {
    bus.waiting.push_back(cpe);
    return false;
  }
  ++bus.admitted;
  return queues_[cpe].admitted = true;
}

void DmaEngine::release(int cpe) {
  Admission& bus = admissions_[buses_.bus_of(cpe)];
  queues_[cpe].admitted = false;
  --bus.admitted;
  if (bus.waiting.empty()) return;
  const int next = bus.waiting.front();
  bus.waiting.erase(bus.waiting.begin());
  admit(next);
  later_turns_.push({free_, next});
}

Ticks DmaEngine::take_turn() {
  const int cpe = next_turn_->top().cpe;
  next_turn_->pop();
  Queue& queue = queues_[cpe];
  if (!queue.admitted && !admit(cpe)) return kNever;
  const bool fresh = queue.cursor.left == queue.requests.front().size;
  issue_grant(cpe, next_step_ + (fresh ? request_time_ : 0));
  queue.turn_end = free_;
  if (queue.cursor.left > 0) {
    later_turns_.push({free_, cpe});
    return kNever;
  }
  const DmaRequest request = queue.requests.front();
  queue.requests.erase(queue.requests.begin());
  release(cpe);
  if (!queue.requests.empty()) start_oldest(cpe);
  if (couriers_ == nullptr) return reply(request, free_);
  in_flight_.push_back({.request = request, .ready = free_});
  deliver_answered();
  return kNever;
}

Ticks DmaEngine::reply(const DmaRequest& request, Ticks turn_end) {
  Ticks& done = queues_[request.cpe].done;
  done = std::max(done, turn_end);
  const Cycles time = clock_.cycles(done) + config_.reply;
  listener_.dma_done(request, time);
  return clock_.ticks(time);
}

/// Takes the data of a request's transactions over the buses. Each one's time, from that of its answer,
/// becomes when its CPE's last byte so far has arrived.
[[gnu::always_inline]] inline void DmaEngine::deliver(const DmaRequest& request,
                                                      std::span<Transaction> transactions) {
  const bool broadcast = request.kind == DmaRequest::Kind::kBroadcast;
  if (!broadcast) buses_.carry(request.cpe, transactions);
  Ticks done = queues_[request.cpe].done;
  for (Transaction& each : transactions) {
    if (broadcast) each.time = buses_.broadcast(request.rows, each.bytes, each.time);
    each.time = done = std::max(done, each.time);
    delivered_ += each.bytes;
  }
  queues_[request.cpe].done = done;
}

/// How long a transaction holds the engine. Each granule that it writes only in part must be merged.
inline Ticks DmaEngine::hold(const Transaction& transaction, Ticks issue_time) const {
  const Address start = transaction.address;
  const Address end = start + transaction.bytes;
  if (!transaction.write || ((start | end) & (granule_ - 1)) == 0) return issue_time;
  const bool both_ends =
      (start & (granule_ - 1)) != 0 && (end & (granule_ - 1)) != 0 && (start ^ end) >= granule_;
  return std::max(both_ends ? 2 * merge_time_ : merge_time_, 2 * issue_time);
}

/// A put's data crosses the buses when the controller asks for it, so both directions take the same course.
void DmaEngine::issue_grant(int cpe, Ticks start) {
  Queue& queue = queues_[cpe];
  const DmaRequest& request = queue.requests.front();
  const bool put = request.kind == DmaRequest::Kind::kPut;
  const Bytes block = request.block > 0 ? request.block : request.size;
  const Ticks issue_time = block < config_.transaction ? small_block_time_ : issue_time_;
  Ticks time = start;
  // A turn covers one stretch of memory, so blocks that lie far apart take a turn each. A block's ragged end
  // goes with the rest of it.
  const Bytes unit = config_.transaction;
  const Address end = (queue.cursor.address & -unit) + config_.grant * unit;
  Cursor at = queue.cursor;
  bool ragged_end = false;
  int issued = 0;
  for (; issued < longest_turn_ && at.left > 0; ++issued) {
    if (!ragged_end && (issued == config_.grant || at.address >= end)) break;
    const Bytes bytes = std::min(unit - (at.address & (unit - 1)), at.left_in_block);
    const Transaction transaction{put, at.address, bytes, time};
    grant_[issued] = transaction;
    time += hold(transaction, issue_time);

    at = {at.address + bytes, at.left - bytes, at.left_in_block - bytes};
    ragged_end = at.left_in_block > 0 && at.left_in_block < unit;
    if (at.left_in_block == 0) at = {at.address + request.gap, at.left, std::min(block, at.left)};
  }
  queue.cursor = at;
  const std::span grant(grant_.data(), issued);
  if (couriers_ == nullptr && issued > 0) {
    grants_->carry(grant);
    deliver(request, grant);
  }
  for (const Transaction& transaction : grant) {
    couriers_ == nullptr ? free_slot(next_slot_, transaction.time) : post(request, transaction);
    if (++next_slot_ == slots_.size()) next_slot_ = 0;
  }
  counts_[kTransactions] += issued;
  free_ = time;
}

Ticks DmaEngine::serve_direct() {
  const DirectAccess access = directs_.top().access;
  directs_.pop();
  free_ = next_step_;
  direct_parts_.clear();
  for (Address address = access.address, end = address + access.size; address < end;) {
    const Bytes bytes = std::min(config_.transaction - (address & (config_.transaction - 1)), end - address);
    direct_parts_.push_back({access.write, address, bytes, free_});
    free_ += hold(direct_parts_.back(), issue_time_);
    address += bytes;
  }
  // A CPE's address, and then a store's data, reach the engine as a request does. `memory.direct_latency`
  // already has that time.
  if (!access.from_mpe) free_ += access.write ? 2 * request_time_ : request_time_;
  if (couriers_ != nullptr && !direct_parts_.empty()) {
    post(access, direct_parts_);
    return kNever;
  }
  Ticks done = next_step_ + 1;
  grants_->carry(direct_parts_);
  for (const Transaction& part : direct_parts_) done = std::max(done, part.time);
  return reply(access, done);
}

Ticks DmaEngine::reply(const DirectAccess& access, Ticks done) {
  const Cycles time = clock_.cycles(done);
  listener_.access_done(access, time);
  return clock_.ticks(time);
}

void DmaEngine::post_to(Couriers& couriers, std::function<void()> answered) {
  couriers_ = &couriers;
  answered_ = std::move(answered);
}

void DmaEngine::post(const DmaRequest& request, const Transaction& transaction) {
  InFlight& posted = in_flight_.emplace_back(InFlight{request, transaction.bytes, next_slot_});
  slots_[next_slot_] = kNever;
  couriers_->post(*crossbar_, transaction, [this, &posted](Ticks answered) {
    posted.ready = answered;
    deliver_answered();
    find_next_step();
    answered_();
  });
}

/// Answers come in any order, but each link carries its transactions in order of issue, a broadcast needs all
/// links, and slots are freed in order.
void DmaEngine::deliver_answered() {
  const Ticks now = to_ticks(sc_core::sc_time_stamp());
  std::vector<bool> held_up(buses_.links());
  int open_links = buses_.links();
  for (auto next = in_flight_.begin(); next != in_flight_.end() && open_links > 0; ++next) {
    if (next->done != kNever) continue;
    const int link = buses_.link_of(next->request.cpe);
    const bool broadcast = next->request.kind == DmaRequest::Kind::kBroadcast;
    if (next->ready == kNever || held_up[link] || (broadcast && open_links < buses_.links())) {
      open_links -= broadcast ? open_links : held_up[link] ? 0 : 1;
      held_up[link] = true;
    } else if (next->bytes > 0) {
      Transaction answered{.bytes = next->bytes, .time = next->ready};
      deliver(next->request, {&answered, 1});
      next->done = answered.time;
    } else {
      next->done = reply(next->request, std::max(next->ready, now));
    }
  }
  for (; !in_flight_.empty() && in_flight_.front().done != kNever; in_flight_.pop_front()) {
    if (in_flight_.front().bytes > 0) free_slot(in_flight_.front().slot, in_flight_.front().done);
  }
}

void DmaEngine::post(const DirectAccess& access, const std::vector<Transaction>& transactions) {
  struct Answers {
    std::size_t missing;
    Ticks last;
  };
  const auto answers = std::make_shared<Answers>(Answers{transactions.size(), 0});
  ++directs_in_flight_;
  for (const Transaction& transaction : transactions) {
    couriers_->post(*crossbar_, transaction, [this, access, answers](Ticks answered) {
      answers->last = std::max(answers->last, answered);
      if (--answers->missing > 0) return;
      --directs_in_flight_;
      reply(access, answers->last);
    });
  }
}

}  // namespace swsim
