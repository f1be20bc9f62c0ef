// TLM-2.0's rules, as a replacement controller sees them.
#include <rapidcheck.h>
#include <sysc/kernel/sc_spawn.h>
#include <tlm_utils/peq_with_get.h>
#include <tlm_utils/simple_initiator_socket.h>
#include <tlm_utils/simple_target_socket.h>

#include <algorithm>
#include <set>

#include "models/memory/controller.h"
#include "tests/models/dma/bench.h"
#include "tests/support/catch.h"

namespace swsim {
namespace {

using sc_core::sc_time;
using tlm::tlm_generic_payload;

template <class Controller, class... Arguments>
ControllerFactory factory(Arguments... arguments) {
  return [=](const char* name, const Config& config) {
    return std::make_unique<Controller>(name, config, arguments...);
  };
}

enum class Style { kAnnotates, kWaits, kWaitsAndKeepsDelay };

/// The stock DRAM, in each of the ways in which a target may let time pass.
class Wrapped : public MemoryController {
 public:
  Wrapped(const sc_core::sc_module_name& name, const Config& config, Style style)
      : MemoryController(name), dram_(config), style_(style) {}

  void b_transport(tlm_generic_payload& payload, sc_time& delay) override {
    const Ticks arrival = to_ticks(sc_core::sc_time_stamp() + delay);
    const auto address = static_cast<Address>(payload.get_address());
    const Ticks done = payload.is_write() ? dram_.write(address, payload.get_data_length(), arrival)
                                          : dram_.read(address, arrival);
    if (style_ == Style::kWaitsAndKeepsDelay) {
      wait(to_sc_time(done - arrival));
    } else {
      delay += to_sc_time(done - arrival);
      if (style_ == Style::kWaits) wait(std::exchange(delay, sc_core::SC_ZERO_TIME));
    }
    payload.set_response_status(tlm::TLM_OK_RESPONSE);
  }
  void reset(Ticks now) override { dram_.reset(now); }
  DramStatistics statistics() const override { return dram_.statistics(); }
  MemoryCounts counts() const override { return dram_.counts(); }

 private:
  Dram dram_;
  Style style_;
};

const MemoryStatistic kChecked("test.checked", "transactions", "Were held to the base protocol");
const MemoryStatistic kBroken("test.broken_rules", "rules", "Were broken");

/// Counts the rules that an initiator breaks, and leaves each payload as untidy as a target may.
class Strict final : public Wrapped {
 public:
  using Wrapped::Wrapped;

  void b_transport(tlm_generic_payload& payload, sc_time& delay) override {
    const sc_time arrival = sc_core::sc_time_stamp() + delay;
    const auto address = payload.get_address();
    const unsigned length = payload.get_data_length();
    rule(sc_core::sc_get_current_process_handle().proc_kind() == sc_core::SC_THREAD_PROC_);
    rule(in_use_.insert(&payload).second);
    rule(payload.is_read() || payload.is_write());
    rule(payload.get_data_ptr() != nullptr && length > 0 && address % 128 + length <= 128);
    rule(payload.get_streaming_width() == length);
    rule(payload.get_byte_enable_ptr() == nullptr);
    rule(!payload.is_dmi_allowed());
    rule(payload.get_response_status() == tlm::TLM_INCOMPLETE_RESPONSE);
    rule(address < 1 << 24);
    rule(std::exchange(last_arrival_, arrival) <= arrival);
    Wrapped::b_transport(payload, delay);
    rule(payload.get_address() == address && payload.get_data_length() == length);
    if (payload.is_read()) std::fill_n(payload.get_data_ptr(), length, 0xff);
    payload.set_dmi_allowed(true);
    in_use_.erase(&payload);
    ++counts_[kChecked];
  }
  MemoryCounts counts() const override { return counts_; }

 private:
  void rule(bool holds) { counts_[kBroken] += holds ? 0 : 1; }

  std::set<const tlm_generic_payload*> in_use_;
  sc_time last_arrival_;
  MemoryCounts counts_;
};

/// Has non-blocking transport only, with a latency of 1 us.
class Pipelined final : public sc_core::sc_module {
 public:
  tlm_utils::simple_target_socket<Pipelined> socket{"socket"};

