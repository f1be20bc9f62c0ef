#include "sim/graph/import/onnx_file.h"

#include <fmt/core.h>
#include <onnx/onnx_pb.h>

#include <set>
#include <tuple>

#include "models/base/error.h"
#include "models/base/text.h"
#include "sim/graph/import/onnx_reader.h"
#include "sim/graph/limits.h"

namespace swsim {
namespace {

constexpr int kMaxNesting = 64;

// Fields that are newer than Debian's ONNX.
constexpr int kNodeOverloadField = 8;
constexpr int kFunctionDefaultField = 11;
constexpr int kFunctionOverloadField = 13;

/// The first IR version does not state an attribute's type.
Attribute plain_attribute(const onnx::AttributeProto& proto) {
  using Proto = onnx::AttributeProto;
  if (proto.has_f() || proto.type() == Proto::FLOAT) return double{proto.f()};
  if (proto.has_i() || proto.type() == Proto::INT) return std::int64_t{proto.i()};
  if (proto.has_s() || proto.type() == Proto::STRING) return proto.s();
  if (proto.floats_size() > 0) return std::vector<double>(proto.floats().begin(), proto.floats().end());
  if (proto.strings_size() > 0)
    return std::vector<std::string>(proto.strings().begin(), proto.strings().end());
  return Ints(proto.ints().begin(), proto.ints().end());
}

/// Converters print an open size as Python or their framework does.
bool is_unnamed(const std::string& size) {
  const std::string word = lower_case(trim(size));
  const bool marks = word.find_first_not_of("?*") == std::string::npos;
  return marks || word == "none" || word == "null" || word == "unk" || word == "unknown" ||
         word == "dynamic" || parse_integer(word).value_or(0) < 0;
}

class OnnxParser {
 public:
  OnnxParser(const SharedBytes& bytes, const std::string& path)
      : path_(path), reader_(bytes, path, "model") {}

  OnnxFile model(std::string_view message) {
    using Proto = onnx::ModelProto;
    OnnxFile file;
    std::vector<std::string_view> graphs;
    reader_.for_each_field(message, [&](const WireField& field) {
      if (!field.delimited) return;
      if (field.number == Proto::kGraphFieldNumber) graphs.push_back(field.payload);
      if (field.number == Proto::kOpsetImportFieldNumber) read_opset(field.payload, file);
      if (field.number == Proto::kFunctionsFieldNumber) note_function(field.payload);
    });
    if (graphs.empty()) throw InputError(path_, "this is not an ONNX model: it holds no graph");
    read_graph(graphs, {}, file);
    for (const auto& opened : reader_.external().files()) file.external_files.push_back(opened.first);
    return file;
  }

 private:
  struct Call;
  /// An attribute's message, and the call whose attributes it may refer to in turn.
  struct Argument {
    std::string_view message;
    const Call* caller = nullptr;
  };
  struct Call {
    std::map<std::string, Argument> attributes;
  };
  /// What surrounds a node.
  struct Context {
    const Call* call = nullptr;
    int depth = 0;
  };
  /// Domain, name and overload.
  using FunctionKey = std::tuple<std::string_view, std::string_view, std::string_view>;

  std::string_view text_field(std::string_view message, int number) {
    std::string_view text;
    reader_.for_each_field(message, [&](const WireField& field) {
      if (field.number == number) text = field.payload;
    });
    return text;
  }

  void read_opset(std::string_view message, OnnxFile& file) {
    const auto opset = reader_.parse_small<onnx::OperatorSetIdProto>(message);
    if (!opset.domain().empty() && opset.domain() != "ai.onnx") return;
    file.opset = static_cast<int>(std::clamp<std::int64_t>(opset.version(), 0, kAnyOpset));
  }

  void note_function(std::string_view message) {
    using Proto = onnx::FunctionProto;
    const FunctionKey key{text_field(message, Proto::kDomainFieldNumber),
                          text_field(message, Proto::kNameFieldNumber),
                          text_field(message, kFunctionOverloadField)};
    if (!functions_.emplace(key, message).second)
      throw InputError(path_, "the function " + quoted_text(std::get<1>(key)) + " is defined twice");
  }

