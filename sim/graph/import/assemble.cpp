// Applies the options to a model: binds sizes, reads the given inputs and checks that they fit.
#include <fmt/format.h>

#include <algorithm>

#include "models/base/error.h"
#include "models/base/text.h"
#include "sim/graph/import/batch.h"
#include "sim/graph/import/model_check.h"
#include "sim/graph/import/tensor_file.h"
#include "sim/graph/limits.h"
#include "sim/graph/training/dropout.h"
#include "sim/graph/training/loss.h"

namespace swsim {
namespace {

void check_size_option(const std::string& option, std::int64_t value, std::int64_t least) {
  if (value < least || value > kMaxElements) {
    throw InputError(option, fmt::format("{} is not a size from {} to 2^40", value, least));
  }
}

class Assembler {
 public:
  Assembler(Model model, const LoadOptions& options)
      : model_(std::move(model)), options_(options), batch_(options.batch), dims_(options.dims) {}

  Workload run() {
    check_supported(model_);
    sort_nodes(model_);
    if (options_.training && !options_.training->loss) take_out_loss();
    check_options();
    read_given_inputs();
    solve_formulas();
    const DataType dtype = options_.dtype.value_or(model_.dtype);
    Workload workload =
        instantiate_batch(model_, dims_, batch_, is_half(dtype) ? DataType::kF32 : dtype, given_);
    if (is_half(dtype)) workload.graph.storage = dtype;
    attach_given_inputs(workload.graph);
    if (options_.training) turn_into_step(workload, *options_.training);
    for (const std::vector<Node>* nodes : {&workload.graph.folded, &workload.graph.nodes}) {
      for (const Node& node : *nodes) {
        if (node.op == "Dropout") check_dropout(node);
      }
    }
    refuse_emptied(workload.graph);
    notice_narrow_types(dtype);
    workload.notices.insert(workload.notices.begin(), model_.notices.begin(), model_.notices.end());
    return workload;
  }

 private:
  void notice_narrow_types(DataType dtype) {
    std::vector<std::string>& types = model_.narrow_types;
    if (is_half(dtype)) std::erase(types, dtype == DataType::kF16 ? "FLOAT16" : "BFLOAT16");
    if (types.empty()) return;
    const char* runs_as = dtype == DataType::kF32   ? "FP32"
                          : dtype == DataType::kF64 ? "FP64"
                          : dtype == DataType::kF16 ? "FP16"
                                                    : "BF16";
    const auto is_16_bits = [](const std::string& type) { return type.ends_with("FLOAT16"); };
    const bool could_keep = !options_.dtype && std::ranges::any_of(types, is_16_bits);
    model_.notices.insert(
        model_.notices.begin(),
        fmt::format("the graph declares {}, but runs as {}{}", fmt::join(types, ", "), runs_as,
                    could_keep ? "; --dtype f16 or bf16 keeps 16 bits, on a chip with cpe.half_loads" : ""));
  }

  void check_options() {
    const std::vector<std::string> names = dimension_names(model_);
    for (const auto& dim : dims_) {
      check_size_option("--dim " + dim.first, dim.second, 0);
      if (std::ranges::binary_search(names, dim.first)) continue;
      throw InputError(model_.name, names.empty() ? "--dim " + dim.first + ": the workload has no named sizes"
                                                  : "--dim: " + unknown_word("size", dim.first, names));
    }
    // Where leading sizes have no names, "batch" stands for those that hold the samples.
    if (dims_.contains("batch") && !model_.default_dims.contains("batch") &&
        !std::ranges::binary_search(used_dimension_names(model_), "batch")) {
      if (batch_ && *batch_ != dims_.at("batch"))
        throw InputError(model_.name, "--batch and --dim batch disagree");
      batch_ = dims_.extract("batch").mapped();
    }
    if (batch_) check_size_option("--batch", *batch_, 1);
  }

  const ModelTensor& tensor_named(const std::string& name) const {
    std::vector<std::string> inputs;
    for (const ModelTensor& tensor : model_.tensors) {
      if (tensor.name == name) return tensor;
      if (tensor.is_input) inputs.push_back(tensor.name);
    }
    throw InputError(model_.name, "--input: " + unknown_word("input", name, inputs));
  }

  static Tensor read_for(const std::string& file, const ModelTensor& tensor) {
    Tensor contents = read_tensor_file(file);
    const bool fits = is_floating(tensor.type)
                          ? is_floating(contents.type) || tensor.declared_integer
                          : contents.type == tensor.type || contents.type == DataType::kBool;
    if (!fits) {
      throw InputError(file, fmt::format("it holds {} elements, but {} is {}", type_text(contents.type),
                                         quoted_text(tensor.name), type_text(tensor.type)));
    }
    return contents;
  }

