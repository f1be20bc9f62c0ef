// A workload as its file states it, before sizes are bound. Every format is read into this.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "sim/graph/builder.h"
#include "sim/graph/import/size.h"
#include "sim/graph/import/workload.h"

namespace swsim {

struct ModelTensor {
  std::string name;
  std::vector<Size> shape;
  bool is_input = false;
  DataType type = DataType::kF32;
  std::function<std::shared_ptr<const Tensor>()> read;  ///< unset if it has no contents
  std::string place;
  bool declared_integer = false;  ///< it runs as FP32, but a file may give it as integers
  bool untyped = false;           ///< numbers without a stated type, which may serve as integers
  bool is_fixed = false;          ///< a constant that training leaves alone
};

struct Model;

inline constexpr const char* kFunctionBody = "function body";

struct ModelNode {
  NodeSpec spec;                                              ///< without its inputs
  std::vector<std::string> inputs;                            ///< an empty name leaves an optional input out
  std::map<std::string, std::vector<Size>> sized_attributes;  ///< lists that name dimensions
  /// Those of If and Loop by attribute, or the kFunctionBody of a call. A body's inputs have no shapes.
  std::map<std::string, std::shared_ptr<const Model>> bodies;
  bool on_sequences = false;  ///< it is one of ONNX's sequence operators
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
  std::vector<std::string> batch_names;  ///< of independent parts that each have a batch size of their own
  /// Whether constants are folded in the floating types that they state, and not in the graph's.
  bool states_precision = false;
  bool counts_tokens = false;            ///< its first input has an element for each token that it takes
  std::vector<std::string> unsupported;  ///< what the reader met, beyond operators and attributes
  std::vector<std::string>
      narrow_types;  ///< by ONNX's names: those that it declares, and that run as its dtype
  std::vector<std::string> notices;
  std::vector<std::string> external_files;
};

/// The names and formulas in the model's sizes, sorted.
std::vector<std::string> used_dimension_names(const Model& model);
/// Those, and what else --dim may bind.
std::vector<std::string> dimension_names(const Model& model);
/// The name of a size that an input leaves open without naming it.
std::string unnamed_size(const std::string& input, std::size_t axis);

Model read_yaml_model(const std::string& text, const std::string& place);
/// `batch` replaces the table's own batch sizes as the default.
Model read_topology(const std::string& text, const std::string& place,
                    std::optional<std::int64_t> batch = {});

/// Binds sizes, applies the options and builds the graph.
Workload assemble_workload(Model model, const LoadOptions& options);

}  // namespace swsim
