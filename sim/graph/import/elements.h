// How ONNX and NumPy store numbers.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "sim/graph/tensor.h"

namespace swsim {

struct ElementFormat {
  enum class Kind { kFloat, kBrainFloat, kSigned, kUnsigned, kBool };
  Kind kind = Kind::kFloat;
  int bytes = 4;
  int packing = 1;  ///< integers in one byte, from its low bits up

  DataType type() const;
};

/// One element from its bits, which are in the low bytes.
double decode_element(std::uint64_t bits, ElementFormat format);

/// Fills a tensor's data from elements that lie side by side in `bytes`, which must be long enough.
void decode_elements(std::string_view bytes, ElementFormat format, bool big_endian,
                     std::vector<double>& data);

/// One of ONNX's TensorProto.DataType.
struct OnnxType {
  std::int64_t number = 0;
  std::string_view name;
  bool supported = false;
  ElementFormat format;
};

/// Any number gives an entry; that of an unknown one is not supported.
OnnxType onnx_type(std::int64_t number);
/// The entry with ONNX's name for it in any letter case, or an unsupported one.
OnnxType onnx_type_named(std::string_view name);

/// The word that a canonical Cast takes for a type, or ONNX's name if it is not supported.
std::string cast_target(const OnnxType& type);

}  // namespace swsim
