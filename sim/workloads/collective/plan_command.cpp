#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "models/base/error.h"
#include "models/base/inputs.h"
#include "models/base/text.h"
#include "sim/host/console.h"
#include "sim/host/output.h"
#include "sim/workloads/collective/collective.h"
#include "sim/workloads/collective/planner.h"
#include "sim/workloads/collective/workload.h"
#include "sim/workloads/settings.h"

namespace swsim::collective {
namespace {

enum class Action { kMake, kCheck, kEvaluate };
constexpr std::array<std::string_view, 3> kActionNames = {"make", "check", "evaluate"};
constexpr Bytes kDefaultMessageBytes = Bytes{1} << 20;

void refuse_options(const CommandLine& line, const std::vector<std::string>& names,
                    const std::string& cause) {
  for (const std::string& name : names) {
    if (line.has(name)) throw InputError("--" + name, cause);
  }
}

int integer_option(const CommandLine& line, const std::string& name, int least, int most, int fallback) {
  if (!line.has(name)) return fallback;
  const std::optional<std::int64_t> value = parse_integer(*line.get(name));
  if (!value || *value < least || *value > most) {
    throw InputError("--" + name, fmt::format("expected a whole number from {} to {}, not {}", least, most,
                                              quoted_text(*line.get(name))));
  }
  return static_cast<int>(*value);
}

std::optional<double> quantity_option(const CommandLine& line, const std::string& name, Unit unit,
                                      double least, double most) {
  if (!line.has(name)) return std::nullopt;
  const std::optional<double> value = parse_quantity(*line.get(name), unit);
  if (!value || *value < least || *value > most) {
    throw InputError("--" + name, fmt::format("expected from {} to {}, not {}", format_quantity(least, unit),
                                              format_quantity(most, unit), quoted_text(*line.get(name))));
  }
  return value;
}

/// In bytes a second. Unlike sizes, rates are decimal, and a bare number is in GB/s.
std::optional<double> rate_option(const CommandLine& line, const std::string& name) {
  if (!line.has(name)) return std::nullopt;
  std::string text = *line.get(name);
  if (text.ends_with("GB/s")) text.resize(text.size() - 4);
  const std::optional<double> rate = parse_real(trim(text));
  if (!rate || *rate < 1e-3 || *rate > 1e6) {
    throw InputError("--" + name, "expected from 0.001 to 1000000 GB/s, not " + quoted_text(*line.get(name)));
  }
  return *rate * 1e9;
}

/// Where plans run: on the simulated chip, or on links that a file describes.
class Network {
 public:
  explicit Network(const CommandLine& line) : line_(line) {
    if (line.has("over") == line.has("topology"))
      throw InputError("give either --topology FILE or --over row|column|mesh|groups");
    if (line.has("bytes") && line.has("total-bytes"))
      throw InputError("give either --bytes or --total-bytes");
    if (line.has("over")) {
      refuse_options(line, {"link-bandwidth", "link-latency", "pcie-bandwidth"},
                     "applies only with --topology");
      scope_ = static_cast<Scope>(
          WorkloadSettings::position_of(*line.get("over"), kScopeNames, "the value", "--over"));
      config_ = load_config(line.get("config").value_or("sw26010"), line.all("set"));
      topology_ = chip_topology(config_, *scope_);
      return;
    }
    refuse_options(line, {"config", "set"}, "applies only with --over");
    LinkSpeeds speeds;
    speeds.bytes_per_second = rate_option(line, "link-bandwidth").value_or(speeds.bytes_per_second);
    speeds.latency = quantity_option(line, "link-latency", Unit::kSeconds, 0, 1).value_or(speeds.latency);
    speeds.pcie_bytes_per_second = rate_option(line, "pcie-bandwidth");
    topology_ = read_topology(*line.get("topology"), speeds);
  }

  const Topology& topology() const { return topology_; }

