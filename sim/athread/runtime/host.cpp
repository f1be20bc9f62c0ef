#include "sim/athread/runtime/host.h"

#include <fmt/core.h>
#include <unistd.h>

#include <cmath>

#include "models/base/error.h"

namespace swsim::athread {
namespace {

void tell_user(const char* kind, std::string message) {
  std::ranges::replace_if(
      message, [](unsigned char letter) { return letter < ' ' && letter != '\n'; }, '?');
  std::fflush(stdout);
  std::fprintf(stderr, "swsim: %s: %s\n", kind, message.c_str());
}

}  // namespace

Host::Host(const swsim_linked& linked)
    : linked_(linked),
      session_(current_session()),
      submission_(current_submission()),
      process_(getpid()),
      threads_(*linked.host_work, config().athread.host_instruction,
               {[](Cycles limit) { return guard([&](Host& host) { return host.run_chip(limit); }); },
                [] { guard([](Host& host) { host.report_stuck(); }); }}),
      groups_(config().core_groups, Group{.wanted = available_cpes()}),
      record_{.program = program_invocation_short_name} {}

void Host::attach(const swsim_linked& linked) {
  try {
    instance = new Host(linked);
  } catch (...) {
    fail(std::current_exception());
  }
}

std::size_t Host::stack_bytes() const {
  constexpr Bytes kLeast = Bytes{256} << 20;
  return std::max(submission_.host_stack, kLeast);
}

int Host::available_cpes() const {
  return static_cast<int>(submission_.cpes > 0 ? submission_.cpes : config().cpes_per_group());
}

Cycles Host::read_clock() {
  *linked_.host_work += std::lround(std::ceil(1 / config().athread.host_instruction));
  spins_since_.reset();
  return threads_.peek();
}

Cpes& Host::cpes() {
  if (!cpes_)
    cpes_ = std::make_unique<Cpes>(linked_, config(), submission_,
                                   [this](const std::string& message) { warn(message); });
  return *cpes_;
}

/// The main thread has group 0. It usually only waits while four others work, so the fourth shares that.
int Host::own_number() {
  HostThread& self = threads_.current();
  for (int step = 1; self.group == HostThread::kNoGroup; ++step) {
    if (step > config().core_groups) {
      throw SimulationFault(
          fmt::format("{} pthreads use athread at once, but core_groups is {}", step, config().core_groups));
    }
    const int group = step % config().core_groups;
    const auto holds = [&](const HostThread& thread) {
      return &thread != &threads_.all().front() && thread.group == group &&
             (!thread.ended || thread.clock > self.clock);
    };
    if (std::ranges::none_of(threads_.all(), holds)) self.group = group;
  }
  return self.group;
}

void Host::initialise() {
  threads_.catch_up();
  own_group().initialised = true;
  own_group().halted = false;
}

void Host::spawn(int first, int count, void* function, void* argument) {
  threads_.catch_up();
  const int number = own_number();
  Group& group = groups_[number];
  if (finished_) return;
  if (group.halted) throw SimulationFault("the host spawns after athread_halt, which has stopped the CPEs");
  if (!std::exchange(group.initialised, true)) warn("the host spawns before athread_init");
  const bool running = cpes().chip().is_running(number);
  if (!running && group.joined <= threads_.now()) group.called.assign(config().cpes_per_group(), false);
  for (int cpe = first; cpe < first + count; ++cpe) {
    if (group.called[cpe]) {
      throw SimulationFault(fmt::format(
          "the host spawns on CPE {} of group {} while that still runs '{}': athread_join is missing", cpe,
          number, group.function));
    }
    group.called[cpe] = true;
  }
  // Nobody knows how many spawns are to come, so each may take a share of the spans that are left.
  constexpr std::int64_t kShares = 8;
  const std::int64_t spans =
      session_.timeline_spans == 0 ? 0 : std::max<std::int64_t>(spans_left_ / kShares, 1);
  const std::string& name = cpes().spawn(number, first, count, reinterpret_cast<Address>(function),
                                         reinterpret_cast<Address>(argument), threads_.now(), spans);
  if (!running) group.function = name;
  quiet_work_ = 0;
}

void Host::join() {
  const int number = own_number();
  while (!finished_ && cpes_ && cpes_->chip().is_running(number)) threads_.wait(&groups_[number]);
  threads_.wait(nullptr, groups_[number].joined);
  quiet_work_ = 0;
}

void Host::halt() {
  own_group().halted = true;
}

bool Host::is_idle() {
  before_shared_read();
  const Group& group = own_group();
  return group.initialised && !group.halted && !(cpes_ && cpes_->chip().is_running(own_number())) &&
         group.joined <= threads_.peek();
}

void* Host::ldm_variable(const volatile void* variable, int cpe, int group) {
  // The caller may read or write it.
  before_shared_read();
  if (!written_) written_ = threads_.peek();
  return cpes().ldm_variable(reinterpret_cast<Address>(variable), group, cpe);
}

bool Host::chip_is_running() {
  for (int group = 0; group < config().core_groups && cpes_ && !finished_; ++group) {
    if (cpes_->chip().is_running(group)) return true;
  }
  return false;
}

/// A write that was not announced is taken to be as late as it can be.
bool Host::run_chip(Cycles limit) {
  const std::optional<Cycles> written = std::exchange(written_, std::nullopt);
  if (!chip_is_running()) return false;
  HostedChip& chip = cpes_->chip();
  chip.notice_writes(written.value_or(threads_.now()));
  std::vector<HostedChip::Spawn> ended = chip.advance(limit);
  if (ended.empty()) return false;
  record(std::move(ended), true);
  return true;
}

void Host::share() {
  // Accesses within so many cycles of each other are taken together.
  constexpr Cycles kFinest = 32;
  constexpr Cycles kCoarsest = 4096;
  // A thread may lead the others by so much, since changing turns is slow.
  constexpr Cycles kSlack = 16384;
  constexpr Cycles kLongestSpin = Cycles{1} << 31;
  const bool wrote = std::exchange(stored_, false);
  const Cycles now = threads_.now();
  const Cycles lead = now - threads_.next_other();
  if (lead < 0 || lead > kSlack) threads_.catch_up();
  const bool running = chip_is_running();
  const Cycles next = running && threads_.next_other() >= now ? cpes_->chip().next_activity() : kNever;
  const bool spins = running && !wrote && std::min(next, threads_.next_other()) == kNever &&
                     now - last_read_ < 2 * kCoarsest;
  last_read_ = now;
  spins_since_ = spins ? std::optional(spins_since_.value_or(now)) : std::nullopt;
  if (spins_since_ && now - *spins_since_ > kLongestSpin) report_stuck();
  quiet_work_ = std::lround(static_cast<double>(std::clamp(next - now, kFinest, kCoarsest)) /
                            config().athread.host_instruction);
}

void Host::report_stuck() {
  if (chip_is_running()) cpes_->chip().report_deadlock();
  throw SimulationFault("deadlock: every thread of the host waits for another");
}

void Host::record(std::vector<HostedChip::Spawn> spawns, bool whole) {
  for (HostedChip::Spawn& spawn : spawns) {
    Group& group = groups_[spawn.group];
    group.joined = std::max(group.joined, spawn.called + spawn.result.cycles);
    threads_.wake(&group, group.joined);
    spawn.result.ldm_peak_bytes = cpes_->take_ldm_peak(spawn.group);
    if (whole && spans_left_ <= 0) spawn.result.timeline = {};
    spans_left_ -= std::ssize(spawn.result.timeline);
    record_.spawns.push_back({group.function, spawn.group, spawn.called, std::move(spawn.result)});
  }
}

void Host::warn(const std::string& message) {
  constexpr std::size_t kMostWarnings = 50;
  if (record_.notices.size() > kMostWarnings) return;
  record_.notices.push_back(record_.notices.size() < kMostWarnings ? message
                                                                   : "further warnings are left out");
  tell_user("warning", record_.notices.back());
}

void Host::finish() {
  if (finished_ || getpid() != process_) return;
  const bool cut_short = chip_is_running();
  finished_ = true;
  if (cut_short) record(cpes_->chip().abandon(), false);
  if (cpes_) record_.profile = cpes_->profile();
  std::ranges::stable_sort(record_.spawns, {}, &SpawnRecord::called);
  record_.elapsed = threads_.now();
  for (const Group& group : groups_) record_.elapsed = std::max(record_.elapsed, group.joined);
  leave_record(record_);
}

void Host::end_normally() {
  if (getpid() != process_) return;
  while (run_chip(threads_.now())) {
  }
  if (chip_is_running()) warn("the program has ended while its CPEs were running");
  finish();
}

void Host::fail(const std::exception_ptr& error) {
  int status = 1;
  try {
    std::rethrow_exception(error);
  } catch (const ProgramExit& exit) {
    status = exit.status;
  } catch (const std::exception& failure) {
    std::string message = failure.what();
    if (dynamic_cast<const InputError*>(&failure) != nullptr) {
      status = 2;
    } else if (instance != nullptr && !instance->submission_.stacks_in_ldm) {
      message +=
          "\n  Without bsub -b a CPE's stack is in main memory, where no DMA buffer or reply word can be.";
    }
    tell_user("error", message);
    if (instance != nullptr) {
      instance->record_.notices.push_back(message);
      instance->record_.faulted = true;
    }
  }
  try {
    if (instance != nullptr) instance->finish();
  } catch (const std::exception& failure) {
    tell_user("error", failure.what());
  }
  std::fflush(nullptr);
  _exit(status);
}

}  // namespace swsim::athread
