// Every parameter, declared once. docs/memory.md and docs/energy.md give the sources in full.
#include "models/config/parameters.h"

#include "models/isa/instruction.h"

namespace swsim {
namespace {

constexpr Provenance published(std::string_view source) {
  return {Provenance::Kind::kPublished, source};
}

constexpr Provenance assumed(std::string_view reason) {
  return {Provenance::Kind::kAssumed, reason};
}

constexpr Provenance fitted(std::string_view sets, double low, double high) {
  return {Provenance::Kind::kFitted, sets, low, high};
}

constexpr bool kPowerOfTwo = true;
constexpr double kKiB = 1024;
constexpr double kMiB = 1024 * kKiB;
constexpr Provenance kJedec = assumed("JEDEC DDR3-2133, 4 Gb x8 devices");
constexpr Provenance kMicron = assumed("Micron MT41J512M8, DDR3-2133, as in gem5");
constexpr Provenance kCacti = assumed("CACTI 7 at 28 nm");
constexpr Provenance kNoGroups = assumed("DDR3 has no bank groups");

}  // namespace

// A parameter's key is the path to its member of Config.
#define SWSIM_KEY(member) #member, [](Config & config) -> Parameter::Field { return &config.member; }
// clang-format off
#define SWSIM_OPTION_KEY(mnemonic, key, member) key, [](Config& config) -> Parameter::Field { \
  return &config.cpe.optional[optional_instruction_number(Opcode::mnemonic)].member; }
#define SWSIM_OPTION_KEYS(mnemonic, name, what) \
  {SWSIM_OPTION_KEY(mnemonic, "cpe." name "_instruction", present), kChoice, 0, 1, \
   "Whether there is an instruction for " what, assumed("no source lists one")}, \
  {SWSIM_OPTION_KEY(mnemonic, "cpe." name "_latency", latency), kCycles, 1, 1000, "Its latency", \
   assumed("no chip has been built with it")},
// clang-format on

