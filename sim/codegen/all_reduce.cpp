// Items do not name their sender, so a receiver can only tell them apart by their order. Two facts give one:
// a CPE's items leave in the order of its puts, and the bus carries one item at a time.
#include "sim/codegen/all_reduce.h"

#include <algorithm>
#include <stdexcept>
#include <vector>

namespace swsim {
namespace {

int bus_length(const Config& config, Bus bus) {
  return bus == Bus::kRow ? config.mesh.columns : config.mesh.rows;
}

/// The chip has no maximum instruction: it takes a compare and a select.
bool needs_select(Combine combine) {
  return combine == Combine::kMax || combine == Combine::kMin;
}

void begin_combine(Emitter& code, Combine combine, Reg accumulator, Reg operand, Reg scratch, Element type) {
  const bool single = type == Element::kF32;
  switch (combine) {
    case Combine::kSum:
      return code.op(single ? Opcode::vadds : Opcode::vaddd, accumulator, accumulator, operand);
    case Combine::kProduct:
      return code.op(single ? Opcode::vmuls : Opcode::vmuld, accumulator, accumulator, operand);
    case Combine::kMax:
      return code.op(Opcode::vfcmplt, scratch, accumulator, operand);
    case Combine::kMin:
      return code.op(Opcode::vfcmplt, scratch, operand, accumulator);
  }
}

void finish_combine(Emitter& code, Combine combine, Reg accumulator, Reg operand, Reg scratch) {
  if (needs_select(combine)) code.op(Opcode::vseleq, accumulator, scratch, accumulator, operand);
}

/// One step of an owner's work: receive so many items, then combine so many pairs side by side.
struct Wave {
  int gets;
  int pairs;
};

/// The waves that fold `items` arrivals into one accumulator with `spare` other registers.
std::vector<Wave> plan_waves(int items, int spare, Combine combine) {
  std::vector<Wave> waves;
  for (int live = 1; items > 0 || live > 1;) {
    const int registers = spare + 1;
    const int room = needs_select(combine) ? registers - registers / 3 : registers;
    const int gets = std::clamp(room - live, 0, items);
    live += gets;
    items -= gets;
    const int pairs = needs_select(combine) ? std::min(live / 2, registers - live) : live / 2;
    waves.push_back({gets, pairs});
    live -= pairs;
  }
  return waves;
}

class AllReduce {
 public:
  AllReduce(Emitter& code, int length, Bus bus, Combine combine, std::span<const Reg> values,
            std::span<const Reg> temporaries, Element type)
      : code_(code),
        length_(length),
        bus_(bus),
        combine_(combine),
        values_(values),
        temporaries_(temporaries),
        type_(type) {}

  /// CPE v collects vector v from everyone, in any order. The owner of the last vector has then seen
  /// everyone's last item, so it may broadcast, and each broadcast gives the next owner its turn.
  void by_owners() {
    const Reg position = temporaries_[0];
    const Reg test = temporaries_[1];
    read_position(position);
    if (vectors() == length_) return owners_from(0, position);
    code_.opi(Opcode::cmplt, test, position, vectors());
    code_.if_else(
        test, [&] { owners_from(0, position); }, [&] { play_role(-1); });
  }

  /// A binomial tree towards CPE 0, which broadcasts. Each CPE hears one sender between two barriers.
  void by_tree() {
    const Reg position = temporaries_[0];
    const Reg test = temporaries_[1];
    const Reg partner = temporaries_[2];
    read_position(position);
    for (int stride = 1; stride < length_; stride *= 2) {
      code_.opi(Opcode::xor_, partner, position, stride);
      code_.opi(Opcode::and_, test, partner, 2 * stride - 1);
      if (stride > 1) code_.barrier(bus_, temporaries_[3]);
      code_.unless(Opcode::bne, test, [&] {
        for (const Reg value : values_) code_.put_by_register(bus_, value, partner);
      });
      code_.opi(Opcode::and_, test, position, 2 * stride - 1);
      code_.opi(Opcode::cmplt, partner, partner, length_);
      code_.op(Opcode::cmplt, test, test, partner);  // a receiver, and its partner exists
      code_.unless(Opcode::beq, test, [&] { receive_and_combine(temporaries_.subspan(1)); });
    }
    code_.if_else(
        position, [&] { std::for_each(values_.begin(), values_.end(), [&](Reg value) { get(value); }); },
        [&] { std::for_each(values_.begin(), values_.end(), [&](Reg value) { broadcast(value); }); });
  }

 private:
  int vectors() const { return static_cast<int>(values_.size()); }
  void read_position(Reg d) { code_.read_control(d, bus_ == Bus::kRow ? kColumnCsr : kRowCsr); }
  void get(Reg value) { code_.get(bus_, value); }
  void broadcast(Reg value) { code_.broadcast(bus_, value); }

  /// `position` counts from `owner`.
  void owners_from(int owner, Reg position) {
    if (owner == vectors() - 1) return play_role(owner);
    code_.if_else(
        position,
        [&] {
          code_.opi(Opcode::subl, position, position, 1);
          owners_from(owner + 1, position);
        },
        [&] { play_role(owner); });
  }

  /// The whole exchange for the owner of vector `owned`, or for a CPE that owns none.
  void play_role(int owned) {
    std::vector<Reg> spare(temporaries_.begin(), temporaries_.end());
    for (int v = 0; v < vectors(); ++v) {
      if (v == owned) continue;
      code_.put(bus_, values_[v], v);
      spare.push_back(values_[v]);
    }
    if (owned >= 0) collect(values_[owned], spare);
    for (int v = vectors() - 1; v >= 0; --v) v == owned ? broadcast(values_[v]) : get(values_[v]);
  }

