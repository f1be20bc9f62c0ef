// Fingerprints of contents, by which a sweep knows what it has already run.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace swsim {

/// 32 hexadecimal digits from SHA-1.
std::string digest_of(std::string_view bytes);

/// Reads the file in pieces, since weights may be larger than memory. Throws InputError.
std::string digest_of_file(const std::string& path);

/// Enough to see cheaply that a file has changed.
struct FileStamp {
  std::string path;  ///< absolute
  std::int64_t bytes = -1;
  std::int64_t modified = 0;  ///< seconds, which every host of a cluster sees alike

  bool operator==(const FileStamp&) const = default;
};

FileStamp stamp_of(const std::string& path);

}  // namespace swsim
