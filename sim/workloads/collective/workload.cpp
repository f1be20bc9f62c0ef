#include "sim/workloads/collective/workload.h"

#include <fmt/core.h>

#include "models/base/error.h"
#include "models/base/text.h"
#include "sim/workloads/collective/collective.h"
#include "sim/workloads/collective/planner.h"
#include "sim/workloads/handwritten.h"
#include "sim/workloads/settings.h"

namespace swsim::collective {
namespace {

constexpr std::array<std::string_view, 4> kCombineNames = {"sum", "product", "max", "min"};

class CollectiveWorkload : public Runnable {
 public:
  explicit CollectiveWorkload(WorkloadSettings settings)
      : place_(settings.node().place()),
        collective_{
            .kind = settings.choice<Kind>("kind", kKindNames),
            .scope = settings.choice<Scope>("over", kScopeNames),
            .bytes = settings.number(settings.node().at("bytes"), 1, kMaxCollectiveBytes, Unit::kBytes),
            .combine = settings.choice<Combine>("combine", kCombineNames, Combine::kSum),
            .dtype = settings.dtype()},
        root_(static_cast<int>(settings.number("root", 0, kMaxNodes - 1, 0))) {
    refuse_idle_keys(settings);
    read_plan_key(settings);
    read_limits(settings);
    settings.refuse_unused_options();
  }

  WorkloadInfo info() const override { return {.dtype = collective_.dtype, .files = files_}; }
  std::vector<std::string> notices() const override { return notices_; }

  Compiled compile(const Config& config, const CompileOptions&) override {
    choose_plan(config);
    return compile_collective(config, collective_);
  }

  std::vector<Tensor> run(Machine& machine) override {
    std::vector<Tensor> outputs = Runnable::run(machine);
    machine.report("plan", origin_);
    machine.report("plan_steps", std::int64_t{collective_.plan ? collective_.plan->steps() : 0});
    machine.report("plan_chunks", std::int64_t{collective_.plan ? collective_.plan->chunks : 0});
    machine.report("plan_timed_out", timed_out_);
    machine.report("exchange_cycles", collective_.scope == Scope::kGroups
                                          ? machine.cycles()
                                          : exchange_cycles(machine.config(), collective_));
    return outputs;
  }

  std::vector<Tensor> reference(const Config& config) override {
    return {collective_reference(config, collective_)};
  }

 private:
  bool reduces() const { return collective_.kind == Kind::kAllReduce; }
  Kind plan_kind() const { return reduces() ? Kind::kAllToAll : collective_.kind; }

  void refuse_idle_keys(const WorkloadSettings& settings) const {
    const YamlNode* combine = settings.find("combine");
    if (combine != nullptr && !reduces()) combine->fail("combine applies only to an allreduce");
    const YamlNode* root = settings.find("root");
    if (root != nullptr && plan_kind() == Kind::kAllToAll)
      root->fail(fmt::format("an {} has no root", name_of(collective_.kind)));
    const int element = bytes_of(element_of(collective_.dtype));
    if (reduces() && collective_.bytes % element != 0) {
      settings.node().at("bytes").fail(
          fmt::format("an allreduce needs whole elements, so a multiple of {} bytes", element));
    }
  }

  void read_plan_key(const WorkloadSettings& settings) {
    const YamlNode* plan = settings.find("plan");
    if (plan == nullptr) {
      if (!reduces() || collective_.scope == Scope::kGroups) method_ = Method::kDirect;
      return;
    }
    if (plan->text().find_first_of("./") == std::string::npos) {
      method_ = static_cast<Method>(WorkloadSettings::position_of(
          plan->text(), kMethodNames, "plan, unless it is a path,", plan->place()));
      return;
    }
    files_ = {settings.path(*plan)};
    origin_ = "file";
    const Plan& read = collective_.plan.emplace(read_plan(files_[0]));
    if (read.kind != plan_kind()) {
      plan->fail(fmt::format("the plan's type is {}, and this collective needs {}", name_of(read.kind),
                             name_of(plan_kind())));
    }
    if (settings.find("root") != nullptr && read.root != root_) {
      settings.find("root")->fail(fmt::format("root is {}, and the plan's is {}", root_, read.root));
    }
  }

  void read_limits(WorkloadSettings& settings) {
    for (const char* key : {"chunks", "steps", "node_limit", "time_limit"}) {
      const YamlNode* node = settings.find(key);
      if (node != nullptr && method_ != Method::kOptimal)
        node->fail(fmt::format("{} applies only to `plan: optimal`", key));
    }
    limits_.chunks = static_cast<int>(settings.number("chunks", 1, kMaxChunks, 0));
    limits_.steps = static_cast<int>(settings.number("steps", 1, kMaxNodes, 0));
    limits_.branch_nodes =
        static_cast<int>(settings.number("node_limit", 0, INT32_MAX, limits_.branch_nodes));
    if (const YamlNode* limit = settings.find("time_limit"))
      limits_.seconds = parse_time_limit(limit->text(), limit->place());
  }

  void choose_plan(const Config& config) {
    const Topology topology = chip_topology(config, collective_.scope);
    const Bytes messages = std::ssize(messages_of(collective_.kind, topology.nodes, 0));
    if (collective_.bytes * messages > kMaxCollectiveBytes) {
      throw InputError(place_, fmt::format("{} messages of {} bytes pass the limit of {} bytes in all",
                                           messages, collective_.bytes, kMaxCollectiveBytes));
    }
    if (!method_) {
      if (collective_.plan) check_links(*collective_.plan, topology, files_[0]);
      return;
    }
    if (root_ >= topology.nodes) {
      throw Infeasible(place_, fmt::format("root is {}, and {} has nodes 0 to {}", root_, topology.name,
                                           topology.nodes - 1));
    }
    const auto seconds = [&](const Plan& plan) {
      collective_.plan = plan;
      return static_cast<double>(exchange_cycles(config, collective_)) / config.clock;
    };
    const double message = static_cast<double>(collective_.bytes) / (reduces() ? topology.nodes : 1);
    FoundPlan found = make_plan(*method_, topology, {plan_kind(), root_, message, limits_, seconds});
    collective_.plan = std::move(found.plan);
    origin_ = found.origin;
    timed_out_ = found.timed_out;
    if (!found.notice.empty()) notices_ = {found.notice};
  }

  std::string place_;
  Collective collective_;
  int root_;
  std::optional<Method> method_;
  SearchLimits limits_;
  std::vector<std::string> files_;
  std::string origin_ = "built in";
  bool timed_out_ = false;
  std::vector<std::string> notices_;
};

}  // namespace
}  // namespace swsim::collective

namespace swsim {

std::unique_ptr<Runnable> load_collective(const WorkloadText& text, const WorkloadOptions& options) {
  return std::make_unique<collective::CollectiveWorkload>(WorkloadSettings(
      text, options, "collective",
      {"kind", "over", "bytes", "plan", "root", "combine", "chunks", "steps", "node_limit", "time_limit"}));
}

}  // namespace swsim
