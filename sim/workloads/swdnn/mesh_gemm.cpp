#include "sim/workloads/swdnn/mesh_gemm.h"

#include <algorithm>
#include <array>
#include <stdexcept>

namespace swsim::swdnn {
namespace {

constexpr Bytes kValue = 8;
constexpr int kSums = kTile * kTile;
constexpr Reg kPointerA = 1;
constexpr Reg kPointerW = 2;
/// At a tile's second row, from where an offset reaches all four however long they are.
constexpr Reg kPointerC = 3;
constexpr Reg kFirstSum = 4;
constexpr Reg kFirstA = kFirstSum + kSums;
constexpr Reg kFirstW = kFirstA + kTile;
constexpr Reg kRound = kFirstW + kTile;
constexpr Reg kTileCounter = kRound + 1;
constexpr Reg kStepsLeft = kRound + 2;
/// With no register left, the released kernel keeps A's stride in this lane of kRound.
constexpr int kStrideLane = 1;
/// The registers of operands 2 and 3 are free between a step's last FMA and the next step's moves.
constexpr Reg kSpare = kFirstA + 2;
constexpr Reg kOtherSpare = kFirstA + 3;

struct Product {
  int a;
  int w;
};

/// A step goes through the tile by quarters, so that each operand's register is free for at least a load's
/// latency before the next step needs it. Eight registers then do for two steps in flight.
constexpr std::array<Product, kSums> kProducts = {{{0, 0},
                                                   {1, 0},
                                                   {0, 1},
                                                   {1, 1},
                                                   {0, 2},
                                                   {1, 2},
                                                   {0, 3},
                                                   {1, 3},
                                                   {2, 0},
                                                   {3, 0},
                                                   {2, 1},
                                                   {3, 1},
                                                   {2, 2},
                                                   {3, 2},
                                                   {2, 3},
                                                   {3, 3}}};

struct Role {
  bool sends_a;
  bool sends_w;
};

class GemmWriter {
 public:
  GemmWriter(Emitter& code, const Config& config, MicroKernel kernel, const GemmShare& share, Bytes scratch)
      : code_(code),
        config_(config),
        released_(kernel == MicroKernel::kReleased),
        share_(share),
        strips_left_(scratch),
        depth_(scratch + 4),
        vector_(config.cpe.vector_lanes * kValue),
        row_(share.m * kValue) {}

  void write() {
    if (released_) {
      code_.constant(kSpare, row_);
      code_.insert(kRound, kSpare, kZero, kStrideLane);
    }
    code_.constant(kSpare, share_.k);
    code_.store(Opcode::stw, kSpare, kZero, depth_);
    synchronise();
    code_.loop(kRound, config_.mesh.rows, kSpare, [&] {
      choose_role();
      if (!released_) synchronise();  // swDNN's source goes straight on to the next round
    });
  }

 private:
  void synchronise() {
    code_.barrier(Bus::kRow, kSpare);
    code_.barrier(Bus::kColumn, kOtherSpare);
  }

  void advance(Reg pointer, Bytes bytes) { code_.add(pointer, pointer, bytes); }

  void choose_role() {
    code_.read_control(kSpare, kColumnCsr);
    code_.read_control(kOtherSpare, kRowCsr);
    code_.op(Opcode::cmpeq, kSpare, kSpare, kRound);
    code_.op(Opcode::cmpeq, kOtherSpare, kOtherSpare, kRound);
    const auto by_row = [&](bool sends_a) {
      const Role sender{sends_a, true};
      const Role receiver{sends_a, false};
      code_.if_else(
          kOtherSpare, [&] { round(sender); }, [&] { round(receiver); });
    };
    code_.if_else(
        kSpare, [&] { by_row(true); }, [&] { by_row(false); });
  }

  void round(Role role) {
    code_.constant(kSpare, row_ / (kTile * vector_));
    const std::int64_t strip = code_.here();
    code_.store(Opcode::stw, kSpare, kZero, strips_left_);
    code_.repeat(kTileCounter, share_.n / kTile, [&] { tile(role); });
    code_.load(Opcode::ldw, kOtherSpare, kZero, strips_left_);
    advance(kPointerA, kTile * vector_);
    advance(kPointerC, kTile * vector_ - share_.n * row_);
    advance(kPointerW, -share_.k * share_.n * kValue);
    code_.add(kSpare, kOtherSpare, -1);
    code_.branch(Opcode::bne, kSpare, strip);
    advance(kPointerA, -row_);
    advance(kPointerC, -row_);
  }

  void tile(Role role) {
    for (int sum = 0; !released_ && sum < kSums; ++sum) load_sum(sum);
    steps(role);
    if (released_) {
      advance(kPointerW, share_.k * kTile * kValue);
      return advance(kPointerC, kTile * row_);
    }
    for (int sum = 0; sum < kSums - 1; ++sum) store_sum(sum);
    code_.load(Opcode::ldw, kSpare, kZero, depth_);
    store_sum(kSums - 1);
    advance_by_tile(kPointerW, kSpare);
    code_.constant(kSpare, share_.m);
    advance_by_tile(kPointerC, kSpare);
  }

  /// The measured kernel serves every size, so it works strides out as it goes. With this a tile costs what
  /// Thesis Fig. 4.8 implies besides its steps.
  void advance_by_tile(Reg pointer, Reg values) {
    code_.opi(Opcode::mull, values, values, kTile * kValue);
    code_.op(Opcode::addl, pointer, pointer, values);
  }

