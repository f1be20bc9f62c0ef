// How a core finds that its program is wrong, and how it says so.
#include <fmt/core.h>

#include <algorithm>

#include "models/base/error.h"
#include "models/cpe/core.h"

namespace swsim::cores {
namespace {

const char* bus_name(const Op& op) {
  return op.bus == static_cast<int>(Bus::kRow) ? "row" : "column";
}

}  // namespace

std::string Core::name() const {
  if (bus_ports_[0] == nullptr) return fmt::format("MPE of group {}", position_.group);
  return fmt::format("CPE {} (group {}, row {}, column {})", index_, position_.group, position_.row,
                     position_.column);
}

std::string Core::place(const Op& op) const {
  if (job_->supervisor != nullptr) return job_->supervisor->place(site(op));
  return place_of(*job_->program, *job_->kernel, job_->code.source_of(&op));
}

void Core::fault(const Op& op, const std::string& cause) const {
  throw SimulationFault(fmt::format("{}: {}: {}", place(op), name(), cause));
}

void Core::fault_read_only(const Op& op, Address address) const {
  fault(op,
        fmt::format("wild pointer: address {:#x} is in the host's code or constants, which cannot be written",
                    address));
}

void Core::fault_bounds(const Op& op, Bytes address, Bytes size) const {
  if (job_->supervisor != nullptr) {
    if (address >= 0 && address < ldm_->floor) {
      fault(op, fmt::format("null pointer: address {} is in the first {} bytes of LDM, which are reserved",
                            address, ldm_->floor));
    }
    fault(op, fmt::format("{}: {} bytes at address {:#x}, but LDM ends at {:#x}",
                          address < 0 || address > 2 * ldm_->limit() ? "wild pointer" : "LDM overflow", size,
                          address, ldm_->limit()));
  }
  fault(op, fmt::format("LDM overrun: {} bytes at address {}, but the kernel declares {} bytes of LDM", size,
                        address, ldm_->limit()));
}

void Core::fault_target(const Op& op, std::int64_t target) const {
  fault(op, fmt::format("the {} bus has positions 0 to {}, not {}", bus_name(op),
                        bus_ports_[op.bus]->length - 1, target));
}

void Core::fault_guess(const Op& op, Doubt doubt, const char* what) const {
  const std::size_t mark = doubt >> kMarkShift;
  std::string origin;
  if (mark < UINT16_MAX) {
    const Op& source = job_->code.ops[mark];
    const bool loads = source.is_instruction() && instruction_info(source.opcode).accesses();
    origin = fmt::format(" It comes from the {} at {}.",
                         loads                     ? "load"
                         : source.is_instruction() ? "instruction"
                                                   : "loop",
                         place(source));
  }
  throw UncomputedValue(fmt::format(
      "{}: {}: {} depends on a value that a timing run does not compute.{} A timing run knows "
      "arrays that are marked 'index', vectors in kernels that are marked 'indices', and nothing that a "
      "steady loop carries through the iterations left out",
      place(op), name(), what, origin));
}

void Core::fault_note(const Op& loop) const {
  fault(loop, "the loop's note is wrong: its counter does not reach that end in such steps");
}

std::int64_t Core::trips(const Op& loop) const {
  constexpr std::int64_t kMostIterations = std::int64_t{1} << 32;
  if (loop.a == kZero) return 1;
  const std::int64_t end = wrapping_add(steering(loop, loop.b, "a loop's count"), loop.imm);
  const std::int64_t distance = wrapping_subtract(end, steering(loop, loop.a, "a loop's count"));
  if (distance == INT64_MIN || distance % loop.detail != 0 || distance / loop.detail <= 0) fault_note(loop);
  const std::int64_t count = distance / loop.detail;
  if (count > kMostIterations)
    fault(loop, fmt::format("endless loop: {} iterations, where the limit is 2^32", count));
  return count;
}

void Core::check_length(double cycles) const {
  if (cycles <= kLongestLoop) return;
  throw Infeasible(place(*state_.loop().op), "the loop would take more than the limit of 2^44 cycles");
}

Cycles Core::check_access(const Op& op, const Piece& piece, bool write, Cycles time) {
  // A recording serves other buffers too, unless `address_of` pins the base.
  const bool movable = state_.registers.knows(op.a) && !ldm_->checks_every_access;
  const Address address = movable ? wrapping_add(state_.registers[op.a], op.imm) : address_of(op);
  if (op.space == Space::kMemory || (op.space == Space::kAny && address >= config_.cpe.ldm_window() &&
                                     !ldm_->contains(piece.address, piece.bytes))) {
    errand_ = Errand::kDirectAccess;
    return kNotInLdm;
  }
  if (!ldm_->contains(piece.address, piece.bytes)) fault_bounds(op, piece.address, piece.bytes);
  if ((address & op.misaligned) != 0) {
    fault(op, fmt::format("LDM address {} is not aligned to {} bytes", address, op.misaligned + 1));
  }
  if (piece.bytes == 0) return time;
  if (job_->supervisor == nullptr) {
    check_clash(op, piece.address, piece.address + piece.bytes, write, time);
  } else if (!std::exchange(transfers_met_, false) &&
             ldm_->clash(piece.address, piece.address + piece.bytes, write, time) != nullptr) {
    piece_ = piece;
    errand_ = Errand::kMeetTransfers;
    return kNotInLdm;
  }
  ldm_->touch(piece.address + piece.bytes);
  return ldm_->checks_every_access ? time + port_.ldm_delay(piece.address, piece.bytes, write, time) : time;
}

void Core::check_clash(const Op& op, Bytes begin, Bytes end, bool write, Cycles time) const {
  const Transfer* transfer = ldm_->clash(begin, end, write, time);
  if (transfer != nullptr) fault(op, describe_clash(*transfer, begin, end, write));
}

std::string Core::describe_clash(const Transfer& transfer, Bytes begin, Bytes end, bool write) const {
  return fmt::format(
      "{} a DMA buffer before its reply: LDM bytes {} to {} belong to the {} at {} until a wait "
      "has seen the reply word at {}",
      write ? "overwrites" : "reads", std::max(begin, transfer.begin), std::min(end, transfer.end) - 1,
      transfer.incoming ? "get" : "put", place(job_->code.ops[transfer.instruction]), transfer.reply);
}

/// A noted loop always ends, but one made of bare branches may not. Each backward branch and each DMA
/// transaction is a unit of work that stays open until the iteration of the noted loop around it ends.
void Core::spend(const Op& branch) {
  constexpr std::int64_t kMostOpenWork = std::int64_t{1} << 26;
  if (branch.endless) fault(branch, "endless loop: nothing in it can change this branch or leave it");
  if (job_->supervisor == nullptr) job_->open_work += open_work_ - reported_work_;
  reported_work_ = open_work_;
  if (job_->open_work > kMostOpenWork) {
    fault(branch,
          "endless loop: the cores have made 2^26 backward branches and DMA transactions in it; "
          "a loop that is meant to be so long must be a counted 'loop'");
  }
}

std::string Core::describe_wait() const {
  const Op& op = *state_.pc;
  switch (op.action) {
    case Action::kGet:
      return fmt::format("waits for an item on the {} bus", bus_name(op));
    case Action::kBarrier:
      return fmt::format("waits in a {} barrier", bus_name(op));
    case Action::kPoll:
      if (!ldm_->contains(polled_word_, 4))
        return "polls a word in main memory that nothing is left to change";
      return fmt::format(
          "waits for the reply word at {}, which holds {}, but no request that is left can change it",
          polled_word_, read_element(Stored::kI32, ldm_->at(polled_word_)));
    case Action::kEnd:
      return "has finished";
    default:
      return fmt::format("waits for room in its send FIFO on the {} bus", bus_name(op));
  }
}

}  // namespace swsim::cores
