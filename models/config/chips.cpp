#include "models/config/chips.h"

#include <algorithm>

namespace swsim {
namespace {

/// How a chip's file came by some of its values. A key that ends in a dot is a whole section.
struct ChipSource {
  std::vector<std::string_view> chips;
  std::vector<std::string_view> keys;
  Provenance provenance;
};

/// The first that fits holds. docs/chips.md gives the sources in full.
const std::vector<ChipSource>& chip_sources() {
  using enum Provenance::Kind;
  static const std::vector<std::string_view> pro = {"pro-like"};
  static const std::vector<std::string_view> ddr4 = {"sw26010-ddr4", "pro-like"};
  static const std::vector<std::string_view> hbm2 = {"sw26010-hbm2"};
  // clang-format off
  static const std::vector<ChipSource> table = {
    {pro, {"core_groups", "cpe.ldm", "cpe.vector_lanes"}, {kPublished, "Sunway Many-Core Programming Guide"}},
    {pro, {"clock"}, {kPublished, "the benchmarks of liuchang2289880191/sw_test, not peer-reviewed"}},
    {pro, {"cpe.icache", "mpe.l2.size"}, {kPublished, "LMFF's artifact description"}},
    {pro, {"memory.capacity"}, {kPublished, "Lam and Cozma"}},
    {pro, {"memory.data_rate", "memory.bus_width"}, {kAssumed, "128 bits of DDR4-3200 give the 51.2 GB/s of Lam and Cozma"}},
    {pro, {"cpe.ldm_port"}, {kAssumed, "a vector"}},
    {pro, {"cpe.half_loads"}, {kAssumed, "stands in for the SW26010-Pro's FP16 arithmetic"}},
    {pro, {"dma.width"}, {kAssumed, "the path's own keys are fitted instead"}},
    {pro, {"dma.reply", "dma.grant", "dma.port_cycles", "dma.bus_cycles", "dma.link_cycles", "dma.issue_cycles",
           "dma.outstanding", "memory.window"}, {kFitted, "the gets of liuchang2289880191/sw_test"}},

    {{"sw26010-ddr4", "sw26010-hbm2"}, {"dma.width"}, {kAssumed, "a third more than the pins gain, so that they set the pace"}},
    {{"sw26010-ddr4", "sw26010-hbm2", "pro-like"}, {"memory.group_interleave"},
     {kAssumed, "the least with which one stream can fill the pins"}},

    {ddr4, {"memory.capacity", "memory.ranks"}, {kAssumed, "16 devices of 8 Gb"}},
    {ddr4, {"memory.turnaround", "memory.timing.rtrs"}, {kAssumed, "two clocks"}},
    {ddr4, {"energy.dram.read_pins"}, {kAssumed, "DRAMPower 4.1: nine pins of 3.7 mW"}},
    {ddr4, {"energy.dram.write_pins"}, {kAssumed, "DRAMPower 4.1: ten pins of 17 mW"}},
    {ddr4, {"memory.data_rate", "memory.burst_length", "memory.banks", "memory.bank_groups", "memory.row",
            "memory.timing.", "energy.dram."}, {kAssumed, "DDR4-3200, 8 Gb x8 devices, as in DRAMsim3"}},

    {hbm2, {"dma.outstanding"}, {kAssumed, "times the width, 100 for each pseudo-channel"}},
    {hbm2, {"memory.window", "memory.write_queue"}, {kAssumed, "a common size"}},
    {hbm2, {"memory.capacity", "memory.ranks"}, {kAssumed, "one stack, as large as the SW26010's memory"}},
    {hbm2, {"memory.bank_stripe"}, {kAssumed, "a whole row"}},
    {hbm2, {"memory.write_granule"}, {kAssumed, "a burst"}},
    {hbm2, {"memory.turnaround", "memory.timing.rtrs"}, {kAssumed, "two clocks"}},
    {hbm2, {"area.pins"}, {kAssumed, "an interposer's pins take a quarter of the room"}},
    {hbm2, {"energy.dram.read_pins", "energy.dram.write_pins"}, {kAssumed, "O'Connor et al., 0.3 pJ a bit"}},
    {hbm2, {"memory.timing.rrd", "memory.timing.rrd_l", "memory.timing.faw", "memory.timing.rfc",
            "memory.timing.refi", "energy.dram."}, {kAssumed, "a 128-bit channel of HBM2, as in DRAMsim3"}},
    {hbm2, {"memory.timing."}, {kAssumed, "HBM2 at 2 GT/s, as in Ramulator 2"}},
    {hbm2, {"memory.data_rate", "memory.bus_width", "memory.channels", "memory.burst_length", "memory.banks",
            "memory.bank_groups", "memory.row"}, {kAssumed, "one stack of HBM2, in pseudo-channel mode"}},
  };
  // clang-format on
  return table;
}

const Provenance* own_source(std::string_view chip, std::string_view key) {
  const auto covers = [&](std::string_view own) {
    return own.ends_with('.') ? key.starts_with(own) : key == own;
  };
  for (const ChipSource& source : chip_sources()) {
    if (std::ranges::count(source.chips, chip) > 0 && std::ranges::any_of(source.keys, covers))
      return &source.provenance;
  }
  return nullptr;
}

BuiltinChip load_chip(const std::string& name) {
  const Config config = load_config(name);
  return {name, config, list_settings(config)};
}

std::vector<BuiltinChip> load_chips() {
  std::vector<BuiltinChip> chips;
  for (const BuiltinConfig& builtin : builtin_configs()) chips.push_back(load_chip(builtin.name));
  return chips;
}

}  // namespace

const BuiltinChip& nearest_chip(const Config& config) {
  static const BuiltinChip usual = load_chip(kDefaultConfig);
  const std::vector<Setting> own = list_settings(config);
  if (std::ranges::equal(own, usual.settings, {}, &Setting::value, &Setting::value)) return usual;
  static const std::vector<BuiltinChip> chips = load_chips();
  return *std::ranges::min_element(chips, {}, [&](const BuiltinChip& chip) {
    int changed = 0;
    for (std::size_t i = 0; i < own.size(); ++i) changed += own[i].value != chip.settings[i].value ? 1 : 0;
    return changed;
  });
}

std::vector<const Provenance*> provenances(const Config& config) {
  static constexpr Provenance kSet = {Provenance::Kind::kSet, "by the user"};
  const BuiltinChip& chip = nearest_chip(config);
  const std::vector<Setting> own = list_settings(config);
  const std::vector<Setting> sw26010 = list_settings(load_config());
  std::vector<const Provenance*> all(own.size(), &kSet);
  for (std::size_t i = 0; i < own.size(); ++i) {
    if (own[i].value != chip.settings[i].value) continue;
    if (own[i].value == sw26010[i].value) all[i] = &parameters()[i].provenance;
    if (const Provenance* source = own_source(chip.name, own[i].key)) all[i] = source;
  }
  return all;
}

}  // namespace swsim
