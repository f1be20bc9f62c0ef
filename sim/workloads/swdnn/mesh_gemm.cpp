#include "sim/workloads/swdnn/mesh_gemm.h"

#include <algorithm>
#include <array>

namespace swsim::swdnn {
namespace {

constexpr Bytes kValue = 8;
constexpr int kSums = kTile * kTile;
constexpr Reg kFirstSum = 1;
constexpr Reg kFirstA = 17;
constexpr Reg kFirstW = 21;
constexpr Reg kRound = 26;
constexpr Reg kTileCounter = 27;
constexpr Reg kStepsLeft = 28;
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
  GemmWriter(Assembler& code, const Config& config, MicroKernel kernel, const GemmShare& share, Bytes scratch)
      : code_(code),
        config_(config),
        released_(kernel == MicroKernel::kReleased),
        share_(share),
        scratch_(scratch),
        vector_(config.cpe.vector_lanes * kValue),
        row_(share.m * kValue) {}

  void write() {
    synchronise();
    code_.loop(kRound, config_.mesh.rows, [&] {
      round();
      synchronise();
    });
  }

 private:
  void synchronise() {
    code_.barrier(Bus::kRow);
    code_.barrier(Bus::kColumn);
  }

  void advance(Reg pointer, Bytes bytes) { code_.opi(Opcode::kAdd, pointer, pointer, bytes); }

  /// No register is left to count the strips of M, so that count is in LDM.
  void round() {
    const std::int64_t strips = row_ / (kTile * vector_);
    code_.li(kSpare, strips);
    const std::int64_t strip = code_.here();
    code_.store(Opcode::kStore, Element::kI64, kSpare, kZero, scratch_);
    code_.loop(kTileCounter, share_.n / kTile, [&] { tile(); });
    advance(kPointerA, kTile * vector_);
    advance_by_product(kPointerW, share_.k, -share_.n * kValue);
    advance(kPointerC, kTile * vector_ - share_.n * row_);
    code_.load(Opcode::kLoad, Element::kI64, kSpare, kZero, scratch_);
    advance(kSpare, -1);
    code_.emit({.op = Opcode::kBranchNotZero, .a = kSpare, .imm = strip});
    advance(kPointerA, -row_);
    advance(kPointerC, -row_);
  }

  void tile() {
    code_.op(Opcode::kColumn, kSpare);
    code_.op(Opcode::kRow, kOtherSpare);
    code_.op(Opcode::kSeq, kSpare, kSpare, kRound);
    code_.op(Opcode::kSeq, kOtherSpare, kOtherSpare, kRound);
    if (!released_) {
      for (int sum = 0; sum < kSums; ++sum) load_sum(sum);
    }
    const auto by_row = [&](bool sends_a) {
      code_.if_else(
          kOtherSpare,
          [&] {
            steps({sends_a, true});
          },
          [&] {
            steps({sends_a, false});
          });
    };
    code_.if_else(
        kSpare, [&] { by_row(true); }, [&] { by_row(false); });
    if (!released_) {
      for (int sum = 0; sum < kSums; ++sum) store_sum(sum);
    }
    advance_by_product(kPointerW, share_.k, kTile * kValue);
    advance_by_product(kPointerC, share_.m, kTile * kValue);
  }

  /// The measured kernels serve every size, so they work strides out as they go. With this a tile and a strip
  /// cost what Thesis Fig. 4.8 implies besides their steps.
  void advance_by_product(Reg pointer, std::int64_t values, Bytes each) {
    code_.li(kSpare, values);
    code_.opi(Opcode::kMul, kSpare, kSpare, each);
    code_.op(Opcode::kAdd, pointer, pointer, kSpare);
  }

  /// The last step is apart since it fetches nothing ahead, and the released kernel's first for its loads.
  void steps(Role role) {
    for (int operand = 0; operand < 2; ++operand) {
      move_a(role, operand, 0);
      move_w(role, operand, 0);
    }
    const bool first_apart = released_ && share_.k > 1;
    if (first_apart) step(role, true, false);
    if (const std::int64_t looped = share_.k - (first_apart ? 2 : 1); looped > 0) {
      code_.li(kStepsLeft, looped);
      const std::int64_t start = code_.here();
      step(role, false, false);
      if (released_) code_.op(Opcode::kSlt, kOtherSpare, kZero, kStepsLeft);
      code_.emit({.op = Opcode::kBranchNotZero, .a = released_ ? kOtherSpare : kStepsLeft, .imm = start});
    }
    step(role, released_ && !first_apart, true);
    if (role.sends_a) advance(kPointerA, -(share_.k - 1) * row_);
    if (role.sends_w) advance(kPointerW, -(share_.k - 1) * kValue);
  }