  /// Protobuf lets one message come in several parts.
  void read_graph(const std::vector<std::string_view>& parts, Context context, OnnxFile& file) {
    using Proto = onnx::GraphProto;
    std::vector<std::string_view> nodes;
    std::vector<std::string_view> value_infos;
    for (const std::string_view part : parts) {
      reader_.for_each_field(part, [&](const WireField& field) {
        if (!field.delimited) return;
        if (file.inputs.size() + file.initializers.size() + file.outputs.size() > kMaxValues) {
          throw InputError(path_, fmt::format("the graph is past the limit of {} tensors", kMaxValues));
        }
        if (field.number == Proto::kNodeFieldNumber) nodes.push_back(field.payload);
        if (field.number == Proto::kInitializerFieldNumber)
          file.initializers.push_back(reader_.tensor(field.payload, ""));
        if (field.number == Proto::kInputFieldNumber) file.inputs.push_back(read_input(field.payload));
        if (field.number == Proto::kOutputFieldNumber)
          file.outputs.push_back(reader_.parse_small<onnx::ValueInfoProto>(field.payload).name());
        if (field.number == Proto::kValueInfoFieldNumber || field.number == Proto::kOutputFieldNumber)
          value_infos.push_back(field.payload);
        if (field.number == Proto::kSparseInitializerFieldNumber)
          file.unsupported.emplace_back("sparse initializers");
      });
    }
    read_nodes(nodes, context, file);
    read_declared_shapes(value_infos, file);
  }

  /// A function is read anew for each call, with that call's attributes in place.
  void read_function(std::string_view message, Call call, Context context, OnnxFile& body) {
    using Proto = onnx::FunctionProto;
    std::vector<std::string_view> nodes;
    reader_.for_each_field(message, [&](const WireField& field) {
      const auto name = [&] {
        reader_.charge(std::ssize(field.payload) + static_cast<Bytes>(sizeof(std::string)));
        return std::string(field.payload);
      };
      if (field.number == Proto::kInputFieldNumber) body.inputs.push_back({{name(), {}, true}});
      if (field.number == Proto::kOutputFieldNumber) body.outputs.push_back(name());
      if (field.number == Proto::kNodeFieldNumber) nodes.push_back(field.payload);
      if (field.number == Proto::kOpsetImportFieldNumber) read_opset(field.payload, body);
      if (field.number == kFunctionDefaultField)
        call.attributes.emplace(attribute_name(field.payload), Argument{field.payload});
    });
    read_nodes(nodes, {&call, context.depth + 1}, body);
  }

  void read_nodes(const std::vector<std::string_view>& messages, Context context, OnnxFile& file) {
    nodes_ += std::ssize(messages);
    if (nodes_ > kMaxNodes)
      throw InputError(path_, fmt::format("the graph is past the limit of {} nodes", kMaxNodes));
    if (context.depth > kMaxNesting) {
      throw InputError(
          path_, fmt::format("a function calls itself, or bodies are nested past the limit of {} levels",
                             kMaxNesting));
    }
    for (const std::string_view message : messages) read_node(message, context, file);
  }

  void read_declared_shapes(const std::vector<std::string_view>& value_infos, OnnxFile& file) {
    std::set<std::string_view> reshaped;
    for (const OnnxNode& entry : file.nodes) {
      const NodeSpec& spec = entry.node.spec;
      if (spec.op == "Reshape") reshaped.insert(spec.outputs.begin(), spec.outputs.end());
    }
    for (const std::string_view message : value_infos) {
      if (!reshaped.contains(text_field(message, onnx::ValueInfoProto::kNameFieldNumber))) continue;
      const auto info = reader_.parse_small<onnx::ValueInfoProto>(message);
      for (const auto& dim : info.type().tensor_type().shape().dim()) {
        file.declared_shapes[info.name()].push_back(dim.dim_value() > 0 ? dim.dim_value() : -1);
      }
    }
  }

  OnnxTensor read_input(std::string_view message) {
    const auto info = reader_.parse_small<onnx::ValueInfoProto>(message);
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
      } else {
        shape.push_back(is_unnamed(dim.dim_param()) ? Size{1, {unnamed_size(info.name(), shape.size())}}
                                                    : parse_size(dim.dim_param()));
      }
    }
    return input;
  }

  std::string attribute_name(std::string_view message, int number = onnx::AttributeProto::kNameFieldNumber) {
    const std::string_view name = text_field(message, number);
    reader_.charge(std::ssize(name));
    return std::string(name);
  }