  Bytes message_bytes(Kind kind, int nodes) const {
    const Bytes messages = kind == Kind::kBroadcast ? 1 : std::ssize(messages_of(kind, nodes, 0));
    const auto most = static_cast<double>(scope_ ? kMaxCollectiveBytes : Bytes{1} << 50);
    if (const auto total = quantity_option(line_, "total-bytes", Unit::kBytes, 1, most)) {
      return ceil_div(static_cast<Bytes>(*total), messages);
    }
    const auto each =
        quantity_option(line_, "bytes", Unit::kBytes, 1, std::floor(most / static_cast<double>(messages)));
    return each ? static_cast<Bytes>(*each) : kDefaultMessageBytes;
  }

  double seconds(const Plan& plan) const {
    const Bytes bytes = message_bytes(plan.kind, plan.nodes);
    if (!scope_) return queued_seconds(plan, topology_, static_cast<double>(bytes));
    return static_cast<double>(exchange_cycles(config_, {plan.kind, *scope_, bytes, plan})) / config_.clock;
  }

 private:
  const CommandLine& line_;
  std::optional<Scope> scope_;
  Config config_{};
  Topology topology_;
};

/// A line for people, and the same as JSON.
struct PlanSummary {
  std::string text;
  std::string json;
};

PlanSummary summarise(const std::string& name, const Plan& plan, const Network* network) {
  const std::size_t hops = hops_of(plan).size();
  PlanSummary summary{
      fmt::format("{}: a valid {} plan; nodes {}, steps {}, chunks {}, hops {}", printable(name),
                  name_of(plan.kind), plan.nodes, plan.steps(), plan.chunks, hops),
      fmt::format(R"("type": "{}", "nodes": {}, "steps": {}, "chunks": {}, "hops": {})", name_of(plan.kind),
                  plan.nodes, plan.steps(), plan.chunks, hops)};
  if (network == nullptr) return summary;
  const Bytes bytes = network->message_bytes(plan.kind, plan.nodes);
  const double seconds = network->seconds(plan);
  summary.text += fmt::format("; {:.6g} ms with messages of {}", seconds * 1e3,
                              format_quantity(static_cast<double>(bytes), Unit::kBytes));
  summary.json += fmt::format(R"(, "message_bytes": {}, "seconds": {})", bytes, seconds);
  return summary;
}

void show(const CommandLine& line, const std::vector<PlanSummary>& summaries) {
  std::string text;
  std::vector<std::string> objects;
  for (const PlanSummary& summary : summaries) {
    text += summary.text + "\n";
    objects.push_back("  {" + summary.json + "}");
  }
  if (line.get("json") != "-" && line.get("output") != "-") write_output("-", text);
  if (line.has("json")) {
    write_output(*line.get("json"),
                 fmt::format("{{\"format\": 1, \"plans\": [\n{}\n]}}\n", fmt::join(objects, ",\n")));
  }
}

void make(const CommandLine& line) {
  if (line.operands.size() != 2) throw InputError("swsim plan make takes one kind of collective");
  const auto kinds = std::span(kKindNames).first(static_cast<int>(Kind::kAllReduce));
  const auto kind =
      static_cast<Kind>(WorkloadSettings::position_of(line.operands[1], kinds, "the kind", "plan make"));
  const auto method = static_cast<Method>(WorkloadSettings::position_of(
      line.get("method").value_or("optimal"), kMethodNames, "the value", "--method"));
  if (method != Method::kOptimal)
    refuse_options(line, {"chunks", "steps", "node-limit", "time-limit"}, "applies only to --method optimal");
  if (kind == Kind::kAllToAll) refuse_options(line, {"root"}, "an all2all has no root");
  const Network network(line);
  const int nodes = network.topology().nodes;
  PlanRequest request{.kind = kind,
                      .root = integer_option(line, "root", 0, nodes - 1, 0),
                      .message_bytes = static_cast<double>(network.message_bytes(kind, nodes)),
                      .seconds = [&](const Plan& plan) { return network.seconds(plan); }};
  SearchLimits& limits = request.limits;
  limits.chunks = integer_option(line, "chunks", 1, kMaxChunks, 0);
  limits.steps = integer_option(line, "steps", 1, kMaxNodes, 0);
  limits.branch_nodes = integer_option(line, "node-limit", 0, INT32_MAX, limits.branch_nodes);
  if (line.has("time-limit")) limits.seconds = parse_time_limit(*line.get("time-limit"), "--time-limit");

  const FoundPlan found = make_plan(method, network.topology(), request);
  if (!found.notice.empty()) log_notice(found.notice);
  if (line.has("output")) write_output(*line.get("output"), to_json(found.plan));
  PlanSummary summary = summarise(found.origin, found.plan, &network);
  summary.json += fmt::format(R"(, "origin": "{}", "timed_out": {})", found.origin, found.timed_out);
  show(line, {summary});
}

void examine(const CommandLine& line, bool evaluate) {
  refuse_options(line, {"method", "root", "output", "chunks", "steps", "node-limit", "time-limit"},
                 "applies only to swsim plan make");
  std::optional<Network> network;
  if (evaluate || line.has("topology") || line.has("over")) network.emplace(line);
  std::vector<PlanSummary> summaries;
  for (const std::string& path : std::span(line.operands).subspan(1)) {
    const Plan plan = read_plan(path);
    if (network) check_links(plan, network->topology(), path);
    summaries.push_back(summarise(path, plan, evaluate ? &*network : nullptr));
  }
  show(line, summaries);
}

void check_outputs(const CommandLine& line) {
  std::vector<std::string> taken = line.all("topology");
  taken.insert(taken.end(), line.operands.begin() + 1, line.operands.end());
  for (const char* option : {"output", "json"}) {
    const std::optional<std::string> path = line.get(option);
    if (!path) continue;
    check_output_file(*path);
    if (std::any_of(taken.begin(), taken.end(),
                    [&](const auto& other) { return other == *path || same_file(other, *path); })) {
      throw InputError(*path, "this command already reads or writes that file");
    }
    reserve_output(*path, std::string("--") + option);
    taken.push_back(*path);
  }
}

int run_plan_command(const CommandLine& line) {
  const auto action = static_cast<Action>(
      WorkloadSettings::position_of(line.operands[0], kActionNames, "the action", "plan"));
  check_outputs(line);
  action == Action::kMake ? make(line) : examine(line, action == Action::kEvaluate);
  return 0;
}

}  // namespace
}  // namespace swsim::collective

