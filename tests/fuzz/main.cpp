// A seeded mutation fuzzer for the project's parsers; scripts/fuzz.sh builds and runs it under sanitizers.
// Each input is written to a file before it is read, so a crash leaves the file behind.
#include <fmt/core.h>
#include <glob.h>
#include <sys/time.h>

#include <cstdio>
#include <fstream>

#include "models/base/error.h"
#include "models/base/text.h"
#include "tests/fuzz/formats.h"

namespace swsim::fuzz {
namespace {

constexpr int kHangSeconds = 30;  ///< of processor time, so that a busy machine does not matter
constexpr std::size_t kLargestSample = 1 << 15;

std::vector<std::string> read_samples(const Format& format) {
  std::vector<std::string> samples;
  if (format.written_samples != nullptr) samples = format.written_samples();
  for (const std::string& pattern : format.samples) {
    glob_t found{};
    glob(pattern.c_str(), 0, nullptr, &found);
    for (std::size_t i = 0; i < found.gl_pathc; ++i) {
      std::string sample = read_file(found.gl_pathv[i], Bytes{1} << 30);
      if (sample.size() <= kLargestSample) samples.push_back(std::move(sample));
    }
    globfree(&found);
  }
  return samples;
}

bool is_accepted(const Format& format, const std::string& path) {
  const itimerval limit{{}, {kHangSeconds, 0}};
  setitimer(ITIMER_PROF, &limit, nullptr);  // its signal ends the process
  try {
    format.read(path);
    return true;
  } catch (const InputError&) {
    return false;
  }
}

/// Accepted inputs become samples themselves, so later runs stray further.
void fuzz_format(const Format& format, const std::string& folder, std::int64_t runs, std::uint64_t seed) {
  std::vector<std::string> samples = read_samples(format);
  if (samples.empty()) return fmt::print("{:<12} skipped: no samples\n", format.name);
  const std::string path = folder + "/input" + format.extension;
  fmt::print("{:<12} ", format.name);
  std::fflush(stdout);
  Dice dice(seed);
  std::int64_t accepted = 0;
  for (std::int64_t run = 0; run < runs; ++run) {
    std::string input = dice.pick(samples);
    for (std::size_t changes = 1 + dice.below(2) * dice.below(4); changes > 0; --changes) {
      format.mutate(input, dice.pick(samples), dice);
    }
    std::remove(path.c_str());
    std::ofstream(path, std::ios::binary) << input;
    if (!is_accepted(format, path)) continue;
    ++accepted;
    if (dice.below(4) == 0 && input.size() <= kLargestSample) samples.push_back(input);
  }
  std::remove(path.c_str());
  fmt::print("{} inputs, {} accepted\n", runs, accepted);
  if (accepted == 0 && runs >= 100) throw std::runtime_error("its samples are probably out of date");
}

}  // namespace
}  // namespace swsim::fuzz

int main(int count, char** arguments) {
  const auto runs = count > 3 ? swsim::parse_integer(arguments[2]) : std::nullopt;
  const auto seed = count > 3 ? swsim::parse_integer(arguments[3]) : std::nullopt;
  if (!runs || !seed) {
    fmt::print(stderr, "usage, from the top of the source tree: swsim_fuzz FOLDER RUNS SEED [FORMAT]\n");
    return 2;
  }
  bool known = false;
  for (const swsim::fuzz::Format& format : swsim::fuzz::all_formats()) {
    if (count > 4 && format.name != arguments[4]) continue;
    known = true;
    swsim::fuzz::fuzz_format(format, arguments[1], *runs * format.weight, *seed);
  }
  if (!known) fmt::print(stderr, "there is no format '{}'\n", arguments[4]);
  return known ? 0 : 2;
}
