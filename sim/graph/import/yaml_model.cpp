// Graphs written in YAML; docs/workloads.md describes the format.
#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "models/base/error.h"
#include "models/base/text.h"
#include "models/base/yaml.h"
#include "sim/graph/import/elements.h"
#include "sim/graph/import/model.h"
#include "sim/graph/operators.h"
#include "sim/graph/registry.h"

namespace swsim {
namespace {

/// The known word that differs from `word` in letter case at most, or else `word`.
std::string in_known_case(const std::string& word, const std::vector<std::string>& known) {
  const std::string lower = lower_case(word);
  for (const std::string& candidate : known) {
    if (candidate.size() == word.size() && lower_case(candidate) == lower) return candidate;
  }
  return word;
}

/// A list's items, or the one item written without brackets.
std::vector<const YamlNode*> items_of(const YamlNode& yaml) {
  if (yaml.is_scalar()) return {&yaml};
  std::vector<const YamlNode*> items;
  for (const YamlNode& item : yaml.list()) items.push_back(&item);
  return items;
}

DataType read_element_type(const YamlNode& yaml, bool floating_only) {
  const std::string word = lower_case(yaml.text());
  if (word == "f32" || word == "fp32" || word == "float32") return DataType::kF32;
  if (word == "f64" || word == "fp64" || word == "float64") return DataType::kF64;
  if (word == "int" && !floating_only) return DataType::kInt;
  const OnnxType type = onnx_type_named(word);
  if (type.supported && (!floating_only || (is_floating(type.format.type()) && type.format.bytes > 2)))
    return type.format.type();
  yaml.fail(fmt::format("{} must be {}, not {}", quoted_text(yaml.key),
                        floating_only ? "f32 or f64" : "float, int or bool", quoted_text(yaml.text())));
}

Size read_size(const YamlNode& yaml) {
  Size size = parse_size(yaml.text());
  for (const std::string& name : size.names) {
    const auto is_letter = [](char c) {
      return std::isalpha(static_cast<unsigned char>(c)) != 0 || c == '_';
    };
    const auto is_name_part = [&](char c) { return is_letter(c) || (c >= '0' && c <= '9'); };
    if (name.empty() || !is_letter(name[0]) || !std::all_of(name.begin(), name.end(), is_name_part)) {
      yaml.fail(quoted_text(yaml.text()) + " is not a whole number, a name, or a formula such as 2*n - m");
    }
  }
  return size;
}

std::vector<Size> read_shape(const YamlNode& yaml) {
  if (yaml.is_null()) yaml.fail(quoted_text(yaml.key) + " needs a shape, such as [1, 64]");
  std::vector<Size> shape;
  for (const YamlNode& item : yaml.list()) {
    shape.push_back(read_size(item));
    if (shape.back().factor < 1) item.fail("a size must be at least 1, not " + item.text());
  }
  return shape;
}

std::optional<double> infinity_named(const std::string& text) {
  const std::string word = lower_case(text);
  if (word == ".inf" || word == "+.inf") return HUGE_VAL;
  return word == "-.inf" ? std::optional(-HUGE_VAL) : std::nullopt;
}

double read_number(const YamlNode& yaml) {
  const std::string word = lower_case(yaml.text());
  if (word == "true" || word == "false") return word == "true";
  if (const std::optional<double> infinity = infinity_named(word)) return *infinity;
  return yaml.real();
}

void append_numbers(const YamlNode& yaml, std::size_t depth, Tensor& tensor) {
  if (depth == tensor.shape.size()) return tensor.data.push_back(read_number(yaml));
  if (std::ssize(yaml.list()) != tensor.shape[depth]) yaml.fail("the rows of a constant differ in length");
  for (const YamlNode& item : yaml.list()) append_numbers(item, depth + 1, tensor);
}

/// A number, or nested lists of numbers.
Tensor read_numbers(const YamlNode& yaml, DataType type) {
  Tensor tensor{type, {}, {}};
  for (const YamlNode* level = &yaml; level->is_list(); level = level->children.data()) {
    tensor.shape.push_back(std::ssize(level->children));
    if (level->children.empty()) break;
  }
  append_numbers(yaml, 0, tensor);
  for (const double item : tensor.data) {
    const bool fits =
        type == DataType::kBool ? item == 0 || item == 1 : is_floating(type) || std::fmod(item, 1) == 0;
    if (!fits) yaml.fail(fmt::format("{} is not of type {}", item, type_text(type)));
  }
  return tensor;
}

ModelTensor constant_tensor(const std::string& name, const YamlNode& yaml, std::optional<DataType> stated) {
  const DataType type = stated.value_or(DataType::kF64);
  auto contents = std::make_shared<const Tensor>(read_numbers(yaml, type));
  return {name,
          fixed_sizes(contents->shape),
          false,
          type,
          [contents] { return contents; },
          yaml.place(),
          false,
          !stated,
          true};
}

class YamlModelReader {
 public:
  explicit YamlModelReader(const std::string& place) : model_{place} {}

