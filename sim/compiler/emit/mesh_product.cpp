#include "sim/compiler/emit/mesh_product.h"

#include <algorithm>

namespace swsim::compiler {
namespace {

using codegen::Code;
using codegen::Expr;

constexpr Bytes kScalar = 8;
constexpr Bytes kDistance = 4;

/// The loads, or gets, of one operand in a pass of the loop. A move follows the FMA with its slot's number;
/// with a negative slot it belongs to the pass before.
struct Stream {
  Bus bus = Bus::kRow;
  int per_step = 1;
  int ring = 1;
  bool inner = false;
  std::vector<int> slots;
  int pointer_slot = 0;  ///< after which the pointer moves on to the next pass
};

/// A software pipeline for the steps of one round. Every CPE moves operands in the same order, whichever it
/// sends, so the buses cannot deadlock.
class Pipeline {
 public:
  Pipeline(const RegisterTile& tile, int lead)
      : tile_(tile), per_step_(tile.scalars() * tile.vectors), fmas_(per_step_ * tile.unroll), busy_(fmas_) {
    left = {Bus::kRow, tile.scalars(), tile.left_ring, tile.left_inner};
    right = {Bus::kColumn, tile.vectors, tile.right_ring, !tile.left_inner};
    Stream& inner = tile.left_inner ? left : right;
    Stream& outer = tile.left_inner ? right : left;
    place_moves(inner, lead);
    place_moves(outer, lead);
    distance_slot = quietest(0, 0);
    place_pointer(left);
    place_pointer(right);
    counter_slot = quietest(distance_slot, std::max(distance_slot, fmas_ - 2));
  }

  int fmas() const { return fmas_; }

  /// The index within its step of the stream's operand for an FMA.
  int operand(const Stream& stream, int fma) const {
    return stream.inner ? fma % stream.per_step : fma % per_step_ / (per_step_ / stream.per_step);
  }

  Stream left;
  Stream right;
  int distance_slot = 0;
  int counter_slot = 0;

 private:
  int first_use(const Stream& stream, int move) const {
    const int step = (move + stream.per_step * tile_.unroll) / stream.per_step - tile_.unroll;
    const int index = move - step * stream.per_step;
    return step * per_step_ + (stream.inner ? index : index * (per_step_ / stream.per_step));
  }

  int last_use(const Stream& stream, int move) const {
    return first_use(stream, move) +
           (stream.inner ? per_step_ - stream.per_step : per_step_ / stream.per_step - 1);
  }

  /// Takes the first of the least used slots in a range.
  int quietest(int first, int last) {
    const auto load = [&](int slot) -> int& { return busy_[(slot + fmas_) % fmas_]; };
    int best = first;
    for (int slot = first; slot <= last; ++slot) best = load(slot) < load(best) ? slot : best;
    ++load(best);
    return best;
  }

  void place_moves(Stream& stream, int lead) {
    for (int move = 0; move < stream.per_step * tile_.unroll; ++move) {
      int first = last_use(stream, move - stream.ring);
      if (move > 0) first = std::max(first, stream.slots.back());
      // Items on a bus keep their order, also from one pass to the next.
      const int limit = move > 0 ? stream.slots[0] + fmas_ : fmas_;
      first = std::min(first, limit);
      stream.slots.push_back(quietest(first, std::clamp(first_use(stream, move) - lead, first, limit)));
    }
  }

  void place_pointer(Stream& stream) {
    const int first = std::max(stream.slots.back(), 0);
    stream.pointer_slot = quietest(first, std::max(first, stream.slots[0] + fmas_ - 1));
  }

