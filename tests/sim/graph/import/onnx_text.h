// Small ONNX files, written in protobuf's text form.
#pragma once

#include <google/protobuf/text_format.h>
#include <onnx/onnx_pb.h>

#include "models/base/text.h"
#include "sim/graph/import/size.h"
#include "tests/sim/graph/import/helpers.h"

namespace swsim::test {

/// The graph's output is y. `rest` has the model's other fields.
inline onnx::ModelProto onnx_model(const std::string& graph, const std::string& rest = "") {
  onnx::ModelProto model;
  REQUIRE(google::protobuf::TextFormat::ParseFromString(
      "opset_import {version: 17} graph {" + graph + " output {name: 'y'}} " + rest, &model));
  return model;
}

inline std::string onnx_bytes(const std::string& graph, const std::string& rest = "") {
  return onnx_model(graph, rest).SerializeAsString();
}

inline std::string tensor_info(const std::string& name, const std::string& dims, int type = 1) {
  return "{name: '" + name + "' type {tensor_type {elem_type: " + std::to_string(type) + " shape {" + dims +
         "}}}} ";
}

/// A size is a number or a name.
inline std::string onnx_input(const std::string& name, const std::vector<std::string>& sizes, int type = 1) {
  std::string dims;
  for (const std::string& size : sizes)
    dims += parse_integer(size) ? "dim {dim_value: " + size + "} " : "dim {dim_param: '" + size + "'} ";
  return "input " + tensor_info(name, dims, type);
}

/// Names are parted by spaces, and ~ leaves one out.
inline std::string onnx_node(const std::string& op, const std::string& inputs, const std::string& outputs,
                             const std::string& rest = "") {
  std::string text = "node {op_type: '" + op + "' " + rest;
  for (const std::string_view name : split(inputs, ' ')) {
    if (!name.empty()) text += " input: '" + std::string(name == "~" ? "" : name) + "'";
  }
  for (const std::string_view name : split(outputs, ' ')) text += " output: '" + std::string(name) + "'";
  return text + "} ";
}

inline std::string onnx_float(const std::string& name, const std::string& number) {
  return "initializer {name: '" + name + "' data_type: 1 float_data: " + number + "} ";
}

inline std::string onnx_integer(const std::string& name, const std::string& number) {
  return "initializer {name: '" + name + "' data_type: 7 int64_data: " + number + "} ";
}

}  // namespace swsim::test
