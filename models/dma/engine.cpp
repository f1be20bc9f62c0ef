#include "models/dma/engine.h"

#include <tuple>

#include "models/base/error.h"

namespace swsim {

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
      listener_(listener),
      no_data_(config_.transaction),
      buses_(config),
      queues_(config.cpes_per_group()),
      admissions_(config_.buses),
      slots_(config_.outstanding) {
  socket.bind(*this);
  payload_.set_data_ptr(no_data_.data());
  payload_.set_streaming_width(config_.transaction);
}

void DmaEngine::reset() {
  buses_.reset();
  std::fill(queues_.begin(), queues_.end(), Queue{});
  std::fill(slots_.begin(), slots_.end(), 0);
  std::fill(admissions_.begin(), admissions_.end(), Admission{});
  turns_ = {};
  directs_ = {};
  last_freed_ = free_ = 0;
  next_step_ = kNever;
  requested_ = delivered_ = 0;
}

void DmaEngine::submit(const DmaRequest& request) {
  Queue& queue = queues_[request.cpe];
  if (request.size == 0 && queue.requests.empty()) {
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
  directs_.push({access, directs_submitted_++});
  find_next_step();
}

void DmaEngine::start_oldest(int cpe) {
  Queue& queue = queues_[cpe];
  const DmaRequest& request = queue.requests.front();
  queue.address = request.address;
  queue.left = request.size;
  queue.left_in_block = request.block > 0 ? std::min(request.block, request.size) : request.size;
  turns_.push({std::max(queue.turn_end, clock_.ticks(request.time + config_.startup)), cpe});
}

Ticks DmaEngine::direct_start() const {
  return directs_.empty() ? kNever
                          : std::max(free_, clock_.ticks(directs_.top().access.time + direct_latency_));
}

void DmaEngine::find_next_step() {
  next_step_ = direct_start();
  if (turns_.empty()) return;
  // A turn starts once all its slots are free, so that its transactions follow each other without a pause.
  std::size_t last_slot = next_slot_ + std::min(config_.grant, config_.outstanding) - 1;
  if (last_slot >= slots_.size()) last_slot -= slots_.size();
  next_step_ = std::min(next_step_, std::max({free_, turns_.top().ready, slots_[last_slot]}));
}

Ticks DmaEngine::step() {
  const Ticks reply = direct_start() == next_step_ ? serve_direct() : take_turn();
  find_next_step();
  return reply;
}

inline Ticks DmaEngine::transport(bool write, Address address, Bytes bytes, Ticks time) {
  const Ticks now = to_ticks(simcontext()->time_stamp());
  sc_core::sc_time delay = to_sc_time(time - now);
  payload_.set_command(write ? tlm::TLM_WRITE_COMMAND : tlm::TLM_READ_COMMAND);
  payload_.set_address(address);
  payload_.set_data_length(bytes);
  payload_.set_response_status(tlm::TLM_INCOMPLETE_RESPONSE);
  crossbar_->b_transport(payload_, delay);
  if (payload_.is_response_error())
    throw SimulationFault("main memory answered " + payload_.get_response_string());
  return now + to_ticks(delay);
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
  turns_.push({free_, next});
}

Ticks DmaEngine::take_turn() {
  const int cpe = turns_.top().cpe;
  turns_.pop();
  Queue& queue = queues_[cpe];
  if (!queue.admitted && !admit(cpe)) return kNever;
  const bool fresh = queue.left == queue.requests.front().size;
  issue_grant(cpe, next_step_ + (fresh ? request_time_ : 0));
  queue.turn_end = free_;
  if (queue.left > 0) {
    turns_.push({free_, cpe});
    return kNever;
  }
  const DmaRequest request = queue.requests.front();
  queue.requests.erase(queue.requests.begin());
  release(cpe);
  if (!queue.requests.empty()) start_oldest(cpe);
  queue.done = std::max(queue.done, free_);
  const Cycles reply = clock_.cycles(queue.done) + config_.reply;
  listener_.dma_done(request, reply);
  return clock_.ticks(reply);
}

/// A put's data crosses the buses when the controller asks for it, so both directions take the same course.
void DmaEngine::issue_grant(int cpe, Ticks start) {
  Queue& queue = queues_[cpe];
  const DmaRequest& request = queue.requests.front();
  const bool put = request.kind == DmaRequest::Kind::kPut;
  const Bytes block = request.block > 0 ? request.block : request.size;
  const Ticks issue_time = block < config_.transaction ? small_block_time_ : issue_time_;
  Ticks time = start;
  for (int count = std::min(config_.grant, config_.outstanding); count > 0 && queue.left > 0; --count) {
    const Bytes room = config_.transaction - (queue.address & (config_.transaction - 1));
    const Bytes bytes = std::min(room, queue.left_in_block);
    const Ticks answered = transport(put, queue.address, bytes, time);
    const Ticks arrived = request.kind == DmaRequest::Kind::kBroadcast
                              ? buses_.broadcast(request.rows, bytes, answered)
                              : buses_.carry(cpe, bytes, answered);
    queue.done = std::max(queue.done, arrived);
    slots_[next_slot_] = last_freed_ = std::max(last_freed_, queue.done);
    if (++next_slot_ == slots_.size()) next_slot_ = 0;
    const bool merges = put && ((queue.address | bytes) & (granule_ - 1)) != 0;
    time += merges ? 2 * issue_time : issue_time;

    delivered_ += bytes;
    queue.address += bytes;
    queue.left -= bytes;
    queue.left_in_block -= bytes;
    if (queue.left_in_block == 0) {
      queue.address += request.gap;
      queue.left_in_block = std::min(block, queue.left);
    }
  }
  free_ = time;
}

Ticks DmaEngine::serve_direct() {
  const DirectAccess access = directs_.top().access;
  directs_.pop();
  free_ = next_step_;
  Ticks done = free_ + 1;
  for (Address address = access.address, end = address + access.size; address < end;) {
    const Bytes bytes = std::min(config_.transaction - (address & (config_.transaction - 1)), end - address);
    done = std::max(done, transport(access.write, address, bytes, free_));
    const bool merges = access.write && ((address | bytes) & (granule_ - 1)) != 0;
    free_ += merges ? 2 * issue_time_ : issue_time_;
    address += bytes;
  }
  const Cycles reply = clock_.cycles(done);
  listener_.access_done(access, reply);
  return clock_.ticks(reply);
}

}  // namespace swsim
