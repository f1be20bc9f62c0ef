#include "sim/graph/import/model_files.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <filesystem>

#include "models/base/error.h"
#include "models/base/inputs.h"
#include "models/base/text.h"

namespace swsim {
namespace {

namespace fs = std::filesystem;

bool lies_within(const fs::path& file, const fs::path& folder) {
  const fs::path relative = file.lexically_relative(folder);
  return !relative.empty() && *relative.begin() != "..";
}

}  // namespace

SharedBytes share_bytes(std::string bytes) {
  const auto owner = std::make_shared<const std::string>(std::move(bytes));
  return {*owner, owner};
}

SharedBytes map_file(const std::string& path, Bytes limit) {
  note_input(path);
  struct stat status {};
  void* start = MAP_FAILED;
  if (stat(path.c_str(), &status) == 0 && S_ISREG(status.st_mode) && status.st_size <= limit) {
    const int file = open(path.c_str(), O_RDONLY | O_CLOEXEC);
    if (file >= 0) {
      start = mmap(nullptr, status.st_size, PROT_READ, MAP_PRIVATE, file, 0);
      close(file);
    }
  }
  // Reading copes with pipes and empty files, and says what is wrong with the rest.
  if (start == MAP_FAILED) return share_bytes(read_file(path, limit));
  const std::size_t size = status.st_size;
  return {{static_cast<const char*>(start), size}, {start, [size](void* mapped) { munmap(mapped, size); }}};
}

ExternalData::ExternalData(std::string model_path) : model_path_(std::move(model_path)) {}

std::optional<SharedBytes> ExternalData::open(const std::string& location, const std::string& place) {
  const auto refuse = [&](const std::string& cause) {
    throw InputError(place, "its external data path " + quoted_text(location) + " " + cause);
  };
  if (location.empty() || location.find('\0') != std::string::npos) refuse("is not a file name");
  std::error_code error;
  const fs::path folder = fs::canonical(fs::absolute(model_path_, error).parent_path(), error);
  if (error) return {};
  if (fs::path(location).is_absolute() || !lies_within((folder / location).lexically_normal(), folder)) {
    refuse("leaves the model's folder");
  }
  const fs::path file = fs::weakly_canonical(folder / location, error);
  if (error) refuse("cannot be followed: " + error.message());
  // In Hugging Face's cache, the model and its weights are both links into one folder.
  const fs::path model = fs::canonical(model_path_, error);
  if (!lies_within(file, folder) && (error || !lies_within(file, model.parent_path())))
    refuse("leaves the model's folder through a link");
  if (const auto opened = files_.find(file.string()); opened != files_.end()) return opened->second;
  // Resolving stops at the first missing folder, so "missing/../link" may still hold a link.
  if (!fs::exists(folder / location, error)) return {};
  if (!fs::is_regular_file(file, error)) refuse("is not a regular file");
  constexpr Bytes kMaxWeightFileBytes = Bytes{1} << 40;
  return files_[file.string()] = map_file(file.string(), kMaxWeightFileBytes);
}

}  // namespace swsim
