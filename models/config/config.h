// The chip's parameters. Their values are in configs/; units, ranges and sources are in parameters.cpp.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <string>
#include <vector>

#include "models/base/units.h"

namespace swsim {

/// Cycles from an instruction's issue until a dependent one may issue.
struct Latencies {
  Cycles integer;         ///< scalar add, compare, shift, logic, select
  Cycles multiply;        ///< scalar integer multiply
  Cycles fma;             ///< floating add, multiply, FMA
  Cycles compare;         ///< floating compare
  Cycles select;          ///< floating select
  Cycles convert;         ///< conversions
  Cycles vector_integer;  ///< vector integer add, shift and logic; insert, extract, shuffle
  Cycles extract;         ///< the least that a lane's extract takes
  Cycles divide;          ///< divide and square root
  Cycles load;            ///< LDM load, and load-and-broadcast
  Cycles get;             ///< register put and get
};

enum class Opcode : std::uint16_t;

/// An instruction that the SW26010 lacks. models/isa/table.h lists them.
struct OptionalInstruction {
  bool present;
  Cycles latency;
};

inline constexpr int kMostOptionalInstructions = 16;

/// Its place in CpeConfig::optional, or -1 if every chip has it.
int optional_instruction_number(Opcode op);

/// The instruction caches are direct-mapped, and fetch nothing ahead.
struct FetchConfig {
  Bytes line;
  Bytes shared;           ///< the second level, which a core group shares
  Cycles shared_latency;  ///< of a miss that hits there
  Cycles memory_latency;  ///< of one that does not
};

struct CpeConfig {
  Bytes ldm;
  int vector_lanes;  ///< a power of two, at most kMaxLanes
  Latencies latency;
  Cycles divide_interval;  ///< between two divides or square roots
  Cycles taken_branch;     ///< empty cycles after a taken branch that was guessed right
  Cycles mispredict;       ///< empty cycles after a wrong guess
  Bytes icache;
  FetchConfig fetch;
  Bytes ldm_port;  ///< bytes a cycle that DMA moves through the LDM's port
  std::array<OptionalInstruction, kMostOptionalInstructions> optional;
  bool half_loads;  ///< loads and stores convert FP16 and BF16, and DMA takes multiples of 2 B

