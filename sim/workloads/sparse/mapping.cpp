#include "sim/workloads/sparse/mapping.h"

#include <bit>
#include <stdexcept>

namespace swsim::sparse {
namespace {

Opcode to_main_memory(Opcode op) {
  switch (op) {
    case Opcode::kLoad:
      return Opcode::kGlobalLoad;
    case Opcode::kVLoad:
      return Opcode::kGlobalVLoad;
    case Opcode::kVStore:
      return Opcode::kGlobalVStore;
    case Opcode::kVLoadSplat:
      return Opcode::kGlobalVLoadSplat;
    case Opcode::kVStoreLane:
      return Opcode::kGlobalVStoreLane;
    default:
      throw std::logic_error("a mapped kernel uses an access that main memory lacks");
  }
}

}  // namespace

int worker_count(const Config& config, MappingKind kind) {
  return kind == MappingKind::kMpe ? config.core_groups : config.cpes();
}

std::unique_ptr<Mapping> Mapping::make(MappingKind kind, const Config& config, KernelData data) {
  return kind == MappingKind::kDma ? make_dma_mapping(config, std::move(data))
                                   : make_direct_mapping(kind, config, std::move(data));
}

Mapping::Mapping(MappingKind kind, const Config& config, KernelData data)
    : kind_(kind), config_(config), data_(std::move(data)) {}

Kernel Mapping::build(const Assembler::Body& work) {
  const auto whole = [&] {
    begin();
    work();
    end();
  };
  if (everyone_works()) {
    whole();
  } else {
    worker_number(kTemporary[0]);
    code_.opi(Opcode::kSlt, kTemporary[0], kTemporary[0], data_.workers);
    code_.unless(Opcode::kBranchZero, kTemporary[0], whole);
  }
  return {.name = data_.name,
          .on_mpe = kind_ == MappingKind::kMpe,
          .ldm_bytes = ldm_bytes(),
          .code = code_.take()};
}

void Mapping::for_range(int bounds, const Assembler::Body& body) {
  const Reg address = kTemporary[0];
  worker_number(address);
  element_address(address, bounds, address, 4);
  code_.load(Opcode::kGlobalLoad, Element::kI32, kFirst, address, 0);
  code_.load(Opcode::kGlobalLoad, Element::kI32, kCount, address, 4);
  code_.op(Opcode::kSub, kCount, kCount, kFirst);
  for_items(body);
}

void Mapping::load(Opcode op, Element type, Reg value, Pointer from, Bytes offset) {
  code_.load(kind_ == MappingKind::kDma ? op : to_main_memory(op), type, value, from.base,
             from.offset + offset);
}

void Mapping::store(Opcode op, Element type, Reg value, Pointer to, Bytes offset) {
  code_.store(kind_ == MappingKind::kDma ? op : to_main_memory(op), type, value, to.base, to.offset + offset);
}

// The group varies fastest, so that a kernel with few workers still uses every DMA engine.
void Mapping::worker_number(Reg d) {
  if (kind_ == MappingKind::kMpe) return code_.op(Opcode::kGroup, d);
  const Reg part = kTemporary[2];
  code_.op(Opcode::kRow, d);
  multiply(d, d, config_.mesh.columns);
  code_.op(Opcode::kColumn, part);
  code_.op(Opcode::kAdd, d, d, part);
  multiply(d, d, config_.core_groups);
  code_.op(Opcode::kGroup, part);
  code_.op(Opcode::kAdd, d, d, part);
}

void Mapping::multiply(Reg d, Reg a, std::int64_t factor) {
  const auto bits = static_cast<std::uint64_t>(factor);
  if (std::has_single_bit(bits)) return code_.opi(Opcode::kShl, d, a, std::countr_zero(bits));
  code_.opi(Opcode::kMul, d, a, factor);
}

void Mapping::element_address(Reg d, int argument, Reg index, Bytes element) {
  code_.arg(kTemporary[2], argument);
  multiply(d, index, element);
  code_.op(Opcode::kAdd, d, d, kTemporary[2]);
}

void Mapping::window_address(Reg d, int argument, Reg row_number, Bytes row) {
  element_address(d, argument, row_number, row);
  if (row > data_.window) code_.op(Opcode::kAdd, d, d, kWindowStart);
}

void Mapping::split_evenly(std::int64_t start, std::int64_t items) {
  const std::int64_t each = items / data_.workers;
  const std::int64_t spare = items % data_.workers;  // one more for each of the first workers
  const Reg worker = kTemporary[0];
  const Reg earlier_spares = kTemporary[1];
  worker_number(worker);
  code_.opi(Opcode::kSlt, kCount, worker, spare);
  code_.li(earlier_spares, spare);
  code_.op(Opcode::kSel, earlier_spares, kCount, worker, earlier_spares);
  code_.opi(Opcode::kAdd, kCount, kCount, each);
  multiply(kFirst, worker, each);
  code_.op(Opcode::kAdd, kFirst, kFirst, earlier_spares);
  code_.opi(Opcode::kAdd, kFirst, kFirst, start);
}

}  // namespace swsim::sparse
