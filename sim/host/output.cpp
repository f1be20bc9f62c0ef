#include "sim/host/output.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <cstring>
#include <filesystem>
#include <memory>
#include <random>

#include "models/base/error.h"
#include "models/process/descriptor.h"

namespace swsim {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kUnfinishedPrefix = ".swsim-unfinished-";

/// Renaming onto a symbolic link would replace the link, not the file that it names.
fs::path follow_links(fs::path path) {
  std::error_code error;
  for (int hops = 0; hops < 40 && fs::is_symlink(path, error); ++hops) {
    path = path.parent_path() / fs::read_symlink(path, error);
  }
  return path;
}

fs::path folder_of(const fs::path& file) {
  return file.has_parent_path() ? file.parent_path() : ".";
}

bool written_in_place(const std::string& path) {
  std::error_code error;
  return path.starts_with("/dev/std") || path.starts_with("/dev/fd/") || fs::is_other(path, error);
}

/// The name is random because several hosts of a cluster may write to one folder.
fs::path temporary_in(const fs::path& folder) {
  std::random_device random;
  return folder / fmt::format("{}{:08x}{:08x}", kUnfinishedPrefix, random(), random());
}

Descriptor create(const fs::path& path) {
  return Descriptor(open(path.c_str(), O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0666));
}

/// Tries it, since permissions say nothing of a read-only mount or of the superuser.
void check_can_create_in(const fs::path& folder, const std::string& place) {
  const fs::path probe = temporary_in(folder);
  const Descriptor file = create(probe);
  if (!file) {
    throw InputError(place, errno == ENOENT ? fmt::format("the folder {} does not exist", folder.string())
                                            : fmt::format("cannot write in {}: {}", folder.string(),
                                                          std::strerror(errno)));
  }
  unlink(probe.c_str());
}

[[noreturn]] void fail_to_write(const std::string& path, int error) {
  throw OutputError(fmt::format("{}: cannot write: {}", path, std::strerror(error)));
}

void replace(const std::string& path, std::string_view contents) {
  const fs::path target = follow_links(path);
  const fs::path temporary = temporary_in(folder_of(target));
  Descriptor file = create(temporary);
  if (!file) fail_to_write(path, errno);
  struct stat old {};
  if (stat(target.c_str(), &old) == 0) fchmod(file.get(), old.st_mode & 0777);
  // Some file systems report a full disk only when the data is flushed.
  const bool done = write_all(file.get(), contents) && (fsync(file.get()) == 0 || errno == EINVAL) &&
                    file.close() && std::rename(temporary.c_str(), target.c_str()) == 0;
  if (done) return;
  const int error = errno;
  unlink(temporary.c_str());
  fail_to_write(path, error);
}

}  // namespace

void check_output_file(const std::string& path) {
  if (path == "-" || written_in_place(path)) return;
  if (path.empty()) throw InputError("the name of an output file is empty");
  std::error_code error;
  if (fs::is_directory(path, error) || path.ends_with('/')) throw InputError(path, "is a folder, not a file");
  if (access(path.c_str(), W_OK) != 0 && errno != ENOENT) {
    throw InputError(path, fmt::format("cannot write: {}", std::strerror(errno)));
  }
  check_can_create_in(folder_of(follow_links(path)), path);
}

void make_output_folder(const std::string& path) {
  if (path.empty()) throw InputError("the name of an output folder is empty");
  std::error_code error;
  fs::create_directories(path, error);
  if (error) throw InputError(path, "cannot create the folder: " + error.message());
  check_can_create_in(path, path);
}

void write_output(const std::string& path, std::string_view contents) {
  if (path == "-") {
    if (!write_all(STDOUT_FILENO, contents)) fail_to_write("standard output", errno);
  } else if (written_in_place(path)) {
    const Descriptor file(open(path.c_str(), O_WRONLY | O_APPEND | O_CLOEXEC));
    if (!file || !write_all(file.get(), contents)) fail_to_write(path, errno);
  } else {
    replace(path, contents);
  }
}

OutputSpool::OutputSpool(std::string path)
    : path_(std::move(path)), in_place_(path_ == "-" || written_in_place(path_)) {
  if (in_place_) {
    // A simulation's own standard output leads to standard error.
    file_ = Descriptor(path_ == "-" ? fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0)
                                    : open(path_.c_str(), O_WRONLY | O_APPEND | O_CLOEXEC));
  } else {
    const fs::path temporary = temporary_in(folder_of(follow_links(path_)));
    file_ = create(temporary);
    if (file_) unlink(temporary.c_str());
  }
  if (!file_) fail_to_write(path_, errno);
}

void OutputSpool::append(std::string_view bytes) const {
  if (!write_all(file_.get(), bytes)) fail_to_write(path_, errno);
}

void OutputSpool::finish() const {
  if (in_place_) return;
  const off_t size = lseek(file_.get(), 0, SEEK_END);
  if (size == 0) return replace(path_, "");
  void* const bytes = mmap(nullptr, size, PROT_READ, MAP_SHARED, file_.get(), 0);
  if (bytes == MAP_FAILED) fail_to_write(path_, errno);
  const std::shared_ptr<void> mapping(bytes, [size](void* start) { munmap(start, size); });
  replace(path_, {static_cast<const char*>(bytes), static_cast<std::size_t>(size)});
}

void remove_unfinished_outputs(const std::string& folder) {
  std::error_code error;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder, error)) {
    if (entry.path().filename().string().starts_with(kUnfinishedPrefix)) fs::remove(entry.path(), error);
  }
}

bool same_file(const std::string& a, const std::string& b) {
  if (written_in_place(a) || written_in_place(b)) return false;
  std::error_code error;
  const auto resolve = [&](const std::string& path) {
    return fs::weakly_canonical(fs::absolute(follow_links(path), error), error);
  };
  return resolve(a) == resolve(b) && !error;
}

}  // namespace swsim
