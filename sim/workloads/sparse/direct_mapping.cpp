// The `mpe` and `direct` mappings: the same plain loop over main memory, on MPEs or on CPEs.
#include "sim/workloads/sparse/mapping.h"

namespace swsim::sparse {
namespace {

class DirectMapping : public Mapping {
 public:
  DirectMapping(MappingKind kind, const Config& config, KernelData data)
      : Mapping(kind, config, std::move(data)) {}

  void for_share(std::int64_t items, const Assembler::Body& body) override {
    const std::int64_t each = items / data_.workers;
    split_evenly(0, items);
    point_at_first_items();
    code_.loop(
        kItem, each, [&] { visit(body); }, everyone_works());
    if (items % data_.workers == 0) return;
    code_.opi(Opcode::kSub, kCount, kCount, each);
    code_.unless(Opcode::kBranchZero, kCount, [&] {
      code_.li(kItem, each);
      visit(body);
    });
  }

  Pointer row(int table) override {
    const Table& matrix = data_.tables[table];
    load(Opcode::kLoad, Element::kI32, kTemporary[0], item(0), matrix.key);
    window_address(kTemporary[0], matrix.argument, kTemporary[0], matrix.row);
    return {kTemporary[0]};
  }

  void point_at_buffer(Reg pointer, int buffer) override {
    const Buffer& array = data_.buffers[buffer];
    if (!array.per_worker) return code_.arg(pointer, array.argument);
    worker_number(pointer);
    element_address(pointer, array.argument, pointer, array.bytes);
  }

  void store_row(int argument, Bytes row, Element type, std::span<const Reg> vectors) override {
    window_address(kTemporary[0], argument, kTemporary[0], row);
    for (std::size_t v = 0; v < vectors.size(); ++v) {
      store(Opcode::kVStore, type, vectors[v], {kTemporary[0]},
            v * config_.cpe.vector_lanes * bytes_of(type));
    }
  }

 private:
  static constexpr std::array<Reg, 3> kFirstItem = kMappingOwn;

  void for_items(const Assembler::Body& body) override {
    point_at_first_items();
    code_.loop_by_register(kItem, kCount, [&] { visit(body); });
  }

  void point_at_first_items() {
    for (std::size_t s = 0; s < data_.streams.size(); ++s) {
      element_address(kFirstItem[s], data_.streams[s].argument, kFirst, data_.streams[s].item);
    }
  }

  /// Addresses come from the counter alone, as a steady loop requires.
  void visit(const Assembler::Body& body) {
    for (std::size_t s = 0; s < data_.streams.size(); ++s) {
      const Bytes item = data_.streams[s].item;
      if (s == 0 || item != data_.streams[s - 1].item) multiply(kTemporary[0], kItem, item);
      code_.op(Opcode::kAdd, kItemPointer[s], kFirstItem[s], kTemporary[0]);
    }
    body();
  }
};

}  // namespace

std::unique_ptr<Mapping> make_direct_mapping(MappingKind kind, const Config& config, KernelData data) {
  return std::make_unique<DirectMapping>(kind, config, std::move(data));
}

}  // namespace swsim::sparse
