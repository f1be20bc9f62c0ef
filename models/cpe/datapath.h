// What instructions do to the values in a core's registers and LDM, apart from their time.
#pragma once

#include "models/cpe/footprint.h"
#include "models/cpe/product_runs.h"
#include "models/isa/meaning.h"
#include "models/mesh/untimed_bus.h"

namespace swsim::cores {

/// `kData` computes vectors, of `kLanes` lanes, as the registers are, if that is not 0. `kTracks` keeps
/// account of what is not computed. `kRecords` fills a footprint.
template <int kLanes, bool kData, bool kTracks, bool kRecords>
class Datapath {
 public:
  Datapath(Registers& registers, LdmStore& ldm, Footprint* footprint, int lanes)
      : registers_(registers),
        values_(registers.vector(0)),
        stride_(registers.vector(1) - values_),
        ldm_(ldm),
        footprint_(footprint),
        lanes_(lanes) {}

  int lanes() const { return kLanes != 0 ? kLanes : lanes_; }
  std::int64_t value(Reg reg) const { return *lanes_of(reg); }
  bool knows(Reg reg) const { return !kTracks || registers_.knows(reg); }

  void set(Reg reg, std::int64_t value) const {
    if constexpr (kRecords) footprint_->write(reg);
    assign(reg, value);
  }

  void add(const Op& op) const {
    if (!sources_known(op, op.b)) [[unlikely]]
      return forget(op);
    assign(op.d, wrapping_add(wrapping_add(value(op.a), value(op.b)), op.imm));
    if constexpr (kRecords) footprint_->write(op.d, footprint_->add(op.a, op.b));
  }

  bool is_taken(const Op& branch) const {
    pin_sources(branch);
    return isa::scalar_result_on<ExecutionUnit::kBranch>(branch.opcode, sources(branch)) != 0;
  }

  void scalar(const Op& op) const { sources_known(op, op.c) ? set(op.d, result(op)) : forget(op); }

  void vector(const Op& op) const {
    if constexpr (!kData) return forget_whole(op);
    if constexpr (kTracks) registers_.doubts[op.d] = doubt_of_vector(op);
    if (op.opcode == Opcode::vmad) {
      isa::compute_lanes<Opcode::vmad, kLanes>(sources(op), lanes(), lanes_of(op.d));
    } else {
      isa::vector_result(op.opcode, sources(op), lanes(), lanes_of(op.d));
    }
  }

  /// Returns false, and does nothing, unless all its items are at hand.
  bool multiply(const ProductRun& run, UntimedPort& row, UntimedPort& column) const {
    if (!row.holds(run.items[0]) || !column.holds(run.items[1])) return false;
    const std::array<const std::int64_t*, 3> sources = {row.take(run.items[0]), column.take(run.items[1]),
                                                        values_};
    const auto at = [&](ProductRun::Operand operand) { return sources[operand.source] + operand.place; };
    for (const ProductRun::Fma& fma : run.fmas)
      isa::compute_lanes<Opcode::vmad, kLanes>({at(fma.a), at(fma.b), values_ + fma.c, 0}, lanes(),
                                               values_ + fma.d);
    for (const auto& [reg, item] : run.kept) isa::copy_lanes(lanes_of(reg), at(item), lanes());
    return true;
  }

