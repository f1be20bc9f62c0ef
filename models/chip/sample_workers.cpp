#include "models/chip/sample_workers.h"

#include <algorithm>
#include <atomic>

#include "models/process/archive.h"
#include "models/trace/pages.h"

namespace swsim::cores {

std::vector<Sample> take_samples(std::span<const std::size_t> launches, int jobs,
                                 const std::function<Sample(std::size_t launch)>& simulate,
                                 const ProgressCallback& progress) {
  struct Board {
    std::atomic<std::size_t> taken;
    std::atomic<std::size_t> taken_by_children;
    std::atomic<std::size_t> done;
  };
  const Pages shared(sizeof(Board), Pages::Sharing::kWithChildren);
  Board& board = *new (shared.data()) Board{};
  const auto report = [&] {
    progress(static_cast<double>(board.done) / static_cast<double>(launches.size()));
  };

  // This process goes in order, so it meets the same first fault at any number of jobs. Children go
  // backwards.
  std::vector<Sample> samples;
  const auto take_here = [&](std::size_t at) {
    samples.insert(samples.begin() + static_cast<std::ptrdiff_t>(at), simulate(launches[at]));
    ++board.done;
    report();
  };
  const auto take_in_child = [&](std::size_t, const ProgressCallback&) {
    std::vector<Sample> own;
    try {
      for (; board.taken++ < launches.size(); ++board.done)
        own.push_back(simulate(launches[launches.size() - ++board.taken_by_children]));
    } catch (const std::exception&) {
      board.taken = launches.size();  // the rest is run below, in order, which finds the first fault
    }
    return to_bytes(own);
  };
  const std::size_t workers = std::clamp<std::size_t>(launches.size(), 1, std::max(jobs, 1));
  run_tasks({.count = workers - 1,
             .jobs = jobs,
             .work = take_in_child,
             .finish =
                 [&](std::size_t, const TaskOutcome& outcome) {
                   std::ranges::move(from_bytes<std::vector<Sample>>(outcome.value()),
                                     std::back_inserter(samples));
                 },
             .progress = [&](double) { report(); },
             .meanwhile =
                 [&] {
                   while (board.taken++ < launches.size()) take_here(samples.size());
                 }});
  std::ranges::sort(samples, {}, &Sample::launch);
  for (std::size_t at = 0; at < launches.size(); ++at) {
    if (at == samples.size() || samples[at].launch != launches[at]) take_here(at);
  }
  return samples;
}

}  // namespace swsim::cores
