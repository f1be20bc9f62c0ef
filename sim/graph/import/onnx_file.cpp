// The outer messages are split into fields here and only the small ones are parsed, so that weights stay in
// the file until they are needed and the limits are checked before anything is allocated.
#include "sim/graph/import/onnx_file.h"

#include <fmt/core.h>
#include <google/protobuf/io/coded_stream.h>
#include <google/protobuf/wire_format_lite.h>
#include <onnx/onnx_pb.h>

#include <set>

#include "models/base/error.h"
#include "models/base/text.h"
#include "sim/graph/import/tensor_file.h"
#include "sim/graph/limits.h"

namespace swsim {
namespace {

constexpr std::int64_t kMaxMessageFields = 4'000'000;

struct WireField {
  int number = 0;
  bool delimited = false;
  std::string_view payload;  ///< of a delimited field
  std::string_view whole;    ///< with its tag
};

class OnnxParser {
 public:
  OnnxParser(SharedBytes bytes, std::string path, const char* kind)
      : bytes_(std::move(bytes)), path_(std::move(path)), kind_(kind), external_(path_) {}

  OnnxFile model() {
    std::vector<std::string_view> graphs;
    for_each_field(bytes_.view, [&](const WireField& field) {
      if (field.delimited && field.number == onnx::ModelProto::kGraphFieldNumber)
        graphs.push_back(field.payload);
      if (field.delimited && field.number == onnx::ModelProto::kOpsetImportFieldNumber)
        read_opset(field.payload);
    });
    if (graphs.empty()) throw InputError(path_, "this is not an ONNX model: it holds no graph");
    for (const std::string_view graph : graphs) {
      std::int64_t nodes = 0;
      for_each_field(graph, [&](const WireField& field) {
        if (field.number == onnx::GraphProto::kNodeFieldNumber && ++nodes > kMaxNodes) {
          throw InputError(path_, fmt::format("the graph is past the limit of {} nodes", kMaxNodes));
        }
      });
      for_each_field(graph, [&](const WireField& field) { read_graph_field(field); });
    }
    read_declared_shapes();
    for (const auto& opened : external_.files()) file_.external_files.push_back(opened.first);
    return std::move(file_);
  }