  /// Follows a reference to an attribute of the call. One that the call does not give is left out.
  void bind_attribute(std::string_view message, const Call* call, Call& given) {
    const std::string name = attribute_name(message);
    const std::string reference = attribute_name(message, onnx::AttributeProto::kRefAttrNameFieldNumber);
    if (reference.empty()) {
      given.attributes[name] = {message, call};
    } else if (call == nullptr) {
      throw InputError(path_,
                       "the attribute " + quoted_text(name) + " refers to another outside any function");
    } else if (call->attributes.contains(reference)) {
      given.attributes[name] = call->attributes.at(reference);
    }
  }

  void read_node(std::string_view message, Context context, OnnxFile& file) {
    using Proto = onnx::NodeProto;
    std::string description;
    std::string_view overload;
    Call given;
    reader_.for_each_field(message, [&](const WireField& field) {
      if (field.number == Proto::kAttributeFieldNumber) bind_attribute(field.payload, context.call, given);
      if (field.number == kNodeOverloadField) overload = field.payload;
      // The other fields are documentation and metadata, which exporters fill with stack traces.
      if (field.number < Proto::kAttributeFieldNumber || field.number == Proto::kDomainFieldNumber)
        description += field.whole;
    });
    const auto proto = reader_.parse_small<Proto>(description);
    OnnxNode node{
        {{proto.op_type(), {}, {proto.output().begin(), proto.output().end()}, {}, proto.name(), path_},
         {proto.input().begin(), proto.input().end()}},
        proto.domain()};
    if (const auto function = functions_.find({proto.domain(), proto.op_type(), overload});
        function != functions_.end()) {
      read_function(function->second, std::move(given), context, new_body(node, kFunctionBody, file));
    } else {
      for (const auto& [name, argument] : given.attributes)
        read_attribute(name, argument.message, {argument.caller, context.depth}, node, file);
    }
    file.nodes.push_back(std::move(node));
  }

  static OnnxFile& new_body(OnnxNode& node, const std::string& key, const OnnxFile& outer) {
    return *(node.bodies[key] = std::make_shared<OnnxFile>(OnnxFile{outer.opset}));
  }

  void read_attribute(const std::string& name, std::string_view message, Context context, OnnxNode& node,
                      OnnxFile& file) {
    using Proto = onnx::AttributeProto;
    std::string description;
    std::optional<std::string_view> tensor_message;
    std::vector<std::string_view> graph;
    reader_.for_each_field(message, [&](const WireField& field) {
      if (field.number == Proto::kTFieldNumber) {
        tensor_message = field.payload;
      } else if (field.number == Proto::kGFieldNumber) {
        graph.push_back(field.payload);
      } else if (field.number != Proto::kSparseTensorFieldNumber) {
        description += field.whole;
      }
    });
    NodeSpec& spec = node.node.spec;
    if (!graph.empty() && (spec.op == "If" || spec.op == "Loop") && name != kFunctionBody)
      return read_graph(graph, {context.call, context.depth + 1}, new_body(node, name, file));
    if (!tensor_message) {
      spec.attributes[name] = plain_attribute(reader_.parse_small<Proto>(description));
      return;
    }
    OnnxTensor value = reader_.tensor(*tensor_message, spec.outputs.empty() ? "" : spec.outputs[0]);
    if (spec.op == "Constant" && name == "value" && spec.outputs.size() == 1) {
      node.constant = std::move(value);
    } else if (value.tensor.read && element_count(bind_sizes(value.tensor.shape, {}, path_)) <= 1) {
      spec.attributes[name] = value.tensor.read();
    } else {
      file.unsupported.push_back(quoted_text(spec.op) + " with this tensor as " + quoted_text(name));
    }
  }

  std::string path_;
  OnnxReader reader_;
  std::map<FunctionKey, std::string_view> functions_;
  std::int64_t nodes_ = 0;
};

}  // namespace

OnnxFile parse_onnx(const SharedBytes& bytes, const std::string& path) {
  if (bytes.view.starts_with("version https://git-lfs")) {
    throw InputError(path, "this is a Git LFS pointer, not the model; fetch it with git lfs pull");
  }
  return OnnxParser(bytes, path).model(bytes.view);
}

}  // namespace swsim
