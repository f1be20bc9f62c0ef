#pragma once

#include <functional>
#include <string>
#include <vector>

namespace swsim {

/// The folder of `--outputs`, which holds the tensors of one run and none of an earlier one.
class TensorFolder {
 public:
  /// Makes it. Throws InputError if it cannot be written, or if an earlier run's file in it is an input now.
  explicit TensorFolder(std::string path);

  /// `names` are relative to the folder. Throws InputError, before it writes anything, if one is an input.
  void write(const std::vector<std::string>& names,
             const std::function<std::string(std::size_t index)>& contents) const;

 private:
  std::string path_;
  std::vector<std::string> earlier_;
};

}  // namespace swsim