  Model read(const YamlNode& root) {
    if (root.is_null()) root.fail("the file is empty");
    root.allow_keys({"dtype", "opset", "dims", "inputs", "weights", "constants", "ops", "outputs"});
    if (const YamlNode* dtype = root.find("dtype")) model_.dtype = read_element_type(*dtype, true);
    if (const YamlNode* opset = root.find("opset")) {
      if (opset->integer() < 1 || opset->integer() >= kAnyOpset) opset->fail("there is no such opset");
      opset_ = static_cast<int>(opset->integer());
    }
    for (const std::string section : {"inputs", "weights", "constants"}) {
      if (const YamlNode* tensors = root.find(section)) {
        for (const YamlNode& tensor : tensors->map()) read_tensor(tensor, section);
      }
    }
    const YamlNode& ops = root.at("ops");
    if (ops.list().empty()) ops.fail("'ops' is empty");
    for (const YamlNode& op : ops.list()) read_node(op);
    for (const YamlNode* number : literals_) {
      if (names_.insert(number->text()).second)
        model_.tensors.push_back(constant_tensor(number->text(), *number, {}));
    }
    if (const YamlNode* outputs = root.find("outputs")) {
      for (const YamlNode* output : items_of(*outputs))
        model_.outputs.push_back({output->text(), output->place()});
    }
    if (const YamlNode* dims = root.find("dims")) read_default_dims(*dims);
    return std::move(model_);
  }

 private:
  void read_default_dims(const YamlNode& dims) {
    const std::vector<std::string> names = used_dimension_names(model_);
    for (const YamlNode& dim : dims.map()) {
      if (!std::binary_search(names.begin(), names.end(), dim.key))
        model_.notices.push_back(dim.place() + ": nothing uses the size " + quoted_text(dim.key));
      if (dim.integer() < 0) dim.fail("a size cannot be negative");
      model_.default_dims[dim.key] = dim.integer();
    }
  }

  void read_tensor(const YamlNode& yaml, const std::string& section) {
    const std::string main_key = section == "constants" ? "value" : "shape";
    std::optional<DataType> type;
    if (yaml.is_map()) {
      yaml.allow_keys({main_key, "type"});
      if (const YamlNode* stated = yaml.find("type")) type = read_element_type(*stated, false);
    }
    const YamlNode& body = yaml.is_map() ? yaml.at(main_key) : yaml;
    names_.insert(yaml.key);
    model_.tensors.push_back(section == "constants" ? constant_tensor(yaml.key, body, type)
                                                    : ModelTensor{yaml.key,
                                                                  read_shape(body),
                                                                  section == "inputs",
                                                                  type.value_or(DataType::kF64),
                                                                  {},
                                                                  yaml.place()});
  }

