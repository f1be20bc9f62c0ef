#pragma once

#include <span>

#include "sim/compiler/emit/code.h"
#include "sim/compiler/tiling/tiling.h"

namespace swsim::compiler {

/// A reply word that counts up to zero: sending requests sets it to minus their number, so a wait needs no
/// count and passes at once if nothing was sent.
class Channel {
 public:
  explicit Channel(Code& code);

  /// The last transfer must have been waited for.
  void start(Opcode direction, Expr ldm, Expr memory, const SiteTiling& shape) const;
  /// The same in parts, for several transfers under one wait.
  void expect(std::int64_t requests) const;
  void send(Opcode direction, Expr ldm, Expr memory, const SiteTiling& shape) const;
  void wait() const;

 private:
  void request(Instruction instruction, std::span<const Piece> pieces) const;

  Code* code_;
  Bytes reply_;
};

}  // namespace swsim::compiler