const std::vector<Parameter>& parameters() {
  using enum Unit;
  // clang-format off
  static const std::vector<Parameter> table = {
    {SWSIM_KEY(core_groups), kCount, 1, 64, "Core groups, each with a mesh, an MPE and a memory controller",
     published("swDNN")},
    {SWSIM_KEY(clock), kHertz, 1e8, 1e10, "Clock of the CPEs and MPEs", published("swDNN")},

    {SWSIM_KEY(mesh.rows), kCount, 1, 32, "Rows of CPEs in a core group", published("swDNN")},
    {SWSIM_KEY(mesh.columns), kCount, 1, 32, "Columns of CPEs in a core group", published("swDNN")},
    {SWSIM_KEY(mesh.latency), kCycles, 1, 1000, "From a put until a get can use the item",
     published("Xu, Lin and Matsuoka, second-hand")},
    {SWSIM_KEY(mesh.send_fifo), kCount, 1, 64, "Items in a CPE's send FIFO, for each bus", published("TACO")},
    {SWSIM_KEY(mesh.receive_fifo), kCount, 1, 64, "Items in a CPE's receive FIFO, for each bus",
     published("TACO")},
    {SWSIM_KEY(mesh.barrier), kCycles, 1, 10000, "Row or column barrier, after the last arrival",
     published("Thesis Table 3.2")},

    {SWSIM_KEY(cpe.ldm), kBytes, 256, 16 * kMiB, "Local data memory", published("swDNN")},
    {SWSIM_KEY(cpe.vector_lanes), kCount, 1, kMaxLanes, "FP64 or FP32 lanes of a vector",
     published("swDNN, TACO"), kPowerOfTwo},
    {SWSIM_KEY(cpe.divide_interval), kCycles, 1, 1000, "Between two divides or square roots",
     assumed("Monster says only that they are partly pipelined")},
    {SWSIM_KEY(cpe.taken_branch), kCycles, 0, 100, "Empty cycles after a taken branch that was guessed right",
     assumed("the 16-cycle GEMM step of Thesis p47 includes one")},
    {SWSIM_KEY(cpe.mispredict), kCycles, 0, 1000, "Empty cycles after a wrong guess",
     assumed("inferred from 33 timings of swCandle's routing probe")},
    {SWSIM_KEY(cpe.icache), kBytes, 256, 16 * kMiB, "Instruction cache", published("swDNN"), kPowerOfTwo},
    {SWSIM_KEY(cpe.ldm_port), kBytes, 1, 4 * kKiB, "Bytes of DMA that take the LDM for one cycle",
     published("swDNN")},
    SWSIM_OPTIONS(SWSIM_OPTION_KEYS)
    {SWSIM_KEY(cpe.half_loads), kChoice, 0, 1, "Whether loads and stores convert FP16 and BF16",
     published("its instruction set has no 16-bit floats")},
    {SWSIM_KEY(cpe.fetch.line), kBytes, 16, 256, "Line of both instruction caches",
     assumed("one memory transaction"), kPowerOfTwo},
    {SWSIM_KEY(cpe.fetch.shared), kBytes, 256, 64 * kMiB, "Second-level instruction cache of a core group",
     published("swDNN"), kPowerOfTwo},
    {SWSIM_KEY(cpe.fetch.shared_latency), kCycles, 0, 1e4, "A miss that hits in the second level",
     assumed("across the mesh and back, at a register bus's latency")},
    {SWSIM_KEY(cpe.fetch.memory_latency), kCycles, 0, 1e5, "A miss in both levels",
     assumed("as a direct load, 177 cycles in Thesis p25")},
    {SWSIM_KEY(cpe.latency.integer), kCycles, 1, 100, "Scalar add, compare, shift, logic and select",
     published("Thesis Table 3.2")},
    {SWSIM_KEY(cpe.latency.multiply), kCycles, 1, 100, "Integer multiply", published("Thesis Table 3.2")},
    {SWSIM_KEY(cpe.latency.fma), kCycles, 1, 100, "Floating add, multiply and FMA",
     published("Thesis Table 3.2, swDNN")},
    {SWSIM_KEY(cpe.latency.compare), kCycles, 1, 100, "Floating compare", assumed("as a floating add")},
    {SWSIM_KEY(cpe.latency.select), kCycles, 1, 100, "Floating select", assumed("a sign test and a move")},
    {SWSIM_KEY(cpe.latency.convert), kCycles, 1, 100, "Conversions", assumed("as a floating add")},
    {SWSIM_KEY(cpe.latency.vector_integer), kCycles, 1, 100, "Vector integer work, insert, extract, shuffle",
     published("Thesis Table 3.2")},
    {SWSIM_KEY(cpe.latency.extract), kCycles, 1, 100, "Extracting a lane, if longer; Thesis Table 3.2 gives 1",
     fitted("swdnn_conv, swdnn_groups", 1, 10)},
    {SWSIM_KEY(cpe.latency.divide), kCycles, 1, 1000, "Divide and square root", published("Monster")},
    {SWSIM_KEY(cpe.latency.load), kCycles, 1, 100, "LDM load, and load-and-broadcast",
     published("swDNN, Thesis p47")},
    {SWSIM_KEY(cpe.latency.get), kCycles, 1, 100, "Register put and get", published("Thesis Table 3.2")},

    {SWSIM_KEY(dma.width), kCount, 0.25, 64, "Multiplies the rate and the queues of the whole DMA path",
     published("1 by definition")},
    {SWSIM_KEY(dma.queue_depth), kCount, 1, 64, "Requests that a CPE can have waiting",
     published("Thesis p25")},
    {SWSIM_KEY(dma.transaction), kBytes, 16, 4 * kKiB, "Unit of transfer; a partial one costs a whole one",
     published("TACO, Monster"), kPowerOfTwo},
    {SWSIM_KEY(dma.startup), kCycles, 1, 1e5, "From the instruction until the engine can take the request",
     published("Thesis, Monster: 200 to 220")},
    {SWSIM_KEY(dma.reply), kCycles, 1, 1e5, "From the last byte until the reply word changes",
     fitted("swcaffe_dma, swcandle_broadcast", 10, 400)},
    {SWSIM_KEY(dma.request_cycles), kCycles, 0, 1e4, "Engine time to take up a request",
     fitted("swcandle_copy, swdnn_dma, thesis_strided_dma", 0, 25)},
    {SWSIM_KEY(dma.issue_cycles), kCycles, 0.01, 1e3, "Engine time for a transaction",
     fitted("thesis_strided_dma, swdnn_dma, swcaffe_relu", 4, 8)},
    {SWSIM_KEY(dma.small_block_cycles), kCycles, 0, 1e3, "Engine time for a block shorter than a transaction, if longer",
     assumed("no source has a step below 128 B")},
    {SWSIM_KEY(dma.merge_cycles), kCycles, 0, 1e3, "Engine time for each granule that is written in part",
     fitted("swcaffe_dma, swcandle_copy, swstendsl_stencil", 13, 32)},
    {SWSIM_KEY(dma.grant), kCount, 1, 1024, "Consecutive transactions that one CPE's turn covers",
     fitted("swcandle_copy, swdnn_conv", 1, 16)},
    {SWSIM_KEY(dma.outstanding), kCount, 1, 4096, "Transactions that an engine can have in flight",
     fitted("swdnn_conv, thesis_strided_dma, swcaffe_relu", 24, 128)},
    {SWSIM_KEY(dma.buses), kCount, 1, 32, "Data buses of a core group; adjacent columns share one",
     published("Thesis p24, p26")},
    {SWSIM_KEY(dma.buses_per_link), kCount, 1, 32, "Data buses that share a link to the engine",
     assumed("32 CPEs reach little more than 16 in swCaffe Fig. 2")},
    {SWSIM_KEY(dma.requests_per_bus), kCount, 1, 1024, "Requests of one data bus that take turns; later ones wait",
     fitted("swdnn_groups, swcandle_copy, overlap", 1, 16)},
    {SWSIM_KEY(dma.port_cycles), kCycles, 0, 1e3, "A transaction's worth of bytes through one CPE's port",
     fitted("swcaffe_dma, swcandle_broadcast", 12, 20)},
    {SWSIM_KEY(dma.bus_cycles), kCycles, 0, 1e3, "A transaction on a data bus", fitted("swcaffe_dma", 8, 16)},
    {SWSIM_KEY(dma.link_cycles), kCycles, 0, 1e3, "A transaction on a link", fitted("swcaffe_dma", 8, 14)},

    {SWSIM_KEY(memory.data_rate), kTransfersPerSecond, 1e7, 1e12, "Transfers a second on a controller's pins",
     published("swCaffe")},
    {SWSIM_KEY(memory.bus_width), kBytes, 1, kKiB, "Width of a controller's pins", published("swCaffe")},
    {SWSIM_KEY(memory.capacity), kBytes, kMiB, 16 * kMiB * kMiB, "Main memory of a core group", published("swDNN")},
    {SWSIM_KEY(memory.placement), kChoice, 0, 1, "Where arrays lie: interleaved, or private to a core group",
     published("swDNN, Monster")},
    {SWSIM_KEY(memory.interleave), kBytes, 16, 16 * kMiB, "Contiguous bytes on one controller",
     fitted("swdnn_conv, swdnn_dma", 128, 64 * kKiB), kPowerOfTwo},
    {SWSIM_KEY(memory.crossbar), kCycles, 1, 1e5, "One way between a core group and a controller",
     assumed("with the DRAM it must fit in the 177 cycles of a direct load")},
    {SWSIM_KEY(memory.remote_cycles), kCycles, 0, 1e3, "Another group's transaction at a controller's port",
     assumed("no measurement shows a port that is slower than the pins")},
    {SWSIM_KEY(memory.direct_latency), kCycles, 1, 1e5, "A CPE's direct access, besides crossbar and DRAM",
     assumed("what remains of the 177 cycles of Thesis p25")},
    {SWSIM_KEY(memory.channels), kCount, 1, 64, "Channels that divide a controller's pins among them",
     assumed("transactions of 128 B are one burst on all 128 pins"), kPowerOfTwo},
    {SWSIM_KEY(memory.burst_length), kCount, 1, 64, "The fewest transfers of an access", kJedec, kPowerOfTwo},
    {SWSIM_KEY(memory.ranks), kCount, 1, 16, "Ranks of a channel", assumed("16 such devices hold the 8 GB"),
     kPowerOfTwo},
    {SWSIM_KEY(memory.banks), kCount, 1, 1024, "Banks of a rank", kJedec, kPowerOfTwo},
    {SWSIM_KEY(memory.bank_groups), kCount, 1, 64, "Groups that they form", kJedec, kPowerOfTwo},
    {SWSIM_KEY(memory.row), kBytes, 128, kMiB, "A bank's row, over all devices", kJedec, kPowerOfTwo},
    {SWSIM_KEY(memory.bank_stripe), kBytes, 16, kMiB, "Address map: contiguous bytes in one bank, up to a row",
     assumed("a whole row: the plain order of row, bank and column"), kPowerOfTwo},
    {SWSIM_KEY(memory.group_interleave), kCount, 1, 64,
     "Address map: bank groups among which neighbouring transactions alternate", kNoGroups, kPowerOfTwo},
    {SWSIM_KEY(memory.bank_hash), kChoice, 0, 1, "Address map: whether the row's number scatters the banks",
     assumed("no measurement shows a penalty for strides that are powers of two")},
    {SWSIM_KEY(memory.window), kCount, 1, 1024, "Accesses among which a controller chooses the next",
     fitted("swdnn_conv, swdnn_groups, swcandle_copy, swstendsl_stencil", 2, 64)},
    {SWSIM_KEY(memory.write_granule), kBytes, 1, 4 * kKiB, "Writing part of one reads it first",
     assumed("a chopped burst; puts of 32 B cost twice those of 64 B in swCaffe Fig. 2"), kPowerOfTwo},
    {SWSIM_KEY(memory.merge), kCycles, 0, 1e3, "Idle pins while a partial write is merged",
     fitted("swcandle_copy, swstendsl_stencil", 0, 20)},
    {SWSIM_KEY(memory.write_queue), kCount, 1, 1024, "Writes gathered before the pins turn round",
     assumed("a common size")},
    {SWSIM_KEY(memory.turnaround), kSeconds, 0, 1e-6, "Idle pins between a read and a write",
     assumed("JEDEC DDR3: two clocks")},
    {SWSIM_KEY(memory.timing.cl), kSeconds, 0, 1e-6, "Read command to data", kJedec},
    {SWSIM_KEY(memory.timing.cwl), kSeconds, 0, 1e-6, "Write command to data", kJedec},
    {SWSIM_KEY(memory.timing.rcd), kSeconds, 0, 1e-6, "Activate to read or write", kJedec},
    {SWSIM_KEY(memory.timing.rp), kSeconds, 0, 1e-6, "Precharge to activate", kJedec},
    {SWSIM_KEY(memory.timing.ras), kSeconds, 0, 1e-6, "Activate to precharge", kJedec},
    {SWSIM_KEY(memory.timing.rrd), kSeconds, 0, 1e-6, "Between two activates", kJedec},
    {SWSIM_KEY(memory.timing.faw), kSeconds, 0, 1e-6, "Window that holds at most four activates", kJedec},
    {SWSIM_KEY(memory.timing.wr), kSeconds, 0, 1e-6, "Written data to precharge", kJedec},
    {SWSIM_KEY(memory.timing.wtr), kSeconds, 0, 1e-6, "Written data to read command", kJedec},
    {SWSIM_KEY(memory.timing.rtp), kSeconds, 0, 1e-6, "Read command to precharge", kJedec},
    {SWSIM_KEY(memory.timing.rfc), kSeconds, 0, 1e-5, "Length of a refresh", kJedec},
    {SWSIM_KEY(memory.timing.refi), kSeconds, 1e-7, 1, "Between two refreshes", kJedec},
    {SWSIM_KEY(memory.timing.ccd_l), kSeconds, 0, 1e-6, "Between two bursts' starts in a bank group", kNoGroups},
    {SWSIM_KEY(memory.timing.rrd_l), kSeconds, 0, 1e-6, "rrd within a bank group, if longer", kNoGroups},
    {SWSIM_KEY(memory.timing.wtr_l), kSeconds, 0, 1e-6, "wtr within a bank group, if longer", kNoGroups},
    {SWSIM_KEY(memory.timing.rtrs), kSeconds, 0, 1e-6, "Idle pins between bursts of two ranks",
     assumed("two clocks")},

    {SWSIM_KEY(mpe.launch), kCycles, 0, 1e8, "From the MPE's call until the CPEs start",
     fitted("swcandle_broadcast, swdnn_dma, swcaffe_relu", 5000, 80000)},
    {SWSIM_KEY(mpe.join), kCycles, 0, 1e8, "From the last CPE's end until the MPE goes on",
     assumed("only the sum with the launch can be measured")},
    {SWSIM_KEY(mpe.line), kBytes, 16, 4 * kKiB, "Cache line", published("Thesis p25"), kPowerOfTwo},
    {SWSIM_KEY(mpe.misses), kCount, 1, 64, "Line fills in flight", assumed("the MPE copies at 9.9 GB/s")},
    {SWSIM_KEY(mpe.l1.size), kBytes, kKiB, 64 * kMiB, "First-level data cache", published("swDNN")},
    {SWSIM_KEY(mpe.l1.ways), kCount, 1, 64, "Its associativity", published("Thesis p25")},
    {SWSIM_KEY(mpe.l1.latency), kCycles, 1, 1000, "A hit in it", assumed("typical of its size")},
    {SWSIM_KEY(mpe.l2.size), kBytes, kKiB, 256 * kMiB, "Second-level cache", published("swDNN")},
    {SWSIM_KEY(mpe.l2.ways), kCount, 1, 64, "Its associativity", assumed("typical of its size")},
    {SWSIM_KEY(mpe.l2.latency), kCycles, 1, 1000, "A hit in it", assumed("typical of its size")},

    {SWSIM_KEY(athread.host_instruction), kCycles, 0.01, 100, "An instruction of an athread program's host code",
     assumed("the MPE issues several a cycle, but misses its caches")},
    {SWSIM_KEY(athread.call), kCycles, 0, 1e6, "A CPE's call of libc or ldm_malloc", assumed("a short function")},
    {SWSIM_KEY(athread.byte), kCycles, 0, 1e3, "Each byte that such a call handles",
     assumed("a loop around one load")},
    {SWSIM_KEY(athread.math), kCycles, 0, 1e6, "A CPE's call of libm", assumed("some twenty dependent FMAs")},
    {SWSIM_KEY(athread.print), kCycles, 0, 1e8, "A CPE's call of printf or its kin",
     assumed("the MPE must serve it")},

    {SWSIM_KEY(swdnn.step_padding), kCount, 0, 32, "Extra instructions in a step of swDNN's released kernel",
     assumed("none: swDNN's source has no such instructions")},

    {SWSIM_KEY(energy.instruction), kJoules, 0, 1e-8, "Fetching and issuing an instruction, and scalar integer work",
     assumed("Horowitz, 70 pJ at 45 nm")},
    {SWSIM_KEY(energy.multiply), kJoules, 0, 1e-8, "An integer multiply, besides",
     assumed("four of Horowitz's 32-bit ones, 3.1 pJ each at 45 nm")},
    {SWSIM_KEY(energy.floating_lane), kJoules, 0, 1e-8, "A lane of a floating add, multiply or FMA",
     assumed("Keckler, 50 pJ for an FP64 FMA at 40 nm")},
    {SWSIM_KEY(energy.simple_lane), kJoules, 0, 1e-8, "A lane of a compare, select, conversion or vector integer work",
     assumed("two of Horowitz's FP32 adds, 0.9 pJ each at 45 nm")},
    {SWSIM_KEY(energy.divide_lane), kJoules, 0, 1e-8, "A lane of a divide, a square root or an optional instruction",
     assumed("as five FMAs, which take as long")},
    {SWSIM_KEY(energy.ldm_read), kJoules, 0, 1e-8, "Reading 32 B of an LDM of 64 KiB", kCacti},
    {SWSIM_KEY(energy.ldm_write), kJoules, 0, 1e-8, "Writing them", kCacti},
    {SWSIM_KEY(energy.ldm_exponent), kCount, 0, 1, "Both grow with this power of the LDM's size", kCacti},
    {SWSIM_KEY(energy.sram_leakage), kWatts, 0, 10, "Leakage of 64 KiB of LDM or cache", kCacti},
    {SWSIM_KEY(energy.wire), kJoules, 0, 1e-10, "A bit over a millimetre",
     assumed("CACTI 7's 0.32 pJ a transition at 28 nm, for every other bit")},
    {SWSIM_KEY(energy.remainder), kWatts, 0, 100, "Power that the parts leave unexplained, for a mm2 of busy logic",
     fitted("the 292.7 W of Hu et al.", 0.3, 0.7)},
    {SWSIM_KEY(energy.clock), kHertz, 1e8, 1e10, "Clock at which the remainder holds", published("swDNN")},
    {SWSIM_KEY(energy.static_share), kCount, 0, 1, "Share of the remainder that idle logic draws too",
     assumed("half: no idle power is published")},
    {SWSIM_KEY(energy.dram.device_width), kBytes, 0.5, kKiB, "Pins of the device that the currents are for", kMicron},
    {SWSIM_KEY(energy.dram.data_rate), kTransfersPerSecond, 1e7, 1e12, "Rate at which they were measured", kMicron},
    {SWSIM_KEY(energy.dram.voltage), kVolts, 0, 10, "Its supply", kMicron},
    {SWSIM_KEY(energy.dram.idd0), kAmperes, 0, 100, "Opening and closing rows of one bank", kMicron},
    {SWSIM_KEY(energy.dram.idd2n), kAmperes, 0, 100, "Idle, with all banks closed", kMicron},
    {SWSIM_KEY(energy.dram.idd3n), kAmperes, 0, 100, "Idle, with a bank open", kMicron},
    {SWSIM_KEY(energy.dram.idd4r), kAmperes, 0, 100, "Reading", kMicron},
    {SWSIM_KEY(energy.dram.idd4w), kAmperes, 0, 100, "Writing", kMicron},
    {SWSIM_KEY(energy.dram.idd5), kAmperes, 0, 100, "Refreshing", kMicron},
    {SWSIM_KEY(energy.dram.read_pins), kWatts, 0, 100, "A byte of pins during a read",
     assumed("DRAMPower 4.1: nine pins of 4.6 mW")},
    {SWSIM_KEY(energy.dram.write_pins), kWatts, 0, 100, "A byte of pins during a write",
     assumed("DRAMPower 4.1: ten pins of 21.2 mW")},

    {SWSIM_KEY(area.sram), kSquareMillimetres, 0, 100, "64 KiB of LDM or cache",
     assumed("CACTI 7 at 28 nm, the mean from 16 KiB to 1 MiB")},
    {SWSIM_KEY(area.lane), kSquareMillimetres, 0, 100, "A lane's FP64 adder, multiplier and 32 registers",
     assumed("Aladdin's tables, 0.054 mm2 at 40 nm")},
    {SWSIM_KEY(area.mpe), kSquareMillimetres, 0, 1000, "An MPE without its caches",
     assumed("no source: about three CPEs")},
    {SWSIM_KEY(area.dma), kSquareMillimetres, 0, 1000, "A core group's DMA path, for each unit of dma.width",
     assumed("no source: several times its transactions in flight, held in flip-flops")},
    {SWSIM_KEY(area.pins), kSquareMillimetres, 0, 100, "Controller and PHY, for each byte of memory.bus_width",
     assumed("no source: about 5 mm2 for 64 bits")},
    {SWSIM_KEY(area.remainder), kSquareMillimetres, 0, 100, "Area that the parts leave unexplained, for a CPE of four lanes",
     fitted("the die of over 500 mm2 of Hu et al.", 1.47, 2)},
    {SWSIM_KEY(area.lane_share), kCount, 0, 1, "Share of the remainder that grows with the lanes",
     assumed("half: no floor plan is published")},
  };
  // clang-format on
  return table;
}

#undef SWSIM_KEY

}  // namespace swsim
