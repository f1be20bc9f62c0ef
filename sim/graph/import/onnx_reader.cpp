#include "sim/graph/import/onnx_reader.h"

#include <fmt/core.h>
#include <google/protobuf/io/coded_stream.h>
#include <google/protobuf/wire_format_lite.h>
#include <onnx/onnx_pb.h>

#include "models/base/error.h"
#include "models/base/text.h"
#include "sim/graph/import/tensor_file.h"
#include "sim/graph/limits.h"

namespace swsim {
namespace {

constexpr std::int64_t kMaxMessageFields = 4'000'000;

std::function<std::shared_ptr<const Tensor>()> raw_reader(const SharedBytes& stored, const OnnxTensor& of,
                                                          const Shape& shape) {
  return [stored, format = of.type.format, name = of.tensor.name, shape] {
    auto contents = std::make_shared<Tensor>(allocate_tensor(format.type(), shape, name));
    decode_elements(stored.view, format, false, contents->data);
    return contents;
  };
}

std::shared_ptr<const Tensor> read_typed_data(std::string_view message, ElementFormat format,
                                              const Shape& shape, const std::string& place) {
  onnx::TensorProto proto;
  if (!proto.ParseFromArray(message.data(), static_cast<int>(message.size())))
    throw InputError(place, "its data is damaged");
  auto contents = std::make_shared<Tensor>(Tensor{format.type(), shape, {}});
  std::vector<double>& data = contents->data;
  if (is_floating(format.type())) {
    data.insert(data.end(), proto.float_data().begin(), proto.float_data().end());
    data.insert(data.end(), proto.double_data().begin(), proto.double_data().end());
  }
  for (const std::int32_t bits : proto.int32_data()) {
    // The last byte may have room to spare.
    for (int i = 0; i < format.packing && (i == 0 || std::ssize(data) < element_count(shape)); ++i)
      data.push_back(decode_element(bits >> (i * 8 / format.packing), format));
  }
  for (const std::int64_t bits : proto.int64_data()) data.push_back(decode_element(bits, format));
  for (const std::uint64_t bits : proto.uint64_data()) data.push_back(decode_element(bits, format));
  if (std::ssize(data) != element_count(shape)) {
    throw InputError(place,
                     fmt::format("it has {} elements, but the shape {}", data.size(), shape_text(shape)));
  }
  return contents;
}

std::optional<SharedBytes> external_bytes(ExternalData& external, const onnx::TensorProto& proto,
                                          Bytes needed, const std::string& place) {
  std::string location;
  Bytes offset = 0;
  for (const auto& entry : proto.external_data()) {
    if (entry.key() == "location") location = entry.value();
    if (entry.key() == "offset") offset = parse_integer(entry.value()).value_or(-1);
    if (entry.key() == "length" && parse_integer(entry.value()) != needed && entry.value() != "0") {
      throw InputError(place, fmt::format("its external data has length {}, but needs {} bytes",
                                          quoted_text(entry.value()), needed));
    }
  }
  if (offset < 0) throw InputError(place, "the offset of its external data is not a size");
  std::optional<SharedBytes> stored = external.open(location, place);
  if (!stored) return {};
  if (offset > std::ssize(stored->view) - needed) {
    throw InputError(place, fmt::format("{} is cut short: it has {} bytes, but {} are needed from offset {}",
                                        quoted_text(location), stored->view.size(), needed, offset));
  }
  stored->view = stored->view.substr(offset, needed);
  return stored;
}

}  // namespace

void OnnxReader::damaged() const {
  throw InputError(path_, fmt::format("this is not an ONNX {}, or it is damaged or cut short", kind_));
}

void OnnxReader::charge(Bytes parsed) {
  parsed_bytes_ += parsed;
  if (parsed <= 1 << 20 && parsed_bytes_ <= 32 << 20) return;
  throw InputError(
      path_, "the graph's description, weights apart, is past the limit of 32 MiB, or 1 MiB for one part");
}

void OnnxReader::for_each_field(std::string_view message,
                                const std::function<void(const WireField&)>& visit) {
  using Wire = google::protobuf::internal::WireFormatLite;
  google::protobuf::io::CodedInputStream stream(reinterpret_cast<const std::uint8_t*>(message.data()),
                                                static_cast<int>(message.size()));
  while (stream.CurrentPosition() < std::ssize(message)) {
    if (++fields_ > kMaxMessageFields) {
      throw InputError(path_, fmt::format("the file is past the limit of {} fields", kMaxMessageFields));
    }
    const int start = stream.CurrentPosition();
    const std::uint32_t tag = stream.ReadTag();
    WireField field{Wire::GetTagFieldNumber(tag),
                    Wire::GetTagWireType(tag) == Wire::WIRETYPE_LENGTH_DELIMITED};
    int length = 0;
    const bool valid = field.delimited ? stream.ReadVarintSizeAsInt(&length) && stream.Skip(length)
                                       : Wire::SkipField(&stream, tag);
    if (!valid || field.number == 0) damaged();
    field.payload = message.substr(stream.CurrentPosition() - length, length);
    field.whole = message.substr(start, stream.CurrentPosition() - start);
    visit(field);
  }
}

OnnxTensor OnnxReader::tensor(std::string_view message, const std::string& fallback_name) {
  std::string description;
  std::string_view raw;
  bool has_typed_data = false;
  for_each_field(message, [&](const WireField& field) {
    using Proto = onnx::TensorProto;
    if (field.number == Proto::kRawDataFieldNumber) {
      raw = field.payload;
    } else if (field.number == Proto::kFloatDataFieldNumber || field.number == Proto::kInt32DataFieldNumber ||
               field.number == Proto::kInt64DataFieldNumber ||
               field.number == Proto::kDoubleDataFieldNumber ||
               field.number == Proto::kUint64DataFieldNumber) {
      has_typed_data = has_typed_data || !field.delimited || !field.payload.empty();
    } else if (field.number != Proto::kStringDataFieldNumber) {
      description += field.whole;
    }
  });
  const auto proto = parse_small<onnx::TensorProto>(description);
  const std::string& name = fallback_name.empty() ? proto.name() : fallback_name;
  const std::string place = name.empty() ? path_ : path_ + ": tensor " + quoted_text(name);
  const Shape shape(proto.dims().begin(), proto.dims().end());
  check_shape(shape, place);
  const OnnxType type = onnx_type(proto.data_type());
  OnnxTensor result{{name, fixed_sizes(shape), false, type.format.type(), {}, place}, type};
  if (!type.supported) return result;

  const Bytes needed = ceil_div(element_count(shape), type.format.packing) * type.format.bytes;
  if (proto.data_location() == onnx::TensorProto::EXTERNAL) {
    if (const auto stored = external_bytes(external_, proto, needed, place))
      result.tensor.read = raw_reader(*stored, result, shape);
  } else if (!raw.empty() || needed == 0) {
    if (std::ssize(raw) != needed) {
      throw InputError(place, fmt::format("it has {} bytes of data, but the shape {} needs {}", raw.size(),
                                          shape_text(shape), needed));
    }
    result.tensor.read = raw_reader({raw, bytes_.owner}, result, shape);
  } else if (has_typed_data) {
    result.tensor.read = [stored = SharedBytes{message, bytes_.owner}, format = type.format, shape, place] {
      return read_typed_data(stored.view, format, shape, place);
    };
  }
  return result;
}

Tensor parse_tensor_proto(std::string_view bytes, const std::string& place) {
  if (std::ssize(bytes) > kMaxOnnxBytes)
    throw InputError(place, "the file is larger than the limit of 2 GiB");
  const OnnxTensor parsed = OnnxReader({bytes, nullptr}, place, "tensor or a .npy file").tensor(bytes, "");
  if (!parsed.type.supported)
    throw InputError(place, fmt::format("the element type {} is not supported", parsed.type.name));
  if (!parsed.tensor.read) throw InputError(place, "the tensor holds no data");
  return *parsed.tensor.read();
}

}  // namespace swsim