  /// Descriptors and packed integers are made of these, so every run computes them.
  void move_lanes(const Op& op) const {
    const bool extracts = op.opcode == Opcode::vextf || op.opcode == Opcode::vextw;
    const int lane =
        static_cast<int>(op.opcode == Opcode::vextw || op.opcode == Opcode::vinsw ? op.imm / 2 : op.imm);
    const Reg whole = extracts || op.opcode == Opcode::vfmov ? op.a : op.b;
    if constexpr (kRecords) footprint_->read_lanes(registers_, whole);
    if (extracts) {
      if (!kTracks || registers_.knows(op.a, lane)) return set(op.d, result(op));
      pin_sources(op);
      if constexpr (kRecords) footprint_->write(op.d);
      return registers_.forget(op.d, registers_.doubts[op.a]);
    }
    pin_sources(op);
    if constexpr (kRecords) footprint_->write_whole(op.d);
    if constexpr (kTracks) {
      Doubt doubt = registers_.doubts[whole];
      if (op.opcode == Opcode::vinsf) doubt &= ~(Doubt{1} << lane);
      if (op.opcode != Opcode::vfmov && !registers_.knows(op.a))
        doubt = (registers_.doubts[op.a] & ~kAllLanes) | (doubt & kAllLanes) | Doubt{1} << lane;
      registers_.doubts[op.d] = doubt;
      if ((doubt & kAllLanes) == kAllLanes) return;
    }
    isa::vector_result(op.opcode, sources(op), register_lanes(lanes()), lanes_of(op.d));
  }

  void load_integer(const Op& op, Bytes address) const {
    if constexpr (kRecords) footprint_->load(op, ldm_, address);
    set(op.d, read_element(op.stored, ldm_.at(address)));
    if (kTracks && !ldm_.shadow.knows_access(address, op.size)) [[unlikely]]
      registers_.forget(op.d, doubt_from(op));
  }

  void store_integer(const Op& op, Bytes address) const {
    if constexpr (kRecords) {
      footprint_->store(op, ldm_, address);
      footprint_->pin(op.b);
    }
    write_element(op.stored, registers_[op.b], ldm_.at(address));
    if constexpr (kTracks) {
      ldm_.note_written(address);
      registers_.knows(op.b) ? ldm_.shadow.learn_access(address, op.size)
                             : ldm_.shadow.forget_access(address, op.size);
    }
  }

  template <bool kWhole>
  void load_vector(const Op& op, const Piece& piece) const {
    if constexpr (!kData) {
      if (op.lanes != Lanes::kOne) return forget_whole(op);
      if constexpr (kRecords) footprint_->write(op.d);
      return registers_.forget(op.d, doubt_from(op));
    }
    const std::byte* from = ldm_.at(piece.address);
    std::int64_t* to = lanes_of(op.d);
    kWhole ? load_lanes(op, from, to, lanes()) : load_piece(op, piece, from, to, lanes());
    if constexpr (kTracks) {
      Doubt doubt = op.lanes == Lanes::kOne ? registers_.doubts[op.d] & kAllLanes & ~Doubt{1} : 0;
      each_word(op, piece,
                [&](Bytes word, Doubt lanes) { doubt |= ldm_.shadow.knows_access(word, 4) ? 0 : lanes; });
      registers_.doubts[op.d] = doubt_from(op, doubt);
    }
  }

  template <bool kWhole>
  void store_vector(const Op& op, const Piece& piece) const {
    if constexpr (!kData) return ldm_.shadow.forget_access(piece.address, piece.bytes);
    const std::int64_t* from = lanes_of(op.b);
    std::byte* to = ldm_.at(piece.address);
    kWhole ? store_lanes(op, from, to, lanes()) : store_piece(op, piece, from, to, lanes());
    if constexpr (kTracks) {
      each_word(op, piece, [&](Bytes word, Doubt lanes) {
        (registers_.doubts[op.b] & lanes) == 0
            ? ldm_.shadow.learn_access(word, std::min(bytes_of(op.stored), 4))
            : ldm_.shadow.forget_access(word, 4);
      });
    }
  }

  /// Instructions of `loop` write vectors to these registers, a bit for each.
  void forget_vectors(std::uint64_t written, const Op& loop) const {
    for (written &= ~footprint_->origins.blank; written != 0; written &= written - 1) {
      const auto reg = static_cast<Reg>(std::countr_zero(written));
      footprint_->write_blank(reg);
      registers_.doubts[reg] = doubt_from(loop);
    }
  }

  /// Returns the lanes that are in doubt.
  std::uint16_t send(Reg reg, std::int64_t* item) const {
    if constexpr (kData) isa::copy_lanes(item, lanes_of(reg), lanes());
    return kData && kTracks ? static_cast<std::uint16_t>(registers_.doubts[reg]) : 0;
  }

