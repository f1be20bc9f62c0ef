// Models that come with inputs and with the outputs that other software computed.
#pragma once

#include <string>
#include <vector>

#include "sim/graph/import/workload.h"

namespace swsim::test {

struct KnownAnswer {
  std::string name;
  std::string model;
  LoadOptions options;  ///< gives the inputs
  std::vector<std::string> output_files;
  bool floating = false;  ///< every output is a tensor of FP32 or FP64

  /// Empty if `outputs` are right, to ONNX's 1e-3 of each element plus 1e-5 of the largest.
  std::string difference(const std::vector<Tensor>& outputs) const;
};

/// One folder of ONNX's tests, such as "node". Empty if libonnx-testdata is not installed.
std::vector<KnownAnswer> onnx_tests(const std::string& suite);

/// Empty, with a reported skip, without the shared folder.
std::vector<KnownAnswer> pytorch_exports();

/// Where `actual` first differs by more than `relative` of an element plus `of_largest` of the largest one.
std::string difference(const std::vector<Tensor>& actual, const std::vector<Tensor>& expected,
                       double relative, double of_largest);

}  // namespace swsim::test
