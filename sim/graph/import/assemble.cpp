#include <fmt/core.h>

#include <algorithm>

#include "models/base/error.h"
#include "models/base/text.h"
#include "sim/graph/import/batch.h"
#include "sim/graph/import/model_check.h"
#include "sim/graph/import/tensor_file.h"
#include "sim/graph/limits.h"
#include "sim/graph/registry.h"

namespace swsim {
namespace {

void check_size_option(const std::string& option, std::int64_t value) {
  if (value < 1 || value > kMaxElements) {
    throw InputError(option, fmt::format("{} is not a size from 1 to 2^40", value));
  }
}

NodeSpec bound_node(const ModelNode& node, const GraphBuilder& builder, const Dims& dims) {
  NodeSpec spec = node.spec;
  for (const std::string& input : node.inputs)
    spec.inputs.push_back(input.empty() ? kAbsent : builder.find(input));
  for (const auto& attribute : node.sized_attributes) {
    spec.attributes[attribute.first] = bind_sizes(attribute.second, dims, spec.place);
  }
  return spec;
}

class Assembler {
 public:
  Assembler(Model model, const LoadOptions& options) : model_(std::move(model)), options_(options) {}

  Workload run() {
    check_supported(model_);
    sort_nodes(model_);
    std::set<std::string> operators;
    for (const ModelNode& node : model_.nodes) operators.insert(node.spec.op);
    std::ranges::copy(operator_notices(operators), std::back_inserter(model_.notices));
    if (!model_.applied_batch) batch_axes_ = find_batch_axes(model_);
    bind_options();
    read_given_inputs();
    bind_defaults();

    GraphBuilder builder(model_.name, dtype());
    const std::int64_t batch = current_batch();
    std::unique_ptr<GraphBuilder> original = options_.batch ? build_original(batch) : nullptr;
    add_tensors(builder, dims_, batch, true);
    if (original) {
      Rebatcher rebatcher(*original, original_batch_, builder, batch);
      for (const ModelNode& node : model_.nodes) {
        rebatcher.add(bound_node(node, builder, dims_), bound_node(node, *original, original_dims_));
      }
    } else {
      for (const ModelNode& node : model_.nodes) builder.add(bound_node(node, builder, dims_));
    }
    for (const ModelOutput& output : model_.outputs) builder.output(builder.find(output.name));
    return {builder.finish(), batch, std::move(model_.notices)};
  }

 private:
  DataType dtype() const { return options_.dtype.value_or(model_.dtype); }

  const Size& batch_size() const { return model_.tensors[batch_axes_[0].tensor].shape[batch_axes_[0].axis]; }

  /// Empty unless the batch axis is one named dimension.
  std::string batch_name() const {
    const bool named = !batch_axes_.empty() && batch_size().factor == 1 && batch_size().names.size() == 1;
    return named ? batch_size().names[0] : "";
  }

  std::int64_t stated_batch(const Dims& dims) const {
    return bind_sizes({batch_size()}, dims, model_.tensors[batch_axes_[0].tensor].place)[0];
  }

  std::int64_t current_batch() const {
    if (batch_axes_.empty()) return model_.applied_batch.value_or(1);
    return options_.batch ? *options_.batch : stated_batch(dims_);
  }

  void bind_options() {
    const std::vector<std::string> names = dimension_names(model_);
    for (const auto& dim : options_.dims) {
      check_size_option("--dim " + dim.first, dim.second);
      if (std::binary_search(names.begin(), names.end(), dim.first)) continue;
      throw InputError(model_.name, names.empty() ? "--dim " + dim.first + ": the workload has no named sizes"
                                                  : "--dim: " + unknown_word("size", dim.first, names));
    }
    dims_ = options_.dims;
    if (!options_.batch) return;
    check_size_option("--batch", *options_.batch);
    if (batch_axes_.empty() && *options_.batch != current_batch()) {
      throw InputError(model_.name, "--batch: no input has a batch axis");
    }
    if (!batch_name().empty() &&
        dims_.emplace(batch_name(), *options_.batch).first->second != *options_.batch) {
      throw InputError(model_.name, "--batch and --dim " + batch_name() + " disagree");
    }
  }

  const ModelTensor& tensor_named(const std::string& name) const {
    std::vector<std::string> inputs;
    for (const ModelTensor& tensor : model_.tensors) {
      if (tensor.name == name) return tensor;
      if (tensor.is_input) inputs.push_back(tensor.name);
    }
    throw InputError(model_.name, "--input: " + unknown_word("input", name, inputs));
  }

