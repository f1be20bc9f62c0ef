#include "sim/studies/sweep/digest.h"

#include <fmt/format.h>
#include <sys/stat.h>

#include <boost/uuid/name_generator_sha1.hpp>
#include <filesystem>
#include <fstream>

#include "models/base/error.h"
#include "models/base/inputs.h"

namespace swsim {
namespace {

/// Name-based UUIDs are Boost's one public way to SHA-1. Each piece is a name in the space of those before
/// it.
boost::uuids::uuid chain(const boost::uuids::uuid& before, std::string_view piece) {
  return boost::uuids::name_generator_sha1(before)(piece.data(), piece.size());
}

std::string hexadecimal(const boost::uuids::uuid& digest) {
  return fmt::format("{:02x}", fmt::join(digest.begin(), digest.end(), ""));
}

}  // namespace

std::string digest_of(std::string_view bytes) {
  return hexadecimal(chain({}, bytes));
}

std::string digest_of_file(const std::string& path) {
  note_input(path);
  std::ifstream file(path, std::ios::binary);
  std::string piece(1 << 20, '\0');
  boost::uuids::uuid digest{};
  while (file) {
    file.read(piece.data(), std::ssize(piece));
    digest = chain(digest, std::string_view(piece).substr(0, file.gcount()));
  }
  if (!file.eof()) throw InputError(path, "cannot be read");
  return hexadecimal(digest);
}

FileStamp stamp_of(const std::string& path) {
  FileStamp stamp{.path = std::filesystem::absolute(path)};
  if (struct stat status{}; stat(path.c_str(), &status) == 0) {
    stamp.bytes = status.st_size;
    stamp.modified = status.st_mtime;
  }
  return stamp;
}

}  // namespace swsim
