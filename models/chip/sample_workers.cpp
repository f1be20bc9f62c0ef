#include "models/chip/sample_workers.h"

#include <algorithm>
#include <atomic>

#include "models/process/archive.h"
#include "models/trace/pages.h"

namespace swsim::cores {

std::vector<Sample> take_samples(std::span<const std::size_t> launches, int jobs,
                                 const std::function<Sample(std::size_t launch)>& simulate,
                                 const ProgressCallback& progress) {
  const auto share = [&](std::size_t done) {
    return static_cast<double>(done) / static_cast<double>(launches.size());
  };
  std::vector<Sample> samples;
  const std::size_t workers = std::min<std::size_t>(std::max(jobs, 1), launches.size());
  if (workers > 1) {
    struct Board {
      std::atomic<std::size_t> taken;
      std::atomic<std::size_t> done;
    };
    const Pages shared(sizeof(Board), Pages::Sharing::kWithChildren);
    Board& board = *new (shared.data()) Board{};
    const auto work = [&](std::size_t, const ProgressCallback&) {
      std::vector<Sample> own;
      try {
        for (std::size_t next; (next = board.taken++) < launches.size(); ++board.done)
          own.push_back(simulate(launches[next]));
      } catch (const std::exception&) {
        board.taken = launches.size();  // it is run again below, to throw the same at any number of jobs
      }
      return to_bytes(own);
    };
    run_tasks({.count = workers,
               .jobs = jobs,
               .work = work,
               .finish =
                   [&](std::size_t, const TaskOutcome& outcome) {
                     std::ranges::move(from_bytes<std::vector<Sample>>(outcome.value()),
                                       std::back_inserter(samples));
                   },
               .progress = [&](double) { progress(share(board.done)); }});
    std::ranges::sort(samples, {}, &Sample::launch);
  }
  for (std::size_t at = 0; at < launches.size(); ++at) {
    if (at < samples.size() && samples[at].launch == launches[at]) continue;
    samples.insert(samples.begin() + static_cast<std::ptrdiff_t>(at), simulate(launches[at]));
    progress(share(samples.size()));
  }
  return samples;
}

}  // namespace swsim::cores
