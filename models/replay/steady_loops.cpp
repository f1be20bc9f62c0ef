#include "models/replay/steady_loops.h"

#include <cmath>

#include "models/replay/region.h"

namespace swsim::cores {
namespace {

/// Iterations at the end of a steady loop that must run.
constexpr std::int64_t kLastIterations = 2;
/// Iterations before a jump that show which integers the loop carries.
constexpr std::int64_t kCompared = 2;
/// Two windows and a jump of two iterations each, a warm-up, the iteration under way, and the last two.
constexpr std::int64_t kShortestLoop = 10;
/// Up to here the iterations to compare are a good part of those that run, so they are kept in advance.
constexpr std::int64_t kFewIterations = 128;

constexpr double kRefreshesInWindow = 16;
/// What a window costs at least, in Job::effort's unit.
constexpr std::int64_t kEffortOfWindow = 500'000;
/// The first two windows are longer: core groups start in step, and the pace can change as they drift apart.
constexpr std::int64_t kEffortOfFirstWindow = 1'500'000;
/// The CPEs start in step too, and so share rows and turn the pins round less often than later. That fades
/// slowly, and only while they run, so this share of a loop's effort goes by before the first jump.
constexpr double kSettling = 0.7;
constexpr double kAgreement = 0.01;
constexpr double kEvenness = 0.001;
constexpr double kMostDoubt = 0.04;

/// Marks are an even number of iterations apart, because double buffering alternates, and thin out.
std::int64_t mark_after(std::int64_t iteration) {
  return iteration + 2 * (1 + iteration / 64);
}

Cycles stalls_of(const Counters& counters) {
  return counters[Counters::kDmaStall] + counters[Counters::kMemoryStall] + counters[Counters::kBusStall] +
         counters[Counters::kBarrierStall];
}

}  // namespace

SteadyLoops::SteadyLoops(const Config& config, Job& job, int cpes, std::int64_t effort)
    : job_(job),
      cpes_(cpes),
      effort_(effort),
      shortest_window_(std::llround(kRefreshesInWindow * config.memory.timing.refi * config.clock)),
      followed_(job.code.ops.size()),
      open_(cpes) {
  skipped_.compute.resize(cpes);
}

void SteadyLoops::start() {
  // Inside a loop made of branches, or a function, nothing would tell one execution of a loop from the next.
  if (std::ranges::count(job_.code.ops, Action::kIndirectJump, &Op::action) != 0) return;
  // The cycles that a jump stands for are not on the clock.
  if (std::ranges::count(job_.code.ops, Action::kReadControl, &Op::action) != 0) return;
  int repeated_from = static_cast<int>(job_.code.ops.size());
  for (int at = repeated_from - 1; at >= 0; --at) {
    const Op& op = job_.code.ops[at];
    if (op.branches() && op.action != Action::kNext) repeated_from = std::min(repeated_from, at + op.jump);
    if (op.action != Action::kLoop || !op.steady || at >= repeated_from || !touches_main_memory(&op) ||
        is_opaque(&op))
      continue;
    followed_[at] = job_.stops_at[at] = 1;
  }
}

void SteadyLoops::arrive(int number, Core& cpe, Stop stop, const Op* loop) {
  if (stop == Stop::kAtLoop) {
    enter(number, cpe, loop);
  } else if (stop == Stop::kLoopTurn) {
    turn(number, cpe, open_[number].back()->second);
  } else {
    leave(number, cpe);
  }
}

void SteadyLoops::enter(int number, Core& cpe, const Op* loop) {
  constexpr std::size_t kMostRuns = 64;
  const CoreState& core = cpe.state();
  const std::int64_t count = cpe.trips(*loop);
  cpe.enter_loop(Entry::kPlain);
  if (count < kShortestLoop) return;
  std::vector<std::int64_t> key{loop - job_.code.ops.data(), count};
  for (int depth = 0; depth < core.depth; ++depth) key.push_back(core.loops[depth].iteration);
  auto found = runs_.find(key);
  if (found == runs_.end()) {
    if (runs_.size() >= kMostRuns) return;
    Run run{.loop = loop, .count = count, .effort = effort_, .absent = finished_};
    // The executions of an inner loop share it.
    for (int depth = 0; depth < core.depth; ++depth)
      run.effort = std::max(run.effort / core.loops[depth].count, least_effort());
    run.iteration.assign(cpes_, -1);
    run.next_mark.assign(cpes_, 0);
    found = runs_.emplace(std::move(key), std::move(run)).first;
  }
  Run& run = found->second;
  run.iteration[number] = 0;
  run.began = std::min(run.began, cpe.elapsed());
  ++run.inside;
  open_[number].push_back(found);
  cpe.enter_loop(Entry::kWatched);
}

void SteadyLoops::turn(int number, Core& cpe, Run& run) {
  const std::int64_t iteration = ++run.iteration[number];
  if (iteration >= run.compared_from && (iteration <= run.jump_from || run.compares_ahead)) {
    LoopValues& earlier = run.earlier[number * kCompared + iteration % kCompared];
    if (iteration == run.jump_from) leave_out(cpe, earlier, run.jump);
    earlier.take(cpe);
  }
  if (run.jumps_left == 0) return;
  std::size_t& next = run.next_mark[number];
  if (next == run.marks.size()) {
    run.marks.push_back({.iteration = next == 0 ? 1 : mark_after(run.marks.back().iteration)});
  }
  Mark& mark = run.marks[next];
  if (iteration != mark.iteration) return;
  ++next;
  mark.times.resize(cpes_);
  mark.counters.resize(cpes_);
  mark.times[number] = cpe.elapsed();
  mark.counters[number] = cpe.counts();
  mark.latest = std::max(mark.latest, cpe.elapsed());
  ++mark.arrivals;
  complete_marks(run);
  cpe.check_length(static_cast<double>(skipped_.cycles));
}

void SteadyLoops::leave(int number, const Core& cpe) {
  const Runs::iterator found = open_[number].back();
  open_[number].pop_back();
  Run& run = found->second;
  run.iteration[number] = run.count;
  run.last_exit = std::max(run.last_exit, cpe.elapsed());
  --run.inside;
  if (++run.left + run.absent < cpes_) return;
  // Its other executions will be too short to judge as well.
  if (run.last_exit - run.began < shortest_window_) job_.stops_at[run.loop - job_.code.ops.data()] = 0;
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
    Mark& mark = run.marks[run.complete_marks++];
    mark.skipped = skipped_;
    mark.effort = job_.effort;
  }
  if (run.complete_marks > before) consider(run);
}

