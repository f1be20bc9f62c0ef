#pragma once

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <string>

#include "models/base/error.h"
#include "sim/graph/import/workload.h"
#include "sim/graph/operators.h"
#include "sim/graph/reference.h"
#include "sim/graph/values.h"
#include "tests/support/catch.h"

namespace swsim::test {

/// The message of the InputError that `action` throws, or "accepted".
template <class Action>
std::string refusal(Action action) {
  try {
    action();
  } catch (const InputError& error) {
    return error.what();
  }
  return "accepted";
}

inline Shape output_shape(const Workload& workload) {
  return workload.graph.shape(workload.graph.outputs[0]);
}

inline std::vector<double> first_output(const Workload& workload) {
  return evaluate_reference(workload.graph, make_value_source(workload.graph))[0].data;
}

class ImportFolder {
 public:
  ImportFolder() : path_((std::filesystem::temp_directory_path() / "swsim-import-XXXXXX").string()) {
    REQUIRE(mkdtemp(path_.data()) != nullptr);
    path_ = std::filesystem::canonical(path_).string();
  }
  ~ImportFolder() { std::filesystem::remove_all(path_); }

  std::string path(const std::string& name) const { return path_ + "/" + name; }

  std::string write(const std::string& name, const std::string& bytes) const {
    std::filesystem::create_directories(std::filesystem::path(path(name)).parent_path());
    std::ofstream(path(name), std::ios::binary) << bytes;
    return path(name);
  }

 private:
  std::string path_;
};

}  // namespace swsim::test
