// The `dma` mapping. A CPE fetches a tile of items, then the table rows that they name, computes, and writes
// back. It has one set of buffers: the CPEs run free, so they overlap each other's DMA.
#include <fmt/core.h>

#include <algorithm>
#include <numeric>

#include "models/base/error.h"
#include "sim/codegen/dma.h"
#include "sim/workloads/handwritten.h"
#include "sim/workloads/sparse/mapping.h"

namespace swsim::sparse {
namespace {

constexpr Bytes kLdmAlignment = kMaxLanes * 8;
/// Larger requests are no quicker, and leave less to overlap.
constexpr Bytes kLargestRequest = 8192;

class DmaMapping : public Mapping {
 public:
  DmaMapping(const Config& config, KernelData data)
      : Mapping(MappingKind::kDma, config, std::move(data), Parameters::kInLdm), channel_(builder_) {
    allocate(builder_.words_end());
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
      builder_.assign(kCount, held(kCount) + -rounds * tile_);
    }
    for_items(body);
  }

  Pointer row(int table) override {
    const Place& place = tables_[table];
    if (!place.resident) return {slot_pointer(), place.offset};
    const Table& matrix = data_.tables[table];
    load(Opcode::ldw, kTemporary[0], item(0), matrix.key);
    multiply(kTemporary[0], kTemporary[0], matrix.row);
    if (matrix.row > data_.window) out().op(Opcode::addl, kTemporary[0], kTemporary[0], kWindowStart);
    return {kTemporary[0], place.offset};
  }

  void point_at_buffer(Reg pointer, int buffer) override { out().constant(pointer, buffers_[buffer]); }

  void store_row(int argument, Bytes row, Element type, std::span<const Reg> vectors) override {
    builder_.assign(kTemporary[0], window_of(argument, held(kTemporary[0]), row));
    for (std::size_t v = 0; v < vectors.size(); ++v) {
      store(float_opcodes(type).store, vectors[v], {slot_pointer()},
            v * config_.cpe.vector_lanes * bytes_of(type));
    }
    request(DmaDescriptor::kPut, held(slot_pointer()), held(kTemporary[0]), builder_.number(data_.window));
  }

 private:
  static constexpr Reg kTile = kMappingOwn[0];
  static constexpr Reg kTileItems = kMappingOwn[1];
  static constexpr Reg kRequests = kMappingOwn[2];  ///< since the last `await_replies`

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

  void request(DmaDescriptor::Direction direction, Expr local, Expr memory, Expr bytes) {
    channel_.send(direction, local, memory, bytes);
    out().add(kRequests, kRequests, 1);
  }

  void await_replies() {
    channel_.wait_for(held(kRequests));
    out().constant(kRequests, 0);
  }

  void begin() override {
    out().constant(kRequests, 0);
    for (std::size_t t = 0; t < tables_.size(); ++t) {
      if (!tables_[t].resident) continue;
      const Table& matrix = data_.tables[t];
      request(DmaDescriptor::kGet, builder_.number(tables_[t].offset), builder_.argument(matrix.argument),
              builder_.number(matrix.rows * matrix.row));
    }
    for (std::size_t b = 0; b < buffers_.size(); ++b) move_buffer(DmaDescriptor::kGet, b);
    await_replies();
  }

  void end() override {
    for (std::size_t b = 0; b < buffers_.size(); ++b) {
      if (data_.buffers[b].per_worker) move_buffer(DmaDescriptor::kPut, b);
    }
    await_replies();
  }

  void move_buffer(DmaDescriptor::Direction direction, std::size_t index) {
    const Buffer& buffer = data_.buffers[index];
    Expr memory = builder_.argument(buffer.argument);
    if (buffer.per_worker) {
      worker_number(kFirst);
      memory = memory + held(kFirst) * buffer.bytes;
    }
    request(direction, builder_.number(buffers_[index]), memory, builder_.number(buffer.bytes));
  }

  /// The part of `for_share` that is alike for all workers.
  void for_whole_tiles(std::int64_t items, std::int64_t rounds, const Assembler::Body& body) {
    const std::int64_t step = data_.cyclic ? tile_ * data_.workers : tile_;
    split_evenly(0, data_.cyclic ? step : items);
    const Expr first = builder_.contents(kTile, 0, rounds - 1) * step + held(kFirst);
    const auto one_round = [&] { run_tile(first, builder_.number(tile_), body); };
    out().loop(kTile, rounds, kTemporary[0], one_round, everyone_works());
  }

  void for_items(const Assembler::Body& body) override {
    const Expr count = held(kCount);
    builder_.when(count, [&] {
      builder_.assign(kTile, (count + (tile_ - 1)) / tile_);
      out().count_down(kTile, [&] {
        builder_.assign(kTileItems, select(less(count, tile_), count, builder_.number(tile_)));
        run_tile(held(kFirst), builder_.contents(kTileItems, 1, tile_), body);
        out().op(Opcode::addl, kFirst, kFirst, kTileItems);
        out().op(Opcode::subl, kCount, kCount, kTileItems);
      });
    });
  }

  void run_tile(Expr first, Expr items, const Assembler::Body& body) {
    move_streams(DmaDescriptor::kGet, first, items);
    if (slot_ > data_.window) {
      each_item(items, [&] { fetch_rows(); });
      await_replies();
    }
    each_item(items, body);
    move_streams(DmaDescriptor::kPut, first, items);
  }

  void move_streams(DmaDescriptor::Direction direction, Expr first, Expr items) {
    for (std::size_t s = 0; s < streams_.size(); ++s) {
      const Stream& stream = data_.streams[s];
      if (stream.output != (direction == DmaDescriptor::kPut)) continue;
      request(direction, builder_.number(streams_[s]),
              builder_.argument(stream.argument) + first * stream.item, items * stream.item);
    }
    await_replies();
  }

  void fetch_rows() {
    const Reg memory = kTemporary[0];
    for (std::size_t t = 0; t < tables_.size(); ++t) {
      if (tables_[t].resident) continue;
      const Table& matrix = data_.tables[t];
      load(Opcode::ldw, memory, item(0), matrix.key);
      builder_.assign(memory, window_of(matrix.argument, held(memory), matrix.row));
      request(DmaDescriptor::kGet, held(slot_pointer()) + tables_[t].offset, held(memory),
              builder_.number(data_.window));
    }
  }

  void each_item(Expr items, const Assembler::Body& body) {
    builder_.assign(kItem, items);
    for (std::size_t s = 0; s < streams_.size(); ++s) out().constant(kItemPointer[s], streams_[s]);
    if (slot_ > 0) out().constant(slot_pointer(), slots_);
    out().count_down(kItem, [&] {
      with_item(body);
      for (std::size_t s = 0; s < streams_.size(); ++s)
        out().add(kItemPointer[s], kItemPointer[s], data_.streams[s].item);
      if (slot_ > 0) out().add(slot_pointer(), slot_pointer(), slot_);
    });
  }

  codegen::Channel channel_;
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