  void read_node(const YamlNode& yaml) {
    std::vector<std::string> keys = {"op", "name", "inputs", "output", "outputs"};
    // Without an operator there is no list of attributes, but a misspelt `op` deserves its suggestion.
    for (const YamlNode& entry : yaml.map()) {
      if (yaml.find("op") == nullptr && nearest_word(entry.key, keys) == "op")
        entry.fail(unknown_word("key", entry.key, keys));
    }
    ModelNode node{{in_known_case(yaml.at("op").text(), operators_)}};
    node.spec.place = yaml.place();
    node.spec.opset = opset_;
    if (const Operator* op = find_operator(node.spec.op)) {
      for (const AttributeRule& rule : op->attributes)
        keys.push_back(rule.name.substr(0, rule.name.find('.')));
      yaml.allow_keys(keys);
      read_attributes(yaml, *op, node);
    }
    if (const YamlNode* name = yaml.find("name")) node.spec.name = name->text();
    if (const YamlNode* inputs = yaml.find("inputs")) {
      for (const YamlNode* input : items_of(*inputs)) {
        node.inputs.push_back(input->is_null() ? "" : input->text());
        if (!input->quoted && (parse_real(node.inputs.back()) || infinity_named(node.inputs.back())))
          literals_.push_back(input);
      }
    }
    const YamlNode* outputs = yaml.find("outputs");
    if (outputs != nullptr && yaml.find("output") != nullptr)
      outputs->fail("give 'output' or 'outputs', not both");
    for (const YamlNode* output : items_of(outputs != nullptr ? *outputs : yaml.at("output"))) {
      node.spec.outputs.push_back(output->is_null() ? "" : output->text());
      names_.insert(node.spec.outputs.back());
    }
    model_.nodes.push_back(std::move(node));
  }

  /// An attribute "a.b" is written as the key b of a map a.
  static void read_attributes(const YamlNode& yaml, const Operator& op, ModelNode& node) {
    std::map<const YamlNode*, std::vector<std::string>> nested_keys;
    for (const AttributeRule& rule : op.attributes) {
      const std::size_t dot = rule.name.find('.');
      const YamlNode* value = yaml.find(rule.name.substr(0, dot));
      if (value != nullptr && dot != std::string::npos) {
        nested_keys[value].push_back(rule.name.substr(dot + 1));
        value = value->find(rule.name.substr(dot + 1));
      }
      if (value != nullptr) read_attribute(*value, rule, node);
    }
    for (const auto& nested : nested_keys) nested.first->allow_keys(nested.second);
  }

  static void read_attribute(const YamlNode& yaml, const AttributeRule& rule, ModelNode& node) {
    using Kind = AttributeRule::Kind;
    if (yaml.is_null()) yaml.fail(quoted_text(yaml.key) + " has no value");
    Attributes& attributes = node.spec.attributes;
    if (rule.kind == Kind::kIntegers) {
      std::vector<Size>& sizes = node.sized_attributes[rule.name];
      for (const YamlNode* item : items_of(yaml)) sizes.push_back(read_size(*item));
    } else if (rule.kind == Kind::kInteger) {
      const std::string word = lower_case(yaml.text());
      if (!parse_real(word) && rule.supported.empty()) {
        node.sized_attributes[rule.name] = {read_size(yaml)};
      } else {
        attributes[rule.name] = word == "true" ? 1 : word == "false" ? 0 : yaml.integer();
      }
    } else if (rule.kind == Kind::kReal) {
      attributes[rule.name] = read_number(yaml);
    } else if (rule.kind == Kind::kReals) {
      attributes[rule.name] = read_numbers(yaml, DataType::kF64).data;
    } else if (rule.kind == Kind::kTensor) {
      attributes[rule.name] = std::make_shared<const Tensor>(read_numbers(yaml, DataType::kF64));
    } else if (rule.kind == Kind::kText) {
      attributes[rule.name] = read_word(yaml, rule);
    } else if (rule.kind == Kind::kTexts) {
      std::vector<std::string> words;
      for (const YamlNode* item : items_of(yaml)) words.push_back(read_word(*item, rule));
      attributes[rule.name] = words;
    } else {
      attributes[rule.name] = std::int64_t{0};
    }
  }

  static std::string read_word(const YamlNode& yaml, const AttributeRule& rule) {
    if (rule.name == "to") {
      const auto number = parse_integer(yaml.text());
      const OnnxType type = number ? onnx_type(*number) : onnx_type_named(yaml.text());
      if (type.supported) return cast_target(type);
    }
    return rule.supported.empty() ? lower_case(yaml.text()) : in_known_case(yaml.text(), rule.supported);
  }

  Model model_;
  int opset_ = kAnyOpset;
  const std::vector<std::string> operators_ = supported_operators();
  std::set<std::string> names_;
  std::vector<const YamlNode*> literals_;  ///< inputs that are numbers, unless a tensor has that name
};

}  // namespace

Model read_yaml_model(const std::string& text, const std::string& place) {
  return YamlModelReader(place).read(parse_yaml(text, place));
}

}  // namespace swsim
