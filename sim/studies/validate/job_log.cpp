// The output of swDNN's benchmark, with the batch system's lines around each job.
#include <fmt/core.h>

#include <map>

#include "models/base/error.h"
#include "models/base/text.h"
#include "sim/studies/validate/experiments.h"

namespace swsim::validation {
namespace {

constexpr std::int64_t kLargestSize = 4096;

class JobLogReader {
 public:
  explicit JobLogReader(const std::string& file)
      : file_(file), conv_set_{"swdnn_conv", file, "s", {}}, dma_set_{"swdnn_dma", file, "GB/s", {}} {}

  void read(std::string_view line) {
    ++line_;
    if (line.starts_with("job <")) {
      job_.reset();
    } else if (line.starts_with("b=") && line.find("ni=") != std::string_view::npos) {
      read_shape(line);
    } else if (const auto block = number_after(line, "costride is")) {
      job().column_block = *block >= 1 && *block <= kLargestSize ? static_cast<std::int64_t>(*block) : 0;
    } else if (const auto rate = number_after(line, "bandwidth is")) {
      dma_set_.measurements.push_back({swdnn_dma(job().batch, job().in_channels), positive(*rate)});
    } else if (line.starts_with("finish conv")) {
      const std::optional<double> seconds = number_after(line, "time");
      if (job().column_block == 0) fail("this job finished without a usable 'Costride is N' line");
      conv_set_.measurements.push_back({swdnn_conv(job()), positive(seconds.value_or(0))});
      job_.reset();
    }
  }

  std::vector<MeasurementSet> finish() {
    std::vector<MeasurementSet> sets;
    for (MeasurementSet* set : {&conv_set_, &dma_set_}) {
      if (!set->measurements.empty()) sets.push_back(std::move(*set));
    }
    if (sets.empty()) throw InputError(file_, "no job in this log finished");
    return sets;
  }

 private:
  [[noreturn]] void fail(const std::string& cause) const {
    throw InputError(fmt::format("{}:{}", file_, line_), cause);
  }

  swdnn::Conv& job() {
    if (!job_) fail("this line belongs to no job: a line such as 'B=128, Ni=128, ...' must come first");
    return *job_;
  }

  double positive(double value) const {
    if (value <= 0) fail("the measured value must be a positive number");
    return value;
  }

  /// Nothing if the line lacks `words`. The number ends at a space or at its unit.
  std::optional<double> number_after(std::string_view line, std::string_view words) const {
    const std::size_t at = line.find(words);
    if (at == std::string_view::npos) return std::nullopt;
    line.remove_prefix(std::min(line.find_first_not_of(" \t:", at + words.size()), line.size()));
    const std::optional<double> value = parse_real(line.substr(0, line.find_first_of(" \tsg")));
    if (!value) fail(fmt::format("expected a number after '{}'", words));
    return value;
  }

  void read_shape(std::string_view line) {
    std::map<std::string_view, std::int64_t> sizes;
    for (const std::string_view field : split(line, ',')) {
      const std::vector<std::string_view> sides = split(field, '=');
      if (sides.size() == 2) sizes[trim(sides[0])] = parse_integer(sides[1]).value_or(0);
    }
    for (const char* name : {"B", "Ni", "No", "Ri", "Ci", "Ro", "Co", "K"}) {
      const auto size = sizes.find(lower_case(name));
      if (size == sizes.end() || size->second < 1 || size->second > kLargestSize) {
        fail(fmt::format("{} must be a whole number from 1 to {}", name, kLargestSize));
      }
    }
    job_ = {.batch = sizes["b"],
            .in_channels = sizes["ni"],
            .out_channels = sizes["no"],
            .out_rows = sizes["ro"],
            .out_columns = sizes["co"],
            .filter_rows = sizes["k"],
            .filter_columns = sizes["k"]};
    if (job_->in_rows() != sizes["ri"] || job_->in_columns() != sizes["ci"])
      fail("Ri and Ci must be Ro + K - 1 and Co + K - 1");
    if (job_->batch % 4 != 0 || job_->in_channels % 8 != 0) fail("B must be a multiple of 4, and Ni of 8");
  }

  const std::string& file_;
  int line_ = 0;
  std::optional<swdnn::Conv> job_;
  MeasurementSet conv_set_;
  MeasurementSet dma_set_;
};

}  // namespace

std::vector<MeasurementSet> read_job_log(const std::string& text, const std::string& file) {
  const std::string lower = lower_case(text);
  if (lower.find(", ni=") == std::string::npos) return {};
  JobLogReader reader(file);
  for (const std::string_view line : split(lower, '\n')) reader.read(trim(line));
  return reader.finish();
}

}  // namespace swsim::validation