const SteadyLoops::Mark* SteadyLoops::window_before(const Run& run, const Mark& end, std::int64_t iterations,
                                                    std::int64_t effort) const {
  for (const Mark* start = &end; start != &run.marks[run.first_unused_mark];) {
    --start;
    if (end.latest - start->latest >= shortest_window_ && end.effort - start->effort >= effort &&
        end.iteration - start->iteration >= iterations) {
      return start;
    }
  }
  return nullptr;
}

bool SteadyLoops::uses_indices(const Mark& from, const Mark& to) {
  return !std::ranges::equal(from.counters, to.counters, [](const Counters& then, const Counters& now) {
    return then[Counters::kIndexAccesses] == now[Counters::kIndexAccesses];
  });
}

/// Whether the last two stretches between marks took all but the same time on every CPE. They do if all DMA
/// is hidden, and then refresh and drift hardly matter.
bool SteadyLoops::is_even(const Run& run) const {
  if (run.complete_marks < run.first_unused_mark + 3) return false;
  const Mark* const marks = &run.marks[run.complete_marks - 3];
  const auto pace_of = [&](int cpe, int stretch) {
    return static_cast<double>(marks[stretch + 1].times[cpe] - marks[stretch].times[cpe]) /
           static_cast<double>(marks[stretch + 1].iteration - marks[stretch].iteration);
  };
  for (int cpe = 0; cpe < cpes_; ++cpe) {
    if (std::abs(pace_of(cpe, 1) - pace_of(cpe, 0)) > kEvenness * pace_of(cpe, 0)) return false;
  }
  return marks[2].latest - marks[0].latest >= shortest_window_ / 2 &&
         marks[2].skipped.cycles == marks[0].skipped.cycles && !uses_indices(marks[0], marks[2]) &&
         pace(run, marks[0], marks[2]).doubt <= kMostDoubt;
}

