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
  const std::map<std::string, Limits> limits = {
      {"ldm_gemm", {0.01, 0.02}},     {"swcaffe_dma", {0.115, 1.2}},       {"swdnn_table2", {0.265, 0.72}},
      {"swdnn_table3", {0.08, 0.18}}, {"overlap", {0.045, 0.08}},          {"stream_triad", {0.1, 0.15}},
      {"hpcg", {0.15, 0.15}},         {"thesis_strided_dma", {0.035, 1.7}}};
  ValidationOptions options;
  for (const auto& entry : limits) options.only.push_back(entry.first);
  check_sets(validate_chip({}, load_config(), options), limits);
}

TEST_CASE("our compiler is shown beside the best published code") {
  const std::vector<ValidationSet> sets =
      validate_chip({}, load_config(),
                    {.choose = [](const std::string&, std::size_t point) { return point == 3; },
                     .only = {"swatop_conv", "swgemm_sgemm", "thesis_lstm_fusion"}});
  REQUIRE(sets.size() == 3);
  for (const ValidationSet& set : sets) CHECK(set.reference);
  const double peak = load_config().peak_flops() / 1e9;
  CHECK(sets[0].points.at(0).measured == 1591);
  CHECK(sets[0].points[0].simulated == Approx(0.7 * peak).margin(0.3 * peak));
  CHECK(sets[1].points.at(0).simulated == Approx(0.7 * peak / 4).margin(0.3 * peak / 4));
}

TEST_CASE("the raw measurements are met as well as documented") {
  const auto silicon = test::shared_path("silicon");
  if (!silicon) return;
  // All the jobs take minutes. These are nine different shapes.
  const auto choose = [](const std::string& set, std::size_t point) {
    return set != "swdnn_conv" || (point < 27 && point % 3 == 0);
  };
  std::vector<std::string> files = {*silicon + "/swdnn_job_log.txt"};
  for (const char* name :
       {"swcaffe_relu", "swcandle_copy", "swcandle_broadcast", "swdnn_groups", "swstendsl_stencil"})
    files.push_back(*silicon + "/" + name + ".csv");
  check_sets(validate_chip(files, load_config(), {.choose = choose}), {{"swdnn_conv", {0.027, 0.05}},
                                                                       {"swdnn_dma", {0.035, 0.11}},
                                                                       {"swcaffe_relu", {0.023, 0.05}},
                                                                       {"swcandle_copy", {0.05, 0.3}},
                                                                       {"swcandle_broadcast", {0.05, 0.12}},
                                                                       {"swdnn_groups", {0.03, 0.07}},
                                                                       {"swstendsl_stencil", {0.045, 0.17}}});
}

}  // namespace
}  // namespace swsim
