// The chip's modules, and replacements for them.
#include <algorithm>
#include <regex>

#include "models/base/error.h"
#include "models/cpe/cpe.h"
#include "tests/models/chip/bench.h"
#include "tests/support/catch.h"

namespace swsim::test {
namespace {

template <class Module>
std::unique_ptr<Module> make(const char* name, const Config& config) {
  return std::make_unique<Module>(name, config);
}

/// Every other item takes longer, so its timing has a state that no recording holds.
class MoodyBus : public RegisterBus {
 public:
  using RegisterBus::RegisterBus;

 private:
  Transit transit(const Item&) override { return {++items_ % 7 == 0 ? 100 : 30, 1}; }
  int items_ = 0;
};

/// Its upper half is three cycles away.
class FarLdm : public Ldm {
 public:
  using Ldm::Ldm;
  Cycles delay(Bytes address, Bytes, bool, Cycles) override { return address >= 8192 ? 3 : 0; }
};

class SleepyCpe : public Cpe {
 public:
  using Cpe::Cpe;
  void launch(cores::Job& job, Cycles time) override {
    Cpe::launch(job, time);
    core().stall(cores::Counters::kFetchStall, time + 500);
  }
};

/// Counts cycles that never passed.
template <const CoreStatistic& kStatistic>
class BoastfulCpe : public Cpe {
 public:
  using Cpe::Cpe;
  void launch(cores::Job& job, Cycles time) override {
    Cpe::launch(job, time);
    core().state().counters[kStatistic] += 100;
  }
};

Cycles cycles_with(const Replacements& replacements, const std::string& code, const Config& config) {
  const Program program = kernel_of(code);
  const Cycles exact =
      simulate(config, program, {.mode = Mode::kExact, .replacements = replacements})[0].cycles;
  CHECK(simulate(config, program, {.replacements = replacements})[0].cycles == exact);
  return exact;
}

}  // namespace

TEST_CASE("the chip has a module for each CPE, LDM and bus") {
  const std::vector<std::string> names = module_names(load_config());
  const auto count = [&](const char* pattern) {
    const std::regex expression(pattern);
    return std::ranges::count_if(names,
                                 [&](const std::string& name) { return std::regex_match(name, expression); });
  };
  CHECK(count(R"(chip\.group[0-3]\.cpe\d+)") == 256);
  CHECK(count(R"(chip\.group[0-3]\.cpe\d+\.ldm)") == 256);
  CHECK(count(R"(chip\.group[0-3]\.row_bus[0-7])") == 32);
  CHECK(count(R"(chip\.group[0-3]\.column_bus[0-7])") == 32);
}

TEST_CASE("a replacement bus times the items of its own kind") {
  const Config config = small_chip(1, 1);
  const std::string row = "put.row r0, 0\nget.row r1";
  CHECK(cycles_with({}, row, config) == 11 + 1);
  CHECK(cycles_with({.row_bus = make<MoodyBus>}, row, config) == 30 + 1);
  CHECK(cycles_with({.column_bus = make<MoodyBus>}, row, config) == 11 + 1);
  // Replaying would repeat the first recording's luck.
  cycles_with(
      {.row_bus = make<MoodyBus>},
      "loop r9, 40\ndma_get ldm=r0, memory=r0, size=r0, reply=[0]\nloop r8, 20\n" + row + "\nnext\nnext",
      config);
}

TEST_CASE("a replacement LDM times each access") {
  const std::string code = "vload r1, [0]\nvload r2, [8192]\nvstore r0, [8192]\nload r3, [0]";
  CHECK(cycles_with({}, code, small_chip(1, 1)) == 4);
  CHECK(cycles_with({.ldm = make<FarLdm>}, code, small_chip(1, 1)) == 4 + 2 * 3);
}

TEST_CASE("the MPE launches and joins a replacement CPE") {
  const Factory<Cpe> one_of_them = [](const char* name, const Config& config) -> std::unique_ptr<Cpe> {
    return std::string_view(name) == "cpe3" ? make<SleepyCpe>(name, config) : nullptr;
  };
  const Config config = small_chip(2, 2, {"mpe.launch=1000", "mpe.join=200"});
  CHECK(cycles_with({.cpe = one_of_them}, "nop", config) == 1000 + 500 + 1 + 200);
}

TEST_CASE("a CPE whose counts cannot be true fails the run") {
  const auto run = [](const Factory<Cpe>& cpe) {
    simulate(small_chip(1, 1), kernel_of("nop"), {.replacements = {.cpe = cpe}});
  };
  CHECK_THROWS_WITH(run(make<BoastfulCpe<cores::Counters::kBusStall>>),
                    contains("do not add up to the total"));
  CHECK_THROWS_WITH(run(make<BoastfulCpe<cores::Counters::kOnP0>>), contains("do not fit the cycles"));
}

}  // namespace swsim::test
