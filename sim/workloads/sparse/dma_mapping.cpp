// The `dma` mapping. A CPE fetches a tile of items, then the table rows that they name, computes, and writes
// back. It has one set of buffers: the CPEs run free, so they overlap each other's DMA.
#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <numeric>

#include "models/base/error.h"
#include "sim/workloads/sparse/mapping.h"

namespace swsim::sparse {
namespace {

constexpr Bytes kReplyWord = 0;
constexpr Bytes kLdmAlignment = kMaxLanes * 8;
/// Larger requests are no quicker, and leave less to overlap.
constexpr Bytes kLargestRequest = 8192;

class DmaMapping : public Mapping {
 public:
  DmaMapping(const Config& config, KernelData data) : Mapping(MappingKind::kDma, config, std::move(data)) {
    allocate(8);  // the reply word
    for (const Buffer& buffer : data_.buffers) buffers_.push_back(allocate(buffer.bytes));
    place_tables();
    place_tile();
  }

  void for_share(std::int64_t items, const Assembler::Body& body) override {
    const std::int64_t rounds = items / data_.workers / tile_;
    if (rounds > 0) for_whole_tiles(items, rounds, body);
    const std::int64_t done = rounds * tile_ * data_.workers;
    if (done == items) return;
    if (data_.cyclic) {
      split_evenly(done, items - done);
    } else {
      split_evenly(rounds * tile_, items);
      code_.opi(Opcode::kSub, kCount, kCount, rounds * tile_);
    }
    for_items(body);
  }

  Pointer row(int table) override {
    const Place& place = tables_[table];
    if (!place.resident) return {slot_pointer(), place.offset};
    const Table& matrix = data_.tables[table];
    load(Opcode::kLoad, Element::kI32, kTemporary[0], item(0), matrix.key);
    multiply(kTemporary[0], kTemporary[0], matrix.row);
    if (matrix.row > data_.window) code_.op(Opcode::kAdd, kTemporary[0], kTemporary[0], kWindowStart);
    return {kTemporary[0], place.offset};
  }

  void point_at_buffer(Reg pointer, int buffer) override { code_.li(pointer, buffers_[buffer]); }

  void store_row(int argument, Bytes row, Element type, std::span<const Reg> vectors) override {
    window_address(kMemory, argument, kTemporary[0], row);
    for (std::size_t v = 0; v < vectors.size(); ++v) {
      store(Opcode::kVStore, type, vectors[v], {slot_pointer()},
            v * config_.cpe.vector_lanes * bytes_of(type));
    }
    code_.opi(Opcode::kAdd, kLocal, slot_pointer(), 0);
    code_.li(kSize, data_.window);
    request(Opcode::kDmaPut);
  }

 private:
  static constexpr Reg kTile = kMappingOwn[0];
  static constexpr Reg kTileItems = kMappingOwn[1];
  static constexpr Reg kRequests = kMappingOwn[2];  ///< since the last `await_replies`
  static constexpr Reg kMemory = kTemporary[0];
  static constexpr Reg kLocal = kTemporary[1];
  static constexpr Reg kSize = kTemporary[2];

  /// A table lies whole in LDM at `offset`, or its rows are fetched to `offset` in each item's slot.
  struct Place {
    bool resident = false;
    Bytes offset = 0;
  };

  Bytes ldm_bytes() const override { return used_; }
  Reg slot_pointer() const { return kItemPointer[data_.streams.size()]; }

  Bytes allocate(Bytes bytes) {
    const Bytes start = used_;
    used_ += round_up(bytes, kLdmAlignment);
    return start;
  }

  /// A table stays in LDM, smallest first, if that moves fewer bytes than fetching a row for each item.
  void place_tables() {
    const auto bytes = [&](int table) { return data_.tables[table].rows * data_.tables[table].row; };
    std::vector<int> order(data_.tables.size());
    std::iota(order.begin(), order.end(), 0);
    std::stable_sort(order.begin(), order.end(), [&](int a, int b) { return bytes(a) < bytes(b); });
    tables_.resize(order.size());
    slot_ = data_.window;  // a slot starts with the row that its item may store
    for (const int table : order) {
      const Bytes by_rows = data_.items * round_up(data_.tables[table].row, config_.dma.transaction);
      if (bytes(table) <= by_rows && used_ + bytes(table) <= config_.cpe.ldm / 2) {
        tables_[table] = {true, allocate(bytes(table))};
      } else {
        tables_[table] = {false, slot_};
        slot_ += data_.window;
      }
    }
  }

  void place_tile() {
    const auto needed = [&](std::int64_t items) {
      Bytes bytes = used_ + round_up(items * slot_, kLdmAlignment);
      for (const Stream& stream : data_.streams) bytes += round_up(items * stream.item, kLdmAlignment);
      return bytes;
    };
    if (needed(1) > config_.cpe.ldm) {
      throw Infeasible(data_.name, fmt::format("the dma mapping needs {} bytes of LDM, and cpe.ldm is {}",
                                               needed(1), config_.cpe.ldm));
    }
    Bytes widest = slot_;
    for (const Stream& stream : data_.streams) widest = std::max(widest, stream.item);
    while (tile_ < data_.items && 2 * tile_ * widest <= kLargestRequest &&
           needed(2 * tile_) <= config_.cpe.ldm) {
      tile_ *= 2;
    }
    for (const Stream& stream : data_.streams) streams_.push_back(allocate(tile_ * stream.item));
    slots_ = allocate(tile_ * slot_);
  }

  void request(Opcode op) {
    code_.emit({.op = op, .a = kLocal, .b = kMemory, .imm = kReplyWord, .dma = {.size = kSize}});
    code_.opi(Opcode::kAdd, kRequests, kRequests, 1);
  }