  /// A given input also binds the named sizes of its shape.
  void read_given_inputs() {
    for (const auto& input : options_.inputs) {
      if (options_.training && std::ranges::count(model_.tensors, input.first, &ModelTensor::name) == 0)
        continue;
      const ModelTensor& tensor = tensor_named(input.first);
      Tensor contents = read_for(input.second, tensor);
      for (std::size_t axis = 0; axis < std::min(tensor.shape.size(), contents.shape.size()); ++axis) {
        const Size& size = tensor.shape[axis];
        if (!size.name().empty()) dims_.emplace(size.name(), contents.shape[axis]);
        if (size.name().empty() && !size.names.empty()) equations_.emplace_back(size, contents.shape[axis]);
      }
      given_[input.first] = {input.second, std::make_shared<const Tensor>(std::move(contents))};
    }
  }

  /// The value of a whole, from --dim or from a given input, gives its one unknown term.
  void solve_formulas() {
    for (const auto& dim : options_.dims) equations_.emplace_back(parse_size(dim.first), dim.second);
    for (std::size_t known = 0; known != dims_.size();) {
      known = dims_.size();
      for (const auto& [size, value] : equations_) solve_size(size, value, dims_);
    }
    for (const auto& [size, value] : equations_) {
      const auto is_bound = [&](const std::string& name) { return dims_.contains(name); };
      if (!size.formula.empty() && !std::ranges::all_of(size.names, is_bound))
        dims_.emplace(size.formula, value);
    }
  }

  /// An input fits only now if the batch has changed its shape.
  void attach_given_inputs(Graph& graph) const {
    for (const auto& [name, given] : given_) attach(given, graph.values[graph.find(name)]);
  }

  static void attach(const GivenTensor& given, Value& value) {
    given.check_fit(value.name, value.shape);
    if (!value.read) value.read = [contents = given.fitted_to(value.shape)] { return contents; };
  }

  /// Its inputs become the model's outputs.
  void take_out_loss() {
    const auto is_read = [&](const std::string& name) {
      return std::ranges::any_of(
          model_.nodes, [&](const ModelNode& node) { return std::ranges::count(node.inputs, name) > 0; });
    };
    const auto last = std::ranges::find_if(model_.nodes, [&](const ModelNode& node) {
      if (node.spec.outputs.empty()) return false;
      return model_.outputs.empty() ? &node == &model_.nodes.back()
                                    : node.spec.outputs[0] == model_.outputs[0].name;
    });
    if (last == model_.nodes.end() || !last->bodies.empty() || !last->sized_attributes.empty()) return;
    std::vector<std::string> inputs = last->inputs;
    std::erase(inputs, "");
    if (!is_final_loss(last->spec, inputs.size()) || std::ranges::any_of(last->spec.outputs, is_read)) return;
    own_loss_ = last->spec;
    model_.outputs.clear();
    for (const std::string& input : inputs) model_.outputs.push_back({input, last->spec.place});
    model_.nodes.erase(last);
  }

  /// The step has inputs that the model lacks: the target, and the optimizer's state.
  void turn_into_step(Workload& workload, const Training& training) const {
    Graph& graph = workload.graph;
    std::vector<std::string> parameters;
    for (const ModelTensor& tensor : model_.tensors) {
      if (!tensor.is_input && !tensor.is_fixed) parameters.push_back(tensor.name);
    }
    workload.step = make_step(graph, {parameters, own_loss_}, training, workload.notices);
    for (const auto& [name, file] : options_.inputs) {
      if (given_.contains(name)) continue;
      const ValueId id = graph.find(name);
      if (id == kAbsent || graph.values[id].role != Value::Role::kInput) {
        std::vector<std::string> inputs;
        for (const ValueId input : graph.inputs) inputs.push_back(graph.values[input].name);
        throw InputError(model_.name, "--input: " + unknown_word("input", name, inputs));
      }
      Value& value = graph.values[id];
      value.read = nullptr;  // the file replaces what the step starts with
      attach({file, std::make_shared<const Tensor>(read_for(file, {.name = name, .type = value.type}))},
             value);
    }
    for (const auto& [name, file] : options_.inputs) check_target(graph, name, file);
  }

  void refuse_emptied(const Graph& graph) const {
    for (const auto& dim : options_.dims) {
      if (dim.second == 0 && graph.nodes.empty())
        throw InputError(model_.name, dim_option(dim.first, "0") + " leaves nothing to compute");
    }
  }

  Model model_;
  const LoadOptions& options_;
  std::optional<std::int64_t> batch_;
  Dims dims_;
  GivenTensors given_;
  std::optional<NodeSpec> own_loss_;
  std::vector<std::pair<Size, std::int64_t>> equations_;
};

}  // namespace

Workload assemble_workload(Model model, const LoadOptions& options) {
  return Assembler(std::move(model), options).run();
}

}  // namespace swsim
