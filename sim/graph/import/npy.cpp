// NumPy's .npy format, versions 1 to 3: a magic string, a Python dictionary as text, then the elements.
#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <cstring>

#include "models/base/error.h"
#include "models/base/text.h"
#include "sim/graph/import/elements.h"
#include "sim/graph/import/tensor_file.h"
#include "sim/graph/limits.h"
#include "sim/graph/ops/loops.h"

namespace swsim {
namespace {

constexpr std::string_view kNpyMagic = "\x93NUMPY";
constexpr Bytes kMaxTensorFileBytes = Bytes{2} << 30;

/// What follows a key of the header's dictionary.
std::string_view header_entry(std::string_view header, const std::string& key, const std::string& place) {
  const std::size_t colon =
      header.find(':', std::min(header.find('\'' + key + '\''), header.find('"' + key + '"')));
  const std::string_view entry = colon == std::string_view::npos ? "" : trim(header.substr(colon + 1));
  if (entry.empty()) throw InputError(place, "the .npy header has no '" + key + "'");
  return entry;
}

Shape header_shape(std::string_view header, const std::string& place) {
  const std::string_view entry = header_entry(header, "shape", place);
  const std::size_t end = entry.find(')');
  if (entry[0] != '(' || end == std::string_view::npos)
    throw InputError(place, "the .npy shape is not a tuple");
  Shape shape;
  for (std::string_view item : split(entry.substr(1, end - 1), ',')) {
    item = trim(item);
    if (item.ends_with('L')) item.remove_suffix(1);  // Python 2
    if (item.empty()) continue;
    const auto size = parse_integer(item);
    if (!size) throw InputError(place, "the .npy shape holds " + quoted_text(item));
    shape.push_back(*size);
  }
  check_shape(shape, place);
  return shape;
}

/// From a code such as "<f4".
ElementFormat npy_format(std::string_view code, const std::string& place) {
  if (code.size() == 3 && std::string_view("<>|=").find(code[0]) != std::string_view::npos) {
    const int bytes = code[2] - '0';
    const bool whole = bytes == 1 || bytes == 2 || bytes == 4 || bytes == 8;
    if (code[1] == 'f' && whole && bytes > 1) return {ElementFormat::Kind::kFloat, bytes};
    if (code[1] == 'i' && whole) return {ElementFormat::Kind::kSigned, bytes};
    if (code[1] == 'u' && whole) return {ElementFormat::Kind::kUnsigned, bytes};
    if (code[1] == 'b' && bytes == 1) return {ElementFormat::Kind::kBool, 1};
  }
  throw InputError(
      place, "the element type " + quoted_text(code) + " is not supported; use floats, integers or booleans");
}

template <class T>
void append_bytes(std::string& bytes, T value) {
  char raw[sizeof value];
  std::memcpy(raw, &value, sizeof value);
  bytes.append(raw, sizeof value);
}

std::int64_t saturated_integer(double value) {
  if (std::abs(value) < 0x1p63) return static_cast<std::int64_t>(value);
  return value > 0 ? INT64_MAX : INT64_MIN;
}

}  // namespace

Tensor parse_npy(std::string_view bytes, const std::string& place) {
  if (!bytes.starts_with(kNpyMagic)) throw InputError(place, "this is not a .npy file");
  if (bytes.size() < 12) throw InputError(place, "the .npy header is cut short");
  if (bytes[6] < 1 || bytes[6] > 3)
    throw InputError(place, fmt::format(".npy version {} is not supported", int{bytes[6]}));
  const std::size_t start = bytes[6] == 1 ? 10 : 12;
  std::size_t length = 0;
  std::memcpy(&length, bytes.data() + 8, start - 8);
  if (length > bytes.size() - start) throw InputError(place, "the .npy header is cut short");
  if (length > 1 << 16) throw InputError(place, "the .npy header is past the limit of 64 KiB");
  const std::string_view header = bytes.substr(start, length);
  const std::string_view body = bytes.substr(start + length);

  std::string_view code = header_entry(header, "descr", place);
  code = code.substr(1, code.find(code[0], 1) - 1);
  const ElementFormat format = npy_format(code, place);
  const Shape shape = header_shape(header, place);
  if (std::ssize(body) != element_count(shape) * format.bytes) {
    throw InputError(place, fmt::format("it has {} bytes of data, but the shape {} needs {}", body.size(),
                                        shape_text(shape), element_count(shape) * format.bytes));
  }
  Tensor tensor = allocate_tensor(format.type(), shape, place);
  decode_elements(body, format, code[0] == '>', tensor.data);

  const std::string_view order = header_entry(header, "fortran_order", place);
  if (order.starts_with("True")) {
    const Ints axes = loops::sequence(0, std::ssize(shape));
    tensor.data = loops::transpose(tensor.data, {shape.rbegin(), shape.rend()}, {axes.rbegin(), axes.rend()});
  } else if (!order.starts_with("False")) {
    throw InputError(place, "the .npy header's 'fortran_order' is neither True nor False");
  }
  return tensor;
}

Tensor read_tensor_file(const std::string& path) {
  const std::string bytes = read_file(path, kMaxTensorFileBytes);
  if (bytes.starts_with("PK"))
    throw InputError(path, "this is a zip archive such as .npz; save one array as .npy");
  const bool npy = bytes.starts_with(kNpyMagic) || lower_case(path).ends_with(".npy");
  return npy ? parse_npy(bytes, path) : parse_tensor_proto(bytes, path);
}

std::string to_npy(const Tensor& tensor) {
  const DataType type = tensor.type;
  const char* code = type == DataType::kF32   ? "<f4"
                     : type == DataType::kF64 ? "<f8"
                     : type == DataType::kInt ? "<i8"
                                              : "|b1";
  const std::string sizes = shape_text(tensor.shape);
  std::string header = fmt::format("{{'descr': '{}', 'fortran_order': False, 'shape': ({}{}), }}", code,
                                   sizes.substr(1, sizes.size() - 2), tensor.shape.size() == 1 ? "," : "");
  // The elements start on a multiple of 64 bytes.
  header.append(63 - (header.size() + 10) % 64, ' ');
  header += '\n';

  std::string bytes(kNpyMagic);
  append_bytes<std::uint16_t>(bytes, 1);
  append_bytes(bytes, static_cast<std::uint16_t>(header.size()));
  bytes += header;
  for (const double item : tensor.data) {
    if (type == DataType::kF32) append_bytes(bytes, static_cast<float>(item));
    if (type == DataType::kF64) append_bytes(bytes, item);
    if (type == DataType::kInt) append_bytes(bytes, saturated_integer(item));
    if (type == DataType::kBool) append_bytes(bytes, item != 0);
  }
  return bytes;
}

}  // namespace swsim