  const RegisterTile& tile_;
  int per_step_;
  int fmas_;
  std::vector<int> busy_;
};

class ProductEmitter {
 public:
  ProductEmitter(Code& code, const MeshProduct& product, const Config& config)
      : code_(code),
        product_(product),
        tile_(product.tile),
        config_(config),
        vector_(config.cpe.vector_lanes * kScalar),
        pipeline_(product.tile, static_cast<int>(config.cpe.latency.load)) {
    left_offsets_ = result_offsets_ = {0};
    for (auto rows = product.rows.rbegin(); rows != product.rows.rend(); ++rows) {
      const std::size_t inner = left_offsets_.size();
      for (std::size_t i = inner; i < inner * rows->tile; ++i) {
        left_offsets_.push_back(left_offsets_[i - inner] + rows->left);
        result_offsets_.push_back(result_offsets_[i - inner] + rows->result);
      }
    }
    // A pointer whose offsets would not reach far enough lies in the middle of their range.
    const OperandRanges& ranges = code.out().ranges();
    const auto bias = [&](Bytes reach) { return ranges.fits_offset(reach) ? 0 : ranges.offset_limit; };
    left_bias_ = bias(std::ranges::max(left_offsets_) + tile_.unroll * kScalar);
    right_bias_ = bias(tile_.unroll * product.pitch);
    result_bias_ = bias(std::ranges::max(result_offsets_) + tile_.vectors * vector_);
  }

  void run() {
    // With a common start every chunk takes the same time, so `fast` mode times only one.
    if (config_.mesh.columns > 1) code_.out().barrier(Bus::kRow, code_.spare());
    if (config_.mesh.rows > 1) code_.out().barrier(Bus::kColumn, code_.spare());
    std::int64_t tiles = vector_tiles();
    for (const MeshProduct::Rows& rows : product_.rows) tiles *= rows.tiles;
    if (tiles == 1) return code_.out().region([&] { register_tile(code_.number(0)); });
    code_.loop(tiles, [&](Expr index) { register_tile(index); });
  }

 private:
  std::int64_t vector_tiles() const { return product_.pitch / vector_ / tile_.vectors; }

  void register_tile(Expr index) {
    const Expr across = index % vector_tiles() * (tile_.vectors * vector_);
    Expr left = code_.number(product_.left + left_bias_);
    Expr result = across + (product_.result + result_bias_);
    Expr right = across + (product_.right + right_bias_);
    index = index / vector_tiles();
    for (auto rows = product_.rows.rbegin(); rows != product_.rows.rend(); ++rows) {
      left = left + index % rows->tiles * (rows->tile * rows->left);
      result = result + index % rows->tiles * (rows->tile * rows->result);
      right = right + index % rows->tiles * rows->right;
      index = index / rows->tiles;
    }
    code_.holding(tile_.scalars() * tile_.vectors, [&](std::span<const Reg> sums) {
      sums_ = sums;
      move_sums(result, true);
      code_.loop(product_.rounds, [&](Expr round) { by_role(round, left, right); });
      move_sums(result, false);
    });
  }

  void move_sums(Expr result, bool load) {
    Emitter& out = code_.out();
    if (load && !product_.accumulates) {
      for (const Reg sum : sums_) out.op(Opcode::vfmov, sum);
      return;
    }
    const Reg base = code_.evaluate(result);
    for (int i = 0; i < sums_.size(); ++i) {
      const Bytes offset = result_offsets_[i / tile_.vectors] + i % tile_.vectors * vector_ - result_bias_;
      load ? out.load(Opcode::vldd, sums_[i], base, offset) : out.store(Opcode::vstd, sums_[i], base, offset);
    }
  }

  void by_role(Expr round, Expr left, Expr right) {
    const auto in_column = [&](bool sends_left) {
      const auto run = [&](bool sends_right) {
        sends_left_ = sends_left;
        sends_right_ = sends_right;
        steps(left, right);
      };
      code_.when(
          equal(code_.row(), round), [&] { run(true); }, [&] { run(false); });
    };
    code_.when(
        equal(code_.column(), round * product_.spacing), [&] { in_column(true); }, [&] { in_column(false); });
  }

