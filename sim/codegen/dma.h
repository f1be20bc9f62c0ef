#pragma once

#include <span>
#include <vector>

#include "sim/codegen/code.h"

namespace swsim::codegen {

/// The shape of what moves: evenly spaced blocks of memory, packed in LDM.
struct DmaShape {
  /// Everything before it again, by further requests.
  struct Repeat {
    std::int64_t count = 1;
    Bytes memory = 0;
    Bytes ldm = 0;
  };

  Bytes block = 0;
  std::int64_t blocks = 1;
  Bytes stride = 0;             ///< from one block's start to the next
  std::vector<Repeat> repeats;  ///< innermost first
  std::uint64_t rows = 0;       ///< a get with any is a broadcast to them

  /// A gap that no descriptor can hold takes a request for each block.
  std::int64_t requests() const;
};

/// A reply word that counts up to zero: sending requests sets it to minus their number, so a wait needs no
/// count and passes at once if nothing was sent.
class Channel {
 public:
  using Direction = DmaDescriptor::Direction;

  explicit Channel(Code& code);

  /// The last transfer must have been waited for.
  void start(Direction direction, Expr ldm, Expr memory, const DmaShape& shape) const;
  /// The same in parts, for several transfers under one wait.
  void expect(std::int64_t requests) const { expect(code_->number(requests)); }
  void expect(Expr requests) const;
  void send(Direction direction, Expr ldm, Expr memory, const DmaShape& shape) const;
  /// One request for contiguous bytes.
  void send(Direction direction, Expr ldm, Expr memory, Expr bytes) const;
  void wait() const;
  /// In place of `expect` and `wait`, where the number of requests shows only once they are sent.
  void wait_for(Expr requests) const;

 private:
  void request(Reg descriptor, Reg ldm, Reg memory, std::span<const DmaShape::Repeat> repeats) const;

  Code* code_;
  Bytes reply_;
};

}  // namespace swsim::codegen
