#pragma once

#include <algorithm>
#include <atomic>
#include <functional>
#include <future>
#include <vector>

namespace swsim::compiler {

/// Calls `work` with each index below `count`, and with the number of one of up to `jobs` threads. They have
/// all ended when it returns, so the process may fork again.
inline void in_parallel(std::size_t count, std::ptrdiff_t jobs,
                        const std::function<void(std::size_t, int)>& work) {
  std::atomic<std::size_t> next = 0;
  const auto take_turns = [&](int job) {
    for (std::size_t index = next++; index < count; index = next++) work(index, job);
  };
  std::vector<std::future<void>> others;
  for (int job = 1; job < jobs && job < count; ++job)
    others.push_back(std::async(std::launch::async, take_turns, job));
  take_turns(0);
  for (std::future<void>& other : others) other.get();
}

}  // namespace swsim::compiler