  /// A given input also binds the named sizes of its shape.
  void read_given_inputs() {
    for (const auto& input : options_.inputs) {
      const ModelTensor& tensor = tensor_named(input.first);
      Tensor contents = read_tensor_file(input.second);
      const bool fits = is_floating(tensor.type)
                            ? is_floating(contents.type) || tensor.declared_integer
                            : contents.type == tensor.type || contents.type == DataType::kBool;
      if (!fits) {
        throw InputError(input.second,
                         fmt::format("it holds {} elements, but {} is {}", type_text(contents.type),
                                     quoted_text(tensor.name), type_text(tensor.type)));
      }
      for (std::size_t axis = 0; axis < std::min(tensor.shape.size(), contents.shape.size()); ++axis) {
        const Size& size = tensor.shape[axis];
        if (size.names.size() == 1 && size.factor > 0)
          dims_.emplace(size.names[0], contents.shape[axis] / size.factor);
      }
      given_[input.first] = std::make_shared<const Tensor>(std::move(contents));
    }
  }

  void bind_defaults() {
    dims_.insert(model_.default_dims.begin(), model_.default_dims.end());
    const std::string name = batch_name();
    if (!name.empty() && (model_.any_batch_name || is_batch_name(name)) && dims_.emplace(name, 1).second) {
      model_.notices.push_back("the batch size " + quoted_text(name) + " is taken as 1; set it with --batch");
    }
  }

  /// The graph at the batch size that its constants were written for, or null if that is `batch` or unknown.
  std::unique_ptr<GraphBuilder> build_original(std::int64_t batch) {
    if (batch_axes_.empty()) return nullptr;
    const std::string name = batch_name();
    original_dims_ = dims_;
    if (!name.empty())
      original_dims_[name] = model_.default_dims.count(name) != 0 ? model_.default_dims.at(name) : 1;
    original_batch_ = stated_batch(original_dims_);
    if (original_batch_ == batch) return nullptr;
    auto original = std::make_unique<GraphBuilder>(model_.name, dtype());
    try {
      add_tensors(*original, original_dims_, original_batch_, false);
      for (const ModelNode& node : model_.nodes) original->add(bound_node(node, *original, original_dims_));
    } catch (const InputError&) {
      // A graph with a named batch need not be valid at batch 1.
      if (name.empty()) throw;
      return nullptr;
    }
    return original;
  }

  void add_tensors(GraphBuilder& builder, const Dims& dims, std::int64_t batch, bool inputs_must_fit) const {
    for (const ModelTensor& tensor : model_.tensors) builder.reserve_name(tensor.name);
    for (const ModelNode& node : model_.nodes) {
      for (const std::string& output : node.spec.outputs) builder.reserve_name(output);
    }
    auto batch_axis = batch_axes_.begin();
    for (int t = 0; t < std::ssize(model_.tensors); ++t) {
      const ModelTensor& tensor = model_.tensors[t];
      Shape shape = bind_sizes(tensor.shape, dims, tensor.place);
      for (; batch_axis != batch_axes_.end() && batch_axis->tensor == t; ++batch_axis) {
        if (batch_name().empty()) shape[batch_axis->axis] = batch;
      }
      check_shape(shape, tensor.place);
      const ValueId id = tensor.is_input ? builder.input(tensor.name, shape, tensor.type)
                                         : builder.weight(tensor.name, shape, tensor.type);
      const auto given = given_.find(tensor.name);
      if (given == given_.end()) {
        if (tensor.read) builder.set_contents(id, tensor.read);
      } else if (given->second->shape == shape ||
                 (element_count(shape) == 1 && given->second->data.size() == 1)) {
        auto contents = given->second;
        if (contents->shape != shape)
          contents = std::make_shared<const Tensor>(Tensor{contents->type, shape, contents->data});
        builder.set_contents(id, [contents] { return contents; });
      } else if (inputs_must_fit) {
        throw InputError(
            options_.inputs.at(tensor.name),
            fmt::format("mismatched shapes: it holds {}, but {} is {}", shape_text(given->second->shape),
                        quoted_text(tensor.name), shape_text(shape)));
      }
    }
  }

  Model model_;
  const LoadOptions& options_;
  std::vector<BatchAxis> batch_axes_;
  std::map<std::string, std::shared_ptr<const Tensor>> given_;
  Dims dims_;
  Dims original_dims_;
  std::int64_t original_batch_ = 1;
};

}  // namespace

Workload assemble_workload(Model model, const LoadOptions& options) {
  return Assembler(std::move(model), options).run();
}

}  // namespace swsim