  void receive(const Op& op, const std::int64_t* item, std::uint16_t doubt) const {
    if constexpr (!kData) return forget_whole(op);
    isa::copy_lanes(lanes_of(op.d), item, lanes());
    if constexpr (kTracks) registers_.doubts[op.d] = doubt_from(op, doubt);
  }

 private:
  /// Registers are as wide as the chip's, however few lanes the kernel uses.
  std::int64_t* lanes_of(Reg reg) const { return values_ + reg * (kLanes != 0 ? kLanes : stride_); }
  void assign(Reg reg, std::int64_t value) const {
    *lanes_of(reg) = value;
    if constexpr (kTracks) registers_.learn(reg);
  }

  isa::Sources sources(const Op& op) const {
    return {lanes_of(op.a), lanes_of(op.b), lanes_of(op.c), op.imm};
  }

  std::int64_t result(const Op& op) const {
    pin_sources(op);
    return op.action == Action::kScalar
               ? isa::scalar_result_on<ExecutionUnit::kInteger>(op.opcode, sources(op))
               : isa::scalar_result(op.opcode, sources(op));
  }

  bool sources_known(const Op& op, Reg third) const {
    const auto& doubts = registers_.doubts;
    return !kTracks || ((doubts[op.a] | doubts[op.b] | doubts[third]) & 1) == 0;
  }

  void pin_sources(const Op& op) const {
    if constexpr (kRecords) {
      footprint_->pin(op.a);
      footprint_->pin(op.b);
      footprint_->pin(op.c);
    }
  }

  /// For a scalar operation with a source that is not known.
  void forget(const Op& op) const {
    pin_sources(op);
    if constexpr (kRecords) footprint_->write(op.d);
    registers_.forget(op.d, registers_.doubts[!knows(op.a) ? op.a : !knows(op.b) ? op.b : op.c]);
  }

  void forget_whole(const Op& op) const {
    if constexpr (kRecords) footprint_->write_blank(op.d);
    registers_.doubts[op.d] = doubt_from(op);
  }

  Doubt doubt_of_vector(const Op& op) const {
    const auto& doubts = registers_.doubts;
    const Doubt all = (Doubt{1} << lanes()) - 1;
    Doubt unknown = (doubts[op.a] | doubts[op.b] | doubts[op.c]) & all;
    if (unknown == 0) return 0;
    const Reg cause = (doubts[op.a] & all) != 0 ? op.a : (doubts[op.b] & all) != 0 ? op.b : op.c;
    if (op.opcode == Opcode::vshff && registers_.knows(op.c)) {
      unknown = 0;
      for (int i = 0; i < lanes(); ++i) {
        const Doubt source = doubts[i < lanes() / 2 ? op.b : op.a];
        unknown |= (source >> isa::picked_lane(registers_[op.c] | op.imm, i, lanes()) & 1) << i;
      }
    } else if (op.opcode == Opcode::vshff || op.opcode == Opcode::sllow || op.opcode == Opcode::srlow ||
               (!registers_.knows(op.b) && instruction_info(op.opcode).has('B'))) {
      unknown = all;
    }
    return (doubts[cause] & ~kAllLanes) | unknown;
  }

  /// Calls `visit` with each word of a piece, and the lanes that it fills or comes from.
  template <class Visit>
  void each_word(const Op& op, const Piece& piece, Visit visit) const {
    const int lane = lane_bytes(op.stored);
    for (int offset = 0; offset < piece.bytes; offset += std::min(lane, Shadow::kWordBytes)) {
      visit(piece.address + offset,
            op.lanes == Lanes::kEvery ? kAllLanes : Doubt{1} << (piece.position + offset) / lane);
    }
  }

  Registers& registers_;
  std::int64_t* values_;
  std::ptrdiff_t stride_;
  LdmStore& ldm_;
  Footprint* footprint_;
  int lanes_;
};

}  // namespace swsim::cores
