// Other people's models through the chip, against the outputs that came with them.
#include "tests/support/samples/known_answers.h"

#include <iostream>

#include "models/base/error.h"
#include "sim/run/run.h"
#include "tests/support/catch.h"
#include "tests/support/paths.h"

namespace swsim::test {
namespace {

enum class Verdict { kRight, kRefused, kWrong };

Verdict judge(const KnownAnswer& answer, const Config& config, Fusion fusion) {
  std::string difference;
  try {
    const RunRequest request{.workload = answer.model,
                             .shape = {.inputs = answer.options.inputs},
                             .config = config,
                             .compile = {fusion},
                             .keep_outputs = true};
    difference = answer.difference(run(request).outputs);
  } catch (const Infeasible& error) {
    difference = error.what();
  } catch (const InputError&) {
    return Verdict::kRefused;
  } catch (const std::exception& error) {
    difference = error.what();
  }
  INFO(answer.name << " at " << name_of(fusion) << ": " << difference);
  CHECK(difference.empty());
  return difference.empty() ? Verdict::kRight : Verdict::kWrong;
}

}  // namespace

TEST_CASE("each of ONNX's tests is right through the chip, or is refused") {
  if (!onnx_test_data()) return;
  const Config config = load_config();
  int right = 0;
  for (const std::string suite : {"node", "pytorch-converted", "pytorch-operator", "simple"}) {
    std::array<int, 3> floating{};
    std::array<int, 3> others{};
    for (const KnownAnswer& test : onnx_tests(suite)) {
      ++(test.floating ? floating : others)[static_cast<int>(judge(test, config, Fusion::kPrimitive))];
    }
    std::cout << "ONNX " << suite << " tests, right/refused/wrong: " << floating[0] << '/' << floating[1]
              << '/' << floating[2] << " with floating outputs, " << others[0] << '/' << others[1] << '/'
              << others[2] << " others\n";
    if (suite != "simple") right += floating[0];
  }
  // Of the 799 operator tests with floating outputs in ONNX 1.12.
  CHECK(right >= 746);
}

TEST_CASE("the PyTorch exports give PyTorch's outputs at every level") {
  const Config config = load_config();
  const std::vector<KnownAnswer> models = pytorch_exports();
  CHECK((skipped() || models.size() >= 4));
  for (const KnownAnswer& model : models) {
    CAPTURE(model.name);
    for (const Fusion fusion : kFusionLevels) CHECK(judge(model, config, fusion) == Verdict::kRight);
  }
}

}  // namespace swsim::test
