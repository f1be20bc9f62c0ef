#include "tests/support/samples/known_answers.h"

#include <onnx/onnx_pb.h>

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <fstream>
#include <set>
#include <sstream>

#include "sim/graph/import/tensor_file.h"
#include "tests/support/paths.h"

namespace swsim::test {
namespace {

namespace fs = std::filesystem;

std::set<fs::path> entries_of(const fs::path& folder) {
  if (!fs::is_directory(folder)) return {};
  return {fs::directory_iterator(folder), fs::directory_iterator()};
}

KnownAnswer onnx_test(const fs::path& folder) {
  KnownAnswer test{folder.filename(), folder / "model.onnx"};
  onnx::ModelProto model;
  std::ifstream file(test.model, std::ios::binary);
  model.ParseFromIstream(&file);
  const auto data = [&](const std::string& kind, std::size_t index) {
    return (folder / "test_data_set_0" / (kind + std::to_string(index) + ".pb")).string();
  };
  std::set<std::string> initialised;
  for (const auto& tensor : model.graph().initializer()) initialised.insert(tensor.name());
  for (const auto& input : model.graph().input()) {
    if (initialised.contains(input.name())) continue;
    test.options.inputs.emplace(input.name(), data("input_", test.options.inputs.size()));
  }
  test.floating = true;
  for (const auto& output : model.graph().output()) {
    test.output_files.push_back(data("output_", test.output_files.size()));
    const int type = output.type().tensor_type().elem_type();
    test.floating = test.floating && (type == onnx::TensorProto::FLOAT || type == onnx::TensorProto::DOUBLE);
  }
  return test;
}

}  // namespace

std::string KnownAnswer::difference(const std::vector<Tensor>& outputs) const {
  std::vector<Tensor> expected;
  expected.reserve(output_files.size());
  for (const std::string& file : output_files) expected.push_back(read_tensor_file(file));
  return test::difference(outputs, expected, 1e-3, 1e-5);
}

std::vector<KnownAnswer> onnx_tests(const std::string& suite) {
  std::vector<KnownAnswer> tests;
  const auto data = onnx_test_data();
  for (const fs::path& folder : entries_of(data ? *data + suite : "")) {
    if (fs::exists(folder / "model.onnx")) tests.push_back(onnx_test(folder));
  }
  return tests;
}

std::vector<KnownAnswer> pytorch_exports() {
  std::vector<KnownAnswer> exports;
  const std::string prefix = "input_";
  for (const fs::path& folder : entries_of(shared_path("workloads/pytorch").value_or(""))) {
    if (!fs::exists(folder / "model.onnx")) continue;
    KnownAnswer answer{folder.filename(), folder / "model.onnx"};
    for (const fs::path& file : entries_of(folder)) {
      const std::string stem = file.stem();
      if (stem.starts_with(prefix)) answer.options.inputs[stem.substr(prefix.size())] = file;
      if (stem.starts_with("output_")) answer.output_files.push_back(file);
    }
    exports.push_back(std::move(answer));
  }
  return exports;
}

std::string difference(const std::vector<Tensor>& actual, const std::vector<Tensor>& expected,
                       double relative, double of_largest) {
  if (actual.size() != expected.size()) return "the number of outputs differs";
  for (std::size_t output = 0; output < actual.size(); ++output) {
    const Tensor& wanted = expected[output];
    if (actual[output].shape != wanted.shape)
      return "the shape of output " + std::to_string(output) + " differs";
    double largest = 0;
    for (const double x : wanted.data) largest = std::max(largest, std::isfinite(x) ? std::abs(x) : 0);
    for (std::size_t i = 0; i < wanted.data.size(); ++i) {
      const double a = actual[output].data.at(i);
      const double b = wanted.data[i];
      if (a == b || (std::isnan(a) && std::isnan(b))) continue;
      const bool inexact = is_floating(wanted.type) && std::isfinite(b);
      if (inexact && std::abs(a - b) <= relative * std::abs(b) + of_largest * largest) continue;
      std::ostringstream text;
      text.precision(12);
      text << "element " << i << " of output " << output << " is " << a << ", not " << b;
      return text.str();
    }
  }
  return "";
}

}  // namespace swsim::test
