// Loads, stores and atomics whose address lies in main memory. The core stops until each is answered.
#include <fmt/core.h>

#include "models/cpe/core.h"

namespace swsim::cores {
namespace {

constexpr std::int64_t kEffortOfDirectAccess = 16;

}  // namespace

Stop Core::direct(const Op& op) {
  if (writing_back_) return submit_access(true, state_.pipeline.now);
  errand_ = Errand::kNone;
  const Address address = address_of(op);
  if (footprint_ != nullptr) {
    ++footprint_->interruptions;
    footprint_->write(op.d);
  }
  if (op.action == Action::kLoadSend) fault(op, "a load that broadcasts reads only LDM");
  if (op.action == Action::kFetchAndAdd && address >= 0 && address < config_.cpe.ldm_window())
    fault(op, fmt::format("an atomic works only on main memory, and address {} is in LDM", address));
  piece_ = piece_of(op, address);
  if (piece_.bytes != 0 && (accessed_ == nullptr || piece_.address < accessed_->begin ||
                            piece_.address > accessed_->end - piece_.bytes)) {
    accessed_ = job_->memory->find(piece_.address, piece_.bytes, number());
    if (accessed_ == nullptr) fault(op, job_->memory->describe_stray(piece_.address, piece_.bytes));
  }
  if ((address & op.misaligned) != 0)
    fault(op, fmt::format("the address is not aligned to {} bytes", op.misaligned + 1));

  const bool write = op.writes_memory();
  if (piece_.bytes != 0 && accessed_->read_only && (write || op.action == Action::kFetchAndAdd))
    fault_read_only(op, address);
  --state_.counters[write ? Counters::kLdmWrites : Counters::kLdmReads];
  --state_.counters[Counters::kLdmBusy];
  const Cycles time = state_.pipeline.issue_p1(operands_ready(op));
  if (piece_.bytes != 0) return submit_access(write, time);
  // The upper part of a vector that turns out to be aligned is empty.
  if (!write) {
    std::fill_n(state_.registers.vector(op.d), job_->code.lanes(), 0);
    state_.registers.doubts[op.d] = 0;
    state_.ready[op.d] = time + op.latency;
  }
  retire();
  return Stop::kNot;
}

Stop Core::submit_access(bool write, Cycles time) {
  job_->effort += kEffortOfDirectAccess;
  accessed_->reach(piece_.address + piece_.bytes);
  state_.counters[write ? Counters::kBytesWritten : Counters::kBytesRead] += piece_.bytes;
  state_.counters[Counters::kIndexAccesses] += accessed_->array->index ? 1 : 0;
  const auto completion = port_.access({.write = write,
                                        .group = position_.group,
                                        .cpe = index_,
                                        .time = time,
                                        .address = piece_.address + accessed_->shift,
                                        .size = piece_.bytes});
  if (!completion) return Stop::kAccess;
  complete_access(*completion);
  return Stop::kNot;
}

void Core::finish_access(Cycles time) {
  complete_access({time, time});
}

/// An atomic takes effect when its read is served, and then writes the word back.
void Core::complete_access(const CorePort::Completion& completion) {
  const Op& op = *state_.pc;
  if (!writing_back_) move_accessed_bytes(op);
  if (op.d != kSinkRegister) state_.ready[op.d] = completion.ready;
  writing_back_ = op.action == Action::kFetchAndAdd && !writing_back_;
  stall(Counters::kMemoryStall, completion.resume + (writing_back_ ? 1 : 0));
  if (!writing_back_) retire();
}

void Core::move_accessed_bytes(const Op& op) {
  static constexpr std::array<std::byte, kMaxLanes * 8> kZeros{};
  MainMemory::Extent& extent = *accessed_;
  Registers& registers = state_.registers;
  const int lanes = job_->code.lanes();
  const bool integer =
      op.action == Action::kLoad || op.action == Action::kStore || op.action == Action::kFetchAndAdd;
  const bool computed = integer || job_->computes_vectors;
  const Doubt moved = op.lanes == Lanes::kOne ? 1 : (Doubt{1} << lanes) - 1;
  std::byte* const bytes = extent.bytes == nullptr ? nullptr : extent.bytes + (piece_.address - extent.begin);
  if (op.writes_memory()) {
    if (extent.kept && computed) store_piece(op, piece_, registers.vector(op.b), bytes, lanes);
    if (!extent.kept || !computed || (registers.doubts[op.b] & moved) != 0) extent.uncomputed = true;
    return;
  }
  const bool known = computed && extent.is_known(job_->computes_vectors);
  if (known) load_piece(op, piece_, bytes != nullptr ? bytes : kZeros.data(), registers.vector(op.d), lanes);
  Doubt& doubt = registers.doubts[op.d];
  doubt = known ? doubt & ~moved : doubt_from(op, (doubt & kAllLanes) | moved);
  if (op.action != Action::kFetchAndAdd) return;
  if (extent.kept) write_element(op.stored, wrapping_add(read_element(op.stored, bytes), 1), bytes);
  extent.uncomputed = extent.uncomputed || !extent.kept;
}

}  // namespace swsim::cores
