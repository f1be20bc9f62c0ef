// Each limit is a little above the error in docs/validation.md, so that accuracy cannot slip unnoticed.
#include <map>

#include "sim/studies/validate/validate.h"
#include "tests/support/catch.h"
#include "tests/support/paths.h"

namespace swsim {
namespace {

struct Limits {
  double mean;
  double worst;
};

void check_sets(const std::vector<ValidationSet>& sets, const std::map<std::string, Limits>& limits) {
  CHECK(sets.size() == limits.size());
  for (const ValidationSet& set : sets) {
    CAPTURE(set.name);
    CHECK(set.skipped.empty());
    CHECK(set.mean_error <= limits.at(set.name).mean);
    CHECK(set.worst_error <= limits.at(set.name).worst);
  }
}

TEST_CASE("the published figures are met as well as documented") {
  check_sets(validate_chip({}, load_config()), {{"ldm_gemm", {0.01, 0.02}},
                                                {"swcaffe_dma", {0.09, 1.12}},
                                                {"swdnn_table2", {0.178, 0.61}},
                                                {"swdnn_table3", {0.06, 0.15}},
                                                {"overlap", {0.04, 0.08}},
                                                {"stream_triad", {0.08, 0.15}}});
}

TEST_CASE("the raw measurements are met as well as documented") {
  const auto silicon = test::shared_path("silicon");
  if (!silicon) return;
  // All the jobs take over a minute. These are nine different shapes, none of which calibration sees.
  const auto choose = [](const std::string& set, std::size_t point) {
    return set != "swdnn_conv" || (point < 27 && point % 3 == 0);
  };
  const std::vector<std::string> files = {*silicon + "/swdnn_job_log.txt", *silicon + "/swcaffe_relu.csv",
                                          *silicon + "/swcandle_copy.csv"};
  check_sets(validate_chip(files, load_config(), {.choose = choose}), {{"swdnn_conv", {0.03, 0.08}},
                                                                       {"swdnn_dma", {0.041, 0.13}},
                                                                       {"swcaffe_relu", {0.037, 0.125}},
                                                                       {"swcandle_copy", {0.074, 0.5}}});
}

}  // namespace
}  // namespace swsim
