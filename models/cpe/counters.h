// What a core counts.
#pragma once

#include "models/isa/instruction_set.h"
#include "models/statistics/registry.h"

namespace swsim::cores {

/// The named ones are those that several parts of the chip need.
struct Counters : CoreCounts {
  static const CoreStatistic kInstructions;
  static const CoreStatistic kActive;
  static const CoreStatistic kCompute;
  static const CoreStatistic kOnP0;
  static const CoreStatistic kOnP1;
  static const CoreStatistic kDividerBusy;
  static const CoreStatistic kWrongGuesses;
  static const CoreStatistic kFetchMisses;
  static const CoreStatistic kSharedMisses;
  static const CoreStatistic kBusStall;
  static const CoreStatistic kBarrierStall;
  static const CoreStatistic kDmaStall;
  static const CoreStatistic kMemoryStall;
  static const CoreStatistic kFetchStall;
  static const CoreStatistic kLibrary;
  static const CoreStatistic kLdmReads;
  static const CoreStatistic kLdmWrites;
  static const CoreStatistic kLdmBusy;
  static const CoreStatistic kBytesRead;
  static const CoreStatistic kBytesWritten;
  static const CoreStatistic kIndexAccesses;

  Counters since(const Counters& earlier) const { return {CoreCounts::since(earlier)}; }
};

/// Adds what is counted each time that an instruction issues. The interpreter pays nothing for these.
void count_issue(const InstructionInfo& instruction, Counters& counts);

}  // namespace swsim::cores
