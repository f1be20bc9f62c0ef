// Protobuf's wire format, and ONNX's tensors in it. The outer messages are split into fields and only the
// small ones are parsed, so that weights stay in the file until they are needed and the limits are checked
// before anything is allocated.
#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "sim/graph/import/onnx_file.h"

namespace swsim {

struct WireField {
  int number = 0;
  bool delimited = false;
  std::string_view payload;  ///< of a delimited field
  std::string_view whole;    ///< with its tag
};

class OnnxReader {
 public:
  /// `kind` says in messages what the bytes should be.
  OnnxReader(SharedBytes bytes, const std::string& path, const char* kind)
      : bytes_(std::move(bytes)), path_(path), kind_(kind), external_(path) {}

  void for_each_field(std::string_view message, const std::function<void(const WireField&)>& visit);

  template <class Message>
  Message parse_small(std::string_view bytes) {
    charge(std::ssize(bytes));
    Message message;
    if (!message.ParseFromArray(bytes.data(), static_cast<int>(bytes.size()))) damaged();
    return message;
  }

  /// Leaves `read` unset if the tensor has no contents here.
  OnnxTensor tensor(std::string_view message, const std::string& fallback_name);

  const ExternalData& external() const { return external_; }

  /// Parsing can take a hundred times a message's size in memory, so all that is parsed shares one budget.
  void charge(Bytes parsed);

 private:
  [[noreturn]] void damaged() const;

  SharedBytes bytes_;
  std::string path_;
  const char* kind_;
  ExternalData external_;
  std::int64_t fields_ = 0;
  Bytes parsed_bytes_ = 0;
};

}  // namespace swsim
