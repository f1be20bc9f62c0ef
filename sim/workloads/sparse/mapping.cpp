#include "sim/workloads/sparse/mapping.h"

#include <algorithm>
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

Mapping::Mapping(MappingKind kind, const Config& config, KernelData data, Parameters parameters)
    : kind_(kind),
      config_(config),
      data_(std::move(data)),
      builder_(config, 0, data_.arguments),
      code_(builder_.out().assembler()),
      parameters_(parameters) {}

Kernel Mapping::build(const Assembler::Body& work) {
  const auto whole = [&] {
    begin();
    work();
    end();
  };
  builder_.holding(kRegisters - kFirst, [&](std::span<const Reg>) {
    if (everyone_works()) return whole();
    worker_number(kTemporary[0]);
    builder_.when(less(held(kTemporary[0]), data_.workers), whole);
  });
  const bool in_ldm = parameters_ == Parameters::kInLdm;
  return {.name = data_.name,
          .on_mpe = kind_ == MappingKind::kMpe,
          .ldm_bytes = std::max(ldm_bytes(), in_ldm ? builder_.words_end() : 0),
          .code = builder_.finish(),
          .parameters = in_ldm ? builder_.parameters() : Kernel::kNoParameters};
}

void Mapping::for_range(int bounds, const Assembler::Body& body) {
  const Reg address = kTemporary[0];
  worker_number(address);
  element_address(address, bounds, address, 4);
  out().load(Opcode::ldw, kFirst, address, 0, Space::kMemory);
  out().load(Opcode::ldw, kCount, address, 4, Space::kMemory);
  out().op(Opcode::subl, kCount, kCount, kFirst);
  for_items(body);
}

void Mapping::load(Opcode op, Reg value, Pointer from, Bytes offset) {
  out().load(op, value, from.base, from.offset + offset, space());
}

void Mapping::store(Opcode op, Reg value, Pointer to, Bytes offset) {
  out().store(op, value, to.base, to.offset + offset, space());
}

void Mapping::load(Opcode op, Element type, Reg value, Pointer from, Bytes offset) {
  code_.load(kind_ == MappingKind::kDma ? op : to_main_memory(op), type, value, from.base,
             from.offset + offset);
}

void Mapping::store(Opcode op, Element type, Reg value, Pointer to, Bytes offset) {
  code_.store(kind_ == MappingKind::kDma ? op : to_main_memory(op), type, value, to.base, to.offset + offset);
}

Mapping::Expr Mapping::window_of(int argument, Expr row_number, Bytes row) {
  const Expr matrix = builder_.argument(argument);
  return (row > data_.window ? matrix + held(kWindowStart) : matrix) + row_number * row;
}

void Mapping::with_item(const Assembler::Body& body) {
  builder_.holding(kFirst - kItem, [&](std::span<const Reg>) { body(); });
}

// The group varies fastest, so that a kernel with few workers still uses every DMA engine.
void Mapping::worker_number(Reg d) {
  const auto group = [&] {
    if (parameters_ == Parameters::kInLdm) return builder_.group();
    code_.op(Opcode::kGroup, kTemporary[2]);
    return held(kTemporary[2]);
  };
  if (kind_ == MappingKind::kMpe) return builder_.assign(d, group());
  builder_.assign(d, builder_.row());
  multiply(d, d, config_.mesh.columns);
  builder_.assign(d, held(d) + builder_.column());
  multiply(d, d, config_.core_groups);
  builder_.assign(d, held(d) + group());
}

void Mapping::multiply(Reg d, Reg a, std::int64_t factor) {
  builder_.assign(d, held(a) * factor);
}

void Mapping::element_address(Reg d, int argument, Reg index, Bytes element) {
  multiply(d, index, element);
  if (parameters_ == Parameters::kInLdm) return builder_.assign(d, held(d) + builder_.argument(argument));
  code_.arg(kTemporary[2], argument);
  out().op(Opcode::addl, d, d, kTemporary[2]);
}

void Mapping::window_address(Reg d, int argument, Reg row_number, Bytes row) {
  element_address(d, argument, row_number, row);
  if (row > data_.window) out().op(Opcode::addl, d, d, kWindowStart);
}

void Mapping::split_evenly(std::int64_t start, std::int64_t items) {
  const std::int64_t each = items / data_.workers;
  const std::int64_t spare = items % data_.workers;  // one more for each of the first workers
  worker_number(kFirst);
  const Expr worker = builder_.contents(kFirst, 0, data_.workers - 1);
  builder_.assign(kCount, less(worker, spare) + each);
  builder_.assign(kFirst,
                  worker * each + select(less(worker, spare), worker, builder_.number(spare)) + start);
}

}  // namespace swsim::sparse
