#include "models/replay/steady_loops.h"

#include <cmath>

#include "models/replay/region.h"

namespace swsim::cores {
namespace {

/// Iterations at the end of a steady loop that must run.
constexpr std::int64_t kLastIterations = 2;
/// Two windows and a jump of two iterations each, a warm-up, the iteration under way and the last two.
constexpr std::int64_t kShortestLoop = 10;
constexpr double kRefreshesInWindow = 16;
constexpr double kAgreement = 0.01;
constexpr double kMostDoubt = 0.01;

/// Marks are an even number of iterations apart, because double buffering alternates, and thin out.
std::int64_t mark_after(std::int64_t iteration) {
  return iteration + 2 * (1 + iteration / 16);
}

Cycles memory_stalls(const Counters& counters) {
  return counters[Counters::kDmaStall] + counters[Counters::kMemoryStall] + counters[Counters::kBusStall] +
         counters[Counters::kBarrierStall];
}

}  // namespace

SteadyLoops::SteadyLoops(const Config& config, Job& job, int cpes)
    : job_(job),
      cpes_(cpes),
      cpes_per_group_(config.cpes_per_group()),
      shortest_window_(std::llround(kRefreshesInWindow * config.memory.timing.refi * config.clock)),
      followed_(job.ops.size()),
      open_(cpes) {
  skipped_.compute.resize(cpes);
}

void SteadyLoops::start() {
  Job& job = job_;
  // Inside a loop made of branches, nothing would tell one execution of a loop from the next.
  int repeated_from = static_cast<int>(job.ops.size());
  for (int at = repeated_from - 1; at >= 0; --at) {
    const Op& op = job.ops[at];
    if (op.action == Action::kBranch) repeated_from = std::min(repeated_from, at + op.jump);
    if (op.action != Action::kLoop || !op.steady || at >= repeated_from || !touches_main_memory(&op))
      continue;
    followed_[at] = job.stops_at[at] = 1;
  }
}

void SteadyLoops::arrive(int number, Cpe& cpe, Stop stop, const Op* loop) {
  if (stop == Stop::kAtLoop) {
    enter(number, cpe, loop);
  } else if (stop == Stop::kLoopTurn) {
    turn(number, cpe, open_[number].back()->second);
  } else {
    leave(number, cpe);
  }
}

void SteadyLoops::enter(int number, Cpe& cpe, const Op* loop) {
  constexpr std::size_t kMostRuns = 64;
  const CoreState& core = cpe.state();
  const std::int64_t count = core.integers[loop->b] + loop->imm;
  cpe.enter_loop(false);
  if (count < kShortestLoop) return;
  std::vector<std::int64_t> key{loop - job_.ops.data(), count};
  for (int depth = 0; depth < core.depth; ++depth) key.push_back(core.integers[core.loops[depth].op->d]);
  auto found = runs_.find(key);
  if (found == runs_.end()) {
    if (runs_.size() >= kMostRuns) return;
    Run run{.loop = loop, .count = count, .absent = finished_};
    run.iteration.assign(cpes_, -1);
    run.next_mark.assign(cpes_, 0);
    found = runs_.emplace(std::move(key), std::move(run)).first;
  }
  Run& run = found->second;
  run.iteration[number] = 0;
  run.began = std::min(run.began, cpe.elapsed());
  ++run.inside;
  open_[number].push_back(found);
  cpe.enter_loop(true);
}

void SteadyLoops::turn(int number, Cpe& cpe, Run& run) {
  std::int64_t& counter = cpe.state().integers[run.loop->d];
  if (counter == run.jump_from) counter += run.jump;
  run.iteration[number] = counter;
  if (run.decided) return;
  std::size_t& next = run.next_mark[number];
  if (next == run.marks.size()) {
    run.marks.push_back({.iteration = next == 0 ? 1 : mark_after(run.marks.back().iteration)});
  }
  Mark& mark = run.marks[next];
  if (counter != mark.iteration) return;
  ++next;
  mark.times.resize(cpes_);
  mark.counters.resize(cpes_);
  mark.times[number] = cpe.elapsed();
  mark.counters[number] = cpe.state().counters;
  mark.latest = std::max(mark.latest, cpe.elapsed());
  ++mark.arrivals;
  complete_marks(run);
}

void SteadyLoops::leave(int number, const Cpe& cpe) {
  const Runs::iterator found = open_[number].back();
  open_[number].pop_back();
  Run& run = found->second;
  run.iteration[number] = run.count;
  run.last_exit = std::max(run.last_exit, cpe.elapsed());
  --run.inside;
  if (++run.left + run.absent < cpes_) return;
  // Its other executions will be too short to judge as well.
  if (!run.decided && run.last_exit - run.began < shortest_window_)
    job_.stops_at[run.loop - job_.ops.data()] = 0;
  runs_.erase(found);
}

void SteadyLoops::finish(int number) {
  ++finished_;
  for (auto entry = runs_.begin(); entry != runs_.end();) {
    Run& run = entry->second;
    if (run.iteration[number] < 0) ++run.absent;
    entry = run.left + run.absent == cpes_ ? runs_.erase(entry) : std::next(entry);
  }
}

void SteadyLoops::complete_marks(Run& run) {
  const std::size_t before = run.complete_marks;
  while (run.complete_marks < run.marks.size() &&
         run.marks[run.complete_marks].arrivals + run.absent == cpes_) {
    run.marks[run.complete_marks++].skipped = skipped_;
  }
  if (run.complete_marks > before) consider(run);
}

void SteadyLoops::consider(Run& run) {
  const Mark& last = run.marks[run.complete_marks - 1];
  // A window is long enough to even out refresh, and grows with the loop until the noise has evened out too.
  const auto window_before = [&](const Mark& end) -> const Mark* {
    for (const Mark* start = &end; start != run.marks.data();) {
      --start;
      if (end.latest - start->latest >= shortest_window_ &&
          (end.iteration - start->iteration) * 3 >= last.iteration) {
        return start;
      }
    }
    return nullptr;
  };
  const Mark* middle = window_before(last);
  const Mark* first = middle == nullptr ? nullptr : window_before(*middle);
  // CPEs that have left no longer compete for memory, so the pace is another since.
  if (first == nullptr || first->latest < run.last_exit) return;
  for (int number = 0; number < cpes_; ++number) {
    if (last.counters[number].since(first->counters[number])[Counters::kIndexAccesses] != 0) return;
  }
  const Pace both = pace(run, *first, last);
  const double difference = std::abs(pace(run, *first, *middle).cycles - pace(run, *middle, last).cycles);
  if (difference <= kAgreement * both.cycles && both.doubt <= kMostDoubt)
    decide(run, *first, last, both.cycles);
}

/// The loop lasts as long as its slowest core group. But a group that lags because of the others' traffic
/// will catch up when they are done, by no more than its stalls and at best to the mean of all.
SteadyLoops::Pace SteadyLoops::pace(const Run& run, const Mark& from, const Mark& to) const {
  double total = 0;
  int members = 0;
  double slowest = 0;
  double slowest_unstalled = 0;
  for (int number = 0; number < cpes_; ++number) {
    if (run.iteration[number] < 0 || run.iteration[number] == run.count) continue;
    const Cycles cycles = to.times[number] - from.times[number];
    total += static_cast<double>(cycles);
    ++members;
    slowest_unstalled = std::max<double>(
        slowest_unstalled, cycles - memory_stalls(to.counters[number].since(from.counters[number])));
  }
  slowest = static_cast<double>(to.latest - from.latest);
  const double simulated = std::max(total / members, slowest_unstalled);
  const double cycles = simulated + static_cast<double>(to.skipped.cycles - from.skipped.cycles);
  return {.cycles = cycles / static_cast<double>(to.iteration - from.iteration),
          .doubt = std::max(slowest - simulated, 0.0) / simulated};
}

void SteadyLoops::decide(Run& run, const Mark& from, const Mark& to, double cycles) {
  std::int64_t foremost = 0;
  for (const std::int64_t iteration : run.iteration) {
    if (iteration < run.count) foremost = std::max(foremost, iteration);
  }
  const std::int64_t jump = (run.count - kLastIterations - foremost - 1) / 2 * 2;
  if (jump <= 0) return;
  run.decided = job_.left_out_iterations = true;
  run.jump_from = foremost + 1;
  run.jump = jump;

  const double scale = static_cast<double>(jump) / static_cast<double>(to.iteration - from.iteration);
  const auto scaled = [&](std::int64_t amount) { return std::llround(static_cast<double>(amount) * scale); };
  Counters counters = to.skipped.counters.since(from.skipped.counters);
  Cycles busy_cycles = to.skipped.busy_cycles - from.skipped.busy_cycles;
  for (int number = 0; number < cpes_; ++number) {
    if (run.iteration[number] < 0 || run.iteration[number] == run.count) continue;
    const Counters own = to.counters[number].since(from.counters[number]);
    counters.add(own);
    busy_cycles += to.times[number] - from.times[number];
    skipped_.compute[number] +=
        scaled(own[Counters::kCompute] + to.skipped.compute[number] - from.skipped.compute[number]);
  }
  for (int index = 0; index < Counters::kCount; ++index)
    skipped_.counters.values[index] += scaled(counters.values[index]);
  skipped_.busy_cycles += scaled(busy_cycles);
  gaps_.push_back(
      {.time = to.latest, .cycles = static_cast<Cycles>(std::ceil(cycles * static_cast<double>(jump)))});
  skipped_.cycles += gaps_.back().cycles;
}

}  // namespace swsim::cores
