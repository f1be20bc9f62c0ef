#include "sim/report/json.h"

#include "models/base/text.h"
#include "models/config/settings.h"
#include "sim/report/energy.h"
#include "sim/report/profile.h"
#include "sim/run/gain.h"
#include "sim/run/step_results.h"
#include "sim/run/utilisation.h"

namespace swsim {
namespace {

namespace json = boost::json;

json::object planned_kernel_json(const KernelReport& report, bool explain) {
  json::object out;
  out["nodes"] = json::value_from(report.nodes);
  out["ops"] = json::value_from(report.ops);
  if (!report.phase.empty()) out["phase"] = report.phase;
  out["tile"] = json::value_from(report.tile);
  out["macs"] = report.macs;
  out["ldm_bytes"] = report.ldm_bytes;
  out["bound"] = report.bound;
  if (explain) out["reasons"] = json::value_from(report.reasons);
  out["predicted_cycles"] = report.predicted_cycles;
  return out;
}

void add_utilisation(json::object& out, const Config& config, const LaunchResult& result) {
  out["bottleneck"] = bottleneck(config, result);
  json::object& shares = out["utilisation"].emplace_object();
  for (const Utilisation& one : utilisation(config, result)) shares[one.resource] = one.share;
}

json::object statistics_json(const Statistics& statistics) {
  json::object out;
  for (const StatisticInfo& info : statistics_registry()) {
    out[info.name] =
        json::object{{"value", statistics[info]}, {"unit", info.unit}, {"description", info.description}};
  }
  return out;
}

json::object kernel_json(const Config& config, const KernelResult& kernel, bool explain) {
  const LaunchResult& simulated = kernel.simulated;
  json::object breakdown;
  for (std::size_t cause = 0; cause < kCauseNames.size(); ++cause) {
    breakdown[kCauseNames[cause]] = simulated.breakdown[cause];
  }
  json::object out = planned_kernel_json(kernel.report, explain);
  out["name"] = kernel.name;
  if (kernel.start) {
    out["start_cycle"] = *kernel.start;
    out["core_group"] = kernel.first_group;
  }
  out["cycles"] = simulated.cycles;
  out["estimated_error"] = estimated_error(simulated);
  out["reused"] = simulated.reused;
  out["breakdown"] = std::move(breakdown);
  out["instructions"] = simulated.instructions;
  out["dram_read_bytes"] = simulated.dram_read_bytes;
  out["dram_write_bytes"] = simulated.dram_write_bytes;
  out["ldm_bytes"] = simulated.ldm_peak_bytes;
  add_energy(out, config, kernel);
  add_utilisation(out, config, simulated);
  return out;
}

json::object result_head(const RunResult& result) {
  return {{"format", kResultFormat},
          {"version", version()},
          {"workload", result.request.workload},
          {"fusion", name_of(result.request.compile.fusion)},
          {"batch", result.batch},
          {"dtype", name_of(result.dtype)}};
}

void add_totals(json::object& out, const RunResult& result) {
  const LaunchResult& total = result.total;
  out["cycles"] = total.cycles;
  out["seconds"] = result.seconds();
  out["estimated_error"] = estimated_error(total);
  if (const auto& uncertainty = result.uncertainty) {
    out["seconds_range"] = bounds_json(seconds_range(*uncertainty));
    out["uncertainty"] = json::object{{"seconds", json::value_from(uncertainty->seconds)},
                                      {"widening", uncertainty->widening},
                                      {"speedup_widening", uncertainty->speedup_widening},
                                      {"held", json::value_from(uncertainty->held)}};
  }
  if (result.free_launch_cycles) out["free_launch_cycles"] = *result.free_launch_cycles;
  for (std::size_t cause = 0; cause < kCauseNames.size(); ++cause) {
    out["cycles_" + std::string(kCauseNames[cause])] = total.breakdown[cause];
  }
  if (result.request.shape.training) {
    for (const std::string_view phase : kPhaseNames)
      out[std::string(phase) + "_cycles"] = phase_cycles(result, phase);
  }
  out["macs"] = result.macs;
  out["gflops"] = result.gflops();
  out["peak_gflops"] = result.request.config.peak_flops() / 1e9;
  out["peak_dram_bytes_per_second"] = result.request.config.peak_dram_bytes_per_second();
  out["instructions"] = total.instructions;
  out["launches"] = result.kernels.size();
  out["dram_read_bytes"] = total.dram_read_bytes;
  out["dram_write_bytes"] = total.dram_write_bytes;
  out["ldm_peak_bytes"] = total.ldm_peak_bytes;
  if (!result.profile) out["memory_peak_bytes"] = result.memory_peak_bytes;
  add_energy(out, result);
  add_utilisation(out, result.request.config, total);
  out["statistics"] = statistics_json(total.statistics);
}

/// The options that were given and that no other key records.
void add_options(json::object& out, const RunRequest& request) {
  if (!request.shape.dims.empty()) out["dims"] = json::value_from(request.shape.dims);
  if (!request.shape.inputs.empty()) out["inputs"] = json::value_from(request.shape.inputs);
  if (const auto& training = request.shape.training) {
    json::object& own = out["training"].emplace_object();
    if (training->loss) own["loss"] = kLossNames.at(static_cast<std::size_t>(*training->loss));
    own["optimizer"] = kOptimizerNames.at(static_cast<std::size_t>(training->optimizer));
    own["learning_rate"] = training->learning_rate();
    own["step"] = training->step;
    own["freeze"] = json::value_from(training->frozen);
  }
  if (!request.compile.cuts.empty()) out["cuts"] = json::value_from(request.compile.cuts);
  if (request.compile.schedule.empty()) return;
  json::array& groups = out["schedule"].emplace_array();
  for (const ScheduledGroup& group : request.compile.schedule) {
    groups.push_back(
        json::object{{"nodes", json::value_from(group.nodes)}, {"tile", json::value_from(group.tile)}});
  }
}

void add_explanation(json::object& out, const RunResult& result) {
  out["folded"] = json::value_from(result.folded);
  json::array& boundaries = out["boundaries"].emplace_array();
  for (const Boundary& b : result.boundaries) {
    boundaries.push_back(json::object{
        {"tensor", b.tensor}, {"producer", b.producer}, {"consumer", b.consumer}, {"reason", b.reason}});
  }
}

json::object gain_json(const RunResult& base, const RunResult& fused) {
  const Gain gain = split_gain(base, fused);
  json::array groups;
  for (const FusedGroup& group : fused_groups(base, fused)) {
    groups.push_back(json::object{{"nodes", json::value_from(group.nodes)},
                                  {"ops", json::value_from(group.ops)},
                                  {"base_cycles", group.base_cycles},
                                  {"fused_cycles", group.fused_cycles},
                                  {"base_launches", group.base_launches},
                                  {"fused_launches", group.fused_launches}});
  }
  json::object out;
  out["speedup"] = speedup(base, fused);
  if (base.uncertainty && fused.uncertainty)
    out["speedup_range"] = bounds_json(speedup_range(*base.uncertainty, *fused.uncertainty));
  out["speedup_without_launch"] = speedup_without_launch(base, fused);
  if (base.free_launch_cycles && fused.free_launch_cycles)
    out["speedup_without_launch_recompiled"] = speedup_without_launch_recompiled(base, fused);
  out["saved_cycles"] = gain.total();
  out["split"] = json::object{{"folded_normalisation", gain.folded_normalisation},
                              {"launches", gain.launches},
                              {"dram_traffic", gain.dram_traffic},
                              {"instructions", gain.instructions}};
  add_saved_energy(out, base, fused);
  out["groups"] = std::move(groups);
  return out;
}

}  // namespace

json::object config_json(const Config& config) {
  json::value root;
  for (const Setting& setting : list_settings(config)) {
    json::value* at = &root;
    for (const std::string_view part : split(setting.key, '.')) {
      at = &(at->is_object() ? at->get_object() : at->emplace_object())[part];
    }
    *at = variant_json(setting.value);
  }
  return root.as_object();
}

json::array bounds_json(const Bounds& bounds) {
  return {bounds.low, bounds.high};
}

json::object result_json_head(const RunResult& result) {
  json::object out = result_head(result);
  out["mode"] = name_of(result.request.mode);
  add_options(out, result.request);
  return out;
}

json::object run_json(const RunResult& result, bool explain) {
  const RunRequest& request = result.request;
  json::object out = result_json_head(result);
  add_totals(out, result);
  for (const auto& [key, value] : result.extras) {
    out[out.contains(key) ? "workload_" + key : key] = variant_json(value);
  }
  if (const auto& check = result.check) {
    out["check"] =
        json::object{{"passed", check->passed}, {"max_error", check->max_error}, {"limit", check->limit}};
    if (const auto& gradients = check->gradients)
      out["check"].as_object()["gradients"] =
          json::object{{"error", gradients->error}, {"limit", gradients->limit}};
  }
  out["notices"] = json::value_from(result.notices);
  json::array kernels;
  for (const KernelResult& kernel : result.kernels)
    kernels.push_back(kernel_json(request.config, kernel, explain));
  out["kernels"] = std::move(kernels);
  if (result.profile) out["profile"] = profile_json(*result.profile);
  if (explain) add_explanation(out, result);
  out["cpe_compute_cycles"] = json::value_from(result.total.compute_cycles);
  out["config"] = config_json(request.config);
  return out;
}

json::object compile_json(const RunResult& planned, bool explain) {
  json::object out = result_head(planned);
  add_options(out, planned.request);
  out["launches"] = planned.kernels.size();
  json::array kernels;
  for (const KernelResult& kernel : planned.kernels)
    kernels.push_back(planned_kernel_json(kernel.report, explain));
  out["kernels"] = std::move(kernels);
  if (explain) add_explanation(out, planned);
  out["config"] = config_json(planned.request.config);
  return out;
}

json::object compare_json(const std::vector<RunResult>& runs, bool explain) {
  json::object results;
  json::object gains;
  for (const RunResult& result : runs) {
    const std::string level = name_of(result.request.compile.fusion);
    results[level] = run_json(result, explain);
    if (&result != &runs.front()) gains[level] = gain_json(runs.front(), result);
  }
  return {{"format", kResultFormat}, {"runs", std::move(results)}, {"gains", std::move(gains)}};
}

}  // namespace swsim
