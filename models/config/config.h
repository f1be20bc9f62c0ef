// The chip's parameters. Values, units, ranges and sources are in configs/sw26010.yaml.
#pragma once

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
  Cycles divide;          ///< divide and square root
  Cycles load;            ///< LDM load, and load-and-broadcast
  Cycles get;             ///< register put and get
};

struct CpeConfig {
  Bytes ldm;
  int vector_lanes;  ///< a power of two, at most kMaxLanes
  Latencies latency;
  Cycles divide_interval;  ///< between two divides or square roots
  Cycles taken_branch;     ///< empty cycles after a taken branch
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
  Bytes transaction;
};

enum class Placement { kInterleaved, kPrivate };

struct MemoryConfig {
  double data_rate;  ///< transfers a second
  Bytes bus_width;
  Placement placement;
};

struct MpeConfig {
  Cycles launch;
  Cycles join;
};

struct Config {
  int core_groups;
  double clock;  ///< Hz
  MeshConfig mesh;
  CpeConfig cpe;
  DmaConfig dma;
  MemoryConfig memory;
  MpeConfig mpe;

  int cpes_per_group() const { return mesh.rows * mesh.columns; }
  int cpes() const { return core_groups * cpes_per_group(); }
  double peak_flops() const { return 2.0 * cpes() * cpe.vector_lanes * clock; }
  double peak_dram_bytes_per_second() const { return core_groups * memory.data_rate * memory.bus_width; }
};

/// A built-in name or a YAML file, with "KEY=VALUE" overrides on top. Throws InputError.
Config load_config(const std::string& name_or_file = "sw26010",
                   const std::vector<std::string>& overrides = {});

}  // namespace swsim