  explicit Pipelined(const sc_core::sc_module_name& name) : sc_module(name) {
    socket.register_nb_transport_fw(this, &Pipelined::request);
    SC_HAS_PROCESS(Pipelined);
    SC_THREAD(respond);
  }

 private:
  tlm::tlm_sync_enum request(tlm_generic_payload& payload, tlm::tlm_phase& phase, sc_time& delay) {
    due_.notify(payload, delay + sc_time(1, sc_core::SC_US));
    phase = tlm::END_REQ;
    return tlm::TLM_UPDATED;
  }
  void respond() {
    while (true) {
      wait(due_.get_event());
      while (tlm_generic_payload* payload = due_.get_next_transaction()) {
        tlm::tlm_phase phase = tlm::BEGIN_RESP;
        sc_time delay;
        payload->set_response_status(tlm::TLM_OK_RESPONSE);
        socket->nb_transport_bw(*payload, phase, delay);
      }
    }
  }

  tlm_utils::peq_with_get<tlm_generic_payload> due_{"due"};
};

class Bridged final : public MemoryController {
 public:
  Bridged(const sc_core::sc_module_name& name, const Config&) : MemoryController(name) {
    out_.bind(model_.socket);
  }
  void b_transport(tlm_generic_payload& payload, sc_time& delay) override {
    out_->b_transport(payload, delay);
  }
  void reset(Ticks) override {}
  DramStatistics statistics() const override { return {}; }

 private:
  tlm_utils::simple_initiator_socket<Bridged> out_{"out"};
  Pipelined model_{"model"};
};

class Flat final : public MemoryController {
 public:
  Flat(const sc_core::sc_module_name& name, const Config&) : MemoryController(name) {}
  void b_transport(tlm_generic_payload& payload, sc_time& delay) override {
    delay += sc_time(1, sc_core::SC_US);
    payload.set_response_status(tlm::TLM_OK_RESPONSE);
  }
  void reset(Ticks) override {}
  DramStatistics statistics() const override { return {}; }
};

/// Counts each address that comes a second time, or lies above `limit`, as a broken rule.
class Territory final : public Wrapped {
 public:
  Territory(const sc_core::sc_module_name& name, const Config& config, Bytes limit)
      : Wrapped(name, config, Style::kAnnotates), limit_(limit) {}

  void b_transport(tlm_generic_payload& payload, sc_time& delay) override {
    const auto address = static_cast<Address>(payload.get_address());
    counts_[kBroken] += seen_.insert(address).second && address < limit_ ? 0 : 1;
    ++counts_[kChecked];
    Wrapped::b_transport(payload, delay);
  }
  MemoryCounts counts() const override { return counts_; }

