#include "tests/fuzz/mutate.h"

#include <onnx/onnx_pb.h>

#include <cctype>
#include <cmath>

#include "sim/graph/attributes.h"
#include "sim/graph/operators.h"

namespace swsim::fuzz {
namespace {

struct Span {
  std::size_t start = 0;
  std::size_t length = 0;
};

/// The longest runs of characters that pass a test.
template <class Test>
std::vector<Span> runs_of(const std::string& text, Test test) {
  std::vector<Span> runs;
  for (std::size_t i = 0; i < text.size(); ++i) {
    if (!test(static_cast<unsigned char>(text[i]))) continue;
    if (runs.empty() || runs.back().start + runs.back().length != i) runs.push_back({i, 0});
    ++runs.back().length;
  }
  return runs.empty() ? std::vector<Span>{{}} : runs;
}

Span any_word(const std::string& text, Dice& dice) {
  return dice.pick(runs_of(text, [](int c) { return std::isalnum(c) != 0 || c == '_' || c == '.'; }));
}

Span any_line(const std::string& text, Dice& dice) {
  Span line = dice.pick(runs_of(text, [](int c) { return c != '\n'; }));
  ++line.length;
  return line;
}

void mutate_dims(google::protobuf::RepeatedField<std::int64_t>& list, Dice& dice) {
  const std::size_t choice = dice.below(4);
  if (list.empty() || choice == 0) return list.Add(dice.integer());
  if (choice == 1) return list.RemoveLast();
  list.Set(static_cast<int>(dice.below(list.size())), dice.integer());
}

template <class T>
T& any_of(google::protobuf::RepeatedPtrField<T>& list, Dice& dice) {
  return list.empty() ? *list.Add() : list[static_cast<int>(dice.below(list.size()))];
}

void mutate_attribute(onnx::NodeProto& node, Dice& dice) {
  onnx::AttributeProto& attribute =
      dice.below(2) == 0 ? *node.add_attribute() : any_of(*node.mutable_attribute(), dice);
  if (attribute.name().empty() && unsupported_features({node.op_type()}).empty()) {
    const std::vector<std::string> names = attribute_names(node.op_type());
    if (!names.empty()) attribute.set_name(dice.pick(names));
  }
  if (attribute.has_t()) return mutate_dims(*attribute.mutable_t()->mutable_dims(), dice);
  if (attribute.has_f())
    return attribute.set_f(dice.below(4) == 0 ? NAN : static_cast<float>(dice.integer()));
  if (attribute.has_i() || (attribute.ints_size() == 0 && dice.below(2) == 0))
    return attribute.set_i(dice.integer());
  mutate_dims(*attribute.mutable_ints(), dice);
}

/// Turns an input into a constant, so that operators see odd axes, shapes and scales.
void make_constant(const onnx::ValueInfoProto& input, onnx::GraphProto& graph, Dice& dice) {
  onnx::TensorProto& tensor = *graph.add_initializer();
  tensor.set_name(input.name());
  const bool real = input.type().tensor_type().elem_type() == onnx::TensorProto::FLOAT;
  tensor.set_data_type(real ? onnx::TensorProto::FLOAT : onnx::TensorProto::INT64);
  std::uint64_t count = 1;
  for (const auto& dim : input.type().tensor_type().shape().dim()) {
    tensor.add_dims(dim.dim_value());
    count *= dim.dim_value();
  }
  for (std::uint64_t i = 0; i < count && count < 100; ++i) {
    const std::int64_t value = dice.below(3) == 0 ? dice.integer() : static_cast<std::int64_t>(dice.below(3));
    real ? tensor.add_float_data(static_cast<float>(value) / 2) : tensor.add_int64_data(value);
  }
}

void mutate_input(onnx::ValueInfoProto& input, Dice& dice) {
  onnx::TypeProto::Tensor& type = *input.mutable_type()->mutable_tensor_type();
  auto& dims = *type.mutable_shape()->mutable_dim();
  const std::size_t choice = dice.below(8);
  if (choice == 0) return type.set_elem_type(static_cast<int>(dice.below(25)));
  if (choice == 1) return dims.Clear();
  if (choice == 2) return dims.Add()->set_dim_value(dice.integer());
  if (choice == 3) return any_of(dims, dice).set_dim_param("batch");
  any_of(dims, dice).set_dim_value(dice.integer());
}

}  // namespace

std::int64_t Dice::integer() {
  static const std::vector<std::int64_t> kEdges = {
      255,       65536,     1 << 20,   INT32_MAX,         INT32_MIN,
      1LL << 32, 1LL << 40, INT64_MAX, INT64_MAX / 2 + 1, INT64_MIN};
  return below(4) == 0 ? pick(kEdges) : static_cast<std::int64_t>(below(9)) - 2;
}

void mutate_bytes(std::string& bytes, const std::string& other, Dice& dice) {
  const std::size_t at = dice.below(bytes.size());
  switch (dice.below(8)) {
    case 0:
      return bytes.resize(at);
    case 1:
      bytes.erase(at, 1 + dice.below(8));
      return;
    case 2:
      bytes.insert(at, other.substr(dice.below(other.size()), 1 + dice.below(32)));
      return;
    default:
      bytes.replace(at, 1, 1, static_cast<char>(dice.below(dice.below(2) == 0 ? 16 : 256)));
  }
}

void mutate_text(std::string& text, const std::string& other, Dice& dice) {
  static const std::vector<std::string> kOddWords = {"",
                                                     "~",
                                                     "[]",
                                                     "{}",
                                                     "[[1], 2]",
                                                     "\"",
                                                     "&a",
                                                     "*a",
                                                     "#",
                                                     ":",
                                                     ",",
                                                     "\t",
                                                     "\r\n",
                                                     "1e308",
                                                     "nan",
                                                     "0.5",
                                                     "-",
                                                     "(",
                                                     "99999999999999999999",
                                                     "1e-320",
                                                     "\xEF\xBB\xBF"};
  const auto replace = [&](Span span, const std::string& with) {
    text.replace(span.start, span.length, with);
  };
  const auto cut = [](const std::string& from, Span span) { return from.substr(span.start, span.length); };
  switch (dice.below(10)) {
    case 0:
      return mutate_bytes(text, other, dice);
    case 1:
      return replace(any_line(text, dice), "");
    case 2: {
      const std::string line = cut(other, any_line(other, dice));
      return replace({any_line(text, dice).start, 0}, line);
    }
    case 3: {
      const std::string& word = dice.pick(kOddWords);
      return replace(any_word(text, dice), word);
    }
    case 4:
    case 5: {
      const std::string& source = dice.below(2) == 0 ? text : other;
      const std::string word = cut(source, any_word(source, dice));
      return replace(any_word(text, dice), word);
    }
    default: {
      const std::string number = std::to_string(dice.integer());
      return replace(dice.pick(runs_of(text, [](int c) { return std::isdigit(c) != 0; })), number);
    }
  }
}

void mutate_onnx(std::string& bytes, const std::string& other, Dice& dice) {
  static const std::vector<std::string> kOperators = supported_operators();
  onnx::ModelProto model;
  if (dice.below(8) == 0 || !model.ParseFromString(bytes)) return mutate_bytes(bytes, other, dice);
  onnx::GraphProto& graph = *model.mutable_graph();
  onnx::NodeProto& node = any_of(*graph.mutable_node(), dice);
  onnx::ValueInfoProto& input = any_of(*graph.mutable_input(), dice);
  switch (dice.below(12)) {
    case 0:
      node.set_op_type(dice.pick(kOperators));
      break;
    case 1:
      any_of(*model.mutable_opset_import(), dice).set_version(static_cast<int>(dice.below(28)));
      break;
    case 2:
      any_of(*node.mutable_input(), dice) = dice.below(2) == 0 ? "" : input.name();
      break;
    case 3:
      dice.below(2) == 0 ? node.add_input(input.name()) : node.add_output("extra");
      break;
    case 4:
      graph.initializer_size() == 0
          ? graph.clear_output()
          : mutate_dims(*any_of(*graph.mutable_initializer(), dice).mutable_dims(), dice);
      break;
    case 5:
      for (int i = 1; i < graph.input_size(); ++i) make_constant(graph.input(i), graph, dice);
      break;
    case 6:
    case 7:
    case 8:
      mutate_attribute(node, dice);
      break;
    default:
      mutate_input(input, dice);
  }
  bytes = model.SerializeAsString();
}

}  // namespace swsim::fuzz
