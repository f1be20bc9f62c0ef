#include "models/energy/energy.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "models/energy/area.h"
#include "models/energy/dram_energy.h"

namespace swsim {
namespace {

/// `energy.ldm_read` and `energy.ldm_write` are given for a word of so many bytes.
constexpr double kRatedWord = 32;
constexpr double kLaneBytes = 8;
/// A failed poll is a load, a compare and a branch.
constexpr double kPollInstructions = 3;

class Meter {
 public:
  Meter(const Config& config, const LaunchResult& result, double share)
      : config_(config),
        cost_(config.energy),
        result_(result),
        area_(area_of(config)),
        cpe_(cpe_area_of(config)),
        lanes_(config.cpe.vector_lanes),
        seconds_(share * static_cast<double>(result.cycles) / config.clock) {}

  Energy read() const { return {{compute(), ldm(), bus(), dma(), dram(), idle(), remainder()}}; }

 private:
  double count(std::string_view name) const { return static_cast<double>(result_.statistics[name]); }
  double wire(double bytes, double millimetres) const { return 8 * bytes * millimetres * cost_.wire; }

  double compute() const {
    // A scalar instruction works on one lane.
    const auto lanes = [&](double instructions, std::string_view vectors) {
      return instructions + (lanes_ - 1) * count(vectors);
    };
    const double simple = count("instructions.compare") + count("instructions.select") +
                          count("instructions.convert") + count("instructions.vector_integer");
    const double slow = count("instructions.divide") + count("instructions.optional");
    // A library call's instructions are not known, so each of its cycles counts as one.
    const double instructions =
        count("instructions.all") + kPollInstructions * count("cpe.polls") + count("cpe.library_cycles");
    return cost_.instruction * instructions + cost_.multiply * count("instructions.multiply") +
           cost_.floating_lane * lanes(count("instructions.floating"), "vectors.floating") +
           cost_.simple_lane * lanes(simple, "vectors.simple") +
           cost_.divide_lane * lanes(slow, "vectors.slow");
  }

  /// The LDM is a vector wide, and a load or a store takes a whole word.
  double ldm() const {
    const double word = lanes_ * kLaneBytes;
    const double read = word * (count("ldm.reads") + count("cpe.polls")) + count("ldm.dma_bytes_read");
    const double written = word * count("ldm.writes") + count("ldm.dma_bytes_written");
    const double size = std::pow(static_cast<double>(config_.cpe.ldm) / kRatedSram, cost_.ldm_exponent);
    return size * (cost_.ldm_read * read + cost_.ldm_write * written) / kRatedWord;
  }

  /// An item drives its whole bus.
  double bus() const {
    const double hops = count("row_bus.items") * (config_.mesh.columns - 1) +
                        count("column_bus.items") * (config_.mesh.rows - 1);
    return wire(lanes_ * kLaneBytes, hops * std::sqrt(cpe_.total()));
  }

  /// A transaction crosses its core group: on every data bus, if it is a broadcast. One for another group's
  /// controller crosses the chip as well.
  double dma() const {
    const double in_group = count("dma.transactions") + count("dma.direct_accesses") +
                            (config_.dma.buses - 1) * count("dma.broadcast_transactions");
    return wire(static_cast<double>(config_.dma.transaction),
                in_group * std::sqrt(area_.total() / config_.core_groups) +
                    count("crossbar.remote_transactions") * std::sqrt(area_.total()));
  }

  /// The devices of a rank act as one, so their activity is summed over all ranks.
  double dram() const {
    const MemoryConfig& memory = config_.memory;
    const DramPower& device = cost_.dram;
    const double pins = static_cast<double>(memory.bus_width) / memory.channels;
    const double powered = seconds_ * config_.core_groups * memory.channels * memory.ranks;
    const double open = std::min(count("dram.open_cycles") / config_.clock, powered);
    // Timed at the rate that the currents are for, or a faster `memory.data_rate` would move bits for less.
    const double for_a_byte = config_.burst_seconds() * memory.data_rate / device.data_rate /
                              static_cast<double>(config_.dma.transaction);
    const DramActivity activity{.rows = count("dram.row_misses"),
                                .reading = for_a_byte * static_cast<double>(result_.dram_read_bytes),
                                .writing = for_a_byte * static_cast<double>(result_.dram_write_bytes),
                                // `dram.refreshes` ends with a launch's last transaction, but they go on.
                                .refreshes = powered / memory.timing.refi,
                                .open = open,
                                .closed = powered - open};
    return pins * (device_energy(device, memory.timing, activity).total() / device.device_width +
                   device.read_pins * activity.reading + device.write_pins * activity.writing);
  }

  double idle() const {
    return seconds_ * (cost_.sram_leakage * static_cast<double>(sram_bytes(config_)) / kRatedSram +
                       cost_.remainder * cost_.static_share * area_.logic());
  }

  /// A CPE's scalar logic is busy in a cycle in which anything issues, and its lanes in one that computes.
  double remainder() const {
    const double active = count("cpe.active_cycles") + count("cpe.library_cycles");
    return cost_.remainder * (1 - cost_.static_share) / cost_.clock *
           (cpe_.scalar * active + cpe_.vector * count("cpe.compute_cycles"));
  }

  const Config& config_;
  const EnergyConfig& cost_;
  const LaunchResult& result_;
  Area area_;
  CpeArea cpe_;
  double lanes_;
  double seconds_;
};

}  // namespace

double Energy::total() const {
  return std::accumulate(parts.begin(), parts.end(), 0.0);
}

Energy energy_of(const Config& config, const LaunchResult& result, double share) {
  return Meter(config, result, share).read();
}

}  // namespace swsim
