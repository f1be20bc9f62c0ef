#include "sim/report/text.h"

#include <fmt/format.h>

#include <algorithm>
#include <functional>
#include <map>
#include <numeric>

#include "models/energy/area.h"
#include "sim/host/console.h"
#include "sim/report/energy.h"
#include "sim/report/profile.h"
#include "sim/report/table.h"
#include "sim/run/gain.h"
#include "sim/run/ranges.h"
#include "sim/run/step_results.h"
#include "sim/run/utilisation.h"

namespace swsim {
namespace {

std::string_view cause_label(std::size_t cause) {
  static const std::map<std::string_view, std::string_view> longer = {{"overhead", "overhead instructions"},
                                                                      {"dependency", "dependency stalls"},
                                                                      {"bus", "bus stalls"},
                                                                      {"barrier", "barriers"},
                                                                      {"dma", "waiting for DMA"},
                                                                      {"memory", "direct memory access"},
                                                                      {"mpe", "MPE"},
                                                                      {"launch", "launch and join"},
                                                                      {"fetch", "instruction fetch"}};
  const auto found = longer.find(kCauseNames[cause]);
  return found == longer.end() ? kCauseNames[cause] : found->second;
}

double dram_bytes(const LaunchResult& launch) {
  return static_cast<double>(launch.dram_read_bytes + launch.dram_write_bytes);
}

std::string heading(const RunResult& result, const std::string& fusion) {
  const Config& config = result.request.config;
  const std::string kind =
      result.profile
          ? "an athread program"
          : fmt::format("{}batch {}, {}, {}{} mode", result.request.shape.training ? "a training step, " : "",
                        result.batch, name_of(result.dtype), fusion, name_of(result.request.mode));
  return printable(
      fmt::format("{}: {}\n{} core group{} of {} x {} CPEs, {} of LDM; peak {:.1f} GFLOPS and "
                  "{}/s; {:.0f} mm2\n\n",
                  result.request.workload, kind, config.core_groups, config.core_groups == 1 ? "" : "s",
                  config.mesh.rows, config.mesh.columns, kibibytes(config.cpe.ldm), config.peak_flops() / 1e9,
                  bytes_text(config.peak_dram_bytes_per_second()), area_of(config).total()));
}

std::string extra_text(const ExtraValue& value) {
  if (const auto* list = std::get_if<std::vector<double>>(&value))
    return fmt::format("{:.6g}", fmt::join(*list, ", "));
  if (const auto* real = std::get_if<double>(&value)) return fmt::format("{:.6g}", *real);
  if (const auto* count = std::get_if<std::int64_t>(&value)) return count_text(*count);
  if (const auto* flag = std::get_if<bool>(&value)) return *flag ? "yes" : "no";
  return std::get<std::string>(value);
}

std::string check_text(const CheckResult& check) {
  return fmt::format("{} ({:.1e}{})", check.passed ? "passed" : "FAILED", check.max_error,
                     check.gradients ? fmt::format("; gradients {:.1e}", check.gradients->error) : "");
}

/// None, unless it is a training step.
std::span<const std::string_view> phases_of(const RunResult& result) {
  return std::span(kPhaseNames).first(result.request.shape.training ? kPhaseNames.size() : 0);
}

std::string phase_text(const RunResult& result, std::string_view phase) {
  return time_text(static_cast<double>(phase_cycles(result, phase)) / result.request.config.clock);
}

/// Cut at a character's boundary, to keep a table narrow.
std::string shortened(std::string text, std::size_t limit) {
  if (text.size() <= limit) return text;
  std::size_t end = limit - 3;
  while (end > 0 && (text[end] & 0xc0) == 0x80) --end;
  return text.substr(0, end) + "...";
}

std::string time_range_text(const RunResult& result) {
  const auto [low, high] = seconds_range(result.uncertainty.value());
  return fmt::format("{} to {}", time_text(low), time_text(high));
}

std::string range_note(const RunResult& result) {
  if (!result.uncertainty) return "";
  const Uncertainty& uncertainty = *result.uncertainty;
  const std::string note = fmt::format(
      "\nA range is meant to hold nine measurements in ten, of this very program on silicon.\n"
      "It spans {} sets of parameters, and is widened by their cross-validated error.\n",
      uncertainty.seconds.size());
  return uncertainty.held.empty() ? note : note + "Set, so not varied\n" + wrapped_text(uncertainty.held);
}

std::string summary_table(const RunResult& result) {
  const Config& config = result.request.config;
  const LaunchResult& total = result.total;
  TextTable table("ll");
  table.add({"Time", fmt::format("{} ({} cycles)", time_text(result.seconds()), count_text(total.cycles))});
  if (result.uncertainty) table.add({"  range", time_range_text(result)});
  for (const std::string_view phase : phases_of(result))
    table.add({fmt::format("  {}", phase), phase_text(result, phase)});
  if (result.macs > 0) {
    table.add({"Performance",
               fmt::format("{:.1f} GFLOPS ({} of peak), {} MACs", result.gflops(),
                           share_text(result.gflops() * 1e9, config.peak_flops()), count_text(result.macs))});
  }
  table.add(
      {"DRAM traffic",
       fmt::format("{} read, {} written ({} of peak bandwidth)", bytes_text(total.dram_read_bytes),
                   bytes_text(total.dram_write_bytes),
                   share_text(dram_bytes(total), result.seconds() * config.peak_dram_bytes_per_second()))});
  if (const std::vector<Utilisation> busy = busiest(config, total); !busy.empty()) {
    table.add({"Bottleneck",
               fmt::format("{} (busy {} of the time)", busy[0].resource, share_text(busy[0].share, 1))});
  }
  table.add({"Energy", fmt::format("{} ({:.1f} W), of chip and DRAM", joules_text(energy_of(result).total()),
                                   watts_of(result))});
  table.add({"Launches", count_text(std::ssize(result.kernels))});
  if (total.variance > 0) {
    const auto reused =
        std::ranges::count_if(result.kernels, [](const auto& k) { return k.simulated.reused; });
    table.add({"Fast mode", fmt::format("within about {} of exact mode; {} launches reused",
                                        share_text(estimated_error(total), 1), count_text(reused))});
  }
  table.add({"Instructions", count_text(total.instructions)});
  table.add({"Fullest LDM", kibibytes(total.ldm_peak_bytes)});
  if (!result.profile) table.add({"Most memory in use", bytes_text(result.memory_peak_bytes)});
  for (const auto& [key, value] : result.extras) table.add({key, extra_text(value)});
  if (result.check) table.add({"Check (largest error)", check_text(*result.check)});
  return table.text();
}

std::string causes_table(const LaunchResult& total) {
  TextTable table("lrr");
  table.add({"Where the cycles went"});
  for (std::size_t cause = 0; cause < kCauseNames.size(); ++cause) {
    const Cycles cycles = total.breakdown[cause];
    if (cycles == 0) continue;
    table.add(
        {fmt::format("  {}", cause_label(cause)), count_text(cycles), share_text(cycles, total.cycles)});
  }
  return table.text();
}

std::string utilisation_table(const RunResult& result) {
  TextTable table("lr");
  table.add({"Utilisation"});
  for (const Utilisation& one : busiest(result.request.config, result.total)) {
    table.add({fmt::format("  {}", one.resource), share_text(one.share, 1)});
  }
  return table.text();
}

std::string slowest_table(const RunResult& result) {
  constexpr std::size_t kShown = 8;
  std::vector<std::size_t> order(result.kernels.size());
  std::iota(order.begin(), order.end(), 0);
  const auto cycles = [&](std::size_t k) { return result.kernels[k].simulated.cycles; };
  if (order.size() > kShown) {
    std::stable_sort(order.begin(), order.end(),
                     [&](std::size_t a, std::size_t b) { return cycles(a) > cycles(b); });
    order.resize(kShown);
  }
  TextTable table("llrrrl");
  table.add({result.kernels.size() > kShown ? "Slowest kernels" : "Kernels", "operators", "cycles", "share",
             "DRAM", "bottleneck"});
  for (const std::size_t k : order) {
    const KernelResult& kernel = result.kernels[k];
    table.add({"  " + shortened(kernel.name, 28),
               shortened(fmt::format("{}", fmt::join(kernel.report.ops, " ")), 34), count_text(cycles(k)),
               share_text(cycles(k), result.total.cycles), bytes_text(dram_bytes(kernel.simulated)),
               busiest_text(result.request.config, kernel.simulated, 1)});
  }
  return table.text();
}

/// A table with a column for each run.
class Comparison {
 public:
  explicit Comparison(const std::vector<RunResult>& runs)
      : runs_(runs), table_("l" + std::string(runs.size(), 'r')) {}

