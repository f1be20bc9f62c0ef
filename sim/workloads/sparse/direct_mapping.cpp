// The `mpe` and `direct` mappings: the same plain loop over main memory, on MPEs or on CPEs.
#include "sim/workloads/handwritten.h"
#include "sim/workloads/sparse/mapping.h"

namespace swsim::sparse {
namespace {

class DirectMapping : public Mapping {
 public:
  DirectMapping(MappingKind kind, const Config& config, KernelData data)
      : Mapping(kind, config, std::move(data), Parameters::kInLdm) {}

  void for_share(std::int64_t items, const Assembler::Body& body) override {
    const std::int64_t each = items / data_.workers;
    split_evenly(0, items);
    point_at_first_items();
    if (each > 0)
      out().loop(
          kItem, each, kTemporary[0], [&] { visit(body); }, everyone_works());
    if (items % data_.workers == 0) return;
    builder_.when(builder_.contents(kCount, each, each + 1) + -each, [&] {
      out().constant(kItem, each);
      visit(body);
    });
  }

  Pointer row(int table) override {
    const Table& matrix = data_.tables[table];
    load(Opcode::ldw, kTemporary[0], item(0), matrix.key);
    builder_.assign(kTemporary[0], window_of(matrix.argument, held(kTemporary[0]), matrix.row));
    return {kTemporary[0]};
  }

  void point_at_buffer(Reg pointer, int buffer) override {
    const Buffer& array = data_.buffers[buffer];
    if (!array.per_worker) return builder_.assign(pointer, builder_.argument(array.argument));
    worker_number(pointer);
    element_address(pointer, array.argument, pointer, array.bytes);
  }

  void store_row(int argument, Bytes row, Element type, std::span<const Reg> vectors) override {
    window_address(kTemporary[0], argument, kTemporary[0], row);
    for (std::size_t v = 0; v < vectors.size(); ++v) {
      store(float_opcodes(type).store, vectors[v], {kTemporary[0]},
            v * config_.cpe.vector_lanes * bytes_of(type));
    }
  }

 private:
  static constexpr std::array<Reg, 3> kFirstItem = kMappingOwn;

  void for_items(const Assembler::Body& body) override {
    point_at_first_items();
    builder_.when(held(kCount),
                  [&] { out().loop_by_register(kItem, kCount, kTemporary[0], [&] { visit(body); }); });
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
      if (item == 4 || item == 8) {
        builder_.assign(kItemPointer[s], held(kItem) * item + held(kFirstItem[s]));
        continue;
      }
      if (s == 0 || item != data_.streams[s - 1].item) multiply(kTemporary[0], kItem, item);
      out().op(Opcode::addl, kItemPointer[s], kFirstItem[s], kTemporary[0]);
    }
    with_item(body);
  }
};

}  // namespace

std::unique_ptr<Mapping> make_direct_mapping(MappingKind kind, const Config& config, KernelData data) {
  return std::make_unique<DirectMapping>(kind, config, std::move(data));
}

}  // namespace swsim::sparse
