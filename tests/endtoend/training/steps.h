// Runs training steps for the tests of this folder.
#pragma once

#include <filesystem>
#include <fstream>

#include "sim/graph/import/tensor_file.h"
#include "sim/run/run.h"
#include "tests/support/paths.h"

namespace swsim::test {

using Tensors = std::map<std::string, Tensor>;

/// The files that one step reads. Tests run side by side, so each names a folder of its own.
class StepFiles {
 public:
  StepFiles(const std::string& folder, const std::string& yaml)
      : folder_(build_path("tests/steps/" + folder)) {
    std::filesystem::create_directories(folder_);
    request.workload = write("model.yaml", yaml);
  }

  void give(const std::string& name, const Tensor& tensor) {
    request.shape.inputs[name] = write(name + ".npy", to_npy(tensor));
  }

  Training& training() {
    return request.shape.training ? *request.shape.training : request.shape.training.emplace();
  }

  RunRequest request{.shape = {.training = Training{.loss = Loss::kMeanSquaredError}},
                     .config = load_config(),
                     .keep_outputs = true};

 private:
  std::string write(const std::string& name, const std::string& contents) const {
    std::ofstream(folder_ + "/" + name, std::ios::binary) << contents;
    return folder_ + "/" + name;
  }

  std::string folder_;
};

inline Tensors outputs_by_name(const RunResult& result) {
  Tensors tensors;
  for (std::size_t i = 0; i < result.outputs.size(); ++i)
    tensors[result.output_names.at(i)] = result.outputs[i];
  return tensors;
}

}  // namespace swsim::test