  void row(const std::string& label, const std::function<std::string(const RunResult&)>& cell) {
    std::vector<std::string> cells = {label};
    for (const RunResult& result : runs_) cells.push_back(cell(result));
    table_.add(std::move(cells));
  }

  void section(const std::string& title) { table_.add({"\n" + title}); }
  std::string text() const { return table_.text(); }

 private:
  const std::vector<RunResult>& runs_;
  TextTable table_;
};

void add_speedup_rows(Comparison& table, const RunResult& base) {
  const auto ratio_row = [&](const std::string& label, double (*of)(const RunResult&, const RunResult&)) {
    table.row(label, [&](const RunResult& r) { return fmt::format("{:.2f}x", of(base, r)); });
  };
  ratio_row("Speed-up", speedup);
  if (base.uncertainty) {
    table.row("  range", [&](const RunResult& r) {
      const auto [low, high] = speedup_range(*base.uncertainty, r.uncertainty.value());
      return &r == &base ? "" : fmt::format("{:.2f}x to {:.2f}x", low, high);
    });
  }
  ratio_row("  without launch cost, same plan", speedup_without_launch);
  if (base.free_launch_cycles)
    ratio_row("  without launch cost, recompiled", speedup_without_launch_recompiled);
}

void add_cause_rows(Comparison& table, const std::vector<RunResult>& runs) {
  table.section("Where the cycles went");
  for (std::size_t cause = 0; cause < kCauseNames.size(); ++cause) {
    const auto cycles = [cause](const RunResult& r) { return r.total.breakdown[cause]; };
    if (std::none_of(runs.begin(), runs.end(), cycles)) continue;
    table.row(fmt::format("  {}", cause_label(cause)), [&](const RunResult& r) {
      return fmt::format("{} {:>6}", count_text(cycles(r)), share_text(cycles(r), r.total.cycles));
    });
  }
}

void add_utilisation_rows(Comparison& table, const std::vector<RunResult>& runs) {
  const auto shares = [](const RunResult& r) { return utilisation(r.request.config, r.total); };
  table.section("Utilisation");
  const std::vector<Utilisation> resources = shares(runs.front());
  for (std::size_t index = 0; index < resources.size(); ++index) {
    const auto share = [&](const RunResult& r) { return shares(r)[index].share; };
    if (std::none_of(runs.begin(), runs.end(), [&](const RunResult& r) { return share(r) > 0; })) continue;
    table.row(fmt::format("  {}", resources[index].resource),
              [&](const RunResult& r) { return share_text(share(r), 1); });
  }
}

void add_gain_rows(Comparison& table, const RunResult& base) {
  table.section("Cycles saved over " + name_of(base.request.compile.fusion));
  const auto part = [&](const std::string& label, const std::function<Cycles(const Gain&)>& of) {
    table.row("  " + label, [&](const RunResult& r) -> std::string {
      if (&r == &base) return "";
      const Gain gain = split_gain(base, r);
      return fmt::format("{} {:>6}", count_text(of(gain)), share_text(of(gain), gain.total()));
    });
  };
  part("folded normalisation", &Gain::folded_normalisation);
  part("launches", &Gain::launches);
  part("DRAM traffic", &Gain::dram_traffic);
  part("instructions", &Gain::instructions);
  part("in all", &Gain::total);
}

void add_saved_energy_rows(Comparison& table, const RunResult& base) {
  table.section("Energy saved over " + name_of(base.request.compile.fusion));
  const auto row = [&](std::string_view label, const std::function<double(const Energy&)>& of) {
    table.row(fmt::format("  {}", label), [&](const RunResult& r) -> std::string {
      if (&r == &base) return "";
      const Energy before = energy_of(base);
      const Energy after = energy_of(r);
      const double saved = of(before) - of(after);
      return fmt::format("{} {:>6}", joules_text(saved), share_text(saved, before.total() - after.total()));
    });
  };
  for (std::size_t part = 0; part < kEnergyPartNames.size(); ++part)
    row(kEnergyPartNames[part], [part](const Energy& energy) { return energy.parts[part]; });
  row("in all", &Energy::total);
}

}  // namespace

std::string run_text(const RunResult& result) {
  std::string out =
      heading(result, "fusion " + name_of(result.request.compile.fusion) + ", ") + summary_table(result);
  if (!result.kernels.empty())
    out += '\n' + causes_table(result.total) + '\n' + energy_table(result) + '\n' +
           utilisation_table(result) + '\n' + slowest_table(result);
  if (result.profile) out += profile_text(*result.profile);
  return out + range_note(result);
}

std::string compare_text(const std::vector<RunResult>& runs) {
  using R = const RunResult&;
  R base = runs.front();
  Comparison table(runs);
  table.row("Fusion", [](R r) { return name_of(r.request.compile.fusion); });
  table.row("Time", [](R r) { return time_text(r.seconds()); });
  if (base.uncertainty) table.row("  range", time_range_text);
  for (const std::string_view phase : phases_of(base))
    table.row(fmt::format("  {}", phase), [&](R r) { return phase_text(r, phase); });
  table.row("Cycles", [](R r) { return count_text(r.total.cycles); });
  add_speedup_rows(table, base);
  table.row("GFLOPS", [](R r) { return fmt::format("{:.1f}", r.gflops()); });
  for (std::size_t i = 0; i < base.extras.size(); ++i) {
    const std::string& key = base.extras[i].first;
    if (key != "tokens_per_second" && key != "samples_per_second") continue;
    table.row(key == "tokens_per_second" ? "Tokens a second" : "Samples a second",
              [&](R r) { return extra_text(r.extras.at(i).second); });
  }
  table.row("Most memory in use", [](R r) { return bytes_text(r.memory_peak_bytes); });
  table.row("DRAM read", [](R r) { return bytes_text(r.total.dram_read_bytes); });
  table.row("DRAM written", [](R r) { return bytes_text(r.total.dram_write_bytes); });
  table.row("Energy", [](R r) { return joules_text(energy_of(r).total()); });
  table.row("Power", [](R r) { return fmt::format("{:.1f} W", watts_of(r)); });
  table.row("Bottleneck", [](R r) { return std::string(bottleneck(r.request.config, r.total)); });
  table.row("Launches", [](R r) { return count_text(std::ssize(r.kernels)); });
  table.row("Instructions", [](R r) { return count_text(r.total.instructions); });
  if (base.check) table.row("Check (largest error)", [](R r) { return check_text(*r.check); });
  add_cause_rows(table, runs);
  add_utilisation_rows(table, runs);
  add_gain_rows(table, base);
  add_saved_energy_rows(table, base);
  const char* offer = base.free_launch_cycles ? ""
                                              : "\nThe plans were tuned to save launches; --free-launches "
                                                "also recompiles them for launches that cost nothing.\n";
  return heading(base, count_text(base.macs) + " MACs, ") + table.text() + offer + range_note(base);
}

std::string memory_trace_text(std::span<const DramTransaction> transactions) {
  std::string out;
  for (const DramTransaction& one : transactions) {
    fmt::format_to(std::back_inserter(out), "{} {} {} {:#x}\n", one.cycle, one.controller,
                   one.write ? "write" : "read", one.address);
  }
  return out;
}

}  // namespace swsim
