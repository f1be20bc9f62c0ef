#include "sim/workloads/sparse/tensor_source.h"

#include <fmt/core.h>
#include <sys/stat.h>
#include <zlib.h>

#include <cerrno>
#include <cstring>

#include "models/base/error.h"
#include "models/base/inputs.h"
#include "models/base/text.h"

namespace swsim::sparse {
namespace {

constexpr Bytes kMaxTensorFileBytes = Bytes{4} << 30;
constexpr std::int64_t kMaxRandomIndices = 1'000'000'000;
constexpr Bytes kSmallFileBytes = Bytes{4} << 20;
constexpr std::int64_t kSmallNonzeros = 200'000;

Bytes stored_bytes(const std::string& path) {
  struct stat status {};
  return stat(path.c_str(), &status) == 0 ? status.st_size : 0;
}

/// zlib unpacks a file that gzip has packed, as FROSTT's are, and reads any other as it is.
std::string read_unpacked(const std::string& path) {
  note_input(path);
  const std::unique_ptr<gzFile_s, int (*)(gzFile)> file(gzopen(path.c_str(), "rb"), gzclose);
  if (!file) throw InputError(path, fmt::format("cannot open the file: {}", std::strerror(errno)));
  const Bytes stored = stored_bytes(path);
  std::string text;
  char buffer[1 << 16];
  for (int count = 0; (count = gzread(file.get(), buffer, sizeof buffer)) > 0;) {
    if (std::max(stored, std::ssize(text) + count) > kMaxTensorFileBytes)
      throw InputError(path,
                       fmt::format("the file is larger than the limit of {} MiB", kMaxTensorFileBytes >> 20));
    text.append(buffer, count);
  }
  int status = Z_OK;
  gzerror(file.get(), &status);
  if (status == Z_ERRNO)
    throw InputError(path, fmt::format("cannot read the file: {}", std::strerror(errno)));
  if (status != Z_OK) throw InputError(path, "this gzip file is damaged or cut short");
  return text;
}

}  // namespace

TensorSource::TensorSource(WorkloadSettings& settings) {
  const YamlNode& tensor = settings.node().at("tensor");
  const YamlNode* first = settings.find("first_index");
  if (tensor.is_map()) {
    if (first != nullptr) first->fail("first_index applies only to a tensor in a file");
    read_random(settings, tensor);
    return;
  }
  path_ = settings.path(tensor);
  if (first == nullptr) return;
  for (const YamlNode& entry : first->is_list() ? first->list() : std::vector<YamlNode>{*first}) {
    first_index_.push_back(static_cast<int>(settings.number(entry, 0, 1)));
  }
}

void TensorSource::read_random(WorkloadSettings& settings, const YamlNode& node) {
  node.allow_keys({"shape", "nonzeros", "seed"});
  for (const YamlNode& size : node.at("shape").list())
    shape_.push_back(settings.number(size, 1, kMaxModeSize));
  if (shape_.size() < 2 || shape_.size() > kMaxOrder) {
    node.at("shape").fail(fmt::format("shape must have from 2 to {} sizes", kMaxOrder));
  }
  const auto most = std::min<std::int64_t>(kMaxNonzeros, kMaxRandomIndices / std::ssize(shape_));
  nonzeros_ = settings.number(node.at("nonzeros"), 1, most);
  if (const YamlNode* seed = node.find("seed")) seed_ = settings.number(*seed, 0, UINT32_MAX);
}

const std::shared_ptr<const SparseTensor>& TensorSource::get() {
  if (tensor_) return tensor_;
  if (path_.empty()) return tensor_ = std::make_shared<SparseTensor>(random_tensor(shape_, nonzeros_, seed_));
  const std::string text = clean_text(read_unpacked(path_), path_);
  TensorFile file = parse_tensor(text, path_, first_index_);
  notices_ = std::move(file.notices);
  return tensor_ = std::make_shared<SparseTensor>(std::move(file.tensor));
}

bool TensorSource::small() const {
  if (path_.empty()) return nonzeros_ <= kSmallNonzeros;
  return stored_bytes(path_) <= kSmallFileBytes;
}

std::vector<std::string> TensorSource::files() const {
  return path_.empty() ? std::vector<std::string>{} : std::vector{path_};
}

}  // namespace swsim::sparse
