#include "sim/run/result.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "models/base/error.h"
#include "models/base/text.h"
#include "sim/graph/limits.h"

namespace swsim {
namespace {

// In the order of their enumerators.
constexpr std::array<std::string_view, 3> kFusionNames = {"none", "operator", "primitive"};
constexpr std::array<std::string_view, 2> kModeNames = {"fast", "exact"};

constexpr std::array<DataType, 4> kFloatingTypes = {DataType::kF32, DataType::kF64, DataType::kF16,
                                                    DataType::kBF16};
constexpr std::array<std::string_view, 4> kFloatingNames = {"f32", "f64", "f16", "bf16"};

template <class Enum, std::size_t Count>
Enum parse_choice(std::string_view word, const std::array<std::string_view, Count>& names,
                  const std::string& place) {
  const auto found = std::find(names.begin(), names.end(), lower_case(trim(word)));
  if (found == names.end()) {
    throw InputError(place, fmt::format("{} is not one of {}", quoted_text(word), fmt::join(names, ", ")));
  }
  return static_cast<Enum>(found - names.begin());
}

}  // namespace

std::string name_of(Fusion fusion) {
  return std::string(kFusionNames.at(static_cast<std::size_t>(fusion)));
}

std::string name_of(Mode mode) {
  return std::string(kModeNames.at(static_cast<std::size_t>(mode)));
}

std::string name_of(DataType dtype) {
  return type_text(dtype);
}

Fusion parse_fusion(std::string_view word, const std::string& place) {
  return parse_choice<Fusion>(word, kFusionNames, place);
}

Mode parse_mode(std::string_view word, const std::string& place) {
  return parse_choice<Mode>(word, kModeNames, place);
}

DataType parse_dtype(std::string_view word, const std::string& place) {
  return kFloatingTypes.at(parse_choice<std::size_t>(word, kFloatingNames, place));
}

Loss parse_loss(std::string_view word, const std::string& place) {
  return parse_choice<Loss>(word, kLossNames, place);
}

Optimizer parse_optimizer(std::string_view word, const std::string& place) {
  return parse_choice<Optimizer>(word, kOptimizerNames, place);
}

std::int64_t parse_count(std::string_view word, const std::string& place) {
  const std::optional<std::int64_t> count = parse_integer(trim(word));
  if (!count || *count < 1)
    throw InputError(place, quoted_text(word) + " is not a whole number of at least 1");
  return *count;
}

std::int64_t parse_dimension(std::string_view word, const std::string& place) {
  const std::optional<std::int64_t> size = parse_integer(word);
  if (!size || *size < 0) throw InputError(place, quoted_text(word) + " is not a whole number of at least 0");
  return *size;
}

void add_to_total(LaunchResult& total, const LaunchResult& launch) {
  total.cycles += launch.cycles;
  for (std::size_t cause = 0; cause < total.breakdown.size(); ++cause) {
    total.breakdown[cause] += launch.breakdown[cause];
  }
  total.instructions += launch.instructions;
  total.dram_read_bytes += launch.dram_read_bytes;
  total.dram_write_bytes += launch.dram_write_bytes;
  total.statistics.add(launch.statistics);
  total.variance = total.variance_in_sum += launch.variance_in_sum;
  total.ldm_peak_bytes = std::max(total.ldm_peak_bytes, launch.ldm_peak_bytes);
  for (std::size_t cpe = 0; cpe < launch.compute_cycles.size(); ++cpe) {
    total.compute_cycles.at(cpe) += launch.compute_cycles[cpe];
  }
}

double estimated_error(const LaunchResult& result) {
  return result.variance > 0 ? 2 * std::sqrt(result.variance) / static_cast<double>(result.cycles) : 0;
}

std::string version() {
  return SWSIM_VERSION;
}

}  // namespace swsim