  /// Leaves `read` unset if the tensor has no contents here.
  OnnxTensor tensor(std::string_view message, const std::string& fallback_name) {
    std::string description;
    std::string_view raw;
    bool has_typed_data = false;
    for_each_field(message, [&](const WireField& field) {
      using Proto = onnx::TensorProto;
      if (field.number == Proto::kRawDataFieldNumber) {
        raw = field.payload;
      } else if (field.number == Proto::kFloatDataFieldNumber ||
                 field.number == Proto::kInt32DataFieldNumber ||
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

    const Bytes needed = element_count(shape) * type.format.bytes;
    if (proto.data_location() == onnx::TensorProto::EXTERNAL) {
      if (const auto stored = external_bytes(proto, needed, place))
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

 private:
  [[noreturn]] void damaged() const {
    throw InputError(path_, fmt::format("this is not an ONNX {}, or it is damaged or cut short", kind_));
  }

  template <class Visit>
  void for_each_field(std::string_view message, Visit visit) {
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

  /// Parsing can take a hundred times a message's size in memory, so all that is parsed shares one budget.
  template <class Message>
  Message parse_small(std::string_view bytes) {
    parsed_bytes_ += std::ssize(bytes);
    if (bytes.size() > 1 << 20 || parsed_bytes_ > 32 << 20) {
      throw InputError(
          path_,
          "the graph's description, weights apart, is past the limit of 32 MiB, or 1 MiB for one part");
    }
    Message message;
    if (!message.ParseFromArray(bytes.data(), static_cast<int>(bytes.size()))) damaged();
    return message;
  }

  static std::function<std::shared_ptr<const Tensor>()> raw_reader(const SharedBytes& stored,
                                                                   const OnnxTensor& of, const Shape& shape) {
    return [stored, format = of.type.format, name = of.tensor.name, shape] {
      auto contents = std::make_shared<Tensor>(allocate_tensor(format.type(), shape, name));
      decode_elements(stored.view, format, false, contents->data);
      return contents;
    };
  }

  static std::shared_ptr<const Tensor> read_typed_data(std::string_view message, ElementFormat format,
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
    for (const std::int32_t bits : proto.int32_data()) data.push_back(decode_element(bits, format));
    for (const std::int64_t bits : proto.int64_data()) data.push_back(decode_element(bits, format));
    for (const std::uint64_t bits : proto.uint64_data()) data.push_back(decode_element(bits, format));
    if (std::ssize(data) != element_count(shape)) {
      throw InputError(place,
                       fmt::format("it has {} elements, but the shape {}", data.size(), shape_text(shape)));
    }
    return contents;
  }

  std::optional<SharedBytes> external_bytes(const onnx::TensorProto& proto, Bytes needed,
                                            const std::string& place) {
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
    std::optional<SharedBytes> stored = external_.open(location, place);
    if (!stored) return {};
    if (offset > std::ssize(stored->view) - needed) {
      throw InputError(place,
                       fmt::format("{} is cut short: it has {} bytes, but {} are needed from offset {}",
                                   quoted_text(location), stored->view.size(), needed, offset));
    }
    stored->view = stored->view.substr(offset, needed);
    return stored;
  }

  void read_opset(std::string_view message) {
    const auto opset = parse_small<onnx::OperatorSetIdProto>(message);
    if (!opset.domain().empty() && opset.domain() != "ai.onnx") return;
    file_.opset = static_cast<int>(std::clamp<std::int64_t>(opset.version(), 0, kAnyOpset));
  }

  void read_graph_field(const WireField& field) {
    using Proto = onnx::GraphProto;
    if (!field.delimited) return;
    if (file_.inputs.size() + file_.initializers.size() + file_.outputs.size() > kMaxValues) {
      throw InputError(path_, fmt::format("the graph is past the limit of {} tensors", kMaxValues));
    }
    if (field.number == Proto::kNodeFieldNumber) read_node(field.payload);
    if (field.number == Proto::kInitializerFieldNumber)
      file_.initializers.push_back(tensor(field.payload, ""));
    if (field.number == Proto::kInputFieldNumber)
      read_input(parse_small<onnx::ValueInfoProto>(field.payload));
    if (field.number == Proto::kOutputFieldNumber)
      file_.outputs.push_back(parse_small<onnx::ValueInfoProto>(field.payload).name());
    if (field.number == Proto::kValueInfoFieldNumber || field.number == Proto::kOutputFieldNumber) {
      value_infos_.push_back(field.payload);
    }
    if (field.number == Proto::kSparseInitializerFieldNumber)
      file_.unsupported.emplace_back("sparse initializers");
  }

  void read_declared_shapes() {
    std::set<std::string_view> reshaped;
    for (const OnnxNode& entry : file_.nodes) {
      const NodeSpec& spec = entry.node.spec;
      if (spec.op == "Reshape") reshaped.insert(spec.outputs.begin(), spec.outputs.end());
    }
    for (const std::string_view message : value_infos_) {
      bool wanted = false;
      for_each_field(message, [&](const WireField& field) {
        if (field.number == onnx::ValueInfoProto::kNameFieldNumber)
          wanted = reshaped.count(field.payload) != 0;
      });
      if (!wanted) continue;
      const auto info = parse_small<onnx::ValueInfoProto>(message);
      for (const auto& dim : info.type().tensor_type().shape().dim()) {
        file_.declared_shapes[info.name()].push_back(dim.dim_value() > 0 ? dim.dim_value() : -1);
      }
    }
  }

  void read_input(const onnx::ValueInfoProto& info) {
    const auto& declared = info.type().tensor_type();
    const OnnxType type = onnx_type(declared.elem_type());
    OnnxTensor input{
        {info.name(), {}, true, type.format.type(), {}, path_ + ": input " + quoted_text(info.name())}, type};
    if (!info.type().has_tensor_type()) input.type.name = "sequence, map or optional";
    if (input.type.supported && !declared.has_shape()) input.type = {0, "without a stated shape"};
    for (const auto& dim : declared.shape().dim()) {
      std::vector<Size>& shape = input.tensor.shape;
      if (dim.has_dim_value() && dim.dim_value() >= 0) {
        shape.push_back({dim.dim_value()});
      } else if (!dim.dim_param().empty() && dim.dim_param() != "?" && dim.dim_param() != "-1") {
        shape.push_back(parse_size(dim.dim_param()));
      } else {
        shape.push_back({1, {shape.empty() ? "batch" : fmt::format("{}.{}", info.name(), shape.size())}});
      }
    }
    file_.inputs.push_back(std::move(input));
  }

  void read_node(std::string_view message) {
    std::string description;
    std::vector<std::string_view> attributes;
    for_each_field(message, [&](const WireField& field) {
      if (field.number == onnx::NodeProto::kAttributeFieldNumber) attributes.push_back(field.payload);
      // Later fields are documentation and metadata, which exporters fill with stack traces.
      if (field.number < onnx::NodeProto::kAttributeFieldNumber ||
          field.number == onnx::NodeProto::kDomainFieldNumber) {
        description += field.whole;
      }
    });
    const auto proto = parse_small<onnx::NodeProto>(description);
    OnnxNode node{
        {{proto.op_type(), {}, {proto.output().begin(), proto.output().end()}, {}, proto.name(), path_},
         {proto.input().begin(), proto.input().end()}},
        proto.domain()};
    for (const std::string_view attribute : attributes) read_attribute(attribute, node);
    file_.nodes.push_back(std::move(node));
  }

  void read_attribute(std::string_view message, OnnxNode& node) {
    using Proto = onnx::AttributeProto;
    std::string description;
    std::optional<std::string_view> tensor_message;
    for_each_field(message, [&](const WireField& field) {
      if (field.number == Proto::kTFieldNumber) {
        tensor_message = field.payload;
      } else if (field.number != Proto::kGFieldNumber && field.number != Proto::kSparseTensorFieldNumber) {
        description += field.whole;
      }
    });
    const auto proto = parse_small<Proto>(description);
    NodeSpec& spec = node.node.spec;
    if (!tensor_message) {
      spec.attributes[proto.name()] = plain_attribute(proto);
      return;
    }
    OnnxTensor value = tensor(*tensor_message, spec.outputs.empty() ? "" : spec.outputs[0]);
    if (spec.op == "Constant" && proto.name() == "value" && spec.outputs.size() == 1) {
      node.constant = std::move(value);
    } else if (value.tensor.read && element_count(bind_sizes(value.tensor.shape, {}, path_)) <= 1) {
      spec.attributes[proto.name()] = value.tensor.read();
    } else {
      file_.unsupported.push_back(quoted_text(spec.op) + " with this tensor as " + quoted_text(proto.name()));
    }
  }

  /// The first IR version does not state an attribute's type.
  static Attribute plain_attribute(const onnx::AttributeProto& proto) {
    using Proto = onnx::AttributeProto;
    if (proto.has_f() || proto.type() == Proto::FLOAT) return double{proto.f()};
    if (proto.has_i() || proto.type() == Proto::INT) return std::int64_t{proto.i()};
    if (proto.has_s() || proto.type() == Proto::STRING) return proto.s();
    if (proto.floats_size() > 0) return std::vector<double>(proto.floats().begin(), proto.floats().end());
    if (proto.strings_size() > 0)
      return std::vector<std::string>(proto.strings().begin(), proto.strings().end());
    return Ints(proto.ints().begin(), proto.ints().end());
  }

  SharedBytes bytes_;
  std::string path_;
  const char* kind_;
  ExternalData external_;
  OnnxFile file_;
  std::vector<std::string_view> value_infos_;
  std::int64_t fields_ = 0;
  Bytes parsed_bytes_ = 0;
};

}  // namespace

OnnxFile parse_onnx(const SharedBytes& bytes, const std::string& path) {
  if (bytes.view.starts_with("version https://git-lfs")) {
    throw InputError(path, "this is a Git LFS pointer, not the model; fetch it with git lfs pull");
  }
  return OnnxParser(bytes, path, "model").model();
}

Tensor parse_tensor_proto(std::string_view bytes, const std::string& place) {
  if (std::ssize(bytes) > kMaxOnnxBytes)
    throw InputError(place, "the file is larger than the limit of 2 GiB");
  const OnnxTensor parsed = OnnxParser({bytes, nullptr}, place, "tensor or a .npy file").tensor(bytes, "");
  if (!parsed.type.supported)
    throw InputError(place, fmt::format("the element type {} is not supported", parsed.type.name));
  if (!parsed.tensor.read) throw InputError(place, "the tensor holds no data");
  return *parsed.tensor.read();
}

}  // namespace swsim
