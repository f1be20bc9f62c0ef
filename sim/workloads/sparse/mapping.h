// A kernel says what data it needs and what it does with one item. A mapping decides who runs it and how the
// data gets there, so each kernel is written once.
#pragma once

#include <array>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "models/config/config.h"
#include "models/trace/assembler.h"
#include "models/trace/program.h"
#include "sim/codegen/code.h"

namespace swsim::sparse {

enum class MappingKind {
  kMpe,     ///< the MPE of each core group, through its caches
  kDirect,  ///< the CPEs, with loads and stores to main memory
  kDma,     ///< the CPEs, on tiles in LDM
};
inline constexpr std::array<std::string_view, 3> kMappingNames = {"mpe", "direct", "dma"};

/// An array that is read or written in order, one item for each run of the body.
struct Stream {
  int argument;
  Bytes item;
  bool output = false;
};

/// A matrix of which each item needs one row. The row's number is a 32-bit integer in the first stream.
struct Table {
  int argument;
  std::int64_t rows;
  Bytes row;
  Bytes key;  ///< where the number is in the item
};

/// A small array that every item uses: a constant, or accumulators of which each worker has its own set.
struct Buffer {
  int argument;
  Bytes bytes;
  bool per_worker = false;
};

struct KernelData {
  std::string name;
  int workers = 1;              ///< the first so many MPEs or CPEs take part
  std::int64_t items = 0;       ///< the most that one of them handles
  std::vector<Stream> streams;  ///< at most three, or two if there is a window
  std::vector<Table> tables;
  std::vector<Buffer> buffers;
  Bytes window = 0;  ///< the part of a row, from `kWindowStart` on, that `row` and `store_row` deal with
  /// For `for_share` by DMA: workers take tiles in turn, instead of one contiguous part each.
  bool cyclic = false;
  int arguments = 63;  ///< the launch has at most so many, and LDM has room for them
};

struct Pointer {
  Reg base;
  Bytes offset = 0;
};

/// The MPEs or CPEs that a mapping can use.
int worker_count(const Config& config, MappingKind kind);

class Mapping {
 public:
  /// A kernel may use these until its next call of the mapping.
  static constexpr std::array<Reg, 3> kTemporary = {3, 2, 1};
  /// This register and those above it are the kernel's.
  static constexpr Reg kWindowStart = 13;

  /// Throws Infeasible if not even one item fits LDM.
  static std::unique_ptr<Mapping> make(MappingKind kind, const Config& config, KernelData data);
  virtual ~Mapping() = default;

  /// The kernel in which every worker runs `work`. Call it once.
  Kernel build(const Assembler::Body& work);
  /// Where a kernel writes real instructions.
  Emitter& out() { return builder_.out(); }
  /// The same place, for a kernel in format 1's macros.
  Assembler& code() { return code_; }

  /// Runs `body` on items 0 to `items` - 1, which are shared evenly among the workers.
  virtual void for_share(std::int64_t items, const Assembler::Body& body) = 0;
  /// Runs `body` in order on the worker's own items. `bounds` is an index array of 32-bit integers, in which
  /// worker w finds its first item at w and its end at w + 1.
  void for_range(int bounds, const Assembler::Body& body);

  /// The stream's current item.
  Pointer item(int stream) const { return {kItemPointer[stream]}; }
  /// The window of the row that the current item names. It lasts until the next call of the mapping.
  virtual Pointer row(int table) = 0;
  /// Sets `pointer` to the start of a buffer.
  virtual void point_at_buffer(Reg pointer, int buffer) = 0;
  /// Writes the window of the row whose number is in kTemporary[0]. At most once for each item.
  virtual void store_row(int argument, Bytes row, Element type, std::span<const Reg> vectors) = 0;

  /// A real load or store, of LDM or main memory as the mapping has it.
  void load(Opcode op, Reg value, Pointer from, Bytes offset = 0);
  void store(Opcode op, Reg value, Pointer to, Bytes offset = 0);
  /// `op` is the macro as it would be for LDM.
  void load(Opcode op, Element type, Reg value, Pointer from, Bytes offset = 0);
  void store(Opcode op, Element type, Reg value, Pointer to, Bytes offset = 0);

 protected:
  using Expr = codegen::Expr;

  static constexpr Reg kItem = 4;
  static constexpr std::array<Reg, 3> kItemPointer = {5, 6, 7};
  static constexpr Reg kFirst = 8;
  static constexpr Reg kCount = 9;
  static constexpr std::array<Reg, 3> kMappingOwn = {10, 11, 12};

  enum class Parameters {
    kByMacros,  ///< all of LDM is the mapping's
    kInLdm,     ///< the mapping's LDM starts at `builder_.words_end()`
  };
  Mapping(MappingKind kind, const Config& config, KernelData data,
          Parameters parameters = Parameters::kByMacros);

  /// Runs `body` on `kCount` items from `kFirst` on, and may change both.
  virtual void for_items(const Assembler::Body& body) = 0;
  virtual void begin() {}
  virtual void end() {}
  virtual Bytes ldm_bytes() const { return 0; }

  /// What a register holds. Only a count may be compared or divided.
  Expr held(Reg reg) { return builder_.contents(reg, 0, kAnyCount); }
  /// The address of the window of a row. It needs Parameters::kInLdm.
  Expr window_of(int argument, Expr row_number, Bytes row);
  /// Keeps `builder_` from kItem and kItemPointer while `body` runs.
  void with_item(const Assembler::Body& body);
  /// These overwrite kTemporary[2].
  void worker_number(Reg d);
  void element_address(Reg d, int argument, Reg index, Bytes element);
  void window_address(Reg d, int argument, Reg row_number, Bytes row);
  void multiply(Reg d, Reg a, std::int64_t factor);
  /// Sets `kFirst` and `kCount` to the worker's part of `items` items that start at `start`.
  void split_evenly(std::int64_t start, std::int64_t items);
  /// A loop is steady only if nobody is left out of it.
  bool everyone_works() const { return data_.workers == worker_count(config_, kind_); }

  MappingKind kind_;
  const Config& config_;
  KernelData data_;
  codegen::Code builder_;  ///< it has the registers below kFirst
  Assembler& code_;

 private:
  static constexpr std::int64_t kAnyCount = INT32_MAX;

  Space space() const { return kind_ == MappingKind::kDma ? Space::kLdm : Space::kMemory; }

  Parameters parameters_;
};

std::unique_ptr<Mapping> make_direct_mapping(MappingKind kind, const Config& config, KernelData data);
std::unique_ptr<Mapping> make_dma_mapping(const Config& config, KernelData data);

}  // namespace swsim::sparse
