// Compares the fusion levels on the stock chip, and on one whose buses take eight times as long to broadcast.
#include <iostream>

#include "models/mesh/register_bus.h"
#include "sim/run/run.h"

using namespace swsim;

namespace {

const CoreStatistic kSlowItems("slow_bus.broadcasts", "items", "That held a bus for eight cycles");

class SlowBus : public RegisterBus {
 public:
  using RegisterBus::RegisterBus;
  /// It keeps no state of its own.
  bool can_replay() const override { return true; }

 protected:
  Transit transit(const Item& item) override {
    Transit way = RegisterBus::transit(item);
    if (item.target != cores::BusPort::kEveryone) return way;
    ++counts[kSlowItems];
    return {way.latency + 7, 8};
  }
};

void compare(const std::string& chip, const RunRequest& request) {
  for (const RunResult& result : run_every_level(*open_workload(request.workload), request)) {
    std::cout << chip << ' ' << name_of(result.request.compile.fusion) << ' ' << result.total.cycles
              << " cycles, " << result.total.statistics["slow_bus.broadcasts"] << " slow broadcasts\n";
  }
}

}  // namespace

int main() {
  RunRequest request{.workload = "gelu-mlp", .config = load_config()};
  compare("stock", request);
  request.replacements.row_bus = request.replacements.column_bus =
      [](const char* name, const Config& config) { return std::make_unique<SlowBus>(name, config); };
  compare("slow", request);
}
