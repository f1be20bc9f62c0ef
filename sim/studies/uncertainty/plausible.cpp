#include "sim/studies/uncertainty/plausible.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "models/base/text.h"
#include "models/config/chips.h"

namespace swsim {
namespace {

/// A convention, since nothing measured bounds an assumed value.
constexpr double kAssumedFactor = 1.5;

double three_digits(double value) {
  return parse_real(fmt::format("{:.3g}", value)).value();
}

std::pair<double, double> plausible_ends(const Parameter& parameter, double value, bool whole) {
  const Provenance& known = parameter.provenance;
  if (known.kind == Provenance::Kind::kFitted)
    return {std::min(known.low, value), std::max(known.high, value)};
  if (parameter.power_of_two) return {value / 2, value * 2};
  if (!whole) return {three_digits(value / kAssumedFactor), three_digits(value * kAssumedFactor)};
  return {std::min(std::round(value / kAssumedFactor), value - 1),
          std::max(std::round(value * kAssumedFactor), value + 1)};
}

DescribedParameter describe_parameter(const Parameter& parameter, const Provenance& known,
                                      const Config& config, Config sw26010) {
  DescribedParameter out{.setting = setting_of(parameter, config),
                         .sw26010 = setting_of(parameter, sw26010),
                         .description = std::string(parameter.description),
                         .source = std::string(known.status()),
                         .detail = std::string(known.detail),
                         .affects_time = parameter.affects_time()};
  std::visit(
      [&]<class T>(T* field) {
        const auto at = [&](double number) {
          number = std::clamp(number, parameter.min, parameter.max);
          *field = static_cast<T>(static_cast<std::conditional_t<std::is_enum_v<T>, int, T>>(number));
          return setting_of(parameter, sw26010);
        };
        const auto [low, high] =
            plausible_ends(parameter, static_cast<double>(*field), !std::is_floating_point_v<T>);
        out.range = {at(parameter.min), at(parameter.max)};
        if (&known == &parameter.provenance && known.kind != Provenance::Kind::kPublished)
          out.plausible = {at(low), at(high)};
      },
      parameter.field(sw26010));
  return out;
}

}  // namespace

std::vector<DescribedParameter> describe_parameters(const Config& config) {
  const Config sw26010 = load_config();
  std::vector<DescribedParameter> all;
  for (const Provenance* known : provenances(config))
    all.push_back(describe_parameter(parameters()[all.size()], *known, config, sw26010));
  return all;
}

}  // namespace swsim
