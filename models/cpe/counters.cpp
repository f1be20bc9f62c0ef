#include "models/cpe/counters.h"

#include "models/config/config.h"

namespace swsim::cores {
namespace {

double each_cpe(const Config& config) {
  return config.cpes();
}

#define SWSIM_CLASS(name, statistic, pipe, latency, description) \
  {"instructions." statistic, "instructions", description},
const CoreStatistic kByUnit[] = {SWSIM_UNITS(SWSIM_CLASS)};

const CoreStatistic kVectorFloating("vectors.floating", "instructions",
                                    "Floating adds, multiplies and FMAs of all lanes");
const CoreStatistic kVectorSlow("vectors.slow", "instructions",
                                "Divides, square roots and optional instructions of all lanes");
const CoreStatistic kVectorSimple("vectors.simple", "instructions", "Other operations on all lanes");

const CoreStatistic kItemsPut[] = {
    {"row_bus.items", "items", "Put on a row bus; a broadcast counts once"},
    {"column_bus.items", "items", "Put on a column bus; a broadcast counts once"}};

}  // namespace

// clang-format off
const CoreStatistic Counters::kInstructions("instructions.all", "instructions", "Issued, apart from the polls that fail");
const CoreStatistic Counters::kActive("cpe.active_cycles", "cycles", "In which something issued");
const CoreStatistic Counters::kCompute("cpe.compute_cycles", "cycles", "In which a floating or vector operation issued");
const CoreStatistic Counters::kOnP0("cpe.p0_cycles", "cycles", "In which pipe P0 took an instruction", {"p0", each_cpe});
const CoreStatistic Counters::kOnP1("cpe.p1_cycles", "cycles", "In which pipe P1 took an instruction", {"p1", each_cpe});
const CoreStatistic Counters::kDividerBusy("cpe.divider_cycles", "cycles", "In which the divider could take no other instruction", {"divider", each_cpe});
const CoreStatistic Counters::kWrongGuesses("cpe.wrong_guesses", "branches", "That did not go the way that was guessed");
const CoreStatistic Counters::kFetchMisses("icache.misses", "lines", "Missing from a CPE's own instruction cache");
const CoreStatistic Counters::kSharedMisses("icache.shared_misses", "lines", "Missing from a core group's shared instruction cache too");
const CoreStatistic Counters::kBusStall("stall.bus", "cycles", "Waiting for an item, or for room in a send FIFO");
const CoreStatistic Counters::kBarrierStall("stall.barrier", "cycles", "In a barrier");
const CoreStatistic Counters::kDmaStall("stall.dma", "cycles", "Waiting for a reply, for room in the queue, or for the LDM that DMA holds");
const CoreStatistic Counters::kMemoryStall("stall.memory", "cycles", "Waiting for a load or a store to main memory");
const CoreStatistic Counters::kFetchStall("stall.fetch", "cycles", "Waiting for instructions");
const CoreStatistic Counters::kLibrary("cpe.library_cycles", "cycles", "Assumed for an athread program's calls of libc and libm");
const CoreStatistic Counters::kLdmReads("ldm.reads", "accesses", "Loads from LDM, apart from the polls that fail");
const CoreStatistic Counters::kLdmWrites("ldm.writes", "accesses", "Stores to LDM");
const CoreStatistic Counters::kLdmBusy("ldm.busy_cycles", "cycles", "In which the pipeline or DMA used the LDM", {"ldm", each_cpe});
const CoreStatistic Counters::kBytesRead("cpe.bytes_read", "B", "Asked of main memory");
const CoreStatistic Counters::kBytesWritten("cpe.bytes_written", "B", "Given to main memory");
const CoreStatistic Counters::kIndexAccesses("cpe.index_accesses", "accesses", "Requests, loads and stores that touch an index array");
// clang-format on

void count_issue(const InstructionInfo& instruction, Counters& counts) {
  const Role role = instruction.role;
  ++counts[Counters::kInstructions];
  ++counts[kByUnit[static_cast<int>(instruction.unit)]];
  if (role == Role::kVector) {
    const bool slow =
        instruction.unit == ExecutionUnit::kDivide || instruction.unit == ExecutionUnit::kOptional;
    ++counts[instruction.unit == ExecutionUnit::kFloating ? kVectorFloating
             : slow                                       ? kVectorSlow
                                                          : kVectorSimple];
  }
  // The interpreter corrects these for an instruction that takes P0 by choice, or goes to main memory.
  ++counts[instruction.pipe == Pipe::kP0 ? Counters::kOnP0 : Counters::kOnP1];
  if (instruction.accesses()) {
    ++counts[role == Role::kStore ? Counters::kLdmWrites : Counters::kLdmReads];
    ++counts[Counters::kLdmBusy];
  }
  if (instruction.pipe == Pipe::kP0 && instruction.unit != ExecutionUnit::kMultiply)
    ++counts[Counters::kCompute];
  if (role == Role::kPut || role == Role::kLoadAndSend)
    ++counts[kItemsPut[static_cast<int>(instruction.bus)]];
}

}  // namespace swsim::cores
