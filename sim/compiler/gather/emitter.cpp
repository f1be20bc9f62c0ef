#include "sim/compiler/gather/emitter.h"

#include <stdexcept>

namespace swsim::compiler {

IndexedEmitter::IndexedEmitter(const Config& config, int arguments, Element index_type, std::int64_t size)
    : config_(config),
      code_(config, 0, arguments),
      scratch_(kIndices, config.cpe.vector_lanes),
      channel_(code_),
      index_type_(index_type),
      size_(size) {}

Kernel IndexedEmitter::share_out(std::int64_t tiles, Bytes ldm_bytes, const std::function<void(Expr)>& tile) {
  const Expr cpe =
      (code_.row() * config_.mesh.columns + code_.column()) * config_.core_groups + code_.group();
  code_.loop(code_.number(ceil_div(tiles, config_.cpes())), [&](Expr round) {
    const Expr index = round * config_.cpes() + cpe;
    code_.when(less(index, tiles), [&] { tile(index); });
  });
  if (code_.words_end() > kIndices || scratch_.bytes() > 0)
    throw std::logic_error("a gather or a scatter needs too many words");
  return {.computes_indices = index_type_ != Element::kI64,
          .ldm_bytes = ldm_bytes,
          .code = code_.finish(),
          .parameters = code_.parameters()};
}

Bytes IndexedEmitter::padded(Bytes bytes) const {
  return round_up(bytes + (config_.cpe.vector_lanes - 1) * 8, config_.cpe.vector_lanes * 8);
}

Expr IndexedEmitter::next_origin(Expr& index, std::int64_t size, std::int64_t extent) {
  const Expr origin = clamp(index % ceil_div(size, extent) * extent, 0, size - extent);
  index = index / ceil_div(size, extent);
  return origin;
}

Expr IndexedEmitter::read_index(Expr position, Reg reg) {
  const Expr address = position * bytes_of(index_type_) + kIndices;
  if (index_type_ == Element::kI64) {
    code_.load(Opcode::ldl, reg, address);
    return code_.contents(reg, 0, size_ - 1);
  }
  code_.load(index_type_ == Element::kF64   ? Opcode::fldd
             : index_type_ == Element::kF32 ? Opcode::flds
             : index_type_ == Element::kF16 ? Opcode::ldhe
                                            : Opcode::ldbfe,
             reg, address);
  code_.out().opi(Opcode::fcvtdlr, reg, reg, kTowardZero);
  constexpr std::int64_t kAnyIndex = std::int64_t{1} << 53;
  const Expr raw = code_.contents(reg, -kAnyIndex, kAnyIndex);
  return clamp(raw + less(raw, 0) * size_, 0, size_ - 1);
}

}  // namespace swsim::compiler
