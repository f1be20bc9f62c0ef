// What an ONNX file means for a chip that has only FP32 and FP64.
#include <fmt/core.h>

#include <algorithm>
#include <set>
#include <utility>

#include "models/base/error.h"
#include "models/base/text.h"
#include "sim/graph/import/onnx_file.h"
#include "sim/graph/import/quantised_types.h"
#include "sim/graph/import/sequences.h"
#include "sim/graph/registry.h"

namespace swsim {
namespace {

constexpr int kNewestOpset = 26;
constexpr const char* kNchwcRefusal =
    "com.microsoft.nchwc operators, whose layout is for the CPU that ONNX Runtime optimised the model on; "
    "use the "
    "original model, or save it again with graph_optimization_level = ORT_ENABLE_EXTENDED";

bool is_half(const OnnxType& type) {
  return type.supported && is_floating(type.format.type()) && type.format.bytes == 2;
}

bool is_byte_integer(const OnnxType& type) {
  return type.supported && type.format.type() == DataType::kInt && type.format.bytes == 1;
}

std::string joined(const std::set<std::string>& words) {
  std::string text;
  for (const std::string& word : words) text += (text.empty() ? "" : ", ") + word;
  return text;
}

/// Inputs first. An input that has an initializer is a weight, and so is the value of a Constant node.
std::vector<OnnxTensor> take_tensors(OnnxFile& file) {
  std::set<std::string> initialized;
  for (const OnnxTensor& weight : file.initializers) initialized.insert(weight.tensor.name);
  std::vector<OnnxTensor> tensors;
  for (OnnxTensor& input : file.inputs) {
    if (initialized.count(input.tensor.name) == 0) tensors.push_back(std::move(input));
  }
  for (OnnxTensor& weight : file.initializers) tensors.push_back(std::move(weight));
  for (const OnnxNode& node : file.nodes) {
    if (node.constant) tensors.emplace_back(*node.constant).tensor.is_fixed = true;
  }
  std::erase_if(file.nodes, [](const OnnxNode& node) { return node.constant.has_value(); });
  return tensors;
}

/// The inputs decide, if any is floating: an FP32 graph may hold an FP64 constant and cast it.
DataType declared_dtype(const std::vector<OnnxTensor>& tensors) {
  for (const bool inputs : {true, false}) {
    std::set<DataType> types;
    for (const OnnxTensor& entry : tensors) {
      if (entry.tensor.is_input == inputs && is_floating(entry.tensor.type)) types.insert(entry.tensor.type);
    }
    if (!types.empty()) return *types.rbegin();
  }
  return DataType::kF32;
}

/// In a graph that convolves or multiplies matrices of 8-bit integers, those stand for real numbers, as do
/// the wider biases beside them. Elsewhere integers stay integers.
void widen_byte_integers(const OnnxFile& file, std::vector<OnnxTensor>& tensors) {
  std::set<std::string> contracted;
  std::set<std::string> added;
  for (const OnnxNode& entry : file.nodes) {
    const Operator* op = find_operator(entry.node.spec.op);
    const std::vector<std::string>& inputs = entry.node.inputs;
    if (op != nullptr && op->quantised) return;
    if (op != nullptr && op->macs != nullptr)
      contracted.insert(inputs.begin(), inputs.begin() + std::min<std::size_t>(inputs.size(), 3));
    if (entry.node.spec.op == "Add") added.insert(inputs.begin(), inputs.end());
  }
  if (std::none_of(tensors.begin(), tensors.end(), [&](const OnnxTensor& entry) {
        return is_byte_integer(entry.type) && contracted.count(entry.tensor.name) != 0;
      })) {
    return;
  }
  for (OnnxTensor& entry : tensors) {
    const std::string& name = entry.tensor.name;
    const bool is_bias = entry.type.name == "INT32" && contracted.count(name) + added.count(name) != 0;
    if (!is_byte_integer(entry.type) && !is_bias) continue;
    entry.tensor.type = DataType::kF32;
    entry.tensor.declared_integer = true;
  }
}

class OnnxTranslator {
 public:
  OnnxTranslator(OnnxFile file, const std::string& path) : file_(std::move(file)), model_{path} {}