  void collect(Reg accumulator, std::vector<Reg> spare) {
    std::vector<Reg> live = {accumulator};
    for (const Wave wave : plan_waves(length_ - 1, static_cast<int>(spare.size()), combine_)) {
      for (int i = 0; i < wave.gets; ++i) {
        get(live.emplace_back(spare.back()));
        spare.pop_back();
      }
      const auto scratch = [&](int pair) { return needs_select(combine_) ? spare[pair] : kZero; };
      for (int i = 0; i < wave.pairs; ++i)
        begin_combine(code_, combine_, live[2 * i], live[2 * i + 1], scratch(i), type_);
      for (int i = 0; i < wave.pairs; ++i)
        finish_combine(code_, combine_, live[2 * i], live[2 * i + 1], scratch(i));
      for (int i = 0; i < wave.pairs; ++i) {
        spare.push_back(live[i + 1]);
        live.erase(live.begin() + i + 1);
      }
    }
  }

  void receive_and_combine(std::span<const Reg> pool) {
    const int batch = static_cast<int>(pool.size()) / (needs_select(combine_) ? 2 : 1);
    const auto scratch = [&](int i) { return pool[pool.size() - 1 - i]; };
    for (int first = 0; first < vectors(); first += batch) {
      const int count = std::min(batch, vectors() - first);
      for (int i = 0; i < count; ++i) {
        get(pool[i]);
        begin_combine(code_, combine_, values_[first + i], pool[i], scratch(i), type_);
      }
      for (int i = 0; i < count; ++i)
        finish_combine(code_, combine_, values_[first + i], pool[i], scratch(i));
    }
  }

  Emitter& code_;
  int length_;
  Bus bus_;
  Combine combine_;
  std::span<const Reg> values_;
  std::span<const Reg> temporaries_;
  Element type_;
};

Cycles combine_latency(const Config& config, Combine combine) {
  const Latencies& latency = config.cpe.latency;
  return needs_select(combine) ? latency.compare + latency.select : latency.fma;
}

/// From a put until the receiver can use the item.
Cycles hop_cycles(const Config& config) {
  return config.mesh.latency + config.cpe.latency.get;
}

/// Wrong guesses fall on CPEs that would wait anyway.
Cycles branch_cycles(const Config& config) {
  return 1 + config.cpe.latency.integer + config.cpe.taken_branch;
}

Cycles owners_cycles(const Config& config, int length, Combine combine, int vectors) {
  const auto waves = plan_waves(length - 1, 2 * vectors + 2, combine);
  Cycles collect = (length - 1) * (vectors - 1) + waves.front().gets;
  for (const Wave& wave : waves) {
    collect += combine_latency(config, combine);
    // Gets hide behind sums, but not behind selects, which hold their registers until they issue.
    if (needs_select(combine) && &wave != &waves.front()) collect += wave.gets + 2 * (wave.pairs - 1);
  }
  return 2 * branch_cycles(config) + collect + (vectors + 1) * hop_cycles(config);
}

Cycles tree_cycles(const Config& config, int length, Combine combine, int vectors) {
  const Cycles selects = needs_select(combine) ? config.cpe.latency.compare + vectors : 0;
  const Cycles last_step = needs_select(combine) ? config.cpe.latency.select : config.cpe.latency.fma;
  Cycles cycles = last_step + hop_cycles(config) + vectors + branch_cycles(config);
  for (int stride = 1; stride < length; stride *= 2) {
    const int senders = (length + stride - 1) / (2 * stride);
    cycles += branch_cycles(config) + hop_cycles(config) + senders * vectors + selects;
    if (stride > 1) cycles += config.mesh.barrier;
  }
  return cycles;
}

/// An owner that blocked on a put could not drain its receive FIFO, so its puts must fit its send FIFO.
bool use_owners(const Config& config, int length, Combine combine, int vectors) {
  return vectors <= length && vectors - 1 <= config.mesh.send_fifo &&
         owners_cycles(config, length, combine, vectors) <= tree_cycles(config, length, combine, vectors);
}

}  // namespace

void emit_combine(Emitter& code, Combine combine, Reg accumulator, Reg operand, Reg scratch, Element type) {
  begin_combine(code, combine, accumulator, operand, scratch, type);
  finish_combine(code, combine, accumulator, operand, scratch);
}

void emit_all_reduce(Emitter& code, const Config& config, Bus bus, Combine combine,
                     std::span<const Reg> values, std::span<const Reg> temporaries, Element type) {
  if (values.empty() || values.size() > kMaxAllReduceVectors || temporaries.size() < values.size() + 3) {
    throw std::logic_error("an all-reduce takes 1 to 8 vectors, and 3 more temporaries than vectors");
  }
  const int length = bus_length(config, bus);
  if (length == 1) return;
  AllReduce all_reduce(code, length, bus, combine, values, temporaries, type);
  if (use_owners(config, length, combine, static_cast<int>(values.size()))) {
    all_reduce.by_owners();
  } else {
    all_reduce.by_tree();
  }
}

Cycles all_reduce_cycles(const Config& config, Bus bus, Combine combine, int vectors) {
  const int length = bus_length(config, bus);
  if (length == 1) return 0;
  return use_owners(config, length, combine, vectors) ? owners_cycles(config, length, combine, vectors)
                                                      : tree_cycles(config, length, combine, vectors);
}

}  // namespace swsim
