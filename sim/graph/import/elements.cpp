#include "sim/graph/import/elements.h"

#include <bit>
#include <cmath>
#include <cstring>
#include <limits>

#include "models/base/text.h"

namespace swsim {
namespace {

using Encoding = ElementFormat::Kind;

static_assert(std::endian::native == std::endian::little);

constexpr OnnxType kOnnxTypes[] = {
    {0, "UNDEFINED"},
    {1, "FLOAT", true, {Encoding::kFloat, 4}},
    {2, "UINT8", true, {Encoding::kUnsigned, 1}},
    {3, "INT8", true, {Encoding::kSigned, 1}},
    {4, "UINT16", true, {Encoding::kUnsigned, 2}},
    {5, "INT16", true, {Encoding::kSigned, 2}},
    {6, "INT32", true, {Encoding::kSigned, 4}},
    {7, "INT64", true, {Encoding::kSigned, 8}},
    {8, "STRING"},
    {9, "BOOL", true, {Encoding::kBool, 1}},
    {10, "FLOAT16", true, {Encoding::kFloat, 2}},
    {11, "DOUBLE", true, {Encoding::kFloat, 8}},
    {12, "UINT32", true, {Encoding::kUnsigned, 4}},
    {13, "UINT64", true, {Encoding::kUnsigned, 8}},
    {14, "COMPLEX64"},
    {15, "COMPLEX128"},
    {16, "BFLOAT16", true, {Encoding::kBrainFloat, 2}},
    {17, "FLOAT8E4M3FN"},
    {18, "FLOAT8E4M3FNUZ"},
    {19, "FLOAT8E5M2"},
    {20, "FLOAT8E5M2FNUZ"},
    {21, "UINT4", true, {Encoding::kUnsigned, 1, 2}},
    {22, "INT4", true, {Encoding::kSigned, 1, 2}},
    {23, "FLOAT4E2M1"},
    {24, "FLOAT8E8M0"},
    {25, "UINT2", true, {Encoding::kUnsigned, 1, 4}},
    {26, "INT2", true, {Encoding::kSigned, 1, 4}},
};

double decode_half(std::uint64_t bits) {
  const int exponent = static_cast<int>(bits >> 10 & 31);
  const auto fraction = static_cast<double>(bits & 1023);
  double magnitude = exponent == 0 ? std::ldexp(fraction, -24) : std::ldexp(1024 + fraction, exponent - 25);
  if (exponent == 31) magnitude = fraction == 0 ? HUGE_VAL : std::numeric_limits<double>::quiet_NaN();
  return (bits & 0x8000) != 0 ? -magnitude : magnitude;
}

}  // namespace

DataType ElementFormat::type() const {
  if (kind == Kind::kBool) return DataType::kBool;
  if (kind == Kind::kSigned || kind == Kind::kUnsigned) return DataType::kInt;
  return bytes == 8 ? DataType::kF64 : DataType::kF32;
}

double decode_element(std::uint64_t bits, ElementFormat format) {
  const int spare = 64 - 8 * format.bytes / format.packing;
  switch (format.kind) {
    case Encoding::kSigned:
      return static_cast<double>(static_cast<std::int64_t>(bits << spare) >> spare);
    case Encoding::kUnsigned:
      return static_cast<double>(bits << spare >> spare);
    case Encoding::kBool:
      return bits != 0;
    case Encoding::kBrainFloat:
      return std::bit_cast<float>(static_cast<std::uint32_t>(bits << 16));
    case Encoding::kFloat:
      break;
  }
  if (format.bytes == 2) return decode_half(bits);
  return format.bytes == 8 ? std::bit_cast<double>(bits)
                           : std::bit_cast<float>(static_cast<std::uint32_t>(bits));
}

void decode_elements(std::string_view bytes, ElementFormat format, bool big_endian,
                     std::vector<double>& data) {
  for (std::size_t i = 0; i < data.size(); ++i) {
    std::uint64_t bits = 0;
    std::memcpy(&bits, bytes.data() + i / format.packing * format.bytes, format.bytes);
    bits >>= i % format.packing * 8 / format.packing;
    if (big_endian) bits = __builtin_bswap64(bits) >> (64 - 8 * format.bytes);
    data[i] = decode_element(bits, format);
  }
}

OnnxType onnx_type(std::int64_t number) {
  return number >= 0 && number < std::ssize(kOnnxTypes) ? kOnnxTypes[number] : OnnxType{number, "UNKNOWN"};
}

OnnxType onnx_type_named(std::string_view name) {
  for (const OnnxType& type : kOnnxTypes) {
    if (lower_case(type.name) == lower_case(name)) return type;
  }
  return kOnnxTypes[0];
}

std::string cast_target(const OnnxType& type) {
  if (!type.supported || type.format.packing > 1) return std::string(type.name);
  return is_floating(type.format.type()) ? "float" : type.format.type() == DataType::kInt ? "int" : "bool";
}

}  // namespace swsim