std::int64_t SteadyLoops::foremost(const Run& run) const {
  std::int64_t iteration = 0;
  for (int number = 0; number < cpes_; ++number) {
    if (run.holds(number)) iteration = std::max(iteration, run.iteration[number]);
  }
  return iteration;
}

void SteadyLoops::start_comparing(Run& run) const {
  run.compared_from = foremost(run) + 1;
  run.earlier.resize(cpes_ * kCompared);
}

void SteadyLoops::consider(Run& run) {
  const Mark& last = run.marks[run.complete_marks - 1];
  // CPEs that have left no longer compete for memory, so the pace is another since.
  while (&run.marks[run.first_unused_mark] != &last &&
         run.marks[run.first_unused_mark].latest < run.last_exit) {
    ++run.first_unused_mark;
  }
  if (run.complete_marks == 1 && run.count <= kFewIterations &&
      (last.latest - run.began) * run.count > 4 * shortest_window_) {
    run.compares_ahead = true;
    start_comparing(run);
  }
  // The pace may yet change with the addresses, which only a loop that matters little can overlook.
  if (!run.jumps_left && effort_ < kUsualEffort && is_even(run)) {
    run.jumps_left = 1;
    return jump(run, *(&last - 2), last, 0);
  }
  const std::int64_t settling = std::llround(kSettling * static_cast<double>(run.effort));
  if (last.iteration <= run.jump_from || last.effort - run.marks.front().effort < settling) return;
  // The first two windows grow with the loop, until the noise in them has evened out.
  const std::int64_t iterations = run.jumps_left ? 1 : ceil_div(last.iteration, 3);
  const std::int64_t effort =
      run.jumps_left ? kEffortOfWindow
                     : std::max(kEffortOfWindow, kEffortOfFirstWindow * least_effort() / kUsualEffort);
  const Mark* middle = window_before(run, last, iterations, effort);
  if (middle == nullptr) return;
  const Mark* first =
      run.jumps_left ? &run.marks[run.first_unused_mark] : window_before(run, *middle, iterations, effort);
  if (first == nullptr) return;
  if (uses_indices(*first, last)) return;
  const Pace both = pace(run, *first, last);
  if (both.doubt > kMostDoubt) return;
  const Mark& shortest = *window_before(run, last, 1, kEffortOfWindow);
  if (!run.jumps_left) {
    const double difference = pace(run, *first, *middle).cycles - pace(run, *middle, last).cycles;
    if (std::abs(difference) > kAgreement * both.cycles) return;
    const std::int64_t windows =
        std::max(run.effort - settling, least_effort()) / (last.effort - shortest.effort);
    // Any jump brings an error, which is not worth it for less than half of the work: of what remains, or of
    // all in a loop that matters much.
    const std::int64_t spent = run.effort > kUsualEffort ? last.iteration : 0;
    const bool pays =
        run.count - last.iteration > spent + 2 * windows * (last.iteration - shortest.iteration);
    run.jumps_left = pays ? 1 + windows : 0;
    if (!pays) return;
  }
  jump(run, *first, last, last.iteration - shortest.iteration);
}