  void steps(Expr left, Expr right) {
    std::vector<Expr> pointers;
    if (sends_left_) pointers.push_back(left);
    if (sends_right_) pointers.push_back(right);
    const std::vector<Reg> free = code_.free_registers();
    code_.evaluate(pointers);
    left_pointer_ = free[0];
    right_pointer_ = free[sends_left_ ? 1 : 0];
    counter_ = free[2];
    distance_ = free[3];
    rings_.assign(free.begin() + 4, free.end());

    Emitter& out = code_.out();
    if (product_.passes > 1) out.constant(counter_, (1 - product_.passes) * kDistance);
    for (int slot = -pipeline_.fmas(); slot < 0; ++slot) moves_at(slot);
    if (product_.passes > 1) {
      const std::int64_t top = out.here();
      pass(true);
      out.branch(Opcode::bne, counter_, top);
    }
    pass(false);
  }

  void pass(bool another_follows) {
    for (int fma = 0; fma < pipeline_.fmas(); ++fma) {
      const int step = fma / static_cast<int>(sums_.size());
      const int scalar = pipeline_.operand(pipeline_.left, fma);
      const int vector = pipeline_.operand(pipeline_.right, fma);
      const Reg sum = sums_[scalar * tile_.vectors + vector];
      code_.out().op(Opcode::vmad, sum, ring(pipeline_.left, step * tile_.scalars() + scalar),
                     ring(pipeline_.right, step * tile_.vectors + vector), sum);
      moves_at(fma);
      if (!another_follows) continue;
      control_at(fma);
      moves_at(fma - pipeline_.fmas());
    }
  }

  void control_at(int slot) {
    Emitter& out = code_.out();
    const bool by_table = product_.distances != 0;
    if (slot == pipeline_.distance_slot && sends_left_ && by_table)
      out.load(Opcode::ldw, distance_, counter_, product_.distances);
    if (slot == pipeline_.left.pointer_slot && sends_left_) {
      by_table ? out.op(Opcode::addl, left_pointer_, left_pointer_, distance_)
               : out.add(left_pointer_, left_pointer_, tile_.unroll * kScalar);
    }
    if (slot == pipeline_.right.pointer_slot && sends_right_)
      out.add(right_pointer_, right_pointer_, tile_.unroll * product_.pitch);
    if (slot == pipeline_.counter_slot) out.add(counter_, counter_, kDistance);
  }

  Reg ring(const Stream& stream, int move) const {
    return rings_.at((stream.bus == Bus::kRow ? 0 : tile_.left_ring) + move % stream.ring);
  }

  void moves_at(int slot) {
    for (const Stream* stream : {&pipeline_.left, &pipeline_.right}) {
      for (int move = 0; move < stream->slots.size(); ++move) {
        if (stream->slots[move] == slot) emit_move(*stream, move);
      }
    }
  }

  void emit_move(const Stream& stream, int move) {
    const int step = move / stream.per_step;
    const int index = move % stream.per_step;
    Emitter& out = code_.out();
    if (stream.bus == Bus::kRow && sends_left_) {
      out.load(config_.mesh.columns > 1 ? Opcode::ldder : Opcode::ldde, ring(stream, move), left_pointer_,
               left_offsets_[index] + step * kScalar - left_bias_);
    } else if (stream.bus == Bus::kColumn && sends_right_) {
      out.load(config_.mesh.rows > 1 ? Opcode::vldc : Opcode::vldd, ring(stream, move), right_pointer_,
               step * product_.pitch + index * vector_ - right_bias_);
    } else {
      out.get(stream.bus, ring(stream, move));
    }
  }

  Code& code_;
  const MeshProduct& product_;
  const RegisterTile& tile_;
  const Config& config_;
  Bytes vector_;
  Pipeline pipeline_;
  std::vector<Bytes> left_offsets_;  ///< of each scalar of the register tile
  std::vector<Bytes> result_offsets_;
  Bytes left_bias_ = 0;
  Bytes right_bias_ = 0;
  Bytes result_bias_ = 0;

  std::span<const Reg> sums_;
  std::vector<Reg> rings_;
  bool sends_left_ = false;
  bool sends_right_ = false;
  Reg left_pointer_ = kZero;
  Reg right_pointer_ = kZero;
  Reg counter_ = kZero;
  Reg distance_ = kZero;
};

}  // namespace

void emit_mesh_product(Code& code, const MeshProduct& product, const Config& config) {
  ProductEmitter(code, product, config).run();
}

}  // namespace swsim::compiler
