// How a core finds that its program is wrong, and how it says so.
#include <fmt/core.h>

#include "models/base/error.h"
#include "models/cpe/cpe.h"
#include "models/cpe/integer_unit.h"

namespace swsim::cores {
namespace {

const char* bus_name(const Op& op) {
  return op.bus == static_cast<int>(Bus::kRow) ? "row" : "column";
}

}  // namespace

std::string Cpe::name() const {
  if (buses_[0] == nullptr) return fmt::format("MPE of group {}", position_.group);
  return fmt::format("CPE {} (group {}, row {}, column {})", index_, position_.group, position_.row,
                     position_.column);
}

std::string Cpe::place(const Op& op) const {
  return place_of(*job_->program, *job_->kernel, &op - job_->ops.data());
}

void Cpe::fault(const Op& op, const std::string& cause) const {
  throw SimulationFault(fmt::format("{}: {}: {}", place(op), name(), cause));
}

void Cpe::fault_bounds(const Op& op, Bytes address, Bytes size) const {
  fault(op, fmt::format("LDM overrun: {} bytes at address {}, but the kernel declares {} bytes of LDM", size,
                        address, ldm_.limit()));
}

void Cpe::fault_target(const Op& op, std::int64_t target) const {
  fault(op, fmt::format("the {} bus has positions 0 to {}, not {}", bus_name(op), buses_[op.bus]->size() - 1,
                        target));
}

void Cpe::fault_count(const Op& op, std::int64_t count) const {
  fault(op, fmt::format("endless loop: {} iterations, where the limit is 2^32", count));
}

void Cpe::check_length(double cycles) const {
  if (cycles <= kLongestLoop) return;
  fault(*state_.loops[state_.depth - 1].op, "endless loop: it would take more than 2^44 cycles");
}

void Cpe::check_access(const Op& op, Bytes address, bool write, Cycles time) const {
  if (!ldm_.contains(address, op.size)) fault_bounds(op, address, op.size);
  if ((address & op.misaligned) != 0) {
    fault(op, fmt::format("LDM address {} is not aligned to {} bytes", address, op.misaligned + 1));
  }
  check_clash(op, address, address + op.size, write, time);
}

void Cpe::check_clash(const Op& op, Bytes begin, Bytes end, bool write, Cycles time) const {
  const Transfer* transfer = ldm_.clash(begin, end, write, time);
  if (transfer == nullptr) return;
  fault(op, fmt::format(
                "{} a DMA buffer before its reply: LDM bytes {} to {} belong to the {} at {} until a wait "
                "has seen the reply word at {}",
                write ? "overwrites" : "reads", std::max(begin, transfer->begin),
                std::min(end, transfer->end) - 1, transfer->incoming ? "get" : "put",
                place(job_->ops[transfer->instruction]), transfer->reply));
}

/// A counted loop always ends, but one made of branches may not. Each backward branch and each DMA
/// transaction is a unit of work that stays open until the iteration of the counted loop around it ends.
void Cpe::spend(const Op& branch) {
  constexpr std::int64_t kMostOpenWork = std::int64_t{1} << 26;
  if (branch.endless) fault(branch, "endless loop: nothing in it can change this branch or leave it");
  job_->open_work += open_work_ - reported_work_;
  reported_work_ = open_work_;
  if (job_->open_work > kMostOpenWork) {
    fault(branch,
          "endless loop: the cores have made 2^26 backward branches and DMA transactions in it; "
          "a loop that is meant to be so long must be a counted 'loop'");
  }
}

std::string Cpe::describe_wait() const {
  const Op& op = *state_.pc;
  switch (op.action) {
    case Action::kGet:
      return fmt::format("waits for an item on the {} bus", bus_name(op));
    case Action::kBarrier:
      return fmt::format("waits in a {} barrier", bus_name(op));
    case Action::kDmaWait: {
      const Bytes word = wrapping_add(state_.integers[op.c], op.imm);
      return fmt::format(
          "waits for the reply word at {} to reach {}, but no request that is left can take it there", word,
          state_.integers[op.a]);
    }
    case Action::kEnd:
      return "has finished";
    default:
      return fmt::format("waits for room in its send FIFO on the {} bus", bus_name(op));
  }
}

}  // namespace swsim::cores