/// The loop lasts as long as its slowest CPE. But one that lags gains on the others once they are done and
/// leave it the memory: not at all if it never stalls, and at best up to the mean of all. Half of that is
/// taken.
SteadyLoops::Pace SteadyLoops::pace(const Run& run, const Mark& from, const Mark& to) const {
  double total = 0;
  int members = 0;
  for (int number = 0; number < cpes_; ++number) {
    if (!run.holds(number)) continue;
    total += static_cast<double>(to.times[number] - from.times[number]);
    ++members;
  }
  const auto slowest = std::max_element(to.times.begin(), to.times.end()) - to.times.begin();
  const double stalled = static_cast<double>(stalls_of(to.counters[slowest].since(from.counters[slowest]))) /
                         static_cast<double>(to.times[slowest] - from.times[slowest]);
  const auto lagging = static_cast<double>(to.latest - from.latest);
  const double gain = (lagging - total / members) * stalled;
  const double cycles = lagging - gain / 2 + static_cast<double>(to.skipped.cycles - from.skipped.cycles);
  return {.cycles = cycles / static_cast<double>(to.iteration - from.iteration), .doubt = gain / lagging};
}

/// Leaves out an equal share of what the remaining windows, of `window` iterations each, will not cover.
void SteadyLoops::jump(Run& run, const Mark& from, const Mark& to, std::int64_t window) {
  if (!run.compares_ahead) start_comparing(run);
  // What the last jump has made unknown must be computed afresh before it is compared.
  const std::int64_t start =
      std::max({foremost(run) + 1, run.compared_from + kCompared, run.jump_from + 2 * kCompared});
  const std::int64_t remaining = run.count - run.left_out - kLastIterations - start;
  // Each jump takes two iterations at least.
  const std::int64_t jumps =
      std::clamp<std::int64_t>((remaining + window) / (window + 2), 1, *run.jumps_left);
  run.jumps_left = jumps - 1;
  const std::int64_t iterations = (remaining - (jumps - 1) * window) / jumps / 2 * 2;
  run.first_unused_mark = &to - run.marks.data();
  if (iterations <= 0) return;
  run.jump_from = start;
  run.jump = iterations;
  run.left_out += iterations;
  job_.left_out_iterations = true;
  account(run, from, to);
  run.marks[run.first_unused_mark].skipped = skipped_;  // this jump is no part of the next window
}

void SteadyLoops::account(Run& run, const Mark& from, const Mark& to) {
  // How far a window's pace is from that of the iterations after it, until windows have shown that.
  constexpr double kUsualDrift = 0.02;
  const Pace seen = pace(run, from, to);
  const double cycles = seen.cycles * static_cast<double>(run.jump);
  if (run.windows++ > 0) run.pace_changes += std::pow(seen.cycles / run.last_pace - 1, 2) / 2;
  run.last_pace = seen.cycles;
  // After a jump the core groups fall in and out of step otherwise, so the windows have their share of noise.
  const double stretch = seen.cycles * static_cast<double>(run.jump + to.iteration - from.iteration);
  noise_ += stretch * stretch * (kUsualDrift * kUsualDrift + run.pace_changes) / run.windows;
  doubted_ += cycles * seen.doubt / 2;
  if (cycles > kLongestLoop) {
    skipped_.cycles = kLongestLoop + 1;  // the caller faults
    return;
  }
  const double scale = static_cast<double>(run.jump) / static_cast<double>(to.iteration - from.iteration);
  const auto scaled = [&](std::int64_t amount) { return std::llround(static_cast<double>(amount) * scale); };
  Counters counters = to.skipped.counters.since(from.skipped.counters);
  Cycles busy_cycles = to.skipped.busy_cycles - from.skipped.busy_cycles;
  for (int number = 0; number < cpes_; ++number) {
    if (!run.holds(number)) continue;
    const Counters own = to.counters[number].since(from.counters[number]);
    counters.add(own);
    busy_cycles += to.times[number] - from.times[number];
    skipped_.compute[number] +=
        scaled(own[Counters::kCompute] + to.skipped.compute[number] - from.skipped.compute[number]);
  }
  for (int index = 0; index < kMostStatistics; ++index)
    skipped_.counters.values[index] += scaled(counters.values[index]);
  skipped_.busy_cycles += scaled(busy_cycles);
  gaps_.push_back({.time = to.latest, .cycles = static_cast<Cycles>(std::ceil(cycles))});
  skipped_.cycles += gaps_.back().cycles;
}

}  // namespace swsim::cores