  /// The last step is apart since it fetches nothing ahead, and the released kernel's first for its loads.
  void steps(Role role) {
    for (int operand = 0; operand < 2; ++operand) {
      move_a(role, operand, 0);
      address_w(role, operand);
      move_w(role, operand, 0);
    }
    for (int operand = 2; operand < kTile; ++operand) address_w(role, operand);
    const bool first_apart = released_ && share_.k > 1;
    if (first_apart) step(role, true, false);
    if (const std::int64_t looped = share_.k - (first_apart ? 2 : 1); looped > 0) {
      code_.constant(kStepsLeft, looped);
      const std::int64_t start = code_.here();
      step(role, false, false);
      if (released_) code_.op(Opcode::cmplt, kOtherSpare, kZero, kStepsLeft);
      code_.branch(Opcode::bne, released_ ? kOtherSpare : kStepsLeft, start);
    }
    step(role, released_ && !first_apart, true);
    if (role.sends_a) advance(kPointerA, -(share_.k - 1) * row_);
    if (role.sends_w) advance(kPointerW, -(share_.k - 1) * kValue);
  }

  /// `first` and `last` say whether the released kernel loads or stores the sums in this step.
  void step(Role role, bool first, bool last) {
    const int store_lag = static_cast<int>(std::min<Cycles>(config_.cpe.latency.fma, kSums));
    for (int slot = 0; slot < kSums; ++slot) {
      // Left unhidden, these loads stand for the extracts with which swDNN's own code starts and ends a tile.
      if (first) load_sum(slot);
      const Reg sum = kFirstSum + slot;
      code_.op(Opcode::vmad, sum, kFirstA + kProducts[slot].a, kFirstW + kProducts[slot].w, sum);
      if (slot < 2) move_w(role, 2 + slot, 0);
      if (slot == 2 || slot == 3) move_a(role, slot, 0);
      if (!last) fetch_ahead(role, slot, !first);
      if (released_ && last && slot >= store_lag) store_sum(slot - store_lag);
    }
    if (!released_) return;
    for (int slot = kSums - store_lag; last && slot < kSums; ++slot) store_sum(slot);
    for (int count = 0; role.sends_a && role.sends_w && count < config_.swdnn.step_padding; ++count) {
      code_.op(Opcode::nop, kZero);
    }
    if (last) return;
    if (role.sends_a) code_.opi(Opcode::vextf, kSpare, kRound, kStrideLane);
    for (int operand = 2; operand < kTile; ++operand) address_w(role, operand);
    if (role.sends_a) code_.op(Opcode::addl, kPointerA, kPointerA, kSpare);
  }

  /// What follows FMA number `slot` on behalf of the next step.
  void fetch_ahead(Role role, int slot, bool counts) {
    if (slot == 4 && counts) advance(kStepsLeft, -1);
    if (slot == 8 || slot == 9) move_a(role, slot - 8, row_);
    if (released_) {
      if (slot == 5 && role.sends_w) advance(kPointerW, kValue);
      if (slot == 10 || slot == 12) address_w(role, (slot - 10) / 2);
      if (slot == 11 || slot == 13) move_w(role, (slot - 11) / 2, 0);
      return;
    }
    if (slot == 10 || slot == 11) move_w(role, slot - 10, kValue);
    if (slot == 12 && role.sends_a) advance(kPointerA, row_);
    if (slot == 13 && role.sends_w) advance(kPointerW, kValue);
  }

  void move_a(Role role, int operand, Bytes ahead) {
    const Reg reg = kFirstA + operand;
    if (!role.sends_a) return code_.get(Bus::kRow, reg);
    code_.load(Opcode::vldr, reg, kPointerA, ahead + operand * vector_);
  }

  void move_w(Role role, int operand, Bytes ahead) {
    const Reg reg = kFirstW + operand;
    if (!role.sends_w) return code_.get(Bus::kColumn, reg);
    if (released_) return code_.load(Opcode::lddec, reg, reg, 0);
    code_.load(Opcode::lddec, reg, kPointerW, ahead + operand * share_.k * kValue);
  }

  /// The released kernel serves every K with one code, so it computes each address, in the operand's
  /// register.
  void address_w(Role role, int operand) {
    if (released_ && role.sends_w) code_.add(kFirstW + operand, kPointerW, operand * share_.k * kValue);
  }

  Bytes offset_of(int sum) const { return (kProducts[sum].w - 1) * row_ + kProducts[sum].a * vector_; }
  void load_sum(int sum) { code_.load(Opcode::vldd, kFirstSum + sum, kPointerC, offset_of(sum)); }
  void store_sum(int sum) { code_.store(Opcode::vstd, kFirstSum + sum, kPointerC, offset_of(sum)); }

  Emitter& code_;
  const Config& config_;
  bool released_;
  GemmShare share_;
  Bytes strips_left_;  ///< this and the next are 32-bit words of LDM, since no register is left
  Bytes depth_;
  Bytes vector_;
  Bytes row_;  ///< of A and of C
};

}  // namespace

void emit_mesh_gemm(codegen::Code& code, const Config& config, MicroKernel kernel, const GemmShare& share,
                    const GemmAddresses& addresses) {
  if (code.free_registers().size() < kStepsLeft) throw std::logic_error("the mesh GEMM lacks registers");
  code.evaluate(std::array{addresses.a, addresses.w, addresses.c + share.m * kValue});
  GemmWriter(code.out(), config, kernel, share, addresses.scratch).write();
}

}  // namespace swsim::swdnn
