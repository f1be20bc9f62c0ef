// An ONNX file's contents as plain structures. No header sees protobuf.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "sim/graph/import/elements.h"
#include "sim/graph/import/model.h"
#include "sim/graph/import/model_files.h"

namespace swsim {

/// An input, an initializer, or the value of a Constant node.
struct OnnxTensor {
  ModelTensor tensor;
  OnnxType type;
};

struct OnnxFile;

struct OnnxNode {
  ModelNode node;
  std::string domain;
  std::optional<OnnxTensor> constant;  ///< the value of a Constant, which is read only when needed
  std::map<std::string, std::shared_ptr<OnnxFile>> bodies;  ///< with the keys of ModelNode's
};

/// Or a body in it.
struct OnnxFile {
  int opset = 0;
  std::vector<OnnxTensor> inputs;
  std::vector<OnnxTensor> initializers;
  std::vector<OnnxNode> nodes;
  std::vector<std::string> outputs;
  /// What the file says of the results of Reshape nodes; -1 for a size that is not a number.
  std::map<std::string, Shape> declared_shapes;
  std::vector<std::string> unsupported;
  std::vector<std::string> external_files;
};

OnnxFile parse_onnx(const SharedBytes& bytes, const std::string& path);

Model read_onnx_model(const SharedBytes& bytes, const std::string& path);

}  // namespace swsim