namespace swsim {

Command plan_command() {
  return {"plan",
          "ACTION ...",
          2,
          -1,
          "transfer plans: `make KIND`, `check PLAN...` or `evaluate PLAN...`",
          {{"topology", "FILE", "links, as from `nvidia-smi topo -m` or a table of link counts"},
           {"over", "row|column|mesh|groups", "the simulated chip, instead of --topology"},
           {"bytes", "SIZE", "of one message (default 1 MiB)"},
           {"total-bytes", "SIZE", "of all messages, those that stay local included"},
           {"json", "FILE|-", "write the summary as JSON"},
           {"output,o", "FILE|-", "make: write the plan in Gossip's format"},
           {"method", "optimal|ring|direct", "make: how to plan (default optimal)"},
           {"root", "NODE", "make: the root of a broadcast, scatter or gather (default 0)"},
           {"chunks", "N", "make: cut messages into so many chunks (default: try several)"},
           {"steps", "N", "make: plan so many steps (default: try several)"},
           {"node-limit", "N", "make: branch nodes for each integer program (default 50)"},
           {"time-limit", "SECONDS", "make: then keep the best plan found (default 60)"},
           {"link-bandwidth", "GB/s", "of one link (default 24.26)"},
           {"link-latency", "TIME", "of one hop (default 12 us)"},
           {"pcie-bandwidth", "GB/s", "between GPUs without NVLink (default: no link)"},
           {"config", "NAME|FILE", "the chip for --over (default sw26010)"},
           {"set", "KEY=VALUE", "override one of its parameters", true}},
          collective::run_plan_command};
}

}  // namespace swsim