  /// `first` and `last` say whether the released kernel loads or stores the sums in this step.
  void step(Role role, bool first, bool last) {
    const int store_lag = static_cast<int>(std::min<Cycles>(config_.cpe.latency.fma, kSums));
    for (int slot = 0; slot < kSums; ++slot) {
      // The job log needs a tile to cost at least what the tuned kernel's does, so these loads are not
      // hidden.
      if (first) load_sum(slot);
      const Reg sum = kFirstSum + slot;
      code_.op(Opcode::kVFma, sum, kFirstA + kProducts[slot].a, kFirstW + kProducts[slot].w, sum);
      if (slot < 2) move_w(role, 2 + slot, 0);
      if (slot == 2 || slot == 3) move_a(role, slot, 0);
      if (!last) fetch_ahead(role, slot, !first);
      if (released_ && last && slot >= store_lag) store_sum(slot - store_lag);
    }
    if (!released_) return;
    for (int slot = kSums - store_lag; last && slot < kSums; ++slot) store_sum(slot);
    // Nothing published explains why the job log needs a slower step than the issue rules give.
    for (int count = 0; role.sends_a && role.sends_w && count < config_.swdnn.step_padding; ++count) {
      code_.op(Opcode::kNop, kZero);
    }
    if (role.sends_a && !last) {
      code_.li(kSpare, row_);  // where swDNN extracts the stride from a packed register
      code_.op(Opcode::kAdd, kPointerA, kPointerA, kSpare);
    }
  }

  /// What follows FMA number `slot` on behalf of the next step.
  void fetch_ahead(Role role, int slot, bool counts) {
    if (slot == 4 && counts) advance(kStepsLeft, -1);
    if (slot == 8 || slot == 9) move_a(role, slot - 8, row_);
    if (slot == 10 && role.sends_w && released_) {
      advance(kPointerW, kValue);
      broadcast_w(0, kPointerW, 0);
    } else if (slot == 10 || slot == 11) {
      move_w(role, slot - 10, released_ ? 0 : kValue);
    }
    if (slot == 12 && role.sends_a && !released_) advance(kPointerA, row_);
    if (slot == 13 && role.sends_w && !released_) advance(kPointerW, kValue);
  }

  void move_a(Role role, int operand, Bytes ahead) {
    const Reg reg = kFirstA + operand;
    if (!role.sends_a) return code_.emit({.op = Opcode::kGet, .d = reg, .bus = Bus::kRow});
    code_.emit({.op = Opcode::kLoadBroadcast,
                .d = reg,
                .a = kPointerA,
                .imm = ahead + operand * vector_,
                .bus = Bus::kRow});
  }

  void move_w(Role role, int operand, Bytes ahead) {
    const Reg reg = kFirstW + operand;
    if (!role.sends_w) return code_.emit({.op = Opcode::kGet, .d = reg, .bus = Bus::kColumn});
    const Bytes offset = ahead + operand * share_.k * kValue;
    if (!released_) return broadcast_w(operand, kPointerW, offset);
    // The released kernel serves every K with one code, so it computes each address.
    code_.opi(Opcode::kAdd, reg, kPointerW, offset);
    broadcast_w(operand, reg, 0);
  }

  void broadcast_w(int operand, Reg base, Bytes offset) {
    const Reg reg = kFirstW + operand;
    code_.emit({.op = Opcode::kLoadSplatBroadcast, .d = reg, .a = base, .imm = offset, .bus = Bus::kColumn});
  }

  Bytes offset_of(int sum) const { return kProducts[sum].w * row_ + kProducts[sum].a * vector_; }
  void load_sum(int sum) {
    code_.load(Opcode::kVLoad, Element::kF64, kFirstSum + sum, kPointerC, offset_of(sum));
  }
  void store_sum(int sum) {
    code_.store(Opcode::kVStore, Element::kF64, kFirstSum + sum, kPointerC, offset_of(sum));
  }

  Assembler& code_;
  const Config& config_;
  bool released_;
  GemmShare share_;
  Bytes scratch_;
  Bytes vector_;
  Bytes row_;  ///< of A and of C
};

}  // namespace

void emit_mesh_gemm(Assembler& code, const Config& config, MicroKernel kernel, const GemmShare& share,
                    Bytes scratch) {
  GemmWriter(code, config, kernel, share, scratch).write();
}

}  // namespace swsim::swdnn