 private:
  Bytes limit_;
  std::set<Address> seen_;
  MemoryCounts counts_;
};

int between(int low, int high) {
  return *rc::gen::resize(100, rc::gen::inRange(low, high + 1));
}

Config random_chip(int groups) {
  return load_config("sw26010",
                     {"core_groups=" + std::to_string(groups), "mesh.rows=" + std::to_string(between(1, 2)),
                      "dma.outstanding=" + std::to_string(between(1, 128))});
}

/// Gets, puts and broadcasts; the last CPE makes direct accesses instead. An empty request costs the engine a
/// turn only if it finds its CPE's queue in use, so its time depends on how far the engine has run ahead.
test::BenchScripts random_scripts(const Config& config, bool empty_requests = false) {
  test::BenchScripts scripts(config.cpes());
  for (int count = between(1, 30); count > 0; --count) {
    const Address segment =
        between(0, 1) == 0 ? kInterleavedSegment : private_segment(between(0, config.core_groups - 1));
    DmaRequest request{.kind = static_cast<DmaRequest::Kind>(between(0, 2)),
                       .address = segment + 4 * between(0, 1 << 20),
                       .size = 4 * std::max(between(empty_requests ? -100 : 1, 1000), 0),
                       .block = 4 * between(0, 100),
                       .gap = 4 * between(0, 100),
                       .rows = 1};
    const int cpe = between(0, config.cpes() - 1);
    const bool direct = cpe == config.cpes() - 1;
    if (direct) request.size = 32;
    scripts[cpe].push_back({direct ? test::BenchStep::Kind::kDirect : test::BenchStep::Kind::kDma, request});
    if (direct || between(0, 2) == 0) scripts[cpe].push_back({test::BenchStep::Kind::kWait});
  }
  return scripts;
}

TEST_CASE("every payload keeps the base protocol") {
  CHECK(rc::check([] {
    const Config config = random_chip(1);
    const auto style = static_cast<Style>(between(0, 2));
    const auto [cycles, total] =
        test::run_bench(config, {random_scripts(config, true)}, factory<Strict>(style))[0];
    RC_ASSERT(cycles > 0);
    const Statistics statistics{.memory = total.counts};
    RC_ASSERT(total.counts[kChecked] >= statistics["dma.transactions"] + statistics["dma.direct_accesses"]);
    RC_ASSERT(total.counts[kBroken] == 0);
  }));
}

TEST_CASE("a replacement that annotates the stock times gives the stock results") {
  CHECK(rc::check([] {
    const Config config = random_chip(between(1, 4));
    const test::BenchScripts scripts = random_scripts(config);
    const test::BenchResult stock = test::run_bench(config, {scripts})[0];
    const test::BenchResult replaced =
        test::run_bench(config, {scripts}, factory<Wrapped>(Style::kAnnotates))[0];
    RC_ASSERT(replaced.cycles == stock.cycles);
    RC_ASSERT(replaced.total.counts.values == stock.total.counts.values);
  }));
}

TEST_CASE("a controller that waits gives the results of one that annotates") {
  CHECK(rc::check([] {
    const Config config = random_chip(1);
    const test::BenchScripts scripts = random_scripts(config);
    const test::BenchResult stock = test::run_bench(config, {scripts})[0];
    for (const Style style : {Style::kWaits, Style::kWaitsAndKeepsDelay}) {
      for (const test::BenchResult& waited :
           test::run_bench(config, {scripts, scripts}, factory<Wrapped>(style))) {
        RC_ASSERT(waited.cycles == stock.cycles);
        RC_ASSERT(waited.total.counts.values == stock.total.counts.values);
      }
    }
  }));
}

TEST_CASE("private and interleaved arrays lie low in a controller, and apart") {
  for (const int groups : {1, 3, 4}) {
    const Config config = load_config("sw26010", {"core_groups=" + std::to_string(groups)});
    constexpr Bytes kSize = 3 << 17;
    const std::vector<Array> arrays = {{.bytes = kSize, .home = 0},
                                       {.bytes = kSize},
                                       {.bytes = kSize, .home = groups - 1},
                                       {.bytes = kSize}};
    test::BenchScripts scripts(1);
    for (const Address address : lay_out(config, arrays)) {
      CHECK(address >= Address{1} << 32);
      scripts[0].push_back({test::BenchStep::Kind::kDma, {.address = address, .size = kSize}});
    }
    const Bytes limit = 2 * kSize / groups + (groups == 1 ? 2 : 1) * kSize + (1 << 18);
    const MemoryCounts counts = test::run_bench(config, {scripts}, factory<Territory>(limit))[0].total.counts;
    CHECK(counts[kChecked] == 4 * kSize / 128);
    CHECK(counts[kBroken] == 0);
  }
}

TEST_CASE("a non-blocking model behind a bridge has many transactions in flight") {
  const Config config = load_config();
  test::BenchScripts scripts(config.cpes());
  for (int cpe = 0; cpe < config.cpes(); ++cpe) {
    scripts[cpe] = {
        {test::BenchStep::Kind::kDma, {.address = kInterleavedSegment + cpe * 4096, .size = 4096}}};
  }
  // Remote transactions take the crossbar's port in order of answer, not of issue.
  CHECK(test::run_bench(config, {scripts}, factory<Bridged>())[0].cycles ==
        Approx(test::run_bench(config, {scripts}, factory<Flat>())[0].cycles).epsilon(0.03));
}

}  // namespace
}  // namespace swsim