  Model run() {
    model_.any_batch_name = true;
    model_.states_precision = true;
    model_.external_files = file_.external_files;
    std::vector<OnnxTensor> tensors = take_tensors(file_);
    model_.dtype = declared_dtype(tensors);
    translate(std::move(tensors));
    add_notices();
    return std::move(model_);
  }

 private:
  void translate(std::vector<OnnxTensor> tensors) {
    model_.unsupported = file_.unsupported;
    widen_byte_integers(file_, tensors);
    for (OnnxTensor& entry : tensors) add_tensor(entry);
    for (const std::string& output : file_.outputs)
      model_.outputs.push_back({output, model_.name + ": the outputs"});
    outputs_.insert(file_.outputs.begin(), file_.outputs.end());
    for (OnnxNode& entry : file_.nodes) add_node(entry);
  }

  /// A body's inputs take their types and shapes from the node that runs it.
  std::shared_ptr<const Model> translate_body(OnnxFile& body, const ModelNode& node, bool is_function) {
    std::vector<OnnxTensor> parameters = std::exchange(body.inputs, {});
    OnnxTranslator inner(std::move(body), model_.name);
    if (!is_function) inner.quantised_types_ = quantised_types_;
    for (std::size_t i = 0; i < parameters.size(); ++i) {
      const std::string& name = parameters[i].tensor.name;
      inner.model_.tensors.push_back({name, {}, true});
      if (i < node.inputs.size())
        inner.quantised_types_.declare(name, quantised_types_.first_type({node.inputs[i]}));
    }
    inner.translate(take_tensors(inner.file_));
    // A loop's body gives its condition first.
    const std::size_t first = !is_function && node.spec.op == "Loop" ? 1 : 0;
    for (std::size_t i = 0; i < node.spec.outputs.size() && first + i < inner.file_.outputs.size(); ++i) {
      quantised_types_.declare(node.spec.outputs[i],
                               inner.quantised_types_.first_type({inner.file_.outputs[first + i]}));
    }
    narrow_types_.merge(inner.narrow_types_);
    annotations_.merge(inner.annotations_);
    return std::make_shared<const Model>(std::move(inner.model_));
  }

  void add_tensor(OnnxTensor& entry) {
    if (!entry.type.supported) {
      model_.unsupported.push_back(
          fmt::format("tensor {} ({})", quoted_text(entry.tensor.name), entry.type.name));
    }
    if (is_half(entry.type) || entry.tensor.declared_integer) narrow_types_.emplace(entry.type.name);
    quantised_types_.declare(entry.tensor.name, entry.type.number);
    if (entry.tensor.is_input) input_types_[entry.tensor.name] = entry.type;
    if (!entry.tensor.is_input && !entry.tensor.read) without_data_.insert(entry.tensor.name);
    model_.tensors.push_back(std::move(entry.tensor));
  }

  void add_node(OnnxNode& entry) {
    NodeSpec& spec = entry.node.spec;
    // Files from before opsets were imported use the first.
    spec.opset = std::max(file_.opset, 1);
    for (const auto& [key, body] : entry.bodies)
      entry.node.bodies[key] = translate_body(*body, entry.node, key == kFunctionBody);
    if (!entry.bodies.empty()) return model_.nodes.push_back(std::move(entry.node));
    if (lower_case(spec.op) == "silu") {
      spec.op = "Silu";
    } else if (!entry.domain.empty() && entry.domain != "ai.onnx" &&
               (entry.domain != "com.microsoft" || spec.op != "Gelu")) {
      spec.op = entry.domain + "." + spec.op;
    }
    if (entry.domain == "com.microsoft.nchwc") return model_.unsupported.push_back(kNchwcRefusal);
    entry.node.on_sequences = is_sequence_operator(spec.op);
    quantised_types_.visit(entry.node);
    if (spec.op == "Cast" || spec.op == "CastLike") translate_cast(entry.node);
    if (spec.op == "Reshape") recover_target(entry.node);
    if (find_operator(spec.op) != nullptr) drop_annotations(spec);
    model_.nodes.push_back(std::move(entry.node));
  }

