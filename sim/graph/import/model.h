// A workload as its file states it, before sizes are bound. Every format is read into this.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "sim/graph/builder.h"
#include "sim/graph/import/workload.h"

namespace swsim {

/// A number times the named dimensions, if any.
struct Size {
  std::int64_t factor = 1;
  std::vector<std::string> names = {};
};

using Dims = std::map<std::string, std::int64_t>;

struct ModelTensor {
  std::string name;
  std::vector<Size> shape;
  bool is_input = false;
  DataType type = DataType::kF32;
  std::function<std::shared_ptr<const Tensor>()> read;  ///< unset if it has no contents
  std::string place;
  bool declared_integer = false;  ///< it runs as FP32, but a file may give it as integers
};

struct ModelNode {
  NodeSpec spec;                                              ///< without its inputs
  std::vector<std::string> inputs;                            ///< an empty name leaves an optional input out
  std::map<std::string, std::vector<Size>> sized_attributes;  ///< lists that name dimensions
};

struct ModelOutput {
  std::string name;
  std::string place;
};

struct Model {
  std::string name;
  DataType dtype = DataType::kF32;
  std::vector<ModelTensor> tensors;
  std::vector<ModelNode> nodes;  ///< in any order
  std::vector<ModelOutput> outputs;
  Dims default_dims;
  /// Whether a named size on the batch axis is 1 unless it is bound, whatever it is called.
  bool any_batch_name = false;
  std::optional<std::int64_t> applied_batch;  ///< set by a reader that obeys --batch itself
  std::vector<std::string> unsupported;       ///< what the reader met, beyond operators and attributes
  std::vector<std::string> notices;
  std::vector<std::string> external_files;
};

std::vector<Size> fixed_sizes(const Shape& shape);
/// Reads "12", "batch" or "4*batch".
Size parse_size(const std::string& text);
/// Throws InputError at `place` for a name that is not bound.
Shape bind_sizes(const std::vector<Size>& sizes, const Dims& dims, const std::string& place);
/// Sorted.
std::vector<std::string> dimension_names(const Model& model);

Model read_yaml_model(const std::string& text, const std::string& place);
Model read_topology(const std::string& text, const std::string& place, std::optional<std::int64_t> batch);

/// Binds sizes, applies the options and builds the graph.
Workload assemble_workload(Model model, const LoadOptions& options);

}  // namespace swsim
