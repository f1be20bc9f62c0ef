// A trace: the one thing that software and hardware share.
#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "models/base/units.h"
#include "models/isa/instruction.h"

namespace swsim {

/// A region of main memory. An access outside every array faults.
struct Array {
  static constexpr int kConfigured = -1;   ///< as `memory.placement` says
  static constexpr int kInterleaved = -2;  ///< over all controllers

  std::string name;
  Bytes bytes = 0;
  int home = kConfigured;  ///< or the core group to which it is private
  Bytes misalignment = 0;  ///< from a page boundary
  /// Addresses or trip counts depend on it, so it has contents even in a timing run.
  bool index = false;
  std::vector<std::byte> contents;  ///< initial bytes, if the trace carries them
  int line = 0;                     ///< in the trace file, or 0
};

/// Code that every CPE of a launch runs, or that the MPE of each of its core groups runs.
struct Kernel {
  std::string name;
  bool on_mpe = false;
  /// Its vector instructions yield indices, so they are computed even in a timing run. Arrays without
  /// contents then read as zero.
  bool computes_indices = false;
  Bytes ldm_bytes = 0;  ///< LDM that it uses; an access beyond faults
  std::vector<Instruction> code;
  int line = 0;  ///< in the trace file, or 0
  /// Where in LDM a launch leaves the number of the core group and then its arguments' addresses, 64 bits
  /// each, or kNoParameters. The macros `group` and `arg` do not need them.
  Bytes parameters = kNoParameters;
  int lanes = 0;  ///< it runs as on a chip with so many vector lanes, and leaves the others idle; 0 for all

  static constexpr Bytes kNoParameters = -1;
  static constexpr Bytes kGroupOffset = 0;
  static constexpr Bytes argument_offset(std::int64_t number) { return 8 + 8 * number; }
};

struct Argument {
  int array = 0;
  Bytes offset = 0;
};

/// Starts the core groups and ends at the last join. Registers and LDM are undefined at the start.
struct Launch {
  std::string name;
  int kernel = 0;
  std::vector<Argument> arguments;
  int groups = 0;  ///< the first so many core groups; 0 for all
  int line = 0;    ///< in the trace file, or 0
  /// The instruction caches hold the kernel, as in a benchmark's later rounds. They also do if the launch
  /// before ran the same kernel.
  bool warm = false;
};

struct Program {
  std::string source;  ///< the trace file, for messages
  std::vector<Array> arrays;
  std::vector<Kernel> kernels;
  std::vector<Launch> launches;
};

}  // namespace swsim