  /// A target shape may lie in an absent weight file; then the declared shape of the result stands in.
  void recover_target(ModelNode& node) {
    if (node.inputs.size() != 2 || without_data_.count(node.inputs[1]) == 0 || node.spec.outputs.empty())
      return;
    const auto declared = file_.declared_shapes.find(node.spec.outputs[0]);
    if (declared == file_.declared_shapes.end()) return;
    if (std::count(declared->second.begin(), declared->second.end(), -1) > 1) return;
    node.spec.attributes["shape"] = declared->second;
    node.inputs.pop_back();
  }

  void translate_cast(ModelNode& node) {
    OnnxType target;
    if (const auto to = node.spec.attributes.find("to"); to != node.spec.attributes.end()) {
      if (const auto* number = std::get_if<std::int64_t>(&to->second)) target = onnx_type(*number);
      if (const auto* name = std::get_if<std::string>(&to->second)) target = onnx_type_named(*name);
      const bool floating = target.supported && is_floating(target.format.type());
      to->second = floating ? type_text(target.format.type()) : cast_target(target);
    } else if (node.inputs.size() == 2 && input_types_.count(node.inputs[1]) != 0) {
      target = input_types_[node.inputs[1]];
      if (target.format.packing > 1) model_.unsupported.push_back(fmt::format("CastLike to {}", target.name));
    }
    if (const std::string_view name = target.name;
        name.find("INT") != name.npos && (name.ends_with('8') || name.ends_with("16")))
      narrow_integers_.emplace(name);
    if (!is_half(target) || node.inputs.empty() || node.spec.outputs.empty()) return;
    narrow_types_.emplace(target.name);
    // From an input straight to an output, rounding is all that the node does, and the chip cannot do it.
    const auto source = input_types_.find(node.inputs[0]);
    if (source != input_types_.end() && source->second.number != target.number &&
        outputs_.count(node.spec.outputs[0]) != 0) {
      model_.unsupported.push_back(
          fmt::format("{} that only rounds an input to {}", node.spec.op, target.name));
    }
  }

  /// Other tools annotate nodes with attributes of their own. One that looks like a slip of the pen is left
  /// for the builder to refuse.
  void drop_annotations(NodeSpec& spec) {
    spec.attributes.erase("consumed_inputs");  // opset 1's hint for memory reuse
    const std::vector<std::string> known = attribute_names(spec.op);
    std::erase_if(spec.attributes, [&](const auto& attribute) {
      const std::string given = lower_case(attribute.first);
      for (const std::string& name : known) {
        if (given == lower_case(name) || given + "s" == name || given == name + "s") return false;
      }
      if (annotations_.size() < 20) annotations_.insert(quoted_text(attribute.first));
      return true;
    });
  }

  void add_notices() {
    if (!narrow_integers_.empty())
      model_.notices.push_back("a Cast to " + joined(narrow_integers_) +
                               " does not wrap a value that is out of range");
    model_.narrow_types.assign(narrow_types_.begin(), narrow_types_.end());
    if (!annotations_.empty()) {
      model_.notices.push_back("attributes that ONNX does not define are ignored: " + joined(annotations_));
    }
    if (file_.opset > kNewestOpset) {
      model_.notices.push_back(
          fmt::format("opset {} is read as opset {}, the newest known", file_.opset, kNewestOpset));
    }
  }

  OnnxFile file_;
  Model model_;
  std::map<std::string, OnnxType> input_types_;
  QuantisedTypes quantised_types_;
  std::set<std::string> outputs_;
  std::set<std::string> without_data_;
  std::set<std::string> narrow_types_;
  std::set<std::string> narrow_integers_;
  std::set<std::string> annotations_;
};

}  // namespace

Model read_onnx_model(const SharedBytes& bytes, const std::string& path) {
  return OnnxTranslator(parse_onnx(bytes, path), path).run();
}

}  // namespace swsim
