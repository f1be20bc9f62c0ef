#include "sim/workloads/sparse/factor_update.h"

#include <algorithm>

#include "models/base/error.h"
#include "sim/workloads/handwritten.h"

namespace swsim::sparse {
namespace {

/// Every worker adds a partial G to merge, so a worker with fewer rows costs more than it saves.
constexpr std::int64_t kFewestRowsPerWorker = 8;

/// An item is one row of M and of U.
class UpdateKernel {
 public:
  enum StreamNumber { kM, kU };
  enum BufferNumber { kSolver, kGram };

  UpdateKernel(Mapping& mapping, const MatrixTarget& target)
      : mapping_(mapping),
        out_(mapping.out()),
        target_(target),
        opcodes_(float_opcodes(target.type())),
        vectors_(target.window_vectors()) {}

  void emit(std::int64_t rows) {
    mapping_.for_share(rows, [&] {
      for (int w = 0; w < target_.windows(); ++w) solve(w * target_.window_bytes());
      for (int w = 0; w < target_.windows(); ++w) add_to_gram(w * target_.window_bytes());
    });
  }

 private:
  static constexpr Reg kMatrixRow = Mapping::kWindowStart;
  static constexpr Reg kCounter = kMatrixRow + 1;
  static constexpr Reg kScale = kCounter + 1;
  static constexpr Reg kRow = kScale + 1;
  static constexpr Reg kOther = kRow + kMaxWindowVectors;
  static_assert(kOther + kMaxWindowVectors <= kRegisters);

  void load_window(Reg first, Pointer from) {
    for (int v = 0; v < vectors_; ++v) {
      mapping_.load(opcodes_.load, first + v, from, v * target_.vector_bytes());
    }
  }

  void store_window(Reg first, Pointer to) {
    for (int v = 0; v < vectors_; ++v) {
      mapping_.store(opcodes_.store, first + v, to, v * target_.vector_bytes());
    }
  }

  /// Runs `body` for each r, with element r of the stream's item in `kScale` and the window of the buffer's
  /// row r in `kOther`.
  void for_each_column(int stream, int buffer, Bytes window, const Emitter::Body& body) {
    const Reg element = Mapping::kTemporary[0];
    mapping_.point_at_buffer(kMatrixRow, buffer);
    out_.move(element, mapping_.item(stream).base);
    out_.repeat(kCounter, target_.rank, [&] {
      mapping_.load(opcodes_.load_every, kScale, {element});
      load_window(kOther, {kMatrixRow, window});
      out_.add(element, element, bytes_of(target_.type()));
      body();
      out_.add(kMatrixRow, kMatrixRow, target_.row_bytes());
    });
  }

  void solve(Bytes window) {
    for (int v = 0; v < vectors_; ++v) out_.op(Opcode::vfmov, kRow + v);
    for_each_column(kM, kSolver, window, [&] {
      for (int v = 0; v < vectors_; ++v) out_.op(opcodes_.fma, kRow + v, kScale, kOther + v, kRow + v);
    });
    store_window(kRow, {mapping_.item(kU).base, window});
  }

  void add_to_gram(Bytes window) {
    if (target_.windows() > 1) load_window(kRow, {mapping_.item(kU).base, window});
    for_each_column(kU, kGram, window, [&] {
      for (int v = 0; v < vectors_; ++v) out_.op(opcodes_.fma, kOther + v, kScale, kRow + v, kOther + v);
      store_window(kOther, {kMatrixRow, window});
    });
  }

  Mapping& mapping_;
  Emitter& out_;
  const MatrixTarget& target_;
  FloatOpcodes opcodes_;
  int vectors_;
};

std::unique_ptr<Mapping> map_update(const MatrixTarget& target, KernelData data) {
  try {
    return Mapping::make(target.mapping, target.config, data);
  } catch (const Infeasible&) {
    data.name += "_direct";
    return Mapping::make(MappingKind::kDirect, target.config, data);
  }
}

}  // namespace

FactorUpdate add_factor_update(Compiled& compiled, const MatrixTarget& target, int mode, int m,
                               std::int64_t rows) {
  const auto workers = static_cast<int>(std::min<std::int64_t>(worker_count(target.config, target.mapping),
                                                               ceil_div(rows, kFewestRowsPerWorker)));
  const Bytes square = target.rank * target.row_bytes();
  const FactorUpdate arrays{add_array(compiled, {.name = "solver", .bytes = square}),
                            add_array(compiled, {.name = "u", .bytes = rows * target.row_bytes()}),
                            add_array(compiled, {.name = "gram", .bytes = square})};
  const int parts =
      workers == 1 ? arrays.gram : add_array(compiled, {.name = "gram_parts", .bytes = workers * square});

  const auto mapping =
      map_update(target, {.name = "update" + std::to_string(mode),
                          .workers = workers,
                          .items = ceil_div(rows, workers),
                          .streams = {{0, target.row_bytes()}, {1, target.row_bytes(), true}},
                          .buffers = {{2, square}, {3, square, true}},
                          .arguments = 4});
  add_launch(compiled, mapping->build([&] { UpdateKernel(*mapping, target).emit(rows); }),
             {{m}, {arrays.factor}, {arrays.solver}, {parts}}, "FactorUpdate",
             2 * rows * target.rank * target.rank);
  if (workers == 1) return arrays;

  std::vector<std::int32_t> keys;
  for (int r = 0; r < target.rank; ++r) {
    for (int worker = 0; worker < workers; ++worker) keys.insert(keys.end(), {r, worker * target.rank + r});
  }
  add_merge(compiled, target, "gram" + std::to_string(mode), {{parts}, std::int64_t{workers} * target.rank},
            std::move(keys), arrays.gram);
  return arrays;
}

}  // namespace swsim::sparse
