#include "models/base/inputs.h"

#include <sys/stat.h>

#include <array>
#include <cstdint>
#include <map>
#include <mutex>
#include <optional>
#include <set>

#include "models/base/error.h"

namespace swsim {
namespace {

/// The device and the inode; and the time of the last change, since a removed file's inode is used again.
using FileIdentity = std::array<std::int64_t, 4>;

/// Only a regular file can be lost.
std::optional<FileIdentity> identity_of_file(const std::string& path) {
  struct stat status {};
  if (stat(path.c_str(), &status) != 0 || !S_ISREG(status.st_mode)) return std::nullopt;
  return FileIdentity{static_cast<std::int64_t>(status.st_dev), static_cast<std::int64_t>(status.st_ino),
                      status.st_mtim.tv_sec, status.st_mtim.tv_nsec};
}

struct FileRecord {
  std::mutex lock;
  std::set<FileIdentity> read;
  std::map<FileIdentity, std::pair<std::string, std::string>> reserved;  ///< the path and the writer
};

FileRecord& file_record() {
  static FileRecord record;
  return record;
}

[[noreturn]] void refuse_overwriting(const std::string& path, const std::string& writer) {
  throw InputError(path, writer + " would overwrite an input");
}

}  // namespace

void note_input(const std::string& path) {
  const std::optional<FileIdentity> identity = identity_of_file(path);
  if (!identity) return;
  FileRecord& record = file_record();
  const std::lock_guard guard(record.lock);
  if (const auto found = record.reserved.find(*identity); found != record.reserved.end())
    refuse_overwriting(found->second.first, found->second.second);
  record.read.insert(*identity);
}

void reserve_output(const std::string& path, const std::string& writer) {
  const std::optional<FileIdentity> identity = identity_of_file(path);
  if (!identity) return;
  FileRecord& record = file_record();
  const std::lock_guard guard(record.lock);
  if (record.read.contains(*identity)) refuse_overwriting(path, writer);
  record.reserved.try_emplace(*identity, path, writer);
}

}  // namespace swsim
