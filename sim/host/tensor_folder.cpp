#include "sim/host/tensor_folder.h"

#include <fmt/format.h>

#include <filesystem>
#include <set>

#include "models/base/inputs.h"
#include "sim/host/console.h"
#include "sim/host/output.h"

namespace swsim {
namespace {

/// Only what a run leaves, so that the user's other files stay: 0.npy, 1.npy and so on without a gap, and a
/// training step's loss with its gradients and next weights.
std::vector<std::string> earlier_tensors(const std::filesystem::path& folder) {
  namespace fs = std::filesystem;
  std::vector<std::string> names;
  std::error_code error;
  while (fs::is_regular_file(folder / fmt::format("{}.npy", names.size()), error))
    names.push_back(fmt::format("{}.npy", names.size()));
  if (!fs::is_regular_file(folder / "loss.npy", error) || !fs::is_directory(folder / "gradients", error))
    return names;
  names.emplace_back("loss.npy");
  for (const char* inner : {"gradients", "next"}) {
    for (const fs::directory_entry& entry : fs::directory_iterator(folder / inner, error)) {
      if (entry.is_regular_file(error) && entry.path().extension() == ".npy")
        names.push_back(inner / entry.path().filename());
    }
  }
  return names;
}

}  // namespace

TensorFolder::TensorFolder(std::string path) : path_(std::move(path)) {
  make_output_folder(path_);
  earlier_ = earlier_tensors(path_);
  for (const std::string& name : earlier_) reserve_output(path_ + "/" + name, "--outputs");
}

void TensorFolder::write(const std::vector<std::string>& names,
                         const std::function<std::string(std::size_t)>& contents) const {
  const std::filesystem::path folder = path_;
  for (const std::string& name : names) reserve_output(folder / name, "--outputs");
  std::set<std::string> stale(earlier_.begin(), earlier_.end());
  for (std::size_t index = 0; index < names.size(); ++index) {
    const std::filesystem::path file = folder / names[index];
    std::filesystem::create_directories(file.parent_path());
    write_output(file, contents(index));
    stale.erase(names[index]);
  }
  for (const std::string& name : stale) std::filesystem::remove(folder / name);
  if (stale.empty()) return;
  log_notice(fmt::format("removed an earlier run's {}{} from {}", *stale.begin(),
                         stale.size() > 1 ? fmt::format(" and {} more", stale.size() - 1) : "", path_));
}

}  // namespace swsim