  void request(Opcode op, Bytes local, Bytes size) {
    code_.li(kLocal, local);
    code_.li(kSize, size);
    request(op);
  }

  void clear_replies() {
    code_.store(Opcode::kStore, Element::kI64, kZero, kZero, kReplyWord);
    code_.li(kRequests, 0);
  }

  void await_replies() {
    code_.emit({.op = Opcode::kDmaWait, .a = kRequests, .imm = kReplyWord});
    clear_replies();
  }

  void begin() override {
    clear_replies();
    for (std::size_t t = 0; t < tables_.size(); ++t) {
      if (!tables_[t].resident) continue;
      code_.arg(kMemory, data_.tables[t].argument);
      request(Opcode::kDmaGet, tables_[t].offset, data_.tables[t].rows * data_.tables[t].row);
    }
    for (std::size_t b = 0; b < buffers_.size(); ++b) move_buffer(Opcode::kDmaGet, b);
    await_replies();
  }

  void end() override {
    for (std::size_t b = 0; b < buffers_.size(); ++b) {
      if (data_.buffers[b].per_worker) move_buffer(Opcode::kDmaPut, b);
    }
    await_replies();
  }

  void move_buffer(Opcode op, std::size_t index) {
    const Buffer& buffer = data_.buffers[index];
    if (buffer.per_worker) {
      worker_number(kMemory);
      element_address(kMemory, buffer.argument, kMemory, buffer.bytes);
    } else {
      code_.arg(kMemory, buffer.argument);
    }
    request(op, buffers_[index], buffer.bytes);
  }

  /// The part of `for_share` that is alike for all workers.
  void for_whole_tiles(std::int64_t items, std::int64_t rounds, const Assembler::Body& body) {
    const Reg start = kCount;
    split_evenly(0, data_.cyclic ? tile_ * data_.workers : items);
    code_.opi(Opcode::kAdd, start, kFirst, 0);
    code_.li(kTileItems, tile_);
    const auto one_round = [&] {
      multiply(kFirst, kTile, data_.cyclic ? tile_ * data_.workers : tile_);
      code_.op(Opcode::kAdd, kFirst, kFirst, start);
      run_tile(body);
    };
    code_.loop(kTile, rounds, one_round, everyone_works());
  }

  void for_items(const Assembler::Body& body) override {
    const Reg tiles = kTemporary[0];
    code_.opi(Opcode::kAdd, tiles, kCount, tile_ - 1);
    code_.opi(Opcode::kShr, tiles, tiles, std::countr_zero(static_cast<std::uint64_t>(tile_)));
    code_.loop_by_register(kTile, tiles, [&] {
      code_.li(kTileItems, tile_);
      code_.op(Opcode::kSlt, kTemporary[0], kCount, kTileItems);
      code_.op(Opcode::kSel, kTileItems, kTemporary[0], kCount, kTileItems);
      run_tile(body);
      code_.op(Opcode::kAdd, kFirst, kFirst, kTileItems);
      code_.op(Opcode::kSub, kCount, kCount, kTileItems);
    });
  }

  /// `kTileItems` items from `kFirst` on.
  void run_tile(const Assembler::Body& body) {
    move_streams(Opcode::kDmaGet);
    if (slot_ > data_.window) {
      each_item([&] { fetch_rows(); });
      await_replies();
    }
    each_item(body);
    move_streams(Opcode::kDmaPut);
  }

  void move_streams(Opcode op) {
    for (std::size_t s = 0; s < streams_.size(); ++s) {
      const Stream& stream = data_.streams[s];
      if (stream.output != (op == Opcode::kDmaPut)) continue;
      element_address(kMemory, stream.argument, kFirst, stream.item);
      multiply(kSize, kTileItems, stream.item);
      code_.li(kLocal, streams_[s]);
      request(op);
    }
    await_replies();
  }

  void fetch_rows() {
    for (std::size_t t = 0; t < tables_.size(); ++t) {
      if (tables_[t].resident) continue;
      const Table& matrix = data_.tables[t];
      load(Opcode::kLoad, Element::kI32, kMemory, item(0), matrix.key);
      code_.opi(Opcode::kAdd, kLocal, slot_pointer(), tables_[t].offset);
      window_address(kMemory, matrix.argument, kMemory, matrix.row);
      code_.li(kSize, data_.window);
      request(Opcode::kDmaGet);
    }
  }

  void each_item(const Assembler::Body& body) {
    for (std::size_t s = 0; s < streams_.size(); ++s) code_.li(kItemPointer[s], streams_[s]);
    if (slot_ > 0) code_.li(slot_pointer(), slots_);
    code_.loop_by_register(kItem, kTileItems, [&] {
      body();
      for (std::size_t s = 0; s < streams_.size(); ++s) {
        code_.opi(Opcode::kAdd, kItemPointer[s], kItemPointer[s], data_.streams[s].item);
      }
      if (slot_ > 0) code_.opi(Opcode::kAdd, slot_pointer(), slot_pointer(), slot_);
    });
  }

  Bytes used_ = 0;
  std::int64_t tile_ = 1;  ///< items, a power of two
  Bytes slot_ = 0;         ///< one item's rows
  Bytes slots_ = 0;
  std::vector<Bytes> streams_;
  std::vector<Bytes> buffers_;
  std::vector<Place> tables_;
};

}  // namespace

std::unique_ptr<Mapping> make_dma_mapping(const Config& config, KernelData data) {
  return std::make_unique<DmaMapping>(config, std::move(data));
}

}  // namespace swsim::sparse
