// The files of an ONNX model: the model itself, and the weight files in its folder.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "models/base/units.h"

namespace swsim {

inline constexpr Bytes kMaxOnnxBytes = (Bytes{2} << 30) - 1;  ///< protobuf's own limit

/// Bytes that stay valid for as long as any copy of this does.
struct SharedBytes {
  std::string_view view;
  std::shared_ptr<const void> owner;
};

SharedBytes share_bytes(std::string bytes);

/// Maps a file, so that weights which nobody reads take no memory. Throws InputError.
SharedBytes map_file(const std::string& path, Bytes limit);

class ExternalData {
 public:
  explicit ExternalData(std::string model_path);

  /// The file at `location`, or nothing if it is absent. Throws InputError at `place` if the location leaves
  /// the model's folder, by its text or through a link that does not end where the model's own does.
  std::optional<SharedBytes> open(const std::string& location, const std::string& place);

  /// The files that were opened, by path.
  const std::map<std::string, SharedBytes>& files() const { return files_; }

 private:
  std::string model_path_;
  std::map<std::string, SharedBytes> files_;
};

}  // namespace swsim
