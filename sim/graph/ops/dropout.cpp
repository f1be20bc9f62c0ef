#include "sim/graph/training/dropout.h"

#include <cmath>

#include "models/base/error.h"
#include "sim/graph/registry.h"

namespace swsim {
namespace {

constexpr int kModeIsInput = 12;  ///< from this opset

/// The canonical node has a `ratio` if it drops in a step, and `training_mode` if its file says that it must.
void prepare_dropout(Draft& d) {
  d.expect_single(1);
  d.expect_single(2);
  const bool must = d.has_input(2) && d.take_known(2, "training mode")->data[0] != 0;
  const bool may = d.node.integer("is_test") == 0 && d.spec.inputs.size() < 3 &&
                   (d.spec.opset < kModeIsInput || d.spec.opset == kAnyOpset);
  double ratio = must || may ? d.node.real("ratio") : 0;
  if (d.has_input(1) && (must || (may && d.builder.known(d.node.inputs[1]))))
    ratio = d.take_known(1, "ratio")->data[0];
  if (must && !(ratio >= 0 && ratio < 1)) d.fail("the ratio must be at least 0, and below 1");
  const bool drops = ratio > 0 && ratio < 1 && is_floating(d.type(0));
  d.node.attributes.clear();
  if (drops) d.set("ratio", ratio);
  if (drops && must) d.set("training_mode", std::int64_t{1});
  d.node.inputs.resize(1);
  d.yield(d.shape(0));
  if (!d.wants_output(1)) return;
  if (drops && must) return d.yield(d.shape(0), DataType::kBool);

  // Inference drops nothing, so the mask is a constant.
  const auto kept =
      std::make_shared<const Tensor>(Tensor{d.spec.opset < 10 ? d.type(0) : DataType::kBool, {1}, {1}});
  d.replacement = d.builder.add(
      {"Dropout", d.node.inputs, {d.spec.outputs[0]}, {{"ratio", ratio}}, d.node.name, d.spec.place});
  d.replacement.push_back(d.builder.add({"ConstantOfShape",
                                         {},
                                         {d.spec.outputs[1]},
                                         {{"shape", d.shape(0)}, {"value", kept}},
                                         "",
                                         d.spec.place})[0]);
}

void evaluate_dropout(const Evaluation& e) {
  e.y().data = e.x().data;
  if (!draws_mask(e.node)) return;
  const double ratio = e.node.real("ratio");
  const std::vector<double>& columns = e.in[kDropoutColumns]->data;
  for (std::size_t i = 0; i < e.x().data.size(); ++i) {
    const std::int64_t key =
        std::llround(e.in[kDropoutRows]->data[i / columns.size()] + e.in[kDropoutSeed]->data[0]);
    const std::int64_t row = key * key / kDropoutLowDigits % kDropoutPeriod;
    const std::int64_t drawn = row * std::llround(columns[i % columns.size()]) % kDropoutPeriod;
    const bool stays = static_cast<double>(drawn) >= ratio * kDropoutPeriod;
    e.y().data[i] = stays ? e.x().data[i] / (1 - ratio) : 0;
    if (e.out.size() > 1 && !e.out[1].data.empty()) e.out[1].data[i] = stays ? 1 : 0;
  }
}

}  // namespace

bool draws_mask(const Node& dropout) {
  check_dropout(dropout);
  return dropout.inputs.size() > kDropoutSeed;
}

void check_dropout(const Node& dropout) {
  if (dropout.inputs.size() <= kDropoutSeed && dropout.has("training_mode"))
    throw InputError(dropout.place, "not supported: Dropout in training mode, except in a step of --train");
}

void add_dropout_operator(OperatorTable& table) {
  using namespace rule;
  table.push_back({"Dropout",
                   1,
                   3,
                   2,
                   {real("ratio", 0.5), ignored("seed"), integer("is_test", 0)},
                   prepare_dropout,
                   evaluate_dropout,
                   needs_same_of_first});
}

}  // namespace swsim