  /// Whether this CPE has a real instruction, and the cycles from its issue until a dependent one may issue.
  bool has(Opcode op) const;
  Cycles latency_of(Opcode op) const;
  /// Addresses below this are the LDM's, and all others main memory's.
  Bytes ldm_window() const;
};

struct MeshConfig {
  int rows;
  int columns;
  Cycles latency;
  int send_fifo;
  int receive_fifo;
  Cycles barrier;
};

struct DmaConfig {
  int queue_depth;
  Bytes transaction;          ///< a power of two
  Cycles startup;             ///< from the instruction to the engine
  Cycles reply;               ///< from the last byte to the reply word
  double request_cycles;      ///< engine time to take up a request
  double issue_cycles;        ///< engine time for a transaction
  double small_block_cycles;  ///< engine time for a block shorter than a transaction
  double merge_cycles;        ///< engine time for a transaction that writes part of a granule
  int grant;                  ///< transactions for one CPE before the next one's turn
  int outstanding;            ///< transactions in flight
  int buses;                  ///< data buses; adjacent columns share one
  int buses_per_link;
  int requests_per_bus;  ///< served at once; later ones wait
  double port_cycles;    ///< for a transaction's worth of bytes through one CPE's port
  double bus_cycles;     ///< for a transaction on a data bus
  double link_cycles;    ///< for a transaction on a link
  double width;          ///< scales all of these; see widened()
};

enum class Placement { kInterleaved, kPrivate };

/// In seconds, under JEDEC's names.
struct DramTimings {
  double cl;
  double cwl;
  double rcd;
  double rp;
  double ras;
  double rrd;
  double faw;
  double wr;
  double wtr;
  double rtp;
  double rfc;
  double refi;
  double ccd_l;  ///< these three hold within a bank group
  double rrd_l;
  double wtr_l;
  double rtrs;  ///< between ranks
};

struct MemoryConfig {
  double data_rate;  ///< transfers a second
  Bytes bus_width;
  Placement placement;
  Bytes interleave;       ///< contiguous bytes on one controller
  Cycles crossbar;        ///< one way, between a core group and a controller
  double remote_cycles;   ///< for a transaction of another core group, at a controller's crossbar port
  Cycles direct_latency;  ///< of a CPE's direct access, besides the crossbar and the DRAM
  int channels;           ///< share a controller's pins equally, and work apart
  int burst_length;       ///< the fewest transfers of an access
  int ranks;              ///< of a channel
  int banks;              ///< of a rank
  int bank_groups;        ///< of a rank
  Bytes row;
  Bytes bank_stripe;    ///< contiguous bytes in one bank, up to a row
  bool bank_hash;       ///< each round of stripes starts at a hashed bank
  int window;           ///< accesses among which a controller chooses the next
  Bytes write_granule;  ///< a write of part of one must read it first
  double merge;         ///< cycles for which that holds the pins, besides the read and the write
  int write_queue;      ///< writes that a controller gathers before it turns the bus round
  double turnaround;    ///< seconds of idle bus between a read and a write
  DramTimings timing;
  int group_interleave;  ///< bank groups among which neighbouring transactions alternate
  Bytes capacity;        ///< of a core group
};

struct CacheConfig {
  Bytes size;
  int ways;
  Cycles latency;  ///< of a hit
};

struct MpeConfig {
  Cycles launch;
  Cycles join;
  Bytes line;
  CacheConfig l1;
  CacheConfig l2;
  int misses;  ///< line fills in flight
};

/// Software, not hardware: what is unknown about the programs that were measured on silicon.
struct SwdnnConfig {
  int step_padding;  ///< extra instructions in a step of the released micro-kernel
};

/// Software too: what an athread program's host code and library calls are taken to cost.
struct AthreadConfig {
  double host_instruction;
  Cycles call;   ///< of a CPE to libc
  Cycles byte;   ///< that such a call reads or writes
  Cycles math;   ///< a CPE's call to libm
  Cycles print;  ///< its call for input or output
};

/// One DRAM device, from its data sheet. Currents are in amperes, under JEDEC's names.
struct DramPower {
  double device_width;  ///< bytes of pins
  double data_rate;     ///< at which the currents were measured
  double voltage;
  double idd0;
  double idd2n;
  double idd3n;
  double idd4r;
  double idd4w;
  double idd5;
  double read_pins;  ///< watts for a byte of pins, during a burst
  double write_pins;
};

/// In joules and watts. models/energy says how they add up.
struct EnergyConfig {
  double instruction;
  double multiply;
  double floating_lane;
  double simple_lane;
  double divide_lane;
  double ldm_read;  ///< of 32 B in 64 KiB
  double ldm_write;
  double ldm_exponent;  ///< of the LDM's size, in both
  double sram_leakage;  ///< of 64 KiB
  double wire;          ///< for a bit over a millimetre
  double remainder;     ///< of a square millimetre of logic, at `clock`
  double clock;
  double static_share;  ///< of the remainder
  DramPower dram;
};

/// In square millimetres.
struct AreaConfig {
  double sram;  ///< of 64 KiB
  double lane;
  double mpe;
  double dma;
  double pins;        ///< for a byte of `memory.bus_width`
  double remainder;   ///< of a CPE with four lanes
  double lane_share;  ///< of the remainder
};

struct Config {
  int core_groups;
  double clock;  ///< Hz
  MeshConfig mesh;
  CpeConfig cpe;
  DmaConfig dma;
  MemoryConfig memory;
  MpeConfig mpe;
  SwdnnConfig swdnn;
  AthreadConfig athread;
  EnergyConfig energy;
  AreaConfig area;

  int cpes_per_group() const { return mesh.rows * mesh.columns; }
  int cpes() const { return core_groups * cpes_per_group(); }
  double peak_flops() const { return 2.0 * cpes() * cpe.vector_lanes * clock; }
  double peak_dram_bytes_per_second() const { return core_groups * memory.data_rate * memory.bus_width; }
  /// `memory.group_interleave`, but at most the bank groups.
  int group_interleave() const {
    return std::min({memory.group_interleave, memory.bank_groups, memory.banks});
  }
  /// `memory.bank_stripe`, but at most a row and at least a transaction.
  Bytes bank_stripe() const { return std::max(std::min(memory.bank_stripe, memory.row), dma.transaction); }
  /// How long a transaction holds a channel's pins: whole bursts, even if it needs less.
  double burst_seconds() const {
    return static_cast<double>(
               round_up(ceil_div(dma.transaction * memory.channels, memory.bus_width), memory.burst_length)) /
           memory.data_rate;
  }
};

/// The same chip with `dma.width` worked in, and so 1: each stage from the CPEs' ports to the controllers'
/// queues is that many times as fast, and holds that many times as many transactions.
Config widened(Config config);

/// A built-in name or a YAML file, with "KEY=VALUE" overrides on top. Throws InputError.
Config load_config(const std::string& name_or_file = "sw26010",
                   const std::vector<std::string>& overrides = {});

}  // namespace swsim
